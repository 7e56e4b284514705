"""Which systems a study sets against each other now, as its export's record names them."""

from collections.abc import Sequence

from delvelab.analysis.sections.base import Data


def present_systems(data: Data) -> list[str]:
    """The systems that the study now shows. Removed ones keep their ratings, but are no rivals."""
    ratings = data.ratings.critical
    rated = ratings.systems[2] if ratings.form == "compare" else ratings.text_systems[1]
    return next(filter(None, data.reading.recorded("systems")), rated)


def candidates(data: Data) -> Sequence[str]:
    """The systems named in `focus`. One that got new outputs is NAME~2 here."""
    named = data.settings.focused if data.settings else ()
    return named and next(iter(data.reading.recorded("focus")), named)


def contenders(data: Data) -> list[str]:
    """The systems that still get ratings. A trial of one text has room only for a candidate."""
    is_alone = data.settings and data.settings.texts_per_trial == 1
    return list((is_alone and candidates(data)) or present_systems(data))
