import time
from datetime import UTC, datetime

import pandas as pd
import pytest

from delvelab.experiment import export_study
from delvelab.experiment.folder.sync import open_data
from delvelab.experiment.prolific import (
    approve_submissions,
    import_demographics,
    reconcile_study,
)
from delvelab.experiment.prolific.review import reconcile
from delvelab.experiment.runs.overview import overview_of
from delvelab.tables import read_table
from tests.experiment.sites import Site


def exported_ids(study):
    return set(export_study(study).prolific_ids["prolific_pid"])


def test_reconcile_finds_each_case_and_changes_nothing_on_prolific(cli, ended, prolific):
    before = prolific.statuses()
    table = reconcile_study(ended).set_index("prolific_pid")
    assert {pid: (row.finding, row.action) for pid, row in table.iterrows()} == {
        "sim0": ("complete", "approve"),
        "sim1": ("complete but timed out", "approve"),
        "sim2": ("failed 2 attention checks", "may reject"),
        "sim3": ("complete, without the code", "approve"),
        "sim4": ("returned after finishing", "check"),
        "sim5": ("paid", "none"),
        "sim6": ("submitted with part of the data", "ask to return"),
        "sim7": ("refused consent", "ask to return"),
        "sim8": ("a code with no data", "check"),
        "sim9": ("unknown to Prolific", "check"),
    }
    said = cli("prolific", "reconcile", ended).output
    assert "a made-up link, so left out" in said and table.participant["sim9"] in said
    assert prolific.statuses() == before


def test_without_a_token_the_file_gives_the_same_table_and_lists(cli, ended, download, tmp_path):
    from_api, path, out = reconcile_study(ended), download(), tmp_path / "review"
    pd.testing.assert_frame_equal(reconcile_study(ended, path), from_api.assign(change=""))
    cli("prolific", "reconcile", ended, "--csv", path, "--out", out)
    assert {file.name: file.read_text().split() for file in out.glob("*.txt")} == {
        "approve.txt": ["sim0", "sim3"],
        "approve-timed-out.txt": ["sim1"],
        "ask-to-return.txt": ["sim6", "sim7"],
    }
    assert list(read_table(out / "reconciliation.csv")["finding"]) == list(from_api["finding"])
    assert (out / "reconciliation.csv").stat().st_mode & 0o777 == 0o600


def test_approve_asks_first_and_pays_for_work_not_for_usable_data(
    cli, ended, prolific, monkeypatch
):
    monkeypatch.setattr(reconcile, "APPROVALS_AT_ONCE", 1)
    before = prolific.statuses()
    said = cli("prolific", "approve", ended, input="n\n", status=1).output
    assert "(1 complete but timed out): 15.00 USD to 3 people, 21.00 USD in total" in said
    assert approve_submissions(ended, lambda charge: False).empty
    assert prolific.statuses() == before
    cli("prolific", "approve", ended, input="y\n")
    paid = before | dict.fromkeys(["sim0", "sim1", "sim3"], "APPROVED")
    assert prolific.statuses() == paid
    assert "Nobody is due" in cli("prolific", "approve", ended).output
    cli("prolific", "approve", ended, "--all-finished", "--yes")
    assert prolific.statuses() == paid | {"sim2": "APPROVED"}


def test_a_refused_approval_holds_up_no_other(cli, ended, prolific):
    prolific.before["session1/transition/"] = [400]
    assert "session1" in cli("prolific", "approve", ended, "--yes", status=2).output
    assert prolific.statuses()["sim0"] == "APPROVED"


@pytest.mark.parametrize("command", ["reconcile", "demographics"])
@pytest.mark.parametrize("by_file", [False, True])
def test_a_withdrawal_and_an_unknown_run_leave_exports_and_the_balance(
    cli, ended, download, command, by_file
):
    before = exported_ids(ended)
    said = cli("prolific", command, ended, *(["--csv", download()] if by_file else [])).output
    assert "Withdrew their consent, and so left out of every new export: 1" in said
    assert before - exported_ids(ended) == {"sim4", "sim9"}
    export = export_study(ended)
    assert set(export.ratings["participant"]) == set(export.participants["participant"])
    settings, database = open_data(ended)
    with database, database.reading() as connection:
        view = overview_of(connection, settings, 0)
    assert (view.withdrawn, view.unlisted) == (1, 1)
    # Three careful finishers are left, and a rusher whose answers do not count.
    assert sum(item.ratings for item in view.items if item.role == "critical") == 3 * 5


def test_only_a_list_that_is_known_to_be_newer_undoes_a_withdrawal(cli, ended, prolific, download):
    old = download().read_text()
    prolific.submissions[0]["cells"]["Sex"] = "CONSENT_REVOKED"
    path = download()
    assert import_demographics(ended, path).revoked == 2
    assert (ended / "study.sqlite").read_bytes().count(b"Female") == 6
    withdrawing = path.read_text()
    path.write_text(old)
    assert "Still left out" in cli("prolific", "demographics", ended, "--csv", path).output
    prolific.submissions[0]["status"] = "REJECTED"
    prolific.submit(20)
    prolific.submissions[-1]["started_at"] = datetime.now(UTC).isoformat()
    import_demographics(ended, download())
    assert "sim0" not in exported_ids(ended)

    prolific.submissions[0] |= {"status": "APPROVED", "cells": {"Sex": "Female"}}
    prolific.submit(21)
    prolific.submissions[-1]["started_at"] = datetime.now(UTC).isoformat()
    said = cli("prolific", "reconcile", ended, "--csv", download()).output
    ids = export_study(ended).prolific_ids.set_index("prolific_pid")
    assert f"Back in exports: {ids.participant['sim0']}." in said
    path.write_text(withdrawing)
    import_demographics(ended, path)
    assert "sim0" in exported_ids(ended)


def test_paying_brings_nobody_back(cli, ended):
    import_demographics(ended)
    cli("prolific", "approve", ended, "--yes")
    assert "sim4" not in exported_ids(ended)


def test_a_rejection_is_no_withdrawal(ended, prolific):
    prolific.submissions[0]["status"] = "REJECTED"
    prolific.submissions[0]["cells"] = {"Age": "CONSENT_REVOKED"}
    assert not reconcile_study(ended)["revoked"][0]
    assert "sim0" in exported_ids(ended)


def test_a_list_judges_only_those_who_came_before_it(ended, prolific, download):
    site = Site(ended)
    with site.database:
        site.clock.now = time.time() - 3600
        site.participant(10).take_study(20)
    reconcile_study(ended, download())
    assert {"sim9", "sim10"} & exported_ids(ended) == {"sim10"}
    prolific.submit(9)
    prolific.submissions[-1]["completed_at"] = datetime.now(UTC).isoformat()
    changes = reconcile_study(ended, download()).set_index("prolific_pid")["change"]
    assert changes[changes != ""].to_dict() == {"sim9": "returned", "sim10": "unlisted"}
    assert {"sim9", "sim10"} & exported_ids(ended) == {"sim9"}
    # The list of a second study on Prolific lacks those of the first.
    prolific.submissions.clear()
    prolific.submit(10)
    reconcile_study(ended, download())
    assert {"sim0", "sim9", "sim10"} <= exported_ids(ended)


def test_demographics_are_exported_without_anything_that_identifies(cli, ended, prolific, tmp_path):
    prolific.submissions[0]["cells"] |= {
        "Ethnicity (simplified)": "Asian",
        "URL": "https://study.invalid/?PROLIFIC_PID=sim0",
        "Linked account": "5f3c9a0b7d2e4f6a8b1c3d5e",
        "Last seen": "02/03/2026 09:30",
        "Who": "sim0",
    }
    cli("prolific", "demographics", ended)
    prolific.submissions[0]["cells"]["Age"] = "DATA_EXPIRED"
    cli("prolific", "demographics", ended)
    cli("export", ended, "--out", tmp_path / "export")
    table = read_table(tmp_path / "export" / "participants.csv").filter(like="prolific_")
    assert table.iloc[0].to_dict() == {
        "prolific_status": "AWAITING REVIEW",
        "prolific_age": "31",
        "prolific_sex": "Female",
        "prolific_country_of_residence": "India",
        "prolific_ethnicity_simplified": "Asian",
    }
    assert set(table["prolific_age"]) == {"31", ""}


def test_another_studys_file_is_noticed(cli, ended, download):
    (path := download()).write_text(path.read_text().replace("sim", "other"))
    assert "another study" in cli("prolific", "demographics", ended, "--csv", path, status=2).output
    assert "the right study" in cli("prolific", "reconcile", ended, "--csv", path).output


def test_a_study_without_submissions(cli, study):
    cli("prolific", "create", study)
    assert "no submissions yet" in cli("prolific", "reconcile", study).output
    assert "Nobody is due" in cli("prolific", "approve", study).output
    assert "Nobody is owed" in cli("prolific", "bonus", study, "--amount", 1).output
    assert "Stored for 0 people" in cli("prolific", "demographics", study).output
