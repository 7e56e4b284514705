import gzip
import json

import pytest
from hypothesis import given, strategies as st

from delvelab.errors import UserError
from delvelab.tables import read_table, reader, records
from delvelab.tables.records import read_json

TEXTS = st.text(st.sampled_from('a,]["\\\n{}ud8é😀'))
RECORDS = st.lists(st.fixed_dictionaries({"a": TEXTS}, optional={"b": st.lists(TEXTS)}), min_size=1)


@given(RECORDS, st.booleans(), st.sampled_from([None, 2]), st.integers(1, 40))
def test_json_may_be_cut_anywhere(rows, is_array, indent, size):
    values = [rows] if is_array else rows
    text = "\n".join(json.dumps(value, indent=indent) for value in values)
    table = read_json([text[at : at + size] for at in range(0, len(text), size)], "t.json")
    assert table["a"].tolist() == [row["a"] for row in rows]
    if "b" in table:
        assert [json.loads(cell or "null") for cell in table["b"]] == [r.get("b") for r in rows]


@pytest.mark.parametrize("shape", ["{}\n", "[{}]"])
@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("NaN", ""),
        (r'"x\ud83d"', "x\ufffd"),
        (r'["\ude00\ud83d\ude00\\ud83d", -Infinity]', '["\ufffd😀\\\\ud83d",null]'),
        (f"[NaN, {10**30}]", f"[null, {10**30}]"),
    ],
)
def test_what_python_writes_as_json_is_read(shape, value, cell):
    assert read_json(shape.format(f'{{"a": {value}}}'), "t.json")["a"].item() == cell


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"a": 1},\n{"a": 2}', "cut short after row 2"),
        ('[{"a": 1},\n\n{"a": x}]', r"row 2: not valid JSON \(line 3: Expecting value"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2: more follows the first JSON list"),
        ('{"a": ' + "[" * 10**5 + "]" * 10**5 + "}", "row 1: this is too large to read"),
    ],
    ids=["cut", "faulty", "two lists", "deep"],
)
def test_a_refusal_says_what_is_wrong(text, message):
    with pytest.raises(UserError, match=message):
        read_json(text, "t.json")


@pytest.mark.parametrize("name", ["t.json", "t.json.gz"])
def test_only_the_cells_that_are_kept_count_towards_the_limit(tmp_path, monkeypatch, name):
    for limit in ("MAX_BYTES", "WHOLE_JSON_BYTES", "PIECE_CHARS"):
        monkeypatch.setattr(reader, limit, 1000)
    monkeypatch.setattr(records, "MAX_BYTES", 1000)
    data = json.dumps([{"a": "é", "notes": "x" * 500}] * 20, ensure_ascii=False).encode("utf-8-sig")
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    assert read_table(tmp_path / name, unused=["notes"]).to_dict("list") == {"a": ["é"] * 20}
    with pytest.raises(UserError, match="a table may have at most"):
        read_table(tmp_path / name)
