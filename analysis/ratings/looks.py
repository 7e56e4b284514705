"""The planned look that an export has come to."""

from collections.abc import Sequence
from dataclasses import dataclass

from delvelab.analysis.ratings.sources import Source
from delvelab.study.looks import look_levels


@dataclass(frozen=True)
class Look:
    """The `step` of so many `planned` looks, and whether it `closed` the study.

    Without the export's record, the step is not `known`, and taken to be the first and strictest.
    """

    planned: int
    step: int = 1
    closed: bool = False
    known: bool = False

    @property
    def level(self) -> float:
        return look_levels(self.planned)[self.step - 1]


def planned_looks(sources: Sequence[Source]) -> Look | None:
    """Return the strictest look of any of these sources, or None if none planned several."""
    found = []
    for source in sources:
        look = source.recorded.get("look") or {}
        if source.settings and (planned := look.get("planned", source.settings.looks)) > 1:
            own = (min(look["step"], planned), look["is_clear"], True) if look else ()
            found.append(Look(planned, *own))
    return min(found, key=lambda look: look.level, default=None)
