"""What a section is given, and what it returns.

Every other module in this folder is a section, and is found without being listed. It defines:

    ORDER = 40                            # its place in the report
    def applies(data: Data) -> bool       # whether it has anything to say about these data
    def build(data: Data) -> Section

A study with several criteria runs each section once per criterion, on that criterion's ratings.
A module that sets `WHOLE_STUDY = True` runs once, on all of them. Only those, and modules that set
`EVEN_IF_EMPTY = True`, run when the exclusions leave no ratings.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure

from delvelab.analysis.ratings.exclusions import Screening
from delvelab.analysis.ratings.sources import Source
from delvelab.display.canvas import Canvas
from delvelab.display.tables import Table
from delvelab.study.files import PREREGISTRATION
from delvelab.study.preregistration import Preregistration, parse_preregistration
from delvelab.study.settings import StudySettings

SHARE_OF_A = "Choices of text a (%)"


@dataclass(frozen=True)
class Options:
    """The arguments of `analyze` that sections read. `words` is a file's path, "focal" or None."""

    formula: str | None = None
    item_level: float = 0.95
    text_a: str = ""
    text_b: str = ""
    controls: tuple[str, ...] = ()
    words: str | None = None


@dataclass(frozen=True, eq=False)
class Data:
    """The input of every section.

    `ratings` holds the critical and distractor ratings left after exclusions. It always has
    `participant`, `item`, `role`, `condition`, `choice` (a, b or tie), `critical` (1 or 0), `y`
    (0 for a, 1 for b, 0.5 for a tie) and `rating` (y, but missing for a tie). Where known it has
    `strength`, `item_set`, `criterion`, `arm`, `system_a`, `system_b`, `text_a`, `text_b`,
    `prompt`, `left`, `position`, `rt_ms`, `chars`, and the user's own columns. Ids, systems and
    texts are categorical.

    `judges` holds each model's ratings in the same columns. `trials` is every answer before
    exclusions, checks included, and `people` is participants.csv. `files` were read for all this.
    `source` is what was read, and `rules_from` says where the exclusion rules came from.
    `earlier` holds the `values` of the sections before this one.
    """

    ratings: pd.DataFrame
    trials: pd.DataFrame
    screening: Screening
    people: pd.DataFrame
    settings: StudySettings | None
    options: Options
    source: Source
    rules_from: str
    judges: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    runs: tuple[str, ...] = ()
    notice: str = ""
    criterion: str = ""
    earlier: dict[str, Any] = field(default_factory=dict)

    @property
    def has_systems(self) -> bool:
        return "system_a" in self.ratings

    @cached_property
    def by_condition(self) -> bool:
        """Whether a and b are two kinds of text, which are compared in each condition.

        Between systems they are only places in a pair, unless each place has one system throughout.
        """
        if not self.has_systems:
            return True
        if self.ratings["condition"].nunique() < 2:
            return False
        critical = self.ratings.loc[self.ratings["critical"] == 1, ["system_a", "system_b"]]
        return bool((critical.nunique() == 1).all())

    @cached_property
    def plan(self) -> Preregistration | None:
        """The study's preregistration, if it has one."""
        content = self.source.preregistration
        return parse_preregistration(content, PREREGISTRATION) if content else None

    @property
    def has_texts(self) -> bool:
        return "text_a" in self.ratings

    @property
    def has_ties(self) -> bool:
        return bool((self.ratings["y"] == 0.5).any())

    @property
    def baseline(self) -> Literal["distractors", "chance"]:
        """What the primary test compares with."""
        is_planned = self.settings is None or self.settings.baseline == "distractors"
        return "distractors" if is_planned and not self.ratings["critical"].all() else "chance"

    @property
    def is_by_model(self) -> bool:
        return "model" in self.runs and bool((self.trials["run"] == "model").all())

    @property
    def raters(self) -> str:
        """Who rated, as the subject of a sentence."""
        return "The model" if self.is_by_model else "Participants"

    @property
    def described(self) -> str:
        """What the two texts of a critical item are, for the top of a figure."""
        texts = {"a": self.options.text_a, "b": self.options.text_b}
        return " ".join(f"Text {text}: {what}." for text, what in texts.items() if what)

    def text_name(self, text: str) -> str:
        """Name text "a" or "b" with its description, as in "text a (with focal words)"."""
        described = self.options.text_a if text == "a" else self.options.text_b
        return f"text {text} ({described})" if described else f"text {text}"


@dataclass(frozen=True)
class Text:
    """Plain text in a style other than a paragraph's. A paragraph is a bare string."""

    text: str
    style: Literal["heading", "note", "warning", "code"]

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Plot:
    """A figure, saved as figures/NAME.pdf and .png. `draw` is called inside the shared style.

    `draw` may be sent to another process, so it is a module's function or a `partial` of one.
    `subtitle` is drawn above the axes, for what the figure needs to be read out of context.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[Canvas], Figure]
    subtitle: str = ""


Block = str | Text | Table | Plot


@dataclass(frozen=True, eq=False)
class Section:
    """One part of the results. Every string is plain text, and empty blocks are left out.

    `blocks` fill the report under `title`, and their tables go into tables.tex. `terminal` is the
    few of them that the command prints. `json` is merged into results.json, and `values` become
    attributes of `Results`. `headline` joins the finding, at its start if the section `leads`.
    `methods` joins the methods paragraph, and `notes` stand under the finding. `failures` says why
    a result is missing, by its name. `files` maps the name of a further output to a function that
    writes it to a path.
    """

    title: str
    blocks: Sequence[Block] = ()
    terminal: Sequence[Block] = ()
    json: Mapping[str, Any] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    headline: str = ""
    leads: bool = False
    methods: str = ""
    notes: Sequence[str] = ()
    failures: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)


def records(table: pd.DataFrame) -> list[Any]:
    """Return a table's rows, with its columns as their attributes."""
    return list(table.itertuples(index=False))
