import threading
import zipfile

from delvelab.analysis import analyze
from delvelab.experiment import export_study, restore_study
from delvelab.experiment.web.dashboard import report
from tests.experiment.web.dashboard.forms import post


def test_the_export_has_no_ids_and_the_backup_restores(admin, tmp_path):
    for number in range(3):
        admin.participant(number).take_study(20)
    (export := tmp_path / "export.zip").write_bytes(admin.client.get("/admin/export.zip").data)
    assert analyze(export).ratings_kept == 45
    with zipfile.ZipFile(export) as archive:
        assert archive.read("ratings.csv").count(b"\n") == 61
        assert not any(b"sim1" in archive.read(name) for name in archive.namelist())
    (path := tmp_path / "backup.zip").write_bytes(admin.client.get("/admin/backup.zip").data)
    assert restore_study(path, tmp_path / "restored") == 3
    assert export_study(tmp_path / "restored").ratings.equals(admin.export().ratings)


def test_a_slow_report_answers_at_once_and_is_a_look_only_when_fetched(admin, monkeypatch):
    monkeypatch.setattr(report, "WAIT_S", 0)
    for number in range(3):
        admin.participant(number).take_study(20)
    before = set(threading.enumerate())
    assert post(admin, "/admin/report", form_id="slow").status_code == 202
    for maker in set(threading.enumerate()) - before:
        maker.join()
    assert admin.export().details["looks"] == []
    assert (
        "attachment" in post(admin, "/admin/report", form_id="slow").headers["Content-Disposition"]
    )
    assert len(admin.export().details["looks"]) == 1
    assert "Keep this file private" in admin.client.get("/admin/backup").text


def test_a_form_sent_twice_is_one_look_and_a_failure_is_none(admin, monkeypatch):
    monkeypatch.setattr(report, "WAIT_S", 120)
    assert "no report yet" in post(admin, "/admin/report").text
    for number, manner in enumerate(["rushing", *["careful"] * 7]):
        admin.participant(number, manner).take_study(20)
    for _ in range(2):
        assert "<html" in post(admin, "/admin/report", form_id="f1").text
    assert "opened 1 time." in admin.client.get("/admin").text
    assert [look["participants"] for look in admin.export().details["looks"]] == [7]
