"""Power of the primary test, by simulating whole studies and fitting the main model to each."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from analysis.power.pilot import Pilot, read_pilot
    from analysis.power.planning import PowerAnalysis, analyze_power
    from analysis.power.simulation import Power, simulate_power
    from analysis.power.study import Design, read_design
    from delvelab.study.simulated import Preference

__all__ = [
    "Design",
    "Pilot",
    "Power",
    "PowerAnalysis",
    "Preference",
    "analyze_power",
    "read_design",
    "read_pilot",
    "simulate_power",
]
__getattr__ = exports(
    __name__,
    {
        "pilot": "Pilot read_pilot",
        "planning": "PowerAnalysis analyze_power",
        "simulation": "Power Preference simulate_power",
        "study": "Design read_design",
    },
)
