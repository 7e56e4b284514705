"""The primary test, each condition's share, and the finding."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from delvelab import __version__
from delvelab.analysis.preference.clustered import ALPHA
from delvelab.analysis.preference.conditions import control_slopes
from delvelab.analysis.ratings.selection import choice_counts
from delvelab.analysis.sections.base import SHARE_OF_A, Block, Data, Plot, Section, records
from delvelab.analysis.sections.primary.estimates import (
    TEST_HEADERS,
    Conditions,
    cells_of,
    fit_conditions,
)
from delvelab.analysis.sections.primary.headline import headline
from delvelab.display.canvas import Canvas
from delvelab.display.figures import GREY, PALETTE
from delvelab.display.numbers import odds_ratio, p_cell, percent, span
from delvelab.display.tables import Table

ORDER = 20
_LOG_ODDS = "(log-odds of choosing text b)"


def applies(data: Data) -> bool:
    return data.by_condition


def build(data: Data) -> Section:
    fitted = fit_conditions(data.ratings, data.options)
    primary, shares = fitted.primary(data.baseline), _shares(data.ratings, fitted)
    comparisons = fitted.comparisons(data.baseline)
    slopes = (
        control_slopes(fitted.fit, list(fitted.features.columns)) if fitted.features.size else None
    )
    tables, failures = [_shares_table(shares)], {}
    if primary:
        said, notes = headline(data, fitted, primary)
        row = [primary.name.replace(" - ", " against "), *cells_of(primary), *odds_ratio(primary)]
        headers = ["Test", *TEST_HEADERS, "Odds ratio", "95% CI"]
        tables.append(Table("primary", f"Primary test {_LOG_ODDS}", headers, [row]))
    else:
        failures["primary"] = (
            "The conditions cannot be told apart from the covariates."
            if data.ratings["critical"].any()
            else "There are no ratings of critical items."
        )
        said, notes = f"There is no result. {failures['primary']}", []
    rows = [[t.condition, t.against, *cells_of(t), p_cell(t.p_holm)] for t in records(comparisons)]
    caption = f"Single conditions and their differences {_LOG_ODDS}"
    headers = ["Condition", "Against", *TEST_HEADERS, "p (Holm)"]
    tables.append(Table("comparisons", caption, headers, rows, labels=2))
    if slopes is not None:
        rows = [[slope.control, *cells_of(slope)] for slope in records(slopes)]
        caption = f"Controls: the effect of text b's having more {_LOG_ODDS}"
        tables.append(Table("controls", caption, ["Control", *TEST_HEADERS], rows))
    if data.options.formula and not fitted.columns:
        notes.append(
            "The primary test does not use your formula. For that, it must model rating by "
            "condition, and its other predictors must vary within conditions."
        )
    elif left_out := len(data.ratings) - fitted.ratings:
        notes.append(f"Ratings left out for a missing value in the formula: {left_out:,}.")
    if primary and data.options.controls and _is_confounded(data, primary.se):
        notes.append(
            "The controls nearly restate the conditions, so these ratings can hardly tell their "
            "effects apart. That is why the intervals are so wide."
        )

    blocks: list[Block] = [_key(data), _plot(data, shares), *tables]
    return Section(
        "Choices",
        blocks,
        terminal=tables,
        json={
            "primary": primary.to_dict() if primary else None,
            "baseline": data.baseline,
            "held_at": fitted.held or None,
            "conditions": shares.to_dict("records"),
            "comparisons": comparisons.to_dict("records"),
            "controls": [] if slopes is None else slopes.to_dict("records"),
        },
        values={
            "primary": primary,
            "conditions": shares,
            "comparisons": comparisons,
            "condition_fit": fitted,
        },
        headline=said,
        methods=_methods(data, fitted) if primary else "",
        notes=notes,
        failures=failures,
    )


def _is_confounded(data: Data, se: float) -> bool:
    """Whether the controls have made the primary test's interval several times as wide."""
    plain = fit_conditions(data.ratings, replace(data.options, controls=())).primary(data.baseline)
    return plain is not None and se > 3 * plain.se


def _shares(ratings: pd.DataFrame, fitted: Conditions) -> pd.DataFrame:
    """Per condition: counts, reading times, and the estimated share of text a with its interval."""
    shares = choice_counts(ratings, ["role", "condition"])
    groups = ratings.groupby("condition", observed=True)
    names = list(shares["condition"])
    shares.insert(2, "items", groups["item"].nunique()[names].to_numpy())
    if "rt_ms" in ratings:
        for name, q in {"rt_q1_ms": 0.25, "rt_median_ms": 0.5, "rt_q3_ms": 0.75}.items():
            shares[name] = groups["rt_ms"].quantile(q)[names].to_numpy()
    log_odds = fitted.against_half().loc[names, ["estimate", "high", "low"]]
    shares[["estimate", "low", "high"]] = expit(-log_odds.to_numpy())
    return shares


def _shares_table(shares: pd.DataFrame) -> Table:
    has_ties = bool(shares["ties"].any())
    rows = [
        [
            *(c.condition, f"{c.items:,}", f"{c.ratings:,}"),
            *[percent(c.ties / c.ratings)] * has_ties,
            *(percent(c.share_a), percent(c.estimate), span(c.low, c.high, percent)),
        ]
        for c in records(shares)
    ]
    headers = ["Condition", "Items", "Ratings", *["Ties"] * has_ties, "Observed", "Estimated"]
    return Table("conditions", "Choices of text a by condition", [*headers, "95% CI"], rows)


def _key(data: Data) -> str:
    baseline = " On distractors the two texts are a and b at random, which makes them the baseline."
    return (
        f"Shares are those of {data.text_name('a')}. Estimates are log-odds of choosing "
        f"{data.text_name('b')}, so a negative estimate favours text a."
        f"{baseline if data.baseline == 'distractors' else ''}"
    )


def _plot(data: Data, shares: pd.DataFrame) -> Plot:
    caption = "Dots and bars are estimated shares with 95% intervals; strokes are those observed."
    described = data.described
    if described and not data.ratings["critical"].all():
        described = f"On critical items: {described}"
    return Plot("conditions", "Choices by condition", caption, partial(_draw, shares), described)


def _draw(shares: pd.DataFrame, canvas: Canvas) -> Figure:
    figure, axes = canvas.rows(list(shares["condition"]), "condition")
    rows = np.arange(len(shares))
    colours = [GREY if role == "distractor" else PALETTE[0] for role in shares["role"]]
    shown = shares[["share_a", "estimate", "low", "high"]] * 100
    axes.axvline(50, color=GREY, linewidth=0.8, linestyle=":")
    axes.hlines(rows, shown["low"], shown["high"], colors=colours, linewidth=1.8)
    axes.scatter(shown["estimate"], rows, s=36, c=colours, zorder=3)
    axes.scatter(shown["share_a"], rows, s=110, c="black", marker="|", linewidths=0.8, zorder=4)
    reach = min(52, max(10, 1.15 * float((shown - 50).abs().max().max())))
    axes.set_xlim(50 - reach, 50 + reach)
    axes.locator_params("x", nbins=6, steps=[1, 2, 2.5, 5, 10], integer=True)
    axes.set_xlabel(SHARE_OF_A)
    return figure


def _methods(data: Data, fitted: Conditions) -> str:
    ratings = data.ratings
    count = ratings.loc[ratings["critical"] == 1, "condition"].nunique()
    subject = f"the mean of the {count} critical conditions" if count > 1 else "the critical items"
    baseline = "the distractors" if data.baseline == "distractors" else "chance (50%)"
    clusters = "item set" if "item_set" in ratings else "item"
    clusters += " and participant" if ratings["participant"].nunique() > 1 else ""
    return (
        f"We estimated the population log-odds of choosing {data.text_name('b')} over "
        f"{data.text_name('a')} by logistic regression"
        f"{', counting a tie as half a choice for each,' if data.has_ties else ''} with jackknife "
        f"standard errors clustered by {clusters}, in delvelab {__version__}. The primary test "
        f"compared {subject} with {baseline}{f' at {fitted.held}' if fitted.held else ''} "
        f"(two-sided t test, α = {ALPHA})."
        + (" Tests of single conditions were adjusted by Holm's method." if count > 1 else "")
    )
