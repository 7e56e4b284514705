import pandas as pd
import pytest
from hypothesis import given, strategies as st

from delvelab.alignment import clean
from delvelab.alignment.inputs.cleaning import REFUSED
from delvelab.texts import read_texts


def cleaned(text, reply=False):
    rewrite = None if reply is False else lambda texts: [reply] * len(texts)
    texts, log = clean(pd.DataFrame({"id": ["007"], "text": [text]}), rewrite)
    return texts["text"][0], log


@pytest.mark.parametrize(
    "tail",
    [
        "\n\nIntroduction\n\nCells divide.",
        "\n## 1. Introduction\nCells divide.",
        "\r\n  INTRODUCTION  \r\ncells divide.",
        " Introduction: cells divide.",
        " 1 Introduction Cells divide.",
        " **Introduction** Cells divide.",
        "\nI. Introduction.",
        " ### Introduction",
    ],
)
def test_a_text_is_cut_at_the_heading_introduction(tail):
    text, log = cleaned(f"It works.{tail}")
    assert text == "It works."
    assert "introduction" in log.set_index("rule")["text"]["introduction"].lower()
    assert log["characters"].sum() == len(tail)


@pytest.mark.parametrize(
    "text",
    [
        "It works. Introduction of the vaccine cut deaths.",
        "Deaths fell after its introduction. They rose again.",
        "See the Introduction. It says more.",
        "We teach Introduction to Biology.",
    ],
)
def test_the_word_introduction_is_no_heading(text):
    kept, log = cleaned(text)
    assert kept == text
    assert log.empty


@given(st.lists(st.sampled_from(["Introduction", "A", "b.", ":", " ", "\n", "\t", "#", "1"])))
def test_rules_only_delete_and_log_every_character(pieces):
    text = "".join(pieces)
    kept, log = cleaned(text)
    assert "".join(text.split()).startswith(kept.replace(" ", ""))
    assert kept == " ".join(kept.split())
    assert log["characters"].sum() == len(text) - len(kept)


@pytest.mark.parametrize(
    ("text", "reply", "kept", "deleted"),
    [
        ("The rest is here: The dose fell.", "The dose fell.", None, ["The rest is here:"]),
        ("We won. We won. Enjoy!", "We won.", None, ["We won. Enjoy!"]),
        ("It fell, I think, by half.", "It fell by half.", None, [", I think,"]),
        ("It fell (trust me).", "It  fell\n.", "It fell.", ["(trust me)"]),
        ("A non-zero sum.", "A non zero sum.", None, ["-"]),
        ("Hello there!", "", None, ["Hello there!"]),
    ],
)
def test_a_model_may_delete(text, reply, kept, deleted):
    found, log = cleaned(text, reply)
    assert found == (kept or reply)
    assert log["text"].tolist() == deleted
    assert set(log["rule"]) == {"model"}


@pytest.mark.parametrize(
    "reply", ["It is safe.", "It is unsafe. Really.", "unsafe It is.", "it is unsafe.", None]
)
def test_anything_else_from_a_model_is_refused(reply):
    kept, log = cleaned("It is unsafe.", reply)
    assert kept == "It is unsafe."
    assert log[["id", "rule"]].to_numpy().tolist() == [["007", REFUSED]]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), min_size=1))
def test_every_subsequence_is_accepted(marked):
    reply = " ".join(word for word, keep in marked if keep)
    kept, log = cleaned(" ".join(word for word, _ in marked), reply)
    assert kept == reply
    assert len(" ".join(log["text"]).split()) == sum(not keep for _, keep in marked)


@pytest.mark.parametrize(
    "reply",
    [
        "Your response is clear. Here's a refined version with some edits:\n\nCells divide.",
        "Sure, here is the continuation: Cells divide. I hope this helps.",
        "Cells divide.\n\nI made a few minor changes for clarity:\n- Added a verb.",
    ],
)
def test_an_assistants_remarks_are_deleted(reply):
    text, log = cleaned(reply)
    assert text == "Cells divide." and "remark" in set(log["rule"])


def test_no_real_abstract_loses_a_remark(reference):
    _, log = clean(read_texts(reference / "abstracts/conferences.jsonl.gz"))
    assert "remark" not in set(log["rule"])
