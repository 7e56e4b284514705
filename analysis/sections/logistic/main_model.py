"""The mixed model that suits a design: its formula, the table that it reads, and its output."""

import re
from dataclasses import replace

import pandas as pd

from delvelab.analysis.mixed.failure import FitFailed
from delvelab.analysis.mixed.result import Fit
from delvelab.analysis.preference import control_features
from delvelab.analysis.sections.base import Data
from delvelab.display.tables import Table
from delvelab.words.ordering import natural_key

# Each system is a fixed effect, and past this many systems × ratings a fit takes minutes.
MAX_SYSTEM_CELLS = 2_000_000


def main_formula(ratings: pd.DataFrame, outcome: str = "rating", covariates: str = "") -> str:
    """Return the main model for these critical and distractor ratings, as `derive` returns them.

    A distractor's texts are a and b at random, so a participant's taste acts on critical trials.
    """
    terms = ["condition" if ratings["condition"].nunique() > 1 else "1", covariates]
    items = ratings["item"].nunique()
    has_sets = "item_set" in ratings and 1 < ratings["item_set"].nunique() < items
    terms += ["(1 | item)"] * (items > 1) + ["(1 | item_set)"] * has_sets
    if ratings["participant"].nunique() > 1:
        terms.append(f"({'1' if ratings['critical'].all() else '0 + critical'} | participant)")
    return f"{outcome} ~ {' + '.join(filter(None, terms))}"


def formula_and_table(data: Data) -> tuple[str, pd.DataFrame]:
    """Return the formula to fit, and the ratings with any further columns that it needs."""
    features = control_features(data.ratings, data.options.controls)
    table = data.ratings.assign(**{str(name): features[name] for name in features})
    covariates = [name if name.isidentifier() else f"`{name}`" for name in map(str, features)]
    if not data.by_condition:
        return _for_systems(table[table["critical"] == 1], covariates)
    return data.options.formula or main_formula(table, covariates=" + ".join(covariates)), table


def model_tables(data: Data, model: Fit, name: str, title: str) -> list[Table]:
    """Format a mixed model. Between systems its tests are left out.

    They would take votes that share a prompt or a voter for independent ones.
    """
    fixed, *others = model.tables(name, title)
    if not data.by_condition:
        reference = _systems(data.ratings[data.ratings["critical"] == 1])[0]
        rows = [row[:2] for row in fixed.rows]
        fixed = Table(name, f"{title}: log-odds against {reference}", fixed.headers[:2], rows)
    return [replace(table, folded=len(table.rows) > 20) for table in (fixed, *others)]


def _systems(ratings: pd.DataFrame) -> list[str]:
    return sorted({*ratings["system_a"].unique(), *ratings["system_b"].unique()}, key=natural_key)


def _for_systems(ratings: pd.DataFrame, covariates: list[str]) -> tuple[str, pd.DataFrame]:
    """Bradley-Terry with an effect of each pair of texts, against the system that sorts first.

    An item's effect changes sign where its systems change places, so it is a slope of `pair_order`.
    """
    systems = _systems(ratings)
    if len(systems) * len(ratings) > MAX_SYSTEM_CELLS:
        raise FitFailed(
            f"With {len(systems):,} systems and {len(ratings):,} ratings it would take too long."
        )
    if not ratings["item"].duplicated().any():
        raise FitFailed("No pair of texts was rated twice, so it would add nothing to the ranking.")
    names = ["system_" + re.sub(r"[^A-Za-z0-9]+", "_", system).strip("_") for system in systems]
    if len({*names, *ratings}) < len(names) + ratings.shape[1] or "system_" in names:
        names = [f"system_number_{place}" for place in range(1, len(names) + 1)]
    one, other = (ratings[name].astype("str") for name in ("system_a", "system_b"))
    signs = {
        name: (other == system).astype(int) - (one == system)
        for name, system in zip(names[1:], systems[1:], strict=True)
    }
    signs["pair_order"] = 2 * (one < other).astype(int) - 1
    terms = ["0", *names[1:], *covariates, "(0 + pair_order | item)"]
    return f"rating ~ {' + '.join(terms)}", pd.concat([ratings, pd.DataFrame(signs)], axis=1)
