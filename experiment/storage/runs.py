"""Runs and their trials, to and from the database, with the balance of items kept true."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import sqlalchemy as sa

from delvelab.study.exclusions import excluding_rule
from delvelab.study.roles import RATED, RunKind
from delvelab.study.settings import Exclusions
from delvelab.study.trials import Trial, conduct, counting
from experiment.storage.schema import items, runs, trials

IDLE_S = 30 * 60
Page = Literal["consent", "instructions", "trials", "questionnaire", "completed", "declined"]

# Simulated runs live only in databases of their own, where they stand for real ones.
COUNTED_KINDS = ("real", "simulated")
COUNTS = sa.and_(runs.c.kind.in_(COUNTED_KINDS), ~runs.c.revoked)


@dataclass(slots=True)
class Run:
    """One person's way through the study.

    `participant` is a pseudonym, `token` the secret in their link, `page` where they are, and
    `under_way` says that their unanswered trials still hold places. `answered`, `ratings` (the
    critical and distractor answers that were not too fast) and `excluded` are derived on saving.
    """

    id: int
    token: str
    participant: str
    kind: RunKind
    device: str
    entered_at: float
    seen_at: float
    prolific_pid: str | None = None
    study_id: str | None = None
    session_id: str | None = None
    page: Page = "consent"
    shown_at: float = 0.0
    finished_at: float | None = None
    answered: int = 0
    ratings: int = 0
    excluded: str | None = None
    under_way: bool = False
    revoked: bool = False
    questionnaire: dict[str, str] = field(default_factory=dict)
    browser: dict[str, Any] = field(default_factory=dict)
    demographics: dict[str, str] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)

    @property
    def minutes(self) -> float | None:
        return None if self.finished_at is None else (self.finished_at - self.entered_at) / 60


def status(page: str, seen_at: float, now: float) -> str:
    if page in ("completed", "declined"):
        return "finished" if page == "completed" else "declined"
    return "dropped out" if seen_at < now - IDLE_S else "under way"


_RUN_COLUMNS = [f.name for f in fields(Run) if f.name != "trials"]
_RUNS = sa.select(*(runs.c[name] for name in _RUN_COLUMNS))
_TRIAL_FIELDS = [(trials if f.name in trials.c else items).c[f.name] for f in fields(Trial)]
_TRIALS = (
    sa.select(*_TRIAL_FIELDS, trials.c.run_id)
    .join_from(trials, items)
    .order_by(trials.c.run_id, trials.c.position)
)
_TRIAL_COLUMNS = [name for name in trials.c.keys() if name != "run_id"]  # noqa: SIM118

# Built once: building a statement costs more than running it.
_RUN_BY_TOKEN = _RUNS.where(runs.c.token == sa.bindparam("token"))
_TRIALS_OF_RUN = _TRIALS.where(trials.c.run_id == sa.bindparam("run"))
_UPDATE_RUN = runs.update().where(runs.c.id == sa.bindparam("run"))
_UPDATE_TRIAL = trials.update().where(
    trials.c.run_id == sa.bindparam("run"), trials.c.position == sa.bindparam("at")
)
_SHIFT_EXPECTED = (
    items.update()
    .where(items.c.id == sa.bindparam("version"))
    .values(expected=items.c.expected + sa.bindparam("shift"))
)
_NEXT_ID = sa.select(sa.func.coalesce(sa.func.max(runs.c.id), 0) + 1)
_PROGRESS = ("page", "seen_at", "shown_at", "answered", "ratings", "excluded", "under_way")
_ANSWER = ("choice", "rt_ms", "browser_ms", "tab_switches", "counted")


def run_by_token(connection: sa.Connection, token: str) -> Run | None:
    if (row := connection.execute(_RUN_BY_TOKEN, {"token": token}).first()) is None:
        return None
    run = Run(*row)
    run.trials = [Trial(*t[:-1]) for t in connection.execute(_TRIALS_OF_RUN, {"run": run.id}).all()]
    return run


def find_runs(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Run]:
    """The runs that meet all conditions on the `runs` table, oldest first, with their trials."""
    found = [Run(*row) for row in connection.execute(_RUNS.where(*conditions).order_by(runs.c.id))]
    planned = defaultdict(list)
    if found:
        wanted = trials.c.run_id.in_(sa.select(runs.c.id).where(*conditions))
        for row in connection.execute(_TRIALS.where(wanted)).all():
            planned[row[-1]].append(Trial(*row[:-1]))
    for run in found:
        run.trials = planned[run.id]
    return found


def insert_run(connection: sa.Connection, **values: Any) -> Run:
    run = Run(connection.scalar(_NEXT_ID) or 1, **values)
    connection.execute(runs.insert(), _values(run, _RUN_COLUMNS))
    return run


def insert_plan(connection: sa.Connection, run: Run, rules: Exclusions) -> None:
    """Store the run's newly drawn trials."""
    _recount(connection, run, rules)
    rows = [_values(trial, _TRIAL_COLUMNS) | {"run_id": run.id} for trial in run.trials]
    connection.execute(trials.insert(), rows)
    save_run(connection, run, rules)


def save_run(
    connection: sa.Connection,
    run: Run,
    rules: Exclusions,
    *columns: str,
    answers: Sequence[Trial] = (),
) -> None:
    """Store the run's progress, the other named columns, and its newly answered trials."""
    changed = {t.position: t for t in (*answers, *_recount(connection, run, rules))}
    if changed:
        rows = [_values(t, _ANSWER) | {"run": run.id, "at": at} for at, t in changed.items()]
        connection.execute(_UPDATE_TRIAL, rows)
    behaviour = conduct(run.trials, rules)
    run.answered, run.excluded = behaviour.answered, excluding_rule(behaviour, rules)
    run.ratings = sum(t.role in RATED for t in run.trials if t.choice) - behaviour.fast
    connection.execute(_UPDATE_RUN, _values(run, _PROGRESS + columns) | {"run": run.id})


def delete_run(connection: sa.Connection, run: Run, rules: Exclusions) -> None:
    run.revoked = True
    _recount(connection, run, rules)
    connection.execute(trials.delete().where(trials.c.run_id == run.id))
    connection.execute(runs.delete().where(runs.c.id == run.id))


def _recount(connection: sa.Connection, run: Run, rules: Exclusions) -> list[Trial]:
    """Bring the items' counts in line with this run, and return the trials whose flag moved."""
    counts = run.kind in COUNTED_KINDS and not run.revoked
    flags = counting(run.trials, rules, run.under_way)
    moved = [t for t, flag in zip(run.trials, flags, strict=True) if t.counted != (counts and flag)]
    for trial in moved:
        trial.counted = not trial.counted
    if moved:
        shifts = [{"version": t.item_id, "shift": 1 if t.counted else -1} for t in moved]
        connection.execute(_SHIFT_EXPECTED, shifts)
    return moved


def _values(record: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
