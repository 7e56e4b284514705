"""Which study on Prolific a study folder belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from delvelab.cli.console import quoted
from delvelab.errors import UserError
from delvelab.experiment.folder.sync import open_data
from delvelab.experiment.prolific.api import Api
from delvelab.experiment.storage.database import Database
from delvelab.experiment.storage.state import read_state, write_state
from delvelab.study.settings import StudySettings


@dataclass(frozen=True)
class Linked:
    settings: StudySettings
    database: Database
    api: Api
    id: str

    def get(self, below: str = "") -> Any:
        return self.api.get(f"studies/{self.id}/{below}")


@contextmanager
def open_linked(folder: Path) -> Iterator[Linked]:
    with Api() as api:
        settings, database = open_data(folder)
        with database:
            if not (study_id := linked_id(database)):
                raise UserError(
                    f"{folder} has no study on Prolific yet. Run `delvelab prolific create "
                    f"{quoted(folder)}`, or `delvelab prolific link` for one made on the website."
                )
            yield Linked(settings, database, api, study_id)


def linked_id(database: Database) -> str | None:
    with database.reading() as connection:
        study_id: str | None = read_state(connection, "prolific_study")
    return study_id


def store_link(database: Database, study_id: str) -> None:
    with database.writing() as connection:
        write_state(connection, prolific_study=study_id)
