import pandas as pd
import pytest
from hypothesis import given, strategies as st

from delvelab.analysis import analyze, read_ratings
from delvelab.analysis.ratings.exclusions import screen
from delvelab.errors import UserError
from delvelab.study.exclusions import excluded_participants
from delvelab.study.settings import Exclusions, StudySettings
from tests.analysis.studies import simulated_ratings, tables_of, text_of, write_export

RATED = ["critical", "distractor"]


def careless():
    """p001 quits, p002 fails attention, p003 rushes, p004 fails language, p005 is once too fast."""
    table = simulated_ratings(20)
    who, role = table["participant"], table["role"]
    table.loc[who.isin(["p001", "p002"]) & (role == "attention"), "passed"] = "false"
    table.loc[who.isin(["p002", "p003", "p004"]) & (role == "language"), "passed"] = "false"
    table.loc[who.isin(["p002", "p003"]) & (role == "critical"), "rt_ms"] = 100
    # With 1,000 characters the minimum is 6306.25 ms.
    table.loc[table.index[(who == "p005") & (role == "distractor")][:2], "rt_ms"] = [6306, 6307]
    table.loc[(who == "p006") & ~role.isin(RATED), "rt_ms"] = 1
    return table[(who != "p001") | (table["position"] < 10)]


def losses(results):
    return {step.rule: step.participants for step in results.exclusions if step.participants}


def test_each_participant_counts_under_the_first_rule_that_applies():
    rules = Exclusions(max_fast=4, language=True)
    results = analyze(careless(), settings=StudySettings(exclusions=rules))
    assert results.excluded == {
        "p001": "min_trials",
        "p002": "attention",
        "p003": "max_fast",
        "p004": "language",
    }
    assert [step.ratings for step in results.exclusions[1:]] == [15, 15, 15, 1]
    assert (results.participants_kept, results.ratings_kept) == (16, 16 * 15 - 1)


def test_rules_come_from_study_toml_and_options_override_them(tmp_path):
    export = write_export(tmp_path, careless(), "[exclusions]\nmax_fast = 4\n")
    for source in (export, export / "ratings.csv"):
        results = analyze(source)
        assert losses(results) == {"min_trials": 1, "attention": 1, "max_fast": 1}
        assert "study.toml" in text_of(results)
    assert losses(analyze(export, max_fast=5, min_trials=9)) == {"attention": 2}
    assert losses(analyze(export, exclusions=False, min_trials=10)) == {"min_trials": 1}


def test_checks_stay_out_of_the_models_without_exclusions(ratings):
    for table in (ratings, ratings.drop(columns="role"), ratings.drop(columns=["role", "passed"])):
        results = analyze(table, exclusions=False)
        assert results.logistic.n == results.linear.n == 60 * 15
        assert list(results.conditions["condition"]) == ["early", "late", "distractor"]
    scored_only = analyze(ratings.drop(columns=["role", "condition"]), exclusions=False)
    assert scored_only.logistic.n == 60 * 15
    assert any("taken as checks" in note for note in scored_only.notes)


def test_three_columns_are_enough_and_unapplied_rules_are_named():
    table = simulated_ratings(critical=12, distractor=0).query("role == 'critical'")
    results = analyze(table[["participant", "item", "choice"]], max_fast=2)
    assert results.logistic.formula == "rating ~ 1 + (1 | item) + (1 | participant)"
    assert results.primary.share == pytest.approx((results.kept["choice"] == "b").mean())
    assert "so the baseline is 50%" in results.notes[0]
    said = text_of(results)
    assert "attention could not be applied: no passed column" in said
    assert "max_fast could not be applied: no rt_ms or chars column" in said
    assert "too_fast could not be applied: no rt_ms or chars column" in said


def test_other_rules_give_what_an_analysis_under_them_gives():
    table = careless()
    others = {other.name: other for other in analyze(table).sensitivity}
    for name, options in {
        "As analysed": {},
        "No exclusions": {"exclusions": False},
        "Speed factor 0.4, at most 4 too fast": {"speed_factor": 0.4, "max_fast": 4},
    }.items():
        alone = analyze(table, **options)
        assert (others[name].ratings, others[name].primary) == (alone.ratings_kept, alone.primary)
    assert others["As analysed"].primary != others["No exclusions"].primary


def test_the_flow_adds_up():
    table = careless()
    table = table[(table["participant"] != "p007") | ~table["role"].isin(RATED)]
    table.loc[table["participant"] == "p008", "rt_ms"] = 5
    people = pd.DataFrame({"participant": ["p001", "p099"], "answered": [9, 0]})
    rows = tables_of(analyze(table, participants=people, min_trials=2))["exclusions"].rows
    counts = {row[0]: [int(n.replace("−", "-") or 0) for n in row[1:]] for row in rows}
    assert counts.pop("Consented")[0] == 21
    assert counts.pop("Answered no trial")[0] == -1
    assert counts.pop("Analysed") == [sum(c) for c in zip(*counts.values(), strict=True)]


RATINGS = read_ratings(careless())
TRIALS = RATINGS.table


@given(st.floats(0, 3), st.integers(0, 22), st.none() | st.integers(0, 16), st.booleans())
def test_every_rating_is_kept_or_counted_once(speed_factor, min_trials, max_fast, checks):
    rules = Exclusions(
        speed_factor=speed_factor,
        min_trials=min_trials,
        max_fast=max_fast,
        attention=checks,
        language=checks,
    )
    screening = screen(RATINGS, rules)
    removed = sum(step.ratings for step in screening.steps)
    assert screening.kept.sum() + removed == TRIALS["role"].isin(RATED).sum()
    assert not TRIALS["participant"][screening.kept].isin(screening.excluded).any()
    fast, failed = (
        TRIALS["rt_ms"] < rules.minimum_ms(TRIALS["chars"]),
        ~TRIALS["passed"].fillna(True),
    )
    live = excluded_participants(TRIALS["participant"], TRIALS["role"], fast, failed, rules)
    assert screening.excluded == live
    # A trial counts once, however many criteria it asks.
    twice = pd.concat([careless().assign(criterion=name) for name in "xy"], ignore_index=True)
    assert screen(read_ratings(twice), rules).excluded == live


@pytest.mark.parametrize("factor", [float("nan"), float("inf"), -1])
def test_an_impossible_rule_is_refused(ratings, factor):
    with pytest.raises(UserError, match="speed_factor"):
        analyze(ratings, speed_factor=factor)


def test_someone_who_took_the_study_twice_does_not_set_what_counts_as_complete(ratings):
    table = pd.concat([ratings, ratings.query("participant == 'p001'")])
    others = {other.name: other.participants for other in analyze(table).sensitivity}
    assert others["At least 20 trials answered"] == 60
