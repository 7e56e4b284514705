"""Real servers: data that goes away, a second server, a pooler, a wiped disk, and waitress."""

import re
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from delvelab.experiment import export_study
from delvelab.experiment.folder.load import load_study
from delvelab.experiment.simulation.participant import Participant
from tests.experiment.postgres import free_port
from tests.experiment.sites import Line, Server, crowd_of, edit_items


def take_study(folder, port, numbers, location=None):
    """Let people take the study at once, none of whom may meet a fault."""
    study = load_study(folder)
    crowd = crowd_of(study, location)

    def take(number):
        with closing(Line(port, patience_s=30)) as line:
            assert study.settings.codes.completed in Participant(crowd, number, line).take_study()
            assert not any(line.faults)

    with crowd.database, ThreadPoolExecutor(8) as pool:
        list(pool.map(take, numbers))


def log_in(url, password):
    with httpx.Client(base_url=url, timeout=30) as client:
        csrf = re.search(r'name="csrf" value="(.*?)"', client.get("/admin/login").text)[1]
        return client.post("/admin/login", data={"csrf": csrf, "password": password}).status_code


def test_no_code_is_given_once_the_folder_has_been_replaced(cli, study, tmp_path):
    with Server(study) as server, closing(Line(server.port)) as line:
        person = Participant(crowd := crowd_of(load_study(study)), 1, line)
        with crowd.database:
            person.answer(person.begin(), 20)
        cli("backup", study, "--out", tmp_path / "backup.zip")
        shutil.rmtree(study)
        for is_restored in (False, True):
            if is_restored:
                cli("restore", tmp_path / "backup.zip", study)
            replies = [
                httpx.post(f"{server.url}{person.address}/questionnaire"),
                httpx.get(f"{server.url}/?PROLIFIC_PID=late&STUDY_ID=s&SESSION_ID=s"),
                httpx.get(f"{server.url}/health"),
            ]
            # A worker that never had the old file open may have found the restored one.
            assert [reply.status_code for reply in replies][is_restored:] == [503] * (
                3 - is_restored
            )
            assert study.exists() == is_restored
    assert "deleted, moved or replaced" in server.log.read_text()
    assert len(export_study(study).ratings) == 20


@pytest.mark.parametrize("lost", ["study.sqlite", "study.sqlite-wal", "."])
def test_a_server_stores_nothing_once_a_file_has_moved(cli, site, tmp_path, lost):
    person = site.participant(1)
    person.answer(person.begin(), 20)
    cli("backup", site.folder, "--out", tmp_path / "backup.zip")
    (site.folder / lost).resolve().rename(tmp_path / "elsewhere")
    if lost == "study.sqlite":
        cli("restore", tmp_path / "backup.zip", site.folder)
        assert len(export_study(site.folder).ratings) == 20
    assert site.client.get("/health").status_code == 503
    with pytest.raises(RuntimeError, match="503"):
        person.finish()


def test_a_server_notices_that_postgresql_was_restored_under_it(
    cli, open_site, postgres, tmp_path, monkeypatch
):
    monkeypatch.setenv("DATABASE_URL", postgres.emptied())
    site = open_site()
    cli("backup", site.folder, "--out", tmp_path / "backup.zip")
    postgres.emptied()
    assert site.client.get("/health").status_code == 503
    cli("restore", tmp_path / "backup.zip", site.folder)
    assert site.client.get("/health").status_code == 503
    assert site.client.get(site.participant(1).link).status_code == 503
    assert open_site().client.get("/health").status_code == 200


@pytest.mark.usefixtures("either_database")
def test_a_second_server_with_edits_is_refused(cli, study, monkeypatch):
    def draft(table):
        table["text_a"] = "DRAFT " + table["text_a"]

    monkeypatch.setattr("delvelab.experiment.server.HANDOVER_S", 0)
    with Server(study) as server:
        edit_items(study, draft)
        message = cli("serve", study, "--port", 0, status=2).output
        assert "Another server is running" in message
        assert "item c01 changed in text_a" in message
        take_study(study, server.port, [1])
    assert not export_study(study).items.text_a.str.contains("DRAFT").any()


def test_a_host_that_wipes_its_disk_loses_nothing_behind_pgbouncer(
    cli, study, password, postgres, tmp_path, monkeypatch
):
    postgres.emptied()
    with postgres.pooled() as url:
        monkeypatch.setenv("DATABASE_URL", url)
        disk = shutil.copytree(study, tmp_path / "disk")
        with Server(disk) as first:
            take_study(disk, first.port, range(8))
            assert log_in(first.url, password) == 303
            changed = re.search(r"now: (\S+)", cli("password", disk).output)[1]
        shutil.rmtree(disk)
        shutil.copytree(study, disk)
        with Server(disk, env={"PORT": str(port := free_port())}) as second:
            assert second.port == port
            assert first.printed.replace(first.url, second.url) == second.printed
            assert [log_in(second.url, each) for each in (changed, password)] == [303, 403]
            take_study(disk, port, [8])
        assert export_study(disk).participants.answered.tolist() == [20] * 9
    assert first.log.read_text() + second.log.read_text() == ""


def test_waitress_serves_without_gunicorn(study):
    script = """if True:
        import sys
        sys.modules["gunicorn"] = None
        from delvelab.experiment import create_app, server
        listener = server.listen("127.0.0.1", 0)
        app = create_app(sys.argv[1])
        print(listener.getsockname()[1], flush=True)
        server.run_waitress(app, listener)
    """
    with subprocess.Popen([sys.executable, "-c", script, study], stdout=subprocess.PIPE) as server:
        try:
            take_study(study, int(server.stdout.readline()), range(4))
        finally:
            server.kill()
    assert len(export_study(study).ratings) == 80


def test_neither_log_nor_database_holds_an_address_or_a_link(study):
    with Server(study) as server:
        run = httpx.get(f"{server.url}/?PROLIFIC_PID=secretpid&SESSION_ID=s").headers["Location"]
        for line in (f"GET {run}", "GET /?PROLIFIC_PID=secretpid"):
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(f"{line}\r\n\r\n".encode())
                assert b"400" in connection.recv(1000)
        with closing(sqlite3.connect(study / "study.sqlite")) as database:
            database.execute("UPDATE runs SET page = 'unheard of'")
            database.commit()
            assert "127.0.0.1" not in "".join(database.iterdump())
        assert httpx.get(server.url + run).status_code == 503
    log = server.log.read_text()
    assert "Invalid request" in log
    assert "Traceback" in log
    assert not any(private in log for private in (run, "secretpid", "127.0.0.1"))


def test_wsgi_serves_the_study_that_the_environment_names(study, monkeypatch):
    monkeypatch.setenv("DELVELAB_STUDY", str(study))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bind, port = f"--bind=fd://{listener.fileno()}", listener.getsockname()[1]
        command = [sys.executable, "-m", "gunicorn", bind, "--workers=2", "--no-control-socket"]
        with subprocess.Popen([*command, "wsgi:app"], pass_fds=[listener.fileno()]) as gunicorn:
            try:
                link = f"http://127.0.0.1:{port}/?PROLIFIC_PID=a&STUDY_ID=b&SESSION_ID=c"
                assert "I agree" in httpx.get(link, follow_redirects=True, timeout=60).text
            finally:
                gunicorn.terminate()
