"""The published figures of Juzek and Ward (2025), and lme4's, from their ratings."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

from delvelab.analysis import analyze
from tests.analysis.studies import simulated_ratings, text_of, write_export

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def analysed(cli, reference, tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    ran = cli(
        "analyze",
        reference / "delve-study/ratings.csv",
        "--no-exclusions",
        "--out",
        out,
        "--text-a",
        "with focal words",
    )
    return json.loads((out / "results.json").read_text()), ran.stdout


def column(rows, name):
    return [row[name] for row in rows]


def test_counts_and_chi_square(analysed):
    results, _ = analysed
    counts = [results[key] for key in ("ratings_kept", "distractor_ratings", "critical_ratings")]
    assert counts == [1822, 1215, 607]
    assert results["ratings_per_critical_item"] == approx({"mean": 20.2, "sd": 3.4}, abs=0.05)
    assert results["chi_square"]["p"] == approx(0.174, abs=5e-4)
    assert len(results["items"]) == 60
    assert results["run"] == "real"


def test_linear_model_as_published(analysed):
    linear = analysed[0]["linear"]
    assert column(linear["fixed"], "estimate") == approx([0.500, 0.082, -0.017], abs=5e-4)
    assert column(linear["fixed"], "p")[1:] == approx([0.023, 0.651], abs=5e-4)
    assert linear["random"][0]["variance"] == approx(0.003, abs=5e-4)
    assert linear["loglik"] == approx(-1324.9522, abs=1e-4)
    wald = next(row for row in linear["contrasts"] if "distractor" not in row["contrast"])
    assert (wald["estimate"] / wald["se"]) ** 2 == approx(4.77, abs=5e-3)
    assert wald["p"] == approx(0.029, abs=5e-4)


def test_logistic_model_and_primary_test(analysed):
    results, _ = analysed
    model = results["logistic"]
    assert column(model["fixed"], "estimate") == approx([-0.0024, 0.3338, -0.0667], abs=1e-4)
    assert model["fixed"][1]["se"] == approx(0.1437, abs=1e-4)
    assert column(model["random"], "sd") == approx([0.2020, 0], abs=1e-4)
    assert model["singular"]
    primary = results["primary"]
    assert (primary["estimate"], primary["se"]) == approx((0.1328, 0.119), abs=5e-4)
    assert primary["p"] == approx(0.27, abs=5e-3)


def test_terminal_output(analysed):
    _, printed = analysed
    for figure in ("1,822", "p = 0.174", "-0.016", "-1324.9522", "4.77", "Singular fit"):
        assert figure in printed
    assert "Neither text was reliably preferred" in printed
    assert "text a (with focal words) 46.8% of the time" in printed


@pytest.mark.parametrize(
    ("name", "share", "estimate", "se"),
    [("llama-vs-pythia", "63.8%", -0.568, 0.196), ("llama-vs-opt", "74.0%", -1.048, 0.225)],
)
def test_raters_who_agree_get_the_population_share(reference, name, share, estimate, se):
    results = analyze(reference / f"pandalm/{name}.csv")
    assert (results.primary.estimate, results.primary.se) == approx((estimate, se), abs=2e-3)
    assert f"preferred text a, choosing it {share}" in repr(results)
    assert results.logistic is None
    assert results.failures["logistic"] in text_of(results)


def example(name, *args):
    command = [sys.executable, EXAMPLES / name, *args]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def test_example_converts_the_released_files(reference, tmp_path):
    printed = example("reproduce_paper.py", reference / "delve-study/as-released", tmp_path)
    rows = [line.split()[-2:] for line in printed.split("\n\n")[0].splitlines()[1:]]
    assert len(rows) == 15
    assert [paper for paper, _ in rows] == [ours for _, ours in rows]
    for name in ("items.csv", "ratings.csv"):
        ours, known = (pd.read_csv(at / name) for at in (tmp_path, reference / "delve-study"))
        same = known.columns.difference(["participant"])
        pd.testing.assert_frame_equal(ours[same], known[same])


def test_example_analyses_an_export(tmp_path):
    export = write_export(tmp_path / "export", simulated_ratings())
    printed = example("analyze_export.py", export, tmp_path / "results")
    assert printed.startswith("Participants preferred text a")
    assert "Likelihood-ratio test" in printed
    assert (tmp_path / "results/report.html").is_file()
