"""Systems' outputs, in the shapes that people have them."""

import json

import pytest

from delvelab.errors import UserError
from delvelab.study.output_files import read_outputs
from delvelab.study.outputs import Output

EXPECTED = {
    Output("big", "1", "Why?", "- So."),
    Output("big", "2", "How?", "Thus."),
    Output("small", "1", "Why?", "No idea"),
    Output("small", "2", "How?", "007"),
}


def alpaca(system, named=True):
    rows = sorted((o for o in EXPECTED if o.system == system), key=lambda o: o.item_set)
    name = {"generator": system} if named else {}
    return json.dumps(
        [{"instruction": o.prompt, "output": o.text, "dataset": "x"} | name for o in rows]
    )


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.csv": "system,prompt,text\nbig,Why?,- So.\nbig,How?,Thus.\n"
            "small,How?,007\nsmall,Why?,No idea"
        },
        {
            "a.csv": "Model;question_id;Question;Response\nbig;1;Why?;- So.\nbig;2;How?;Thus.\n"
            "small;2;;007\nsmall;1;;No idea\nsmall;1;;No idea"
        },
        {"a.csv": "id,category,prompt,big,small\n8,x,Why?,- So.,No idea\n9,y,How?,Thus.,007"},
        {"x.json": alpaca("big"), "y.json": alpaca("small")},
        {"big.json": alpaca("big", False), "small.json": alpaca("small", False)},
        {f"{name}/model_outputs.json": alpaca(name, False) for name in ("big", "small")},
    ],
    ids=["long", "other names", "wide", "AlpacaEval", "named by file", "named by folder"],
)
def test_every_shape_gives_the_same_outputs(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    outputs = read_outputs(tmp_path)
    assert set(outputs.texts) == EXPECTED and len(outputs.texts) == 4
    assert outputs.notes == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("system,text\na,x\nb,y", "outputs need the columns"),
        ("system,prompt,text\na,p,x\nb,p,", "at least 2 systems, and there are 1"),
        ("system,prompt,text\na,p,x\nb,p,y\nb,p,z", "row 4: this system has another text"),
        ("system,prompt,text\na,p,x\nb,p,y\n,p,z", "row 4: the system is not named"),
        ("system,prompt,text\na,p,x\nb,p,y\nB,q,z", "'b' and 'B' look like one name"),
        ("system,prompt,text\na,p,x\nb,p,y\nb,,z", "row 4: there is no prompt"),
        ("system,item_set,prompt,text\na,1,p,x\nb,1,q,y", "row 3: item_set 1 has another prompt"),
        ("system,prompt,text\na,p,x\nb,p," + "y" * 30_000, "row 3: the prompt and text have more"),
    ],
    ids=range(8),
)
def test_unusable_outputs_are_refused_by_row(tmp_path, content, message):
    (tmp_path / "outputs.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_outputs(tmp_path / "outputs.csv")


def test_what_cannot_be_shown_in_a_real_benchmark_is_reported(reference):
    outputs = read_outputs(reference / "llmfao/outputs.jsonl.gz")
    assert len(outputs.texts) == 750 - 52
    empty, missing, identical = outputs.notes
    assert empty.startswith("Empty outputs: 52 (8 of Dolly v2 (7B)")
    assert missing.startswith(f"Missing outputs: {59 * 13 - 750} ")
    assert identical.startswith("Pairs of identical outputs")
