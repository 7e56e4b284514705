from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from delvelab.analysis import read_ratings
from delvelab.analysis.power import Design, Preference, analyze_power, simulate_power
from delvelab.analysis.power.approximation import ceiling, size_for
from delvelab.analysis.power.bank import BankOutline
from delvelab.analysis.power.pilot import usual_preference
from delvelab.analysis.power.schedule import schedule_of
from delvelab.analysis.power.spreads import estimate_spreads
from delvelab.study.items import Item
from delvelab.study.settings import Arm, StudySettings

SMALL = Design(participants=50)
VERSIONS = [Item(f"{s}{c}", "critical", c, item_set=str(s)) for s in range(12) for c in "xyz"]
SQUARE = Design(critical_trials=12, distractor_trials=0, bank=BankOutline.of(VERSIONS))
ARMS = StudySettings(arm=(Arm(name="both"), Arm(name="first", conditions=("condition 1",))))
SYSTEMS = Design((30,), 0, 10, 0, points=3, systems=4, test="systems")
KINDS = {
    "the paper's": Design(),
    "graded, against chance": Design((20,), 0, 20, 0, points=5),
    "item sets": SQUARE,
    "conditions": replace(SQUARE, test="conditions"),
    "arms": Design(settings=ARMS, test="arms"),
    "systems": SYSTEMS,
}


def test_plans_are_the_live_studys():
    schedule = schedule_of(Design(participants=75), 1)
    assert set(np.bincount(schedule.ratings.raters)) == {15}
    assert sorted(np.bincount(schedule.which)) == [10] * 30 + [20] * 30


@pytest.mark.parametrize("design", KINDS.values(), ids=KINDS)
def test_the_contrast_measures_the_planted_effect(design):
    schedule = schedule_of(replace(design, participants=30), 1)
    leans = schedule.leans(Preference(10)).ravel()
    information = schedule.matrix.information(np.ones(len(leans)))[0]
    coefficients = np.linalg.pinv(information) @ schedule.matrix.sums(leans)[0]
    assert abs(schedule.contrast @ coefficients) == pytest.approx(np.log(60 / 40), abs=0.005)


@pytest.mark.parametrize("design", KINDS.values(), ids=KINDS)
def test_simulation_agrees_with_the_formula_and_holds_its_level(design):
    preference = Preference(effect=-12, item_sd=0.3)
    design = replace(design, participants=size_for(0.7, design, preference))
    assert simulate_power(design, preference, 200).power == pytest.approx(0.68, abs=0.1)
    null = simulate_power(design, replace(preference, effect=0), 200)
    assert 0.01 <= null.power <= 0.085 and not null.failed


def test_a_rankings_intervals_narrow_with_more_prompts_and_people():
    preference = Preference(item_sd=0.7)
    few = simulate_power(replace(SYSTEMS, participants=20), preference, 5)
    many = simulate_power(replace(SYSTEMS, participants=80).with_items(120), preference, 5)
    assert few.width / many.width == pytest.approx(2, abs=0.5)


def test_the_seed_alone_decides():
    preference = Preference(8)
    once = simulate_power(SMALL, preference, 160, seed=1)
    assert once == simulate_power(SMALL, preference, 160, seed=1, workers=2)
    assert once != simulate_power(SMALL, preference, 160, seed=2)


def test_too_few_items_cannot_be_made_up_for():
    design, preference = Design((4,), 0, 4, 0, participants=60), Preference(15, item_sd=0.8)
    analysis = analyze_power(design, preference, 100, participants=[60], items=[4])
    crowd = simulate_power(replace(design, participants=500), preference, 200)
    assert analysis.ceiling == ceiling(design, preference) == pytest.approx(crowd.power, abs=0.07)
    assert "More participants cannot help: there are too few items" in analysis.notes[0]
    assert analysis.smallest.design.items > 4
    assert analysis.smallest.power >= 0.8


def test_the_usual_spreads_are_those_of_real_votes(reference):
    votes = pd.read_csv(reference / "llmfao/crowd-comparisons.csv").replace(
        {"winner": {"left": "a", "right": "b"}}
    )
    ours = {"worker": "participant", "id": "item", "prompt": "item_set", "winner": "choice"}
    votes = votes.rename(columns=ours | {"left": "system_a", "right": "system_b"})
    usual = usual_preference(SYSTEMS)
    spreads = estimate_spreads(read_ratings(votes))
    assert spreads == pytest.approx((usual.item_sd, usual.taste_sd), abs=0.05)
