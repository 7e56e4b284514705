"""Who sees what."""

import random
from collections import Counter

import pytest
from hypothesis import given, strategies as st

from delvelab.study.assignment import Assignment, Tally, arm_counter, counters
from delvelab.study.items import Item
from delvelab.study.outputs import Output
from delvelab.study.settings import StudySettings, Trials

NO_TRIALS = dict.fromkeys(Trials().by_role, 0)


def item(name, condition="critical", role="critical", item_set=""):
    return Item(str(name), role, condition, ("a", "b"), item_set=str(item_set))


def square(sets, conditions):
    return [item(f"{s}{c}", c, item_set=s) for s in range(sets) for c in conditions]


def outputs(systems, prompts):
    return [Output(f"s{s}", str(p), "", f"{s} {p}") for s in range(systems) for p in range(prompts)]


def assignment(items, texts=(), arms=(), **trials):
    return Assignment(StudySettings(trials=NO_TRIALS | trials, arm=arms), items, texts)


def usable_plans(rule, people, seed=0, lost=0.0):
    """Yield the plans that count, of people of whom the share `lost` is excluded."""
    tally, rng = Tally(), random.Random(seed)
    for _ in range(people):
        plan = rule.draw(tally, rng)
        if rng.random() >= lost:
            tally.add([arm_counter(plan.arm)])
            for trial in plan.trials:
                tally.add(counters(trial.item, plan.arm) if trial.role != "practice" else [])
            yield plan


def spread(counts, keys):
    return max(counts[key] for key in keys) - min(counts[key] for key in keys)


@given(st.lists(st.integers(1, 20), min_size=1, max_size=4), st.data(), st.integers())
def test_plans_keep_items_level_and_spread_over_conditions(sizes, data, seed):
    wanted = data.draw(st.integers(1, sum(sizes)))
    items = [item((c, n), str(c)) for c, size in enumerate(sizes) for n in range(size)]
    ratings = Counter()
    for plan in usable_plans(assignment(items, critical=wanted), 40, seed):
        assert len({trial.item.item for trial in plan.trials}) == wanted
        shown = Counter(trial.item.condition for trial in plan.trials)
        for condition, size in enumerate(sizes):
            assert abs(shown[str(condition)] - wanted * size / len(items)) < 1
        ratings.update(trial.item.item for trial in plan.trials)
        assert spread(ratings, [i.item for i in items]) <= 1


def test_practice_and_calibration_come_first_and_the_rest_is_random():
    items = [item((role, n), role, role) for role in NO_TRIALS for n in range(12)]
    plans = list(usable_plans(Assignment(StudySettings(trials={"practice": 2}), items), 500))
    for plan in plans:
        assert [trial.role for trial in plan.trials[:3]] == ["practice", "practice", "calibration"]
        assert len({trial.item.item for trial in plan.trials}) == 22
    trials = [(place, trial) for plan in plans for place, trial in enumerate(plan.trials)]
    assert sum(trial.order == "ab" for _, trial in trials) == pytest.approx(5500, abs=160)
    places = [place for place, trial in trials if trial.role == "critical"]
    assert sum(places) / len(places) == pytest.approx(12, abs=0.3)


@given(st.integers(2, 12), st.integers(2, 4), st.data(), st.integers())
def test_a_latin_square_is_level_within_people_and_sets(sets, versions, data, seed):
    conditions, wanted = "wxyz"[:versions], data.draw(st.integers(1, sets))
    items, ratings = square(sets, conditions), Counter()
    for plan in usable_plans(assignment(items, critical=wanted), 40, seed, lost=0.2):
        assert len({trial.item.item_set for trial in plan.trials}) == wanted
        assert spread(Counter(trial.item.condition for trial in plan.trials), conditions) <= 1
        ratings.update(trial.item.item for trial in plan.trials)
    assert spread(ratings, [i.item for i in items]) <= 2


def test_a_full_latin_square_is_exactly_level_after_each_round():
    items = square(18, "xyz")
    plans = usable_plans(assignment(items, critical=18), 60)
    assert set(Counter(t.item.item for plan in plans for t in plan.trials).values()) == {20}


def test_sets_hold_across_roles_and_where_versions_are_missing():
    items = [*square(6, "x"), item("0y", "y", item_set=0)]
    items += [item(f"d{s}", "distractor", "distractor", s) for s in range(3, 9)]
    rule = assignment(items, critical=4, distractor=3)
    assert not list(rule.shortages())
    for plan in usable_plans(rule, 50):
        assert len({trial.item.item_set for trial in plan.trials}) == 7
    [shortage] = assignment(items, critical=4, distractor=4).shortages()
    assert "too few distractor items: the design needs 4, and there are 3, as nobody" in shortage


def test_arms_are_level_among_usable_people_and_keep_to_their_conditions():
    arms = [{"name": "one", "conditions": ["x"]}, {"name": "two"}, {"name": "three"}]
    plans = list(usable_plans(assignment(square(6, "xy"), arms=arms, critical=6), 90, lost=0.3))
    assert spread(Counter(plan.arm for plan in plans), ["one", "two", "three"]) <= 1
    seen = Counter((plan.arm, t.item.item) for plan in plans for t in plan.trials)
    assert {name[-1] for arm, name in seen if arm == "one"} == {"x"}
    assert spread(seen, [("two", i.item) for i in square(6, "xy")]) <= 1


@pytest.mark.parametrize(("systems", "prompts", "wanted"), [(4, 10, 10), (4, 60, 7), (20, 13, 9)])
def test_pairs_of_systems_and_prompts_fill_evenly(systems, prompts, wanted):
    rule = assignment(
        [], outputs(systems, prompts), critical=wanted, practice=int(wanted < prompts)
    )
    pairs, sets, cells = Counter(), Counter(), Counter()
    for plan in usable_plans(rule, 80, lost=0.2):
        assert len({trial.item.item_set for trial in plan.trials}) == len(plan.trials)
        for rated in (trial.item for trial in plan.trials if trial.role == "critical"):
            pairs[rated.system_a, rated.system_b] += 1
            sets[rated.item_set] += 1
            cells[rated.system_a, rated.system_b, rated.item_set] += 1
    names = rule.pairings.sets
    assert spread(pairs, rule.pairings.pairs) <= 1
    assert spread(sets, names) <= 2
    assert spread(cells, [(*pair, name) for pair in pairs for name in names]) <= 3


def test_identical_and_missing_outputs_are_never_paired():
    texts = [Output(s, "1", "", text) for s, text in zip("abc", "xxy", strict=True)]
    texts += [Output("a", "2", "", "x"), Output("b", "2", "", "y"), Output("c", "3", "", "z")]
    rule = assignment([], texts, critical=2)
    shown = {trial.item.item for plan in usable_plans(rule, 10) for trial in plan.trials}
    assert shown == {"1: a | c", "1: b | c", "2: a | b"}
    [shortage] = assignment([], texts, critical=3).shortages()
    assert "too few prompts: the design needs 3, and there are 2" in shortage
