"""The tables. A change here needs a migration, and a new `FORMAT` that names it.

Times are seconds since 1970. Ids are given by the one writer, so no sequence needs restoring.
"""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

FORMAT = "1"

metadata = MetaData()

facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

# One row per version of an item. Its texts, role and condition never change.
items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("item", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("condition", Text, nullable=False),
    Column("correct", Text, nullable=False),
    Column("chars", Integer, nullable=False),
    Column("current", Boolean, nullable=False),
    # How many of its trials are `counted`, kept up so that drawing a plan reads no trials.
    Column("expected", Integer, nullable=False),
    Column("prompt", Text, nullable=False),
    Column("text_a", Text, nullable=False),
    Column("text_b", Text, nullable=False),
    Column("further", JSON, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("token", Text, nullable=False, unique=True),
    Column("participant", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("entered_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("prolific_pid", Text, unique=True),
    Column("study_id", Text),
    Column("session_id", Text),
    Column("page", Text, nullable=False),
    Column("shown_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("answered", Integer, nullable=False),
    Column("ratings", Integer, nullable=False),
    Column("excluded", Text),
    Column("under_way", Boolean, nullable=False),
    Column("revoked", Boolean, nullable=False),
    Column("questionnaire", JSON, nullable=False),
    Column("browser", JSON, nullable=False),
    Column("demographics", JSON, nullable=False),
    # A list of `Trial`'s fields for each trial. In the run's own row, an answer is one read and
    # one write, so the one writer is soon free again.
    Column("trials", JSON, nullable=False),
    Index("runs_under_way", "under_way"),
)
