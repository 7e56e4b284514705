"""How long an answer took, and how long it should take at least."""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import pandas as pd

Amount = TypeVar("Amount", float, "pd.Series[float]")

BASE_MS = 225
MS_PER_CHAR = 25


def minimum_ms(chars: Amount, speed_factor: float) -> Amount:
    """The minimum reading time of Häussler and Juzek (2017). A faster answer is too fast."""
    return speed_factor * (BASE_MS + MS_PER_CHAR * chars)
