"""The power curve."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from delvelab.analysis.power.curve import PowerAnalysis
from delvelab.display.figures import GREY, styled


def power_curve(analysis: PowerAnalysis) -> Figure:
    preference, planned = analysis.preference, analysis.planned
    design = planned.design
    size, breadth, unit = "participants", "items", design.item_name
    xlabel = f"Participants recruited ({design.exclusion_rate:.0%} to be excluded)"
    if design.is_panel:
        size, breadth, unit, xlabel = breadth, size, "raters", design.item_name.capitalize()
    with styled():
        figure = Figure(figsize=(6, 3.8), layout="constrained")
        axes = figure.subplots()
        for count, points in analysis.curve.groupby(breadth):
            x = points[size]
            (line,) = axes.plot(x, points["power"], "o-", ms=3.5, label=f"{count} {unit}")
            axes.fill_between(
                x, points["low"], points["high"], color=line.get_color(), alpha=0.15, lw=0
            )
        axes.axhline(analysis.target, color=GREY, ls="--", lw=0.8, label="target")
        axes.plot(design.size, planned.power, "ko", ms=9, mfc="none", label="planned")
        axes.set(
            xlabel=xlabel,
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
