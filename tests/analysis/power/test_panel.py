"""Planning the items for a given panel."""

import json
from collections import Counter

import numpy as np
import pytest

from benchmarks.panel_error_rates import error_rates
from delvelab.analysis.power import Design, Preference, read_design, simulate_power
from delvelab.analysis.power.approximation import ceiling, size_for
from delvelab.analysis.power.schedule import schedule_of
from delvelab.study.settings import StudySettings
from tests.analysis.power.test_kinds import MARKED, SCORED
from tests.experiment.kinds import study_of

QUICK = ["--simulations", 60, "--workers", 1]
THESE = {"population": "these raters"}
KINDS = {"pairs": {}, **SCORED, "a forced choice": MARKED["a forced choice"]}


def panel(tmp_path, **settings):
    settings = {"recruitment": "panel", "ratings_per_item": 3} | settings
    return study_of(tmp_path / "study", "abcd", **settings)


def test_raters_share_the_work_as_the_settings_say(tmp_path):
    design = read_design(panel(tmp_path, focus=["c"]))
    schedule = schedule_of(design, 0)
    items = [schedule.shown[index][0] for index in schedule.which]
    assert all("c" in item.systems for item in items)
    assert set(Counter(item.item for item in items).values()) == {3}
    assert len({*zip(schedule.which, schedule.answers.people, strict=True)}) == 12 * 3 * 3
    assert (design.compared[:2], design.comparisons) == (["c", "a"], 3)

    found = simulate_power(design.changed(minutes=30, hourly_pay=40), Preference(), 1)
    assert (found.trials, found.hours, found.cost) == pytest.approx((21.6, 1.8, 360))


@pytest.mark.parametrize("population", [{}, THESE], ids=["raters like these", "these raters"])
@pytest.mark.parametrize("settings", KINDS.values(), ids=KINDS)
def test_the_formula_finds_the_prompts(tmp_path, settings, population):
    design = read_design(panel(tmp_path, focus=["b", "c"], **settings, **population))
    preference = Preference(6 if design.chance else 10, 0.5, 0.8 if population else 0.1)
    design = design.with_items(size_for(0.7, design, preference))
    assert 0.5 < simulate_power(design, preference, 100).power < 0.9


@pytest.mark.parametrize("arms", [[], [{"name": "x"}, {"name": "y"}]], ids=["primary", "arms"])
def test_these_raters_tastes_are_part_of_the_truth(arms):
    settings = StudySettings(recruitment="panel", arm=arms, **THESE)
    design = Design((150,), 0, 10, 0, 7, settings=settings, test="arms" if arms else None)
    assert schedule_of(design, 0).taste.sample(np.random.default_rng(0)).std() > 0.1
    assert simulate_power(design, Preference(0, 0.3, 2), 300).power < 0.08


def test_the_ceiling_is_the_power_with_very_many_items():
    design = Design((1000,), 0, 100, 0, 5, settings=StudySettings(recruitment="panel"))
    preference = Preference(15, 0.3, 0.5)
    assert size_for(0.8, design, preference) == np.inf
    found = simulate_power(design, preference, 300).power
    assert ceiling(design, preference) == pytest.approx(found, abs=0.08)


def test_the_command_finds_prompts_for_the_given_raters(cli, tmp_path):
    study, out = panel(tmp_path, focus=["a"], **THESE), tmp_path / "power"
    printed = cli("power", study, "--raters", 4, "--effect", 15, "--out", out, *QUICK).output
    found = json.loads((out / "power.json").read_text())["smallest"]
    assert (found["participants"], found["kept"]) == (4, 4)
    assert found["power"] >= 0.8
    assert found["ratings_each"] == found["items"] * 3 * 3 / 4
    assert f"4 raters, {found['items']} prompts, {found['ratings_each']:.0f} ratings" in printed


def test_too_few_raters_are_told_what_would_do(cli, tmp_path):
    options = ["--raters", 3, "--effect", 20, "--taste-sd", 0.7, "--json", *QUICK]
    found = json.loads(cli("power", panel(tmp_path, focus=["a"]), *options).stdout)
    raters, notes = found["smallest"]["participants"], " ".join(found["notes"])
    assert raters > 3
    assert "No number of prompts is enough for 3 raters" in notes
    assert f"{raters} raters would do" in notes
    assert 'population = "these raters"' in notes


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({}, [], "Say how many raters"),
        ({}, ["--raters", 1], "at least 2 raters"),
        ({}, ["--raters", 5, "--cheapest"], "smallest design is its cheapest"),
        (SCORED["one text's label"] | {"focus": ["a"]}, ["--raters", 5], "name at least 2"),
    ],
)
def test_what_cannot_be_planned_is_refused(cli, tmp_path, settings, options, message):
    assert message in cli("power", panel(tmp_path, **settings), *options, status=2).output


def test_a_returning_rater_must_be_one_cluster():
    one_each, anew, own_truth, _ = error_rates(1.0, 3, 200)
    assert max(one_each, own_truth) < 0.1
    assert anew > 0.25
