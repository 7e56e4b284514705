import re

import pytest

from delvelab import analysis
from delvelab.experiment import init_study, write_export
from delvelab.experiment.runs.balance import balance_of
from delvelab.experiment.runs.overview import overview_of
from delvelab.experiment.storage.records import IDLE_S
from delvelab.tables import write_csv
from tests.experiment.web.dashboard.forms import post, words


@pytest.mark.parametrize(("entry", "told"), [("paused", "is paused"), ("closed", "not taking")])
def test_stopping_entry_lets_those_under_way_finish(admin, entry, told):
    early, late = admin.participant(1), admin.participant(2)
    admin.client.get(early.link)
    post(admin, "/admin/entry", entry=entry)
    assert told in admin.client.get(late.link).text
    assert "answers are saved" in early.take_study(20)
    post(admin, "/admin/entry", entry="open")
    assert "answers are saved" in late.take_study(20)


@pytest.mark.usefixtures("either_database")
@pytest.mark.parametrize(("max_fast", "excluded"), [(4, [2, 2, 1, 0]), (15, [2, 2, 0, 1])])
def test_the_overview_agrees_with_the_analysis(open_site, tmp_path, max_fast, excluded):
    site = open_site(exclusions={"max_fast": max_fast})
    for number, manner in enumerate(["careful"] * 6 + ["inattentive"] * 2 + ["rushing"]):
        site.participant(number, manner).take_study(20)
    site.client.get(site.participant(20).link)
    for number, answers in [(21, 12), (22, 3), (23, 4)]:
        site.clock.now += IDLE_S + 1
        person = site.participant(number)
        person.begin()
        person.answer(answers)
    with site.database.reading() as connection:
        view = overview_of(connection, site.study.settings, site.clock())
    assert (view.arrived, view.started) == (13, 12)
    assert view.statuses == {"finished": 9, "dropped out": 2, "under way": 1}
    assert view.dropped_at == {"trial 4": 1, "trial 13": 1}
    assert list(view.excluded.values()) == excluded
    minutes = site.export().participants.minutes.median()
    assert view.hourly_pay == pytest.approx(15 * 20 / minutes, rel=0.01)

    write_export(site.export(), tmp_path / "export")
    results = analysis.analyze(tmp_path / "export").to_dict()
    assert view.usable == results["participants_kept"] == 7
    assert view.usable == site.export().participants["excluded"].isna().sum()
    rated = [item for item in view.items if item.role in ("critical", "distractor")]
    assert sum(item.ratings for item in rated) == results["ratings_kept"]


def test_users_text_stays_text(open_site, study, password):
    markup = '<img src=x onerror="alert(1)">{{ 7*7 }}'
    items = open_site().export().items
    items.loc[0, "item"] = items.loc[0, "condition"] = markup
    write_csv(items.assign(text_a=items.text_a + markup, prompt=markup), study / "items.csv")
    (study / "consent.md").write_text(markup)
    site = open_site(title=markup, wording={"question": markup})
    person = site.participant(1)
    pages = [site.client.get(person.link, follow_redirects=True)]
    person.begin()
    pages += [site.client.get(person.address), post(site, "/admin/login", password=password)]
    pages.append(site.client.get(re.search(r"/admin/items/\d+", pages[-1].text)[0]))
    for page in pages:
        assert "<img" not in page.text
        assert "&lt;img" in page.text
        assert "{{ 7*7 }}" in page.text


def test_a_full_study_says_so_and_drop_outs_are_not_planned(open_site, password):
    site = open_site(max_participants=2)
    post(site, "/admin/login", password=password)
    site.participant(1).take_study(20)
    site.participant(2).begin()

    def planned():
        with site.database.reading() as connection:
            view = overview_of(connection, site.study.settings, site.clock())
        return sum(item.ratings for item in view.items), sum(item.pending for item in view.items)

    page = words(site.client.get("/admin"))
    assert "all 2 places are taken" in page and "Entry is open" not in page
    assert planned() == (20, 20)
    site.clock.now += IDLE_S + 1
    assert "Entry is open" in words(site.client.get("/admin"))
    assert planned() == (20, 0)


def balances(site):
    with site.database.reading() as connection:
        return balance_of(connection, site.study, site.clock())


def test_a_study_of_systems_with_arms_and_criteria(open_site, tmp_path):
    rows = [
        f"{s},Prompt {p},What {s} says to {p}." for s in ("elm", "fir", "oak") for p in range(30)
    ]
    (outputs := tmp_path / "outputs.csv").write_text("\n".join(["system,prompt,text", *rows]))
    password = init_study(tmp_path / "systems", texts=outputs)
    criteria = [{"name": name, "question": f"Which is more {name}?"} for name in ("true", "kind")]
    site = open_site(tmp_path / "systems", criterion=criteria, arm=[{"name": "x"}, {"name": "y"}])
    for number, manner in enumerate(["rushing", *["careful"] * 4]):
        site.participant(number, manner).take_study(20)
    site.participant(9).begin()

    export = site.export()
    usable = export.participants["participant"][export.participants["excluded"].isna()]
    rated = export.ratings.query("participant in @usable and role == 'critical'")
    rated = rated[rated["criterion"] == "true"]
    assert len(usable) == 4
    for arm, balance in balances(site).items():
        own = rated[rated["arm"] == arm]
        assert balance.pairs == own.groupby(["system_a", "system_b"]).size().to_dict()
        assert sum(balance.systems.values()) == 2 * len(own)
        prompts = balance.spreads[2]
        assert (prompts.size, prompts.unrated) == (30, 30 - own["item_set"].nunique())
    page = words(post(site, "/admin/login", password=password))
    for shown in ("3 pairs of systems", "elm and oak", "Balance in arm y", "Which is more kind?"):
        assert shown in page
    assert "No difference" in page and re.search(r"Dropped out x 2 .* y 2 ", page)


def test_conditions_and_item_sets_are_balanced_apart(open_site, study):
    items = open_site().export().items
    is_critical = items["role"] == "critical"
    numbers = range(is_critical.sum())
    items.loc[is_critical, "item_set"] = [f"s{n // 2}" for n in numbers]
    items.loc[is_critical, "condition"] = ["uv"[n % 2] for n in numbers]
    write_csv(items, study / "items.csv")
    site = open_site(trials={"critical": 4})
    site.participant(1).take_study(20)
    sets = (len(numbers) + 1) // 2
    rated = {s.name: (s.size - s.unrated, s.most) for s in balances(site)[""].spreads}
    assert rated["critical items, condition u"] == rated["critical items, condition v"] == (2, 1)
    assert rated["item sets"] == (4, 1) and balances(site)[""].spreads[-1].size == sets
