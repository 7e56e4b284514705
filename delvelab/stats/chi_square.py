"""Chi-square tests with Yates' correction, for many tables at once (SciPy's takes one)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfc

from delvelab.stats.arrays import Floats


def yates(k1: ArrayLike, n1: ArrayLike, k2: ArrayLike, n2: ArrayLike) -> Floats:
    """Return the statistic for `k1` of `n1` against `k2` of `n2`; 0 where none or all are hits."""
    k1, n1, k2, n2 = (np.asarray(count, float) for count in (k1, n1, k2, n2))
    total = n1 + n2
    gap = np.maximum(np.abs(k1 * n2 - k2 * n1) - total / 2, 0)
    margins = (k1 + k2) * (total - k1 - k2) * n1 * n2
    statistic: Floats = total * gap**2 / np.maximum(margins, 1)
    return statistic


def yates_against_half(k: ArrayLike, n: ArrayLike) -> Floats:
    """Return the statistic for `k` of `n` against a share of 50%."""
    k, n = np.asarray(k, float), np.asarray(n, float)
    statistic: Floats = np.maximum(np.abs(2 * k - n) - 1, 0) ** 2 / np.maximum(n, 1)
    return statistic


def chi_square_p(statistic: ArrayLike) -> Floats:
    """Return the p-value of a chi-square statistic with one degree of freedom."""
    p: Floats = erfc(np.sqrt(np.asarray(statistic, float) / 2))
    return p
