"""The count of participants and ratings, from consent to analysis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from delvelab.analysis.sections.base import Data
from delvelab.display.tables import Table
from delvelab.study.roles import RATED


@dataclass(frozen=True)
class Intake:
    """What the data held before any exclusion.

    `silent` people consented but answered nothing. Those who have `withdrawn`, and runs that are
    `unlisted` on Prolific, have no rows in an export, which only counts them.
    """

    participants: int
    trials: int
    ratings: int
    silent: int
    withdrawn: int
    unlisted: int


def occurs_in(people: pd.DataFrame, ratings: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the people who have any of these ratings. `isin` is slow on many distinct strings."""
    raters = pd.Index(ratings["participant"].drop_duplicates().astype("str"))
    return raters.get_indexer(pd.Index(people["participant"])) >= 0


def intake_of(data: Data) -> Intake:
    """Count what the data held."""
    trials, people, recorded = data.trials, data.people, data.source.recorded
    silent = 0
    if "answered" in people:
        silent = int((~occurs_in(people, trials)).sum())
    return Intake(
        trials["participant"].nunique(),
        len(trials),
        int(trials["role"].isin(RATED).sum()),
        silent,
        recorded.get("withdrawn", 0),
        recorded.get("unlisted", 0),
    )


def ratings_per_item(ratings: pd.DataFrame) -> "pd.Series[int]":
    """Count the ratings of each critical item, on each criterion."""
    keys = ratings.filter(["item", "criterion"])[ratings["critical"] == 1]
    return keys.groupby(list(keys), observed=True, sort=False).size()


def flow_table(data: Data, intake: Intake) -> Table:
    """Tabulate each step's losses, which add up to what was analysed."""
    before = {
        "Withdrew consent": intake.withdrawn,
        "Not on Prolific's list": intake.unlisted,
        "Answered no trial": intake.silent,
    }
    rows = [[name, f"−{count:,}", ""] for name, count in before.items() if count]
    if rows:
        rows.insert(0, ["Consented", f"{intake.participants + sum(before.values()):,}", ""])
    rows.append(["Answered at least one trial", f"{intake.participants:,}", f"{intake.ratings:,}"])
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
    rows.append(["Analysed", f"{kept['participant'].nunique():,}", f"{len(kept):,}"])
    return Table("exclusions", "Exclusions, in order", ["Step", "Participants", "Ratings"], rows)
