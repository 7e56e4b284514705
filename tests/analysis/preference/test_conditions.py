import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from delvelab.analysis import read_ratings
from delvelab.analysis.preference import control_features, estimate_preference, fit_conditions
from delvelab.analysis.preference.controls import control_slopes
from delvelab.errors import UserError


@pytest.mark.parametrize(
    ("file", "estimate", "se"),
    [
        ("delve-study/ratings.csv", 0.1328, 0.119),
        ("pandalm/llama-vs-pythia.csv", -0.568, 0.196),
        ("pandalm/llama-vs-opt.csv", -1.048, 0.225),
    ],
)
def test_published_ratings(reference, file, estimate, se):
    found = estimate_preference(pd.read_csv(reference / file))
    assert (found.estimate, found.se) == pytest.approx((estimate, se), abs=5e-4)


def test_ties_count_half_and_checks_and_blanks_not_at_all():
    ratings = pd.DataFrame(
        {
            "role": ["critical"] * 5 + ["distractor"] * 4 + ["attention"],
            "choice": ["b", "B", "tie", "tie", None, "a", "a", "a", "b", "a"],
        }
    )
    assert estimate_preference(ratings, "chance").share == pytest.approx(0.75)
    assert estimate_preference(ratings).estimate == pytest.approx(2 * np.log(3))


def test_versions_of_one_source_are_one_cluster():
    ratings = pd.DataFrame({"item": range(60), "choice": ["a"] * 20 + ["b"] * 40})
    sets = ratings.assign(item_set=ratings["item"] // 10)
    assert estimate_preference(sets).df == pytest.approx(5)
    assert estimate_preference(sets).p > 0.05 > estimate_preference(ratings).p
    assert estimate_preference(ratings.assign(item_set="")) == estimate_preference(ratings)


def test_a_preference_for_length_alone_vanishes_at_equal_length():
    rng = np.random.default_rng(0)
    a, b = rng.integers(100, 400, 2000), rng.integers(200, 900, 2000)
    chose_b = rng.random(2000) < expit(3 * (b - a) / (b + a))
    ratings = pd.DataFrame({"chars_a": a, "chars_b": b, "choice": np.where(chose_b, "b", "a")})
    controlled = fit_conditions(read_ratings(ratings), ["length"])
    assert estimate_preference(ratings).share > 0.68
    assert controlled.primary("chance").low < 0 < controlled.primary("chance").high
    assert control_slopes(controlled.cells.fit, ["length"])["estimate"][0] == pytest.approx(
        3, abs=0.4
    )


def test_the_features_of_the_controls():
    marked = "# Title\n- one\n2. **two**\n```\n# a comment\n```"
    ratings = pd.DataFrame(
        {"text_a": ["- x", None], "text_b": [marked, ""], "age_a": [1, 2], "age_b": ["4", "1"]}
    )
    features = control_features(
        read_ratings(ratings.assign(choice="a")), ["length", "markdown", "age"]
    )
    assert list(features.columns) == ["length", "headings", "list_items", "bold", "age"]
    length = (len(marked) - 3) / (len(marked) + 3)
    assert features.to_numpy().tolist() == [[length, 1, 1 / 3, 1, 3], [0, 0, 0, 0, -1]]


@pytest.mark.parametrize(
    ("change", "controls", "message"),
    [
        ({"choice": "left"}, [], "choice 'left' is not a, b or tie"),
        ({"choice": ""}, [], "no ratings"),
        ({"role": "distractor"}, [], "no ratings of critical items"),
        ({"criterion": ["x", "y"]}, [], "one criterion"),
        ({}, ["length"], "needs the texts"),
        ({}, ["size"], "not length, markdown or a column"),
        ({"size": ["1", "big"]}, ["size"], "first in row 1: 'big'"),
    ],
)
def test_bad_ratings_are_refused(change, controls, message):
    with pytest.raises(UserError, match=message):
        estimate_preference(
            pd.DataFrame({"choice": ["a", "b"]}).assign(**change), controls=controls
        )
