"""From a table of ratings to the arrays that the estimator takes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from delvelab.analysis.preference.clustered import ClusteredFit, fit_clustered
from delvelab.analysis.preference.design import Codes, Design, Flags
from delvelab.errors import UserError
from delvelab.stats.intervals import Floats
from delvelab.study.roles import CHECKS, OUTCOMES
from delvelab.tables import MISSING


def require(ratings: pd.DataFrame, columns: Iterable[str]) -> None:
    """Raise a `UserError` that names those of the columns which the ratings lack."""
    if missing := [name for name in columns if name not in ratings]:
        raise UserError(f"The ratings have no column named {' or '.join(missing)}.")


def labels(column: pd.Series) -> tuple[Codes, list[str]]:
    """Return a code for each cell and the distinct values as text, "" standing for a blank."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes, values.astype("str").fillna("").tolist()


def outcomes(ratings: pd.DataFrame) -> Floats:
    """Return each `choice` as 0 for a, 0.5 for a tie, 1 for b, or NaN where it is blank."""
    require(ratings, ["choice"])
    codes, choices = labels(ratings["choice"])
    choices = [choice.strip().lower() for choice in choices]
    if unknown := sorted(set(choices) - {*OUTCOMES, *MISSING}):
        raise UserError(f"choice must be a, b or tie, not {', '.join(map(repr, unknown[:5]))}.")
    return np.array([OUTCOMES.get(choice, np.nan) for choice in choices])[codes]


def answered(ratings: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    """Return the ratings without checks and unanswered trials, and their outcomes."""
    y = outcomes(ratings)
    kept = ~np.isnan(y)
    if (role := ratings.get("role", ratings.get("condition"))) is not None:
        kept &= ~role.isin(CHECKS).to_numpy()
    if not kept.any():
        raise UserError("There are no ratings to analyse.")
    if "criterion" in ratings and ratings["criterion"][kept].nunique() > 1:
        raise UserError("These ratings answer several questions. Select the rows of one criterion.")
    return (ratings, y) if kept.all() else (ratings[kept], y[kept])


def swapped(ratings: pd.DataFrame) -> Flags:
    """Mark the ratings to turn over, so that all answers to an item have the same system as a.

    If any item comes both ways round, every item is put in the order of its systems' names.
    """
    if "system_a" not in ratings or ratings.groupby("item")["system_a"].nunique().max() <= 1:
        return np.zeros(len(ratings), bool)
    a, b = (ratings[name].astype("str").fillna("") for name in ("system_a", "system_b"))
    return (a > b).to_numpy(bool)


def cluster_codes(ratings: pd.DataFrame, *columns: str) -> Codes | None:
    """Number the clusters by the first of these columns that is filled in on each row.

    A row with none is a cluster of its own. Returns None if the table has none of the columns.
    """
    present = [name for name in columns if name in ratings]
    if not present:
        return None
    codes = np.full(len(ratings), -1)
    for name in present:
        rows = codes < 0
        cells = ratings[name] if rows.all() else ratings[name][rows]
        found, values = pd.factorize(cells)
        blank = np.append(np.asarray(values.astype(str) == ""), True)[found]
        codes[rows] = np.where(blank, -1, found + codes.max() + 1)
    rows = codes < 0
    codes[rows] = codes.max() + 1 + np.arange(rows.sum())
    return codes


def set_codes(ratings: pd.DataFrame) -> Codes | None:
    """Number the item sets or, where there are none, systems' prompts or else the items."""
    by_prompt = "system_a" in ratings and "item_set" not in ratings
    return cluster_codes(ratings, "prompt" if by_prompt else "item_set", "item")


def fit_ratings(
    ratings: pd.DataFrame, design: Design | ArrayLike, y: ArrayLike | None = None
) -> ClusteredFit:
    """Fit `design` to answered ratings, clustered by their item sets and participants.

    `y` is the outcome, by default that of their `choice`.
    """
    y = outcomes(ratings) if y is None else y
    return fit_clustered(design, y, set_codes(ratings), cluster_codes(ratings, "participant"))
