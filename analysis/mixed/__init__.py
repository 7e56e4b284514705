"""Logistic and linear mixed models, written in lme4's formula syntax."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from analysis.mixed.comparison import LikelihoodRatio, likelihood_ratio
    from analysis.mixed.failure import FitFailed
    from analysis.mixed.fitting import fit
    from analysis.mixed.result import Contrast, Fit

__all__ = ["Contrast", "Fit", "FitFailed", "LikelihoodRatio", "fit", "likelihood_ratio"]
__getattr__ = exports(
    __name__,
    {
        "comparison": "LikelihoodRatio likelihood_ratio",
        "failure": "FitFailed",
        "fitting": "fit",
        "result": "Contrast Fit",
    },
)
