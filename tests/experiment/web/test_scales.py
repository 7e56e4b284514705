"""Studies of systems in Chromium: Markdown, strengths, several criteria and practice."""

import json

import pytest
from playwright.sync_api import expect

from delvelab.experiment import export_study
from tests.experiment.screens import (
    DESKTOP,
    PHONE,
    assert_accessible,
    assert_readable,
    at_pair,
    begin,
)
from tests.experiment.sites import Server

CRITERIA = [
    {"name": "helpful", "question": "Which helps more?"},
    {"name": "good style", "question": "Which reads better?"},
]


@pytest.fixture(scope="module")
def strengths(systems_study):
    with Server(systems_study(points=7, direction="rtl")) as server:
        yield server


@pytest.fixture(scope="module")
def criteria(systems_study):
    with Server(systems_study(criterion=CRITERIA)) as server:
        yield server


def good_side(page):
    return "left" if page.text_content("#left h3") == "Good" else "right"


def last_ratings(server):
    """The newest participant's critical ratings, with the system that each one chose."""
    export = export_study(server.folder)
    ratings = export.ratings[export.ratings.participant == export.participants.participant.iloc[-1]]
    ratings = ratings[ratings.role == "critical"]
    return ratings.assign(
        won=[r.get(f"system_{r['choice']}", "tie") for r in ratings.to_dict("records")]
    )


def test_strong_answers_by_key_and_tap_reach_the_export_without_their_side(browser, strengths):
    with browser.new_context(viewport=DESKTOP) as context:
        page, requests, problems = context.new_page(), [], []
        page.on("requestfinished", requests.append)
        page.on("console", problems.append)
        with page.expect_request_finished(lambda request: "/pairs" in request.url) as pairs:
            begin(page, strengths.url)
        assert "alpaca" not in page.content() + pairs.value.response().text()
        assert all(request.url.startswith(strengths.url) for request in requests)
        expect(page.locator("#practice")).to_be_visible()
        assert_accessible(page)
        page.keyboard.press("4")

        at_pair(page, 2)
        expect(page.locator("#practice")).to_be_hidden()
        assert_readable(page)
        assert "$5 and $10" in page.inner_text("#left")
        assert page.locator("#pair a, #pair img, #pair b").count() == 0
        style = "e => [getComputedStyle(e).direction, getComputedStyle(e).fontFamily]"
        direction, font = page.eval_on_selector("#left pre", style)
        assert (direction, "monospace" in font) == ("ltr", True)
        assert page.eval_on_selector("#left p", style)[0] == "rtl"
        page.keyboard.press("End")
        expect(page.locator("#pair li").last).to_be_in_viewport()
        expect(page.locator(f"#{good_side(page)} pre")).to_be_in_viewport()
        page.keyboard.press("1" if good_side(page) == "left" else "7")

        page.set_viewport_size(PHONE)
        at_pair(page, 3)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert_accessible(page)
        page.click(f"button[value={good_side(page)}3]")
        page.fill("#submit", "one\ntwo")
        assert_accessible(page)
        page.click("form button")
        expect(page.locator("#code")).to_be_visible()
        assert [problem.text for problem in problems] == []
    assert last_ratings(strengths)[["won", "strength"]].values.tolist() == [["alpaca-one", 3]] * 2
    assert export_study(strengths.folder).participants.submit.iloc[-1] == "one\ntwo"


@pytest.mark.parametrize("script", [True, False], ids=["keys, offline", "without script"])
def test_several_criteria_are_stored_together(browser, criteria, script):
    viewport = DESKTOP if script else PHONE
    with browser.new_context(viewport=viewport, java_script_enabled=script) as context:
        page = context.new_page()
        begin(page, criteria.url)
        if script:
            assert_accessible(page)
            context.set_offline(True)
        for position in (1, 2, 3):
            at_pair(page, position)
            assert page.locator("input:checked").count() == 0
            if script:
                # The focused question is answered first, and then the one that is still open.
                page.focus("[name='choice.good style']")
                for key in ("2", "1" if good_side(page) == "left" else "3", "Enter"):
                    page.keyboard.press(key)
            else:
                page.check(f"[name='choice.helpful'][value={good_side(page)}]")
                page.click("button.answer")
                at_pair(page, position)
                page.check("[name='choice.good style'][value=tie]")
                page.click("button.answer")
        if script:
            expect(page.locator(".status")).to_contain_text("No connection")
            address = page.url
            page.close()
            context.set_offline(False)
            page = context.new_page()
            page.goto(criteria.url)
            assert page.url == address
        expect(page.locator("#age")).to_be_visible()
    stored = last_ratings(criteria)[["criterion", "won"]].values.tolist()
    assert stored == [["helpful", "alpaca-one"], ["good style", "tie"]] * 2


def test_an_open_link_finds_a_queue_as_the_first_release_left_it(browser, strengths):
    with browser.new_context() as context:
        page = context.new_page()
        begin(page, strengths.url)
        address = page.url.removeprefix(strengths.url)
        for position in (1, 2, 3):
            answer = {"position": position, "choice": "left", "ms": 100, "tab_switches": 0}
            kept = [f"{address}#{position}", json.dumps(answer)]
            page.evaluate("kept => localStorage.setItem(...kept)", kept)
        context.clear_cookies()
        page.goto(strengths.url, wait_until="commit")
        expect(page.locator("#age")).to_be_visible()
        assert page.url.endswith(address)
    assert len(last_ratings(strengths)) == 2
