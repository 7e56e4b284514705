"""A formula for power. It says where to simulate, and what no number of participants can reach."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil, inf, sqrt

import numpy as np
from scipy.special import expit, nctdtr, nctdtrinc, ndtri, stdtrit

from delvelab.analysis.estimate import ALPHA
from delvelab.analysis.power.design import Design
from delvelab.analysis.power.schedule import Schedule, schedule_of
from delvelab.analysis.power.simulation import Power
from delvelab.stats.arrays import Floats
from delvelab.study.simulated import Preference

# The formula is read off the plans of enough people to give about so many critical ratings.
_RATINGS_PER_ITEM, _FEWEST_RATINGS, _MOST_RATINGS = 3, 200, 3_000
_REPEATS = 30


@dataclass(frozen=True)
class _Formula:
    """With n participants kept, the estimate's variance is `by_items + by_participant / n`."""

    effect: float
    by_items: float
    by_participant: float
    df: int

    @property
    def critical_t(self) -> float:
        return float(stdtrit(self.df, 1 - ALPHA / 2))

    def needed(self, power: float) -> float:
        """Return how many standard errors the effect must be for this power."""
        return float(nctdtrinc(self.df, 1 - power, self.critical_t))

    def se(self, kept: float) -> float:
        return sqrt(self.by_items + self.by_participant / kept)


def ceiling(design: Design, preference: Preference, seen: Sequence[Power] = ()) -> float:
    """Return the power with endless participants, when only the sampling of items is left.

    `seen` is as for `participants_for`.
    """
    formula = _formula(design, preference)
    # Far out, the noncentral t loses its precision, and the power is 1 anyway.
    t = min(_apparent_effect(formula, seen) / formula.se(inf) if formula.by_items else inf, 30)
    below, above = np.nan_to_num(nctdtr(formula.df, t, [-formula.critical_t, formula.critical_t]))
    return float(1 - above + below)


def participants_for(
    power: float, design: Design, preference: Preference, seen: Sequence[Power] = ()
) -> float:
    """Return how many to recruit for this power, or infinity.

    `seen` are simulations of the same design with other numbers, which correct the formula.
    """
    formula = _formula(design, preference)
    allowed = (_apparent_effect(formula, seen) / formula.needed(power)) ** 2
    if allowed <= formula.by_items:
        return inf
    kept = max(design.fewest_kept, formula.by_participant / (allowed - formula.by_items))
    return ceil(kept / (1 - design.exclusion_rate))


def _formula(design: Design, preference: Preference) -> _Formula:
    cells = (
        design.items * max(design.systems / design.texts_per_trial, 1) * max(len(design.arms), 1)
    )
    ratings = min(max(_RATINGS_PER_ITEM * cells, _FEWEST_RATINGS), _MOST_RATINGS)
    kept = design.fewest_kept * ceil(ratings / design.critical_trials / design.fewest_kept)
    return _linearised(replace(design, participants=kept, exclusion_rate=0), preference)


@lru_cache(maxsize=256)
def _linearised(design: Design, preference: Preference) -> _Formula:
    """Treat the estimate as a weighted sum of the ratings, whose variance is then plain to see."""
    schedule = schedule_of(design, 0)
    model, ones = schedule.matrix, np.ones(len(schedule.ratings))
    weights = model.predict(np.linalg.pinv(model.information(ones)[0]) @ schedule.contrast)
    loads = schedule.answers.loads
    by_appeal = np.einsum("tr,tra->ta", weights.reshape(len(loads), -1), loads).ravel()

    flattening = preference.flattening
    leans = flattening * schedule.leans(preference).ravel()
    item_var, taste_var = (
        (flattening * sd) ** 2 for sd in (preference.item_sd, preference.taste_sd)
    )
    by_items = item_var * np.square(schedule.item_effect.totals(by_appeal)).sum()
    if design.outcome == "compare":
        ties = preference.tie_rate * (design.points % 2)
        chance = np.maximum((1 - ties) / (expit(leans) * expit(-leans)) - item_var - taste_var, 0)
        by_people = taste_var * np.square(schedule.taste.totals(by_appeal)).sum()
        by_people += weights**2 @ chance
    else:
        by_people = flattening**2 * _measured_variance(schedule, preference, weights, by_appeal)
    if design.is_by_system and design.bank.outputs:
        # Too few people leave most outputs unrated, so their effects act like chance until then.
        limit = min(by_items, item_var / design.items)
        by_items, by_people = limit, by_people + by_items - limit
    sets = len(np.unique(schedule.ratings.sets[np.abs(weights) > 1e-12]))
    effect = abs(float(by_appeal @ leans))
    return _Formula(effect, by_items, by_people * design.kept, max(sets - 1, 1))


def _measured_variance(
    schedule: Schedule, preference: Preference, weights: Floats, by_appeal: Floats
) -> float:
    """Return the variance that participants add to the estimate, where no formula gives it.

    The same trials are answered twice by new people, and once more without the effect, which tells
    how far the ratings move for one unit of log-odds.
    """
    # Too small an effect would move too few answers to tell that.
    leans = schedule.leans(replace(preference, effect=max(abs(preference.effect), 10)))
    owners = schedule.answers.people.repeat(len(weights) // len(leans))

    def totals(appeals: Floats, *seeds: int) -> Floats:
        rng = np.random.default_rng(seeds)
        tastes = preference.taste_sd * schedule.taste.sample(rng).reshape(leans.shape)
        ratings = schedule.answers.draw(appeals + tastes, preference, rng)
        # A trial that is left out moves the estimate no more than one at chance does.
        ratings = np.nan_to_num(ratings, nan=schedule.design.chance or 0)
        return np.asarray(np.bincount(owners, weights * ratings), float)

    variance = shift = 0.0
    for repeat in range(_REPEATS):
        rng = np.random.default_rng([repeat, 2])
        items = preference.item_sd * schedule.item_effect.sample(rng).reshape(leans.shape)
        one, other = (totals(leans + items, repeat, people) for people in (0, 1))
        variance += np.square(one - other).sum() / 2
        shift += (one - totals(items, repeat, 0)).sum()
    return _REPEATS * variance * float(by_appeal @ leans.ravel() / shift) ** 2 if shift else inf


def _apparent_effect(formula: _Formula, seen: Sequence[Power]) -> float:
    """Return the effect at which the formula best matches the simulations, by weighted probits."""
    total = weights = 0.0
    for run in seen:
        if 0.2 < run.power < 0.99:
            se, z = formula.se(run.design.kept), ndtri(run.power)
            weight = run.simulations * np.exp(-(z**2)) / (run.power * (1 - run.power) * se**2)
            total += weight * formula.needed(run.power) * se
            weights += weight
    return total / weights if weights else formula.effect
