"""What the researcher did while the study ran, which its report must tell: edits and looks."""

from typing import Any

import sqlalchemy as sa


def add_entry(connection: sa.Connection, table: sa.Table, **values: Any) -> None:
    """Add a row to the end of `schema.edits` or `schema.looks`."""
    last = connection.scalar(sa.select(sa.func.max(table.c.id))) or 0
    connection.execute(table.insert(), values | {"id": last + 1})


def entries(
    connection: sa.Connection, table: sa.Table, *conditions: sa.ColumnElement[bool]
) -> list[dict[str, Any]]:
    """Return the rows of such a table without their ids, oldest first."""
    columns = (column for column in table.c if column.name != "id")
    found = connection.execute(sa.select(*columns).where(*conditions).order_by(table.c.id))
    return [{str(name): value for name, value in row._mapping.items()} for row in found]
