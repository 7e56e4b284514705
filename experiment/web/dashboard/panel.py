"""A panel's page: invite raters, revoke their links, and see how each is getting on."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from werkzeug import Response

from delvelab.errors import UserError
from delvelab.experiment.runs import panel
from delvelab.experiment.web.context import live

pages = Blueprint("panel", __name__, url_prefix="/panel")


@pages.before_request
def _require_panel() -> None:
    if not live().study.settings.is_panel:
        abort(404)


@pages.errorhandler(UserError)
def _explain(error: UserError) -> Response:
    flash(str(error))
    return redirect(url_for(".show"), 303)


@pages.get("")
def show() -> str:
    with live().database.reading() as connection:
        raters = panel.progress_of(connection, live().study)
    return render_template("dashboard/panel.html", raters=raters)


@pages.post("/invite")
def invite() -> Response:
    names = [line for line in request.form.get("names", "").splitlines() if line.strip()]
    panel.invite(live().database, names, live().clock())
    return redirect(url_for(".show"), 303)


@pages.post("/revoke")
def revoke() -> Response:
    panel.revoke_links(live().database, [request.form.get("name", "")])
    return redirect(url_for(".show"), 303)
