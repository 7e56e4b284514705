"""The columns that follow from `choice`, `role` and `condition`."""

import numpy as np
import pandas as pd

from delvelab.analysis.ratings.cells import as_keywords, as_labels, faults
from delvelab.errors import refuse
from delvelab.study.roles import OUTCOMES, ROLES

BASELINE = "distractor"
DERIVED_FROM = ("choice", "role", "condition")


def derive(ratings: pd.DataFrame) -> pd.DataFrame:
    """Return the ratings with `y`, `rating` and `critical` (1 or 0).

    `y` is 0 where `choice` is a, 1 where b and 0.5 for a tie, for which `rating` is missing.
    `role` and `condition` are each filled in from the other; with neither, all is critical.
    """
    given = ratings.reindex(columns=list(DERIVED_FROM))
    choice, role = as_keywords(given["choice"]), as_keywords(given["role"])
    refuse(
        str(ratings.attrs.get("source", "The ratings")),
        faults(given["choice"][~choice.isin([*OUTCOMES, ""])], "choice {!r} is not a, b or tie")
        + faults(
            given["role"][~role.isin([*ROLES, ""])], f"role {{!r}} is not one of {', '.join(ROLES)}"
        ),
    )
    condition = as_labels(given["condition"])
    lowered = as_keywords(condition).astype("str")
    role = role.astype("str").mask(role == "", lowered.where(lowered.isin(ROLES), "critical"))
    y = choice.cat.categories.map(OUTCOMES).to_numpy(float, na_value=np.nan)[choice.cat.codes]
    return ratings.assign(
        role=role,
        condition=condition.astype("str").mask((condition == "") | (lowered == role), role),
        y=y,
        rating=np.where(y == 0.5, np.nan, y),
        critical=(role == "critical").astype(int),
    )
