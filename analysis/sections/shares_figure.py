"""The figure of shares with their intervals, by condition or by group."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from delvelab.analysis.sections.base import SHARE_OF_A
from delvelab.display.canvas import Canvas
from delvelab.display.figures import GREY, PALETTE


def shares_figure(shares: pd.DataFrame, kind: str, is_adjusted: bool, canvas: Canvas) -> Figure:
    """Draw each row's `estimate`, `low` and `high`, and if adjusted its observed `share_a`."""
    figure, axes = canvas.rows(list(shares.index), kind)
    rows, roles = np.arange(len(shares)), shares.get("role", ["critical"] * len(shares))
    colours = [GREY if role == "distractor" else PALETTE[0] for role in roles]
    shown = shares[["share_a", "estimate", "low", "high"]] * 100
    axes.axvline(50, color=GREY, linewidth=0.8, linestyle=":")
    axes.hlines(rows, shown["low"], shown["high"], colors=colours, linewidth=1.8)
    axes.scatter(shown["estimate"], rows, s=36, c=colours, zorder=3)
    if is_adjusted:
        axes.scatter(shown["share_a"], rows, s=110, c="black", marker="|", linewidths=0.8, zorder=4)
    reach = min(52, max(10, 1.15 * float((shown - 50).abs().max().max())))
    axes.set_xlim(50 - reach, 50 + reach)
    axes.locator_params("x", nbins=6, steps=[1, 2, 2.5, 5, 10], integer=True)
    axes.set_xlabel(SHARE_OF_A)
    return figure
