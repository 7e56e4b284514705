"""Bradley-Terry scores of systems, with clustered intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from delvelab.analysis.preference.clustered import ALPHA
from delvelab.analysis.preference.conditions import DISTRACTOR, control_slopes
from delvelab.analysis.preference.controls import control_features
from delvelab.analysis.preference.design import Codes, Design, Flags
from delvelab.analysis.preference.votes import answered, fit_ratings, labels, require
from delvelab.errors import UserError
from delvelab.stats.intervals import Floats

SYSTEMS = ("system_a", "system_b")
MAX_SYSTEMS = 1_000
ELO_CENTRE, ELO_PER_LOG_ODDS = 1000, 400 / math.log(10)


@dataclass(frozen=True)
class Matches:
    """Answered ratings of two different systems. `a` and `b` index `systems`, which is sorted."""

    ratings: pd.DataFrame
    y: Floats
    a: Codes
    b: Codes
    systems: list[str]


@dataclass(frozen=True)
class Ranking:
    """`table` is what `rank_systems` returns, and `slopes` has a row for each control.

    `differences` has a row for each pair of systems in one group: `higher`, `lower`, the fields of
    an `Estimate`, their `ratings` against each other and the higher one's `win_rate` in those.
    `has_separation` says that some gap has no upper bound in the ratings.
    """

    table: pd.DataFrame
    differences: pd.DataFrame
    slopes: pd.DataFrame
    has_separation: bool


def rank_systems(ratings: pd.DataFrame, controls: Sequence[str] = ()) -> pd.DataFrame:
    """Rank the systems in a table of ratings, with no exclusions.

    `ratings` has `system_a`, `system_b` and `choice` (a, b or tie). Errors are clustered by
    `item_set` (else `prompt`, else `item`) and `participant`, where it has them. `controls` are as
    for `estimate_preference`.

    Returns a row per system, best first: `system`; its `score` in log-odds, centred on 0, with
    `se` and the 95% interval `low` to `high`; its plausible ranks `rank_low` to `rank_high`; its
    `ratings` and `win_rate`; `elo`, `elo_low` and `elo_high`; and `group`. Systems that no chain
    of comparisons links are in different groups, each centred and ranked on its own.
    """
    return fit_ranking(ratings, controls).table


def matches(ratings: pd.DataFrame) -> Matches:
    """Return the ratings that compare two systems, with the systems numbered."""
    require(ratings, SYSTEMS)
    if "role" in ratings:
        ratings = ratings[ratings["role"] != DISTRACTOR]
    ratings, y = answered(ratings)
    sides = [labels(ratings[name]) for name in SYSTEMS]
    systems = sorted({*sides[0][1], *sides[1][1]})
    if "" in systems:
        raise UserError("Every rating needs both system_a and system_b, but some are empty.")
    if len(systems) > MAX_SYSTEMS:
        raise UserError(f"{len(systems):,} systems, where the limit is {MAX_SYSTEMS:,}.")
    a, b = (pd.Index(systems).get_indexer(pd.Index(names))[codes] for codes, names in sides)
    if (differ := a != b).all():
        return Matches(ratings, y, a, b, systems)
    if not differ.any():
        raise UserError("No rating compares two different systems.")
    a, b = a[differ], b[differ]
    used = np.bincount(a, minlength=len(systems)) + np.bincount(b, minlength=len(systems)) > 0
    number = used.cumsum() - 1
    systems = [name for name, is_used in zip(systems, used, strict=True) if is_used]
    return Matches(ratings[differ], y[differ], number[a], number[b], systems)


def fit_ranking(ratings: pd.DataFrame, controls: Sequence[str] = ()) -> Ranking:
    """Return the ranking of `rank_systems`, with every difference and the controls' slopes."""
    votes = matches(ratings)
    count, names = len(votes.systems), np.array(votes.systems, object)
    features = control_features(votes.ratings, controls)
    design = Design(votes.b, votes.a, features, count)
    fit = fit_ratings(votes.ratings, design, votes.y)
    wins = count_wins(votes)
    met = wins + wins.T
    weights, group = centring(met, has_bounded_score(design, fit.separated))
    scores = fit.tests(weights).rename(columns={"estimate": "score"}).drop(columns=["df", "p"])
    if scores["score"].isna().any():
        raise UserError(
            f"The effect of {' and '.join(controls)} cannot be told from that of the systems: "
            "a control must vary between the ratings of one pair of systems."
        )

    order = np.lexsort((-scores["score"].to_numpy().round(9), group))
    higher, lower = (order[places] for places in np.triu_indices(count, 1))
    comparable = group[higher] == group[lower]
    higher, lower = higher[comparable], lower[comparable]
    tests = fit.differences(higher, lower)
    # Bonferroni's correction over one system's rivals gives a 95% interval for its rank.
    size = np.bincount(group)[group]
    is_clear = tests["p"].to_numpy() * (size[higher] - 1) < ALPHA
    elo = ELO_CENTRE + ELO_PER_LOG_ODDS * scores
    table = scores.assign(
        rank_low=1 + np.bincount(lower[is_clear], minlength=count),
        rank_high=size - np.bincount(higher[is_clear], minlength=count),
        ratings=met.sum(axis=1).astype(int),
        win_rate=wins.sum(axis=1) / met.sum(axis=1),
        elo=elo["score"],
        elo_low=elo["low"],
        elo_high=elo["high"],
        group=group + 1,
    )
    table.insert(0, "system", names)
    direct = met[higher, lower]
    differences = pd.DataFrame({"higher": names[higher], "lower": names[lower]}).join(tests)
    differences["ratings"] = direct.astype(int)
    differences["win_rate"] = wins[higher, lower] / np.where(direct, direct, np.nan)
    slopes = control_slopes(fit, list(features.columns))
    best_first = table.iloc[order].reset_index(drop=True)
    return Ranking(best_first, differences, slopes, bool(fit.separated.any()))


def has_bounded_score(design: Design, separated: Flags) -> Flags:
    """Mark the systems that are neither unbeaten nor winless, given the separated ratings."""
    counts = [np.bincount(codes, ~separated, design.levels) for codes, _ in design.signed]
    return np.asarray(sum(counts)) > 0


def centring(met: Floats, is_bounded: Flags) -> tuple[Floats, Codes]:
    """Return the weights that centre each system's score in its group, and the groups.

    `met` counts the ratings of each pair. Group 0 is the largest. An unbounded score is all but
    arbitrary, so it is left out of the mean: it would shift and blur every other score.
    """
    _, group = connected_components(met, directed=False)
    number = np.argsort(np.argsort(-np.bincount(group), kind="stable"))
    peers = (group[:, None] == group) & (is_bounded | (np.bincount(group, is_bounded)[group] == 0))
    return np.eye(len(met)) - peers / peers.sum(axis=1, keepdims=True), number[group]


def count_wins(votes: Matches) -> Floats:
    """Count how often the row's system beat the column's, a tie counting half."""
    count = len(votes.systems)
    pair = votes.b * count + votes.a
    met, won = (np.bincount(pair, w, count**2).reshape(count, count) for w in (None, votes.y))
    return np.asarray(won + (met - won).T)
