"""A participant's way through the study, over HTTP."""

import html
import re

import pytest

from delvelab.experiment.runs.moderation import erase, mark_test
from delvelab.experiment.storage.records import IDLE_S
from delvelab.experiment.storage.state import write_state

on_both_databases = pytest.mark.usefixtures("either_database")

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile/15E148 Safari/604.1"


def begun(site, number=1):
    person = site.participant(number)
    person.begin()
    return person


def press(site, person, position, side="left"):
    form = {"position": position, "choice": side}
    return site.client.post(f"{person.address}/choice", data=form, follow_redirects=True)


def queue(site, person, *times, start=1):
    answers = [{"position": at, "choice": "left", "ms": ms} for at, ms in enumerate(times, start)]
    return site.client.post(f"{person.address}/answers", json={"answers": answers}).json


@on_both_databases
def test_a_run_has_the_designed_trials_and_ends_with_the_code(site):
    page = site.participant(1).take_study(questionnaire={"age": "٣١", "gender": "Woman"})
    export = site.export()
    assert f"complete?cc={site.study.settings.codes.completed}" in page
    assert export.ratings.role.value_counts().to_dict() == site.study.settings.trials.by_role
    assert export.ratings.role[0] == "calibration"
    assert export.ratings.item.is_unique
    assert export.ratings.passed.dropna().tolist() == [True] * 5
    assert export.participants.loc[0, ["age", "gender"]].tolist() == ["31", "Woman"]


@on_both_databases
def test_the_first_answer_stands_and_none_can_be_skipped(site):
    person = begun(site)
    for position, side in [(1, "left"), (1, "right"), (3, "right"), (0, "right"), (2, "middle")]:
        assert "Pair 2 of 20" in press(site, person, position, side).text
    [stored] = site.people()
    assert [side for trial in stored.run.trials for side in trial.as_shown] == ["left"]


@on_both_databases
def test_no_step_can_be_taken_early_or_again(site):
    address = site.client.get(site.participant(1).link).location
    for early in ("start", "questionnaire"):
        assert "I agree" in site.client.post(f"{address}/{early}", follow_redirects=True).text
    person = begun(site)
    plan = site.people()[0].run.trials
    for late in ("consent", "start", "questionnaire"):
        assert site.client.get(f"{address}/{late}").location == address
        assert site.client.post(f"{address}/{late}", data={"consent": "no"}).location == address
        page = site.client.get(address).text
        assert "Pair 1 of 20" in page
        assert site.study.settings.codes.completed not in page
    assert site.people()[0].run.trials == plan
    person.answer(20, 20)
    for age in ("30", "40"):
        assert site.study.settings.codes.completed in person.finish({"age": age})
    assert site.people()[0].questionnaire == {"age": "30"}


@on_both_databases
def test_the_same_link_resumes_after_a_restart_and_a_long_pause(open_site):
    site = open_site()
    person = begun(site)
    person.answer(7)
    before = site.client.get(person.address).text
    site.clock.now += 3 * IDLE_S
    site = open_site()
    after = site.client.get(person.link, follow_redirects=True).text
    assert len(shown := re.findall('class="text plain">(.*)', before)) == 3
    assert re.findall('class="text plain">(.*)', after) == shown
    assert "Pair 8 of 20" in after


@on_both_databases
def test_another_submission_gets_neither_a_second_run_nor_the_first(site):
    person = begun(site)
    reply = site.client.get(person.link.replace("session1", "other"))
    assert reply.status_code == 403
    assert "only once" in reply.text
    assert person.address not in reply.text
    assert len(site.people()) == 1


@on_both_databases
def test_refusing_consent_stores_no_answers_and_has_its_own_code(site):
    person = site.participant(1)
    person.address = site.client.get(person.link).location
    site.client.post(f"{person.address}/consent", data={"consent": "no"})
    page = site.client.get(person.address).text
    codes = site.study.settings.codes
    assert codes.no_consent in page
    assert codes.completed not in page
    assert "It does not complete the study" in page
    assert "Thank you" not in page
    assert queue(site, person, 9000)["answered"] == 0
    assert site.export().participants.empty


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/?PROLIFIC_PID=a&STUDY_ID=b",
        "/?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
        "/?PROLIFIC_PID=a%00b&STUDY_ID=b&SESSION_ID=c",
        "/run/unknown",
        "/run/a%00b/pairs",
        "/preview/guess",
    ],
)
@on_both_databases
def test_a_bad_link_makes_no_run(site, path):
    reply = site.client.get(path)
    assert reply.status_code in (400, 404)
    assert "This link is incomplete" in reply.text
    assert site.people() == []


def test_nothing_sent_to_the_browser_names_an_item(site):
    person = begun(site)
    pairs = site.client.get(f"{person.address}/pairs").json
    assert [set(pair) for pair in pairs] == [
        {"position", "prompt", "left", "right", "minimum_ms"}
    ] * 20
    shells = set()
    for pair in pairs:
        page = html.unescape(site.client.get(person.address).text)
        page = page.replace(pair["left"], "").replace(pair["right"], "")
        shells.add(re.sub(r"[\d.]+", "", page))
        site.clock.now += 60
        press(site, person, pair["position"])
    assert len(shells) == 1


def test_without_script_the_time_is_the_servers_and_a_reload_keeps_it(site):
    person = begun(site)
    site.clock.now += 40
    site.client.get(person.address)
    site.clock.now += 1
    assert 'class="notice" hidden>That was very fast' in press(site, person, 1).text
    site.clock.now += 1
    assert 'class="notice" >That was very fast' in press(site, person, 2).text
    assert site.export().ratings.rt_ms.tolist() == [41_000, 1_000]


@on_both_databases
def test_browser_times_are_kept_in_a_burst_and_bounded_in_total(site):
    person = begun(site)
    site.clock.now += 60
    assert queue(site, person, 20_000, 15_000)["elapsed_ms"] == 25_000
    queue(site, person, 15_000, 99_000, 99_000, start=3)
    export = site.export()
    assert export.ratings.rt_ms.tolist() == [20_000, 15_000, 15_000, 10_000, 0]
    assert export.participants.clock_ahead[0]


@on_both_databases
def test_the_cap_counts_those_finished_or_present(open_site):
    site = open_site(max_participants=2)
    site.participant(1).take_study(20)
    idler = begun(site, 2)
    assert "not taking new participants" in site.client.get(site.participant(3).link).text
    site.clock.now += IDLE_S + 1
    site.participant(3).take_study(20)
    idler.answer(20, 20)
    assert site.study.settings.codes.completed in idler.finish()


@on_both_databases
def test_open_entry_needs_no_ids_and_crawlers_take_no_place(open_site):
    site = open_site(recruitment="open", max_participants=1, questionnaire=[])
    waiting = [site.client.get("/").location for _ in range(3)]
    page = site.participant(1).take_study()
    assert "All your answers are saved" in page
    assert "prolific" not in page.lower()
    assert site.client.post(f"{waiting[0]}/consent", data={"consent": "yes"}).status_code == 403
    assert site.export().prolific_ids.empty


def test_a_wrong_device_gets_its_code_and_may_come_back_on_another(open_site):
    site = open_site(devices=["desktop"])
    link = site.participant(1).link
    page = site.client.get(link, headers={"User-Agent": IPHONE}).text
    assert site.study.settings.codes.incompatible_device in page
    assert "It works on: a computer." in page
    assert site.client.get(link).status_code == 303


def test_the_device_rule_holds_until_the_last_pair(open_site):
    site = open_site(devices=["desktop"])
    person, phone = begun(site), {"headers": {"User-Agent": IPHONE}, "follow_redirects": True}
    for path in (person.link, person.address):
        assert "another device" in site.client.get(path, **phone).text
    person.answer(20, 20)
    assert "A few questions" in site.client.get(person.link, **phone).text


@on_both_databases
def test_questions_may_have_any_name_and_long_answers_in_any_script(open_site):
    names = ["consent", "position", "choice", *(f"q{number}" for number in range(47))]
    site = open_site(questionnaire=[{"name": n, "label": n, "kind": "comment"} for n in names])
    answers = dict.fromkeys(names, "語" * 2_000) | {"consent": "yes", "choice": "one\r\ntwo"}
    assert "All your answers are saved" in site.participant(1).take_study(20, answers)
    assert site.people()[0].questionnaire == answers | {"choice": "one\ntwo"}


def test_a_queue_is_stored_up_to_an_answer_that_is_not_valid(site):
    person = begun(site)
    sent = [{"position": at, "choice": c} for at, c in enumerate(["left", "up", "left"], 1)]
    assert site.client.post(f"{person.address}/answers", json={"answers": sent}).status_code == 400
    assert site.people()[0].run.answered == 1


@on_both_databases
def test_closing_entry_stops_someone_who_sat_on_the_consent_page(site):
    old = site.client.get(site.participant(1).link).location
    site.clock.now += 3 * IDLE_S
    site.client.get(old)
    reading = site.client.get(site.participant(2).link).location
    with site.database.writing() as connection:
        write_state(connection, entry="closed")
    site.clock.now += 600
    replies = [site.client.post(f"{at}/consent", data={"consent": "yes"}) for at in (old, reading)]
    assert [reply.status_code for reply in replies] == [403, 303]


@on_both_databases
def test_an_erased_person_cannot_take_part_again_but_an_erased_test_can(site):
    for number in (1, 2):
        site.participant(number).take_study(20)
    real, test = site.people()
    mark_test(site.database, site.study.settings.exclusions, test.participant, True)
    for person in (real, test):
        erase(site.database, person.participant)
    again = site.client.get(site.participant(1).link.replace("session1", "later"))
    assert (again.status_code, site.people()) == (403, [])
    assert site.client.get(site.participant(2).link).status_code == 303


def test_refusing_consent_off_prolific_has_a_way_back(open_site):
    site = open_site(recruitment="link")
    address = site.client.get("/?id=ann+2@example.org").location
    page = site.client.post(f"{address}/consent", data={"consent": "no"}, follow_redirects=True)
    assert "You can close this page" in page.text and "Back to the consent form" in page.text
    assert "I agree" in site.client.post(f"{address}/reconsider", follow_redirects=True).text
    assert site.client.get("/?id=ann%2B2@example.org").location == address
    assert site.people()[0].external_id == "ann+2@example.org"


def test_each_arm_has_its_instructions_and_the_debrief_comes_last(open_site, study):
    (study / "debrief.md").write_text("## What it was about\n\n<b>Words</b>", "utf-8")
    site = open_site(arm=[{"name": "warned", "instructions": "*Beware*"}, {"name": "control"}])
    pages = {}
    for number in (1, 2):
        address = site.client.get(site.participant(number).link).location
        site.client.post(f"{address}/consent", data={"consent": "yes"})
        pages[site.people()[-1].arm] = site.client.get(address).text
    assert "<em>Beware</em>" in pages["warned"]
    assert "How it works" in pages["control"]
    assert not re.search("warned|control|What it was", "".join(pages.values()))
    last = site.participant(3).take_study(20)
    assert last.index("<h2>What it was about") < last.index(site.study.settings.codes.completed)
    assert "&lt;b&gt;Words" in last


@pytest.mark.parametrize("points", range(2, 8))
def test_a_scale_takes_its_own_options_and_no_others(open_site, points):
    site = open_site(points=points)
    person = begun(site)
    offered = re.findall(r'name="choice" value="(\w+)"', site.client.get(person.address).text)
    values = {"left3": -3, "left2": -2, "left": -1, "tie": 0, "right": 1, "right2": 2, "right3": 3}
    assert len(offered) == points
    for other in values.keys() - offered:
        assert "Pair 1 of" in press(site, person, 1, other).text
    for position, option in enumerate(offered, 1):
        press(site, person, position, option)
    trials = site.people()[0].run.trials[:points]
    by_side = [trial.responses[0].value * (1 if trial.order == "ab" else -1) for trial in trials]
    assert by_side == [values[option] for option in offered] == sorted(by_side)


def test_replies_are_locked_down(site):
    reply = site.client.get(begun(site).address)
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert "unsafe" not in reply.headers["Content-Security-Policy"]
    assert reply.headers["Referrer-Policy"] == "no-referrer"
    assert reply.headers["Cache-Control"] == "no-store"
    assert "Set-Cookie" not in reply.headers
    assert 'translate="no"' in reply.text


def test_oversized_and_malformed_requests_store_nothing(site):
    answers = f"{begun(site).address}/answers"
    too_long = site.client.post(answers, data=b" " * 300_000)
    assert (too_long.status_code, "no longer valid" in too_long.text) == (413, False)
    for body in (b"", b"[]", b'{"answers": [{"position": 1, "choice": "left", "ms": -1}]}'):
        assert site.client.post(answers, data=body).status_code == 400
    assert site.export().ratings.empty
    assert site.client.get("/health").json == {"status": "ok"}
