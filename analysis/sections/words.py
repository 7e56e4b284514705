"""Whether the texts that hold listed words win: `analyze --words`."""

import math
from dataclasses import asdict
from functools import partial

import pandas as pd

from delvelab.analysis.preference.clustered import ALPHA
from delvelab.analysis.preference.words import (
    MIN_SETS,
    WordEffects,
    estimate_word_effects,
    read_overuse,
)
from delvelab.analysis.sections.base import Block, Data, Plot, Section
from delvelab.analysis.sections.figures import effects_figure, overuse_figure
from delvelab.display.numbers import counted, decimal, listed, p_cell, p_text, percent, span
from delvelab.display.tables import Table
from delvelab.tables import write_csv

ORDER = 50
MAX_ROWS = 100
MAX_NAMED = 8
# Beyond this share, the few texts without any listed word are the odd ones, such as refusals.
MOST_HOLDING = 0.75
ASSOCIATION = (
    "A word's effect is an association: texts with the word may differ in other ways too. Only "
    "pairs that differ in nothing else, as `delvelab stimuli swap` makes them, show a cause."
)


def applies(data: Data) -> bool:
    return data.options.words is not None


def build(data: Data) -> Section:
    words, overuse = read_overuse(data.options.words or "")
    effects = estimate_word_effects(data.ratings, words, data.options.controls)
    each = effects.each
    if overuse is not None:
        each = each.assign(overuse=each["word"].map(overuse))
    tested = each.dropna(subset="p")
    sentences = f"{_together(effects)} {_singly(tested, len(each))}"
    blocks: list[Block] = [sentences, _together_table(effects)]
    if overuse is not None and len(plotted := tested.dropna(subset="overuse")):
        draw = partial(overuse_figure, words=plotted, measure=str(overuse.name))
        caption = "Each tested word's overuse, and its effect on preference with a 95% interval."
        blocks.append(Plot("words", "Overuse against preference", caption, draw))
    elif len(tested):
        caption = "The effects of the words with the smallest p, with 95% intervals."
        blocks.append(Plot("words", "Word effects", caption, partial(effects_figure, words=tested)))
    blocks.append(_each_table(tested))
    if untested := len(each) - len(tested):
        blocks.append(
            f"Not tested: {counted(untested, 'word')}, listed in words.csv. A word must tell the "
            f"two texts apart in at least {MIN_SETS} item sets."
        )
    summary = {
        "any": {**asdict(effects.any), "sets": effects.any_sets},
        "uncontrolled": asdict(effects.uncontrolled),
        "controlled": effects.controlled,
        "holding": effects.holding,
        "each": each.to_dict("records"),
    }
    return Section(
        "Words",
        blocks,
        terminal=[_together_table(effects)],
        notes=[] if "synonym" in data.ratings else [ASSOCIATION],
        json={"words": summary},
        values={"words": effects},
        headline=sentences,
        methods=(
            f"For {counted(len(each), 'listed word')}, together and singly, we regressed the "
            "choice on whether only one of the two texts held the word, controlling for "
            f"{listed(effects.controlled)}, with the same clustered errors. Single words were "
            f"tested if they told the texts apart in at least {MIN_SETS} item sets, and corrected "
            "by the Benjamini-Hochberg procedure."
        ),
        files={"words.csv": partial(write_csv, each)},
    )


def _together(effects: WordEffects) -> str:
    found = effects.any
    if not effects.any_sets:
        return "In no pair does just one text hold a listed word."
    if effects.holding > MOST_HOLDING:
        return (
            f"{effects.holding:.0%} of the texts hold a listed word, too many for a test of the "
            "list as a whole to say anything."
        )
    if math.isnan(found.estimate):
        return f"The listed words' effect cannot be told from that of {listed(effects.controlled)}."
    verdict = "did not reliably win or lose"
    if found.p < ALPHA:
        verdict = "won more often" if found.estimate > 0 else "lost more often"
    return (
        f"Texts with a listed word {verdict}: against equally long texts without one, they won "
        f"{percent(found.share)} of the time "
        f"(95% CI {span(found.share_low, found.share_high, percent)}; {p_text(found.p)})."
    )


def _singly(tested: pd.DataFrame, count: int) -> str:
    if tested.empty:
        return f"None of the {counted(count, 'word')} is frequent enough to test alone."
    holding = tested[tested["q"] < ALPHA]
    opening = f"Of the {counted(len(tested), 'word')} frequent enough to test alone,"
    if holding.empty:
        return f"{opening} none holds after correction."
    parts = []
    for outcome, rows in [
        ("winning", holding["estimate"] > 0),
        ("losing", holding["estimate"] < 0),
    ]:
        names = [f"“{word}”" for word in holding["word"][rows]]
        if names:
            verb = "goes" if len(names) == 1 else "go"
            parts.append(f"{listed(names, MAX_NAMED)} {verb} with {outcome}")
    return f"{opening} {', and '.join(parts)}, at a false discovery rate of 5%."


def _together_table(effects: WordEffects) -> Table:
    rows = [
        [name, decimal(e.estimate), decimal(e.se), span(e.low, e.high), p_cell(e.p)]
        for name, e in [
            ("controlled", effects.any),
            ("length not controlled", effects.uncontrolled),
        ]
    ]
    caption = (
        f"Log-odds that the text with any listed word wins, from "
        f"{counted(effects.any_sets, 'item set')}, controlling for {listed(effects.controlled)}"
    )
    return Table("words-any", caption, ["any word", "estimate", "se", "95% CI", "p"], rows)


def _each_table(each: pd.DataFrame) -> Table:
    rows = [
        [
            row["word"],
            f"{row['sets']:,}",
            decimal(row["estimate"]),
            span(row["low"], row["high"]),
            p_cell(row["p"]),
            p_cell(row["q"]),
        ]
        for row in each.head(MAX_ROWS).to_dict("records")
    ]
    cut = f" (the first {MAX_ROWS}; words.csv has all)" if len(each) > MAX_ROWS else ""
    caption = f"Word by word, with the number of item sets in which just one text has it{cut}"
    headers = ["word", "sets", "estimate", "95% CI", "p", "q"]
    return Table("words-each", caption, headers, rows, folded=len(rows) > 25)
