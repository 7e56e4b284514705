"""Confidence intervals that more than one stage needs."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from delvelab.stats.arrays import Floats


def z_for(level: float) -> float:
    """Return how many standard errors a two-sided interval of this level reaches to each side."""
    return NormalDist().inv_cdf(0.5 + level / 2)


def wilson(successes: ArrayLike, total: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
    """Return the lower and upper ends of Wilson's interval for `successes` of `total`."""
    from statsmodels.stats.proportion import proportion_confint

    counts = np.asarray(successes, float), np.asarray(total, float)
    low, high = proportion_confint(*counts, alpha=1 - level, method="wilson")
    return np.clip(low, 0, 1), np.clip(high, 0, 1)
