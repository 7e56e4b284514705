"""Controls: differences between the two texts, which a comparison holds at zero."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from delvelab.analysis.preference.clustered import ClusteredFit
from delvelab.analysis.ratings.typed import Ratings
from delvelab.errors import UserError
from delvelab.stats.arrays import Floats
from delvelab.words.features import MARKDOWN_FEATURES, markdown_counts


def control_features(ratings: Ratings, controls: Sequence[str]) -> pd.DataFrame:
    """Return a column for each feature of the controls: text b's value against text a's.

    "length" is `(b - a) / (b + a)` of `chars_a` and `chars_b`, or of the texts' lengths.
    "markdown" is the same for each of `headings`, `list_items` and `bold`. Any other name is a
    pair of columns `NAME_a` and `NAME_b`, giving `b - a`, or a column that holds a difference.
    """
    features: dict[str, Floats] = {}
    table = ratings.table
    for name in controls:
        if name == "length" and has_lengths(ratings):
            features[name] = _relative(*_lengths(ratings))
        elif name == "markdown" and ratings.has_texts:
            counts = _relative(*measure_texts(ratings, markdown_counts))
            features |= dict(zip(MARKDOWN_FEATURES, counts.T, strict=True))
        elif f"{name}_a" in table and f"{name}_b" in table:
            features[name] = _amounts(ratings, f"{name}_b") - _amounts(ratings, f"{name}_a")
        elif name in table:
            features[name] = _amounts(ratings, name)
        elif name in ("length", "markdown"):
            raise UserError(
                f"The control {name} needs the texts. Name them with --texts, "
                "or add the columns text_a and text_b."
            )
        else:
            raise UserError(
                f"The control {name} is not length, markdown or a column of the ratings, "
                f"which has {', '.join(map(str, table.columns))}."
            )
    return pd.DataFrame(features, index=table.index, dtype=float)


def control_slopes(fit: ClusteredFit, features: Sequence[str]) -> pd.DataFrame:
    """Return a row for each `control`, whose slopes are the fit's last coefficients."""
    size = len(fit.coefficients)
    table = fit.tests(np.eye(size)[size - len(features) :])
    table.insert(0, "control", list(features))
    return table


def held_at(control: str) -> str:
    """Say where a control holds the texts, as in "equal length"."""
    return {"length": "equal length", "markdown": "equal Markdown"}.get(control, f"{control} = 0")


def has_lengths(ratings: Ratings) -> bool:
    """Say whether the ratings hold what the length control needs."""
    return ratings.has_texts or {"chars_a", "chars_b"}.issubset(ratings.table)


def measure_texts(ratings: Ratings, measure: Callable[[str], object]) -> list[Floats]:
    """Return the measure of each rating's text a, and of its text b, taken once per text."""
    a, b, texts = ratings.texts
    values = np.array([measure(text) for text in texts], float)
    return [values[a], values[b]]


def _lengths(ratings: Ratings) -> list[Floats]:
    if {"chars_a", "chars_b"}.issubset(ratings.table):
        return [_amounts(ratings, name) for name in ("chars_a", "chars_b")]
    return measure_texts(ratings, len)


def _relative(a: Floats, b: Floats) -> Floats:
    return (b - a) / np.where(a + b == 0, 1, a + b)


def _amounts(ratings: Ratings, name: str) -> Floats:
    column = ratings.table[name]
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := ~np.isfinite(values)).any():
        raise UserError(
            f"A control needs a number in every row, but {name} has none in {wrong.sum():,} of "
            f"them, first in row {column.index[wrong][0]}: {str(column[wrong].iloc[0])[:40]!r}."
        )
    return values
