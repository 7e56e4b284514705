import re

import pytest

from delvelab.experiment.folder.password import new_password
from delvelab.experiment.web.dashboard import login
from tests.experiment.web.dashboard.forms import post


def test_every_page_needs_the_login(site):
    site.participant(1).take_study(20)
    name = site.people()[0].participant
    rules = [r for r in site.app.url_map.iter_rules() if r.endpoint.startswith("dashboard.")]
    assert len(rules) > 10
    for rule in rules:
        path = re.sub("<int.*>", "1", rule.rule.replace("<participant>", name))
        reply = post(site, path) if "POST" in rule.methods else site.client.get(path)
        assert (reply.location or reply.request.path) == "/admin/login"
    assert len(site.people()) == 1


def test_wrong_guesses_do_not_lock_the_researcher_out(site, password):
    assert [post(site, "/admin/login", password="x").status_code for _ in range(6)] == [403] * 6
    assert "Usable participants" in post(site, "/admin/login", password=password).text


def test_guesses_are_checked_one_at_a_time(site, password, monkeypatch):
    monkeypatch.setattr(login, "CHECK_WAIT_S", 0)
    with login._checking:
        assert post(site, "/admin/login", password=password).status_code == 429


@pytest.mark.usefixtures("either_database")
def test_logging_out_ends_a_saved_cookie_and_no_other_login(open_site, password):
    def log_in():
        site = open_site()
        post(site, "/admin/login", password=password)
        return site

    here, elsewhere = log_in(), log_in()
    name = here.app.session_interface.get_cookie_name(here.app)
    saved = here.client.get_cookie(name, path="/admin").value
    post(here, "/admin/logout")
    here.client.set_cookie(name, saved, path="/admin")
    assert here.client.get("/admin/export.zip").status_code == 303
    assert elsewhere.client.get("/admin/export.zip").status_code == 200
    elsewhere.clock.now += login.LOGIN_LASTS_S
    assert elsewhere.client.get("/admin/export.zip").status_code == 303


def test_only_a_hash_is_stored_and_a_new_password_ends_logins(admin, password):
    assert not any(password.encode() in path.read_bytes() for path in admin.folder.iterdir())
    new_password(admin.folder)
    assert admin.client.get("/admin").status_code == 303


def test_a_forged_form_changes_nothing(admin):
    assert admin.client.post("/admin/entry", data={"entry": "closed"}).status_code == 403
    assert "Entry is <strong>open" in admin.client.get("/admin").text


def test_a_study_without_a_password_says_so(study, open_site):
    (study / "dashboard-password.hash").unlink()
    assert "no password yet" in post(open_site(), "/admin/login", password="").text


def test_the_cookie_follows_a_proxys_prefix_and_scheme(site):
    proxied = {"X-Forwarded-Prefix": "/pairs", "X-Forwarded-Proto": "https"}
    assert site.client.get("/admin", headers=proxied).location == "/pairs/admin/login"
    reply = site.client.get("/admin/login", headers=proxied)
    assert "Secure; HttpOnly; Path=/pairs/admin;" in reply.headers["Set-Cookie"]
    assert set(re.findall(r'(?:href|src|action)="(/\w+)', reply.text)) == {"/pairs"}
