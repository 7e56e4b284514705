"""The list of participants, the search, and what a researcher can do to one of them."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

import sqlalchemy as sa
from flask import Blueprint, flash, redirect, render_template, request, url_for
from werkzeug import Response

from delvelab.errors import UserError
from delvelab.experiment.recruiters.entry import clean_id
from delvelab.experiment.runs import moderation
from delvelab.experiment.runs.overview import stopping_place
from delvelab.experiment.runs.signals import signals_of
from delvelab.experiment.storage.runs import Run, find_runs, status
from delvelab.experiment.storage.schema import runs
from delvelab.experiment.web.context import live
from delvelab.study.exclusions import RULES
from delvelab.study.trials import conduct

PAGE_SIZE = 50
MAX_SEARCH_CHARS = 2000
SIGNALS = {
    "tab_switches": "left the tab",
    "one_side": "always the same side",
    "constant_timing": "even timing",
    "clock_ahead": "browser's clock ran ahead",
    "translated": "translated the page",
    "webdriver": "automated browser",
}

pages = Blueprint("participants", __name__, url_prefix="/participants")


@dataclass(frozen=True)
class Described:
    """A run in words. Nothing here shows which texts they preferred."""

    run: Run
    progress: str
    verdict: str
    signals: list[str]


@pages.route("", methods=["GET", "POST"])
def listing() -> str:
    """List participants, newest first. A search is posted, so that no id stands in an address."""
    page = _page_number()
    newest = sa.select(runs.c.id).order_by(runs.c.id.desc())
    if wanted := request.form.get("wanted", "").replace("\0", "").strip()[:MAX_SEARCH_CHARS]:
        newest = newest.where(_is_named_in(wanted))
    with live().database.reading() as connection:
        ids = connection.scalars(newest.limit(PAGE_SIZE + 1).offset((page - 1) * PAGE_SIZE)).all()
        found = find_runs(connection, runs.c.id.in_(ids[:PAGE_SIZE]))
    return render_template(
        "dashboard/participants.html",
        rows=[_describe(run) for run in reversed(found)],
        page=page,
        has_more=len(ids) > PAGE_SIZE,
        wanted=wanted,
    )


@pages.get("/<participant>")
def show(participant: str) -> str:
    row = _describe(_find(participant))
    return render_template("dashboard/participant.html", row=row, page=_page_number())


@pages.post("/<participant>/test")
def mark_test(participant: str) -> Response:
    """Mark a run, then show it alone, where a second click can reach nobody else."""
    is_test = request.form.get("test") == "yes"
    moderation.mark_test(live().database, live().study.settings.exclusions, participant, is_test)
    return redirect(url_for(".show", participant=participant, page=_page_number()), 303)


@pages.get("/<participant>/erase")
def ask_to_erase(participant: str) -> str:
    is_postgresql = not live().database.file
    return render_template(
        "dashboard/erase.html", run=_find(participant), is_postgresql=is_postgresql
    )


@pages.post("/<participant>/erase")
def erase(participant: str) -> Response:
    flash(moderation.erase(live().database, participant))
    return redirect(url_for(".listing"), 303)


def _page_number() -> int:
    return min(max(request.args.get("page", 1, int), 1), 10**6)


def _find(participant: str) -> Run:
    with live().database.reading() as connection:
        found = find_runs(connection, runs.c.participant == participant.replace("\0", ""))
    if not found:
        raise UserError(f"There is no participant {participant[:40]}.")
    return found[0]


def _is_named_in(text: str) -> sa.ColumnElement[bool]:
    """Match the runs that a text names in any case: by a link, an id or an address made of one."""
    text = unquote(text).replace("\0", "").lower()
    words = {text, *re.findall(r"[\w-]+", text), *re.split(r"[\s/?&=#]+", text)}
    words = {clean_id(word) for word in words} | words
    columns = (runs.c.participant, runs.c.external_id, runs.c.session_id, runs.c.token)
    # Release 0.1.0 stored Prolific ids with whatever text was stuck to them.
    ids = [word for word in words if re.fullmatch(r"[0-9a-f]{24}", word)]
    return sa.or_(
        *(sa.func.lower(column).in_(words - {""}) for column in columns),
        *(runs.c.external_id.icontains(id_) for id_ in ids),
    )


def _describe(run: Run) -> Described:
    state = status(run.page, run.seen_at, live().clock())
    progress = {"finished": "Finished", "declined": "Refused consent"}.get(state)
    if not progress:
        total = f" of {len(run.trials)}" if run.page == "trials" else ""
        progress = f"{state.capitalize()} at {stopping_place(run.page, run.answered)}{total}"
    raised = signals_of(run)
    signals = [words for name, words in SIGNALS.items() if raised[name]]
    return Described(run, progress, _verdict(run, state), signals)


def _verdict(run: Run, state: str) -> str:
    """Say whether the run's answers are used, and if not, why."""
    if run.kind in ("test", "preview"):
        return f"Left out: a {run.kind} run"
    if not run.counts:
        return "Left out: withdrew consent" if run.withdrawn else "Left out: unknown to Prolific"
    rules = live().study.settings.exclusions
    done = conduct(run.trials, rules)
    if not run.excluded:
        return f"Usable, but for {done.fast} too fast" if done.fast else "Usable"
    if not done.answered:
        return "No answers"
    failed = [str(t.position) for t in run.trials if t.role == run.excluded and t.passed is False]
    detail = {
        "min_trials": f"{done.answered}, where {rules.min_trials} are needed",
        "max_fast": f"{done.fast}, where {rules.max_fast} are allowed",
        "too_fast": f"all {done.fast} were too fast",
    }.get(run.excluded, f"at pair {' and '.join(failed)}")
    is_early = run.excluded == "min_trials" and state == "under way"
    return f"Excluded{' so far' * is_early}: {RULES[run.excluded]} ({detail})"
