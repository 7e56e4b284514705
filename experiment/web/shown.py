"""Trials as a browser may know them: by place and position, with nothing that names an item."""

from collections.abc import Sequence

from delvelab.experiment.runs.steps import LiveStudy
from delvelab.experiment.storage.bank import items_by_id
from delvelab.experiment.web.markdown import render_text
from delvelab.study.items import LETTERS, Item
from delvelab.study.settings import StudySettings
from delvelab.study.trials import Trial

# The whole of a usual block, yet a small download on a poor network when texts are long.
AHEAD_CHARS = 40_000
AHEAD_AT_LEAST = 3

Shown = dict[str, object]
"""A trial's `position` and `minimum_ms`, and the content of each slot on the page, by its id.

Content is HTML in a Markdown study, and plain text otherwise.
"""


def text_slots(settings: StudySettings) -> dict[str, str]:
    """Return the id and the heading of each text's place on the page, in order."""
    return {"left": settings.wording.left, "right": settings.wording.right}


def as_shown(item: Item, settings: StudySettings, position: int = 1, order: str = "") -> Shown:
    """Return an item as it is shown at this position, with its texts in this order or their own."""

    def content(text: str, heading: str) -> str:
        return render_text(text, heading) if settings.text_format == "markdown" else text

    texts = [item.texts[LETTERS.index(letter)] for letter in order] or item.texts
    return {
        "position": position,
        "minimum_ms": settings.exclusions.minimum_ms(float(item.chars)),
        "prompt": content(item.prompt, "h2"),
        **{slot: content(t, "h3") for slot, t in zip(text_slots(settings), texts, strict=True)},
    }


def next_shown(live: LiveStudy, trials: Sequence[Trial]) -> list[Shown]:
    """Return the first of these trials, as many as make a small download."""
    chars = 0
    for count, trial in enumerate(trials):
        chars += trial.chars
        if chars > AHEAD_CHARS and count >= AHEAD_AT_LEAST:
            trials = trials[:count]
            break
    with live.database.reading() as connection:
        items = items_by_id(connection, [trial.item_id for trial in trials])
    return [as_shown(items[t.item_id], live.study.settings, t.position, t.order) for t in trials]
