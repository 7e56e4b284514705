import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from pytest import approx
from scipy import stats

from delvelab.analysis import analyze, finding
from delvelab.analysis.sections.published import chi_square
from delvelab.study.settings import StudySettings
from tests.analysis.studies import planted, simulated_ratings, tables_of, text_of


@pytest.mark.parametrize(("effect", "text"), [(15, "a"), (-15, "b")])
@pytest.mark.parametrize("distractor", [10, 0])
def test_a_planted_preference_is_recovered_and_named(effect, text, distractor):
    results = analyze(simulated_ratings(200, effect=effect, distractor=distractor))
    low, high = results.primary.interval()
    assert low < np.log((50 - effect) / (50 + effect)) < high
    assert finding(results).startswith(f"Participants preferred text {text}, choosing it")
    assert ("on distractors" if distractor else "against 50%") in finding(results)
    assert "focal" not in finding(results) + results.methods
    shares = results.conditions
    assert list(shares["estimate"]) == approx(list(shares["share_a"]), abs=0.02)
    assert ((shares["low"] < shares["estimate"]) & (shares["estimate"] < shares["high"])).all()
    baseline = "distractor" if distractor else "50%"
    assert list(results.comparisons["against"]) == [baseline, baseline, "late"]
    assert list(results.comparisons["estimate"][:2]) == approx(
        [results.primary.estimate] * 2, abs=0.2
    )


def test_texts_can_be_described(ratings):
    results = analyze(ratings, text_a="by model A", text_b="by model B")
    assert "preferred text a (by model A)" in finding(results)


@given(st.lists(st.integers(1, 40), min_size=4, max_size=4))
def test_chi_square_is_scipys(counts):
    kept = pd.DataFrame(
        {"critical": np.repeat([0, 0, 1, 1], counts), "rating": np.repeat([0, 1, 0, 1], counts)}
    )
    ours, known = chi_square(kept), stats.chi2_contingency(np.reshape(counts, (2, 2)))
    assert (ours.statistic, ours.p) == approx((known.statistic, known.pvalue))


def test_chi_square_without_distractors_is_rs_prop_test():
    ours = chi_square(pd.DataFrame({"critical": 1, "rating": [1] * 60 + [0] * 40}))
    assert (ours.statistic, ours.p) == approx((3.61, 0.05743), abs=1e-5)


def test_items_are_robust_marginal_or_tied():
    chose_a = {"9": 15, "10": 13, "11": 10, "12": 5}
    rows = [(n, item, "ab"[n >= k]) for item, k in chose_a.items() for n in range(20)]
    table = pd.DataFrame(rows, columns=["participant", "item", "choice"])
    items = analyze(table, exclusions=False).items
    assert list(items["item"]) == list(chose_a)
    assert list(items["preference"]) == ["robust", "marginal", "tie", "robust"]
    assert list(items["preferred"]) == ["a", "a", "neither", "b"]
    known = stats.binomtest(15, 20).proportion_ci(method="wilson")
    assert (items["low"][0], items["high"][0]) == approx(tuple(known))
    assert analyze(table, exclusions=False, item_level=0.68).items["preference"][1] == "robust"


def test_side_bias_and_drift_are_found_where_planted():
    table = simulated_ratings(150, effect=0)
    plain = analyze(table)
    assert "no reliable side bias" in text_of(plain)
    assert "did not reliably change" in text_of(plain)
    lazy = table.index % 3 == 0
    leaning = analyze(table.assign(choice=table["choice"].mask(lazy, table["left"])))
    assert "leaned to the left" in text_of(leaning)
    tired = table.assign(choice=table["choice"].mask(lazy & (table["position"] > 12), "b"))
    assert "drifted towards text b" in text_of(analyze(tired))


def people():
    table = pd.DataFrame({"participant": [f"p{n + 1:03}" for n in range(60)]})
    return table.assign(
        age=["20", "30", ""] * 19 + ["20", "30", "99"],
        first_languages=["Hindi", "hindi"] * 29 + ["I am Jo of Leeds", ""],
        prolific_pid=[f"id{n}" for n in range(60)],
    )


def test_demographics_cover_the_analysed_and_leave_out_what_identifies(ratings):
    ratings.loc[(ratings["participant"] == "p060") & (ratings["role"] == "attention"), "passed"] = (
        "false"
    )
    results = analyze(ratings, participants=people(), settings=StudySettings())
    age, languages = results.demographics
    assert (age["answered"], age["mean"], age["max"]) == (40, 25, 30)
    assert (languages["answered"], languages["counts"]) == (59, {"Hindi": 58})
    assert "The 40 who gave their age were 25.0 years old" in results.methods
    assert "failed an attention check (n = 1)" in results.methods
    assert (
        "295 ratings of 30 critical items and 590 ratings of 30 distractor items by 59"
        in results.methods
    )


def test_a_formula_may_use_the_questionnaire_and_gives_the_primary_test(ratings):
    results = analyze(
        ratings, participants=people(), formula="rating ~ condition * age + (1 | item)"
    )
    assert results.main is results.logistic
    assert results.logistic.n == results.primary.ratings == 41 * 15
    assert "the comparison is made at the mean of age." in finding(results)


@pytest.mark.parametrize(
    "fixed",
    ["rating ~ position", "rating ~ critical", "rating ~ condition + critical", "left ~ condition"],
)
def test_a_formula_without_condition_means_leaves_the_primary_test_alone(ratings, fixed):
    results = analyze(ratings, formula=f"{fixed} + (1 | item)")
    assert results.logistic.formula.startswith(fixed)
    assert results.primary == analyze(ratings).primary
    assert "primary test does not use your formula" in results.notes[-1]


def length_only():
    """Raters like the longer text and nothing else, and text a is mostly the longer."""
    table = planted({"critical": 0.5}, 40, 60, item_sd=0.1)
    random = np.random.default_rng(3)
    lengths = random.integers(150, 700, 60)[table["item"]]
    table = table.assign(text_a=["x" * n for n in lengths], text_b="y" * 200)
    chance_of_a = 1 / (1 + np.exp(-4 * (lengths - 200) / (lengths + 200)))
    choice = np.where(random.random(len(table)) < chance_of_a, "a", "b")
    return table.assign(choice=choice, extra=(lengths - 200) / (lengths + 200))


@pytest.mark.parametrize(
    ("options", "held"),
    [
        ({"controls": "length"}, "equal length"),
        ({"controls": "extra"}, "extra = 0"),
        ({"formula": "rating ~ extra + (1 | item)", "controls": "extra"}, "extra = 0"),
        ({"formula": "rating ~ scale(extra) + (1 | item)", "controls": "extra"}, "extra = 0"),
    ],
)
def test_a_taste_for_length_is_no_preference_at_equal_length(options, held):
    table = length_only()
    assert analyze(table).primary.share < 0.3
    results = analyze(table, **options)
    assert results.primary.low < 0 < results.primary.high
    assert finding(results).startswith("Neither text was reliably preferred")
    assert f"the comparison is made at {held}." in finding(results)
    assert len(results.logistic.terms) == 2


@pytest.mark.parametrize("name", ["difficulty", "delta", "signed"])
def test_a_covariate_is_held_at_its_mean_whatever_it_is_called(ratings, name):
    level = ratings["item"].astype(int) % 7 - 2

    def primary(name):
        return analyze(
            ratings.assign(**{name: level}), formula=f"rating ~ condition + {name} + (1 | item)"
        )

    assert primary(name).primary.estimate == approx(primary("level").primary.estimate)
    assert f"the mean of {name}" in finding(primary(name))


def test_the_baseline_can_be_chance():
    table = planted({"x": 0.65, "distractor": 0.65})
    results = analyze(table, settings=StudySettings(baseline="chance"))
    assert results.primary == approx(results.sensitivity[0].primary)
    assert 1 - results.primary.share == approx(results.conditions["share_a"][0])
    assert "against 50% by chance" in finding(results)
    assert (
        "On distractors, whose texts are a and b at random, participants chose text a 6"
        in finding(results)
    )


def test_ties_count_half_and_the_papers_analyses_are_not_shown(ratings):
    assert "linear" not in tables_of(analyze(ratings))
    ratings = ratings.replace({"early": "delve_initial", "late": "other"})
    assert "linear" in tables_of(analyze(ratings))
    table = ratings.assign(choice=ratings["choice"].mask(ratings.index % 4 == 0, "tie"))
    results = analyze(table)
    late = results.kept.query("condition == 'other'")["choice"]
    share = (late == "a").mean() + (late == "tie").mean() / 2
    assert list(results.conditions.loc[1, ["share_a", "estimate"]]) == approx([share] * 2)
    assert results.logistic.n == (results.kept["choice"] != "tie").sum()
    assert "a tie counts half" in finding(results)
    assert "linear" not in tables_of(results)
    assert results.to_dict()["linear"]["n"] == results.logistic.n


def test_criteria_are_analysed_apart():
    tables = {"clear": planted({"x": 0.7}), "true": planted({"x": 0.3}, seed=1)}
    results = analyze(
        pd.concat([t.assign(criterion=c) for c, t in tables.items()]), exclusions=False
    )
    for name, table in tables.items():
        alone = analyze(table, exclusions=False).primary
        assert results.criteria[name].primary.interval() == approx(alone.interval())
        assert results.to_dict()["criteria"][name]["primary"]["p"] == approx(alone.p)
    assert results.primary == results.criteria["clear"].primary
    assert results.methods.count("The primary test compared") == 1
    assert "For true: Agreement between raters" in results.methods
    assert [line.split(",")[0] for line in results.headlines] == [
        "clear: Participants preferred text a",
        "true: Participants preferred text b",
    ]


def test_versions_of_one_source_are_one_cluster():
    table = planted({"x": 0.5}, items=12, item_sd=1)
    versions = table.assign(item_set=table["item"], item=3 * table["item"] + table.index % 3)
    results = analyze(versions, exclusions=False)
    assert results.primary.se == approx(analyze(table, exclusions=False).primary.se)
    assert "(1 | item_set)" in results.logistic.formula
    assert "clustered by item set and participant" in results.methods


def in_arms(first, second, seed=0):
    tables = [planted(shares, 60, seed=seed + n) for n, shares in enumerate([first, second])]
    tables[1]["participant"] += 100
    return pd.concat([tables[0].assign(arm="told"), tables[1].assign(arm="untold")])


@pytest.mark.parametrize(
    ("second", "differ", "interact"),
    [
        ({"x": 0.6, "y": 0.6}, False, False),
        ({"x": 0.35, "y": 0.35}, True, False),
        ({"x": 0.8, "y": 0.36}, False, True),
    ],
)
def test_arms_and_their_interaction_with_condition(second, differ, interact):
    results = analyze(in_arms({"x": 0.6, "y": 0.6}, second))
    arms = results.to_dict()["arms"]
    assert (arms["difference"]["p"] < 0.05, arms["interaction"]["p"] < 0.05) == (differ, interact)
    assert ("The arms differed" in finding(results)) == differ
    assert ("Their difference depended on the condition" in finding(results)) == interact
    shares = [cell["estimate"] for cell in arms["conditions"]]
    assert shares == approx([0.6, 0.6, *second.values()], abs=0.07)


def test_arms_with_conditions_of_their_own_are_compared_on_those():
    arms = analyze(in_arms({"x": 0.7}, {"y": 0.4})).arms
    assert arms["difference"].p < 0.001
    assert arms["interaction"] is None


def test_two_systems_that_keep_their_places_are_also_compared_by_condition():
    table = planted({"prose": 0.8, "code": 0.3}).assign(system_a="tuned", system_b="base")
    results = analyze(table)
    assert len(results.ranking) == 2
    assert "text a (by tuned) in prose" in finding(results)
    assert "but text b (by base) in code" in finding(results)
