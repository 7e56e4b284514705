"""Survey tools' exports, with a row for each person."""

import csv
import json
import shlex

import pandas as pd
import pytest

from delvelab.analysis import read_ratings
from delvelab.errors import UserError

CHOICES = ["a", "b", "a", "b", "b", "b", "tie", "a", "a", "", "a", "b"]


def qualtrics(headers=3):
    names = ["StartDate", "Finished", "DistributionChannel", "Q1", "Q2", "Q3", "Q4", "Q5_TEXT"]
    asked = ["Start Date", "Finished", "Distribution Channel", *["Which is better?"] * 4, "Why?"]
    ids = [json.dumps({"ImportId": name}) for name in names]
    people = [
        [f"day {n}", "1", "anonymous", *row, "Tone"] for n, row in answers("Text A", "Text B")
    ]
    preview = ["day 9", "1", "preview", *["Text A"] * 4, ""]
    return [*[names, asked, ids][:headers], *people, preview]


def google_forms(titles=("Which is better?",) * 4):
    return [["Timestamp", *titles], *([f"day {n}", *row] for n, row in answers("Text 1", "Text 2"))]


def answers(a, b):
    words = [{"a": a, "b": b, "tie": "Equal", "": ""}[choice] for choice in CHOICES]
    return enumerate(words[at : at + 4] for at in (0, 4, 8))


def saved(rows, path):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize(
    "rows",
    [
        qualtrics(),
        qualtrics(headers=2),
        [
            [*row, other]
            for row, other in zip(qualtrics(), ["Q9", "Agree?", "", *["Yes"] * 4], strict=True)
        ],
        google_forms(),
        google_forms(["On tea [1]", "On rye?", "Both (or not)", "Last"]),
    ],
)
def test_the_proposal_for_a_survey_reads_it(cli, tmp_path, rows):
    command = ["analyze", saved(rows, tmp_path / "survey.csv"), "--out", tmp_path / "out"]
    options = shlex.split(cli(*command, status=2).stderr.partition("add: ")[2])
    values = dict(option.split("=") for option in options[3::2])
    ratings = read_ratings(command[1], wide=options[1], values=values).frame
    assert list(ratings["choice"]) == [choice for choice in CHOICES if choice]
    assert (ratings["participant"].nunique(), ratings["item"].nunique()) == (3, 4)


VALUES = {"a": "Text 1", "b": "Text 2", "tie": "Equal"}


def test_the_output_names_the_columns_and_the_cell_of_its_example(cli, tmp_path):
    values = ["--value", "a=Text A", "--value", "b=Text B", "--value", "tie=Equal"]
    path = saved(qualtrics(), tmp_path / "survey.csv")
    said = cli("analyze", path, "--out", tmp_path / "o", "--wide", "q?", "--no-exclusions", *values)
    assert "In row 4, column Q1 of survey" in said.stdout
    assert "the columns Q1, Q2, Q3 and Q4. Left out as Qualtrics' previews" in said.stdout


def test_rows_of_two_surveys_are_different_people_and_a_copy_is_refused(tmp_path):
    header, *rows = google_forms()
    later = [[f"{day} of May", *cells[::-1]] for day, *cells in rows]
    files = {"one": rows, "other": later, "more": rows + later}
    one, other, more = (saved([header, *r], tmp_path / f"{n}.csv") for n, r in files.items())
    assert read_ratings([one, other], wide="Which*", values=VALUES).rater_count == 6
    with pytest.raises(UserError, match="hold the same answers"):
        read_ratings([one, more], wide="Which*", values=VALUES)


def test_someone_who_answered_twice_is_asked_about():
    header, *rows = google_forms()
    table = pd.DataFrame(rows, columns=header).assign(Email=["x@a.org", "y@a.org", "x@a.org"])
    with pytest.raises(UserError, match="If so, add: --column participant=Email"):
        read_ratings(table, wide="Which*", values=VALUES)
    for theirs, count in [("Email", 2), ("", 3)]:
        found = read_ratings(table, wide="Which*", values=VALUES, columns={"participant": theirs})
        assert found.rater_count == count


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("R(", r"no column matches --wide R\(. Its columns"), ("Q*", "row 4, column Q5_TEXT and 2")],
)
def test_a_pattern_that_matches_too_little_or_too_much_is_refused(tmp_path, pattern, message):
    with pytest.raises(UserError, match=message):
        read_ratings(saved(qualtrics(), tmp_path / "survey.csv"), wide=pattern)


def test_what_describes_the_person_is_never_proposed_as_systems(tmp_path):
    rows = [["Years", "Pets", "Q1", "Q2"], *([n % 3, (n + 1) % 3, "x", "y"] for n in range(6))]
    with pytest.raises(UserError, match="--value a=x") as refusal:
        read_ratings(saved(rows, tmp_path / "s.csv"), wide="Q*")
    assert "system_a" not in str(refusal.value)


def test_a_loop_of_thousands_of_mostly_empty_columns_is_read(tmp_path):
    rows = [[f"{n}_Q" for n in range(2_100)], ["mild", "hot", "hot", *[""] * 2_097]]
    with pytest.raises(UserError, match=r"1,900 more") as refusal:
        read_ratings(saved(rows, tmp_path / "s.csv"), wide="*_Q")
    assert "--value a/b/tie/skip=hot --value a/b/tie/skip=mild" in str(refusal.value)
