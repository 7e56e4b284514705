"""Store trials by name with a value per criterion, texts once, arms, counters and erasures.

The counters are left empty: `formats.upgrade` builds them, by today's code.
"""

import hashlib
from collections import Counter

import sqlalchemy as sa
from alembic import op

from delvelab.experiment.storage.migrations.tables import Row, create_table, required, take_table

revision = "2"
down_revision = "1"

_TRIAL_FIELDS = (
    *("position", "item_id", "role", "correct", "chars", "left"),
    *("choice", "rt_ms", "browser_ms", "tab_switches", "counted"),
)


def upgrade() -> None:
    values, items, runs = (take_table(name) for name in ("facts", "items", "runs"))
    texts = {_digest(row[n]): row[n] for row in items for n in ("prompt", "text_a", "text_b")}
    rated = {trial[1] for run in runs for trial in run["trials"] if trial[6]}
    create_table(
        "key_values",
        [_key_value(row) for row in values if row["name"] != "login_attempts"],
        sa.Column("name", sa.Text, primary_key=True),
        *required(sa.JSON, "value"),
    )
    create_table(
        "texts",
        [{"digest": digest, "text": text} for digest, text in texts.items()],
        sa.Column("digest", sa.Text, primary_key=True),
        *required(sa.Text, "text"),
    )
    create_table(
        "items",
        _items(items, rated),
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *required(sa.Text, "item source_name role condition correct item_set system_a system_b"),
        *required(sa.Text, "prompt_digest text_a_digest text_b_digest"),
        *required(sa.Integer, "chars expected"),
        *required(sa.Boolean, "current"),
        *required(sa.JSON, "extra_columns"),
    )
    create_table(
        "runs",
        [_run(row) for row in runs],
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *required(sa.Text, "token participant kind device arm page"),
        *required(sa.Double, "entered_at seen_at shown_at"),
        sa.Column("finished_at", sa.Double),
        *(sa.Column(n, sa.Text) for n in ("external_id", "study_id", "session_id", "excluded")),
        *required(sa.Integer, "answered"),
        *required(sa.Boolean, "under_way withdrawn holds_place counted"),
        sa.Column("listed", sa.Boolean),
        *required(sa.JSON, "questionnaire browser demographics trials"),
        *(sa.UniqueConstraint(name) for name in ("token", "participant", "external_id")),
    )
    op.create_table(
        "counters",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("counter_group", "key")),
        *required(sa.Integer, "count"),
        sqlite_with_rowid=False,
    )
    op.create_table("erased", sa.Column("participant_digest", sa.Text, primary_key=True))
    op.create_index("items_by_source_name", "items", ["source_name"])
    op.create_index("runs_by_activity", "runs", ["under_way", "seen_at"])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _key_value(row: Row) -> Row:
    if row["name"] == "looks":
        return row | {"value": {"is": [{"at": None, "participants": None}] * row["value"]["is"]}}
    return row


def _items(rows: list[Row], rated: set[int]) -> list[Row]:
    """Keep the names that exports gave: they numbered only the rated and the current versions."""
    taken = {row["item"] for row in rows}
    seen: Counter[str] = Counter()
    for row in sorted(rows, key=lambda row: not (row["current"] or row["id"] in rated)):
        name = row["source_name"] = row["item"]
        seen[name] += 1
        if seen[name] > 1:
            row["item"] = f"{name}~{seen[name]}"
            while row["item"] in taken:
                row["item"] += "~"
            taken.add(row["item"])
        extra = row["extra_columns"] = row["further"]
        row |= {n: extra.pop(n, "") for n in ("item_set", "system_a", "system_b")}
        row |= {f"{n}_digest": _digest(row[n]) for n in ("prompt", "text_a", "text_b")}
    return rows


def _run(row: Row) -> Row:
    trials = [dict(zip(_TRIAL_FIELDS, stored, strict=True)) for stored in row["trials"]]
    for trial in trials:
        choice = trial.pop("choice")
        trial["values"] = {"": -1 if choice == "a" else 1} if choice else {}
        trial["rt_ms"] = trial["rt_ms"] if choice else None
    renamed = {"external_id": row["prolific_pid"], "withdrawn": row["revoked"]}
    added = {"arm": "", "listed": None, "holds_place": False, "counted": False}
    is_under_way = row["under_way"] or row["page"] == "instructions"
    return row | renamed | added | {"trials": trials, "under_way": is_under_way}
