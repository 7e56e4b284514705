from .agreement import Agreement as Agreement, measure_agreement as measure_agreement
from .clustered import (
    ClusteredFit as ClusteredFit,
    JointTest as JointTest,
    fit_clustered as fit_clustered,
    fit_ratings as fit_ratings,
)
from .conditions import (
    ConditionFit as ConditionFit,
    estimate_preference as estimate_preference,
    fit_conditions as fit_conditions,
)
from .controls import control_features as control_features
from .judges import Comparison as Comparison, compare_judge as compare_judge
from .matrix import ModelMatrix as ModelMatrix
from .means import Means as Means, estimate_means as estimate_means, fit_means as fit_means
from .ranking import Ranking as Ranking, fit_ranking as fit_ranking, rank_systems as rank_systems
from .words import WordEffects as WordEffects, estimate_word_effects as estimate_word_effects
