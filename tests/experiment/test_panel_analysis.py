"""A panel's exports in the analysis, and exclusions that were preregistered."""

import json

import pandas as pd
import pytest

from delvelab.analysis import analyze, report_html
from delvelab.errors import UserError
from delvelab.experiment import preregister_study, simulate_study, write_export
from delvelab.stats.corrections import holm
from delvelab.tables import read_table, write_csv
from tests.experiment.kinds import LABELS, RANK, WHY, study_of
from tests.experiment.test_panel import PANEL, invited, work_through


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


def test_a_panels_plan_keeps_its_raters_and_names_its_candidate(cli, tmp_path):
    folder = study_of(tmp_path / "weekly", "abc", 8, focus=["c"], **PANEL)
    cli("power", folder, "--raters", "3", "--simulations", "20", "--out", folder / "power")
    found = json.loads((path := folder / "power/power.json").read_text("utf-8"))
    path.write_text(json.dumps(found | {"smallest": found["planned"] | {"participants": 30}}))
    said = cli("preregister", folder, "--out", tmp_path / "plan").output
    plan = (tmp_path / "plan/preregistration.md").read_text("utf-8")
    assert "We invite 3 raters, stop when no work is left" in plan
    assert "max_participants" not in said + plan
    assert "The differences of c from each other system are tested with Holm's" in plan


@pytest.mark.parametrize("criterion", [{"name": "overall", "question": "Which?"}, RANK, LABELS])
def test_the_finding_opens_with_this_weeks_candidate(open_site, tmp_path, criterion):
    settings = PANEL | {"criterion": [criterion], "population": "these raters"}
    folder = study_of(tmp_path / "weekly", "abcde", 16, **settings)
    for rater in invited(open_site(folder), "Ada", "Bo") * 3:
        rater.take_block()
    # The candidate keeps its name and gets new outputs, and one baseline is dropped.
    outputs = read_table(folder / "outputs.csv").query("system != 'e'")
    outputs.loc[outputs.system == "b", "text"] += " More."
    write_csv(outputs, folder / "outputs.csv")
    site, out = open_site(folder, focus=["b"]), tmp_path / "export"
    write_export(site.export(), out)
    assert str(analyze(out)).startswith("No ratings compare b~2 with a, c and d yet.")

    work_through(invited(site, "Ada", "Bo"))
    export = site.export()
    # It always beats a, always loses to c, and is level with d.
    standing = {"a": 1, "b~2": 2, "c": 3, "d": 2, "b": 2, "e": 2}
    rated = export.ratings.role == "critical"
    if rated.any():
        gap = export.ratings.system_a.map(standing) - export.ratings.system_b.map(standing)
        export.ratings.loc[rated, "choice"] = gap.clip(-1, 1).map({1: "a", 0: "tie", -1: "b"})
    else:
        own = export.scores.system[export.scores.role == "critical"].map(standing)
        export.scores.loc[own.index, criterion["kind"]] = 4 - own if criterion is RANK else own
    write_export(export, out)
    results = analyze(out)
    assert [(m.candidate, m.rival, m.outcome) for m in results.focus] == [
        ("b~2", "a", "reliably ahead of"),
        ("b~2", "d", "not reliably different from"),
        ("b~2", "c", "reliably behind"),
    ]
    assert str(results).startswith("b~2 was reliably ahead of a (")
    found = pd.json_normalize(results.to_dict()["focus"]).set_index("rival")
    every = results.mean_differences if criterion is LABELS else results.ranking_differences
    every = every.set_index(["higher", "lower"])
    assert found["lead.estimate"]["c"] == pytest.approx(-every.estimate["c", "b~2"])
    assert found["lead.p"]["a"] == pytest.approx(every.p["b~2", "a"])
    assert list(found.p_holm) == pytest.approx(list(holm(found["lead.p"])))
    assert "The lead of b~2 over c" in report_html(results)
