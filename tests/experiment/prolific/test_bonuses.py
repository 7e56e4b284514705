import os
import shutil
import subprocess
import sys
import threading

import httpx
import pytest

from delvelab.errors import UserError
from delvelab.experiment import backup_study, restore_study
from delvelab.experiment.folder.sync import open_data
from delvelab.experiment.prolific import pay_bonuses, reconcile_study
from delvelab.experiment.prolific.bonuses import payments
from delvelab.experiment.runs.moderation import erase
from delvelab.experiment.storage.schema import bonuses as bonuses_table
from tests.experiment.sites import Site

BOTH = {"sim0": 150, "sim5": 150}


@pytest.fixture
def bonus(cli, ended, prolific):
    """Run the command on a study with two approved finishers, and return what it printed."""
    prolific.submissions[0]["status"] = "APPROVED"

    def run(*args, status=0, input=None):
        return cli("prolific", "bonus", ended, *args, status=status, input=input).output

    return run


def test_a_bonus_is_asked_for_and_paid_once_for_each_name(bonus, prolific):
    said = bonus("--amount", 1.5, input="n\n", status=1)
    assert "3.00 USD to 2 people, 4.20 USD in total" in said and not prolific.bonuses
    bonus("--amount", 1.5, input="y\n")
    assert prolific.sent("bonus-payments/")[-1].body["csv_bonuses"] == "sim0,1.50\nsim5,1.50"
    assert "2 people had it before" in bonus("--amount", 2, "--yes", "--unsure", "unpaid")
    assert prolific.bonuses == BOTH
    prolific.submissions[1]["status"] = "APPROVED"
    bonus("--amount", 1.5, "--yes")
    bonus("--amount", 0.29, "--yes", "--name", "overtime")
    assert prolific.bonuses == {"sim0": 179, "sim1": 179, "sim5": 179}


def test_amounts_by_any_id_in_a_spreadsheets_spelling(bonus, ended, prolific, tmp_path):
    pseudonym = reconcile_study(ended)["participant"][0]
    (path := tmp_path / "a.csv").write_text(
        f"Participant;Amount\n{pseudonym};1,15\nsim8;2\nsession6;0,5\nsim7;0\n"
    )
    bonus("--amounts", path, "--yes")
    assert prolific.bonuses == {"sim0": 115, "sim8": 200, "sim6": 50}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("sim0,150", "row 2: the amount must be from 0 to 100"),
        ("sim0,1\nsim1,-1", "row 3: the amount must be"),
        ("sim0,0.125", "at most two decimals"),
        ("sim0,", "row 2: the amount must be"),
        ("sim0,1\nsim0,1", "row 3: sim0 is listed before"),
        ("sim0,1\nsession0,1", "session0 is listed before, under another id"),
        ("sim0,1\nsim9,1", "sim9 has no submission in this study"),
    ],
)
def test_a_bad_table_pays_nobody(bonus, prolific, tmp_path, rows, message):
    (path := tmp_path / "a.csv").write_text(f"participant,amount\n{rows}\n")
    assert message in bonus("--amounts", path, "--yes", status=2)
    assert not prolific.orders


def test_an_amount_that_is_misread_on_either_side_is_not_paid(bonus, prolific):
    for amount in ("150", "nan", "inf"):
        assert "not cents" in bonus("--amount", amount, "--yes", status=2)
    prolific.bonus_unit = 10_000
    assert "300.00 where 3.00 is meant" in bonus("--amount", 1.5, "--yes", status=2)
    assert not prolific.bonuses


@pytest.mark.parametrize(("when", "outcome"), [("after", "paid"), ("before", "unpaid")])
def test_an_unanswered_payment_is_not_sent_again(bonus, prolific, monkeypatch, when, outcome):
    monkeypatch.setattr(payments, "BONUSES_AT_ONCE", 1)
    getattr(prolific, when)["/pay/"], prolific.is_slow = [504], True
    assert "may or may not have been paid" in bonus("--amount", 1.5, "--yes", status=2)
    assert "take minutes): sim0." in bonus("--amount", 1.5, "--yes", status=2)
    assert len(prolific.sent("/pay/")) == 1
    bonus("--amount", 1.5, "--yes", "--unsure", outcome)
    assert prolific.bonuses == BOTH


@pytest.mark.parametrize("claim", [[], ["--unsure", "unpaid"]])
def test_a_doubt_is_settled_by_what_prolific_paid(bonus, prolific, claim):
    prolific.after["/pay/"] = [504]
    bonus("--amount", 1.5, "--yes", status=2)
    assert "2 people had it before" in bonus("--amount", 1.5, "--yes", *claim)
    assert prolific.bonuses == BOTH


@pytest.mark.parametrize("from_first_release", [False, True])
def test_an_earlier_bonus_of_that_amount_settles_no_doubt(
    bonus, ended, prolific, from_first_release
):
    bonus("--amount", 1.5, "--yes")
    if from_first_release:
        with open_data(ended)[1] as database, database.writing() as connection:
            connection.execute(bonuses_table.update().values(state="paid", cents=None))
        assert "2 people had it before" in bonus("--amount", 1.5, "--yes")
    prolific.before["/pay/"] = [504]
    second = ["--amount", 1.5, "--yes", "--name", "second"]
    bonus(*second, status=2)
    assert "not known to be paid" in bonus(*second, status=2)
    bonus(*second, "--unsure", "unpaid")
    assert prolific.bonuses == {"sim0": 300, "sim5": 300}


def test_a_bonus_paid_by_hand_is_noticed_if_its_amount_is_the_same(bonus, prolific):
    prolific.payments += [("sim0", 150), ("sim5", 20)]
    assert "by hand or after a backup: sim0." in bonus("--amount", 1.5, "--yes", status=2)
    bonus("--amount", 1.5, "--yes", "--unsure", "paid")
    assert prolific.bonuses == {"sim0": 150, "sim5": 170}


@pytest.fixture
def restore_from_before(bonus, ended, tmp_path):
    """Pay a bonus after a backup, and return a function that restores the backup."""
    # Served from here, so that a restore does not find the folder of which this is a copy.
    Site(ended).database.engine.dispose()
    backup_study(ended, tmp_path / "backup.zip")
    bonus("--amount", 1.5, "--yes")

    def restore(is_lost):
        if is_lost:
            shutil.rmtree(ended)
            restore_study(tmp_path / "backup.zip", ended)
        else:
            restore_study(tmp_path / "backup.zip", tmp_path / "restored", live=ended)
            shutil.rmtree(ended)
            (tmp_path / "restored").rename(ended)

    return restore


def test_a_restore_beside_the_live_study_pays_nobody_twice(bonus, prolific, restore_from_before):
    restore_from_before(is_lost=False)
    assert "2 people had it before" in bonus("--amount", 1.5, "--yes")


def test_after_a_blind_restore_prolific_says_who_was_paid(bonus, prolific, restore_from_before):
    restore_from_before(is_lost=True)
    prolific.submissions[1]["status"] = "APPROVED"
    assert "after a backup: sim0, sim5." in bonus("--amount", 2, "--yes", status=2)
    bonus("--amount", 2, "--yes", "--unsure", "paid")
    assert prolific.bonuses == BOTH | {"sim1": 200}


def test_after_a_blind_restore_a_list_asks_once(
    bonus, prolific, restore_from_before, download, tmp_path
):
    def listing(*more, status=0):
        files = ["--csv", download(), "--out", tmp_path / "list.txt"]
        return bonus("--amount", 1.5, *files, *more, status=status)

    restore_from_before(is_lost=True)
    assert "after the backup that was restored" in listing(status=2)
    listing("--unsure", "paid")
    prolific.submissions[1]["status"] = "APPROVED"
    listing()
    assert (tmp_path / "list.txt").read_text() == "sim1,1.50\n"


def test_a_payment_that_times_out_is_not_sent_again(bonus, prolific, monkeypatch):
    request, over = httpx.Client.request, threading.Event()

    def impatient(client, method, url, **options):
        return request(client, method, url, timeout=0.2 if "/pay/" in url.path else 60, **options)

    monkeypatch.setattr(httpx.Client, "request", impatient)
    prolific.after["/pay/"] = [lambda: over.wait(20) and None]
    assert "did not answer (ReadTimeout)" in bonus("--amount", 1.5, "--yes", status=2)
    over.set()
    bonus("--amount", 1.5, "--yes")
    assert prolific.bonuses == BOTH


def test_a_kill_during_payment_does_not_double_it(bonus, ended, prolific):
    command = [
        sys.executable,
        "-m",
        "delvelab",
        "prolific",
        "bonus",
        ended,
        "--amount=1.5",
        "--yes",
    ]
    with subprocess.Popen(command, env=os.environ, stdout=subprocess.DEVNULL) as process:
        prolific.after["/pay/"] = [process.kill]
    assert process.returncode == -9
    bonus("--amount", 1.5, "--yes")
    assert prolific.bonuses == BOTH


@pytest.mark.parametrize("status", [400, 429])
def test_a_refused_payment_is_still_owed(bonus, prolific, status):
    prolific.before["/pay/"] = [status]
    assert "still owed" in bonus("--amount", 1.5, "--yes", status=2)
    bonus("--amount", 1.5, "--yes")
    assert prolific.bonuses == BOTH


def test_two_commands_at_once_pay_once(bonus, ended, prolific):
    with pytest.raises(UserError, match="Another command"):
        pay_bonuses(ended, 1.5, lambda charge: bool(bonus("--amount", 1.5, "--yes")))
    assert prolific.bonuses == BOTH


def test_erasure_leaves_no_id_and_no_second_bonus(bonus, ended, prolific):
    bonus("--amount", 1.5, "--yes")
    _, database = open_data(ended)
    with database:
        erase(database, reconcile_study(ended)["participant"][0])
    stored = b"".join(path.read_bytes() for path in ended.iterdir() if path.is_file())
    assert b"sim5" in stored and b"sim0" not in stored and b"session0" not in stored
    assert pay_bonuses(ended, {"sim0": 1.5}, lambda charge: True).earlier == 1
    assert prolific.bonuses == BOTH


def test_without_a_token_nobody_is_listed_twice(bonus, prolific, download, tmp_path):
    def listing(name, *more, status=0):
        files = ["--csv", download(), "--out", tmp_path / name]
        return bonus("--amount", 1.5, *files, *more, status=status)

    assert "Listed 3.00 for 2 people" in listing("first.txt")
    assert (tmp_path / "first.txt").read_text() == "sim0,1.50\nsim5,1.50\n"
    prolific.submissions[1]["status"] = "APPROVED"
    assert "may not have been paid yet" in listing("first.txt", status=2)
    assert "not known to be paid" in listing("second.txt", status=2)
    listing("second.txt", "--unsure", "paid")
    assert (tmp_path / "second.txt").read_text() == "sim1,1.50\n"
