"""What was changed in the study while people were taking it."""

from datetime import UTC, datetime

from delvelab.analysis.sections.base import Data, Section
from delvelab.display.numbers import counted
from delvelab.display.tables import Table

ORDER = 72
WHOLE_STUDY = True
MOST_NAMED = 20


def applies(data: Data) -> bool:
    return any(data.reading.recorded("edits"))


def build(data: Data) -> Section:
    edits = [edit for own in data.reading.recorded("edits") for edit in own]
    rows = [
        [
            f"{datetime.fromtimestamp(edit['at'], UTC):%Y-%m-%d %H:%M}",
            _some(edit["changes"]),
            f"{edit['participants']:,}",
        ]
        for edit in edits
    ]
    headers = ["When (UTC)", "What changed", "Participants so far"]
    table = Table("edits", "Edits during the study", headers, rows, labels=2)
    sentence = f"The study was edited {counted(len(edits), 'time')} after participants had begun."
    meaning = (
        "Each rating keeps the texts that its rater saw. An edited item, a replaced system and a "
        "new prompt under an old id count as new ones, named NAME~2. Arms that were open at "
        "different times also differ in when their people came."
    )
    return Section(
        "Edits",
        [f"{sentence} {meaning}", table],
        terminal=[table],
        json={"edits": edits},
        methods=sentence,
        notes=[sentence],
    )


def _some(changes: list[str]) -> str:
    more = len(changes) - MOST_NAMED
    return "; ".join(
        [*changes[:MOST_NAMED], *([f"{more:,} more in results.json"] if more > 0 else [])]
    )
