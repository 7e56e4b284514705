"""What participants can do to a live study. Each step is one transaction, and safe to repeat."""

import random
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import sqlalchemy as sa

from delvelab.experiment.folder.load import Study
from delvelab.experiment.runs.balance import items_due
from delvelab.experiment.runs.looks import last_look
from delvelab.experiment.storage.bank import store_items
from delvelab.experiment.storage.counters import read_counts
from delvelab.experiment.storage.database import Database
from delvelab.experiment.storage.people import (
    WITH_LAST_RUN,
    add_run,
    change_arm,
    find_people,
    insert_person,
    next_id,
    person_by_token,
    places_held,
    save_people,
    save_run,
    was_erased,
)
from delvelab.experiment.storage.records import IDLE_S, Page, Person, Run
from delvelab.experiment.storage.schema import people, runs
from delvelab.experiment.storage.state import read_state
from delvelab.experiment.storage.writers import NotStored
from delvelab.study.assignment import Block
from delvelab.study.roles import RunKind
from delvelab.study.settings import StudySettings
from delvelab.study.timing import SteadyClock, reading_time
from delvelab.study.trials import Trial, responses_in

Reason = Literal["closed", "paused", "already_taken", "took_part", "wrong_device", "bad_link"]

# How long a place is kept for someone who has arrived and not yet consented. Anyone can make up
# an id, so arriving must not be enough to keep a study full.
ARRIVAL_S = 5 * 60
# So that the first step after a quiet spell does not hold up everyone else.
RELEASED_AT_ONCE = 50

_NOW = sa.bindparam("now", type_=sa.Double)
_IS_IDLE = sa.and_(
    runs.c.under_way == sa.true(),
    runs.c.seen_at < _NOW - ARRIVAL_S,
    sa.or_(runs.c.page == "consent", runs.c.seen_at < _NOW - IDLE_S),
)
_IDLE = sa.select(runs.c.person_id).where(_IS_IDLE).limit(RELEASED_AT_ONCE)
_IDLE_HOLDERS = (
    sa.select(sa.func.count()).select_from(WITH_LAST_RUN).where(_IS_IDLE, people.c.holds_place)
)
_BY_EXTERNAL_ID = (
    sa.select(people.c.token, runs.c.session_id)
    .select_from(WITH_LAST_RUN)
    .where(people.c.external_id == sa.bindparam("id"))
    .order_by(runs.c.answered.desc(), people.c.id)
)


class TurnedAway(Exception):
    """A visitor cannot go on. The reason names the wording that tells them why."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class InvalidAnswer(Exception):
    """A form lacks a valid answer to some criterion."""


@dataclass(frozen=True)
class LiveStudy:
    """A study being served, with `item_ids` and `installation` as `folder.sync.install` gave them.

    Blocks are drawn from this study's own items, whatever another server has stored since.
    A simulation brings its own clock, random generator and kind of run.
    """

    study: Study
    database: Database
    item_ids: Mapping[str, int]
    installation: str
    clock: Callable[[], float] = field(default_factory=SteadyClock)
    seeded_rng: random.Random | None = None
    kind: RunKind = "real"

    def rng(self) -> random.Random:
        # Seeded anew each time, so that forked workers never share a sequence.
        return self.seeded_rng or random.Random()


@dataclass(frozen=True)
class Answer:
    """The fields of one trial's `form`, and what the page's script measured."""

    position: int
    form: Mapping[str, str]
    browser_ms: int | None = None
    tab_switches: int = 0
    signals: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Visitor:
    """Someone at the entry link, with the ids that their recruiter gave, if any."""

    device: str
    is_preview: bool = False
    external_id: str | None = None
    study_id: str | None = None
    session_id: str | None = None


def new_token() -> str:
    return secrets.token_urlsafe(24)


def new_pseudonym(rng: random.Random) -> str:
    return f"p{rng.getrandbits(48):012x}"


def returning(connection: sa.Connection, visitor: Visitor) -> str | None:
    """Return the token of the person whom this very link brought before, if it did."""
    if not visitor.external_id:
        return None
    known = connection.execute(_BY_EXTERNAL_ID, {"id": visitor.external_id}).all()
    token = next((str(row.token) for row in known if row.session_id == visitor.session_id), None)
    if known and not token:
        raise TurnedAway("already_taken")
    return token


def enter(live: LiveStudy, visitor: Visitor) -> str:
    """Return the visitor's token. A new visitor becomes a person with a first run."""
    settings, now = live.study.settings, live.clock()
    with live.database.writing() as connection:
        check_installation(live, connection)
        if token := returning(connection, visitor):
            return token
        if not visitor.is_preview:
            if visitor.external_id and was_erased(connection, visitor.external_id):
                raise TurnedAway("took_part")
            _release_idle(live, connection)
            _check_entry(live, connection)
            _claim_place(live, connection)
            if visitor.device not in settings.devices:
                raise TurnedAway("wrong_device")
        id_ = next_id(connection)
        run = Run(id_, 1, visitor.device, now, now, visitor.study_id, visitor.session_id)
        # An open link is also opened by crawlers, so its visitors hold no place yet.
        run.under_way = bool(visitor.external_id)
        token, pseudonym = new_token(), new_pseudonym(live.rng())
        kind = "preview" if visitor.is_preview else live.kind
        person = Person(run, id_, token, pseudonym, kind, now, visitor.external_id)
        insert_person(connection, person, settings.exclusions)
    return token


def visit(live: LiveStudy, token: str) -> Person:
    """Return the person. One who resumes after the idle timeout counts towards balance again."""
    with live.database.reading() as connection:
        person = person_by_token(connection, token)
    # Reloading the consent page is no progress, and must not keep a place or an old admission.
    is_resting = person and person.run.page in ("consent", "completed", "declined")
    is_resting = is_resting or (person and is_away(live, person))
    if person and (is_resting or person.run.seen_at > live.clock() - 60):
        return person
    with _step(live, token) as (connection, person):
        save_run(connection, person, live.study.settings.exclusions)
    return person


def is_away(live: LiveStudy, person: Person) -> bool:
    """Say whether a panel's rater left a block so long ago that its rest goes to the others."""
    run = person.run
    return (
        live.study.settings.is_panel
        and run.page == "trials"
        and run.seen_at < live.clock() - IDLE_S
    )


def consent(live: LiveStudy, token: str, agrees: bool) -> None:
    """Record consent or its refusal. Whoever agrees gets a place under the cap, and an arm."""
    with _step(live, token, release_idle=True) as (connection, person):
        run = person.run
        if run.page != "consent":
            return
        if agrees:
            # A rater's run dates from their invitation, which is no arrival.
            is_arrival = live.study.settings.is_panel or run.started_at < run.seen_at - IDLE_S
            if person.is_included and is_arrival:
                _check_entry(live, connection)
                run.started_at = run.seen_at
            if person.is_included and not person.holds_place:
                _claim_place(live, connection)
            counts = partial(read_counts, connection)
            person.arm = live.study.assignment.draw_arm(counts, live.rng())
        first: Page = "background" if live.study.settings.questions(before=True) else "instructions"
        run.page, run.under_way = first if agrees else "declined", agrees
        save_people(connection, [person], live.study.settings.exclusions)


def reconsider(live: LiveStudy, token: str) -> None:
    """Take someone who refused consent back to the consent form."""
    with _step(live, token) as (connection, person):
        if person.run.page == "declined":
            person.run.page = "consent"
            save_run(connection, person, live.study.settings.exclusions)


def start(live: LiveStudy, token: str, device: str = "", after_run: int | None = None) -> None:
    """Draw a block of trials and start its clock.

    A panel's rater gets a further block by naming the run that it is to come after, so that a
    repeated request begins only one.
    """
    settings, assignment = live.study.settings, live.study.assignment
    with _step(live, token, release_idle=True) as (connection, person):
        is_further = settings.is_panel and after_run == person.last_run
        if person.run.page not in (("trials", "completed") if is_further else ("instructions",)):
            return
        check_installation(live, connection)
        if settings.is_panel and person.is_included:
            _check_entry(live, connection)
        if is_further and person.run.trials:
            add_run(connection, person, settings.exclusions, person.run.seen_at)
        person.run.device = device or person.run.device
        counts = partial(read_counts, connection)
        if person.arm not in assignment.arms:
            # An edit removed the arm whose instructions they read, so they read another's first.
            person.run.page = "instructions"
            change_arm(
                connection, person, assignment.draw_arm(counts, live.rng()), settings.exclusions
            )
            return
        block = assignment.draw(
            counts,
            live.rng(),
            person.arm,
            history=person.history if settings.is_panel else None,
            is_first=not person.earlier.answered,
            weights=read_state(connection, "weights") if settings.focus == "best" else None,
        )
        _begin(live, connection, person, block)


def stop(live: LiveStudy, token: str) -> None:
    """End a panel rater's block early. What they have not answered goes back to the others."""
    with _step(live, token) as (connection, person):
        if live.study.settings.is_panel and (run := person.run).page == "trials":
            run.page, run.under_way, run.finished_at = "completed", False, run.seen_at
            save_run(connection, person, live.study.settings.exclusions)


def correctable(live: LiveStudy, person: Person) -> list[Trial]:
    """Return the trials whose answers a panel's rater may change: those of the block just done.

    A question with a right answer has none, since a second try would raise the accuracy.
    """
    is_allowed = live.study.settings.is_panel and not live.study.has_right_answers
    run = person.run
    return run.trials[: run.answered] if is_allowed and run.page == "completed" else []


def correct(live: LiveStudy, token: str, answer: Answer) -> None:
    """Replace a `correctable` answer, and keep the first one beside it."""
    settings = live.study.settings
    with _step(live, token) as (connection, person):
        for trial in correctable(live, person):
            if trial.position == answer.position:
                try:
                    responses = responses_in(answer.form, trial.order, settings)
                except ValueError as error:
                    raise InvalidAnswer from error
                if responses != trial.responses:
                    trial.first_responses = trial.first_responses or trial.responses
                    trial.responses = responses
                    save_run(connection, person, settings.exclusions)


def work_left(live: LiveStudy, person: Person) -> int:
    """Count the items that a panel's rater could still get, once idle blocks are given back."""
    with live.database.writing() as connection:
        _release_idle(live, connection)
    with live.database.reading() as connection:
        is_closed = last_look(connection, live.study.settings).is_clear
        return 0 if is_closed else items_due(connection, live.study, person)


def record(
    live: LiveStudy, token: str, answers: Sequence[Answer], browser: dict[str, Any]
) -> tuple[Person, int]:
    """Store each answer that is the next one due, and return the person and how many were stored.

    The first answer to a trial stands, so repeats, other tabs and old pages change nothing.
    Raises `InvalidAnswer` if one that is due is not valid, having stored those before it.
    """
    settings, is_valid = live.study.settings, True
    with _step(live, token) as (connection, person):
        run, stored = person.run, 0
        # Behind the run's last step, the clock was set back, and cannot time these answers.
        was_set_back = live.clock() < run.seen_at
        for answer in answers:
            if run.page != "trials" or answer.position != run.last_answered + 1:
                continue
            trial = run.trials[run.answered]
            try:
                trial.responses = responses_in(answer.form, trial.order, settings)
            except ValueError:
                is_valid = False
                break
            trial.browser_ms, trial.tab_switches = answer.browser_ms, answer.tab_switches
            trial.signals = {name: count for name, count in answer.signals.items() if count}
            if was_set_back:
                trial.rt_ms, run.shown_at = answer.browser_ms, live.clock()
                run.seen_at = run.shown_at
            else:
                timed = reading_time(answer.browser_ms, run.shown_at, run.seen_at)
                trial.rt_ms, run.shown_at = timed
            stored += 1
            run.answered += 1
            if run.answered == len(run.trials):
                run.page, run.under_way = "questionnaire", False
                if not settings.questions(before=False):
                    run.page, run.finished_at = "completed", run.seen_at
        if stored:
            # A signal that was once raised stays raised.
            run.browser |= {k: v for k, v in browser.items() if not run.browser.get(k)}
            save_run(connection, person, settings.exclusions)
    if not is_valid:
        raise InvalidAnswer
    return person, stored


def answer_questions(live: LiveStudy, token: str, page: str, answers: dict[str, str]) -> None:
    """Store one `page` of the questionnaire. The one after the trials completes the run."""
    with _step(live, token) as (connection, person):
        if (run := person.run).page == page:
            person.questionnaire |= answers
            run.page = "instructions" if page == "background" else "completed"
            run.finished_at = run.seen_at if run.page == "completed" else None
            save_people(connection, [person], live.study.settings.exclusions)


def is_full(connection: sa.Connection, settings: StudySettings, now: float) -> bool:
    """Say whether as many as `max_participants` have finished or are under way."""
    if (cap := settings.max_participants) is None or (held := places_held(connection)) < cap:
        return False
    return held - (connection.scalar(_IDLE_HOLDERS, {"now": now}) or 0) >= cap


def check_installation(live: LiveStudy, connection: sa.Connection) -> None:
    """Raise `NotStored` if the database is no longer the one that this server started on."""
    if read_state(connection, "installation") != live.installation:
        raise NotStored(f"{live.database.name} was replaced under the server. Start it again.")


@contextmanager
def _step(
    live: LiveStudy, token: str, *, release_idle: bool = False
) -> Iterator[tuple[sa.Connection, Person]]:
    # Taken before queueing to write, so that a busy server adds nothing to a reading time.
    now = live.clock()
    with live.database.writing() as connection:
        if release_idle:
            _release_idle(live, connection)
        if (person := person_by_token(connection, token)) is None:
            raise TurnedAway("bad_link")
        run = person.run
        # An arrival whose place has lapsed must claim another, since it may have been given away.
        if run.page == "consent" and run.under_way and run.seen_at < now - ARRIVAL_S:
            run.under_way = False
            save_run(connection, person, live.study.settings.exclusions)
        run.seen_at = max(now, run.seen_at)
        run.under_way |= run.page in ("background", "instructions", "trials")
        yield connection, person


def _begin(live: LiveStudy, connection: sa.Connection, person: Person, block: Block) -> None:
    """Make a block the trials of a person's run, and store the items that were drawn for it."""
    drawn = [planned.item for planned in block.trials if planned.item.kind == "drawn"]
    drawn_ids = iter(store_items(connection, drawn) if drawn else ())
    run = person.run
    for position, planned in enumerate(block.trials, run.last_answered + 1):
        item, role = planned.item, planned.role
        item_id = next(drawn_ids) if item.kind == "drawn" else live.item_ids[item.item]
        run.trials.append(Trial(position, item_id, role, item.correct, item.chars, planned.order))
    run.page, run.under_way = ("trials", True) if run.trials else ("completed", False)
    run.shown_at = run.seen_at
    save_run(connection, person, live.study.settings.exclusions)


def _release_idle(live: LiveStudy, connection: sa.Connection) -> None:
    """Stop expecting ratings from runs that have gone quiet, and free their places."""
    if idle := connection.scalars(_IDLE, {"now": live.clock()}).all():
        released = find_people(connection, people.c.id.in_(idle))
        for person in released:
            person.run.under_way = False
        save_people(connection, released, live.study.settings.exclusions)


def _check_entry(live: LiveStudy, connection: sa.Connection) -> None:
    if last_look(connection, live.study.settings).is_clear:
        raise TurnedAway("closed")
    if (entry := read_state(connection, "entry")) != "open":
        raise TurnedAway(entry)


def _claim_place(live: LiveStudy, connection: sa.Connection) -> None:
    if is_full(connection, live.study.settings, live.clock()):
        raise TurnedAway("closed")
