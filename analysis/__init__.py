"""Exclusions, models, power and the report."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from analysis.mixed import Contrast, Fit, FitFailed, LikelihoodRatio, fit, likelihood_ratio
    from analysis.pipeline import analyze
    from analysis.power import (
        Design,
        Pilot,
        Power,
        PowerAnalysis,
        Preference,
        analyze_power,
        read_design,
        read_pilot,
        simulate_power,
    )
    from analysis.prose import finding
    from analysis.report import report_html, write_results
    from analysis.results import Results

__all__ = [
    "Contrast",
    "Design",
    "Fit",
    "FitFailed",
    "LikelihoodRatio",
    "Pilot",
    "Power",
    "PowerAnalysis",
    "Preference",
    "Results",
    "analyze",
    "analyze_power",
    "finding",
    "fit",
    "likelihood_ratio",
    "read_design",
    "read_pilot",
    "report_html",
    "simulate_power",
    "write_results",
]
__getattr__ = exports(
    __name__,
    {
        "mixed": "Contrast Fit FitFailed LikelihoodRatio fit likelihood_ratio",
        "pipeline": "analyze",
        "power": "Design Pilot Power PowerAnalysis Preference analyze_power read_design "
        "read_pilot simulate_power",
        "prose": "finding",
        "report": "report_html write_results",
        "results": "Results",
    },
)
