"""Take the file that Prolific's website offers, and show the reconciliation and lists to paste."""

import re
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import RequestEntityTooLarge

from delvelab.errors import UserError
from delvelab.experiment.prolific.review import findings
from delvelab.experiment.prolific.review.demographics import import_list
from delvelab.experiment.prolific.review.submissions import Submission, read_submissions
from delvelab.experiment.storage.state import read_state
from delvelab.experiment.web.context import live
from delvelab.experiment.web.dashboard.login import remember, remembered

MAX_UPLOAD_MB = 50

pages = Blueprint("prolific", __name__, url_prefix="/prolific")


def allow_upload() -> None:
    """Raise the limit on a request's size for this one page, before anything reads its form."""
    if request.endpoint == "dashboard.prolific.upload":
        request.max_content_length = MAX_UPLOAD_MB * 10**6


@pages.errorhandler(RequestEntityTooLarge)
def _too_large(error: RequestEntityTooLarge) -> tuple[str, int]:
    return _page(problem=f"The file may have at most {MAX_UPLOAD_MB} MB."), 413


@pages.get("")
def form() -> str:
    return _page(**(remembered("reconciliation") or {}))


@pages.post("")
def upload() -> ResponseReturnValue:
    """Import the file, and keep what follows from it with the login. The file is not kept."""
    try:
        submissions = _read(request.files.get("file"))
        recorded, imported = import_list(live().database, submissions)
    except UserError as error:
        return _page(problem=str(error)), 400
    table = findings.reconcile(submissions, recorded.people, live().study.settings)
    reconciliation = {
        "submissions": len(submissions),
        "imported": asdict(imported),
        "counts": findings.count_findings(table),
        "to_decide": findings.to_decide(table),
        "advice": [*imported.changes, *findings.advice_on(table)],
        "lists": findings.lists_to_paste(table),
    }
    remember(reconciliation=reconciliation)
    return redirect(url_for(".form"), 303)


def _read(file: FileStorage | None) -> list[Submission]:
    if not file or not file.filename:
        raise UserError("Choose the file first.")
    # The ending tells a spreadsheet from text. Nothing else of the name reaches the disk.
    ending = re.search(r"\.[A-Za-z]{1,7}\Z", file.filename)
    with tempfile.TemporaryDirectory() as private:
        file.save(path := Path(private, f"upload{ending[0] if ending else ''}"))
        try:
            return read_submissions(path)
        except UserError as error:
            raise UserError(str(error).replace(str(path), file.filename[:100])) from error


def _page(**values: Any) -> str:
    with live().database.reading() as connection:
        list_time = read_state(connection, "prolific_list_time")
    return render_template("dashboard/prolific.html", list_time=list_time, **values)
