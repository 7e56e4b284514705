"""Create the tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "facts", sa.Column("name", sa.Text, primary_key=True), *_required(sa.JSON, "value")
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.Text, "item role condition correct"),
        *_required(sa.Integer, "chars expected"),
        *_required(sa.Boolean, "current"),
        *_required(sa.Text, "prompt text_a text_b"),
        *_required(sa.JSON, "further"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.Text, "token participant kind device page"),
        *_required(sa.Double, "entered_at seen_at shown_at"),
        sa.Column("finished_at", sa.Double),
        *(sa.Column(n, sa.Text) for n in ("prolific_pid", "study_id", "session_id", "excluded")),
        *_required(sa.Integer, "answered ratings"),
        *_required(sa.Boolean, "under_way revoked"),
        *_required(sa.JSON, "questionnaire browser demographics trials"),
        *(sa.UniqueConstraint(name) for name in ("token", "participant", "prolific_pid")),
    )
    op.create_index("runs_under_way", "runs", ["under_way"])
