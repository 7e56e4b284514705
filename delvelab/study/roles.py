"""The roles that an item can have, the choices in ratings, and the kinds of run."""

from typing import Literal, get_args

DISTRACTOR = "distractor"
RATED = ("critical", DISTRACTOR)
CHECKS = ("calibration", "language", "attention")
SCORED = RATED + CHECKS
ROLES = (*SCORED, "practice")

# Each choice as a share of a vote for text b.
OUTCOMES = {"a": 0.0, "tie": 0.5, "b": 1.0}

RunKind = Literal["real", "preview", "test", "simulated"]
RUN_KINDS: tuple[RunKind, ...] = get_args(RunKind)
# What the column `run` says of a model's ratings.
MODEL = "model"
