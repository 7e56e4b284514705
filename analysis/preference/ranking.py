"""Bradley-Terry scores of systems, with clustered intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from delvelab.analysis.estimate import ALPHA
from delvelab.analysis.preference.clustered import fit_ratings
from delvelab.analysis.preference.controls import control_features, control_slopes
from delvelab.analysis.preference.matrix import ModelMatrix
from delvelab.analysis.ratings.reading import for_estimate, several
from delvelab.analysis.ratings.sources import Origin
from delvelab.analysis.ratings.typed import Ratings
from delvelab.errors import UserError
from delvelab.stats.arrays import Codes, Flags, Floats
from delvelab.tables.columns import Names

MAX_SYSTEMS = 1_000
ELO_CENTRE, ELO_PER_LOG_ODDS = 1000, 400 / math.log(10)


@dataclass(frozen=True)
class Ranking:
    """`table` is what `rank_systems` returns, and `slopes` has a row for each control.

    `differences` has a row for each pair of systems in one group: `higher`, `lower`, the numbers
    of an `Estimate`, their `ratings` against each other, and the higher one's `win_rate`, `wins`,
    `ties` and `losses` in those.
    `has_separation` says that some gap has no upper bound in the ratings.
    """

    table: pd.DataFrame
    differences: pd.DataFrame
    slopes: pd.DataFrame
    has_separation: bool
    alpha: float = ALPHA


def rank_systems(
    ratings: Ratings | Origin,
    controls: Sequence[str] = (),
    *,
    columns: Names | None = None,
    values: Names | None = None,
) -> pd.DataFrame:
    """Rank the systems in ratings, a table or a file, with no exclusions.

    A table has `system_a`, `system_b` and `choice` (a, b or tie), or `system`, `trial` and `rank`
    (1 is the best), and is read as `analyze` reads it. A ranking counts as one of a system's
    `ratings`, and as a win, tie or loss against each other system in it. The other arguments are as
    for `estimate_preference`.

    Returns a row per system, best first: `system`; its `score` in log-odds, centred on 0, with
    `se` and the 95% interval `low` to `high`; its plausible ranks `rank_low` to `rank_high`; its
    `ratings` and `win_rate`; `elo`, `elo_low` and `elo_high`; `group`; and its `wins`, `ties` and
    `losses`. Systems that no chain of comparisons links are in different groups, each centred and
    ranked on its own.
    """
    controls = several(controls)
    return fit_ranking(for_estimate(ratings, controls, columns, values), controls).table


def matches(ratings: Ratings) -> Ratings:
    """Return the ratings that compare two different systems, of which there must be some."""
    if ratings.form == "score":
        raise UserError("These ratings are scores. Use estimate_means.")
    if not ratings.has_systems:
        raise UserError("The ratings have no column named system_a or system_b.")
    if not len(votes := ratings.matches):
        raise UserError("No rating compares two different systems.")
    if (count := len(votes.systems[2])) > MAX_SYSTEMS:
        raise UserError(f"{count:,} systems, where the limit is {MAX_SYSTEMS:,}.")
    return votes


def systems_matrix(votes: Ratings, covariates: ArrayLike | None = None) -> ModelMatrix:
    """Return Bradley and Terry's model, whose levels are the systems in name order."""
    a, b, names = votes.systems
    return ModelMatrix(b, a, covariates, len(names))


def fit_ranking(ratings: Ratings, controls: Sequence[str] = ()) -> Ranking:
    """Return the ranking of `rank_systems`, with every difference and the controls' slopes."""
    votes = matches(ratings)
    names, features = np.array(votes.systems[2], object), control_features(votes, controls)
    count, matrix = len(names), systems_matrix(votes, features)
    fit = fit_ratings(votes, matrix)
    won, tied = count_results(votes)
    wins, met = won + tied / 2, won + won.T + tied
    weights, group = centring(met, has_bounded_score(matrix, fit.separated))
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
    elo = ELO_CENTRE + ELO_PER_LOG_ODDS * scores
    table = scores.assign(
        **plausible_ranks(
            higher, lower, tests["p"].to_numpy(), np.bincount(group)[group], votes.alpha
        ),
        ratings=np.bincount(votes.appearances) if votes.from_ranks else met.sum(axis=1),
        win_rate=wins.sum(axis=1) / met.sum(axis=1),
        elo=elo["score"],
        elo_low=elo["low"],
        elo_high=elo["high"],
        group=group + 1,
        wins=won.sum(axis=1),
        ties=tied.sum(axis=1),
        losses=won.sum(axis=0),
    )
    table.insert(0, "system", names)
    direct = met[higher, lower]
    differences = pd.DataFrame({"higher": names[higher], "lower": names[lower]}).join(tests)
    differences["ratings"] = direct
    differences["win_rate"] = wins[higher, lower] / np.where(direct, direct, np.nan)
    differences = differences.assign(
        wins=won[higher, lower], ties=tied[higher, lower], losses=won[lower, higher]
    )
    slopes = control_slopes(fit, list(features.columns))
    best_first = table.iloc[order].reset_index(drop=True)
    return Ranking(best_first, differences, slopes, bool(fit.separated.any()), votes.alpha)


def plausible_ranks(
    higher: Codes, lower: Codes, p: Floats, size: Codes, alpha: float
) -> dict[str, Codes]:
    """Return a 95% interval for each system's rank in a group of `size`, from its differences.

    It is Bonferroni's correction over one system's rivals. At a planned look, whose `alpha` is
    lower, a leader that passes the planned test of being ahead of each rival is simply first.
    """
    is_clear = p * (size[higher] - 1) < ALPHA
    if alpha < ALPHA and len(p) and (p[of_leader := higher == higher[0]] < ALPHA).all():
        is_clear |= of_leader
    above, below = (np.bincount(side[is_clear], minlength=len(size)) for side in (lower, higher))
    return {"rank_low": 1 + above, "rank_high": size - below}


def has_bounded_score(matrix: ModelMatrix, separated: Flags) -> Flags:
    """Mark the systems that are neither unbeaten nor winless, given the separated ratings."""
    counts = [np.bincount(codes, ~separated, matrix.levels) for codes, _ in matrix.signed]
    return np.asarray(sum(counts)) > 0


def centring(met: Codes, is_bounded: Flags) -> tuple[Floats, Codes]:
    """Return the weights that centre each system's score in its group, and the groups.

    `met` counts the ratings of each pair. Group 0 is the largest. An unbounded score is all but
    arbitrary, so it is left out of the mean: it would shift and blur every other score.
    """
    _, group = connected_components(met, directed=False)
    number = np.argsort(np.argsort(-np.bincount(group), kind="stable"))
    peers = (group[:, None] == group) & (is_bounded | (np.bincount(group, is_bounded)[group] == 0))
    return np.eye(len(met)) - peers / peers.sum(axis=1, keepdims=True), number[group]


def count_results(votes: Ratings) -> tuple[Codes, Codes]:
    """Count how often the row's system beat the column's, and how often they tied."""
    a, b, names = votes.systems
    count = len(names)
    cells = np.bincount((a * count + b) * 3 + (2 * votes.y).astype(np.intp), minlength=3 * count**2)
    a_won, tied, b_won = np.moveaxis(cells.reshape(count, count, 3), 2, 0)
    return a_won + b_won.T, tied + tied.T
