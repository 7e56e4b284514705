"""How the primary test moves under other exclusion rules."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from delvelab.analysis.estimate import Estimate
from delvelab.analysis.preference.conditions import fit_conditions
from delvelab.analysis.ratings.cells import is_first_of
from delvelab.analysis.ratings.exclusions import NO_RULES, obstacles, screen
from delvelab.analysis.ratings.typed import Ratings
from delvelab.analysis.sections.base import FOR_TEXT_A, Data, count_cell
from delvelab.display.numbers import decimal, p_cell, span
from delvelab.display.tables import Table
from delvelab.errors import UserError
from delvelab.study.settings import Exclusions

# Juzek and Ward (2025) use 0.25; their follow-up uses 0.4 and allows 4 too-fast answers.
SPEED_FACTORS = (0.25, 0.4)
MAX_FAST = 4


@dataclass(frozen=True)
class Alternative:
    """The primary test under other rules. Where it failed, `failure` says why."""

    name: str
    participants: int | None
    ratings: int
    primary: Estimate | None
    failure: str = ""


def alternatives(data: Data) -> list[Alternative]:
    """Return the primary test under each of `other_rules`. Between systems, only the counts."""
    trials, own = data.trials, data.settings.exclusions if data.settings else Exclusions()
    is_asked = trials.table["criterion"] == data.criterion if data.criterion else True
    known: dict[bytes, Alternative] = {}
    found = []
    for rules, name in other_rules(trials, data.screening.rules, own).items():
        kept = screen(trials, rules).kept & is_asked
        if (key := kept.to_numpy().tobytes()) not in known:
            known[key] = _alternative(data, trials.take(kept))
        found.append(replace(known[key], name=name))
    return found


def _alternative(data: Data, kept: Ratings) -> Alternative:
    counted = Alternative("", kept.rater_count, kept.count, None)
    if not len(kept) or not kept.by_condition:
        return counted
    baseline = data.settings.baseline if data.settings else "distractors"
    try:
        fitted = fit_conditions(kept, data.options.controls, data.options.formula)
    except UserError as error:  # Ratings that were excluded may be unfit for a user's formula.
        return replace(counted, failure=str(error))
    return replace(counted, primary=fitted.primary(baseline))


def alternatives_table(others: list[Alternative]) -> Table:
    """Format the alternatives, with their tests if any has one."""
    rows = [[other.name, count_cell(other.participants), f"{other.ratings:,}"] for other in others]
    headers = ["Rules", "Participants", "Ratings"]
    if not any(other.primary for other in others):
        return Table("sensitivity", "What other exclusion rules would keep", headers, rows)
    for row, test in zip(rows, (other.primary for other in others), strict=True):
        row += (
            [decimal(-test.estimate), span(-test.high, -test.low), p_cell(test.p)]
            if test
            else ["no result", "", ""]
        )
    caption = f"The primary test under other exclusion rules {FOR_TEXT_A}"
    return Table("sensitivity", caption, [*headers, "Estimate", "95% CI", "p"], rows)


def other_rules(trials: Ratings, used: Exclusions, own: Exclusions) -> dict[Exclusions, str]:
    """Name the rules as `used`, the study's `own`, none, then each change that the data allow."""
    # Not the maximum: in an outside file, someone may have taken the study twice.
    answers = trials.frame["participant"][is_first_of(trials.trial_codes)].value_counts()
    whole = int(answers.quantile(0.9, interpolation="lower"))
    most = max(whole, used.min_trials)
    changes: list[tuple[str, str, Mapping[str, object]]] = [
        ("min_trials", f"At least {most:,} trials answered", {"min_trials": most}),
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
