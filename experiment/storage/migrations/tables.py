"""How migrations rebuild a table: read it whole, drop it, and create it with its new rows."""

from typing import Any

import sqlalchemy as sa
from alembic import op

Row = dict[str, Any]


def take_table(name: str) -> list[Row]:
    """Read a table whole, and drop it."""
    table = sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())
    rows = op.get_bind().execute(table.select().order_by(*table.primary_key)).all()
    op.drop_table(name)
    return [row._asdict() for row in rows]


def create_table(name: str, rows: list[Row], *parts: sa.schema.SchemaItem) -> None:
    """Create a table from its columns and constraints, and insert their cells of these rows."""
    table = op.create_table(name, *parts)
    if rows:
        op.bulk_insert(table, [{c.name: row[c.name] for c in table.columns} for row in rows])


def required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def optional(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def key(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(n, kind, primary_key=True, autoincrement=False) for n in names.split()]
