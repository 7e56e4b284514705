"""How far raters agree on the items that several of them rated."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from delvelab.analysis.preference.clustered import ALPHA
from delvelab.analysis.preference.design import Codes, Flags
from delvelab.analysis.preference.votes import (
    answered,
    cluster_codes,
    labels,
    require,
    set_codes,
    swapped,
)
from delvelab.stats.intervals import Floats


@dataclass(frozen=True)
class Agreement:
    """Krippendorff's alpha and the share of pairs of raters who agree, with 95% intervals.

    `alpha` and `share` take a, tie and b as categories. `ordinal_alpha` orders the answers,
    strengths included, and `decisive_share` leaves ties out. `raters` has each `participant`'s
    `ratings` of repeated items, share of `ties` and `agreement` with the others, lowest first.
    """

    alpha: float
    alpha_low: float
    alpha_high: float
    ordinal_alpha: float
    share: float
    share_low: float
    share_high: float
    decisive_share: float
    items: int
    pairs: int
    raters: pd.DataFrame


@np.errstate(divide="ignore", invalid="ignore")
def measure_agreement(ratings: pd.DataFrame) -> Agreement | None:
    """Measure agreement in a table of ratings, or return None if no item has two raters.

    Only a participant's first answer to an item counts. Where a is merely the system whose name
    sorts first, chance agreement takes a and b as equally likely, so that names do not move alpha.
    """
    require(ratings, ["participant", "item"])
    ratings, y = answered(ratings)
    item = pd.factorize(ratings["item"], use_na_sentinel=False)[0]
    first = np.bincount(item)[item] > 1
    first[first] = ~ratings.loc[first, ["participant", "item"]].duplicated().to_numpy()
    kept = first & (np.bincount(item, first)[item] > 1)
    if not kept.any():
        return None
    ratings, item = ratings[kept], pd.factorize(item[kept])[0]
    turned = swapped(ratings)
    by_name = _is_in_order_of_names(ratings, turned)
    direction = ((2 * y[kept] - 1) * np.where(turned, -1, 1)).astype(int)
    strength = ratings["strength"].fillna(1).to_numpy(int) if "strength" in ratings else 1
    counts = _counts(item, direction + 1, 3)
    by_item = _totals(counts, by_name)
    by_rating = by_item[item] - _totals(counts[item] - np.eye(3)[direction + 1], by_name)
    total = by_item.sum(axis=0)
    sets, people = set_codes(ratings), cluster_codes(ratings, "participant")
    assert sets is not None and people is not None
    set_of_item = np.empty(len(counts), np.intp)
    set_of_item[item] = sets
    estimates = _statistics(total)
    reach = _reach(
        _jackknife(total, by_item, set_of_item),
        _jackknife(total, by_rating, people),
        _jackknife(total, by_rating, np.arange(len(item))),
    )
    low, high = np.maximum(estimates - reach, [-1, 0]), np.minimum(estimates + reach, 1)
    decisive = _totals(counts * [1, 0, 1], by_name).sum(axis=0)
    strongest = int(np.max(np.abs(strength)))
    grades = _counts(item, direction * strength + strongest, 2 * strongest + 1)
    others = counts[item].sum(axis=1) - 1
    return Agreement(
        alpha=float(estimates[0]),
        alpha_low=float(low[0]),
        alpha_high=float(high[0]),
        ordinal_alpha=_ordinal_alpha(grades, by_name),
        share=float(estimates[1]),
        share_low=float(low[1]),
        share_high=float(high[1]),
        decisive_share=float(_statistics(decisive)[1]),
        items=len(counts),
        pairs=int(total[-1]) // 2,
        raters=_raters(ratings, direction == 0, counts[item, direction + 1] - 1, others),
    )


def _is_in_order_of_names(ratings: pd.DataFrame, turned: Flags) -> bool:
    """Whether several systems stand on each side, and of each pair the first by name is a."""
    if "system_a" not in ratings or "system_b" not in ratings:
        return False
    a, b = (ratings[name].astype("str") for name in ("system_a", "system_b"))
    return bool(((a <= b) | turned).all() and a.nunique() > 1 and b.nunique() > 1)


def _margins(counts: Floats, by_name: bool) -> Floats:
    """Return the counts from which chance agreement is reckoned."""
    return (counts + counts[:, ::-1]) / 2 if by_name else counts


def _counts(item: Codes, answer: Codes, answers: int) -> Floats:
    """Count each answer on each item."""
    cells = np.bincount(item * answers + answer, minlength=(item.max() + 1) * answers)
    return cells.reshape(-1, answers).astype(float)


def _totals(counts: Floats, by_name: bool) -> Floats:
    """Return each item's part of the sums that alpha and the share are made from.

    They are its three counts, its disagreeing pairs in Krippendorff's weights, its agreeing pairs
    and all its pairs.
    """
    raters = counts.sum(axis=1)
    agreeing, pairs = (counts * (counts - 1)).sum(axis=1), raters * (raters - 1)
    disagreeing = (pairs - agreeing) / np.maximum(raters - 1, 1)
    margins = _margins(counts, by_name) * (raters > 1)[:, None]
    return np.column_stack([margins, disagreeing, agreeing, pairs])


def _statistics(totals: Floats) -> Floats:
    """Return alpha and the share of agreeing pairs, along the last axis."""
    margins, disagreeing, agreeing, pairs = totals[..., :3], *totals[..., 3:].T
    count = margins.sum(axis=-1)
    expected = (count**2 - (margins**2).sum(axis=-1)) / (count - 1)
    return np.stack([1 - disagreeing / expected, agreeing / pairs], axis=-1)


def _jackknife(total: Floats, parts: Floats, clusters: Codes) -> tuple[Floats, float]:
    """Return the statistics' leave-one-cluster-out variances, and their degrees of freedom."""
    sums = np.column_stack([np.bincount(clusters, part) for part in parts.T])
    shifts = _statistics(total - sums) - _statistics(total)
    count = sums[:, -1].sum() ** 2 / (sums[:, -1] ** 2).sum()
    # Leaving out one of two raters leaves no pair, and so says nothing.
    squares = (np.nan_to_num(shifts, posinf=0, neginf=0) ** 2).sum(axis=0)
    return squares * (1 - 1 / count), max(count - 1, 1)


def _reach(*jackknives: tuple[Floats, float]) -> Floats:
    """Combine the variances over sets, raters and single ratings into an interval's half width."""
    (by_set, set_df), (by_rater, rater_df), (by_rating, _) = jackknives
    beyond_sets = np.maximum(by_rater - by_rating, 0)
    variance = by_set + beyond_sets
    df = variance**2 / (by_set**2 / set_df + beyond_sets**2 / rater_df)
    return np.asarray(stdtrit(df, 1 - ALPHA / 2) * np.sqrt(variance))


def _ordinal_alpha(counts: Floats, by_name: bool) -> float:
    margins = _margins(counts, by_name).sum(axis=0)
    ranks = margins.cumsum() - margins / 2
    distance = (ranks[:, None] - ranks) ** 2
    observed = (((counts @ distance) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)).sum()
    return float(1 - observed * (margins.sum() - 1) / (margins @ distance @ margins))


def _raters(ratings: pd.DataFrame, ties: Floats, agreeing: Floats, others: Floats) -> pd.DataFrame:
    rater, names = labels(ratings["participant"])
    count = np.bincount(rater)
    table = pd.DataFrame(
        {
            "participant": names,
            "ratings": count,
            "ties": np.bincount(rater, ties) / count,
            "agreement": np.bincount(rater, agreeing) / np.bincount(rater, others),
        }
    )
    return table.sort_values(["agreement", "participant"], ignore_index=True)
