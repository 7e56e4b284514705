"""What every reader of sources yields, and how it is stored."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from delvelab.corpus.sources.filler import without_filler
from delvelab.errors import UserError

DELETION = 2**31 - 1
"""The version of a deletion, which comes after every record of its key in the same file."""

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "year": pa.int16(),
        "text": pa.string(),
        "key": pa.int64(),
        "version": pa.int32(),
        "chars": pa.int32(),
    }
)
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
_ACCESSION = re.compile(r"WOS:\w{15}|2-s2\.0-\d+")


class Entry(NamedTuple):
    """A record or a deletion. It replaces earlier entries of the same `key`, unless that is 0."""

    id: str
    year: int | None
    text: str
    key: int = 0
    version: int = 1


def name_key(name: str) -> int:
    """Return a key for what has no PMID: negative, so that it can never equal one."""
    digest = hashlib.blake2b(name.encode(errors="surrogateescape"), digest_size=8).digest()
    return -1 - (int.from_bytes(digest) >> 1)


def accession_key(text: str) -> int:
    """Return the key of the first Web of Science or Scopus record number in `text`, or 0."""
    found = _ACCESSION.search(text)
    return name_key(found[0]) if found else 0


def year_in(date: str) -> int | None:
    """Return the first year in a date such as `1998 Dec-1999 Jan`."""
    found = _YEAR.search(date)
    return int(found[0]) if found else None


def pubmed_entry(pmid: str | None, version: str, date: str, text: str, path: Path) -> Entry:
    """Return the entry of a PubMed record in the file `path`, in whichever format it came."""
    pmid, version = (pmid or "").strip(), version.strip()
    if not (pmid.isdecimal() and len(pmid) < 19 and version.isdecimal() and len(version) < 11):
        raise UserError(f"{path}: PMID {pmid[:30]!r}, version {version[:30]!r}, is not a number.")
    return Entry(pmid, year_in(date), without_filler(text), int(pmid), min(int(version), DELETION))


def one_line(text: str) -> str:
    """Return wrapped text as one line."""
    if "\n" not in text:
        return text.strip()
    return " ".join(filter(None, map(str.strip, text.split("\n"))))


def as_table(entries: Sequence[Entry], year: int | None) -> pa.Table:
    """Return the entries as stored, with `year` for those that have none."""
    ids, years, texts, keys, versions = zip(*entries, strict=True) if entries else [()] * 5
    columns = [ids, [y or year for y in years], texts, keys, versions, list(map(len, texts))]
    return pa.table(columns, schema=SCHEMA)
