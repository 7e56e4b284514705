"""TEXTS: documents with an id and perhaps a year, read from any of their forms."""

from collections.abc import Sequence
from pathlib import Path

import orjson
import pandas as pd

from delvelab.errors import UserError, refuse
from delvelab.outputs import Record, whole_file
from delvelab.tables import MISSING, read_table, read_text

COLUMNS = ["id", "year", "text"]


def read_texts(path: Path | str, keep: Sequence[str] | bool = ()) -> pd.DataFrame:
    """Read `id, year, text` from a table, plain text (a document a line), PubMed files or a corpus."""
    path = Path(path)
    if path.name.lower().removesuffix(".gz").endswith(".txt") and path.is_file():
        table = pd.DataFrame({"text": read_text(path).split("\n")}, dtype="str")
        table = table.assign(text=table["text"].str.strip()).query("text != ''")
    else:
        named = () if isinstance(keep, bool) else keep
        table = read_table(path, optional=[*COLUMNS, "abstract", *named])
    if "text" not in table:
        table = table.rename(columns={"abstract": "text"})
    if "text" not in table:
        raise UserError(f"{path}: no column named text or abstract.")
    if "id" not in table:
        table["id"] = pd.RangeIndex(1, len(table) + 1).astype("str")
    typed = table["year"] if "year" in table else pd.Series("", table.index, "str")
    years = typed.str.extract(r"(\d{4})", expand=False)
    wrong = typed[years.isna() & ~typed.str.lower().isin(MISSING)]
    refuse(str(path), [f"row {row}: {cell!r} is not a year" for row, cell in wrong.items()])
    table["year"] = years.astype("Int64")
    further = [c for c in table if c not in COLUMNS and (keep is True or c in (keep or ()))]
    return table.loc[table["text"] != "", [*COLUMNS, *further]].reset_index(drop=True)


def write_texts(table: pd.DataFrame, path: Path | str, record: Record | None = None) -> None:
    """Write JSONL, whole or not at all: `id, year, text`, then the table's further columns."""
    names = [*COLUMNS, *(name for name in table if name not in COLUMNS)]
    cells = table.reindex(columns=names).astype({"id": "str", "year": "Int64"}).astype(object)
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    with whole_file(Path(path), record) as draft, draft.open("wb") as file:
        for row in cells.where(cells.notna(), None).to_numpy().tolist():
            file.write(orjson.dumps(dict(zip(names, row, strict=True)), option=options))
