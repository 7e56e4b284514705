import shutil

import pytest

from delvelab.experiment import init_study
from tests.experiment.postgres import Postgres
from tests.experiment.sites import Site, configure


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template") / "study"
    return folder, init_study(folder)


@pytest.fixture
def password(template):
    return template[1]


@pytest.fixture
def study(template, tmp_path):
    """A new study folder with the demo's items."""
    return shutil.copytree(template[0], tmp_path / "study")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    """Runs the test once on each database."""
    if request.param == "postgresql":
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres").emptied())


@pytest.fixture
def open_site(study):
    """Open the study with changed settings. Opening it again is a restart, on the same clock."""
    opened = []

    def open_(folder=study, **changes):
        configure(folder, **changes)
        opened.append(Site(folder, opened[-1].clock if opened else None))
        return opened[-1]

    yield open_
    for site in opened:
        site.database.engine.dispose()


@pytest.fixture
def site(open_site):
    return open_site()
