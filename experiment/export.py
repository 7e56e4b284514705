"""A study's data as tables, from one snapshot, so that it is sound while people are answering."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa

from delvelab.errors import UserError
from delvelab.experiment.columns import RATING_COLUMNS, RUN_COLUMNS, SIGNAL_COLUMNS
from delvelab.experiment.folder.sync import reading_data
from delvelab.experiment.runs.signals import signals_of
from delvelab.experiment.storage.bank import items_by_id
from delvelab.experiment.storage.database import Database
from delvelab.experiment.storage.key_values import read_value
from delvelab.experiment.storage.runs import HAS_CONSENTED, LEFT_OUT, Run, find_runs, status
from delvelab.experiment.storage.schema import items, runs
from delvelab.files.outputs import Record, atomic_folder, atomic_write
from delvelab.study.exclusions import excluding_rule
from delvelab.study.files import OUTPUTS, PREREGISTRATION, SETTINGS
from delvelab.study.items import GROUPING, Item, items_table, name_in_ratings
from delvelab.study.output_files import read_outputs
from delvelab.study.outputs import missing_outputs
from delvelab.study.roles import RunKind
from delvelab.study.scale import Scale, choice_of
from delvelab.study.settings import StudySettings
from delvelab.study.settings.link import Link
from delvelab.study.settings.recruiting import Codes
from delvelab.study.settings.template import settings_text
from delvelab.study.trials import conduct
from delvelab.tables import write_csv

PROLIFIC_COLUMNS = ("participant", "prolific_pid", "study_id", "session_id")
# The columns of ratings.csv that only some studies have.
_OPTIONAL = ("strength", "criterion", "arm")


@dataclass(frozen=True)
class Export:
    """A study's tables. `prolific_ids` links pseudonyms to people, and is never in the folder.

    `details` go into the export's record: how many runs were left out as `withdrawn` or as
    `unlisted` by Prolific, the `looks` taken at the results, and any systems' `missing_outputs`.
    """

    kind: RunKind
    settings: StudySettings
    ratings: pd.DataFrame
    participants: pd.DataFrame
    items: pd.DataFrame
    prolific_ids: pd.DataFrame
    details: dict[str, Any] = field(default_factory=dict)
    preregistration: bytes = b""


def export_study(study: Path | str, kind: RunKind = "real") -> Export:
    """Return the runs of one kind, from the database of a study folder (or DATABASE_URL)."""
    with reading_data(Path(study)) as (settings, database):
        return export_from(database, settings, kind, time.time(), Path(study))


def export_from(
    database: Database,
    settings: StudySettings,
    kind: RunKind,
    now: float,
    folder: Path | None = None,
) -> Export:
    """Return the runs of one kind from an open database, with their status as of `now`.

    The study's `folder` supplies its preregistration and its systems' outputs, if it has them.
    """
    of_kind = (runs.c.kind == kind, HAS_CONSENTED)
    with database.reading() as connection:
        found = find_runs(connection, *of_kind, ~LEFT_OUT)
        rated = {trial.item_id for run in found for trial in run.trials if trial.is_answered}
        current = connection.scalars(sa.select(items.c.id).where(items.c.current)).all()
        shown = items_by_id(connection, [*rated, *current])
        withdrawn = connection.scalars(sa.select(runs.c.withdrawn).where(*of_kind, LEFT_OUT)).all()
        looks = read_value(connection, "looks", [])
    details = {"withdrawn": sum(withdrawn), "unlisted": withdrawn.count(False), "looks": looks}
    if folder and (folder / OUTPUTS).is_file():
        # A file that is being edited must not keep anyone from their data.
        with suppress(UserError):
            details["missing_outputs"] = missing_outputs(read_outputs(folder / OUTPUTS).texts)
    # Versions that differ only in extra columns share a name, and the current one stands for it.
    listed = {shown[id_].item: shown[id_] for id_ in [*sorted(shown), *current]}
    ratings = _ratings(found, shown, settings)
    if kind != "real":
        ratings["run"] = kind
    ids = [(r.participant, r.external_id, r.study_id, r.session_id) for r in found if r.external_id]
    return Export(
        kind,
        settings,
        ratings,
        _participants(found, settings, now),
        items_table(listed.values()),
        pd.DataFrame(ids, columns=PROLIFIC_COLUMNS),
        details,
        plan.read_bytes() if folder and (plan := folder / PREREGISTRATION).is_file() else b"",
    )


def write_export(export: Export, out: Path | str, record: Record | None = None) -> None:
    """Write ratings.csv, participants.csv, items.csv and study.toml, fit to be published."""
    record = record or Record("export")
    record.settings |= {"run": export.kind} | export.details
    record.protected = {"run": "real"}
    with atomic_folder(Path(out), record) as draft:
        for name in ("ratings", "participants", "items"):
            write_csv(getattr(export, name), draft / f"{name}.csv")
        # Codes and exit addresses would let anyone claim pay or credit.
        public = export.settings.model_copy(update={"codes": Codes(), "link": Link()})
        (draft / SETTINGS).write_text(settings_text(public), "utf-8")
        if export.preregistration:
            (draft / PREREGISTRATION).write_bytes(export.preregistration)


def write_prolific_ids(export: Export, path: Path, record: Record) -> None:
    """Write who is who to a file that only its owner can read."""
    with atomic_write(path, record) as draft:
        draft.touch(mode=0o600)
        write_csv(export.prolific_ids, draft)


def _ratings(found: list[Run], shown: dict[int, Item], settings: StudySettings) -> pd.DataFrame:
    rows = [
        (
            *(run.participant, (item := shown[t.item_id]).item, t.role, item.condition),
            *(choice_of(value), t.left, t.position, t.rt_ms, t.chars, t.passed),
            *(abs(value), criterion, run.arm, t.item_id),
        )
        for run in found
        for t in run.trials
        for criterion, value in t.values.items()
    ]
    ratings = pd.DataFrame(rows, columns=[*RATING_COLUMNS, *_OPTIONAL, "version"])
    ratings = ratings.astype({"passed": "boolean"})
    if ratings["rt_ms"].isna().any():
        ratings["rt_ms"] = ratings["rt_ms"].astype("Int64")
    versions = ratings.pop("version")
    is_used = {
        "strength": Scale.of(settings).has_strengths or (ratings["strength"] > 1).any(),
        "criterion": settings.criterion or (ratings["criterion"] != "").any(),
        "arm": settings.arm or (ratings["arm"] != "").any(),
    }
    ratings = ratings.drop(columns=[name for name in _OPTIONAL if not is_used[name]])
    for name, cells in _item_columns(shown).items():
        ratings[name_in_ratings(name)] = versions.map(cells)
    return ratings


def _item_columns(shown: dict[int, Item]) -> dict[str, dict[int, str]]:
    """Return each column that a rating takes from its item, with its cells by version."""
    cells = {
        id_: {name: getattr(item, name) for name in GROUPING} | item.extra_columns
        for id_, item in shown.items()
    }
    names: Iterable[str] = dict.fromkeys(name for row in cells.values() for name in row)
    columns = {name: {id_: row.get(name, "") for id_, row in cells.items()} for name in names}
    return {n: column for n, column in columns.items() if n not in GROUPING or any(column.values())}


def _participants(found: list[Run], settings: StudySettings, now: float) -> pd.DataFrame:
    rules = settings.exclusions
    rows = [
        {
            "participant": run.participant,
            "run": run.kind,
            "status": status(run.page, run.seen_at, now),
            "started": timestamp(run.entered_at),
            "finished": timestamp(run.finished_at),
            "minutes": run.minutes and round(run.minutes, 2),
            "device": run.device,
            "answered": run.answered,
            "excluded": excluding_rule(conduct(run.trials, rules), rules),
            **({"arm": run.arm} if run.arm else {}),
            **run.questionnaire,
            **signals_of(run),
            **{f"prolific_{name}": value for name, value in run.demographics.items()},
        }
        for run in found
    ]
    asked = [question.name for question in settings.questionnaire]
    names = dict.fromkeys([*RUN_COLUMNS, *asked, *SIGNAL_COLUMNS, *(n for r in rows for n in r)])
    return pd.DataFrame(rows, columns=list(names)).convert_dtypes()


def timestamp(seconds: float | None) -> str | None:
    """Write seconds since 1970 as an ISO time in UTC."""
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
