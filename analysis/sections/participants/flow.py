"""The count of participants and ratings, from consent to analysis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from delvelab.analysis.ratings.cells import codes_of, combined
from delvelab.analysis.ratings.typed import Ratings
from delvelab.analysis.sections.base import Data, count_cell
from delvelab.display.tables import Table


@dataclass(frozen=True)
class Intake:
    """What the data held before any exclusion.

    `silent` people consented but answered nothing. Those who have `withdrawn`, and runs that are
    `unlisted` on Prolific, have no rows in an export, which only counts them.
    """

    participants: int | None
    trials: int
    ratings: int
    silent: int
    withdrawn: int
    unlisted: int


def occurs_in(people: pd.DataFrame, ratings: Ratings) -> NDArray[np.bool_]:
    """Mark the people who have any of these ratings. `isin` is slow on many distinct strings."""
    raters = ratings.table["participant"].cat.categories if ratings.knows_raters else pd.Index([])
    return raters.get_indexer(pd.Index(people["participant"])) >= 0


def intake_of(data: Data) -> Intake:
    """Count what the data held."""
    trials, people = data.trials, data.people
    silent = 0
    if "answered" in people:
        silent = int((~occurs_in(people, trials)).sum())
    return Intake(
        trials.rater_count,
        trials.count,
        trials.rated.count,
        silent,
        sum(data.reading.recorded("withdrawn")),
        sum(data.reading.recorded("unlisted")),
    )


def ratings_per_item(ratings: Ratings) -> "pd.Series[int]":
    """Count the ratings of each critical item, on each criterion."""
    critical = ratings.critical
    return pd.Series(np.bincount(combined(critical.items, codes_of(critical.table, "criterion"))))


def flow_table(data: Data, intake: Intake) -> Table:
    """Tabulate each step's losses, which add up to what was analysed."""
    before = {
        "Withdrew consent": intake.withdrawn,
        "Not on Prolific's list": intake.unlisted,
        "Answered no trial": intake.silent,
    }
    rows = [[name, f"−{count:,}", ""] for name, count in before.items() if count]
    if rows:
        rows.insert(0, ["Consented", f"{(intake.participants or 0) + sum(before.values()):,}", ""])
    rows.append(
        ["Answered at least one trial", count_cell(intake.participants), f"{intake.ratings:,}"]
    )
    for step in data.screening.steps:
        name = f"{step.description.capitalize()} ({step.rule})"
        if step.applied:
            rows.append(
                [name, *(f"−{n:,}" if n else "0" for n in (step.participants, step.ratings))]
            )
        elif step.participants:
            rows.append(["Answered check trials only", f"−{step.participants:,}", "0"])
        elif step.why_not != "off":
            rows.append([name, "not applied", ""])
    kept = data.ratings
    rows.append(["Analysed", count_cell(kept.rater_count), f"{kept.count:,}"])
    return Table("exclusions", "Exclusions, in order", ["Step", "Participants", "Ratings"], rows)
