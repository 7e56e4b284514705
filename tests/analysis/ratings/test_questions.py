"""What the reader asks instead of guessing, and what each answer then gives."""

import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from delvelab.analysis import analyze, rank_systems, read_ratings
from delvelab.errors import UserError
from delvelab.tables import write_csv
from tests.analysis.disguises import exchanged, study
from tests.analysis.studies import planted, simulated_ratings, tables_of, votes, write_export


def refusal(*args, **options):
    with pytest.raises(UserError) as caught:
        analyze(*args, **options)
    return str(caught.value)


def test_systems_called_a_b_and_c_may_be_named_as_winners():
    rows = [("B", "A", "A"), ("C", "A", "A"), ("C", "B", "B"), ("A", "B", "A")] * 5
    table = pd.DataFrame(rows, columns=["system_a", "system_b", "choice"])
    assert "If they are the systems, add: --column system_chosen=choice" in refusal(table)
    ranking = rank_systems(table, columns={"system_chosen": "choice"})
    assert ranking[["system", "win_rate"]].to_numpy().tolist() == [
        ["A", 1],
        ["B", approx(1 / 3)],
        ["C", 0],
    ]
    as_places = rank_systems(table, values={"a": "A", "b": "B"})
    assert dict(as_places[["system", "wins"]].to_numpy()) == {"A": 5, "B": 10, "C": 5}


def test_buttons_labels_are_read_through_the_side(cli, tmp_path):
    table = study("systems", 2).query("choice != 'tie'")
    left = np.random.default_rng(0).choice(["a", "b"], len(table))
    labels = np.where(table["choice"] == left, "Left is better", "Right is better")
    write_csv(table.assign(shown=left, choice=labels), tmp_path / "votes.csv")
    message = cli("analyze", tmp_path / "votes.csv", "--out", tmp_path / "out", status=2).stderr
    assert shlex.split(message.partition("add: ")[2]) == [
        *("--column", "left=shown"),
        *("--value", "left=left is better", "--value", "right=right is better"),
    ]
    values = {"left": "Left is better", "right": "Right is better"}
    found = rank_systems(tmp_path / "votes.csv", columns={"left": "shown"}, values=values)
    pd.testing.assert_frame_equal(found, rank_systems(table))
    as_texts = {"a": "Left is better", "b": "Right is better"}
    assert "shown may say which text was on the left" in refusal(
        tmp_path / "votes.csv", values=as_texts
    )


@pytest.mark.parametrize("names", [("evaluator", "segmentId"), ("WorkerId", "HITId"), ("x", "z")])
def test_any_column_whose_values_repeat_is_asked_about(names):
    table = study("systems", 2)
    ours = dict(zip(["participant", "item_set"], names, strict=True))
    message = refusal(table.rename(columns=ours))
    offered = {pair.partition("=")[2] for pair in message.splitlines()[-2].split()[4::2]}
    assert offered == set(names)
    assert message.endswith("If not, add: --column participant= --column item_set=")
    found = rank_systems(table.rename(columns=ours), columns=ours)
    pd.testing.assert_frame_equal(found, rank_systems(table))


def test_columns_that_cannot_be_ids_are_not_asked_about():
    table = votes().drop(columns=["judge", "question_id"])
    table = table.assign(id=range(600), batch="x", size=table["model_a"].str.len(), language="en")
    table = table.assign(language=["en", "de"] * 300, chars_a=[1, 2] * 300, chars_b=[3, 4, 5] * 200)
    results = analyze(table)
    assert results.participants_kept is None
    assert "do not say who rated" in results.notes[0] and "may be too narrow" in results.notes[1]
    assert "one rater" not in " ".join(results.notes)
    assert tables_of(results)["exclusions"].rows[-1] == ["Analysed", "unknown", "600"]


def test_lmarenas_hashed_voters_are_its_raters():
    assert read_ratings(votes().rename(columns={"judge": "judge_hash"})).rater_count == 30


def test_systems_under_other_names_are_not_taken_for_kinds_of_text():
    table = votes().rename(columns={"model_a": "one", "model_b": "two", "winner": "choice"})
    table = table.rename(columns={"judge": "participant", "question_id": "item"})
    assert "add: --column system_a=one --column system_b=two" in refusal(table)


def test_an_item_in_both_orders_is_one_item():
    table = study("two systems with texts", 3)
    table["choice"] = np.where(table["item_set"] % 2, "a", "b")
    (turned,) = exchanged(table, np.random.default_rng(0))
    people, judge = (t.drop(columns=["system_a", "system_b"]) for t in (turned, table))
    results = analyze(people, judges=judge.drop_duplicates("prompt").assign(participant="model"))
    assert results.agreement.share == results.judges["model"].agreement.value == 1
    assert results.primary is None and "only places in a pair" in str(results)


def test_ties_in_a_column_of_their_own_are_not_dropped():
    choice = ["a"] * 30 + ["b"] * 10 + [""] * 40
    table = pd.DataFrame({"participant": range(80), "item": range(80), "choice": choice})
    table["undecided"] = table["choice"] == ""
    assert "add: --column tie=undecided\nIf they are unanswered, add: --value skip=" in refusal(
        table
    )
    readings = [({"columns": {"tie": "undecided"}}, 0.625), ({"values": {"skip": ""}}, 0.75)]
    for reading, share in [*readings, ({"values": {"tie": ""}}, 0.625)]:
        assert 1 - analyze(table, **reading).primary.share == approx(share)
    assert "Answers that were skipped: 40." in analyze(table, values={"skip": ""}).notes


def test_ranks_of_the_two_texts_give_the_choice():
    table = study("systems", 2)
    ranks = {"a": (1, 2), "tie": (3, 3), "b": (4, 2)}
    ranked = table.drop(columns="choice").assign(
        firstrank=[ranks[c][0] for c in table["choice"]],
        otherrank=[ranks[c][1] for c in table["choice"]],
    )
    assert "--column rank_a=firstrank --column rank_b=otherrank" in refusal(ranked)
    found = rank_systems(ranked, columns={"rank_a": "firstrank", "rank_b": "otherrank"})
    pd.testing.assert_frame_equal(found, rank_systems(table))


def test_a_condition_that_is_named_like_a_check_is_asked_about():
    table = planted({"maths": 0.6, "language": 0.8})
    assert "If it is a condition like the others, add: --column role=" in refusal(table)
    assert len(analyze(table, columns={"role": ""}).conditions) == 2
    assert len(analyze(table, columns={"role": "condition"}).conditions) == 1


def test_it_says_what_it_understood(cli, tmp_path):
    write_csv(votes(40, prompts=4, voters=5), tmp_path / "votes.csv")
    first = votes(40, prompts=4, voters=5).query("winner != 'tie'").iloc[0]
    won, lost = first[["model_a", "model_b"]][:: 1 if first["winner"] == "model_a" else -1]
    assert (
        f"Read 40 ratings by 5 raters, on 4 prompts and 3 systems. In row {first.name + 2} of "
        f"votes, the rater “{first['judge']}” preferred {won} to {lost} on the prompt"
    ) in cli("analyze", tmp_path / "votes.csv", "--out", tmp_path / "out").stdout


def test_a_copy_of_a_file_is_refused_even_if_it_has_grown(tmp_path):
    bare = votes().drop(columns=["judge", "question_id"])
    for table in (votes(), bare):
        table.head(400).to_csv(tmp_path / "votes.csv", index=False)
        table.to_csv(tmp_path / "votes (1).csv", index=False, sep=";")
        assert "hold the same answers" in refusal(
            [tmp_path / "votes.csv", tmp_path / "votes (1).csv"]
        )
    assert analyze([bare[:100], bare[100:]]).ratings_kept == 600


def test_people_and_a_model_are_not_pooled():
    people, model = votes(), votes(seed=1).drop(columns="judge")
    assert "If it is a model's, give it as: --judge" in refusal([people, model])
    assert "holds a model's ratings" in refusal([people, model.assign(judge="m", run="model")])
    unnamed = [people.drop(columns="judge"), model]
    assert "add: --raters by-file" in refusal(unnamed)
    assert analyze(unnamed, raters="by-file").participants_kept == 2
    assert analyze(unnamed, raters="unknown").participants_kept is None


def test_people_who_came_by_link_are_matched_by_their_ids(tmp_path):
    exports, ids = [], []
    for wave, first in enumerate([0, 6]):
        table = simulated_ratings(10, seed=wave)
        exports.append(write_export(tmp_path / f"wave{wave}", table, 'recruitment = "link"'))
        who = {
            "participant": table["participant"].unique(),
            "prolific_pid": range(first, first + 10),
        }
        ids.append(tmp_path / f"ids{wave}.csv")
        write_csv(pd.DataFrame(who), ids[-1])
    assert "--ids FILE --ids FILE\nIf nobody took part twice, add: --raters different" in refusal(
        exports
    )
    assert analyze(exports, raters="different").participants_kept == 20
    assert analyze(exports, ids=ids).participants_kept == 16
    write_csv(pd.DataFrame(who)[1:], ids[1])
    assert "was not written with the export wave1" in refusal(exports, ids=ids)


def test_prompts_are_known_by_their_texts_and_ids_may_group_them():
    table = study("systems with texts", 2)
    number = table["item_set"]
    crossed = number.mask(table.index % 2 == 0, number % 9 + 1)
    for sets, count in [(range(len(table)), 9), (crossed, 9), (number // 3, 4)]:
        assert read_ratings(table.assign(item_set=sets)).set_count == count
    assert read_ratings(table.assign(prompt="Choose one.")).set_count == 9


def bare_votes():
    return study("systems", 3)[["participant", "item_set", "system_a", "system_b", "choice"]]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("participant", "run"), ("item_set", "turn"), ("item_set", "condition")],
)
def test_ids_are_asked_for_under_names_that_are_ours_too(ours, theirs):
    table = bare_votes()
    renamed = table.rename(columns={ours: theirs})
    assert f"If so, add: --column {ours}={theirs}" in refusal(renamed)
    assert rank_systems(renamed, columns={ours: theirs}).equals(rank_systems(table))


def test_ids_in_the_index_are_read_and_a_question_id_that_numbers_votes_is_doubted():
    table = bare_votes()
    assert rank_systems(table.set_index("participant"))["se"].equals(rank_systems(table)["se"])
    names = {"system_a": "model_a", "system_b": "model_b", "item_set": "prompt_id"}
    arena = table.rename(columns=names).assign(question_id=range(len(table)))
    assert "--column item_set=prompt_id" in refusal(arena)


@pytest.mark.parametrize("record", ["system", "order", "flag"])
def test_a_record_of_sides_is_noticed_in_any_form(record):
    table = bare_votes().query("choice != 'tie'")
    is_b = np.random.default_rng(0).random(len(table)) < 0.5
    cells = {
        "system": np.where(is_b, table["system_b"], table["system_a"]),
        "order": np.where(is_b, "BA", "AB"),
        "flag": is_b,
    }
    sides = np.where((table["choice"] == "b") == is_b, "left", "right")
    shown = table.assign(choice=sides, other=cells[record])
    message = refusal(shown, values={"a": "left", "b": "right"})
    assert "the answers name sides, and other may say" in message
    if record != "flag":
        assert rank_systems(shown, columns={"left": "other"}).equals(rank_systems(table))


@pytest.mark.parametrize(
    ("ours", "theirs", "marks"),
    [
        ("practice", "is_practice", (True, False)),
        ("practice", "phase", ("Practice", "main")),
        ("tie", "draw", (1, 0)),
    ],
)
def test_a_column_that_may_mark_practice_or_ties_is_asked_about(ours, theirs, marks):
    table = bare_votes()
    is_marked = np.arange(len(table)) % 5 == 0
    marked = table.assign(**{theirs: np.where(is_marked, *marks)})
    assert f"If so, add: --column {ours}={theirs}" in refusal(marked)
    meant = table[~is_marked]
    if ours == "tie":
        meant = table.assign(choice=table["choice"].mask(is_marked, "tie"))
    found = rank_systems(marked, columns={ours: theirs})
    assert found["score"].tolist() == approx(rank_systems(meant)["score"].tolist())


def test_systems_that_all_meet_one_baseline_are_proposed():
    rows = [(name, "base", f"model_{1 + n % 2}") for n in range(9) for name in ("elm", "oak")]
    table = pd.DataFrame(rows, columns=["model_1", "model_2", "g1_winner"])
    message = refusal(table.assign(g2_winner=table["g1_winner"], reason="The first is plainer"))
    assert "item_set=question" in refusal(table.assign(question=np.arange(18) // 2))
    assert "choice=g1_winner --column system_a=model_1 --column system_b=model_2" in message


def test_a_condition_in_two_spellings_is_refused():
    table = pd.DataFrame({"condition": ["formal", "FORMAL", "casual"], "choice": "a"})
    assert "look like one name" in refusal(table)


def test_a_disguised_copy_and_an_overlap_are_not_pooled():
    table = bare_votes().drop_duplicates(["participant", "item_set"])
    renamed = table.assign(participant="x" + table["participant"].astype("str"))
    half = len(table) // 2
    [turned] = exchanged(table, np.random.default_rng(0))
    for waves in ([table, renamed], [table, turned], [table[: half + 25], table[half:]]):
        assert "count twice" in refusal(waves)


def test_a_judge_that_agrees_is_told_so_whatever_order_the_texts_came_in():
    def rated(*rows):
        table = pd.DataFrame(rows, columns=["participant", "text_a", "text_b", "choice"])
        return table.assign(prompt="Which?")

    people = rated(
        *[("r1", "oak", "ash", "a"), ("r2", "ash", "oak", "b")],
        *[("r3", "fir", "ash", "a"), ("r4", "elm", "ash", "a")],
    )
    judge = rated(("g", "ash", "oak", "b"), ("g", "ash", "fir", "b"))
    [found] = analyze(people, judges=judge).to_dict()["judges"]
    assert found["agreement"]["share"] == 1


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("judge_prompt", ["pair-v2", "pair-math"]),
        ("rater_confidence", ["low", "high"]),
        ("user", ["Compare the two. " * 9, "Which is better? " * 9]),
    ],
)
def test_an_answer_or_a_prompt_is_never_proposed_as_the_rater(name, cells):
    table = study("systems", 2).drop(columns="participant")
    message = refusal(table.assign(**{name: np.random.default_rng(0).choice(cells, len(table))}))
    assert "If so, add: --column participant=COLUMN" in message


def test_a_second_column_of_answers_is_no_id():
    table = study("systems", 2).drop(columns="participant")
    again = np.random.default_rng(0).choice(["model_1", "model_2", "tie"], len(table))
    assert len(read_ratings(table.assign(second_game=again))) == len(table)


def test_an_export_is_not_filtered(tmp_path):
    export = write_export(tmp_path / "export", simulated_ratings())
    assert "--where is not for an export" in refusal(export, where={"role": "critical"})


@pytest.mark.parametrize("name", ["Input.prompt", "Input.topic"])
@pytest.mark.parametrize("has_systems", [True, False])
def test_the_prompt_of_an_mturk_batch_is_not_its_hit(name, has_systems):
    table = pd.DataFrame(
        {"HITId": f"{n}{a}{b}", "WorkerId": f"w{worker}", name: f"Store crop {n}"}
        | {"Input.text1": f"{a} on {n}", "Answer.best": "AB"[worker % 2]}
        | ({"Input.system1": a, "Input.system2": b} if has_systems else {})
        for n in range(8)
        for a, b in [("oak", "elm"), ("oak", "ash"), ("elm", "ash")]
        for worker in range(3)
    )
    assert f"--column item_set={name}" in refusal(table)
