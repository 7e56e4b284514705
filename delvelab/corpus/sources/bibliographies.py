"""The text files that bibliographic databases export: RIS, Web of Science and Scopus."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rispy

from delvelab.corpus.sources.entries import Entry, accession_key, year_in
from delvelab.corpus.sources.filler import without_filler
from delvelab.corpus.sources.markup import without_markup
from delvelab.errors import UserError

_ID_TAGS = ["UT", "AN", "DO", "UR"]
_TEXT_TAGS = ["AB", "N2"]
# EA dates an article in early access, which has no PY yet.
_YEAR_TAGS = ["PY", "Y1", "DA", "EA"]
_TAGS = [*_ID_TAGS, *_TEXT_TAGS, *_YEAR_TAGS]


def ris_entries(text: str, path: Path, first_line: int) -> Iterator[Entry]:
    """Yield the records in RIS `text`, which starts at `first_line` of the file `path`."""
    return _tagged(text, path, first_line, rispy.RisParser, r"(?m)^TY  -")


def wos_entries(text: str, path: Path, first_line: int) -> Iterator[Entry]:
    """Yield the records of Web of Science's plain text, as `ris_entries` does."""
    return _tagged(text, path, first_line, rispy.WokParser, r"(?m)^PT ")


def _tagged(text: str, path: Path, first_line: int, parser: Any, start: str) -> Iterator[Entry]:
    text = text.replace("\u00a0", " ")  # As left by copying from a web page.
    mapping = {tag: tag for tag in [*_TAGS, parser.START_TAG]}
    records = parser(mapping=mapping, list_tags=_TAGS, skip_unknown_tags=True).parse(text)
    starts = [found.start() for found in re.finditer(start, text)]
    # rispy silently drops a record that lacks its first or last line.
    if not 0 < len(records) == len(starts) == len(re.findall(r"(?m)^ER\W*$", text)):
        raise UserError(
            f"{path}: a record lacks its {parser.START_TAG} or ER line, "
            "so the export is damaged or cut short."
        )
    line, at = first_line, 0
    for record, place in zip(records, starts, strict=True):
        line, at = line + text.count("\n", at, place), place
        ids, texts, dates = (
            [" ".join(record[tag]).strip() for tag in tags if tag in record]
            for tags in (_ID_TAGS, _TEXT_TAGS, _YEAR_TAGS)
        )
        abstract = without_filler(without_markup(next(filter(None, texts), "")))
        name = record.get("UT", [f"{path.name}:{line}"])[0]
        yield Entry(name, year_in(" ".join(dates)), abstract, accession_key(" ".join(ids)))


def scopus_entries(text: str, path: Path, first_line: int) -> Iterator[Entry]:
    """Yield the records of Scopus's plain text, as `ris_entries` does."""
    # Which fields there are is the user's choice, but every record has its citation line.
    pieces = re.split(r"(?m)^\(([12]\d{3})\) (?=\S)", text)
    if len(pieces) == 1:
        raise UserError(f"{path}: these Scopus records have no citations. Export them as CSV.")
    line = first_line + pieces[0].count("\n")
    for year, record in zip(pieces[1::2], pieces[2::2], strict=True):
        found = re.search(r"(?m)^ABSTRACT: (.*)", record)
        abstract = without_filler(found[1].strip()) if found else ""
        yield Entry(f"{path.name}:{line}", int(year), abstract, accession_key(record))
        line += record.count("\n")
