import io

import pandas as pd
import pytest

from delvelab.experiment.web.dashboard import prolific
from tests.experiment.web.dashboard.forms import post, words

LIST = """Submission id,Participant id,Status,Age
session0,sim0,AWAITING REVIEW,30
session1,sim1,RETURNED,CONSENT_REVOKED
"""


def upload(site, content, name="list.csv", **form):
    return post(site, "/admin/prolific", file=(io.BytesIO(content), name), **form)


@pytest.fixture
def three(admin):
    for number in range(3):
        admin.participant(number).take_study(20)
    return admin


def test_an_upload_shows_the_lists_and_updates_the_export(either_database, three):
    three.clock.now += 1
    three.participant(3).take_study(20)
    others = "session3,sim3,AWAITING REVIEW,40\n"
    others += "".join(f"x{n},y{n},TIMED-OUT,{'z' * 900}\n" for n in range(3000))
    reply = upload(three, (LIST + others).encode())
    assert "Withdrew 1 Unknown to Prolific 1" in words(reply)
    assert "Approve in bulk (2) sim0 sim3" in words(reply)
    assert three.export().participants["prolific_age"].tolist() == ["30", "40"]
    name = three.people()[0].participant
    page = words(three.client.get(f"/admin/participants/{name}"))
    assert "On Prolific awaiting review" in page
    assert "Withdrew 1 Unknown to Prolific 1" in words(three.client.get("/admin"))


def test_a_spreadsheet_is_read_and_an_older_file_brings_nobody_back(three):
    pd.read_csv(io.StringIO(LIST)).to_excel(sheet := io.BytesIO(), index=False)
    assert "Withdrew 1" in words(upload(three, sheet.getvalue(), "../My list.XLSX"))
    older = LIST.replace("RETURNED,CONSENT_REVOKED", "ACTIVE,40").encode()
    assert "Withdrew 1" in words(upload(three, older))
    assert "Still left out as withdrawn" in words(three.client.get("/admin/prolific"))


def test_a_bad_file_is_explained_and_changes_nothing(three, monkeypatch):
    monkeypatch.setattr(prolific, "MAX_UPLOAD_MB", 1)
    for content, name, message in [
        (b"", "", "Choose the file"),
        (b"a,b\n1,2\n", "<b>.csv", "&lt;b&gt;.csv: no column named Participant id"),
        (LIST.replace("sim", "other").encode(), "list.csv", "belong to another study"),
        (b"x" * 1_100_000, "list.csv", "at most 1 MB"),
    ]:
        reply = upload(three, content, name)
        assert reply.status_code >= 400 and message in reply.text
    assert len(three.export().participants) == 3
