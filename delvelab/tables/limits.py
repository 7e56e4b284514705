"""The largest tables that are read, set well above real use."""

from pathlib import Path

from delvelab.errors import UserError

MAX_BYTES = 2_000_000_000
# JSON is read in pieces, and only the cells that are kept count towards MAX_BYTES.
MAX_JSON_BYTES = 20_000_000_000
MAX_RECORD_CHARS = 500_000_000
MAX_SHEET_BYTES = 100_000_000
MAX_SHEET_CELLS = 12_000_000
MAX_LINES = 10_000_000
# Qualtrics' loop and merge writes thousands of columns.
MAX_COLUMNS = 50_000


def check_width(columns: int, path: Path) -> None:
    """Refuse the table in `path` if that is too many columns."""
    if columns > MAX_COLUMNS:
        raise UserError(f"{path}: a table may have at most {MAX_COLUMNS:,} columns.")
