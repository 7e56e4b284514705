"""The rules that exclude a participant, shared by the live study and the analysis."""

from dataclasses import dataclass

from delvelab.study.settings import Exclusions

# In the order in which they apply.
RULES = {
    "min_trials": "answered too few trials",
    "attention": "failed an attention check",
    "max_fast": "too many too-fast answers",
    "language": "failed a language check",
}


@dataclass(frozen=True)
class Conduct:
    """What the rules look at. `fast` counts too-fast critical and distractor answers."""

    answered: int
    failed_attention: int = 0
    fast: int = 0
    failed_language: int = 0


def excluding_rule(conduct: Conduct, rules: Exclusions) -> str | None:
    """The first of `RULES` that excludes this participant, if any does."""
    if conduct.answered < rules.min_trials:
        return "min_trials"
    if rules.attention and conduct.failed_attention:
        return "attention"
    if rules.max_fast is not None and conduct.fast > rules.max_fast:
        return "max_fast"
    if rules.language and conduct.failed_language:
        return "language"
    return None
