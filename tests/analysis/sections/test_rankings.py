"""The sections on rankings, agreement, words and judges, as a user meets them."""

import json

import numpy as np
import pandas as pd
import pytest

from delvelab.analysis import analyze
from delvelab.errors import UserError
from tests.analysis.studies import planted, tables_of, votes

LLMFAO = "participant=worker item_set=prompt system_a=left system_b=right choice=winner"


def test_published_votes_take_one_command(reference, cli, tmp_path):
    folder = reference / "llmfao"
    mapping = [f"--column={pair}" for pair in LLMFAO.split()] + [
        "--value=a=left",
        "--value=b=right",
    ]
    judge = ["--judge", folder / "gpt4-crowd-comparisons.csv"]
    cli("analyze", folder / "crowd-comparisons.csv", *mapping, *judge, "--out", tmp_path / "out")
    results = json.loads((tmp_path / "out/results.json").read_text("utf-8"))
    assert results["finding"].startswith("GPT 4 came out highest of 59 systems (score 0.99,")
    assert "41.5% of ratings, where two people agreed on 53.2%" in results["finding"]
    assert "over 13 prompts and 124 raters" in results["methods"]
    assert results["ranking"][0]["score"] == pytest.approx(0.9909, abs=1e-4)
    assert results["agreement"]["alpha"] == pytest.approx(0.2906, abs=1e-4)
    assert results["judges"][0]["spearman"] == pytest.approx(0.731, abs=5e-4)
    assert len(pd.read_csv(tmp_path / "out/differences.csv")) == 59 * 58 / 2
    assert "GPT 4 & 0.991" in (tmp_path / "out/tables.tex").read_text("utf-8")


def test_focal_words_in_gpt4s_verdicts(reference, cli, tmp_path):
    folder = reference / "alpaca-eval"
    options = ["--texts", folder / "outputs.jsonl.gz", "--words", "focal", "--control", "length"]
    cli("analyze", folder / "votes.csv", *options, "--out", tmp_path / "out")
    results = json.loads((tmp_path / "out/results.json").read_text("utf-8"))
    words = results["words"]
    figures = words["any"]["estimate"], words["any"]["se"], words["uncontrolled"]["estimate"]
    assert figures == pytest.approx((0.175, 0.114, 0.270), abs=5e-4)
    assert len(words["each"]) == 21
    assert "did not reliably win or lose" in results["finding"]
    assert any("association" in note for note in results["notes"])
    assert results["ranking"][0]["score"] != results["ranking_uncontrolled"][0]["score"]
    assert (tmp_path / "out/figures/words.pdf").exists()


@pytest.mark.parametrize(
    ("systems", "is_random", "start"),
    [
        ("ant bee cat", False, "cat ranked first of 3 systems, reliably ahead of every other"),
        ("ant bee cat", True, "No difference between the 3 systems holds"),
        ("ant bee", False, "bee was preferred to ant: bee won 6"),
        ("ant bee", True, "Neither system was reliably preferred"),
    ],
)
def test_the_finding_says_what_was_planted(systems, is_random, start):
    table = votes(systems=systems.split())
    if is_random:
        table["winner"] = np.random.default_rng(7).choice(["model_a", "model_b"], len(table))
    assert str(analyze(table)).startswith(start)


def test_groups_and_unbeaten_systems_are_named():
    star = votes(20, seed=1).assign(model_a="star", winner="model_a")
    itself = votes(3).assign(model_a="ant", model_b="ant")
    tables = [votes(), votes(100, ("owl", "pig")), star, itself]
    results = analyze(pd.concat(tables, ignore_index=True))
    notes = " ".join(results.notes)
    assert "group 1: star, cat, bee and ant; group 2: pig and owl" in notes
    assert "star won every rating" in notes
    assert "3 ratings of a system against itself" in notes
    assert tables_of(results)["ranking"].rows[-1][:2] == ["2", "owl"]


def test_a_model_that_disagrees_with_the_people_is_said_to():
    people = planted({"formal": 0.8, "distractor": 0.5})
    model = people.drop_duplicates("item").assign(participant="tiny", run="model")
    model.loc[model["condition"] == "formal", "choice"] = "b"
    assert "it leaned more to text b than they did" in str(analyze(people, judges=model))
    with pytest.raises(UserError, match="The judge tiny: The model rated none"):
        analyze(people, judges=model.assign(item=model["item"] + 1000))


def answers(order):
    """One vote on each of 12 prompts, which are numbered in this order."""
    rows = [
        (f"{n}: x | y", f"Question {p}", f"x on {p}", f"y on {p}", "ab"[p % 2])
        for n, p in enumerate(order)
    ]
    table = pd.DataFrame(rows, columns=["item", "prompt", "text_a", "text_b", "choice"])
    return table.assign(system_a="x", system_b="y")


def test_a_judge_is_matched_by_its_texts_and_not_by_their_numbers():
    people, model = answers(range(12)), answers(range(11, -1, -1)).assign(participant="tiny")
    assert "tiny agreed with a person on 100.0%" in str(analyze(people, judges=model))
    assert analyze(people, judges=model).judges["tiny"].items == 12
    with pytest.raises(UserError, match="none of the pairs of texts"):
        analyze(people, judges=answers(range(20, 32)))


def test_a_model_that_ties_every_pair_is_said_to_and_names_no_winner():
    model = answers(range(12)).assign(participant="tiny", choice="tie", run="model")
    results = analyze(answers(range(12)), judges=model)
    assert "tiny tied all of its 12 items" in str(results)
    assert results.judges["tiny"].ranking is None
    assert "came out level" in str(analyze(model))


def test_no_mixed_model_stands_beside_a_ranking():
    results = analyze(votes())
    assert results.logistic is None and not results.failures
    assert "logistic" not in tables_of(results)
