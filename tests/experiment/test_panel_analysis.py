"""A panel's exports in the analysis, and exclusions that were preregistered."""

import json

import pytest

from delvelab.analysis import analyze
from delvelab.errors import UserError
from delvelab.experiment import preregister_study, simulate_study, write_export
from delvelab.tables import read_table, write_csv
from tests.experiment.kinds import LABELS, RANK, WHY, study_of
from tests.experiment.test_panel import PANEL, invited


def test_weekly_exports_count_each_rater_and_answer_once(open_site, tmp_path):
    site = open_site(study_of(tmp_path / "panel", "abc", 8, **PANEL))
    raters, weeks = invited(site, "Ada", "Bo", "Cy"), [tmp_path / f"week{n}" for n in (1, 2, 3)]
    for week in weeks:
        for rater in raters:
            rater.take_block()
        write_export(site.export(), week)
    last = analyze(weeks[2])
    for order in (weeks, weeks[::-1], [weeks[1], weeks[2], weeks[0]]):
        together = analyze(order)
        assert together.participants_kept == 3 and together.ranking.equals(last.ranking)
        assert "week1 is an earlier export" in together.to_dict()["read"]
    assert "an invited panel" in last.methods and "Prolific" not in last.methods
    assert "at least two attention checks and over a fifth of them (n = 0)" in last.methods

    ratings = read_table(weeks[2] / "ratings.csv").assign(first_choice="")
    ratings.loc[ratings.index[ratings.role == "critical"][:2], "first_choice"] = "a"
    write_csv(ratings, weeks[2] / "ratings.csv")
    assert "did so on 2 rated trials" in analyze(weeks[2]).methods

    # In a week of corrections alone, only the exports' records tell which is the later.
    write_export(site.export(), before := tmp_path / "before")
    record = json.loads((before / "export.record.json").read_text("utf-8"))
    (before / "export.record.json").write_text(json.dumps(record | {"made": "2020-01-01"}), "utf-8")
    assert "did so on 2 rated trials" in analyze([weeks[2], before]).methods


@pytest.fixture
def folder(tmp_path):
    settings = PANEL | {"criterion": [RANK, LABELS, WHY], "population": "these raters"}
    return study_of(tmp_path / "panel", "abc", 8, **settings)


def departures(results):
    return {what: (planned, done) for what, planned, done in results.departures}


def test_preregistered_exclusions_apply_by_themselves(folder, tmp_path):
    def exported():
        export = simulate_study(folder, 5, inattentive=0, rushing=0)
        export.participants["copied"] = [4, 0, 0, 0, 0]
        export.participants["pasted"] = [0, 0, 1, 0, 0]
        write_export(export, tmp_path / "export")
        return list(export.participants.participant)

    ids, out = exported(), tmp_path / "export"
    preregister_study(
        folder, tmp_path / "plan", exclude_signals=["copied"], exclude_participants=ids[1:2]
    )
    assert exported() == ids
    results = analyze(out)
    assert results.excluded == {ids[0]: "copied", ids[1]: "listed"} and not results.departures
    assert all("these raters only" in finding for finding in results.headlines)
    assert all(each.signals["pasted"]["without"]["result"] for each in results.criteria.values())
    more = {"exclude_signals": "pasted", "exclude_participants": ids[3:4]}
    assert departures(analyze(out, population="raters like these", **more)).keys() == {
        *("population", "signals that exclude", "participants excluded by id")
    }
    without = analyze(out, exclusions=False)
    assert not without.excluded and departures(without)["signals that exclude"] == (
        "copied",
        "none",
    )

    preregister_study(folder, tmp_path / "plan", exclusion_rule="Comments written by an AI")
    exported()
    assert list(departures(analyze(out))) == ["rule for excluding participants"]
    results = analyze(out, exclude_participants=ids[:1])
    assert not results.departures and "rule “Comments written by an AI” (n = 1)" in results.methods

    plan = json.loads((out / "preregistration.json").read_text("utf-8"))
    older = {name: value for name, value in plan.items() if not name.startswith("exclu")}
    (out / "preregistration.json").write_text(json.dumps(older), "utf-8")
    assert not analyze(out).departures


def test_the_paperwork_describes_a_panel_and_its_signals(cli, folder, tmp_path):
    cli("preregister", folder, "--out", tmp_path / "plan", "--exclude-signal", "webdriver")
    plan = (tmp_path / "plan/preregistration.md").read_text("utf-8")
    for words in ["invited panel", "goes to 2 raters", "over prompts alone", "over a fifth"]:
        assert words in plan
    assert "- participants who used an automated browser" in plan
    statement = (tmp_path / "plan/data-statement.md").read_text("utf-8")
    assert "never keystrokes or the clipboard" in statement and "but no names" in statement
    assert "Anyone with the link" not in statement and "Prolific" not in plan + statement
    with pytest.raises(UserError, match="'Ada' is no pseudonym"):
        preregister_study(folder, tmp_path / "plan", exclude_participants=["Ada"])
