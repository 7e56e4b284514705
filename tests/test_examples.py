"""The worked examples, run as their READMEs say, recover what they plant."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.docs.pages import ROOT, blocks


@pytest.fixture
def results_of(cli, tmp_path, monkeypatch):
    def run(name):
        monkeypatch.chdir(shutil.copytree(ROOT / "examples" / name, tmp_path / name))
        [script] = blocks(Path("README.md"), "sh")
        for program, *arguments in map(shlex.split, script.replace("\\\n", "").splitlines()):
            if program == "cat":
                source, _, target = map(Path, arguments)
                target.write_bytes(target.read_bytes() + source.read_bytes())
            else:
                cli(*arguments)
        assert "Simulated data" in Path("results/report.html").read_text("utf-8")
        return json.loads(Path("results/results.json").read_bytes())

    return run


def test_four_systems_are_ranked_apart_on_each_criterion(results_of):
    criteria = results_of("four-systems")["criteria"]
    order = {name: [row["system"] for row in each["ranking"]] for name, each in criteria.items()}
    assert order["helpful"] == ["thorough", "terse", "chatty", "careless"]
    assert (order["pleasant"][0], order["pleasant"][-1]) == ("chatty", "careless")
    # 25 points above the average is 1.10 in log-odds, and a little less over a whole population.
    assert criteria["helpful"]["ranking"][0]["score"] == pytest.approx(1.05, abs=0.25)
    assert 0.1 < (pd.read_csv("simulated/ratings.csv")["choice"] == "tie").mean() < 0.3


def test_the_latin_square_shows_its_interaction(results_of):
    arms = results_of("latin-square")["arms"]
    assert arms["interaction"]["p"] < 0.001
    shares = {(row["arm"], row["condition"]): row["estimate"] for row in arms["conditions"]}
    planted = {"hedged": (0.35, 0.35), "boosted": (0.65, 0.3), "ornate": (0.5, 0.5)}
    for condition, truths in planted.items():
        found = shares["reader", condition], shares["reviewer", condition]
        assert found == pytest.approx(truths, abs=0.09)
    sizes = [row["participants"] for row in arms["shares"]]
    assert max(sizes) - min(sizes) <= 1
    rated = pd.read_csv("simulated/ratings.csv").query("role == 'critical'")
    assert set(rated.groupby(["participant", "item_set"]).size()) == {1}
    assert set(rated.groupby(["participant", "condition"]).size()) == {4}


def test_summaries_get_the_planted_order_of_mean_scores(results_of):
    criteria = results_of("summaries")["criteria"]
    order = {name: [row["system"] for row in each["means"]] for name, each in criteria.items()}
    assert order["quality"] == ["faithful", "mistaken", "vague"]
    assert order["accurate"] == ["faithful", "vague", "mistaken"]


def test_feedback_raises_the_accuracy_of_telling_who_wrote_it(results_of):
    results = results_of("who-wrote-it")
    assert "preferred" not in results["finding"] and not Path("results/preferences.jsonl").exists()
    rated = pd.read_csv("simulated/ratings.csv").query("role == 'critical'")
    by_arm = rated.groupby("arm")["passed"].mean()
    assert by_arm["feedback"] > by_arm["none"] + 0.08 and results["accuracy"]
