"""The simulated participants' choices have the planted means and spreads."""

import random
from dataclasses import replace

import numpy as np
import pytest

from delvelab.errors import UserError
from delvelab.study.items import Item
from delvelab.study.outputs import Output, drawn_item
from delvelab.study.settings import StudySettings
from delvelab.study.simulated import Population, Preference, Rater

ITEM = Item("1", "critical", "formal", ("a", "b"))


@pytest.mark.parametrize("points", [2, 3, 7])
def test_ties_and_strengths_leave_the_planted_share(points):
    people, rng = Population(Preference(20, 0, 0, tie_rate=0.4), seed=1), random.Random(1)
    answers = np.array([Rater(people, 0, rng).compare(ITEM, points) for _ in range(3000)])
    assert len(set(answers)) == points
    assert (1 - np.sign(answers).mean()) / 2 == pytest.approx(0.7, abs=0.025)
    assert (answers == 0).mean() == pytest.approx(points % 2 * 0.4 * 4 * 0.7 * 0.3, abs=0.025)


def test_effects_add_up_by_condition_and_arm():
    preference = Preference(5, effects={"formal": 10, "warned": -20, "formal:warned": 30})
    share = {arm: 1 / (1 + np.exp(preference.lean(ITEM, arm))) for arm in ("plain", "warned")}
    assert share == pytest.approx({"plain": 0.65, "warned": 0.75})
    assert preference.lean(replace(ITEM, role="distractor"), "warned") == 0
    with pytest.raises(UserError, match="nothing named formal:warned, warned"):
        preference.for_study(StudySettings(), [ITEM])


def test_unnamed_systems_are_spaced_in_alphabetical_order():
    outputs = [Output(name, "1", "", name) for name in "cab"]
    preference = Preference(10).for_study(StudySettings(), [], outputs)
    assert preference.effects == {"a": 10, "b": 0, "c": -10}
    assert preference.lean(drawn_item(outputs[1:])) == pytest.approx(np.log(40 / 60))
