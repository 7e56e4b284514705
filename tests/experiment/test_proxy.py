"""The deployment guide's own configuration, on loopback."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.experiment.postgres import free_port
from tests.experiment.screens import at_pair, begin
from tests.experiment.sites import Line, Server, configure

GUIDE = (Path(__file__).parents[2] / "docs/deployment.md").read_text("utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"no {name}")


@contextmanager
def nginx(home, upstream, prefix):
    plain, secure = free_port(), free_port()
    sign = "req -x509 -nodes -subj /CN=x -keyout privkey.pem -out fullchain.pem"
    subprocess.run([program("openssl"), *sign.split()], cwd=home, check=True)
    servers = block("nginx")
    for there, here in {
        "listen 80": f"listen 127.0.0.1:{plain}",
        "listen 443": f"listen 127.0.0.1:{secure}",
        "127.0.0.1:8000": f"127.0.0.1:{upstream}",
        "/etc/letsencrypt/live/study.example.org": str(home),
        "location / ": f"location {prefix}/ ",
        'Prefix ""': f'Prefix "{prefix}"',
    }.items():
        assert there in servers
        servers = servers.replace(there, here)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {home / kind};" for kind in kinds)
    (home / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {home}/pid; events {{}} http {{{scratch}{servers}}}"
    )
    with subprocess.Popen([program("nginx"), "-c", home / "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            assert Line(plain)("GET", "/x", "", b"")[:2] == (301, "https://study.example.org/x")
            yield f"https://127.0.0.1:{secure}{prefix}"
        finally:
            proxy.terminate()


@pytest.mark.parametrize("prefix", ["", "/pairs"])
def test_the_study_and_dashboard_work_behind_nginx(study, password, browser, tmp_path, prefix):
    trials = {"critical": 1, "distractor": 0, "language": 0, "attention": 0}
    configure(study, trials=trials, exclusions={"min_trials": 1}, questionnaire=[])
    with (
        Server(study) as server,
        nginx(tmp_path, server.port, prefix) as url,
        browser.new_page(ignore_https_errors=True) as page,
    ):
        replies = []
        page.on("response", replies.append)
        begin(page, f"{url}/?PROLIFIC_PID=a&STUDY_ID=b&SESSION_ID=c")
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
        assert cookie["path"] == f"{prefix}/admin"

        server.kill()
        assert "will try again" in page.goto(f"{url}/").text()


def test_systemd_accepts_the_unit(tmp_path):
    installed = str(Path(sys.executable).with_name("delvelab"))
    unit = tmp_path / "delvelab.service"
    unit.write_text(block("ini").replace("/usr/local/bin/delvelab", installed))
    command = [program("systemd-analyze"), "verify", unit]
    verified = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "delvelab.service" not in verified.stderr
