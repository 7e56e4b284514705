"""A participant's trials: how one is scored, and which count towards balance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from delvelab.study.exclusions import Conduct, excluding_rule
from delvelab.study.roles import RATED
from delvelab.study.settings import Exclusions
from delvelab.study.timing import minimum_ms


@dataclass(slots=True)
class Trial:
    """`left` is the text shown on the left and `choice` the text chosen: a or b.

    Runs store these fields by position, so a new one goes last, with a default.
    """

    position: int
    item_id: int
    role: str
    correct: str
    chars: int
    left: str
    choice: str | None = None
    rt_ms: int = 0
    browser_ms: int | None = None
    tab_switches: int = 0
    counted: bool = False

    def text_on(self, side: str) -> str:
        return self.left if side == "left" else "b" if self.left == "a" else "a"

    @property
    def side(self) -> str:
        return "left" if self.choice == self.left else "right"

    @property
    def passed(self) -> bool | None:
        """None unless this is an answered check. `correct` names either a text or a side."""
        return self.correct in (self.choice, self.side) if self.correct and self.choice else None

    def is_fast(self, rules: Exclusions) -> bool:
        return bool(self.choice) and self.rt_ms < minimum_ms(self.chars, rules.speed_factor)


def conduct(trials: Sequence[Trial], rules: Exclusions) -> Conduct:
    failed = [trial.role for trial in trials if trial.correct and trial.passed is False]
    return Conduct(
        answered=sum(bool(trial.choice) for trial in trials),
        failed_attention=failed.count("attention"),
        fast=sum(trial.role in RATED and trial.is_fast(rules) for trial in trials),
        failed_language=failed.count("language"),
    )


def counting(
    trials: Sequence[Trial], behaviour: Conduct, rules: Exclusions, under_way: bool
) -> list[bool]:
    """Which trials are usable ratings or, in a run under way, can still become so."""
    expected = replace(behaviour, answered=len(trials)) if under_way else behaviour
    if excluding_rule(expected, rules):
        return [False] * len(trials)
    return [
        not (trial.role in RATED and trial.is_fast(rules)) if trial.choice else under_way
        for trial in trials
    ]
