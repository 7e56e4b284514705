"""Each kind of criterion in a real browser: by keyboard, by touch, offline and without script."""

import json

import pytest
from playwright.sync_api import expect

from delvelab.experiment import export_study
from tests.experiment.kinds import LABELS, RANK, SLIDER, WHY, study_of
from tests.experiment.screens import DESKTOP, PHONE, assert_accessible, at_pair, begin
from tests.experiment.sites import Server

SOURCE = "A long article about <b>rivers</b>. " * 250


def talk(row):
    turns = [("user", SOURCE), ("assistant", "Shall I sum it up?"), ("user", row["prompt"])]
    messages = [{"role": role, "content": content} for role, content in turns]
    return {"prompt": json.dumps(messages), "reference": "What an editor wrote."}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = study_of(
        tmp_path_factory.mktemp("kinds") / "study",
        columns=talk,
        texts_per_trial=3,
        criterion=[RANK, LABELS, SLIDER, WHY],
        trials={"critical": 2, "attention": 0, "calibration": 0},
        exclusions={"min_trials": 0},
    )
    with Server(folder) as server:
        yield server


def last_trial(served):
    scores = export_study(served.folder).scores.tail(9).sort_values(["criterion", "place"])
    return scores["rank"].fillna(scores.score).tolist(), set(scores.why)


def test_by_keyboard_offline_with_the_source_in_view(browser, served):
    with browser.new_context(viewport=DESKTOP) as context:
        begin(page := context.new_page(), served.url)
        assert_accessible(page)
        assert page.locator("#prompt .speaker").all_inner_texts() == ["User", "Assistant", "User"]
        expect(page.locator("#prompt")).to_contain_text("<b>rivers</b>")
        expect(page.locator(".reference")).to_contain_text("What an editor wrote.")
        assert page.evaluate("document.documentElement.scrollHeight") < 2500
        context.set_offline(True)
        for position in (1, 2):
            at_pair(page, position)
            assert page.locator("[type=range].unset").count() == 3
            page.focus("#question")
            for rank, clear, true in (("2", "1", "10"), ("1", "3", "99"), ("2", "2", "0")):
                page.keyboard.type(rank + clear + true)
                page.keyboard.press("Tab")
            page.keyboard.type("1 is weak")
            page.keyboard.press("Enter")
            expect(page.locator(".context")).to_be_in_viewport()
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
        expect(page.locator(".status")).to_contain_text("No connection")
        context.set_offline(False)
        expect(page.locator("#age")).to_be_visible()
    assert last_trial(served) == ([1, 3, 2, 2, 1, 2, 10, 99, 0], {"1 is weak"})


@pytest.mark.parametrize("script", [True, False])
def test_by_touch_and_without_script(browser, served, script):
    with browser.new_context(viewport=PHONE, has_touch=True, java_script_enabled=script) as context:
        begin(page := context.new_page(), served.url)
        for place in (1, 2, 3):
            page.tap(f"[name='rank.overall.{place}'][value='{4 - place}']")
            page.tap(f"[name='score.clear.{place}'][value='3']")
            page.click("button.answer")
            expect(page.locator("#count")).to_have_text("Task 1 of 2")
            if script:
                page.locator("[type=range]").nth(place - 1).tap()
            else:
                page.fill(f"[name='score.true.{place}']", "50")
        page.fill("textarea", "Typed")
        if script:
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            page.reload()
            at_pair(page, 1)
        page.click("button.answer")
        at_pair(page, 2)
        expect(page.locator("textarea")).to_have_value("")
        expect(page.locator("#delivery-status")).to_be_empty()
        page.wait_for_load_state("networkidle")
    assert last_trial(served) == ([3, 3, 3, 3, 2, 1, 50, 50, 50], {"Typed"})


def test_spaces_do_not_answer_a_required_comment(browser, tmp_path):
    folder = study_of(
        tmp_path / "study",
        texts_per_trial=1,
        criterion=[LABELS, WHY | {"required": True}],
        trials={"critical": 2, "attention": 0, "calibration": 0},
        exclusions={"min_trials": 0},
    )
    with Server(folder) as server, browser.new_context(viewport=DESKTOP) as context:
        begin(page := context.new_page(), server.url)
        at_pair(page, 1)
        page.check("[type=radio] >> nth=0")
        page.fill("textarea", " \n\x85 ")
        page.click("button.answer")
        expect(page.locator("textarea:invalid")).to_be_focused()
        page.fill("textarea", "A reason")
        page.click("button.answer")
        at_pair(page, 2)
