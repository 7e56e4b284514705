import datetime

import openpyxl
import pandas as pd
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from delvelab.errors import UserError
from delvelab.focal import read_review, review_sheet
from delvelab.tables import read_table
from delvelab.wordlists import read_words
from tests.corpus.samples import jsonl, save

SPIKING = ["1e5", "march1", "nan", "null", "omicron", "true"]
MANGLED = {"1e5": 100000, "march1": datetime.date(2026, 3, 1), "true": True}


@pytest.fixture(scope="module")
def found(tmp_path_factory, cli):
    """A folder with a corpus, its spikes, and overuse of all of them but "nan"."""
    home = tmp_path_factory.mktemp("found")
    rows = [{"year": 2020, "text": "Plain words here."}] * 40
    rows += [{"year": 2019, "text": f"Too early for {' '.join(SPIKING)}."}] * 40
    later = f"Not this. =SUM(A1) has {', '.join(SPIKING).upper()}\x07 in it. Nor this."
    rows += [{"year": 2024, "text": later}] * 30
    rows += [{"year": 2020, "text": "Not this sum a1 has in it nor this."}] * 120
    cli("corpus", "ingest", jsonl(home / "texts.jsonl", rows), "--out", home / "corpus")
    cli("corpus", "count", home / "corpus", "--out", home / "counts.parquet")
    periods = ["--before", 2020, "--after", 2024]
    cli("focal", "spikes", home / "counts.parquet", *periods, "--out", home / "spikes.csv")
    human = save(home / "human.txt", "plain nan\n" * 30)
    ai = save(home / "ai.txt", f"{' '.join(SPIKING)}\n" * 30)
    for name, tokenizer in [("overuse.csv", "words"), ("paper.csv", "paper")]:
        texts = ["--human", human, "--ai", ai, "--tokenizer", tokenizer]
        cli("focal", "overuse", *texts, "--out", home / name)
    return home


def fill_in(path, yes):
    """Mark words, then sort and save the sheet as a spreadsheet would, turning words to values."""
    table = read_table(path, ["word"])
    table["unexplained"] = ["Yes" if word in yes else "" for word in table["word"]]
    table = table.assign(word=[MANGLED.get(word, word) for word in table["word"]])[::-1]
    if path.suffix == ".csv":
        table.rename(columns=str.title).to_csv(path, sep=";", index=False, encoding="utf-16")
    else:
        table.replace("\x07", "", regex=True).to_excel(path, index=False)


def sheet(path, marks):
    rows = "".join(f"w{n},{mark}\n" for n, mark in enumerate(marks))
    return save(path, f"word,unexplained\n{rows}")


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_words_survive_from_spikes_through_spreadsheets_to_focal_words(
    found, tmp_path, cli, suffix
):
    write = [
        "focal",
        "review",
        "write",
        found / "spikes.csv",
        "--out",
        tmp_path,
        "--format",
        suffix,
    ]
    cli(*write, "--texts", found / "corpus")
    sheets = [tmp_path / f"reviewer-{n}.{suffix}" for n in (1, 2)]
    written = read_table(sheets[1], ["word"])
    assert written["word"].tolist() == SPIKING
    assert written["example_3"].str.fullmatch(r"=SUM\(A1\) has 1E5.*in it\.").all()
    if suffix == "xlsx":
        cells = [cell for row in openpyxl.load_workbook(sheets[0]).active for cell in row]
        assert {cell.data_type for cell in cells if isinstance(cell.value, str)} == {"s"}
    fill_in(sheets[0], ["1e5", "march1", "nan"])
    fill_in(sheets[1], ["nan", "null", "true"])
    assert "may hold a reviewer's marks" in cli(*write, status=2).output

    review, out = tmp_path / "review.csv", tmp_path / "focal.csv"
    assert "33.3% agreement" in cli("focal", "review", "read", *sheets, "--out", review).output
    select = ["focal", "select", "--spikes", found / "spikes.csv", "--out", out]
    select += ["--overuse", found / "overuse.csv"]
    for given in (["--review", review], ["--review", sheets[0], "--review", sheets[1]]):
        cli(*select, *given)
        assert read_words(out) == ["1e5", "march1", "null", "true"]
    cli("focal", "review", "read", *sheets, "--out", review, "--limit", 1)
    cli(*select, "--review", review)
    assert read_words(out) == ["1e5"]
    cli(*select)
    assert read_words(out) == ["1e5", "march1", "null", "omicron", "true"]


def test_select_refuses_tables_that_do_not_fit(found, tmp_path, cli):
    select = ["focal", "select", "--spikes", found / "spikes.csv", "--out", tmp_path / "f.csv"]
    assert "--tokenizer words" in cli(*select, "--overuse", found / "paper.csv", status=2).output
    other = save(tmp_path / "excess.csv", "word,ratio\nnull,2\n")
    assert "no column named significant" in cli(*select, "--overuse", other, status=2).output


def test_a_long_example_is_cut_around_its_word(tmp_path):
    texts = save(tmp_path / "a.txt", "before " * 200 + "Delve" + " after" * 200)
    spikes = pd.DataFrame({"word": ["delve", "absent"], "significant": True})
    examples = review_sheet(spikes, texts, examples=1)["example_1"].tolist()
    assert examples == ["… " + "before " * 18 + "Delve" + " after" * 18 + " …", ""]


def test_agreement_covers_the_words_that_both_reached(tmp_path):
    first = sheet(tmp_path / "a.csv", ["y", "x", "n", "", "?", "0", "", "", "TRUE", "no", ""])
    second = sheet(tmp_path / "b.csv", ["1", "", "", "", "yes", "yes", "", "no", "", "", ""])
    review = read_review([first, second], limit=3)
    assert review.words == ["w0", "w1", "w4"]
    assert (review.compared, review.agreement) == (8, 6 / 8)
    assert review.kappa == pytest.approx(cohens_kappa([[2, 1], [1, 4]]).kappa)


def test_the_review_stops_at_50(tmp_path):
    assert len(read_review([sheet(tmp_path / "a.csv", ["yes"] * 60)]).words) == 50


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("word,unexplained\nw0,yes\nw1,perhaps\n", "row 3: unexplained 'perhaps'"),
        ("word,unexplained\nw0,\nw1,\n", "b has marked nothing"),
        ("word,unexplained\nw0,yes\nother,\n", "'other' is in only one"),
        ("word,unexplained\nw0,yes\nw0,no\nw1,\n", "row 3: 'w0' is blank or listed twice"),
        ("word,note\nw0,yes\nw1,\n", "no column named unexplained"),
    ],
)
def test_sheets_that_cannot_be_read(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_review([sheet(tmp_path / "a.csv", ["yes", ""]), save(tmp_path / "b.csv", content)])


def test_one_sheet_cannot_stand_for_two_reviewers(tmp_path):
    with pytest.raises(UserError, match="given twice"):
        read_review([sheet(tmp_path / "a.csv", ["yes"])] * 2)
