"""An estimate with its test and interval: what every model here returns for one quantity."""

from dataclasses import dataclass, field, replace
from math import erfc, inf, sqrt, tanh
from typing import Any, Self

from delvelab.stats.intervals import z_for

ALPHA = 0.05
COLUMNS = ["estimate", "se", "df", "p", "low", "high"]


@dataclass(frozen=True)
class Estimate:
    """An estimate with a two-sided test against 0, and the 95% interval `low` to `high`.

    A preference is in log-odds of text b. `z` is the estimate over its standard error, and is
    referred to the t distribution on `df` degrees of freedom, which may be infinite. Where they
    apply, `name` says what was estimated, `formula` by what model and `ratings` from how many.
    """

    estimate: float
    se: float
    df: float = inf
    name: str = ""
    formula: str = ""
    ratings: int | None = None
    p: float = field(init=False)
    low: float = field(init=False)
    high: float = field(init=False)

    def __post_init__(self) -> None:
        if self.df == inf:
            p = erfc(abs(self.z) / sqrt(2))
        else:
            from scipy.special import stdtr

            p = float(2 * stdtr(self.df, -abs(self.z)))
        for name, value in zip(["p", "low", "high"], [p, *self.interval()], strict=True):
            object.__setattr__(self, name, value)

    def __neg__(self) -> Self:
        return replace(self, estimate=-self.estimate)

    @property
    def z(self) -> float:
        return self.estimate / self.se if self.se else self.estimate * inf

    def interval(self, level: float = 1 - ALPHA) -> tuple[float, float]:
        """Return the ends of the confidence interval at this `level`."""
        quantile = z_for(level)
        if self.df != inf:
            from scipy.special import stdtrit

            quantile = float(stdtrit(self.df, 0.5 + level / 2))
        return self.estimate - quantile * self.se, self.estimate + quantile * self.se

    @property
    def share(self) -> float:
        """Log-odds as a share of choices, a tie counting half."""
        return _share(self.estimate)

    @property
    def share_low(self) -> float:
        return _share(self.low)

    @property
    def share_high(self) -> float:
        return _share(self.high)

    def to_dict(self) -> dict[str, Any]:
        """Return the numbers and, if the estimate has a name, what it describes."""
        about = ["name", "formula", "ratings", "z"] if self.name else []
        return {name: getattr(self, name) for name in [*COLUMNS, *about]}


def _share(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2
