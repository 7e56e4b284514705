"""Signals, exclusions that the researcher chooses, and whom the intervals speak for."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from delvelab.analysis import analyze, estimate_means, read_ratings
from delvelab.errors import UserError

KINDS = ["conditions", "systems", "rank", "score", "accuracy"]
PEOPLE = pd.DataFrame(
    {
        "participant": [f"r{n}" for n in range(6)],
        "copied": ["3", "1", "0", "0", "0", ""],
        "webdriver": ["FALSE", "TRUE", "TRUE", "FALSE", "FALSE", "FALSE"],
        "pasted": "0",
        "translated": "Spanish",
    }
)


def table_of(kind, tastes=(2, 1.5, 1, 0.5, 0, -0.5), prompts=30):
    """Each rater answers every prompt, and leans to x by their taste."""
    rng, rows = np.random.default_rng(3), []
    for rater, taste in enumerate(tastes):
        for prompt in range(prompts):
            row = {"participant": f"r{rater}", "item_set": f"q{prompt}"}
            is_x = taste + rng.logistic() > 0
            choice = {"item": f"q{prompt}", "choice": "a" if is_x else "b"}
            trial = row | {"trial": f"{rater}-{prompt}"}
            rows += {
                "conditions": [row | choice],
                "systems": [row | choice | {"system_a": "x", "system_b": "y"}],
                "accuracy": [row | choice | {"role": "critical", "correct": "a", "passed": is_x}],
                "rank": [trial | {"system": s, "rank": 1 + (is_x == (s == "y"))} for s in "xy"],
                "score": [trial | {"system": s, "score": 2 + (is_x == (s == "x"))} for s in "xy"],
            }[kind]
    return pd.DataFrame(rows)


def headline(kind, results):
    """The main estimate and its p, from the section that reports it."""
    if kind == "conditions":
        return -results.primary.estimate, results.primary.p
    if kind == "accuracy":
        found = results.to_dict()["accuracy"]
        return found["accuracy"], found["p"]
    verdict = results.verdicts[0]
    sign = 1 if verdict.leader.system == "x" else -1
    return sign * verdict.margin.estimate, verdict.margin.p


@pytest.mark.parametrize("kind", KINDS)
def test_the_result_without_a_signal_is_that_of_the_other_raters(kind):
    table = table_of(kind)
    results = analyze(table, participants=PEOPLE)
    signals = results.to_dict()["signals"]
    assert results.participants_kept == 6 and "translated" not in signals
    counts = {name: (each["known"], each["participants"]) for name, each in signals.items()}
    assert counts == {"copied": (5, 2), "pasted": (6, 0), "webdriver": (6, 2), "any": (6, 3)}
    assert signals["pasted"]["without"] is None
    for name, gone in [("copied", ["r0", "r1"]), ("any", ["r0", "r1", "r2"])]:
        expected = headline(kind, analyze(table[~table.participant.isin(gone)]))
        without = signals[name]["without"]["result"]
        assert (without["estimate"], without["p"]) == approx(expected)
    excluding = analyze(table, participants=PEOPLE, exclude_signals=["webdriver", "copied"])
    assert excluding.excluded == {"r0": "copied", "r1": "copied", "r2": "webdriver"}
    assert headline(kind, excluding) == approx(expected)
    assert "who copied texts (n = 2) and who used an automated browser (n = 1)" in excluding.methods


def test_a_lead_that_is_lost_turns_negative():
    table = table_of("systems", tastes=(5, 5, -1, -1, -1, 0))
    without = analyze(table, participants=PEOPLE).signals["copied"]["without"]
    assert without["result"]["estimate"] < 0


@pytest.mark.parametrize(
    "content",
    [b"r1\nr4\n", b'\xef\xbb\xbf"r1"\r\n\r\n r4\r\nr1', b"why;Participant\nbot;r1\nbot;r4\n"],
)
def test_listed_participants_are_excluded_and_counted(tmp_path, content):
    table_of("score").to_csv(path := tmp_path / "scores.csv", index=False)
    (ids := tmp_path / "ids.csv").write_bytes(content)
    results = analyze(path, exclude_participants=ids)
    assert results.excluded == {"r1": "listed", "r4": "listed"} and results.ratings_kept == 240
    assert "who were listed by id (n = 2)" in results.methods


def test_the_command_counts_signals_and_says_what_they_miss(cli, tmp_path):
    table_of("score").to_csv(path := tmp_path / "scores.csv", index=False)
    PEOPLE.to_csv(people := tmp_path / "people.csv", index=False)
    (ids := tmp_path / "ids.txt").write_text("r5\n")
    options = ["--exclude-signal", "copied", "--exclude-participants", ids]
    options += ["--participants", people, "--population", "these raters"]
    printed = cli("analyze", path, "--out", tmp_path / "out", *options).output
    for text in (printed, (tmp_path / "out/report.html").read_text("utf-8")):
        assert "Without webdriver" in text and "a second device" in text and "dictation" in text
        assert "Copied texts (copied)" in text and "Were listed by id (listed)" in text
    found = json.loads((tmp_path / "out/results.json").read_text("utf-8"))
    assert (found["participants_kept"], found["population"]) == (3, "these raters")
    assert [found["signals"]["webdriver"][n] for n in ("participants", "analysed")] == [2, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude_participants": ["r1", "r9"]}, "has the id 'r9'"),
        ({"exclude_participants": "nowhere.txt"}, "no such file"),
        ({"exclude_signals": "robot"}, "no signal 'robot'"),
        ({"exclude_signals": "no_input"}, "no such column"),
        ({"exclude_signals": "translated"}, "no such column of counts"),
        ({"population": "us"}, "population is"),
    ],
)
def test_an_exclusion_that_cannot_be_made_is_an_error(options, message):
    with pytest.raises(UserError, match=message):
        analyze(table_of("score"), participants=PEOPLE, **options)


def test_an_id_that_two_pooled_people_have_must_name_its_file():
    tables = [table_of("score"), table_of("score", tastes=(0, 1))]
    with pytest.raises(UserError, match="Write table 1/r1 or table 2/r1"):
        analyze(tables, raters="different", exclude_participants=["r1"])
    results = analyze(tables, raters="different", exclude_participants=["table 2/r1", "r4"])
    assert set(results.excluded) == {"table 2/r1", "table 1/r4"}


@pytest.mark.parametrize("kind", KINDS)
def test_these_raters_are_clustered_by_item_set_alone(kind):
    table = table_of(kind, tastes=(3, 2, 1, 0, -1))
    usual, fixed = analyze(table), analyze(table, population="these raters")
    as_one = analyze(table.assign(participant="everyone"), exclusions=False)
    assert headline(kind, fixed) == approx(headline(kind, as_one))
    assert headline(kind, fixed)[1] < 0.01 < headline(kind, usual)[1]
    assert "speaks for these raters only" in str(fixed) and "these raters only" in fixed.methods
    assert "5 raters," not in fixed.methods and "and participant," not in fixed.methods
    assert "only 5 raters" in str(usual) and 'population = "these raters"' in str(usual)


def test_the_population_follows_ratings_into_an_estimator():
    table = table_of("score")
    fixed = estimate_means(read_ratings(table, population="these raters"))
    assert list(fixed.se) == approx(list(estimate_means(table.drop(columns="participant")).se))


def test_raters_who_agree_are_not_blamed_for_the_interval():
    one = table_of("systems", tastes=[0.5])
    table = pd.concat([one.assign(participant=f"r{n}") for n in range(8)], ignore_index=True)
    assert "population" not in str(analyze(table))
