"""A model's data as arrays, which is all that a likelihood needs."""

from dataclasses import dataclass

from delvelab.analysis.mixed.formula.coding import Coding
from delvelab.analysis.mixed.formula.variables import Factor
from delvelab.stats.arrays import Floats


@dataclass(frozen=True)
class Group:
    """A grouping factor with its random terms. Effects correlate within a term only."""

    name: str
    factor: Factor
    terms: list[Coding]

    @property
    def names(self) -> list[str]:
        return [name for term in self.terms for name in term.names]

    @property
    def size(self) -> int:
        return len(self.factor.levels) * len(self.names)

    @property
    def parameters(self) -> int:
        """The number of its variances and covariances."""
        return sum(len(term.names) * (len(term.names) + 1) // 2 for term in self.terms)


@dataclass(frozen=True)
class Matrices:
    """The complete rows of a table.

    `outcome` is a measurement, a count of successes in `weights` trials, or a place among the
    ordered `categories`.
    """

    outcome_name: str
    outcome: Floats
    categories: list[str]
    weights: Floats
    offset: Floats
    fixed: Coding
    groups: list[Group]
