"""What the cells of a file's spare columns suggest that they are.

Cells decide whether to ask, and a column's name only which option is offered first.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from delvelab.analysis.ratings.cells import Column, as_labels, first_rows, varies
from delvelab.analysis.ratings.columns import SYSTEMS
from delvelab.analysis.ratings.layouts import Mapped, find_column
from delvelab.analysis.ratings.winners import answer_words
from delvelab.stats.arrays import Codes

# Clusters of this mean size, over the ratings, could widen an interval by 5% at the very most.
MIN_CLUSTER_SIZE = 1.1
MAX_SYSTEMS = 1_000
MAX_COMPARED_COLUMNS = 60
_SAMPLE = 2_000

# Words in a column's name, the likeliest first.
LIKELY_NAMES = {
    "choice": "winner preference preferred choice chosen best better vote label verdict answer "
    "response",
    "participant": "participant worker annotator rater voter evaluator respondent reviewer "
    "labeler labeller assessor subject user judge expert session",
    "item_set": "prompt question segment instruction query source src document doc article "
    "sentence context input hit task item",
    "item": "item pair stimulus hit task question segment id",
}


def by_name(ours: str, columns: Sequence[str]) -> str | None:
    """Return the column whose name most suggests that it is this one of ours."""
    words = {
        name: re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?=Id\b)", " ", name).lower())
        for name in columns
    }
    for word in LIKELY_NAMES[ours].split():
        fitting = [name for name in columns if {word, f"{word}id"} & set(words[name])]
        if fitting:
            return min(fitting, key=lambda name: len(set(words[name]) - {"id"}))
    return None


class Clues:
    """The spare columns of a file, each of which is numbered at most once."""

    def __init__(self, file: Mapped) -> None:
        self._table, layout = file.table, file.layout
        used = {f"{name}{side}" for name in layout.controls for side in ("", "_a", "_b")}
        self.spare = [name for name in file.spare if name not in used]
        self._described = {find_column(self.spare, [name]) for name in layout.described}
        self._numbered: dict[str, Codes] = {}

    def codes(self, name: str) -> Codes:
        """Number a column's values, with -1 for a blank."""
        if name not in self._numbered:
            cells = self._table[name]
            codes, values = pd.factorize(cells.astype("str") if cells.dtype == object else cells)
            is_blank = np.append(np.asarray(values.astype("str") == ""), True)
            self._numbered[name] = np.where(is_blank[codes], -1, codes)
        return self._numbered[name]

    def count(self, name: str) -> int:
        return int(np.count_nonzero(np.bincount(self.codes(name) + 1)[1:]))

    @cached_property
    def _samples(self) -> dict[str, Column]:
        rows = self._table.iloc[:: max(len(self._table) // _SAMPLE, 1)]
        return {name: as_labels(rows[name].astype("str")) for name in self.spare}

    def systems(self) -> tuple[str, str] | None:
        """Return two columns that hold the same few names, and seldom the same one in a row."""
        few = {
            name: cells.astype("str")
            for name, cells in self._samples.items()
            if len(cells.cat.categories) <= min(len(cells) / 2, MAX_SYSTEMS)
            and 0
            < cells.cat.categories.str.len().min()
            <= cells.cat.categories.str.len().max()
            < 200
        }
        found = []
        for one, other in combinations(list(few)[:MAX_COMPARED_COLUMNS], 2):
            names, others = (set(self._samples[name].cat.categories) for name in (one, other))
            is_number = all(re.fullmatch(r"[-\d.,]+|true|false", n.lower()) for n in names | others)
            # Two columns that always differ between two numbers are flags.
            is_flag = is_number and len(names | others) <= 2
            is_shared = 3 * len(names & others) >= len(names | others) and not is_flag
            if is_shared and (few[one] == few[other]).mean() < 0.02:
                found.append((is_number, one, other))
        return min(found, key=lambda pair: pair[0])[1:] if found else None

    def sides(self) -> str | None:
        """Return a column that holds only a and b, as a record of which text was on the left."""
        words = {
            name: set(answer_words(cells).cat.categories) for name, cells in self._samples.items()
        }
        return next((name for name in words if words[name] - {""} == {"a", "b"}), None)

    def tie_mark(self, is_blank: Column) -> tuple[str, str] | None:
        """Return a column and its value that most unanswered rows have, and no answered one."""
        for name in self.spare:
            codes = self.codes(name)
            counts = np.bincount(codes[is_blank] + 1)[1:]
            if len(counts) and self.count(name) <= 5 and 2 * counts.max() >= is_blank.sum():
                is_marked = codes == counts.argmax()
                if not is_marked[~is_blank].any():
                    return name, str(self._table[name].iloc[is_marked.argmax()])
        return None

    def clusters(self, ours: str) -> list[str]:
        """Return the columns that could be this id of ours, those with most values first."""
        is_rater, table = ours == "participant", self._table
        known = [n for n in (*SYSTEMS, "choice", "condition", "role", "criterion") if n in table]
        items = self.codes("item") + 1 if "item" in table and not is_rater else None
        found = []
        for name in self.spare:
            is_of_one_text = (
                re.sub(r"_a$", "_b", name) in table and re.sub(r"_b$", "_a", name) in table
            )
            if (name[-2:] in ("_a", "_b") and is_of_one_text) or (
                name in self._described and not is_rater
            ):
                continue
            codes = self.codes(name)
            # A prompt holds whole items, and matters only if it holds several.
            if items is not None and varies(codes, within=items).any():
                continue
            units = codes if items is None else codes[first_rows(pd.factorize(items)[0])]
            sizes = np.bincount(units + 1)[1:]
            if np.count_nonzero(sizes) < 2 or sizes @ (sizes - 1) < (MIN_CLUSTER_SIZE - 1) * len(
                units
            ):
                continue
            # A column that only restates the system, the answer or the condition is no id.
            if all(varies(codes + 1, within=self.codes(other) + 1).any() for other in known):
                found.append(name)
        return sorted(found, key=self.count, reverse=True)
