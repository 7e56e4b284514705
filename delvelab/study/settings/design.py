"""The repeated tables of study.toml that shape the design: criteria and arms."""

import re
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from delvelab.study.settings.base import Section, Words

Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w -]{0,39}$")]
# One line with a document's ending, or one word with any ending. No instructions read like that.
_FILE_NAME = re.compile(r".*\.(md|markdown|txt|html?|docx?|rtf|odt|pdf)|\S+\.[a-z]{1,8}", re.I)


class Criterion(Section):
    name: Name = Field(
        examples=["helpful"], description="Its name in the export. Participants do not see it."
    )
    question: Words = Field(
        examples=["Which text is more helpful?"], description="The question on each trial."
    )
    kind: Literal["compare"] = Field(
        default="compare", description='"compare" is a choice between two texts on `points`.'
    )


class Arm(Section):
    name: Name = Field(
        examples=["warned"], description="Its name in the export. Participants do not see it."
    )
    instructions: str = Field(
        default="",
        examples=["instructions-warned.md"],
        description="In place of instructions.md: a .md file in the study folder, or the Markdown.",
    )
    conditions: tuple[Words, ...] = Field(
        default=(), description="The critical conditions that this arm sees. Without any, all."
    )

    @property
    def instructions_file(self) -> str | None:
        """The file that `instructions` names, or None if it is the text itself."""
        name = self.instructions.strip()
        return name if _FILE_NAME.fullmatch(name) else None
