"""What every kind of criterion does."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, Generic, TypeVar

from delvelab.study.items import Item
from delvelab.study.settings import Criterion, StudySettings
from delvelab.study.simulated import Rater

Value = int | list[int] | str
"""An answer to one criterion. It refers to an item's texts, and never to their places on a page."""
V = TypeVar("V", bound=Value)
Form = Mapping[str, str]
Row = dict[str, object]


class Kind(ABC, Generic[V]):
    """A way of answering: its form, validation, checks, simulation and export rows.

    Its form is templates/participant/criteria/NAME.html. Throughout, `order` lists the letters of
    an item's texts as they were shown, such as "ba", and `correct` is an item's answer key.
    """

    name: ClassVar[str]
    table: ClassVar[str]
    """The exported table that holds its rows."""

    @abstractmethod
    def problems(self, criterion: Criterion, settings: StudySettings) -> Iterator[str]:
        """Describe each way in which a criterion of this kind does not fit the study."""

    @abstractmethod
    def options(self, criterion: Criterion, settings: StudySettings) -> list[str]:
        """Return the labels of the answers on offer."""

    @abstractmethod
    def read(self, form: Form, order: str, criterion: Criterion, settings: StudySettings) -> V:
        """Return the answer in a trial's form, or raise ValueError if it has no valid one."""

    @abstractmethod
    def write(self, value: V, order: str, criterion: Criterion, settings: StudySettings) -> Form:
        """Return the form's fields that `read` turns into this answer."""

    @abstractmethod
    def as_shown(self, value: V, order: str) -> object:
        """Return an answer by places on the page, to notice someone who always clicks alike."""

    @abstractmethod
    def passes(self, value: V, order: str, correct: str) -> bool | None:
        """Say whether an answer agrees with the key, or return None if this kind cannot tell."""

    @abstractmethod
    def passing(self, correct: str, order: str, criterion: Criterion, settings: StudySettings) -> V:
        """Return an answer that clearly agrees with the key."""

    @abstractmethod
    def guess(self, rng: random.Random, criterion: Criterion, settings: StudySettings) -> V:
        """Return the answer of someone who has not read the texts."""

    @abstractmethod
    def simulate(
        self, rater: Rater, item: Item, criterion: Criterion, settings: StudySettings
    ) -> V:
        """Return the answer of a careful, simulated rater."""

    @abstractmethod
    def rows(self, value: V, order: str, item: Item) -> list[Row]:
        """Return an answer's own cells in `table`, to which the export adds the trial's."""
