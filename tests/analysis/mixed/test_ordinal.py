"""The ordinal family gives clmm's answers."""

import json

import numpy as np
import pandas as pd
import pytest

from delvelab.analysis import FitFailed, fit, likelihood_ratio
from delvelab.errors import UserError
from tests.analysis.mixed.designs import ORDINAL, answers, table

CLMM = answers("clmm")["fits"]
ROWS = table("usual")
SIMPLE = "five ~ x + (1 | item)"


def test_the_stored_answers_cover_every_design():
    assert [(a["thresholds"], a["table"], a["formula"], a["weights"]) for a in CLMM] == ORDINAL


@pytest.mark.parametrize("answer", CLMM, ids=lambda a: " ".join(map(str, list(a.values())[:3])))
def test_varied_designs(answer):
    options = {name: answer[name] for name in ("thresholds", "weights")}
    fitted = fit(answer["formula"], table(answer["table"]), "ordinal", **options)
    assert (fitted.terms, fitted.n) == (answer["terms"], answer["n"])
    found = {
        "loglik": fitted.loglik,
        "estimate": list(fitted.estimates),
        "se": list(fitted.fixed["se"]),
        "threshold": list(fitted.thresholds["estimate"]),
        "threshold_se": list(fitted.thresholds["se"]),
    }
    for name, value in found.items():
        assert value == pytest.approx(answer[name], abs=0.001), name
    for group, sds in fitted.random.groupby("group")["sd"]:
        assert list(sds) == pytest.approx(answer["sd"][group], abs=0.001), group


def test_two_categories_are_the_logistic_model():
    ordinal, logistic = (fit("rating ~ x + (x | item)", ROWS, f) for f in ("ordinal", "logistic"))
    assert ordinal.loglik == pytest.approx(logistic.loglik, abs=1e-6)
    assert [-ordinal.thresholds["estimate"][0], *ordinal.estimates] == pytest.approx(
        logistic.estimates, abs=1e-4
    )


def test_labels_need_their_order():
    words = np.array(["poor", "fair", "good"])[ROWS["three"]]
    with pytest.raises(UserError, match=r"order is not known.*ordered\(said, levels = c\("):
        fit("said ~ x", ROWS.assign(said=words), "ordinal")
    listed = 'ordered(said, levels = c("poor", "fair", "good")) ~ x'
    fitted = fit(listed, ROWS.assign(said=words), "ordinal")
    assert list(fitted.thresholds["term"]) == ["poor|fair", "fair|good"]
    assert fitted.loglik == pytest.approx(fit("three ~ x", ROWS, "ordinal").loglik)


def test_an_answer_that_nobody_gave_does_not_move_the_middle():
    rows = ROWS.assign(five=pd.Categorical(ROWS["five"].clip(lower=-1), range(-2, 3)))
    cuts = fit(SIMPLE, rows, "ordinal", thresholds="symmetric").thresholds
    assert list(cuts["term"]) == ["-2|-1", "-1|0", "0|1", "1|2"]
    assert np.diff(cuts["estimate"])[0] == pytest.approx(np.diff(cuts["estimate"])[2])
    assert list(fit(SIMPLE, rows, "ordinal").thresholds["term"]) == ["-1|0", "0|1", "1|2"]


def test_symmetry_can_be_tested():
    free, tied = (fit(SIMPLE, ROWS, "ordinal", thresholds=t) for t in ("flexible", "symmetric"))
    test = likelihood_ratio(free, tied)
    assert (test.df, test.statistic) == (1, pytest.approx(2 * (free.loglik - tied.loglik)))


@pytest.mark.parametrize(
    ("five", "message"),
    [
        (2, "The outcome is constant"),
        (np.digitize(ROWS["x"], [-1, 0, 1]), "Separation.* by .*x"),
        (ROWS["five"].mask(ROWS["side"] == "right", 2), "Separation.* by .*sideright"),
        (ROWS["item"].str[1:].astype(int) % 4, "Separation: rows of the same item"),
    ],
)
def test_a_failed_fit_names_its_cause(five, message):
    with pytest.raises(FitFailed, match=message):
        fit("five ~ x + side + (1 | item)", ROWS.assign(five=five), "ordinal")


def test_the_command(cli, tmp_path):
    ROWS.to_csv(tmp_path / "t.csv", index=False)
    asked = ["fit", tmp_path / "t.csv", "--formula", SIMPLE, "--thresholds", "symmetric"]
    assert "only an ordinal one has thresholds" in cli(*asked, status=2).stderr
    asked += ["--family", "ordinal", "--weights", "weight", "--against", "five ~ (1 | item)"]
    found = json.loads(cli(*asked, "--json").stdout)
    expected = fit(SIMPLE, ROWS, "ordinal", thresholds="symmetric", weights="weight").to_dict()
    for name in ("fixed", "thresholds"):
        assert found[name] == [pytest.approx(row) for row in expected[name]]
    assert found["likelihood_ratio"]["df"] == 1
    assert f"{expected['thresholds'][0]['estimate']:.4f}" in cli(*asked).stdout
