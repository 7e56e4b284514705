"""How surprised language models are by human and by model-written texts."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from delvelab.entropy.measuring import Entropy, measure_entropy
    from delvelab.entropy.reporting import entropy_figure, save_entropy

__all__ = ["Entropy", "entropy_figure", "measure_entropy", "save_entropy"]
__getattr__ = exports(
    __name__, {"measuring": "Entropy measure_entropy", "reporting": "entropy_figure save_entropy"}
)
