import os
import shutil

import pytest

from delvelab.experiment import init_study
from delvelab.experiment.prolific import create_draft
from delvelab.files import retry
from tests.experiment.prolific.contract import Contract
from tests.experiment.prolific.stand_in import TOKEN, Loopback, StandIn
from tests.experiment.sites import Site, configure

CODES = {"completed": "DONE42", "no_consent": "NOPE42", "incompatible_device": "PHONE42"}
CODES["no_place"] = "FULL42"


@pytest.fixture(scope="session")
def contract(reference):
    return Contract(reference / "prolific" / "openapi.yml")


@pytest.fixture(autouse=True)
def prolific(request, monkeypatch):
    """The stand-in. Every test has one, so that none can reach Prolific itself."""
    checked = os.environ.get("DELVELAB_REFERENCE_DATA") and request.getfixturevalue("contract")
    stand_in = StandIn()
    server = Loopback(stand_in.app)
    stand_in.url = server.url
    addresses = {
        "PROLIFIC_API_URL": f"{server.url}/api/v1/",
        "PROLIFIC_JWKS_URL": f"{server.url}/.well-known/study/jwks.json",
    }
    for name, value in (addresses | {"PROLIFIC_API_TOKEN": TOKEN, "no_proxy": "*"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(retry, "PAUSES_S", (0, 0, 0))
    yield stand_in
    server.close()
    for exchange in stand_in.exchanges if checked else []:
        checked.check(exchange)


@pytest.fixture(scope="session")
def blank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blank") / "study"
    init_study(folder)
    configure(folder, codes=CODES, prolific={"places": 10})
    return folder


@pytest.fixture
def public():
    """The study's public address, where nothing is served until a test says so."""
    server = Loopback(StandIn().app)
    yield server
    server.close()


@pytest.fixture
def study(blank, tmp_path, public):
    folder = shutil.copytree(blank, tmp_path / "study")
    configure(folder, prolific={"url": public.url})
    return folder


@pytest.fixture
def serve(study, public):
    """Start or restart the real app at the public address, with changed settings."""
    sites = []

    def start(**changes):
        configure(study, **changes)
        sites.append(Site(study))
        public.app = sites[-1].app
        return sites[-1]

    yield start
    for site in sites:
        site.database.engine.dispose()


@pytest.fixture(scope="session")
def taken(blank, tmp_path_factory):
    """A study in which people 0 to 9 have done different things."""
    site = Site(shutil.copytree(blank, tmp_path_factory.mktemp("taken") / "study"))
    manners = {2: "inattentive", 3: "rushing"}
    for number in (0, 1, 2, 3, 4, 5, 9):
        site.participant(number, manners.get(number, "careful")).take_study(at_once=20)
    quitter = site.participant(6)
    quitter.begin()
    quitter.answer(4, at_once=4)
    site.client.post(
        site.client.get(site.participant(7).link).location + "/consent", data={"consent": "no"}
    )
    site.database.engine.dispose()
    return site.folder


@pytest.fixture
def ended(taken, tmp_path, prolific, public):
    """That study, on Prolific, where 8 has a code but no run and 9 (a preview) is unknown."""
    folder = shutil.copytree(taken, tmp_path / "study")
    configure(folder, prolific={"url": public.url})
    create_draft(folder)
    prolific.study["status"] = "AWAITING REVIEW"
    done = CODES["completed"]
    prolific.submit(0, code=done)
    prolific.submit(1, "TIMED-OUT", seconds=None)
    prolific.submit(2, code=done, seconds=700)
    prolific.submit(3, code="NOCODE", seconds=400)
    revoked = dict.fromkeys(["Age", "Sex", "Country of residence"], "CONSENT_REVOKED")
    prolific.submit(4, "RETURNED", seconds=None, **revoked)
    prolific.submit(5, "APPROVED", done, Age="DATA_EXPIRED")
    prolific.submit(6, code="NOCODE", seconds=120)
    prolific.submit(7, code=CODES["no_consent"], seconds=20)
    prolific.submit(8, code=done, seconds=30)
    return folder


@pytest.fixture
def download(ended, prolific, tmp_path, monkeypatch):
    """Save the demographics file, as someone without a token would."""

    def save():
        monkeypatch.delenv("PROLIFIC_API_TOKEN", raising=False)
        (path := tmp_path / "prolific_export.csv").write_text(prolific.csv(), "utf-8")
        return path

    return save
