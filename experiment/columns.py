"""The columns of the exported tables."""

from delvelab.study.signals import SIGNALS

RATING_COLUMNS = (
    *("participant", "item", "role", "condition", "choice"),
    *("left", "position", "rt_ms", "chars", "passed"),
)
SCORE_COLUMNS = (
    *("participant", "trial", "item_set", "system", "criterion", "rank", "score"),
    *("item", "role", "condition", "text", "place", "position", "rt_ms", "chars", "passed"),
)
# Every name that has a meaning in ratings.csv or scores.csv.
TRIAL_COLUMNS = {
    *RATING_COLUMNS,
    *SCORE_COLUMNS,
    *("strength", "arm", "correct", "run", "system_a", "system_b", "text_a", "text_b", "prompt"),
    *("y", "rating", "critical", "turn", "tie", "practice"),
}
RUN_COLUMNS = (
    *("participant", "run", "status", "started", "finished"),
    *("minutes", "device", "answered", "excluded"),
)
SIGNAL_COLUMNS = (*SIGNALS, "screen")
PARTICIPANT_COLUMNS = (*RUN_COLUMNS, "arm", *SIGNAL_COLUMNS)
