"""Create the tables."""

import sqlalchemy as sa
from alembic import op

from delvelab.experiment.storage.migrations.tables import required

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "facts", sa.Column("name", sa.Text, primary_key=True), *required(sa.JSON, "value")
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *required(sa.Text, "item role condition correct"),
        *required(sa.Integer, "chars expected"),
        *required(sa.Boolean, "current"),
        *required(sa.Text, "prompt text_a text_b"),
        *required(sa.JSON, "further"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *required(sa.Text, "token participant kind device page"),
        *required(sa.Double, "entered_at seen_at shown_at"),
        sa.Column("finished_at", sa.Double),
        *(sa.Column(n, sa.Text) for n in ("prolific_pid", "study_id", "session_id", "excluded")),
        *required(sa.Integer, "answered ratings"),
        *required(sa.Boolean, "under_way revoked"),
        *required(sa.JSON, "questionnaire browser demographics trials"),
        *(sa.UniqueConstraint(name) for name in ("token", "participant", "prolific_pid")),
    )
    op.create_index("runs_under_way", "runs", ["under_way"])
