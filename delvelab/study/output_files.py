"""Read systems' outputs from the files that people have."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb
from pathlib import Path
from typing import TYPE_CHECKING

from delvelab.display.numbers import listed
from delvelab.errors import UserError, refuse
from delvelab.study.items import MAX_CHARS
from delvelab.study.outputs import Output
from delvelab.words.names import near_duplicate_names

if TYPE_CHECKING:
    import pandas as pd

MAX_SYSTEMS = 500
MAX_OUTPUTS = 1_000_000
_ROWS_AT_ONCE = 5_000

# Our name for each column, then the names that other tools give it, in order of preference.
_NAMES = {
    "system": ("system", "model", "generator", "model_id", "model_name", "system_name"),
    "item_set": ("item_set", "question_id", "prompt_id", "instruction_id"),
    "prompt": ("prompt", "instruction", "question", "query", "input"),
    "text": ("text", "output", "response", "answer", "completion"),
}
COLUMNS = tuple(_NAMES)
# In a table with a column for each system, these describe the prompt instead.
_NOT_SYSTEMS = ["id", "index", "category", "dataset", "datasplit", "domain", "topic", "task"]
_NOT_SYSTEMS += ["source", "language", "split", "note", "notes", "comment", "comments"]
_NOT_SYSTEMS += ["remarks", "column_1"]
_KNOWN = [name for names in _NAMES.values() for name in names] + _NOT_SYSTEMS
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class Outputs:
    """`table` has the columns system, item_set, prompt and text, and includes empty texts.

    `is_numbered` says that the files had no ids, so that `item_set` counts their prompts.
    """

    table: "pd.DataFrame"
    is_numbered: bool = False

    @cached_property
    def texts(self) -> list[Output]:
        """The outputs that are not empty."""
        # Each system's name and each prompt is kept once, however many rows repeat it.
        shared: dict[str, str] = {}
        outputs = []
        for start in range(0, len(self.table), _ROWS_AT_ONCE):
            part = self.table.iloc[start : start + _ROWS_AT_ONCE]
            for *names, text in zip(*(part[name].tolist() for name in COLUMNS), strict=True):
                system, item_set, prompt = (shared.setdefault(name, name) for name in names)
                if text:
                    outputs.append(Output(system, item_set, prompt, text))
        return outputs

    @property
    def notes(self) -> list[str]:
        """Sentences on the outputs that can never be shown: empty, missing and identical ones."""
        table, is_empty = self.table, self.table["text"] == ""
        empty = Counter(table["system"][is_empty])
        prompts = table["item_set"].nunique()
        missing = Counter({s: prompts - n for s, n in Counter(table["system"]).items()})
        notes = [
            f"{kind} outputs: {counts.total():,} ({_by_system(counts)}). "
            "A system is compared only on the prompts that it answered."
            for kind, counts in (("Empty", empty), ("Missing", +missing))
            if counts
        ]
        copies = Counter((output.item_set, output.text) for output in self.texts)
        if identical := sum(comb(count, 2) for count in copies.values()):
            notes.append(f"Pairs of identical outputs, which are never shown: {identical:,}.")
        return notes


def read_outputs(paths: Path | str | Sequence[Path | str]) -> Outputs:
    """Read systems' outputs from tables, or from folders of them.

    A table has one row for each text (system, text, and prompt or item_set), or one column for
    each system. A file of texts with no system column is one system, named after the file.
    Prompts without an item_set are numbered in order of appearance.
    """
    import pandas as pd

    given = [Path(paths)] if isinstance(paths, Path | str) else [Path(path) for path in paths]
    files = output_files(given)
    stems = Counter(map(_stem, files))
    parts = [_read(f, _stem(f) if stems[_stem(f)] == 1 else f.parent.name) for f in files]
    table = pd.concat(parts, ignore_index=True)
    source = ", ".join(map(str, given))
    if len(table) > MAX_OUTPUTS or table["system"].nunique() > MAX_SYSTEMS:
        raise UserError(
            f"{source}: the limits are {MAX_SYSTEMS} systems and {MAX_OUTPUTS:,} texts."
        )

    is_numbered = bool((table["item_set"] == "").all())
    table = _with_prompts_and_sets(table, source)
    repeated = table[table.duplicated(["system", "item_set"], keep=False)]
    if len(repeated):
        table = table.drop(repeated.index[repeated.duplicated(["system", "item_set", "text"])])
    refuse(source, list(_problems(table)))
    return Outputs(table[list(COLUMNS)].reset_index(drop=True), is_numbered)


def output_files(paths: Sequence[Path]) -> list[Path]:
    """List the given files, and the tables in the given folders."""
    return [file for path in paths for file in _files_at(path)]


def _by_system(counts: Counter[str]) -> str:
    return listed([f"{count:,} of {system}" for system, count in counts.most_common()], most=5)


def _stem(file: Path) -> str:
    return Path(file.name.removesuffix(".gz")).stem


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.name.lower().removesuffix(".gz").endswith(_TABLES)
        and not file.name.startswith((".", "~$"))
        and not file.name.endswith(".record.json")
    ]
    if not files:
        raise UserError(f"{path} holds no tables of outputs.")
    return files


def _read(file: Path, system: str) -> "pd.DataFrame":
    """Read one file as rows of our columns, plus `place`, which says where each row came from."""
    from delvelab.tables import read_table

    table = read_table(file, optional=_KNOWN)
    found = {
        ours: next((name for name in names if name in table), None)
        for ours, names in _NAMES.items()
    }
    if not (found["item_set"] or found["prompt"]) and "id" in table:
        found["item_set"] = "id"
    ours = table[[n for n in found.values() if n]].rename(columns={n: o for o, n in found.items()})
    if found["prompt"] == "instruction" and "input" in table:
        # Alpaca's layout keeps the material for an instruction in a column of its own.
        ours["prompt"] = (table["instruction"] + "\n\n" + table["input"]).str.strip()
    ours["place"] = f"{file.name}, row " + table.index.astype("str")

    others = [name for name in table.columns if name not in _KNOWN]
    is_wide = not found["system"] and not found["text"] and len(others) > 1
    if not (found["item_set"] or found["prompt"]) or not (found["text"] or is_wide):
        raise UserError(
            f"{file}: outputs need the columns system, text, and prompt or item_set; or prompt and "
            f"one column for each system. Its columns: {', '.join(list(table.columns)[:20])[:300]}."
        )
    if is_wide:
        import pandas as pd

        ours = pd.concat([ours.assign(system=name, text=table[name]) for name in others])
    elif not found["system"]:
        ours["system"] = system
    ours = ours.reindex(columns=[*COLUMNS, "place"], fill_value="").astype("str")
    ours["system"] = ours["system"].str.replace(r"\s+", " ", regex=True)
    return ours


def _with_prompts_and_sets(table: "pd.DataFrame", source: str) -> "pd.DataFrame":
    """Fill in each row's item_set from its prompt, and its prompt from its item_set."""
    import pandas as pd

    has_set, has_prompt = table["item_set"] != "", table["prompt"] != ""
    if not has_set.any():
        numbers = pd.Series(pd.factorize(table["prompt"])[0] + 1).astype("str")
        return table.assign(item_set=numbers.where(has_prompt, ""))
    known = table[has_set & has_prompt].drop_duplicates(["item_set", "prompt"])
    clashes = known[known.duplicated("item_set")]
    refuse(
        source,
        [
            f"{place}: item_set {name} has another prompt in an earlier row"
            for place, name in zip(clashes["place"], clashes["item_set"], strict=True)
        ],
    )
    set_of = known.drop_duplicates("prompt").set_index("prompt")["item_set"]
    sets = table["item_set"].where(has_set, table["prompt"][~has_set].map(set_of)).fillna("")
    prompts = sets.map(known.set_index("item_set")["prompt"]).fillna("")
    return table.assign(item_set=sets.astype("str"), prompt=prompts.astype("str"))


def _problems(table: "pd.DataFrame") -> Iterator[str]:
    has_nul = table["text"].str.contains("\0", regex=False)
    has_nul |= table["prompt"].str.contains("\0", regex=False)
    length = table["text"].str.len() + table["prompt"].str.len()
    checks = {
        "the system is not named": table["system"] == "",
        "there is no prompt or item_set that other rows share": table["item_set"] == "",
        "this system has another text for the same prompt; give each sample its own item_set or "
        "system": table.duplicated(["system", "item_set"]) & (table["item_set"] != ""),
        "the text holds a NUL character": has_nul,
        f"the prompt and text have more than {MAX_CHARS:,} characters": length > MAX_CHARS,
    }
    for problem, is_so in checks.items():
        yield from (f"{place}: {problem}" for place in table["place"][is_so])
    yield from near_duplicate_names(table["system"].unique())
    if (systems := table["system"][table["text"] != ""].nunique()) < 2:
        yield f"a comparison needs the texts of at least 2 systems, and there are {systems}"
