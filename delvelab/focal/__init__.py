"""Focal words: those that spiked in a corpus, have no other explanation, and a model overuses."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from delvelab.focal.overused import overuse
    from delvelab.focal.periods import excess, spikes
    from delvelab.focal.review import Review, read_review
    from delvelab.focal.selection import select
    from delvelab.focal.sheets import review_sheet, write_sheet

__all__ = [
    "Review",
    "excess",
    "overuse",
    "read_review",
    "review_sheet",
    "select",
    "spikes",
    "write_sheet",
]
__getattr__ = exports(
    __name__,
    {
        "overused": "overuse",
        "periods": "excess spikes",
        "review": "Review read_review",
        "selection": "select",
        "sheets": "review_sheet write_sheet",
    },
)
