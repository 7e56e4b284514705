"""Bytes to text."""

from pathlib import Path

from charset_normalizer import from_bytes

from delvelab.errors import UserError

# Other code pages cannot be told from these in a short file, and a wrong guess garbles stimuli.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def decode(data: bytes, source: Path | str) -> str:
    """The text of a file saved as Unicode or Windows-1252."""
    if (match := from_bytes(data, cp_isolation=ENCODINGS).best()) is None:
        raise UserError(f"{source}: this is not text in a known encoding. Save it as UTF-8.")
    return str(match)
