"""Logistic regression by Newton's method, with a finite answer for any ratings."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from delvelab.analysis.preference.matrix import ModelMatrix
from delvelab.stats.arrays import Flags, Floats

MAX_STEPS = 100
TOLERANCE = 1e-8


@dataclass(frozen=True)
class Solution:
    """A fit. `separated` marks the ratings that the model could predict perfectly.

    `unidentified` projects onto the directions that no rating informs, such as the common level
    of all systems. It is added to `information`, so that `inverse` exists.
    """

    coefficients: Floats
    information: Floats
    inverse: Floats
    unidentified: Floats
    weights: Floats
    residuals: Floats
    separated: Flags


def solve(matrix: ModelMatrix, y: Floats) -> Solution:
    """Maximise the likelihood of the outcomes `y`, each between 0 and 1.

    Where the maximum lies at infinity, as for a unanimous condition or an unbeaten system, only
    the separated ratings get Firth's correction, which adds half a rating to each side.
    """
    coefficients, separated = np.zeros(matrix.size), np.zeros(len(y), bool)
    # Without covariates, counts per cell give the answer; with them, a close start.
    if len(matrix.signed) == 1:
        cell = matrix.signed[0][0]
        counts, wins = (np.bincount(cell, w, matrix.levels).astype(float) for w in (None, y))
        flags = (wins == 0) | (wins == counts)
        coefficients[: matrix.levels] = logit((wins + flags / 2) / (counts + flags))
        separated, unidentified = flags[cell], np.diag(counts == 0).astype(float)
    elif matrix.signed:
        cells, cell = matrix.cells()
        counts = np.bincount(cell).astype(float)
        unidentified = _null_space(cells.information(counts)[0])
        start = np.zeros(cells.size), np.zeros(len(cells), bool)
        wins = np.bincount(cell, y).astype(float)
        found, flags = _maximise(cells, wins, counts, unidentified, *start)
        coefficients[: matrix.levels], separated = found, flags[cell]
    if len(matrix.columns):
        unidentified = _null_space(matrix.information(np.ones(len(y)))[0])
        coefficients, separated = _maximise(matrix, y, 1.0, unidentified, coefficients, separated)
    weights, residuals = _working(matrix, y, 1.0, unidentified, coefficients, separated)
    information = matrix.information(weights)[0] + unidentified
    inverse = np.linalg.inv(information)
    return Solution(coefficients, information, inverse, unidentified, weights, residuals, separated)


def _maximise(
    matrix: ModelMatrix,
    y: Floats,
    counts: Floats | float,
    unidentified: Floats,
    start: Floats,
    separated: Flags,
) -> tuple[Floats, Flags]:
    """Return the coefficients and the separated rows, for `y` successes of `counts` per row."""
    coefficients = start
    for _ in range(MAX_STEPS):
        weights, residuals = _working(matrix, y, counts, unidentified, coefficients, separated)
        gradient = matrix.sums(residuals)[0]
        step = np.linalg.solve(matrix.information(weights)[0] + unidentified, gradient)
        change = np.abs(matrix.predict(step))
        # A step is cut short where it would leap far past the region in which it was computed.
        reach = (change / np.maximum(4, np.abs(matrix.predict(coefficients)))).max()
        coefficients = coefficients + step / max(1, reach)
        # With Firth's correction, convergence is linear, so the last step leaves more undone.
        if gradient @ step < (TOLERANCE**2 if separated.any() else TOLERANCE):
            break
        if gradient @ step < TOLERANCE and (change[~separated] > 0.1).any():
            break
    # The likelihood has stopped rising, so log-odds that still move are on their way to infinity.
    diverging = (change > 0.1) & ~separated & ((y == 0) | (y == counts))
    if diverging.any():
        return _maximise(matrix, y, counts, unidentified, start, separated | diverging)
    return coefficients, separated


def _working(
    matrix: ModelMatrix,
    y: Floats,
    counts: Floats | float,
    unidentified: Floats,
    coefficients: Floats,
    separated: Flags,
) -> tuple[Floats, Floats]:
    """Return each row's weight and residual at these coefficients."""
    share = expit(matrix.predict(coefficients))
    variance = share * (1 - share) + 1e-13  # Never 0, or the information would be singular.
    weights, residuals = counts * variance, y - counts * share
    if separated.any():
        inverse = np.linalg.inv(matrix.information(weights)[0] + unidentified)
        leverage = weights[separated] * matrix.take(separated).quadratic(inverse)
        weights[separated] += leverage * variance[separated]
        residuals[separated] += leverage * (0.5 - share[separated])
    return weights, residuals


def _null_space(products: Floats) -> Floats:
    """Return the projection onto the null space of X' X."""
    values, vectors = np.linalg.eigh(products)
    null = vectors[:, values <= 1e-11 * values[-1]]
    return np.asarray(null @ null.T)
