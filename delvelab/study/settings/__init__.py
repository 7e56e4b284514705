"""study.toml: each setting is declared once, with its default and its help."""

from delvelab.study.settings.design import Arm, Criterion
from delvelab.study.settings.model import (
    MAX_TRIALS,
    Exclusions,
    RaterPopulation,
    StudySettings,
    Trials,
    read_settings,
)

__all__ = [
    "MAX_TRIALS",
    "Arm",
    "Criterion",
    "Exclusions",
    "RaterPopulation",
    "StudySettings",
    "Trials",
    "read_settings",
]
