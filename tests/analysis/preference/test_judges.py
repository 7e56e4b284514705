import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from delvelab.analysis import preference, read_ratings
from delvelab.errors import UserError


def compare_judge(people, judge):
    none = {"participant": ""} if "participant" not in judge else {}
    return preference.compare_judge(read_ratings(people), read_ratings(judge, columns=none))


def test_gpt4_against_the_crowd_whichever_way_round_it_saw_the_pairs(llmfao, turn):
    crowd, gpt4 = llmfao
    found = compare_judge(crowd, turn(gpt4, gpt4.index % 2 == 0))
    figures = found.agreement.value, found.decisive_agreement.value, found.ceiling.share
    assert figures == pytest.approx((0.415, 0.662, 0.532), abs=5e-4)
    assert found.spearman == pytest.approx(0.731, abs=5e-4)
    gap = found.ranking["score"] - found.ranking["people_score"]
    assert list(found.ranking["difference"]) == pytest.approx(list(gap), abs=1e-6)


def test_planted_biases_for_length_and_position_are_found():
    rng = np.random.default_rng(0)
    items = pd.DataFrame(
        {"item": range(400), "chars_a": 200, "chars_b": rng.integers(100, 900, 400)}
    )
    longer = (items["chars_b"] - 200) / (items["chars_b"] + 200)
    people = items.merge(pd.DataFrame({"participant": range(20)}), how="cross")
    people["choice"] = rng.choice(["a", "b"], len(people))
    choice = np.where(rng.random(400) < expit(4 * longer), "b", "a")
    # In half the items, the model takes whichever text comes first.
    follows = items["item"] % 2 == 0
    orders = {f"choice_{text}_left": np.where(follows, text, choice) for text in "ab"}
    found = compare_judge(people, items[["item"]].assign(choice=choice, **orders))
    assert found.length.people.low < 0 < found.length.people.high
    assert found.length.difference.low < 4 < found.length.difference.high
    assert found.position.share == pytest.approx(0.75)
    assert found.people_position is None
    both = found.preference
    assert both.difference.estimate == pytest.approx(both.model.estimate - both.people.estimate)
    assert both.difference.p < 0.001


def test_ratings_of_other_items_are_refused(llmfao):
    crowd, gpt4 = llmfao
    with pytest.raises(UserError, match="rated none of the people's items"):
        compare_judge(crowd, gpt4.assign(item=gpt4["item"] + 10**6))
    with pytest.raises(UserError, match="more than one pair of systems"):
        compare_judge(crowd, gpt4.assign(item=gpt4["item"] + 1))
