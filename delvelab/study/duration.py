"""How long a study takes a participant, judged from the lengths of its texts."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from delvelab.study.items import Item
from delvelab.study.outputs import Output
from delvelab.study.roles import ROLES
from delvelab.study.settings import Trials
from delvelab.study.timing import minimum_ms

# Consent, instructions and questionnaire.
OTHER_PAGES_MINUTES = 2.0
# An ordinary reader takes about 40 ms a character (250 words a minute), and a brisk one 25 ms.
ORDINARY_PACE = 1.6


def minutes_per_trial(
    items: Sequence[Item], outputs: Sequence[Output] = (), texts: int = 2
) -> dict[str, float]:
    """Return, for each role, the mean minutes that reading a trial takes at 25 ms a character."""
    lengths = {role: [item.chars for item in items if item.role == role] for role in ROLES}
    if outputs:
        lengths["critical"] = [
            len(o.prompt) + len(o.reference) + texts * len(o.text) for o in outputs
        ]
    for role in ("practice", "calibration", "attention"):
        lengths[role] = lengths[role] or lengths["distractor"] or lengths["critical"]
    return {role: minimum_ms(fmean(chars or [0]), 1) / 60_000 for role, chars in lengths.items()}


def reading_minutes(trials: Trials, per_trial: Mapping[str, float]) -> float:
    """Return the minutes that reading all of one participant's trials takes."""
    return float(sum(count * per_trial[role] for role, count in trials))


def paid_minutes(reading: float) -> int:
    """Return the whole minutes to pay for a study whose trials take `reading` at a brisk pace."""
    return math.ceil(OTHER_PAGES_MINUTES + ORDINARY_PACE * reading)
