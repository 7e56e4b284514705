from .comparison import LikelihoodRatio as LikelihoodRatio, likelihood_ratio as likelihood_ratio
from .failure import FitFailed as FitFailed
from .fitting import fit as fit
from .result import Fit as Fit
