"""What `delvelab deploy` writes, run on loopback. install.sh itself needs a server of its own."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from delvelab.errors import UserError
from delvelab.experiment import init_study, restore_study
from delvelab.experiment.deploy.package import write_deployment
from delvelab.experiment.deploy.preflight import check_and_back_up
from delvelab.experiment.folder.load import load_study, settings_of
from delvelab.experiment.simulation.participant import Participant
from tests.experiment.postgres import free_port
from tests.experiment.screens import at_pair, begin
from tests.experiment.sites import Line, Server, configure, crowd_of
from tests.programs import program

DOMAIN = "study.localhost"


@pytest.fixture(scope="module")
def online(template, tmp_path_factory):
    out = tmp_path_factory.mktemp("deployed") / "online"
    write_deployment(template[0], DOMAIN, out)
    return out


def test_the_folder_follows_edits_and_holds_no_data(cli, site, study, tmp_path):
    out = tmp_path / "online"
    site.participant(4711).take_study(20)
    (study / "debrief.md").write_text("Thank you.")
    said = cli("deploy", study, "--domain", "https://Études.example.org/", "--out", out).output
    assert "ssh root@xn--tudes-9ra.example.org sh online/install.sh" in said
    assert settings_of(out / "study").prolific.url == "https://xn--tudes-9ra.example.org"
    assert "debrief.md" in (out / "server/study-files.txt").read_text().split()
    [wheel] = out.glob("*.whl")
    for path in (p for p in out.rglob("*") if p.is_file() and p != wheel):
        assert not re.search(rb"sim4711|@[A-Z]+@", path.read_bytes()), path
    for script in out.rglob("*.sh"):
        subprocess.run([program("sh"), "-n", script], check=True)

    (study / "debrief.md").unlink()
    write_deployment(study, DOMAIN, out)
    assert list(out.glob("*.whl")) == [wheel] and not (out / "study/debrief.md").exists()


def test_only_the_studys_own_pages_are_copied_and_only_their_owner_reads_them(study, tmp_path):
    for name in ("notes.md", "README.MD", "brief.md"):
        (study / name).write_text("Some words.")
    configure(study, arm=[{"name": "short", "instructions": "brief.md"}, {"name": "usual"}])
    write_deployment(study, DOMAIN, out := tmp_path / "online")
    copied = {path.name: path.stat().st_mode & 0o777 for path in (out / "study").iterdir()}
    assert {"brief.md", "dashboard-password.hash"} <= copied.keys()
    assert not {"notes.md", "README.MD"} & copied.keys()
    assert set(copied.values()) == {0o600}
    assert load_study(out / "study").instructions_for("short") == "Some words."


@pytest.mark.parametrize("name", ["backup.zip", "study/study.sqlite"])
def test_answers_left_in_the_folder_are_neither_passed_on_nor_deleted(study, tmp_path, name):
    write_deployment(study, DOMAIN, out := tmp_path / "online")
    (out / name).write_text("answers")
    with pytest.raises(UserError, match="may hold participants' answers"):
        write_deployment(study, DOMAIN, out)
    assert (out / name).read_text() == "answers"


def test_railways_builder_is_told_to_copy_the_wheel(online):
    assert "file://" in (online / "requirements.txt").read_text()


@pytest.mark.parametrize(
    "domain",
    [
        "",
        "study",
        "192.0.2.7",
        "a.test:8443",
        "a.test/x",
        "a b.test",
        "$(id).test",
        "a..test",
        "[x",
    ],
)
def test_only_a_domain_name_is_taken(study, tmp_path, domain):
    with pytest.raises(UserError, match="is not a domain name"):
        write_deployment(study, domain, tmp_path / "online")


def test_a_study_that_could_not_work_there_is_refused(study, tmp_path):
    def refusal(out="online"):
        with pytest.raises(UserError) as error:
            write_deployment(study, DOMAIN, tmp_path / out)
        return str(error.value)

    assert "holds the study itself" in refusal(".")
    (study / "dashboard-password.hash").unlink()
    assert "no password yet" in refusal()
    configure(study, prolific={"url": "https://other.test"})
    assert "would send participants to https://other.test" in refusal()


def test_deploying_needs_no_access_to_the_data(cli, study, tmp_path):
    (study / "data-is-elsewhere.txt").write_text("postgresql://host/name")
    said = cli("deploy", study, "--domain", "study.example.org", "--out", tmp_path / "out").output
    assert "consent.md is the example" in said and "scp -r" in said


def test_an_upload_is_checked_and_the_study_backed_up(site, online, tmp_path):
    incoming, backup = shutil.copytree(online / "study", tmp_path / "in"), tmp_path / "backup.zip"
    assert check_and_back_up(incoming, tmp_path / "nothing-yet", backup) == []
    site.participant(1).begin()
    assert check_and_back_up(incoming, site.folder, backup) == [
        'prolific.url changed from "" to "https://study.localhost"'
    ]
    assert restore_study(backup, tmp_path / "restored") == 1
    configure(incoming, points=5)
    with pytest.raises(UserError, match="would change what their answers mean"):
        check_and_back_up(incoming, site.folder, backup)
    init_study(tmp_path / "other")
    with pytest.raises(UserError, match="holds another study"):
        check_and_back_up(tmp_path / "other", site.folder, backup)


def test_systemd_accepts_the_units(online, tmp_path):
    for unit in (*online.glob("server/*.service"), *online.glob("server/*.timer")):
        text = re.sub(r"(?<=ExecStart=)\S+", sys.executable, unit.read_text())
        (tmp_path / unit.name).write_text(text)
    command = [program("systemd-analyze"), "verify", *tmp_path.iterdir()]
    verified = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not re.search(r"(study|backup)\.(service|timer)", verified.stderr)


@contextmanager
def caddy(online, home, upstream):
    """Caddy on the folder's own files, moved to loopback, free ports and a home of its own."""
    plain, secure = free_port(), free_port()
    site = (online / "server/site.caddy").read_text()
    site = re.sub(r"127.0.0.1:\d+", f"127.0.0.1:{upstream}", site).replace("n 20s", "n 1s")
    # Which requests Caddy logs unasked depends on its version, so it is asked to log them all.
    (home / "site.caddy").write_text(site.replace("{\n", "{\nlog\n", 1))
    moved = f"{{\nadmin off\ndefault_bind 127.0.0.1\nhttp_port {plain}\nhttps_port {secure}\n"
    main = (online / "server/Caddyfile").read_text().replace("{\n", moved, 1)
    (home / "Caddyfile").write_text(main.replace("/etc/caddy/delvelab", str(home)))
    env = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(home))
    command = [program("caddy"), "run", "--config", home / "Caddyfile"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as proxy:
        log = []
        try:
            while "certificate obtained" not in "".join(log):
                log.append(proxy.stderr.readline())
                assert log[-1], log
            yield f"https://{DOMAIN}:{secure}", log
        finally:
            proxy.kill()
            log.append(proxy.stderr.read())


def test_the_study_works_behind_caddy_which_logs_nobody(online, study, password, browser, tmp_path):
    trials = {"critical": 1, "distractor": 0, "language": 0, "attention": 0}
    configure(study, trials=trials, exclusions={"min_trials": 1}, questionnaire=[])
    with (
        Server(study) as server,
        caddy(online, tmp_path, server.port) as (url, log),
        browser.new_page(ignore_https_errors=True) as page,
    ):
        replies = []
        page.on("response", replies.append)
        begin(page, link := f"{url}/?PROLIFIC_PID=person4711&STUDY_ID=b&SESSION_ID=c")
        for position in (1, 2):
            at_pair(page, position)
            page.keyboard.press("ArrowLeft")
        expect(page.locator("#code")).to_be_visible()
        page.goto(f"{url}/admin")
        page.fill("#password", password)
        page.keyboard.press("Enter")
        expect(page.locator("#finished")).to_have_text("1")
        assert all(reply.url.startswith(url) and reply.status < 400 for reply in replies)
        [cookie] = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)
        server.kill()
        assert "will try again" in page.goto(link).text()
    assert not re.search("person4711|remote_", "".join(log))


@pytest.fixture(scope="module")
def installed(online, tmp_path_factory):
    """The environment of a platform whose delvelab is the folder's wheel."""
    target = tmp_path_factory.mktemp("installed")
    offline = ["--quiet", "--no-deps", "--no-index", "--no-compile", "--target", target]
    install = [sys.executable, "-m", "pip", "install", *offline, "-r", "requirements.txt"]
    subprocess.run(install, cwd=online, check=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PYTHONPATH": str(target), "PATH": path, "DELVELAB_HOST": "127.0.0.1"}
    where = "import delvelab.experiment as e; print(e.__file__)"
    assert subprocess.check_output([sys.executable, "-Pc", where], env=env).startswith(
        bytes(target)
    )
    return env


@contextmanager
def on_a_fresh_disk(online, disk, env):
    shutil.copytree(online, disk)
    name, *arguments = (disk / "Procfile").read_text().removeprefix("web:").split()
    start = [program(name), *arguments]
    with subprocess.Popen(start, cwd=disk, env=env, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    shutil.rmtree(disk)


def test_a_platform_without_a_database_serves_nothing(online):
    start = [program("sh"), online / "start.sh"]
    ended = subprocess.run(start, env={}, capture_output=True, text=True)
    assert ended.returncode == 1 and "Set DATABASE_URL" in ended.stderr


def test_a_platform_loses_nothing_with_its_disk(online, installed, postgres, study, tmp_path):
    postgres.emptied()
    port, disk = free_port(), tmp_path / "disk"
    with postgres.pooled() as url, httpx.Client(base_url=f"http://127.0.0.1:{port}") as client:
        env = installed | {"PORT": str(port), "DATABASE_URL": url}
        crowd, line = crowd_of(load_study(study), url), Line(port)
        person = Participant(crowd, 1, line)

        def log_in(password):
            token = re.search(r'name="csrf" value="(.*?)"', client.get("/admin/login").text)[1]
            return client.post("/admin/login", data={"csrf": token, "password": password})

        with on_a_fresh_disk(online, disk, env):
            person.begin()
            person.answer(7)
            renew = [sys.executable, "-m", "delvelab", "password", "study"]
            said = subprocess.check_output(renew, cwd=disk, env=env, text=True)
            assert log_in(password := re.search(r"now: (\S+)", said)[1]).status_code == 303
        with on_a_fresh_disk(online, disk, env):
            person.answer(20)
            assert crowd.settings.codes.completed in person.finish()
            assert '<dd id="finished">1<' in client.get("/admin").text
            assert log_in(password).status_code == 303
        line.close()
        crowd.database.engine.dispose()
