"""Awkward data give the right fit, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from delvelab.analysis import FitFailed, fit, likelihood_ratio
from delvelab.analysis.mixed.solver import newton
from delvelab.errors import UserError
from tests.analysis.mixed.designs import table

ROWS = table("usual")
SIMPLE = "rating ~ x + (1 | item)"
BY_PERSON = (ROWS["age"] > 40).astype(int)


@pytest.mark.parametrize(
    ("formula", "family", "columns", "message"),
    [
        (SIMPLE, "logistic", {"rating": 1}, "The outcome is constant"),
        (SIMPLE, "linear", {"rating": 3.5}, "The outcome is constant"),
        (SIMPLE, "logistic", {"rating": ROWS["x"] > 0}, "Separation.* perfectly by x"),
        (
            "rating ~ condition + x + (1 | item)",
            "logistic",
            {"rating": ROWS["rating"].mask(ROWS["condition"] == "focal", 1)},
            "Separation.* perfectly by conditionfocal, so",
        ),
        ("rating ~ (1 | participant)", "logistic", {"rating": BY_PERSON}, "the same participant"),
        ("age ~ (1 | participant)", "linear", {}, "never varies within one participant"),
        (SIMPLE, "linear", {"rating": 2 * ROWS["x"] + 1}, "give rating exactly"),
        (SIMPLE, "linear", {"item": ROWS.index}, "no more rows than item effects"),
        (SIMPLE, "logistic", {"item": "one"}, "only one item"),
        (SIMPLE, "logistic", {"x": "same"}, "x is always same"),
        (SIMPLE, "logistic", {"x": np.nan}, r"every row has a missing value \(x: 960\)"),
        ("rating ~ (x | item)", "logistic", {"x": 1}, "slope of x by item is constant"),
        ("rating ~ 0 + (1 | item)", "logistic", {}, "no fixed effect"),
    ],
)
def test_a_failed_fit_names_its_cause(formula, family, columns, message):
    with pytest.raises(FitFailed, match=message):
        fit(formula, ROWS.assign(**columns), family)


def test_an_unfinished_search_is_not_a_result(monkeypatch):
    monkeypatch.setattr(newton, "ROUGH_STEPS", 0)
    monkeypatch.setattr(newton, "EXACT_STEPS", 1)
    with pytest.raises(FitFailed, match="did not converge"):
        fit(SIMPLE, ROWS)


def test_a_start_at_zero_variance_is_left(monkeypatch):
    expected = fit(SIMPLE, ROWS)
    monkeypatch.setattr("delvelab.analysis.mixed.solver.newton.START_SD", 0.0)
    assert fit(SIMPLE, ROWS).loglik == pytest.approx(expected.loglik, abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("score ~ x", r"row 0: score is .*, not 0 or 1.* linear family"),
        ("condition ~ x", "condition has more than two values"),
        ("rating ~ log(x)", r"log\(x\) is infinite or undefined"),
        ("cbind(hits, x) ~ 1", "needs two counts"),
    ],
)
def test_unusable_values_are_named(formula, message):
    with pytest.raises(UserError, match=message):
        fit(formula, ROWS)


@pytest.mark.parametrize(
    ("formula", "note"),
    [
        ("rating ~ gappy + (1 | item)", f"Missing values (gappy: {ROWS['gappy'].isna().sum()})"),
        ("rating ~ condition + critical", "Collinear columns were dropped: critical"),
        ("rating ~ (1 | side)", "Singular fit: the variance of (Intercept) by side"),
        ("rating ~ (condition | participant) + (1 | item)", "perfectly correlated"),
        ("rating ~ (condition | item)", "variances by item cannot be told apart"),
        ("side ~ x", "the chance that side is right"),
    ],
)
def test_what_is_doubtful_is_printed(formula, note):
    assert note in str(fit(formula, ROWS))


def test_a_typo_does_not_turn_numbers_into_a_factor():
    typed = ROWS.astype(str)
    typed.loc[7, "age"] = "4O"
    with pytest.raises(UserError, match=r"(?s)row 7: age '4O' is not a number.*factor\(age\)"):
        fit("rating ~ age + (1 | item)", typed)


def test_numbers_in_a_strange_spelling_are_not_a_factor():
    bracketed = [f"({-x})" if x < 0 else str(x) for x in ROWS["x"] - 1]
    with pytest.raises(UserError, match="is not a number"):
        fit("score ~ x", ROWS.assign(x=bracketed), "linear")


def test_labels_stay_as_typed():
    ids = {"i1": "007", "i2": "7", "i3": "1e5", "i4": "100000"}
    fitted = fit("rating ~ condition + (1 | item)", ROWS.replace(ids | {"Other": "NA"}))
    assert fitted.terms == ["(Intercept)", "conditionfocal", "conditionNA"]
    assert set(ids.values()) < set(fitted.effects("item")["level"])
    assert (fitted.n, "level called NA" in fitted.notes[0]) == (len(ROWS), True)


def test_a_categorical_keeps_its_order():
    side = pd.Categorical(ROWS["side"], ["right", "unused", "left"])
    assert fit("rating ~ side", ROWS.assign(side=side)).terms == ["(Intercept)", "sideleft"]


@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(-6, 6), st.sampled_from(["logistic", "linear"]))
def test_order_and_units_do_not_matter(seed, power, family):
    formula = "rating ~ x + (x | participant) + (1 | item)"
    changed = ROWS.sample(frac=1, random_state=seed)
    changed["x"] = (changed["x"] + 20 * seed) * 10.0**power
    plain, other = (fit(formula, rows, family).contrast({"x": 1}) for rows in (ROWS, changed))
    assert [other.estimate * 10.0**power, other.z] == pytest.approx(
        [plain.estimate, plain.z], rel=1e-3
    )


def test_too_many_crossed_levels_are_refused():
    ids = np.arange(14_000)
    rows = pd.DataFrame({"y": ids % 2, "a": ids // 2, "b": ids % 7000})
    with pytest.raises(UserError, match="7,000 effects outside its largest group"):
        fit("y ~ (1 | a) + (1 | b)", rows)


@pytest.mark.parametrize(
    ("other", "family", "message"),
    [
        (SIMPLE, "logistic", "simpler case"),
        ("rating ~ side + age + (1 | item)", "logistic", "simpler case"),
        ("rating ~ x + age + (1 | participant)", "logistic", "simpler case"),
        ("rating ~ gappy + side + (1 | item)", "logistic", "same rows"),
        ("rating ~ (1 | item)", "linear", "cannot be compared"),
    ],
)
def test_only_nested_models_are_compared(other, family, message):
    with pytest.raises(UserError, match=message):
        likelihood_ratio(fit(SIMPLE, ROWS), fit(other, ROWS, family))


@pytest.mark.parametrize(
    ("formula", "family", "weights", "message"),
    [
        (SIMPLE, "linear", "x", "the weight in x is negative"),
        (SIMPLE, "logistic", "score", "weights are whole numbers"),
        ("I(hits/5) ~ x", "logistic", "weight", "not a share of the row's weight"),
        ("cbind(hits, misses) ~ x", "logistic", "weight", "takes no weights"),
        (SIMPLE, "logistic", "absent", "no column named absent"),
        ("score ~ x", "ordinal", None, "For a measurement, use the linear family"),
    ],
)
def test_unusable_weights_and_outcomes_are_named(formula, family, weights, message):
    with pytest.raises(UserError, match=message):
        fit(formula, ROWS, family, weights=weights)


@pytest.mark.parametrize(("sd", "each", "trusted"), [(0.5, 3, True), (2, 30, True), (5, 3, False)])
def test_the_laplace_approximation_is_doubted_where_it_fails(sd, each, trusted):
    rng = np.random.default_rng(1)
    shares = 1 / (1 + np.exp(-rng.normal(sd / 2, sd, 150)))
    rows = pd.DataFrame({"item": range(150), "yes": rng.binomial(each, shares), "n": each})
    fitted = fit("cbind(yes, n - yes) ~ (1 | item)", rows)
    assert (abs(fitted.estimates[0] - sd / 2) < 2 * fitted.fixed["se"][0]) == trusted
    assert (fitted.unreliable is None) == trusted
    assert ("Warning: The Laplace approximation cannot be trusted" not in str(fitted)) == trusted


def test_a_slow_model_shows_progress_and_a_hopeless_one_is_refused(monkeypatch, capsys):
    monkeypatch.setattr("delvelab.cli.console.LOG_EVERY_S", 0)
    fit(SIMPLE, ROWS)
    assert not capsys.readouterr().err
    monkeypatch.setattr("delvelab.analysis.mixed.fitting._PROGRESS_BEYOND_S", 0)
    fit(SIMPLE, ROWS)
    assert "Fitting a large model, steps: 3" in capsys.readouterr().err

    ids = np.arange(60_000)
    rows = pd.DataFrame({"y": ids % 2, "a": ids // 100, "b": ids % 397, "f": ids % 15})
    with pytest.raises(UserError, match=r"too large: 241 parameters on 60,000 rows"):
        fit("y ~ (factor(f) | a) + (factor(f) | b)", rows)


def test_one_rater_of_every_item_among_many_light_ones(monkeypatch):
    rows = table("thin").assign(participant=lambda t: t["participant"].mask(t.index < 300, "all"))
    formula = "rating ~ x + (1 | participant) + (1 | item)"
    sparse = fit(formula, rows)
    monkeypatch.setattr("delvelab.analysis.mixed.solver.elimination._SPARSE_BEYOND", 10**9)
    assert sparse.covariance == pytest.approx(fit(formula, rows).covariance, rel=1e-4)
