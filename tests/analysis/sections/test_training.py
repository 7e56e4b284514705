import json

import pandas as pd

from delvelab.analysis import analyze


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def written(table, folder):
    (section,) = (part.section for part in analyze(table).parts if part.name == "training")
    section.files["preferences.jsonl"](folder / "out")
    return list(map(json.loads, (folder / "out").read_bytes().splitlines()))


def test_votes_are_summed_over_both_orders_of_a_pair(tmp_path):
    rows = [
        ("Why?", "x", "y", "Because.", "No\u2028idea.", "a"),
        ("Why?", "y", "x", "No\u2028idea.", "Because.", "b"),
        ("Why?", "y", "x", "No\u2028idea.", "Because.", "a"),
        ("Why?", "x", "y", "Because.", "No\u2028idea.", "tie"),
        ("Level?", "x", "y", "One", "Other", "a"),
        ("Level?", "x", "y", "One", "Other", "b"),
        ("Same?", "x", "y", "Same", "Same", "a"),
        ("Empty?", "x", "y", "", "Full", "b"),
        ("Who?", "x", "y", "Because.", "Me.", "b"),
    ]
    columns = ["prompt", "system_a", "system_b", "text_a", "text_b", "choice"]
    first, second = written(pd.DataFrame(rows, columns=columns), tmp_path)
    assert first == {
        "prompt": [user("Why?")],
        "chosen": [assistant("Because.")],
        "rejected": [assistant("No\u2028idea.")],
        "votes_chosen": 2,
        "votes_rejected": 1,
        "votes_tie": 1,
        "item": "Why?: x | y",
        "system_chosen": "x",
        "system_rejected": "y",
    }
    assert (second["chosen"], second["system_chosen"]) == ([assistant("Me.")], "y")


def test_texts_without_a_prompt_stay_plain(tmp_path):
    table = pd.DataFrame({"text_a": ["One", "Two"], "text_b": ["Three", "Four"], "choice": "b"})
    first = written(table, tmp_path)[0]
    assert ("prompt" in first, first["chosen"], first["rejected"]) == (False, "Three", "One")


def test_a_conversation_is_the_context_of_its_last_turn(tmp_path):
    context = [user("Hi"), assistant("Hello"), user("Why?")]
    row = {"prompt": json.dumps(context), "text_a": json.dumps([*context, assistant("So.")])}
    (pair,) = written(pd.DataFrame([row | {"text_b": "No.", "choice": "a"}]), tmp_path)
    found = [pair[name] for name in ("prompt", "chosen", "rejected")]
    assert found == [context, [assistant("So.")], [assistant("No.")]]


def test_an_arenas_follow_ups_are_left_out_and_its_system_message_kept(tmp_path):
    rules = {"role": "system", "content": "Be brief."}
    battles = [
        {"model_a": "x", "model_b": "y", "winner": "model_b", "evaluation_order": order}
        | {f"conversation_{s}": [rules, user(asked), assistant(s * order)] for s in "ab"}
        for order, asked in enumerate(["Why?", "Shorter!"], 1)
    ]
    (pair,) = written(pd.DataFrame(battles), tmp_path)
    assert (pair["prompt"], pair["chosen"]) == ([rules, user("Why?")], [assistant("b")])
