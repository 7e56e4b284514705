from .measuring import Entropy as Entropy, measure_entropy as measure_entropy
from .reporting import entropy_figure as entropy_figure, save_entropy as save_entropy
