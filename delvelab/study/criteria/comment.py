"""Free text on a trial, such as the reason for a choice."""

import random
from collections.abc import Iterator

from delvelab.study.criteria.base import (
    Form,
    Kind,
    Row,
)
from delvelab.study.items import Item
from delvelab.study.settings import Criterion, StudySettings
from delvelab.study.simulated import Rater

MAX_TYPED_CHARS = 2_000


def typed_text(sent: str) -> str:
    """Return what someone typed into a field, as it is stored."""
    return sent.replace("\0", "").replace("\r\n", "\n").strip()[:MAX_TYPED_CHARS]


class Comment(Kind[str]):
    name = "comment"
    table = ""

    def problems(self, criterion: Criterion, settings: StudySettings) -> Iterator[str]:
        if settings.main_criterion.kind == self.name:
            yield "every criterion is a comment, so there would be nothing to analyse"

    def options(self, criterion: Criterion, settings: StudySettings) -> list[str]:
        return ["free text, required" if criterion.required else "free text, optional"]

    def instruction(self, criterion: Criterion, settings: StudySettings) -> str:
        return f"Answer in your own words{'' if criterion.required else ', if you like'}."

    def attention_request(self, side: str, criterion: Criterion, settings: StudySettings) -> str:
        return ""

    def read(self, form: Form, order: str, criterion: Criterion, settings: StudySettings) -> str:
        text = typed_text(form.get(f"comment.{criterion.name}", ""))
        if criterion.required and not text:
            raise ValueError("a required comment is empty")
        return text

    def write(self, value: str, order: str, criterion: Criterion, settings: StudySettings) -> Form:
        return {f"comment.{criterion.name}": value}

    def as_shown(self, value: str, order: str) -> None:
        return None

    def agreement(self, one: str, other: str) -> None:
        return None

    def passes(self, value: str, order: str, correct: str) -> None:
        return None

    def passing(
        self, correct: str, order: str, criterion: Criterion, settings: StudySettings
    ) -> str:
        return "simulated"

    def guess(self, rng: random.Random, criterion: Criterion, settings: StudySettings) -> str:
        return "simulated" if criterion.required or rng.random() < 0.3 else ""

    def simulate(
        self, rater: Rater, item: Item, criterion: Criterion, settings: StudySettings
    ) -> str:
        return self.guess(rater.rng, criterion, settings)

    def rows(self, value: str, order: str, item: Item, criterion: str) -> list[Row]:
        return [{criterion: value}]
