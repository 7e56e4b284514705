"""A formula for power. It says where to simulate, and what no number of participants can reach."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil, inf, sqrt

import numpy as np
from scipy.special import expit, nctdtr, nctdtrinc, ndtri, stdtrit

from delvelab.analysis.estimate import ALPHA
from delvelab.analysis.power.design import Design
from delvelab.analysis.power.schedule import schedule_of
from delvelab.analysis.power.simulation import Power
from delvelab.study.simulated import Preference

# The formula is read off the plans of enough people to give about so many critical ratings.
_RATINGS_PER_ITEM, _FEWEST_RATINGS, _MOST_RATINGS = 3, 200, 3_000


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
    cells = design.items * max(design.systems / 2, 1) * max(len(design.arms), 1)
    ratings = min(max(_RATINGS_PER_ITEM * cells, _FEWEST_RATINGS), _MOST_RATINGS)
    kept = design.fewest_kept * ceil(ratings / design.critical_trials / design.fewest_kept)
    return _linearised(replace(design, participants=kept, exclusion_rate=0), preference)


@lru_cache(maxsize=256)
def _linearised(design: Design, preference: Preference) -> _Formula:
    """Treat the estimate as a weighted sum of the ratings, whose variance is then plain to see."""
    schedule = schedule_of(design, 0)
    model, ones = schedule.matrix, np.ones(len(schedule.which))
    weights = model.predict(np.linalg.pinv(model.information(ones)[0]) @ schedule.contrast)

    flattening = preference.flattening
    leans = flattening * schedule.leans(preference)
    item_var, taste_var = (
        (flattening * sd) ** 2 for sd in (preference.item_sd, preference.taste_sd)
    )
    ties = preference.tie_rate * (design.points % 2)
    chance = np.maximum((1 - ties) / (expit(leans) * expit(-leans)) - item_var - taste_var, 0)

    by_items = item_var * np.square(schedule.item_effect.totals(weights)).sum()
    by_people = taste_var * np.square(schedule.taste.totals(weights)).sum() + weights**2 @ chance
    if design.systems and not design.sets:
        # Too few people leave most outputs unrated, so their effects act like chance until then.
        limit = min(by_items, item_var / design.items)
        by_items, by_people = limit, by_people + by_items - limit
    sets = len(np.unique(schedule.ratings.sets[np.abs(weights) > 1e-12]))
    effect = abs(float(weights @ leans))
    return _Formula(effect, by_items, by_people * design.kept, max(sets - 1, 1))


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
