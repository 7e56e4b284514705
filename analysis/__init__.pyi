from .estimate import Estimate as Estimate
from .mixed import (
    Fit as Fit,
    FitFailed as FitFailed,
    LikelihoodRatio as LikelihoodRatio,
    likelihood_ratio as likelihood_ratio,
)
from .mixed.result import Contrast as Contrast
from .pipeline import analyze as analyze
from .power import (
    Design as Design,
    Pilot as Pilot,
    Power as Power,
    PowerAnalysis as PowerAnalysis,
    analyze_power as analyze_power,
    read_design as read_design,
    read_pilot as read_pilot,
    simulate_power as simulate_power,
)
from .power.simulation import Preference as Preference
from .preference import (
    estimate_means as estimate_means,
    estimate_preference as estimate_preference,
    rank_systems as rank_systems,
)
from .ratings.models import fit as fit
from .ratings.reading import read_ratings as read_ratings
from .ratings.typed import Ratings as Ratings
from .report.html import report_html as report_html, write_results as write_results
from .results import Results as Results, finding as finding
