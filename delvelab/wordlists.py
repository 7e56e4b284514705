"""Word lists: a user's own, or by default the 21 focal words of Juzek and Ward (2025)."""

import re
from pathlib import Path

import pandas as pd

from delvelab.errors import UserError
from delvelab.tables import JSON_LINES, SHEETS, booleans, read_table, read_text

CREDIT = (
    'Juzek and Ward (2025), Why Does ChatGPT "Delve" So Much?, COLING 2025, Table 2 (CC BY 4.0)'
)
_TAG = r"_(?:ADJ|ADP|ADV|AUX|CCONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SCONJ|SYM|VERB|X)$"
_HEADER = re.compile(r"(?im)(?:^|[,;\t|])[ \"]*word[ \"]*(?:[,;\t|]|$)")


def default_words() -> pd.DataFrame:
    """The paper's Table 2, from PubMed: `word, opm_2020, opm_2024, increase_pct`."""
    return pd.read_csv(Path(__file__).with_name("focal_words.csv"))


def read_words(path: Path | str | None = None) -> list[str]:
    """Distinct lower-case words in the file's order; without a file, the paper's 21.

    The file is a plain list (a word a line, or separated by commas; `# ` opens a comment) or any
    table with a `word` column. Where it has a `significant` column, only those rows count. A
    `lemma_UPOS`, as `align` writes it, gives its lemma.
    """
    if path is None:
        return list(default_words()["word"])
    path = Path(path)
    if not path.is_file():
        raise UserError(f"{path}: there is no such file.")
    listed = _plain_list(path)
    if listed is None:
        table = read_table(path, ["word"], ["significant"])
        if "significant" in table:
            table = table[booleans(table, "significant").fillna(False)]
        listed = list(table["word"])
    found = list(dict.fromkeys(re.sub(_TAG, "", word).lower() for word in listed if word))
    if not found:
        raise UserError(f"{path}: this holds no words, or none that is marked significant.")
    return found


def _plain_list(path: Path) -> list[str] | None:
    """The words of a file without a header, or None for a table."""
    if Path(path.name.lower().removesuffix(".gz")).suffix in {*SHEETS, *JSON_LINES, ".parquet"}:
        return None
    text = re.sub(r"(?m)(?:^#|\s#\s).*", "", read_text(path))
    cells = [cell.strip().strip('"') for cell in re.split(r"[\n,;\t|]", text)]
    cells = [cell for cell in cells if cell]
    has_figures = any(re.fullmatch(r"[-+]?\d[\d.]*", cell) for cell in cells[:500])
    has_columns = bool(re.search(r"[,;\t|]", text))
    if cells and (cells[0].lower() == "word" or (has_figures and has_columns)):
        return None
    if _HEADER.search(text[:2000]) and " " in cells[0]:  # A title stands above the header.
        return None
    return cells
