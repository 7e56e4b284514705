"""The power curve."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from delvelab.analysis.power.curve import PowerAnalysis
from delvelab.display.figures import GREY, styled


def power_curve(analysis: PowerAnalysis) -> Figure:
    preference, planned = analysis.preference, analysis.planned
    with styled():
        figure = Figure(figsize=(6, 3.8), layout="constrained")
        axes = figure.subplots()
        for items, points in analysis.curve.groupby("items"):
            x = points["participants"]
            (line,) = axes.plot(
                x, points["power"], "o-", ms=3.5, label=f"{items} {planned.design.item_name}"
            )
            axes.fill_between(
                x, points["low"], points["high"], color=line.get_color(), alpha=0.15, lw=0
            )
        axes.axhline(analysis.target, color=GREY, ls="--", lw=0.8, label="target")
        axes.plot(
            planned.design.participants, planned.power, "ko", ms=9, mfc="none", label="planned"
        )
        axes.set(
            xlabel=f"Participants recruited ({planned.design.exclusion_rate:.0%} to be excluded)",
            ylabel="Simulated power, with 95% interval",
            xlim=(0, None),
            ylim=(0, 1.03),
            title=f"An effect of {preference.effect:z.3g} points; "
            f"item sd {preference.item_sd:.2f}, "
            f"taste sd {preference.taste_sd:.2f}",
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="best")
    return figure
