import numpy as np
import pandas as pd
import pytest

from delvelab.analysis import preference, read_ratings


def measure_agreement(table):
    return preference.measure_agreement(read_ratings(table))


def test_the_crowds_agreement(llmfao):
    found = measure_agreement(llmfao[0])
    assert (found.alpha, found.ordinal_alpha) == pytest.approx((0.2906, 0.2876), abs=1e-4)
    assert found.share == pytest.approx(0.532, abs=5e-4)
    assert 0.1 < found.alpha_low < found.alpha < found.alpha_high < 0.5
    assert len(found.raters) == 124


def test_a_pair_shown_either_way_round_is_one_item(llmfao, turn):
    crowd = llmfao[0]
    found = measure_agreement(turn(crowd, crowd.index % 2 == 0))
    assert found.share == measure_agreement(crowd).share
    assert found.alpha == pytest.approx(0.2906, abs=1e-3)


def test_a_rater_is_compared_with_the_others_and_never_with_themselves():
    ratings = pd.DataFrame(
        {"participant": list("xyzxyzx"), "item": list("1112222"), "choice": list("aabbbba")}
    )
    found = measure_agreement(ratings)
    # On item 2, x answered both ways, and so agrees by half with each of the others.
    assert (found.share, found.pairs, found.alpha) == pytest.approx((3 / 6, 6, 1 / 7))
    assert list(found.raters["agreement"]) == [0.375, 0.5, 0.625]
    assert measure_agreement(ratings[::-1]).alpha == pytest.approx(found.alpha)
    assert measure_agreement(ratings.assign(participant="x")) is None
    assert np.isnan(measure_agreement(ratings.assign(choice="a")).alpha)


def test_strengths_count_in_the_ordinal_alpha_only():
    ratings = pd.DataFrame(
        {"participant": list("xyxy"), "item": list("1122"), "choice": list("aabb")}
    )
    found = measure_agreement(ratings.assign(strength=[1, 2, 2, 1]))
    assert (found.alpha, found.ordinal_alpha) == pytest.approx((1, 0.7))


def test_the_systems_names_do_not_move_alpha():
    random = np.random.default_rng(0)
    pairs = np.array([(0, 1), (0, 2), (1, 2)] * 20).repeat(5, axis=0)
    second_wins = random.random(len(pairs)) < 0.9
    strength = random.integers(1, 3, len(pairs))

    def agreement(names):
        first, second = np.array(names)[pairs].T
        votes = pd.DataFrame({"system_a": np.where(first < second, first, second)})
        votes["system_b"] = np.where(first < second, second, first)
        votes["choice"] = np.where(second_wins == (first < second), "b", "a")
        rated = {"item": votes.index // 5, "participant": votes.index % 5, "strength": strength}
        found = measure_agreement(votes.assign(**rated))
        return found.alpha, found.alpha_low, found.ordinal_alpha, found.share

    alpha, *_, share = ordered = agreement(["bad", "fair", "good"])
    assert ordered == pytest.approx(agreement(["poor", "fair", "good"]))
    assert alpha == pytest.approx(2 * share - 1, abs=0.01)
