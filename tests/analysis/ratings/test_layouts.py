import json
import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from delvelab.analysis import analyze, rank_systems, read_ratings
from delvelab.errors import UserError
from tests.analysis.studies import planted, votes

CHOICES = {"model_a": "a", "model_b": "b", "tie": "tie"}


def read(source, **layout):
    return read_ratings(source, **layout).frame


def test_the_refusal_proposes_a_command_that_works(cli, reference, tmp_path):
    command = ["analyze", reference / "llmfao/crowd-comparisons.csv", "--out", tmp_path / "out"]
    proposed = cli(*command, status=2).stderr.partition("add: ")[2]
    cli(*command, *shlex.split(proposed))
    results = json.loads((tmp_path / "out/results.json").read_bytes())
    assert (results["ratings_kept"], results["participants_kept"]) == (8931, 124)
    best = results["ranking"][0]
    assert (best["system"], best["score"]) == ("GPT 4", approx(0.9909, abs=1e-4))
    assert best["se"] == approx(0.26, abs=0.01)


def test_no_voter_is_dropped_from_a_ranking_unless_asked():
    table = votes(voters=200)
    results = analyze(table)
    assert (results.ratings_kept, results.excluded) == (600, {})
    assert list(results.ranking["system"]) == ["cat", "bee", "ant"]
    assert analyze(table, min_trials=3).ratings_kept < 600


def test_every_way_to_name_the_winner_gives_the_same_choices():
    table = votes()
    winner = table["winner"]
    flags = pd.get_dummies(winner, prefix="winner").astype(int)
    by_name = winner.mask(winner == "model_a", table["model_a"])
    for ratings in (
        read(table.replace("tie", "Tie (bothbad)")),
        read(table.drop(columns="winner").join(flags)),
        read(table.assign(winner=by_name.mask(winner == "model_b", table["model_b"]))),
        read(
            table.assign(winner=winner.map({"model_a": "B", "model_b": "A", "tie": "0"})),
            values={"a": "b", "b": "a", "tie": ["0", "none"]},
        ),
    ):
        assert list(ratings["choice"]) == list(winner.map(CHOICES))


def test_an_item_is_a_prompt_and_two_systems_in_either_order():
    ratings = read(votes())
    assert (ratings["item"].nunique(), ratings["item_set"].nunique()) == (12 * 3, 12)
    anonymous = read(votes().drop(columns=["judge", "question_id"]))
    assert (anonymous["item"].nunique(), anonymous["participant"].nunique()) == (600, 1)


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("in_parts", [False, True])
def test_conversations_give_the_texts_up_to_the_turn_judged(tmp_path, suffix, in_parts):
    def conversation(name):
        said = ["Hi", f"{name} 1", "More", f"{name} 2"]
        said = [[{"type": "text", "text": text}] for text in said] if in_parts else said
        return [{"role": ["user", "assistant"][n % 2], "content": c} for n, c in enumerate(said)]

    table = votes(2, prompts=1).assign(model_a="x", model_b="y", winner="model_a", turn=[1, 2])
    table = table.assign(**{f"conversation_{side}": [conversation(side)] * 2 for side in "ab"})
    path = tmp_path / f"votes.{suffix}"
    table.to_parquet(path) if suffix == "parquet" else table.to_json(
        path, orient="records", lines=True
    )
    ratings = read(path)
    assert list(ratings["text_b"]) == ["b 1", "b 1\n\nb 2"]
    assert (list(ratings["prompt"]), ratings["item"].nunique()) == (["Hi", "Hi"], 2)
    assert list(analyze(path).training_pairs["chosen"]) == ["a 1"]


def test_responses_may_be_lists_of_turns():
    table = votes(2).assign(prompt='["Hi","More"]', response_a='["One",null]', response_b="[1] x")
    ratings = read(table)
    assert list(ratings.loc[0, ["prompt", "text_a", "text_b"]]) == ["Hi", "One", "[1] x"]


def test_texts_are_found_by_prompt_and_system(tmp_path):
    rows = [
        (n, f"Q{n}", name, f"{name} on {n}") for n in range(11) for name in ("ant", "bee", "cat")
    ]
    outputs = pd.DataFrame(rows, columns=["item_set", "prompt", "system", "text"])
    outputs.to_csv(tmp_path / "outputs.csv", index=False)
    joined = read(votes(), texts=tmp_path / "outputs.csv").astype("str")
    expected = (joined["system_b"] + " on " + joined["item_set"]).mask(
        joined["item_set"] == "11", ""
    )
    assert list(joined["text_b"]) == list(expected)
    with pytest.raises(UserError, match="3 items lack one, such as '11: "):
        analyze(votes(), texts=tmp_path / "outputs.csv", controls="length")
    with pytest.raises(UserError, match="it has none of the rated texts"):
        read(votes(systems=("x", "y")), texts=tmp_path / "outputs.csv")


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"columns": {"worker": "participant"}}, "worker is not one of ours"),
        (
            {"columns": {"participant": "worker"}},
            "no column named worker. Its columns: question_id",
        ),
        ({"values": {"won": "a"}}, "not won="),
        ({"values": {"a": "x", "b": "X"}}, "two meanings"),
    ],
)
def test_a_faulty_mapping_is_named(layout, message):
    with pytest.raises(UserError, match=message):
        read(votes(), **layout)


def test_voters_and_prompts_under_other_names_never_pass_for_independent_votes():
    rng = np.random.default_rng(1)
    prompts = rng.integers(8, size=400)
    votes = pd.DataFrame({"system_a": "x", "system_b": "y", "Prompt ID": prompts})
    votes["WorkerId"] = rng.integers(20, size=400)
    votes["choice"] = np.where(rng.random(400) < 0.2 + 0.6 * (prompts % 2), "a", "b")
    advice = "add: --column participant=WorkerId --column 'item_set=Prompt ID'\nIf not, add: --c"
    with pytest.raises(UserError, match=advice):
        analyze(votes)
    clustered, independent = (
        analyze(votes, columns={"participant": who, "item_set": what}).ranking["se"][0]
        for who, what in [("WorkerId", "Prompt ID"), ("", "")]
    )
    assert clustered > 3 * independent
    by_prompt = votes.rename(columns={"Prompt ID": "prompt", "WorkerId": "participant"})
    assert rank_systems(by_prompt)["se"][0] == pytest.approx(clustered)


def test_answers_by_side_are_read_through_the_column_left():
    truth = planted({"critical": 0.75})
    left = np.random.default_rng(0).choice(["a", "b"], len(truth))
    by_side = truth.assign(left=left, choice=np.where(truth["choice"] == left, "Left", "Right"))
    assert analyze(by_side).primary.estimate == analyze(truth).primary.estimate
    with pytest.raises(UserError, match="the texts changed sides"):
        analyze(by_side, values={"a": "left", "b": "right"})


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (
            "ResponseId,Q1,Q2,Q3,Q4\n" + "R1,Text A,Text B,Text A,Text A\n" * 3,
            "--wide .Q",
        ),
        (
            "Respondent ID,question,response\n1,1,A is much better\n1,2,About the same",
            "--column choice=response --column 'participant=Respondent ID' --column item=question "
            "--value a='a is much better' --value tie='about the same'",
        ),
    ],
)
def test_a_survey_tools_file_gets_advice_that_fits_it(tmp_path, content, advice):
    (tmp_path / "survey.csv").write_text(content)
    with pytest.raises(UserError, match=advice):
        analyze(tmp_path / "survey.csv")


def test_a_short_survey_keeps_its_participants():
    most = planted({"critical": 0.8}, participants=40, items=12)
    keen = pd.DataFrame({"participant": 99, "item": range(12), "condition": "critical"})
    results = analyze(pd.concat([most, keen.assign(choice="b")], ignore_index=True))
    assert results.participants_kept == 41 and "preferred text a" in str(results)


def test_half_an_emoji_spoils_only_itself():
    table = votes(2).assign(prompt='["Hi"]', response_a=r'["# Tip\n\ud83d"]', response_b='["No"]')
    assert read(table).loc[0, "text_a"] == "# Tip\n\ufffd"


def annotations(preferences):
    return pd.DataFrame(
        {"instruction": f"Q{n}", "output_1": f"A{n}", "output_2": f"B{n}", "preference": preference}
        | {"generator_1": "base", "generator_2": "new", "dataset": f"set {n % 2}", "annotator": "m"}
        for n, preference in enumerate(preferences)
    )


def test_alpaca_evals_preferences_are_votes_for_the_text_that_they_lean_to(cli, tmp_path):
    table = annotations([1.0000004, 1.49, 1.5, 1.501, 2, 0, None, 1])
    table.to_json(path := tmp_path / "annotations.json", orient="records", indent=2)
    for ratings in (read(path), read(table)):
        assert list(ratings["choice"]) == ["a", "a", "tie", "b", "b", "tie", "a"]
        assert list(ratings.loc[:, ["prompt", "system_b", "text_b"]].iloc[0]) == ["Q0", "new", "B0"]
    assert "discrete_win_rate" in cli("analyze", path, "--out", tmp_path / "out").stdout
    with pytest.raises(UserError, match="choice '7' is not a, b or tie"):
        read(annotations([1, 2, 7]))


@pytest.fixture
def battles(tmp_path):
    table = votes(60).assign(
        anony=[n % 3 > 0 for n in range(60)],
        dedup_tag=[{"sampled": n % 2 > 0} for n in range(60)],
        category_tag=[{"math_v0.1": {"math": n < 30}} for n in range(60)],
    )
    table.to_json(tmp_path / "battles.json", orient="records")
    return tmp_path / "battles.json"


def test_the_rows_of_the_leaderboard_are_proposed_and_kept(cli, battles, tmp_path):
    command = ["analyze", battles, "--out", tmp_path / "out"]
    proposed = cli(*command).stdout.partition("add: ")[2].splitlines()[0]
    assert "--where kept 20 of the 60 rows" in cli(*command, *shlex.split(proposed)).stdout
    kept = votes(60).iloc[[n for n in range(60) if n % 6 in (1, 5)]]
    ranking = pd.read_csv(tmp_path / "out/ranking.csv")
    assert list(ranking["score"]) == approx(list(rank_systems(kept)["score"]), abs=1e-3)


def test_an_arenas_notes_are_read_only_if_asked_for(battles):
    path = 'category_tag."math_v0.1".math'
    assert "category_tag" not in read(battles)
    assert len(read(battles, where={path: "TRUE"})) == 30
    assert set(read(battles, columns={"condition": path})["condition"]) == {"True", "False"}


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"anony": ["true", "yes"]}, "no row has anony=yes. Its commonest values: 'True', 'False'"),
        ({"dedup_tag.kept": "true"}, "Paths in them: dedup_tag.sampled"),
        ({"model_a": "ant", "model_b": "ant"}, "no row meets all"),
    ],
)
def test_a_filter_that_finds_nothing_is_refused(battles, where, message):
    with pytest.raises(UserError, match=message):
        read(battles, where=where)
