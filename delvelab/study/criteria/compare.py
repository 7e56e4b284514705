"""A choice between two texts, on the study's scale of `points`."""

import random
from collections.abc import Iterator

from delvelab.study.criteria.base import Form, Kind, Row
from delvelab.study.items import Item
from delvelab.study.scale import Scale, choice_of, for_texts, option_names, side_of
from delvelab.study.settings import Criterion, StudySettings
from delvelab.study.simulated import Rater
from delvelab.words.slots import fill


class Compare(Kind[int]):
    """An answer is negative for text a and 0 for a tie, and its size is its strength."""

    name = "compare"
    table = "ratings"

    def problems(self, criterion: Criterion, settings: StudySettings) -> Iterator[str]:
        if settings.texts_per_trial != 2:
            yield (
                f"texts_per_trial is {settings.texts_per_trial}, and a comparison takes 2 texts. "
                'Give each [[criterion]] another kind, such as "rank" or "score"'
            )
        labels = self.options(criterion, settings)
        for label in {label for label in labels if labels.count(label) > 1}:
            yield f"wording: two buttons are both labelled {label!r}"

    def options(self, criterion: Criterion, settings: StudySettings) -> list[str]:
        return [option.label for option in Scale.of(settings).options]

    def instruction(self, criterion: Criterion, settings: StudySettings) -> str:
        return "Choose between the two." + " If neither is ahead, say so." * (settings.points % 2)

    def attention_request(self, side: str, criterion: Criterion, settings: StudySettings) -> str:
        heading = settings.headings[side == "right"]
        return fill(settings.wording.attention_compare, heading=heading)

    def read(self, form: Form, order: str, criterion: Criterion, settings: StudySettings) -> int:
        alone = form.get("choice") if settings.is_one_click else None
        sent = form.get(f"choice.{criterion.name}", alone)
        for value, name in option_names(settings.points).items():
            if name == sent:
                return for_texts(value, order[0])
        raise ValueError("the answer is not an option of the scale")

    def write(self, value: int, order: str, criterion: Criterion, settings: StudySettings) -> Form:
        field = "choice" if settings.is_one_click else f"choice.{criterion.name}"
        return {field: option_names(settings.points)[for_texts(value, order[0])]}

    def as_shown(self, value: int, order: str) -> str:
        return side_of(for_texts(value, order[0]))

    def agreement(self, one: int, other: int) -> float:
        return float(choice_of(one) == choice_of(other))

    def passes(self, value: int, order: str, correct: str) -> bool:
        """Any strength passes, and a tie never does."""
        return correct in (choice_of(value), self.as_shown(value, order))

    def passing(
        self, correct: str, order: str, criterion: Criterion, settings: StudySettings
    ) -> int:
        strongest = settings.points // 2
        return strongest if self.passes(strongest, order, correct) else -strongest

    def guess(self, rng: random.Random, criterion: Criterion, settings: StudySettings) -> int:
        return rng.choice(list(option_names(settings.points)))

    def simulate(
        self, rater: Rater, item: Item, criterion: Criterion, settings: StudySettings
    ) -> int:
        return rater.compare(item, settings.points, criterion.name)

    def rows(self, value: int, order: str, item: Item, criterion: str) -> list[Row]:
        return [{"choice": choice_of(value), "left": order[0], "strength": abs(value)}]
