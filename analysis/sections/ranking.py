"""The ranking of systems, which leads the report of any study that compares them."""

from functools import partial

import pandas as pd
from scipy.special import expit

from delvelab.analysis.preference.clustered import ALPHA
from delvelab.analysis.preference.ranking import Ranking, fit_ranking
from delvelab.analysis.sections.base import Block, Data, Plot, Section
from delvelab.analysis.sections.figures import MAX_ROWS, matrix_figure, scores_figure
from delvelab.display.numbers import (
    counted,
    decimal,
    listed,
    p_cell,
    p_text,
    percent,
    span,
    two_places,
)
from delvelab.display.tables import Table
from delvelab.stats.corrections import benjamini_hochberg, holm
from delvelab.tables import write_csv

ORDER = 10
TERMINAL_ROWS = 20
MAX_DIFFERENCES = 45
MAX_NAMED = 6


def applies(data: Data) -> bool:
    return data.has_systems


def build(data: Data) -> Section:
    controls = data.options.controls
    ranking = fit_ranking(data.ratings, controls)
    table, differences = ranking.table, ranking.differences
    differences = differences.assign(
        p_holm=holm(differences["p"]), q=benjamini_hochberg(differences["p"])
    )
    held = f" at equal {_controls(data)}" if controls else ""
    before = fit_ranking(data.ratings).table if controls else None
    series = {"as rated": table} if before is None else {held.strip(): table, "as rated": before}
    top = f" The first {MAX_ROWS} systems are shown." if len(table) > MAX_ROWS else ""
    blocks: list[Block] = [
        Plot(
            "ranking",
            "Ranking",
            f"Bradley-Terry scores with 95% intervals; a very wide one runs off the axis.{top}",
            partial(scores_figure, series=series),
        ),
        _scores(table, f"Scores in log-odds{held}, best first"),
        "A gap of 0.4 between two scores means that the higher system wins about 60% of the time. "
        "The ranks are a 95% interval for each system's place. The win rate is as observed, with "
        "a tie counting half, and depends on whom a system met. Elo is the score on the scale "
        "where 1000 is the mean and 400 points mean odds of ten to one.",
    ]
    values = {"ranking": table, "ranking_differences": differences}
    json = {"ranking": table.to_dict("records")}
    if before is not None:
        blocks += [_before_and_after(before, table, held), _slopes(ranking.slopes)]
        extra = {"ranking_uncontrolled": before, "ranking_controls": ranking.slopes}
        values |= extra
        json |= {name: frame.to_dict("records") for name, frame in extra.items()}
    if len(table) > 2:
        caption = (
            "How often the row's system is expected to beat the column's. A dot marks a "
            f"difference that holds at a false discovery rate of 5%.{top}"
        )
        draw = partial(matrix_figure, table=table, differences=differences)
        blocks.append(Plot("pairwise", "Each system against each other", caption, draw))
    if len(differences) <= MAX_DIFFERENCES:
        blocks.append(_differences(differences))
    else:
        blocks.append(f"All {len(differences):,} differences are in differences.csv.")
    cut = f", the first {TERMINAL_ROWS} of {len(table)}" if len(table) > TERMINAL_ROWS else ""
    return Section(
        "Ranking",
        blocks,
        terminal=[_scores(table, f"Scores in log-odds{held}{cut}", TERMINAL_ROWS)],
        json=json,
        values=values,
        headline=_headline(table, differences, held),
        methods=_methods(data, table),
        notes=_notes(data, ranking),
        files={
            "ranking.csv": partial(write_csv, table),
            "differences.csv": partial(write_csv, differences),
        },
    )


def _controls(data: Data) -> str:
    return listed(["Markdown" if name == "markdown" else name for name in data.options.controls])


def _headline(table: pd.DataFrame, differences: pd.DataFrame, held: str) -> str:
    main, best = table[table["group"] == 1], table.iloc[0]
    name, systems = best["system"], counted(len(main), "system")
    if len(main) < len(table):
        systems += " in the largest group"
    if (table["win_rate"] == 0.5).all():
        return f"The {len(table):,} systems came out level: each won as often as it lost."
    if len(table) == 2:
        gap = differences.iloc[0]
        share = (
            f"{percent(expit(gap['estimate']))} of ratings{held} "
            f"(95% CI {span(expit(gap['low']), expit(gap['high']), percent)}; {p_text(gap['p'])})"
        )
        if gap["p"] < ALPHA:
            return f"{name} was preferred to {gap['lower']}, winning {share}."
        return f"Neither system was reliably preferred: {name} beat {gap['lower']} in {share}."
    holding = int((differences["q"] < ALPHA).sum())
    score = (
        f"(score {two_places(best['score'])}, 95% CI {span(best['low'], best['high'], two_places)})"
    )
    if not holding:
        return (
            f"No difference between the {len(table):,} systems{held} holds after correction. "
            f"{name} came out highest {score}."
        )
    if best["rank_high"] == 1:
        lead = f"{name} ranked first of {systems}{held}, reliably ahead of every other {score}."
    else:
        lead = (
            f"{name} came out highest of {systems}{held} {score}, but its rank could be "
            f"anywhere from 1 to {best['rank_high']}."
        )
    return (
        f"{lead} Of the {counted(len(differences), 'difference')} between systems, {holding:,} "
        f"{'holds' if holding == 1 else 'hold'} at a false discovery rate of 5%."
    )


def _methods(data: Data, table: pd.DataFrame) -> str:
    ratings, controls = data.ratings, data.options.controls
    unit, noun = ("item_set", "prompt") if "item_set" in ratings else ("item", "item")
    clusters = [counted(ratings[unit].nunique(), noun)]
    if (raters := ratings["participant"].nunique()) > 1:
        clusters.append(counted(raters, "rater"))
    covariates = (
        f" The difference between the two texts in {_controls(data)} was included, and scores "
        "are given where it is zero."
    )
    return (
        f"We ranked {len(table):,} systems with a Bradley-Terry model of "
        f"{table['ratings'].sum() // 2:,} ratings, counting a tie as half a win and centring the "
        f"scores on zero.{covariates if controls else ''} Standard errors are from a "
        f"leave-one-cluster-out jackknife over {listed(clusters)}, and intervals use t with "
        "degrees of freedom from the effective numbers of clusters. Differences between systems "
        "were corrected by the Benjamini-Hochberg procedure, and each system's range of ranks by "
        "Bonferroni's over its rivals."
    )


def _notes(data: Data, ranking: Ranking) -> list[str]:
    table, notes = ranking.table, []
    if table["group"].max() > 1:
        groups = [f"group {n}: {_named(g['system'])}" for n, g in table.groupby("group")]
        notes.append(
            f"The systems fall into {len(groups)} groups that were never compared with each "
            f"other, so scores and ranks hold only within a group ({'; '.join(groups[:20])})."
        )
    extremes = [
        f"{_named(table['system'][table['win_rate'] == rate])} {verb} every rating"
        for rate, verb in [(1, "won"), (0, "lost")]
        if (table["win_rate"] == rate).any()
    ]
    if ranking.has_separation:
        notes.append(
            f"{'; '.join(extremes) or 'Some comparisons all went one way'}. The ratings set no "
            "limit to such a gap, so it is estimated as if half a rating had gone the other way."
        )
    if left_out := int(data.ratings["critical"].sum() - table["ratings"].sum() // 2):
        notes.append(f"Left out: {counted(left_out, 'rating')} of a system against itself.")
    return notes


def _named(systems: "pd.Series[str]") -> str:
    return listed(list(systems), MAX_NAMED)


def _scores(table: pd.DataFrame, caption: str, most: int | None = None) -> Table:
    has_groups = bool(table["group"].max() > 1)
    headers = ["system", "score", "95% CI", "ranks", "win rate", "Elo", "ratings"]
    rows = [
        [
            *[str(row["group"])] * has_groups,
            row["system"],
            decimal(row["score"]),
            span(row["low"], row["high"], two_places),
            "–".join(dict.fromkeys([str(row["rank_low"]), str(row["rank_high"])])),
            percent(row["win_rate"]),
            f"{row['elo']:.0f}",
            f"{row['ratings']:,}",
        ]
        for row in table.iloc[:most].to_dict("records")
    ]
    return Table("ranking", caption, ["group"] * has_groups + headers, rows, 1 + has_groups)


def _before_and_after(before: pd.DataFrame, after: pd.DataFrame, held: str) -> Table:
    before, after = (
        table.assign(place=table.groupby("group").cumcount() + 1).set_index("system")
        for table in (before, after)
    )
    both = after.join(before.add_suffix("_before"))[
        ["place_before", "place", "score_before", "score"]
    ]
    rows = [
        [name, str(was), str(now), decimal(old), decimal(new), decimal(new - old)]
        for name, was, now, old, new in both.itertuples()
    ]
    headers = ["system", "rank before", "rank after", "score before", "score after", "change"]
    caption = f"The ranking as rated (before) and{held} (after)"
    return Table("ranking-controlled", caption, headers, rows, folded=len(rows) > TERMINAL_ROWS)


def _slopes(slopes: pd.DataFrame) -> Table:
    rows = [
        [r["control"], decimal(r["estimate"]), span(r["low"], r["high"]), p_cell(r["p"])]
        for r in slopes.to_dict("records")
    ]
    caption = "The controls: a positive slope means that the text with more wins"
    return Table("ranking-controls", caption, ["control", "slope", "95% CI", "p"], rows)


def _differences(differences: pd.DataFrame) -> Table:
    rows = [
        [
            row["higher"],
            row["lower"],
            decimal(row["estimate"]),
            span(row["low"], row["high"], two_places),
            percent(row["win_rate"]),
            p_cell(row["q"]),
            p_cell(row["p_holm"]),
        ]
        for row in differences.to_dict("records")
    ]
    headers = ["higher", "lower", "difference", "95% CI", "won", "q", "Holm p"]
    caption = "Differences in log-odds, with the share won when the two met"
    return Table("ranking-differences", caption, headers, rows, labels=2, folded=len(rows) > 10)
