import json
import re

import pandas as pd
import pytest

from delvelab.errors import UserError
from delvelab.tables import read_table
from delvelab.tables.columns import columns_needed, map_columns, nested_paths


def turns(answer):
    return [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": answer}]


RECORDS = [
    {"Question ID": "007", "text": "ours", "messages": turns("Because."), "meta": {"top-k": 5}},
    {"Question ID": "008", "text": "ours", "messages": turns(" No. "), "meta": None},
]


@pytest.fixture(params=["jsonl", "csv", "parquet"])
def table(request, tmp_path):
    path = tmp_path / f"records.{request.param}"
    if request.param == "parquet":
        pd.DataFrame(RECORDS).to_parquet(path)
    elif request.param == "csv":
        cells = pd.DataFrame(RECORDS).map(lambda c: json.dumps(c) if type(c) in (list, dict) else c)
        cells.to_csv(path, index=False)
    else:
        path.write_text("\n".join(map(json.dumps, RECORDS)))
    return read_table(path)


@pytest.mark.parametrize(
    ("theirs", "cells"),
    [
        ("question_id", ["007", "008"]),
        ("Messages[-1].content", ["Because.", "No."]),
        ("messages[?role=='user'].content | [0]", ["Why?", "Why?"]),
        ('meta."top-k"', ["5", ""]),
        (["absent", "messages[0].role"], ["user", "user"]),
    ],
)
def test_a_column_or_a_path_replaces_ours(table, theirs, cells):
    assert map_columns(table, {"text": theirs})["text"].tolist() == cells


def test_other_columns_stay_and_ours_can_be_denied(table):
    found = map_columns(table, {"id": "question id", "text": "", "prompt": "x"}, strict=False)
    assert list(found) == ["messages", "meta", "id"]
    assert found.attrs["source"] == table.attrs["source"]


@pytest.mark.parametrize(
    ("theirs", "said"),
    [
        ("answer", "no column named answer. Its columns: Question ID, text, messages, meta. Paths"),
        ("messages[0].text", "no row has a value at that path"),
        ("messages[0", "nor is that a JMESPath"),
        ("abs(messages)", "abs(messages) fails"),
    ],
)
def test_a_name_that_leads_nowhere_is_refused(table, theirs, said):
    with pytest.raises(UserError, match=re.escape(said)):
        map_columns(table, {"text": theirs})


def test_every_offered_path_can_be_pasted(table):
    paths = nested_paths(table)
    assert {"messages[-1].content", 'meta."top-k"'} <= set(paths)
    assert all(map_columns(table, {"text": path})["text"].iloc[0] for path in paths)
    assert {"messages", "meta"} <= columns_needed(paths)
