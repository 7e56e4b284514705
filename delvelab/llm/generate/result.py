"""The result of asking a model for one text per source text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from delvelab.errors import raise_if_problems
from delvelab.llm.request import Reply


@dataclass(frozen=True)
class Generation:
    """`texts` has `id, year, text` and what each was written from.

    `failures` has `id, step, reason, detail` for every source that gave no text.
    """

    texts: pd.DataFrame
    failures: pd.DataFrame

    @classmethod
    def from_replies(cls, sources: pd.DataFrame, replies: Sequence[Reply], step: str) -> Self:
        table = sources.assign(text=pd.array([reply.text for reply in replies], "str"))
        failures = sources[["id"]].assign(
            step=step,
            reason=[reply.reason or "" for reply in replies],
            detail=[reply.detail for reply in replies],
        )
        failed = table["text"].isna()
        return cls(table[~failed].reset_index(drop=True), failures[failed].reset_index(drop=True))

    def after(self, earlier: Self) -> Self:
        """This step's texts, with the failures of an earlier step as well."""
        return type(self)(
            self.texts, pd.concat([earlier.failures, self.failures], ignore_index=True)
        )


def sources_of(texts: pd.DataFrame) -> pd.DataFrame:
    """`id, year, text`, with ids fit to pair each new text with its source."""
    sources = texts.reindex(columns=["id", "year", "text"]).reset_index(drop=True)
    sources["id"] = (sources["id"] if "id" in texts else sources.index + 1).astype("str")
    repeated = sources["id"][sources["id"].duplicated()].unique()
    raise_if_problems(
        "Each text needs an id of its own", [f"{name!r} is repeated" for name in repeated]
    )
    return sources
