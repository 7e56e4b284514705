"""Entropy results as files, a figure and printed tables."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from delvelab.cli.console import print_table
from delvelab.display.figures import save, styled
from delvelab.display.numbers import decimal, span
from delvelab.entropy.measure import Entropy
from delvelab.files.outputs import Record, atomic_folder
from delvelab.tables import write_csv

MARKERS = "osD^vP"
PANELS = {
    "entropy": ("All tokens", "Entropy (nats per token)"),
    "focal_surprisal": ("Focal words", "Surprisal (nats per word)"),
    "other_surprisal": ("Other words", "Surprisal (nats per word)"),
}


def save_entropy(result: Entropy, folder: Path | str, record: Record | None = None) -> None:
    """Write the tables as CSV and the figure as PNG and PDF, whole or not at all."""
    record = record or Record("entropy")
    record = replace(
        record, settings=record.settings | {"models": result.models, "level": result.level}
    )
    with atomic_folder(Path(folder), record) as draft:
        for name in ("summary", "documents", "estimates", "contrasts", "words"):
            write_csv(getattr(result, name), draft / f"{name}.csv")
        write_csv(result.table.reset_index(), draft / "table.csv")
        save(entropy_figure(result), draft / "entropy")


def entropy_figure(result: Entropy) -> Figure:
    """Entropy by set of texts and model, beside surprisal at focal and at other words."""
    shown = list(PANELS) if len(result.words) else ["entropy"]
    width = max(3.5, len(shown) * max(2.3, 0.8 * len(result.table)))
    with styled():
        figure = Figure((width, 3.2), layout="constrained")
        panels = figure.subplots(1, len(shown), squeeze=False)[0]
        for axes, measure in zip(panels, shown, strict=True):
            _draw(axes, result.estimates[result.estimates["measure"] == measure])
            axes.set(title=PANELS[measure][0], ylabel=PANELS[measure][1], xlabel="Texts")
        figure.legend(
            panels[0].containers,
            list(_short_names(list(result.models)).values()),
            loc="outside lower center",
            ncols=min(len(shown), len(result.models)),
            title=f"Means with {result.level * 100:g}% bootstrap intervals",
        )
    return figure


def print_entropy(result: Entropy) -> None:
    names = _short_names(list(result.models))
    interval = f"{result.level * 100:g}% interval"
    print_table(
        ["texts", *names.values()],
        [[name, *map(decimal, row)] for name, row in result.table.iterrows()],
        "Entropy, nats per token",
    )
    gaps = result.contrasts.query("measure == 'entropy'").to_dict("records")
    rows = [
        [
            " − ".join(filter(None, (gap["texts"], gap["minus_texts"]))),
            " − ".join(names[model] for model in (gap["model"], gap["minus_model"]) if model),
            *_with_interval(gap["estimate"], gap["low"], gap["high"]),
        ]
        for gap in gaps
        if gap["minus_texts"] or len(result.table) == 1
    ]
    if rows:
        print_table(["texts", "model", "difference", interval], rows, "Differences in entropy")
    cells = result.estimates.set_index(["model", "texts", "measure"]).to_dict("index")
    counts = result.documents.groupby(["model", "texts"], sort=False)["focal_words"].sum()
    rows = [
        [
            texts,
            names[model],
            f"{count:,}",
            *(decimal(cells[model, texts, m]["estimate"]) for m in list(PANELS)[1:]),
            *_with_interval(*cells[model, texts, "focal_minus_other"].values()),
        ]
        for model, texts, count in counts.reset_index().to_numpy()
    ]
    headers = ["texts", "model", "focal words", "at focal", "at other", "difference", interval]
    print_table(headers, rows, "Surprisal, nats per word")


def _draw(axes: Axes, estimates: pd.DataFrame) -> None:
    sets = estimates["texts"].unique()
    by_model = estimates.groupby("model", sort=False)
    for place, (_, rows) in enumerate(by_model):
        shift = (place - (len(by_model) - 1) / 2) * 0.3 / len(by_model)
        reach = [rows["estimate"] - rows["low"], rows["high"] - rows["estimate"]]
        axes.errorbar(
            np.arange(len(sets)) + shift,
            rows["estimate"],
            np.clip(reach, 0, None),
            marker=MARKERS[place % len(MARKERS)],
            markersize=4,
            linewidth=1,
        )
    axes.set_xticks(range(len(sets)), [textwrap.fill(name, 12) for name in sets])
    axes.set_xlim(-0.5, len(sets) - 0.5)


def _short_names(specs: Sequence[str]) -> dict[str, str]:
    """Models without their owner or parent folder, if that still tells them apart."""
    names = {spec: Path(spec.removeprefix("hf:")).name or spec for spec in specs}
    return names if len(set(names.values())) == len(specs) else {spec: spec for spec in specs}


def _with_interval(estimate: float, low: float, high: float) -> list[str]:
    return [decimal(estimate), span(low, high)]
