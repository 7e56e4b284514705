"""Turn a table of votes in its own shape into our columns, or propose how to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from delvelab.analysis.ratings.cells import Column, as_keywords, as_labels, faults
from delvelab.analysis.ratings.conversations import with_conversations
from delvelab.analysis.ratings.tidy import COLUMNS, SYSTEMS
from delvelab.cli.console import quoted
from delvelab.errors import UserError
from delvelab.study.roles import OUTCOMES
from delvelab.tables.header import column_key

# LMArena's and MT-Bench's names, which apply to a table that has model_a and model_b.
ARENA_COLUMNS = {
    "model_a": "system_a",
    "model_b": "system_b",
    "winner": "choice",
    "judge": "participant",
    "evaluation_session_id": "participant",
    "question_id": "item_set",
}
ARENA_FLAGS = {"winner_model_a": "a", "winner_model_b": "b", "winner_tie": "tie"}
ARENA_VALUES = {"model_a": "a", "model_b": "b"} | dict.fromkeys(
    ["tie (bothbad)", "tie (inconsistent)", "both_bad"], "tie"
)
# Where `left` says which text stood there, an answer may name a side. True is the left one.
SIDES = {"left": True, "first": True, "right": False, "second": False}
_VOTERS = (
    *("participant", "worker", "annotator", "rater", "voter"),
    *("respondent", "subject", "user", "judge"),
)
# Only ever proposed, the likeliest first: a wrong guess would give a wrong result.
LIKELY_COLUMNS = {
    "choice": (
        *("winner", "preference", "preferred", "vote"),
        *("label", "verdict", "answer", "response"),
    ),
    "participant": tuple(f"{who}{ending}" for who in _VOTERS for ending in ("", "_id", "id")),
    "system_a": ("left", "model_1", "system_1", "generator_1", "model_x", "model_left"),
    "system_b": ("right", "model_2", "system_2", "generator_2", "model_y", "model_right"),
    "item_set": ("prompt_id", "question_id", "prompt", "question", "instruction"),
    "item": ("item_id", "pair", "pair_id", "stimulus", "task", "question_id", "question", "id"),
}
LIKELY_VALUES = {
    "tie": r"draw|equal|same|both|neither|no (difference|preference)",
    "a": r"left|first|x|a|model.1",
    "b": r"right|second|y|b|model.2",
}


@dataclass(frozen=True)
class Layout:
    """`columns` maps our names to a file's own, and `values` a, b and tie to its words for them.

    A name that is mapped to "" is one that the file does not have.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, str | Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := [name for name in self.columns if name not in COLUMNS]:
            raise UserError(
                f"--column takes OURS=THEIRS, and {unknown[0]} is not one of ours: "
                f"{', '.join(COLUMNS)}."
            )
        if unknown := [name for name in self.values if name not in OUTCOMES]:
            raise UserError(f"--value takes a=, b= or tie= and your word, not {unknown[0]}=.")

    @property
    def header(self) -> list[str]:
        """The names by which a file's header is recognised, in any letter case."""
        return [*filter(None, self.columns.values()), *ARENA_COLUMNS, *ARENA_FLAGS, *COLUMNS]

    @property
    def choices(self) -> dict[str, str]:
        """Our word for each of theirs, in lower case."""
        choices: dict[str, str] = {}
        for ours, theirs in self.values.items():
            for word in [theirs] if isinstance(theirs, str) else theirs:
                if choices.setdefault(word.strip().lower(), ours) != ours:
                    raise UserError(f"--value gives {word!r} two meanings.")
        return ARENA_VALUES | choices


def in_our_columns(table: pd.DataFrame, layout: Layout, *, strict: bool = True) -> pd.DataFrame:
    """Rename a table's columns and choices, or raise an error that proposes a mapping.

    Unless `strict`, a column is mapped only if the table has theirs and lacks ours. That lets one
    layout serve files of which some are already in our columns.
    """
    source = str(table.attrs.get("source", "The ratings"))
    mapping = {}
    for ours, theirs in layout.columns.items():
        if (found := _find(table, [theirs])) and (strict or ours not in table):
            mapping[ours] = found
        elif strict and theirs and not found:
            raise UserError(f"{source}: no column named {theirs}. Its columns: {_names(table)}.")
    is_arena = "model_a" in table and "model_b" in table
    for theirs, ours in ARENA_COLUMNS.items():
        is_open = ours not in table and layout.columns.get(ours) != ""
        if is_arena and is_open and theirs in table and theirs not in mapping.values():
            mapping.setdefault(ours, theirs)
    # A prompt may name its item set and still be the prompt.
    moved = set(mapping.values()) - ({"prompt"} if mapping.get("item_set") == "prompt" else set())
    renamed = table.drop(columns=list(moved)).assign(**{o: table[t] for o, t in mapping.items()})
    renamed.attrs = table.attrs
    if "choice" not in renamed and all(flag in renamed for flag in ARENA_FLAGS):
        renamed["choice"] = ""
        for flag, choice in ARENA_FLAGS.items():
            renamed.loc[as_keywords(renamed[flag]).isin(["1", "1.0", "true"]), "choice"] = choice
    if missing := _missing(renamed):
        raise UserError(
            f"{source}: no column named {' or '.join(missing)}. Its columns: {_names(table)}."
            f"{_proposal(renamed, layout)}"
        )
    renamed["choice"] = _choices(renamed, layout)
    if len(wrong := renamed["choice"][~as_keywords(renamed["choice"]).isin([*OUTCOMES, ""])]):
        lines = faults(wrong, "choice {!r} is not a, b or tie")
        raise UserError("\n  - ".join([f"{source}:", *lines]) + _proposal(renamed, layout))
    renamed = with_conversations(renamed)
    _refuse_unnamed_clusters(renamed, layout, source)
    return renamed


def _refuse_unnamed_clusters(table: pd.DataFrame, layout: Layout, source: str) -> None:
    """Votes that share a voter or a prompt must not pass for independent ones.

    Between systems both columns are optional, so one under another name would go unnoticed.
    """
    if "role" in table or not all(name in table for name in SYSTEMS):
        return
    named = {*table, *layout.columns, *(["item_set"] if "prompt" in table else [])}
    shared = {
        ours: theirs
        for ours in ("participant", "item_set")
        if ours not in named
        and (theirs := _find(table, LIKELY_COLUMNS[ours]))
        and 1 < table[theirs].nunique() < len(table)
    }
    if shared:
        raise UserError(
            f"{source}: several votes share each {' and each '.join(shared.values())}, which the "
            "intervals must allow for if that is who voted or the prompt. If so, add: "
            f"{_column_options(shared)}\nIf not, add: {_column_options(dict.fromkeys(shared, ''))}"
        )


def _column_options(columns: Mapping[str, str]) -> str:
    pairs = (f"{ours}={theirs}" for ours, theirs in columns.items())
    return " ".join(f"--column {quoted(pair)}" for pair in pairs)


def _missing(table: pd.DataFrame) -> list[str]:
    has_systems = all(name in table for name in SYSTEMS)
    needed = ["choice"] if has_systems else ["participant", "item", "choice"]
    return [name for name in needed if name not in table]


def _choices(table: pd.DataFrame, layout: Layout) -> Column:
    """The choices in our words, where they are known. A winner may also be given by its name."""
    known = layout.choices
    if _has_sides(table):
        table = table.assign(choice=_by_text(table, known))
    choice = as_labels(table["choice"], lambda words: words.str.lower().map(known).fillna(words))
    if not all(name in table for name in SYSTEMS):
        return choice
    given, is_known = choice.astype("str"), as_keywords(choice).isin([*OUTCOMES, ""])
    if is_known.all():
        return choice
    is_a, is_b = (~is_known & (given == table[name].astype("str")) for name in SYSTEMS)
    return given.mask(is_a, "a").mask(is_b, "b")


def _has_sides(table: pd.DataFrame) -> bool:
    """Whether `left` names a text, and says that b sometimes stood there."""
    shown = set(as_keywords(table["left"]).unique()) if "left" in table else set()
    return "b" in shown and shown <= {"a", "b", ""}


def _by_text(table: pd.DataFrame, known: Mapping[str, str]) -> Column:
    """The choices, in which an answer that names a side becomes the text that stood there."""
    words, left = (as_keywords(table[name]).astype("str") for name in ("choice", "left"))
    if fixed := SIDES.keys() & known.keys() & set(words.unique()):
        raise UserError(
            f"--value takes {min(fixed)!r} for one text, but the column left says that the texts "
            "changed sides. Leave that option out: answers are then read by that column."
        )
    is_by_side = words.isin(SIDES) & (left != "")
    other = left.map({"a": "b", "b": "a"})
    text = left.where(words.map(SIDES).eq(True), other)
    return table["choice"].astype("str").mask(is_by_side, text)


def _proposal(table: pd.DataFrame, layout: Layout) -> str:
    """All the options that the table seems to need, so that one refusal is enough."""
    if "choice" not in table and _is_wide(table):
        return (
            "\nIt seems to have a column for each question. Reshape it to one row for each answer, "
            "as pandas' melt and tidyr's pivot_longer do."
        )
    guesses = {
        ours: theirs
        for ours, likely in LIKELY_COLUMNS.items()
        if ours not in table and (theirs := _find(table, likely))
    }
    has_systems = all(name in guesses or name in table for name in SYSTEMS)
    for name in ["item"] if has_systems else [*SYSTEMS, "item_set"]:
        guesses.pop(name, None)
    lacking = _missing(table.assign(**dict.fromkeys(guesses, "")))
    columns = guesses | dict.fromkeys(lacking, "COLUMN")
    options = [_column_options(columns)] if columns else []
    if (name := guesses.get("choice", "choice")) in table:
        words = set(as_keywords(table[name]).unique()).difference(OUTCOMES, layout.choices, [""])
        words -= SIDES.keys() if _has_sides(table) else set()
        for word in sorted(words) if len(words) <= 7 else []:
            options.append(f"--value {_likely_value(word)}={quoted(word)}")
    return f"\nIf this is what the file means, add: {' '.join(options)}" if options else ""


def _likely_value(word: str) -> str:
    spaced = word.replace("_", " ")
    fitting = [
        ours for ours, likely in LIKELY_VALUES.items() if re.search(rf"\b({likely})\b", spaced)
    ]
    return fitting[0] if len(fitting) == 1 else "<a|b|tie>"


def _is_wide(table: pd.DataFrame) -> bool:
    """Whether several columns hold choices, as in a survey tool's export."""
    columns = (set(as_keywords(cells)) - {""} for _, cells in table.tail(20).items())
    return sum(bool(words) and {*map(_likely_value, words)} <= {*OUTCOMES} for words in columns) > 2


def _find(table: pd.DataFrame, names: Sequence[str]) -> str | None:
    spelling = {column_key(str(column)): str(column) for column in table}
    return next(filter(None, (spelling.get(column_key(name)) for name in names)), None)


def _names(table: pd.DataFrame) -> str:
    return ", ".join(map(str, table.columns[:20]))[:300]
