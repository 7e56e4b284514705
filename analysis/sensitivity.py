"""How the primary test moves under other exclusion rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from analysis.inference import primary
from analysis.mixed.result import Contrast
from analysis.screening import NO_RULES, Screening, obstacles, screen
from delvelab.errors import UserError
from delvelab.study.settings import Exclusions

# Juzek and Ward (2025) use 0.25; their follow-up study uses 0.4 and allows 4 too-fast answers.
SPEED_FACTORS = (0.25, 0.4)
MAX_FAST = 4


@dataclass(frozen=True)
class Alternative:
    """The primary test under other rules. Where there is none, `failure` says why."""

    name: str
    participants: int
    ratings: int
    primary: Contrast | None
    failure: str = ""


def alternatives(
    trials: pd.DataFrame,
    used: Screening,
    own: Exclusions,
    formula: str | None,
    result: Contrast | None,
    failure: str,
) -> Iterator[Alternative]:
    """The rules as `used`, which gave `result`, then the study's `own`, then one change each."""
    known = {used.kept.to_numpy().tobytes(): (result, failure)}
    for rules, name in _variants(trials, used.rules, own).items():
        kept = screen(trials, rules).kept
        if (key := kept.to_numpy().tobytes()) not in known:
            try:
                known[key] = primary(trials[kept], formula), ""
            except UserError as error:
                known[key] = None, str(error)
        participants = trials["participant"][kept].nunique()
        yield Alternative(name, participants, int(kept.sum()), *known[key])


def _variants(trials: pd.DataFrame, used: Exclusions, own: Exclusions) -> dict[Exclusions, str]:
    most = int(trials["participant"].value_counts().max())
    changes: list[tuple[str, str, dict[str, object]]] = [
        ("min_trials", f"Only those who answered {most:,} trials", {"min_trials": most}),
        ("attention", "Attention checks ignored", {"attention": False}),
        ("attention", "Attention checks enforced", {"attention": True}),
        ("language", "Language checks ignored", {"language": False}),
        ("language", "Language checks enforced", {"language": True}),
        ("too_fast", "No minimum reading time", {"speed_factor": 0, "max_fast": None}),
        *(("too_fast", f"Speed factor {x}", {"speed_factor": x}) for x in SPEED_FACTORS),
        (
            "max_fast",
            f"Speed factor {SPEED_FACTORS[1]}, at most {MAX_FAST} too fast",
            {"speed_factor": SPEED_FACTORS[1], "max_fast": MAX_FAST},
        ),
    ]
    blocked = obstacles(trials, Exclusions(language=True, max_fast=MAX_FAST))
    variants = {used: "As analysed"}
    variants.setdefault(own, "The default rules" if own == Exclusions() else "The study's rules")
    variants.setdefault(NO_RULES, "No exclusions")
    for rule, name, change in changes:
        if not blocked[rule]:
            variants.setdefault(used.model_copy(update=change), name)
    return variants
