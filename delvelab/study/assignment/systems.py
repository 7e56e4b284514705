"""Choose a participant's pairs from systems' outputs, so that pairs and prompts fill evenly."""

import random
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from delvelab.study.assignment.counters import CounterLookup, pair_group, pair_key, set_group
from delvelab.study.items import Item
from delvelab.study.outputs import Output, drawn_item

_ABSENT = -1


class Pairings:
    """Every pair of outputs that can be shown: to one prompt, by two systems, and not the same.

    The pairs are never listed, since 100 systems and 1,000 prompts make five million.
    """

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._outputs = {(output.system, output.item_set): output for output in outputs}
        self.systems = sorted({output.system for output in outputs})
        self.sets = list(dict.fromkeys(output.item_set for output in outputs))
        row_of = {name: row for row, name in enumerate(self.systems)}
        self._column_of = {name: column for column, name in enumerate(self.sets)}

        # One row per system and one column per prompt. Equal texts get equal numbers.
        self._texts = np.full((len(self.systems), len(self.sets)), _ABSENT, np.int32)
        numbers: dict[str, int] = {}
        for output in outputs:
            place = row_of[output.system], self._column_of[output.item_set]
            self._texts[place] = numbers.setdefault(output.text, len(numbers))

        self.pairs: dict[tuple[str, str], int] = {}
        """For each pair of systems that can be shown at all, on how many prompts."""
        is_usable = np.zeros(len(self.sets), bool)
        for first, name in enumerate(self.systems):
            differs = self._differ(first, slice(first + 1, None))
            is_usable |= differs.any(axis=0)
            prompts = zip(self.systems[first + 1 :], differs.sum(axis=1).tolist(), strict=True)
            self.pairs |= {(name, other): count for other, count in prompts if count}
        self.usable_sets = [self.sets[column] for column in np.flatnonzero(is_usable)]
        self._rows = np.array([[row_of[a], row_of[b]] for a, b in self.pairs], int).reshape(-1, 2)
        self._place_of = {pair_key(*pair): place for place, pair in enumerate(self.pairs)}
        self._keys = list(self._place_of)

    def draw(
        self,
        wanted: int,
        counts: CounterLookup,
        arm: str,
        taken: set[str],
        rng: random.Random,
        history: str | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> list[Item]:
        """Choose so many pairs, each on another prompt and none on a prompt in `taken`.

        The least-rated pair of systems goes first, and among equals that of the least-rated
        systems. With `weights`, a pair is drawn by the product of its two instead. It gets the
        prompt that it has had least, and among equals the least-rated one. Someone with a
        `history` gets no pair twice on one prompt, and the prompts that they have met least.
        """
        luck = np.random.default_rng(rng.getrandbits(64))
        by_pair = _in_order(counts(pair_group(arm)), self._place_of)
        by_set = _in_order(counts(set_group(arm)), self._column_of) + luck.random(len(self.sets))
        by_system = np.bincount(self._rows.ravel(), by_pair.repeat(2), len(self.systems))
        is_free = _in_order(dict.fromkeys(taken, 1), self._column_of) == 0
        met = _in_order(counts(set_group(history)) if history else {}, self._column_of)
        if weights:
            # A system that is newer than the weights may be as good as any.
            most = max(weights.values())
            chances = np.array([weights.get(s, most) for s in self.systems])[self._rows].prod(1)

        def by_prompt(scope: str, place: int) -> NDArray[np.float64]:
            return _in_order(counts(set_group(scope, self._keys[place])), self._column_of)

        chosen: list[Item] = []
        while len(chosen) < wanted and np.isfinite(lowest := by_pair.min()):
            if weights:
                left = np.flatnonzero(np.isfinite(by_pair))
                place = left[(luck.exponential(size=len(left)) / chances[left]).argmin()]
            else:
                level = np.flatnonzero(by_pair == lowest)
                ties = by_system[self._rows[level]].sum(1) + luck.random(len(level))
                place = level[ties.argmin()]
            first, second = self._rows[place]
            is_open = is_free & self._differ(first, second)
            if history:
                is_open &= by_prompt(history, place) == 0
            if not len(columns := np.flatnonzero(is_open)):
                by_pair[place] = np.inf
                continue
            for cost in (met, by_prompt(arm, place), by_set):
                columns = columns[cost[columns] == cost[columns].min()]
            is_free[columns[0]] = False
            by_pair[place] += 1
            by_system[[first, second]] += 1
            prompt = self.sets[columns[0]]
            chosen.append(
                drawn_item(self._outputs[self.systems[r], prompt] for r in (first, second))
            )
        return chosen

    def _differ(self, first: int, others: int | slice) -> NDArray[np.bool_]:
        one, other = self._texts[first], self._texts[others]
        return np.asarray((one != _ABSENT) & (other != _ABSENT) & (one != other))


def _in_order(counts: Mapping[str, int], place_of: dict[str, int]) -> NDArray[np.float64]:
    """Arrange counts as an array. Keys that an edit took out of the bank are left out."""
    arranged = np.zeros(len(place_of))
    for key, count in counts.items():
        if key in place_of:
            arranged[place_of[key]] = count
    return arranged
