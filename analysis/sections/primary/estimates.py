"""The conditions' log-odds under the one estimator, and the tests read from them."""

import re
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from delvelab.analysis.mixed.formula.terms import read_formula
from delvelab.analysis.preference import ClusteredFit, Estimate, control_features, fit_ratings
from delvelab.analysis.preference.conditions import condition_codes, primary_weights
from delvelab.analysis.preference.design import Design
from delvelab.analysis.ratings.choices import BASELINE
from delvelab.analysis.ratings.models import fixed_design
from delvelab.analysis.sections.base import Options
from delvelab.display.numbers import decimal, listed, p_cell
from delvelab.stats.corrections import holm
from delvelab.stats.intervals import Floats
from delvelab.tables import numbers

MAX_COMPARED = 12
TEST_HEADERS = ["Estimate", "SE", "df", "p"]
_NAMES_A_DIFFERENCE = re.compile("diff|delta|minus", re.IGNORECASE)


@dataclass(frozen=True)
class NamedTest(Estimate):
    """An estimate with its `name`, the `formula` of its regression and its number of `ratings`."""

    name: str
    formula: str
    ratings: int

    @classmethod
    def of(cls, test: Estimate, name: str, formula: str, ratings: int) -> "NamedTest":
        return cls(**vars(test), name=name, formula=formula, ratings=ratings)

    @property
    def z(self) -> float:
        """The test statistic, which is referred to t with `df` degrees of freedom."""
        return self.estimate / self.se

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        reach = float(stdtrit(self.df, 0.5 + level / 2)) * self.se
        return self.estimate - reach, self.estimate + reach

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"z": self.z}


def cells_of(test: Any) -> list[str]:
    """Format an estimate, or a row of them, for the columns `TEST_HEADERS`."""
    return [decimal(test.estimate), decimal(test.se), decimal(test.df, 1), p_cell(test.p)]


@dataclass(frozen=True)
class Means:
    """A fit in which `means` gives each named group's log-odds as weights."""

    fit: ClusteredFit
    means: dict[str, Floats]

    def difference(self, first: str, second: str) -> Estimate | None:
        """Test one group against another, or return None if either has no ratings."""
        is_rated = first in self.means and second in self.means
        return self.fit.test(self.means[first] - self.means[second]) if is_rated else None


@dataclass(frozen=True)
class Conditions(Means):
    """The means of the conditions, any distractors last.

    `held` says where covariates were held. `features` are the controls' columns, which come last
    among the coefficients. `columns` names those before them if they are a user's formula's.
    """

    formula: str
    ratings: int
    held: str
    features: pd.DataFrame
    columns: list[str]

    def weights(self, baseline: str) -> Floats:
        """Return the primary test's weights over the coefficients."""
        critical = [name != BASELINE for name in self.means]
        by_condition = primary_weights(critical, baseline == "distractors")
        return np.asarray(by_condition @ np.array(list(self.means.values())))

    def primary(self, baseline: str) -> NamedTest | None:
        """Test the mean of the critical conditions; None if the ratings cannot identify it."""
        if list(self.means) == [BASELINE]:
            return None
        test = self.fit.test(self.weights(baseline))
        against = BASELINE if baseline == "distractors" and BASELINE in self.means else "50%"
        named = NamedTest.of(test, f"critical - {against}", self.formula, self.ratings)
        return named if np.isfinite(test.p) else None

    def against_half(self) -> pd.DataFrame:
        """Test each condition against 50%. The index holds their names."""
        return self.fit.tests(list(self.means.values())).set_axis(list(self.means))

    def comparisons(self, baseline: str) -> pd.DataFrame:
        """One family of tests: each critical condition against the baseline, then each other."""
        means = dict(self.means)
        distractor = means.pop(BASELINE, 0.0)
        against, zero = (BASELINE, distractor) if baseline == "distractors" else ("50%", 0.0)
        pairs = [(name, against, means[name] - zero) for name in means if len(means) > 1]
        if len(means) <= MAX_COMPARED:
            pairs += [(a, b, means[a] - means[b]) for a, b in combinations(means, 2)]
        names = pd.DataFrame([pair[:2] for pair in pairs], columns=["condition", "against"])
        if not pairs:
            return names.reindex(columns=[*names, "estimate", "se", "df", "p", "p_holm"])
        tests = self.fit.tests([pair[2] for pair in pairs])
        return names.join(tests).assign(p_holm=holm(tests["p"]))

    def differ(self) -> float:
        """Return the p-value of the test that the critical conditions are all alike."""
        first, *others = [row for name, row in self.means.items() if name != BASELINE]
        return self.fit.joint_test(np.array(others) - first).p if others else np.nan


def fit_conditions(ratings: pd.DataFrame, options: Options) -> Conditions:
    """Fit the conditions with the controls, and with the fixed part of any formula.

    A formula that has no mean `rating` for each condition is left aside: `columns` is then empty.
    """
    features = control_features(ratings, options.controls)
    equal = [_equal(name) for name in options.controls]
    codes, levels = condition_codes(ratings)
    if options.formula and (found := _by_formula(ratings, options, levels, features, equal)):
        return found
    fit = fit_ratings(ratings, Design(codes, covariates=features), ratings["y"])
    formula = " + ".join(["y ~ condition" if levels[1:] else "y ~ 1", *map(str, features)])
    means = dict(zip(levels, np.eye(len(levels)), strict=True))
    return Conditions(fit, means, formula, len(ratings), listed(equal), features, [])


def _by_formula(
    ratings: pd.DataFrame,
    options: Options,
    levels: list[str],
    features: pd.DataFrame,
    held: list[str],
) -> Conditions | None:
    formula = str(options.formula)
    if str(read_formula(formula).outcome) != "rating":
        return None
    design = fixed_design(formula, ratings)
    used = {*design.covariates, *design.factors}
    # A predictor that only restates the conditions would be held where none of them is.
    if {"critical", "role"} & used or (levels[1:] and "condition" not in design.factors):
        return None
    rows = ratings[design.rows]
    zeros = [n for n in design.covariates if n in options.controls or _is_difference(rows, n)]
    means = {}
    for level in levels:
        if not (rows["condition"] == level).any():
            return None
        at = {"condition": level} if "condition" in used else {}
        if (row := design.row(at | dict.fromkeys(zeros, 0.0))) is None:
            return None
        means[level] = row
    held = held + [_equal(name) for name in zeros if name not in options.controls]
    held += [f"the mean of {name}" for name in design.covariates if name not in zeros]
    held += [f"the average over {name}" for name in design.factors if name != "condition"]
    features = features.drop(columns=zeros, errors="ignore")
    matrix = np.column_stack([design.matrix, features[design.rows]])
    fit = fit_ratings(rows, matrix, rows["y"])
    text = " + ".join([f"y ~ the fixed part of {formula}", *map(str, features)])
    return Conditions(fit, means, text, len(rows), listed(held), features, list(design.names))


def _is_difference(ratings: pd.DataFrame, name: str) -> bool:
    """A difference between the texts is called one, or belongs to the item and takes both signs."""
    if _NAMES_A_DIFFERENCE.search(name):
        return True
    values = numbers(ratings, name)
    is_signed = values.min() < 0 < values.max()
    return is_signed and bool((values.groupby(ratings["item"]).nunique() <= 1).all())


def _equal(control: str) -> str:
    return {"length": "equal length", "markdown": "equal Markdown"}.get(control, f"{control} = 0")
