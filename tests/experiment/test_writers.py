"""Writers who share a commit."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from delvelab.experiment.storage.counters import add_counts, read_counts
from delvelab.experiment.storage.writers import NotStored

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.mark.parametrize("fault", ["a writer's", "the database's", "the commit's"])
def test_exactly_the_writers_who_return_are_stored(site, fault):
    database, commits = site.database, []

    @sa.event.listens_for(database.engine, "commit")
    def count(_):
        commits.append(None)
        if fault == "the commit's" and len(commits) == 2:
            raise OSError("the disk is full")

    def stored(number):
        with database.reading() as connection:
            return str(number) in read_counts(connection, "writers")

    def write(number):
        try:
            with database.writing() as connection:
                add_counts(connection, {("writers", str(number)): 1})
                time.sleep(0.001)
                if number % 20 == 7 and fault == "a writer's":
                    raise ValueError
                if number % 20 == 7 and fault == "the database's":
                    connection.execute(sa.text("SELECT * FROM nowhere"))
        except (ValueError, sa.exc.DBAPIError, NotStored):
            return False
        assert stored(number)
        return True

    with ThreadPoolExecutor(12) as pool:
        returned = list(pool.map(write, range(100)))
    assert returned == [stored(number) for number in range(100)]
    assert len(commits) < sum(returned) < 100
    if fault == "a writer's":
        assert returned == [number % 20 != 7 for number in range(100)]
