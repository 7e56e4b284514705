"""The paper's 60 pairs, served by gunicorn to Chromium."""

import itertools
import time

import pytest
from playwright.sync_api import expect

from delvelab.experiment import export_study, init_study
from delvelab.experiment.folder.load import load_study
from tests.experiment.screens import (
    DESKTOP,
    PHONE,
    assert_accessible,
    assert_readable,
    at_pair,
    begin,
    pick_a,
    texts,
)
from tests.experiment.sites import Server

numbers = itertools.count()


@pytest.fixture(scope="module")
def server(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper") / "study"
    init_study(folder, reference / "delve-study/items.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("DATABASE_URL", raising=False)
        with Server(folder) as running:
            running.study = load_study(folder)
            yield running


class Visit:
    def __init__(self, browser, server, viewport=DESKTOP, script=True):
        self.server, self.pid = server, f"pid{next(numbers)}"
        self.link = f"{server.url}/?PROLIFIC_PID={self.pid}&STUDY_ID=s&SESSION_ID=035orbpf1pk3"
        self.context = browser.new_context(viewport=viewport, java_script_enabled=script)
        self.page = self.context.new_page()
        self.errors = []
        self.page.on("pageerror", self.errors.append)

    def pick_a(self, *positions, **how):
        return [pick_a(self.page, self.server.study.items, at, **how) for at in positions]

    def skip_to(self, position):
        earlier = [{"position": at, "choice": "left"} for at in range(1, position)]
        self.page.request.post(f"{self.page.url}/answers", data={"answers": earlier})
        self.page.reload()

    def stored(self, table="ratings", wait_for=0):
        deadline = time.monotonic() + 30
        while True:
            export = export_study(self.server.folder)
            name = export.prolific_ids.set_index("prolific_pid").participant[self.pid]
            rows = getattr(export, table).query("participant == @name", local_dict={"name": name})
            if len(rows) >= wait_for or time.monotonic() > deadline:
                return rows
            self.page.wait_for_timeout(100)


@pytest.fixture
def visit(browser, server):
    made = []

    def new(**options):
        made.append(Visit(browser, server, **options))
        return made[-1]

    yield new
    for one in made:
        one.context.close()
        assert one.errors == []


@pytest.mark.parametrize(
    ("viewport", "script"),
    [(DESKTOP, True), (PHONE, True), (PHONE, False)],
    ids=["desktop", "phone", "phone without script"],
)
def test_who_always_picks_text_a_is_exported_as_a(visit, server, viewport, script):
    me = visit(viewport=viewport, script=script)
    begin(me.page, me.link)
    sides = []
    for position in range(1, 21):
        at_pair(me.page, position)
        if script:
            assert_readable(me.page)
        sides += me.pick_a(position, by_key=script and viewport is DESKTOP)
    me.page.fill("#age", "31")
    assert server.study.settings.codes.completed not in me.page.content()
    me.page.click("form button")
    expect(me.page.locator("#code")).to_have_text(server.study.settings.codes.completed)

    ratings = me.stored()
    assert list(ratings.choice) == ["a"] * 20
    assert list(ratings.left) == ["a" if side == "left" else "b" for side in sides]
    assert list(ratings.position) == list(range(1, 21))
    [person] = me.stored("participants").to_dict("records")
    assert (person["age"], person["status"]) == ("31", "finished")
    assert person["screen"] == ("{width}x{height}".format(**viewport) if script else None)
    assert person["webdriver"] == (True if script else None)
    assert me.context.cookies() == []


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_pages_are_light_and_accessible(visit, server, viewport):
    me, requests = visit(viewport=viewport), []
    me.page.on("requestfinished", requests.append)
    me.page.goto(me.link)
    assert_accessible(me.page)
    me.page.click("button[value=yes]")
    expect(me.page.locator("h1")).to_have_text("How it works")
    assert_accessible(me.page)
    with me.page.expect_request_finished(lambda request: "/pairs" in request.url):
        me.page.click("form button")
    sizes = {request.url + request.method: request.sizes() for request in requests}.values()
    assert 5_000 < sum(s["responseBodySize"] + s["responseHeadersSize"] for s in sizes) < 50_000
    assert all(request.url.startswith(server.url) for request in requests)
    me.pick_a(1)
    expect(me.page.locator("#warning")).to_be_visible()
    assert_accessible(me.page)

    me.skip_to(21)
    me.page.fill("#age", "7")
    me.page.click("form button")
    expect(me.page.locator("#age-fault")).to_contain_text("from 18 to 120")
    assert_accessible(me.page)
    me.page.fill("#age", "")
    me.page.click("form button")
    expect(me.page.locator("#code")).to_be_visible()
    assert_accessible(me.page)


def test_answers_given_offline_arrive_with_their_own_times(visit):
    me = visit(viewport=PHONE)
    begin(me.page, me.link)
    me.pick_a(1)
    me.stored(wait_for=1)
    at_pair(me.page, 2)
    me.context.set_offline(True)
    for position in (2, 3, 4):
        at_pair(me.page, position)
        me.page.wait_for_timeout(500)
        me.pick_a(position)
    expect(me.page.locator(".status")).to_contain_text("No connection")
    assert len(me.stored()) == 1
    me.context.set_offline(False)
    expect(me.page.locator(".status")).to_be_empty()
    ratings = me.stored(wait_for=4)
    assert list(ratings.choice) == ["a"] * 4
    assert ratings.rt_ms[1:].min() >= 1000


def test_unsent_answers_and_reading_time_survive_a_reload(visit):
    me = visit()
    begin(me.page, me.link)
    me.page.route("**/answers", lambda route: route.abort())
    me.pick_a(1, 2)
    at_pair(me.page, 3)
    before = texts(me.page)
    me.page.wait_for_timeout(1500)
    me.page.on("dialog", lambda dialog: dialog.accept())
    me.page.reload()
    at_pair(me.page, 3)
    assert texts(me.page) == before
    me.page.unroute("**/answers")
    me.pick_a(3)
    ratings = me.stored(wait_for=3)
    assert list(ratings.choice) == ["a"] * 3
    assert ratings.rt_ms.iloc[2] >= 2000


def test_double_click_back_button_and_second_tab_store_each_answer_once(visit):
    me = visit()
    begin(me.page, me.link)
    other = me.context.new_page()
    other.goto(me.link)
    assert texts(other) == texts(me.page)
    me.page.dblclick("button[value=left]", delay=60)
    at_pair(me.page, 2)
    me.pick_a(2)
    first = me.stored(wait_for=2)
    assert len(first) == 2

    at_pair(other, 1)
    other.click("button[value=right]")
    at_pair(other, 3)
    me.page.go_back()
    me.page.goto(me.link)
    at_pair(me.page, 3)
    assert texts(other) == texts(me.page)
    assert me.stored().equals(first)


def test_the_code_waits_for_a_killed_server_to_store_every_answer(visit, server):
    me = visit()
    begin(me.page, me.link)
    with me.page.expect_request_finished(lambda request: "after=19" in request.url):
        me.skip_to(19)
    server.kill()
    me.pick_a(19, 20)
    expect(me.page.locator(".status")).to_contain_text("No connection")
    assert len(me.stored()) == 18
    server.start()
    expect(me.page.locator("#age")).to_be_visible()
    assert list(me.stored().choice[18:]) == ["a", "a"]


def test_translation_and_tab_switches_are_reported(visit):
    me = visit()
    begin(me.page, me.link)
    me.page.evaluate(
        """() => {
          document.documentElement.classList.add('translated-ltr');
          Object.defineProperty(document, 'hidden', {value: true});
          document.dispatchEvent(new Event('visibilitychange'));
        }"""
    )
    me.pick_a(1)
    me.stored(wait_for=1)
    [person] = me.stored("participants").to_dict("records")
    assert (person["translated"], person["tab_switches"]) == (True, 1)


# What would take a tap in the middle of the screen, in each page's first frame.
FIRST_FRAME = """addEventListener("animationstart", () => {
  window.tapped = document.elementFromPoint(innerWidth / 2, innerHeight / 3).tagName;
})"""


def test_the_second_half_of_a_double_tap_lands_on_nothing(visit):
    me = visit(viewport=PHONE)
    me.page.add_init_script(FIRST_FRAME)
    me.page.add_init_script(
        """addEventListener("DOMContentLoaded", () => document.body.dispatchEvent(
             new KeyboardEvent("keydown", {key: "ArrowLeft", bubbles: true})))"""
    )
    begin(me.page, me.link)
    assert me.page.evaluate("tapped") == "BODY"
    me.skip_to(20)
    me.pick_a(20)
    me.page.click("text=Woman")
    assert me.page.evaluate("tapped") == "BODY"


def test_on_a_phone_the_buttons_wait_until_both_texts_were_shown(visit):
    me = visit(viewport={"width": 320, "height": 480})
    begin(me.page, me.link)
    me.pick_a(1)
    expect(me.page.locator("#count")).to_contain_text("Pair 2")
    me.page.wait_for_timeout(700)
    expect(me.page.locator("#right")).not_to_be_in_viewport()
    expect(me.page.locator("button[value=left]")).to_be_disabled()
    me.page.keyboard.press("ArrowLeft")
    assert_accessible(me.page)
    while me.page.is_visible("#see-both"):
        me.page.dispatch_event("#see-both", "click")
        me.page.wait_for_timeout(50)
    expect(me.page.locator("#right")).to_be_in_viewport()
    expect(me.page.locator("button[value=left]")).to_be_enabled()
    expect(me.page.locator("#count")).to_contain_text("Pair 2")

    plain = visit(viewport={"width": 320, "height": 480}, script=False)
    begin(plain.page, plain.link)
    text, button = (plain.page.locator(s).bounding_box() for s in ("#right", "[value=left]"))
    assert button["y"] > text["y"] + text["height"]


def test_at_double_zoom_the_keys_have_their_hint_and_page_down_skips_no_line(visit):
    me = visit(viewport={"width": 640, "height": 400})
    begin(me.page, me.link)
    me.page.reload()
    expect(me.page.locator("#keys")).to_be_in_viewport()
    me.page.evaluate("scrollTo(0, 0)")
    readable = me.page.locator("#choices").bounding_box()["y"]
    me.page.keyboard.press("PageDown")
    me.page.wait_for_timeout(600)
    assert 0 < me.page.evaluate("scrollY") < readable


def test_the_questionnaire_survives_enter_a_reload_a_lost_connection_and_a_closed_tab(visit):
    me = visit()
    begin(me.page, me.link)
    me.skip_to(21)
    posts = []
    me.page.on("request", lambda request: request.method == "POST" and posts.append(request))
    me.page.fill("#age", "44")
    me.page.press("#age", "Enter")
    me.page.click("text=Woman")
    assert posts == []
    me.page.reload()
    expect(me.page.locator("#age")).to_have_value("44")
    me.context.set_offline(True)
    me.page.click("form button")
    expect(me.page.locator(".status")).to_contain_text("No connection")
    expect(me.page.locator("#age")).to_be_disabled()
    me.page.close()
    me.context.set_offline(False)
    me.page = me.context.new_page()
    me.page.goto(me.link)
    expect(me.page.locator("#code")).to_be_visible()
    assert me.stored("participants")[["age", "gender"]].values.tolist() == [["44", "Woman"]]
    me.page.wait_for_load_state()
    assert me.page.evaluate("Object.keys(localStorage)") == []


def test_without_storage_the_offline_notice_promises_nothing(visit):
    me = visit()
    me.page.add_init_script(
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('blocked'); }})"
    )
    begin(me.page, me.link)
    me.context.set_offline(True)
    me.pick_a(1)
    expect(me.page.locator(".status")).to_contain_text("will be lost")
    me.context.set_offline(False)
    assert list(me.stored(wait_for=1).choice) == ["a"]
