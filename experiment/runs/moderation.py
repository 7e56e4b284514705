"""What a researcher can do to a person."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from delvelab.errors import UserError
from delvelab.experiment.storage.database import Database
from delvelab.experiment.storage.people import erase_person, find_people, save_people
from delvelab.experiment.storage.records import Person
from delvelab.experiment.storage.schema import people
from delvelab.study.settings import Exclusions


def mark_test(database: Database, rules: Exclusions, participant: str, is_test: bool) -> None:
    """Take a real participant out of the balance, the cap and the export, or put them back."""
    with _editing(database, participant) as (connection, person):
        if person.kind in ("real", "test"):
            person.kind = "test" if is_test else "real"
            save_people(connection, [person], rules)


def erase(database: Database, participant: str) -> str:
    """Delete all that is stored about one person, their ids included.

    Returns a message for the researcher, which says what is gone and what remains.
    """
    with _editing(database, participant) as (connection, person):
        erase_person(connection, person)
    if database.scrub():
        outcome = "is erased."
    elif database.file:
        outcome = (
            "is deleted from the study, but their data is still in its file, because another "
            "program is reading that. The server overwrites it as soon as that program lets go."
        )
    else:
        outcome = (
            "is deleted from the study. PostgreSQL keeps copies of deleted rows in its files and "
            "its log until it reuses the space, and your host may keep backups of its own."
        )
    return f"{participant} {outcome} Earlier backups and exports still hold their data."


@contextmanager
def _editing(database: Database, participant: str) -> Iterator[tuple[sa.Connection, Person]]:
    with database.writing() as connection:
        if not (found := find_people(connection, people.c.participant == participant)):
            raise UserError(f"There is no participant {participant}.")
        yield connection, found[0]
