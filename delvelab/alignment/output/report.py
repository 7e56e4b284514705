"""The self-contained report. Its figures are plain SVG, since matplotlib is slow to start."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from delvelab import __version__
from delvelab.alignment.output import tables
from delvelab.alignment.output.finding import finding
from delvelab.alignment.pipeline import Alignment
from delvelab.alignment.scores import crossfit, significance, validation
from delvelab.alignment.scores.words import leading_score, overused
from delvelab.display import pages

MAX_PLOTTED = 25
EXAMPLES = 10


@dataclass(frozen=True)
class Plot:
    """A dot and a range for each label. Every position is a share of the axis, such as "40%".

    `rows` hold a label, then the positions of its dot and its range's ends, or "" if unknown.
    `ticks` hold a label and a position.
    """

    rows: list[tuple[str, ...]]
    ticks: list[tuple[str, str]]
    reference: str


def report(alignment: Alignment) -> str:
    """Return the report as one HTML page."""
    words, corpus, level = alignment.words, alignment.corpus, alignment.settings.level
    score, found = leading_score(words), overused(words)
    content = words[words["content"]]
    top = found.head(tables.MAX_LISTED) if len(found) else content.head(EXAMPLES)
    underused = content.nsmallest(EXAMPLES, "las_instruct").query("las_instruct < 0")
    listed = {
        "top": (_top_caption(len(top), len(found)), top),
        "rest": (f"Overused words {len(top) + 1} to {len(found):,}", found[len(top) :]),
        "other": (
            "The highest scores among function words, names, numbers and punctuation",
            words[~words["content"]].head(EXAMPLES),
        ),
        "underused": (
            "The content words that the instruct model used least, compared with people "
            "(underuse is not tested)",
            # The test is for overuse, so its q says nothing about these words.
            underused.drop(columns="q"),
        ),
    }
    las = corpus[corpus["score"].str.startswith("las")]
    ratios = corpus[corpus["score"] == "tps_ratio"]
    shown = {name: tables.word_table(name, *part, level) for name, part in listed.items()}
    shown |= {
        "rest": replace(shown["rest"], folded=True),
        "streams": tables.streams_table(alignment),
        "las": tables.corpus_table("las", "Corpus LAS", las),
        "ratios": tables.corpus_table("ratios", "TPS ratio", ratios),
        "prompts": tables.prompts_table(alignment),
        "deleted": tables.deletions_table(alignment.deletions),
    }
    if alignment.validation:
        shown |= tables.validation_tables(alignment.validation, words)
    by_family = {name: overused(own)["word"].tolist() for name, own in alignment.families.items()}
    return pages.render(
        "alignment/report.html",
        alignment=alignment,
        settings=alignment.settings,
        record=alignment.record,
        version=__version__,
        finding=finding(alignment),
        has_base=score == "tps",
        overused=len(found),
        content_words=len(content),
        tables=shown,
        plots={
            "top": _plot(top[["word", score, f"{score}_low", f"{score}_high"]][:MAX_PLOTTED], 0),
            "las": _against_chance(las[las["words"] == "all"], 0),
            "ratios": _against_chance(ratios, 1),
        },
        by_family=by_family if len(by_family) > 1 else {},
        folds=crossfit.FOLDS,
        significance=significance,
        validation=validation,
    )


def _top_caption(listed: int, found: int) -> str:
    if not found:
        return "The highest scores, none significant"
    if listed < found:
        return f"Overused words 1 to {listed}"
    return "The overused word" if found == 1 else f"All {found} overused words"


def _against_chance(corpus: pd.DataFrame, reference: float) -> Plot:
    labelled = corpus.assign(label=tables.corpus_labels(corpus))
    return _plot(labelled[["label", "value", "null_low", "null_high"]], reference)


def _plot(table: pd.DataFrame, reference: float) -> Plot:
    table = table.replace(np.inf, np.nan)
    values = np.append(table.iloc[:, 1:].to_numpy(float), reference)
    low, high = np.nanmin(values), np.nanmax(values)
    span = (high - low) or 1
    unit = 10.0 ** math.floor(math.log10(span / 4))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= span / 4)
    first = math.floor(low / step)
    ticks = [round(at * step, 12) for at in range(first, math.ceil((low + span) / step) + 1)]

    def at(value: float) -> str:
        return "" if math.isnan(value) else f"{(value - ticks[0]) / (ticks[-1] - ticks[0]):.2%}"

    rows = [(label, *map(at, row)) for label, *row in table.itertuples(index=False, name=None)]
    return Plot(rows, [(f"{tick:g}".replace("-", "−"), at(tick)) for tick in ticks], at(reference))
