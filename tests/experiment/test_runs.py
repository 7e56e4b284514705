"""A person with several runs is one person in the counters, the rules and the export."""

import pytest

from delvelab.experiment import init_study
from delvelab.experiment.runs import steps
from delvelab.experiment.runs.moderation import erase
from delvelab.experiment.storage.people import add_run, person_by_token, recount
from delvelab.experiment.storage.schema import counters, runs
from tests.experiment.sites import write_outputs

pytestmark = pytest.mark.usefixtures("either_database")


def counts(site):
    with site.database.reading() as connection:
        return {tuple(row) for row in connection.execute(counters.select()) if row[2]}


def another_run(site, token, manner):
    with site.database.writing() as connection:
        person = person_by_token(connection, token)
        add_run(connection, person, site.study.settings.exclusions, site.clock())
    steps.start(site.live, token)
    again = site.participant(1, manner)
    again.address = f"/run/{token}"
    again.answer(len(again.own_plan()), 20)


def test_runs_add_up_and_exclusion_and_erasure_reach_them_all(open_site, tmp_path):
    init_study(folder := tmp_path / "s", texts=write_outputs(tmp_path / "o.csv", "abc", 8))
    site = open_site(folder, trials={"critical": 5, "attention": 1}, questionnaire=[])
    site.participant(1).take_study(20)
    token = site.people()[0].token
    another_run(site, token, "careful")
    export = site.export()
    assert export.participants.answered.tolist() == [13]
    assert export.ratings.position.tolist() == list(range(1, 14))
    critical = export.ratings[export.ratings.role == "critical"]
    assert critical.item.is_unique and critical.item_set.nunique() == 8

    kept = counts(site)
    with site.database.writing() as connection:
        recount(connection, site.study.settings.exclusions)
    assert counts(site) == kept
    another_run(site, token, "inattentive")
    assert site.people()[0].excluded == "attention"
    assert {group for group, _, _ in counts(site) if "#" not in group} == {"places"}

    erase(site.database, site.people()[0].participant)
    with site.database.reading() as connection:
        assert (counts(site), connection.execute(runs.select()).all()) == (set(), [])
