"""The counts that assignment balances. Each has a group, read as a whole, and a key within it.

A group never has more keys than the bank has items, prompts or pairs of systems, so reading it
takes no longer as the study grows.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from delvelab.study.items import Item

Counts = Callable[[str], Mapping[str, int]]
"""Given a group, return its counts by key. A missing key counts as 0."""

ARMS = "arms"


def item_group(arm: str) -> str:
    """Name the group that counts an arm's trials by item."""
    return f"items\t{arm}"


def set_group(arm: str, pair: str = "") -> str:
    """Name the group that counts an arm's trials by prompt: all, or those of a pair of systems."""
    return f"sets\t{arm}\t{pair}"


def pair_group(arm: str) -> str:
    """Name the group that counts an arm's trials by `pair_key`."""
    return f"pairs\t{arm}"


def pair_key(system_a: str, system_b: str) -> str:
    return f"{system_a}\t{system_b}"


def arm_counter(arm: str) -> tuple[str, str]:
    """Return the (group, key) to which a run adds 1 while it is usable or under way."""
    return ARMS, arm


def counters(item: Item, arm: str) -> list[tuple[str, str]]:
    """Return each (group, key) to which a trial adds 1 while it is usable or still expected."""
    if item.kind == "listed":
        return [(item_group(arm), item.item)]
    pair = pair_key(item.system_a, item.system_b)
    return [
        (pair_group(arm), pair),
        (set_group(arm), item.item_set),
        (set_group(arm, pair), item.item_set),
    ]


class Tally:
    """Counts held in memory, for simulations. It serves as `Counts`."""

    def __init__(self) -> None:
        self._groups: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def __call__(self, group: str) -> Mapping[str, int]:
        return self._groups[group]

    def add(self, named: Iterable[tuple[str, str]]) -> None:
        """Add 1 to each of these (group, key) counters."""
        for group, key in named:
            self._groups[group][key] += 1
