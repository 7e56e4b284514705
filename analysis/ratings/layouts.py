"""What a user says that a file means, and the layout of LMArena's files, which needs no telling."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from delvelab.analysis.ratings.cells import as_keywords
from delvelab.analysis.ratings.columns import COLUMNS, JUDGED
from delvelab.analysis.ratings.conversations import CONVERSATIONS, RESPONSES
from delvelab.errors import UserError
from delvelab.study.roles import OUTCOMES
from delvelab.tables.columns import (
    Names,
    check_ours,
    find_column,
    missing_column,
    name_lists,
    with_paths,
)

SIDES = ("left", "right")
SKIP = "skip"
MEANINGS = (*OUTCOMES, *SIDES, SKIP)

# LMArena's and MT-Bench's names, which apply to a table that has model_a and model_b.
ARENA_COLUMNS = {
    "system_a": ("model_a",),
    "system_b": ("model_b",),
    "choice": ("winner",),
    "participant": ("judge", "judge_hash", "evaluation_session_id"),
    "item_set": ("question_id",),
}
ARENA_FLAGS = {"winner_model_a": "a", "winner_model_b": "b", "winner_tie": "tie"}
ARENA_VALUES = {"model_a": "a", "model_b": "b"} | dict.fromkeys(
    ["tie (bothbad)", "tie (inconsistent)", "both_bad"], "tie"
)
# Its other columns, none of which names a voter or a prompt.
ARENA_OTHERS = (
    *("anony", "language", "tstamp", "timestamp", "is_code", "is_refusal", "evaluation_order"),
    *("conv_metadata", "num_tokens_info", "dedup_tag", "category_tag", "full_conversation"),
    *("openai_moderation", "toxic_chat_tag", *ARENA_FLAGS, *CONVERSATIONS, *RESPONSES),
    *ARENA_COLUMNS["participant"],
)


@dataclass(frozen=True)
class Layout:
    """`columns` maps our names to a file's own, and `values` our words for answers to its own.

    A name that is mapped to "" is one that the file does not have. Of several names, each file
    takes the first that it has. `controls` and `described` are columns that the analysis is told
    to use: as a difference between the texts, and as something known about the items or raters.
    """

    columns: Names = field(default_factory=dict)
    values: Names = field(default_factory=dict)
    controls: Collection[str] = ()
    described: Collection[str] = ()

    def __post_init__(self) -> None:
        check_ours(self.columns, COLUMNS)
        if unknown := [name for name in self.values if name not in MEANINGS]:
            raise UserError(
                f"--value takes one of {', '.join(MEANINGS)}, then = and your word, "
                f"not {unknown[0]}=."
            )

    @cached_property
    def names(self) -> dict[str, list[str]]:
        return name_lists(self.columns)

    @property
    def header(self) -> list[str]:
        """The names by which a file's header is recognised, in any letter case."""
        names = [
            name for theirs in (*self.names.values(), *ARENA_COLUMNS.values()) for name in theirs
        ]
        return [*filter(None, names), *ARENA_FLAGS, *COLUMNS]

    @cached_property
    def stated(self) -> dict[str, str]:
        """Our word for each of the user's, which is in lower case."""
        stated: dict[str, str] = {}
        for ours, theirs in name_lists(self.values).items():
            for word in theirs:
                if stated.setdefault(word.strip().lower(), ours) != ours:
                    raise UserError(f"--value gives {word!r} two meanings.")
        return stated


@dataclass(frozen=True)
class Mapped:
    """A file's `table` under our names. `spare` are its columns that have no known meaning.

    `theirs` has the file's name for each column that was renamed, and `columns` lists them all.
    """

    table: pd.DataFrame
    source: str
    layout: Layout
    theirs: dict[str, str]
    spare: list[str]
    columns: list[str]

    def is_open(self, ours: str) -> bool:
        """Whether the file lacks this column of ours, and nobody has said that it has none."""
        return ours not in self.table and "" not in self.layout.names.get(ours, [])

    def name_of(self, ours: str) -> str:
        return self.theirs.get(ours, ours)


def mapped(table: pd.DataFrame, source: str, layout: Layout, *, strict: bool = True) -> Mapped:
    """Rename a table's columns as the layout says.

    Unless `strict`, a column is mapped only if the table has theirs and lacks ours. That lets one
    layout serve files of which some are already in our columns.
    """
    table = table.rename(columns=str)
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise UserError(f"{source}: two columns are named {twice}.")
    table = with_paths(table, [name for names in layout.names.values() for name in names])
    columns = list(table.columns)
    theirs = {ours: name for ours in COLUMNS if (name := find_column(columns, [ours]))}
    is_arena = all(find_column(columns, ARENA_COLUMNS[side]) for side in ("system_a", "system_b"))
    given = {}
    for ours, names in layout.names.items():
        if (name := find_column(columns, names)) and (strict or ours not in theirs):
            given[ours] = name
        elif not name and "" in names:
            theirs.pop(ours, None)
        elif not name and strict:
            raise missing_column(table, source, names[0])
    # A prompt may name its item set and still be the prompt, and a condition may give the role.
    moved = {name for ours, name in given.items() if ours not in ("item_set", "role")}
    moved |= {given[ours] for ours in ("item_set", "role") if ours in given} - {
        theirs.get(name) for name in ("prompt", "item", "condition")
    }
    theirs = {ours: name for ours, name in theirs.items() if name not in moved} | given
    for ours, usual in ARENA_COLUMNS.items() if is_arena else ():
        is_open = ours not in theirs and "" not in layout.names.get(ours, [])
        if is_open and (name := find_column(columns, usual)) and name not in theirs.values():
            theirs[ours] = name

    own = [name for name in columns if name not in theirs.values() and name not in COLUMNS]
    renamed = table[own].assign(**{ours: table[name] for ours, name in theirs.items()})
    if "choice" not in renamed and all(flag in renamed for flag in ARENA_FLAGS):
        renamed["choice"] = ""
        for flag, choice in ARENA_FLAGS.items():
            renamed.loc[as_keywords(renamed[flag]).isin(["1", "1.0", "true"]), "choice"] = choice
    known = (*JUDGED, *(ARENA_OTHERS if is_arena else ()))
    spare = [name for name in own if name not in known]
    return Mapped(renamed, source, layout, theirs, spare, columns)
