"""items.csv: the pairs of texts, and what can be wrong with them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from delvelab.errors import refuse
from delvelab.study.roles import ROLES
from delvelab.words.names import near_duplicate_names

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("item", "role", "condition", "text_a", "text_b", "correct", "prompt")
GROUPING = ("item_set", "system_a", "system_b")
NEEDED = ("item", "role", "text_a", "text_b")
ANSWERS = {"calibration": ("a", "b"), "language": ("a", "b"), "attention": ("left", "right")}
# `analyze` gives these a meaning in ratings, so an item's extra column must not pose as one.
_RESERVED = {
    *("participant", "choice", "strength", "criterion", "arm", "run", "left", "position"),
    *("rt_ms", "chars", "passed", "rating", "critical", "y"),
}
MAX_ITEMS = 50_000
MAX_CHARS = 30_000


@dataclass(frozen=True)
class Item:
    """A pair of texts. Items with one `item_set` are versions of one source or prompt."""

    item: str
    role: str
    condition: str
    text_a: str
    text_b: str
    correct: str = ""
    prompt: str = ""
    extra_columns: dict[str, str] = field(default_factory=dict)
    item_set: str = ""
    system_a: str = ""
    system_b: str = ""

    @property
    def chars(self) -> int:
        return len(self.prompt) + len(self.text_a) + len(self.text_b)


def name_in_ratings(extra_column: str, taken: Collection[str] = ()) -> str:
    """Return the name of an item's extra column in ratings, which may have other `taken` ones."""
    is_taken = extra_column.lower() in _RESERVED or extra_column.lower() in taken
    return f"item_{extra_column}" if is_taken else extra_column


def read_items(path: Path) -> list[Item]:
    """Read an item file, or raise one error that lists every problem in it."""
    items, problems = parse_items(path)
    refuse(str(path), problems)
    return items


def parse_items(path: Path) -> tuple[list[Item], list[str]]:
    """Return the items of a file, and its problems, to which the caller can add."""
    from delvelab.tables import read_table

    table = read_table(path, optional=COLUMNS + GROUPING)
    if len(table) > MAX_ITEMS:
        refuse(str(path), [f"{len(table):,} items, where the limit is {MAX_ITEMS:,}"])
    missing = [name for name in NEEDED if name not in table]
    problems = [f"header: no column named {name}" for name in missing]
    items: list[Item] = []
    first_rows: dict[str, object] = {}
    for row, cells in zip(table.index, table.to_dict("records"), strict=True):
        item = _item({str(name): cell for name, cell in cells.items()})
        problems += [f"row {row}: {text}" for name, text in _problems(item) if name not in missing]
        if item.item and first_rows.setdefault(item.item, row) != row:
            problems.append(f"row {row}: item {item.item} is also in row {first_rows[item.item]}")
        items.append(item)
    systems = (name for item in items for name in (item.system_a, item.system_b))
    return items, problems + near_duplicate_names(systems)


def items_table(items: Iterable[Item]) -> "pd.DataFrame":
    """The items as items.csv holds them."""
    import pandas as pd

    names = COLUMNS + GROUPING
    rows = [{name: getattr(item, name) for name in names} | item.extra_columns for item in items]
    table = pd.DataFrame(rows, columns=None if rows else names, dtype="str").fillna("")
    return table.drop(columns=[name for name in ("prompt", *GROUPING) if (table[name] == "").all()])


def _item(cells: dict[str, str]) -> Item:
    named = {name: cells.pop(name, "") for name in COLUMNS + GROUPING}
    named["role"] = named["role"].lower()
    named["condition"] = named["condition"] or named["role"]
    if named["condition"].lower() == named["role"]:
        named["condition"] = named["role"]
    named["correct"] = named["correct"].lower() if named["role"] in ANSWERS else ""
    return Item(**named, extra_columns=cells)


def _problems(item: Item) -> Iterator[tuple[str, str]]:
    """Each problem of one item, with the column that it is in."""
    for name in NEEDED:
        if not getattr(item, name):
            yield name, f"{name} is empty"
    for name in COLUMNS + GROUPING:
        if "\0" in getattr(item, name):
            yield name, f"{name} holds a NUL character"
    if item.role and item.role not in ROLES:
        yield "role", f"role {item.role!r} is not one of {', '.join(ROLES)}"
    if item.role in ANSWERS and item.correct not in ANSWERS[item.role]:
        yield "correct", f"correct must be {' or '.join(ANSWERS[item.role])} for {item.role} items"
    if item.role == "critical" and item.condition == "distractor":
        yield "condition", "a critical item cannot be in the condition distractor"
    if bool(item.system_a) != bool(item.system_b):
        yield "", "system_a and system_b must both be given, or neither"
    if item.text_a and item.text_a == item.text_b and item.role not in ("attention", "distractor"):
        yield "text_b", "text_a and text_b are the same"
    if item.chars > MAX_CHARS:
        yield "", f"the texts have {item.chars:,} characters, where the limit is {MAX_CHARS:,}"
