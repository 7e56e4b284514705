"""Review sheets: written once, never again, and read back in any format that they were saved in."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import orjson
import pandas as pd

from delvelab.errors import refuse
from delvelab.outputs import Record, whole_file
from delvelab.tables import SHEETS, read_table
from stimuli.candidates import pair_keys

WIDTHS = {"item": 9, "role": 11, "reject": 9, "note": 24, "text_a": 70, "text_b": 70, "key": 16}
REJECTS = ("x", "yes", "y", "true", "1", "reject", "rejected")
KEEPS = ("", "no", "n", "false", "0", "keep", "ok")
DELETED = "its row was deleted"
_UNSTORABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x000D_")


def find_sheets(folder: Path) -> list[Path]:
    """Every table in the folder whose name starts with "review"."""
    kinds = {*SHEETS, ".csv", ".tsv"}
    found = folder.glob("[Rr][Ee][Vv][Ii][Ee][Ww]*")
    return sorted(path for path in found if path.suffix.lower() in kinds)


def tidy(text: str) -> str:
    """A text without the differences that a spreadsheet program or a stray space makes."""
    lines = _UNSTORABLE.sub("", text).strip().split("\n")
    return "\n".join(" ".join(line.split()) for line in lines)


def write_sheet(pairs: pd.DataFrame, folder: Path) -> Path:
    """Write the pairs to a sheet with a name that no sheet has had: review.xlsx, review-2.xlsx."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    keys = pair_keys(pairs)
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "review"
    sheet.append(list(WIDTHS))
    for row in pairs.assign(reject="", note="", key=keys)[list(WIDTHS)].to_numpy().tolist():
        sheet.append([tidy(cell) or None for cell in row])
    wrapped = Alignment(vertical="top", wrap_text=True)
    for cells in sheet.iter_rows():
        for cell in cells:
            # As text, neither "=1+1" nor "007" is evaluated, now or when the cell is edited.
            cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped
    for heading, width in zip(sheet[1], WIDTHS.values(), strict=True):
        heading.font = Font(bold=True)
        sheet.column_dimensions[heading.column_letter].width = width
    choices = DataValidation(type="list", formula1='"yes,no"', allow_blank=True)
    choices.add(f"C2:C{len(pairs) + 1}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = sheet.dimensions

    taken = {path.stem.lower() for path in find_sheets(folder)}
    names = (f"review-{number}" if number > 1 else "review" for number in count(1))
    path = folder / f"{next(name for name in names if name not in taken)}.xlsx"
    with whole_file(path, Record("stimuli review", settings={"keys": keys})) as draft:
        book.save(draft)
    return path


def read_sheets(pairs: pd.DataFrame, sheets: list[Path]) -> tuple[pd.DataFrame, list[str]]:
    """The pairs as the sheets leave them, and the marked rows that fit no pair any more.

    The pairs gain `listed`, `rejected`, `note`, `edited` and `place`, the sheet and row to look
    at. A rejection or an edit in any sheet counts, and so does deleting a row from all of them.
    """
    records = [
        {str(name): value for name, value in pair.items()}
        | {"listed": False, "rejected": False, "note": "", "edited": False, "place": ""}
        for pair in pairs.to_dict("records")
    ]
    by_key: dict[str, list[int]] = {}
    for at, key in enumerate(pair_keys(pairs)):
        by_key.setdefault(key, []).append(at)
    originals = {side: [tidy(text) for text in pairs[side]] for side in ("text_a", "text_b")}
    problems, strays = [], []
    for place, row in _rows(sheets):
        mark = row["reject"].lower()
        if mark not in REJECTS + KEEPS:
            problems.append(f"{place}: reject is {row['reject']!r}; write yes, or leave it empty")
        if not row["key"]:
            problems.append(f"{place}: key is empty; a sheet can change pairs but not add them")
        elif row["key"] not in by_key and (mark in REJECTS or row.get("note")):
            strays.append(place)
        for at in by_key.get(row["key"], []):
            pair = records[at]
            pair["listed"] = True
            pair["rejected"] |= mark in REJECTS
            if row.get("note", "") not in pair["note"]:
                pair["note"] = f"{pair['note']}; {row['note']}".removeprefix("; ")
            for side, texts in originals.items():
                if (text := tidy(row[side])) == texts[at]:
                    continue
                if tidy(pair[side]) not in (texts[at], text):
                    problems.append(f"{place}: {side} is edited otherwise in {pair['place']}")
                pair |= {side: text, "edited": True, "place": place}
            if mark in REJECTS or not pair["place"]:
                pair["place"] = place
    refuse("The review cannot be read", problems)
    for key in _keys_handed_out(sheets):
        for at in by_key.get(key, []):
            if not records[at]["listed"]:
                records[at] |= {"listed": True, "rejected": True, "note": DELETED}
    added = ["listed", "rejected", "note", "edited", "place"]
    table = pd.DataFrame(records, columns=list(dict.fromkeys([*pairs, *added])))
    return table.astype(dict.fromkeys(["listed", "rejected", "edited"], bool)), strays


def _rows(sheets: list[Path]) -> Iterator[tuple[str, dict[str, str]]]:
    for path in sheets:
        table = read_table(path, ["key", "reject", "text_a", "text_b"], ["note"])
        for row, cells in zip(table.index, table.to_dict("records"), strict=True):
            yield f"{path.name}, row {row}", {str(name): cell for name, cell in cells.items()}


def _keys_handed_out(sheets: list[Path]) -> Iterator[str]:
    """The pairs that each sheet had when it was written."""
    for path in sheets:
        if (record := path.with_suffix(".xlsx.record.json")).exists():
            yield from orjson.loads(record.read_bytes())["settings"]["keys"]
