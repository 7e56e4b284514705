"""Ways in and ways out: Prolific, another panel's link, and an open link."""

import html
import re

import pytest

from delvelab.experiment.recruiters.entry import preview_key
from delvelab.experiment.storage.state import write_state
from delvelab.words.prolific_ids import clean_id

PID, SESSION = "5f3a9c0e1b2d4e6f7a8b9c0d", "60aa11bb22cc33dd44ee55ff"
PANEL = {
    "id_parameter": "code",
    "exit_url": "https://panel.example/credit?key=secret&code={id}",
    "decline_url": "https://panel.example/back?code={id}",
}


def links_in(page):
    return [html.unescape(url) for url in re.findall(r'href="(https?:[^"]+)"', page)]


def enter(site, pid=PID, session=SESSION):
    return site.client.get("/", query_string={"PROLIFIC_PID": pid, "SESSION_ID": session})


def complete(site, address):
    site.client.post(f"{address}/consent", data={"consent": "yes"})
    site.client.post(f"{address}/start")
    answers = [{"position": position, "choice": "left"} for position in range(1, 21)]
    site.client.post(f"{address}/answers", json={"answers": answers})
    return site.client.post(f"{address}/questionnaire", follow_redirects=True).text


def test_text_stuck_to_an_id_is_removed(site):
    forms = [
        "{}",
        " {}\n",
        "{}?source=mail",
        "{}@email.prolific.com",
        "{{{}}}",
        "{}extra",
        "{0}{0}",
    ]
    given = [form.format(PID) for form in forms] + [PID.upper(), f"{PID}?STUDY_ID={SESSION}"]
    assert {clean_id(text) for text in given} == {PID}
    assert len({enter(site, text, f"{SESSION}/").location for text in given}) == 1
    assert [(run.external_id, run.run.session_id) for run in site.people()] == [(PID, SESSION)]


def test_ids_of_other_shapes_are_kept_or_refused_whole(site):
    assert enter(site, "035orbpf1pk3?source=mail").status_code == 400
    for other in ("035orbpf1pk3", PID + "0123abcd"):
        enter(site, other)
        assert site.people()[-1].external_id == other


@pytest.mark.parametrize("recruitment", ["prolific", "open"])
def test_head_requests_begin_no_run(open_site, recruitment):
    site = open_site(recruitment=recruitment)
    for path in (site.participant(1).link, f"/preview/{preview_key(site.app.secret_key)}"):
        assert site.client.head(path).status_code == 200
    assert site.people() == []


@pytest.mark.parametrize("recruitment", ["prolific", "open", "link"])
def test_a_preview_shows_no_real_code_or_exit(open_site, recruitment):
    site = open_site(recruitment=recruitment, link=PANEL)
    first, second = (
        site.client.get(f"/preview/{preview_key(site.app.secret_key)}").location for _ in range(2)
    )
    refusal = site.client.post(f"{second}/consent", data={"consent": "no"}, follow_redirects=True)
    pages = complete(site, first) + refusal.text
    assert '<bdi id="code">PREVIEW' in pages
    assert not [code for _, code in site.study.settings.codes if code in pages]
    assert not links_in(pages)


@pytest.mark.parametrize("code", ["CNOPLACE", ""], ids=["code", "no code"])
@pytest.mark.parametrize("state", ["full", "closed", "paused", "already taken"])
def test_whoever_cannot_enter_is_told_to_return_the_submission(open_site, state, code):
    site = open_site(max_participants=1 if state == "full" else 9, codes={"no_place": code})
    enter(site)
    if state in ("closed", "paused"):
        with site.database.writing() as connection:
            write_state(connection, entry=state)
    reply = enter(site, PID if state == "already taken" else "other", "another")
    assert reply.status_code == 403
    assert "return your submission on Prolific" in reply.text
    path = f"/complete?cc={code}" if code else ""
    assert links_in(reply.text) == [f"https://app.prolific.com/submissions{path}"]
    assert ("Try again" in reply.text) == (state == "paused")


def test_another_panel_sends_people_in_and_gets_them_back(open_site):
    site = open_site(recruitment="link", link=PANEL, max_participants=1)
    for bad in ("/", "/?id=7", "/?code=%25SURVEY_CODE%25", "/?code={id}"):
        assert site.client.get(bad).status_code == 400
    refuser = site.client.get("/?code=6").location
    page = site.client.post(f"{refuser}/consent", data={"consent": "no"}, follow_redirects=True)
    assert links_in(page.text) == ["https://panel.example/back?code=6"]
    address = site.client.get("/?code=a%2Bb=").location
    assert site.client.get("/?code=a%2Bb=").location == address
    assert "secret" not in site.client.get(address).text
    page = complete(site, address)
    assert links_in(page) == ["https://panel.example/credit?key=secret&code=a%2Bb%3D"]
    assert "prolific" not in page.lower()
    assert links_in(site.client.get("/?code=8").text) == ["https://panel.example/back?code=8"]


def test_an_open_link_resumes_from_consent_until_the_end(open_site):
    site = open_site(recruitment="open")
    first = site.client.get("/", follow_redirects=True)
    assert "Set-Cookie" not in first.headers
    address = first.request.path
    site.client.post(f"{address}/consent", data={"consent": "yes"}, follow_redirects=True)
    assert site.client.get("/").location == address
    assert site.app.test_client().get("/").location != address
    complete(site, address)
    assert site.client.get("/").location != address
