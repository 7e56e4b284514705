import json

import numpy as np
import pandas as pd
import pytest

from delvelab.analysis.power import Design, Preference, read_design, read_pilot, simulate_power
from delvelab.tables import read_table
from tests.analysis.mixed.designs import table

QUICK = ["--workers", 1, "--simulations", 10]


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "study.toml").write_text(
        "max_participants = 40\n[trials]\ncritical = 6\ndistractor = 0\n"
        "[prolific]\nminutes = 12\nhourly_pay = 10\n"
    )
    rows = [f"i{n},critical,{'NA' if n < 8 else 'other'},One.,Two.\n" for n in range(20)]
    (folder / "items.csv").write_text("item,role,condition,text_a,text_b\n" + "".join(rows))
    return folder


@pytest.fixture
def ratings(tmp_path):
    """A pilot in which 6 of 60 participants stopped early."""
    rows = table("usual")
    rows = rows[(rows.index >= 6 * 16) | (rows.index % 16 < 3)]
    rows = rows[["participant", "item", "condition"]].assign(
        choice=np.where(rows["rating"], "b", "a")
    )
    rows.to_csv(tmp_path / "pilot.csv", index=False)
    return tmp_path / "pilot.csv"


def test_a_study_gives_its_design(study):
    sketched = Design((8, 12), 0, 6, 0, 40, minutes=12, hourly_pay=10)
    assert read_design(study).to_dict() | {"reading": None} == sketched.to_dict()
    assert read_design(study).with_items(30).conditions == (12, 18)


def test_the_smallest_design_and_its_cost(cli, study, tmp_path):
    out = tmp_path / "power"
    options = [
        "--effect",
        12,
        "--exclusion-rate",
        0.5,
        "--participants",
        "20,60",
        "--items",
        "20,20",
    ]
    shown = cli("power", study, *options, "--simulations", 100, "--workers", 1, "--out", out).stdout
    found = json.loads((out / "power.json").read_text())
    planned, smallest = found["planned"], found["smallest"]
    assert (planned["participants"], planned["kept"], planned["cost"]) == (20, 10, 40)
    assert planned["high"] < 0.8 <= smallest["power"]
    assert 45 < smallest["participants"] < 100
    assert smallest["cost"] == 2 * smallest["participants"]
    assert f"Smallest design with 80% power: {smallest['participants']} participants" in shown
    assert {"20", "60"} < set(read_table(out / "power.csv")["participants"])
    assert (out / "power.png").read_bytes().startswith(b"\x89PNG")
    assert str(study / "items.csv") in json.loads((out / "power.record.json").read_text())["inputs"]


def test_no_effect_has_no_smallest_design(cli):
    found = json.loads(cli("power", "--effect", 0, "--participants", 20, "--json", *QUICK).stdout)
    assert found["smallest"] is None
    assert found["null"] == found["planned"]
    assert set(pd.DataFrame(found["curve"])["items"]) == {30, 60}
    assert "false-positive rate" in found["notes"][0]


def test_a_pilot_gives_the_assumptions(cli, ratings, study, tmp_path):
    cli("analyze", ratings, "--out", tmp_path / "results")
    results = json.loads((tmp_path / "results" / "results.json").read_text())
    pilot = read_pilot(tmp_path / "results")
    assert pilot == read_pilot(ratings)
    assert pilot.design.exclusion_rate == pytest.approx(0.1)
    assert (pilot.design.conditions, pilot.design.distractors) == ((8, 8), 8)
    towards_b = results["primary"]["estimate"]
    assert 0.5 - pilot.preference.effect / 100 == pytest.approx(1 / (1 + np.exp(-towards_b)))
    assert pilot.preference.item_sd == results["logistic"]["random"][0]["sd"]

    options = ["--effect", 25, "--participants", 20, "--json", *QUICK]
    found = json.loads(cli("power", study, "--pilot", tmp_path / "results", *options).stdout)
    assert found["preference"] == vars(pilot.preference) | {"effect": 25}
    assert (found["planned"]["items"], found["planned"]["kept"]) == (20, 18)
    alone = json.loads(cli("power", tmp_path / "results" / "results.json", *options).stdout)
    assert alone["planned"]["items"] == 16


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--effect", 60], "percentage points, between -50 and 50"),
        (["--item-sd", -1], "sds in log-odds"),
        (["--taste-sd", "nan"], "sds in log-odds"),
        (["--exclusion-rate", 20], "a share, such as 0.2"),
        (["--target", 80], "a share between"),
        (["--items", 4], "5 critical trials need as many items, not 4"),
        (["--participants", 1], "at least 2 participants"),
        (["--participants", "1,000"], "write 1000"),
        (["--participants", 10**9], "the limits are 20,000 participants"),
        (["--fee", 33], "a share of the pay"),
        (["--test", "arms"], "between arms needs at least 2"),
        (["--max-minutes", 10], "go with --cheapest"),
        (["--cheapest", "--min-distractors", 30, *QUICK], "No design fits 30 distractors"),
        (["--minutes", "inf"], "minutes and pay"),
        (["--simulations", 10**9], "between 1 and 100,000"),
    ],
)
def test_faulty_options(cli, options, message):
    assert message in cli("power", *options, status=2).stderr


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"primary": 1, "logistic": 2}'])
def test_a_faulty_pilot(cli, tmp_path, content):
    (tmp_path / "results.json").write_text(content)
    assert "not a results.json" in cli("power", "--pilot", tmp_path, status=2).stderr


def test_a_folder_that_is_no_study(cli, tmp_path):
    assert "holds no study.toml" in cli("power", tmp_path, status=2).stderr


def test_the_cheapest_design_keeps_to_its_limits_and_reaches_the_target(cli, tmp_path):
    limits = ["--items", 40, "--max-minutes", 18, "--min-distractors", 3, "--fee", 0.5]
    options = ["--effect", 12, "--simulations", 150, "--workers", 1, "--out", tmp_path]
    shown = cli("power", "--cheapest", *limits, *options).stdout
    found = json.loads((tmp_path / "power.json").read_text())
    best = found["cheapest"]
    assert (best["items"], best["distractors"], best["distractor_trials"]) == (37, 3, 3)
    assert (best["baseline"], best["critical_trials"], best["minutes"]) == ("chance", 9, 18)
    assert best["cost"] == best["participants"] * 18 / 60 * 15 * 1.5 < found["smallest"]["cost"] / 2
    assert f"max_participants = {best['participants']}" in shown and 'baseline = "chance"' in shown
    again = Design((18, 19), 3, 9, 3, best["participants"], baseline="chance")
    assert simulate_power(again, Preference(12), 400, seed=7).power == pytest.approx(0.82, abs=0.07)


def test_the_cheapest_designs_minutes_follow_the_texts(cli, study):
    rows = [f"i{n},critical,{'x' * 750},{'y' * 741}\n" for n in range(20)]
    (study / "items.csv").write_text("item,role,text_a,text_b\n" + "".join(rows))
    found = json.loads(cli("power", study, "--cheapest", "--effect", 20, "--json", *QUICK).stdout)
    # Each pair takes a minute at 40 ms a character, as do three checks; the other pages take two.
    assert found["planned"]["minutes"] in (11, 12)
    assert found["cheapest"]["minutes"] - found["cheapest"]["critical_trials"] in (5, 6)


def test_a_pilot_of_systems_gives_its_spreads_and_ties(cli, tmp_path):
    rows = [f"{s},Question {n}?,{s} {n}\n" for s in "wxyz" for n in range(30)]
    (tmp_path / "texts.csv").write_text("system,prompt,text\n" + "".join(rows))
    cli("init", tmp_path / "s", "--texts", tmp_path / "texts.csv")
    truth = ["--item-sd", 1, "--taste-sd", 0.6, "--inattentive", 0, "--rushing", 0]
    cli("simulate", tmp_path / "s", "--participants", 100, *truth, "--out", tmp_path / "pilot")
    pilot = read_pilot(tmp_path / "pilot")
    assert (pilot.design.systems, pilot.design.items, pilot.design.sets) == (4, 30, 0)
    assert pilot.preference.item_sd == pytest.approx(1, abs=0.25)
    assert pilot.preference.taste_sd == pytest.approx(0.6, abs=0.25)
    assert pilot.preference.tie_rate == pytest.approx(0.2, abs=0.05)
    shown = cli(
        "power", tmp_path / "s", "--pilot", tmp_path / "pilot", "--effect", 30, *QUICK
    ).stdout
    assert "a difference between two systems" in shown and "Minutes come from the pilot" in shown
