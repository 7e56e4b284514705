"""Fit a model, and say plainly when it cannot be fitted."""

from functools import cache
from math import lgamma

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from analysis.mixed.elimination import Layout
from analysis.mixed.failure import FitFailed
from analysis.mixed.formula import read_formula
from analysis.mixed.likelihood import Linear, Logistic, Point, information, logistic
from analysis.mixed.model import Family, Model, build_model
from analysis.mixed.newton import FLAT, TOLERANCE, Optimum, minimise
from analysis.mixed.result import Fit, GroupEffects
from delvelab.intervals import Floats

# Standard deviations in log-odds, or for the linear family in residual standard deviations.
_START_SD = 0.4
_SINGULAR_SD = 1e-3
_SEPARATED_SD = 15
_REGRESSION_STEPS = 25


def fit(formula: str, table: pd.DataFrame, family: Family = "logistic") -> Fit:
    """Fit a mixed model written in lme4's syntax, such as `rating ~ condition + (1 | item)`.

    The logistic family uses the Laplace approximation, as `glmer` does, and the linear family
    REML, as `lmer` does. `table` may be typed or all text. Where it has a `choice` column, the
    formula may use `rating` and `critical`. A model with no trustworthy estimates raises
    `FitFailed`, and any other mistake `UserError`.
    """
    return estimate(build_model(read_formula(formula), table, family))


def estimate(model: Model, restricted: bool = True, tolerance: float = TOLERANCE) -> Fit:
    """With `restricted` off, a linear model is fitted by maximum likelihood instead of REML."""
    # NumPy and SciPy each bring a pool of BLAS threads, and on matrices this small they collide.
    with _thread_pools().limit(limits=1, user_api="blas"):
        _check_outcome(model)
        layout = Layout(model.groups, len(model.outcome))
        x, y = model.fixed.basis[:, layout.order], model.outcome[layout.order]
        start = _START_SD * np.eye(len(layout.free))[layout.free]
        objective: Logistic | Linear
        if model.family == "logistic":
            objective = Logistic(layout, x, y, model.trials[layout.order])
            start = np.append(start, _plain_regression(model))
        else:
            objective = Linear(layout, x, y, restricted)
        try:
            optimum = minimise(objective, start, tolerance)
        except np.linalg.LinAlgError:
            raise _not_converged() from None
        return _result(model, objective, optimum)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _not_converged() -> FitFailed:
    return FitFailed(
        "The fit did not converge. The data probably cannot support this model: "
        "try fewer random slopes, or uncorrelated ones with ||."
    )


def _check_outcome(model: Model) -> None:
    name, y, x = model.formula.outcome, model.outcome / model.trials, model.fixed.basis
    if y.min() == y.max() and (model.family == "linear" or y[0] in (0, 1)):
        raise FitFailed(f"The outcome is constant: {name} is the same in every row.")
    if model.family == "logistic":
        return
    if np.std(y - (x @ y / len(y)) @ x) <= 1e-10 * np.abs(y).max():
        raise FitFailed(f"The fixed effects give {name} exactly, so no variance is left to model.")
    for group in model.groups:
        if any(len(term.names) * len(group.factor.levels) >= len(y) for term in group.terms):
            raise FitFailed(
                f"There are no more rows than {group.name} effects, so these cannot be told from "
                "the residual. Take out that term or its slopes."
            )


def _plain_regression(model: Model) -> Floats:
    """Starting values without random effects. They run off to infinity only under separation."""
    x = model.fixed.basis
    beta = np.zeros(len(x))
    for _ in range(_REGRESSION_STEPS):
        chance = logistic(beta @ x)
        expected = model.trials * chance
        curvature = (x * (expected * (1 - chance))) @ x.T + 1e-12 * np.eye(len(x))
        step = np.linalg.solve(curvature, x @ (model.outcome - expected))
        beta += step
        if np.abs(step @ x).max() < 0.01:
            return beta
    fixed = model.fixed
    drift = np.abs(fixed.back @ step) * np.linalg.norm(np.linalg.inv(fixed.back), axis=0)
    names = [name for name, d in zip(fixed.names, drift, strict=True) if d > 0.05 * drift.max()]
    raise FitFailed(
        f"Separation: for some rows, {model.formula.outcome} is predicted perfectly by "
        f"{', '.join(names)}, so the estimates would be infinite. Collect more data, merge rare "
        "levels, or take that predictor out."
    )


def _result(model: Model, objective: Logistic | Linear, optimum: Optimum) -> Fit:
    point, back = optimum.point, model.fixed.back
    groups, singular = _group_effects(model, point)
    if not optimum.converged:
        raise _not_converged()
    loglik = -point.value
    if isinstance(objective, Logistic):
        covariance = _allowing_for_variances(optimum.hessian, len(back))
        loglik += _log_combinations(model)
    else:
        covariance = point.variance * np.linalg.inv(information(point, objective.x))
        if objective.restricted:  # REML, unlike the estimates, depends on the columns' units.
            loglik += np.linalg.slogdet(back)[1]
    return Fit(
        formula=model.formula.text,
        family=model.family,
        n=len(model.outcome),
        loglik=float(loglik),
        singular=bool(singular),
        notes=(*model.notes, *singular),
        estimates=back @ point.beta,
        covariance=back @ covariance @ back.T,
        residual_variance=float(point.variance) if model.family == "linear" else None,
        groups=groups,
        model=model,
    )


def _allowing_for_variances(hessian: Floats, fixed: int) -> Floats:
    """The fixed effects' part of the whole Hessian's inverse, as lme4 reports it."""
    values, vectors = np.linalg.eigh(hessian[:-fixed, :-fixed])
    # The likelihood is flat along variances that the data do not tell apart.
    shared = hessian[-fixed:, :-fixed] @ vectors[:, values > FLAT]
    precision = hessian[-fixed:, -fixed:] - (shared / values[values > FLAT]) @ shared.T
    if np.linalg.eigvalsh(precision)[0] <= 0:
        raise _not_converged()
    return np.asarray(np.linalg.inv(precision), float)


def _log_combinations(model: Model) -> float:
    several = model.trials > 1
    pairs = zip(model.trials[several].tolist(), model.outcome[several].tolist(), strict=True)
    return sum(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) for n, k in pairs)


def _group_effects(model: Model, point: Point) -> tuple[dict[str, GroupEffects], list[str]]:
    """Each group's covariance and effects in the data's units, and a note if it is singular."""
    found, notes = {}, []
    effect = slot = 0
    blocks = point.system.level_covariances()
    for group, uncertainty in zip(point.system.layout.groups, blocks, strict=True):
        lower, first = np.zeros((len(group.names),) * 2), 0
        for term in group.terms:
            width = len(term.names)
            own = point.cholesky[effect : effect + width, effect : effect + width]
            axes, sds, rotation = np.linalg.svd(own)
            if model.family == "logistic" and sds[0] > _SEPARATED_SD:
                raise FitFailed(
                    f"Separation: {model.formula.outcome} hardly ever varies within one "
                    f"{group.name}, so the variance by {group.name} has no usable estimate."
                )
            if sds[-1] < _SINGULAR_SD:
                own = (axes * np.where(sds < _SINGULAR_SD, 0, sds)) @ rotation
                notes.append(_singular_note(group.name, term.names, sds[0] < _SINGULAR_SD))
            lower[first : first + width, first : first + width] = term.back @ own
            effect, first = effect + width, first + width
        modes = point.modes[slot : slot + group.size].reshape(len(lower), -1)
        variances = point.variance * np.einsum("ja,abg,jb->jg", lower, uncertainty, lower)
        found[group.name] = GroupEffects(
            point.variance * lower @ lower.T, lower @ modes, np.sqrt(variances)
        )
        slot += group.size
    return found, notes


def _singular_note(group: str, names: list[str], is_zero: bool) -> str:
    effects = " and ".join(names)
    if is_zero:
        return (
            f"Singular fit: the variance of {effects} by {group} is estimated as 0. "
            "The other estimates are those of the model without that term."
        )
    return (
        f"Singular fit: the effects {effects} by {group} are perfectly correlated, or one has no "
        "variance. The data do not support so many; consider || or fewer slopes."
    )
