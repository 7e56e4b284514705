"""The stored items, and what an edit to one means for the ratings that it already has.

- New texts, or a new role, condition, set or system, make a new item, named ITEM~2 and so on.
- A changed extra column makes a new version of the same item. Each rating keeps the value it had.
- A corrected answer key, a renamed condition and an added column hold for earlier ratings too.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from delvelab.experiment.storage.schema import items, texts
from delvelab.study.items import COLUMNS, GROUPING, Item

Row = dict[str, Any]

_TEXT_FIELDS = ("prompt", "text_a", "text_b")
_PLAIN_FIELDS = ("item", "role", "condition", "correct", "extra_columns", *GROUPING)
_IDENTITY = ("role", "condition", *GROUPING, *(f"{name}_digest" for name in _TEXT_FIELDS))
# Below both databases' limits on the parameters of one statement.
_KEYS_AT_ONCE = 5_000

_ITEMS = sa.select(
    *(items.c[name] for name in ("id", *_PLAIN_FIELDS)),
    *(
        sa.select(texts.c.text).where(texts.c.digest == items.c[f"{name}_digest"]).label(name)
        for name in _TEXT_FIELDS
    ),
)
_KEYS: sa.BindParameter[Any] = sa.bindparam("keys", expanding=True)
_ITEMS_BY_ID = _ITEMS.where(items.c.id.in_(_KEYS))
_NAMES_BY_ID = sa.select(*(items.c[name] for name in ("id", "item", *GROUPING))).where(
    items.c.id.in_(_KEYS)
)
_ROWS_BY_NAME = sa.select(items).where(items.c.source_name.in_(_KEYS)).order_by(items.c.id)
_LAST_ID = sa.select(sa.func.max(items.c.id))
_UPDATE = items.update().where(items.c.id == sa.bindparam("version"))
_INSERT_TEXT = sa.text(
    "INSERT INTO texts (digest, text) VALUES (:digest, :text) ON CONFLICT (digest) DO NOTHING"
)


def items_by_id(connection: sa.Connection, ids: Iterable[int]) -> dict[int, Item]:
    """Return the versions with these ids, each under its id."""
    return {row.id: _item(row) for row in _select(connection, _ITEMS_BY_ID, sorted(set(ids)))}


def textless_items(connection: sa.Connection, ids: Iterable[int]) -> dict[int, Item]:
    """Like `items_by_id`, with only what names an item's counters, which is far less to read."""
    return {
        row.id: _kinded(Item.from_cells({n: getattr(row, n) for n in ("item", *GROUPING)}))
        for row in _select(connection, _NAMES_BY_ID, sorted(set(ids)))
    }


def item_changes(connection: sa.Connection, bank: Sequence[Item]) -> list[str]:
    """Say how these items differ from those last served."""
    served = {row["source_name"]: row for row in _rows(connection, items.c.current)}
    changes = []
    for item in bank:
        old, new = served.pop(item.item, None), _row(item)
        if old is None:
            changes.append(f"item {item.item} is new")
        elif edited := list(_edited_columns(old, new)):
            changes.append(f"item {item.item} changed in {', '.join(edited)}")
    return changes + [f"item {name} was removed" for name in served]


def store_bank(connection: sa.Connection, bank: Sequence[Item]) -> dict[int, Item]:
    """Store the items of items.csv as the current ones. Returns what `store_items` does."""
    for old, new in _renamed_conditions(connection, bank).items():
        connection.execute(items.update().where(items.c.condition == old).values(condition=new))
    stored = store_items(connection, bank)
    connection.execute(items.update().where(items.c.current).values(current=False))
    if stored:
        connection.execute(_UPDATE, [{"version": id_, "current": True} for id_ in stored])
    return stored


def store_items(connection: sa.Connection, wanted: Sequence[Item]) -> dict[int, Item]:
    """Find or add the version of each item. Returns them by id, in order, under stored names."""
    versions: defaultdict[str, list[Row]] = defaultdict(list)
    for found in _select(connection, _ROWS_BY_NAME, [item.item for item in wanted]):
        versions[found.source_name].append(found._asdict())
    taken = {item.item for item in wanted} | {v["item"] for vs in versions.values() for v in vs}
    last_id = connection.scalar(_LAST_ID) or 0
    stored: dict[int, Item] = {}
    new_rows: list[Row] = []
    new_texts: dict[str, str] = {}
    for item in wanted:
        row, earlier = _row(item), versions[item.item]
        same = [old for old in earlier if all(old[name] == row[name] for name in _IDENTITY)]
        for old in same:
            _correct(connection, old, item)
        # A column that items.csv no longer has stays with the version.
        fitting = [v for v in same if v["extra_columns"].items() >= item.extra_columns.items()]
        if fitting:
            row = fitting[-1]
        else:
            row["item"] = same[0]["item"] if same else _unused_name(item.item, earlier, taken)
            row |= {"id": last_id + len(new_rows) + 1, "current": False, "expected": 0}
            new_rows.append(row)
            new_texts |= {row[f"{name}_digest"]: getattr(item, name) for name in _TEXT_FIELDS}
        stored[row["id"]] = replace(item, item=row["item"])
    if new_rows:
        connection.execute(_INSERT_TEXT, [{"digest": d, "text": t} for d, t in new_texts.items()])
        connection.execute(items.insert(), new_rows)
    return stored


def digest(text: str) -> str:
    """Return the key under which a text is stored."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _correct(connection: sa.Connection, old: Row, item: Item) -> None:
    """Give an earlier version the item's answer key, and any columns that were added since."""
    values = {"correct": item.correct, "extra_columns": item.extra_columns | old["extra_columns"]}
    if not values.items() <= old.items():
        old |= values
        connection.execute(_UPDATE, values | {"version": old["id"]})


def _renamed_conditions(connection: sa.Connection, bank: Sequence[Item]) -> dict[str, str]:
    """A condition is renamed if it is gone and all its items, and no others, have a new one."""
    before = {row["source_name"]: row["condition"] for row in _rows(connection, items.c.current)}
    moves = {(before[item.item], item.condition) for item in bank if item.item in before}
    used_now = {item.condition for item in bank}
    return {
        old: new
        for old, new in moves
        if old not in used_now and sum(old == a or new == b for a, b in moves) == 1
    }


def _unused_name(name: str, earlier: list[Row], taken: set[str]) -> str:
    if not earlier:
        return name
    name = f"{name}~{len({row['item'] for row in earlier}) + 1}"
    while name in taken:
        name += "~"
    return name


def _edited_columns(old: Row, new: Row) -> Iterator[str]:
    for name in (*COLUMNS[1:], *GROUPING):
        column = f"{name}_digest" if name in _TEXT_FIELDS else name
        if old[column] != new[column]:
            yield name
    before = old["extra_columns"]
    yield from (name for name, cell in new["extra_columns"].items() if before.get(name) != cell)


def _row(item: Item) -> Row:
    row: Row = {name: getattr(item, name) for name in _PLAIN_FIELDS}
    row |= {f"{name}_digest": digest(getattr(item, name)) for name in _TEXT_FIELDS}
    return row | {"source_name": item.item, "chars": item.chars}


def _item(row: sa.Row[Any]) -> Item:
    cells: Row = dict(zip((*_PLAIN_FIELDS, *_TEXT_FIELDS), row[1:], strict=True))
    return _kinded(Item.from_cells(cells.pop("extra_columns") | cells))


def _kinded(item: Item) -> Item:
    is_drawn = item.systems and item.item.startswith(f"{item.item_set}: {item.system_a} | ")
    return replace(item, kind="drawn") if is_drawn else item


def _rows(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> Iterator[Row]:
    return (row._asdict() for row in connection.execute(sa.select(items).where(condition)))


def _select(
    connection: sa.Connection, statement: sa.Select[Any], keys: Sequence[object]
) -> Iterator[sa.Row[Any]]:
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        yield from connection.execute(statement, {"keys": keys[start : start + _KEYS_AT_ONCE]})
