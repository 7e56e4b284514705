"""Tables from Crossref, OpenAlex and elsewhere, whose texts and years take some finding."""

import gzip
import json

import pytest

from delvelab.corpus import ingest
from delvelab.corpus.sources import readers
from delvelab.corpus.sources.markup import without_markup
from delvelab.errors import UserError
from delvelab.texts import read_texts


def ingested(path, **options):
    ingest(path, path.parent / "corpus", workers=1, **options)
    texts = read_texts(path.parent / "corpus")
    return list(zip(texts["year"].fillna(0), texts["text"], strict=True))


@pytest.mark.parametrize(
    ("abstract", "text"),
    [
        (
            "<jats:title>Abstract</jats:title><jats:p>A <jats:bold>fern</jats:bold>.</jats:p>",
            "A fern.",
        ),
        ('<ns4:p xml:lang="en">CO<ns4:sub>2</ns4:sub> rose.</ns4:p><p>So.</p>', "CO2 rose. So."),
        ("<jats:p>&lt;p&gt;Salt &amp;amp; ice&lt;/p&gt;</jats:p>", "Salt & ice"),
        ("<p>If x<y and p < 0.05, z>1.</p>", "If x<y and p < 0.05, z>1."),
        ("<p>Let <tex-math>\\usepackage{x}</tex-math><mml:mi>n</mml:mi> be.</p>", "Let n be."),
        ("The mean <p> in R&D&copy", "The mean <p> in R&D&copy"),
        ("<p>On <math><msub><mi>S</mi><mn>2</mn></msub></math>.</p>", "On S2."),
        ("<jats:p/>", ""),
    ],
)
def test_abstracts_lose_their_markup_and_nothing_else(abstract, text):
    assert without_markup(abstract) == text


@pytest.mark.parametrize("columns", [{}, {"text": "Abstract"}])
def test_crossref_s_tags_are_no_words(tmp_path, columns):
    (path := tmp_path / "a.csv").write_text("DOI,Abstract\n1,<jats:p>Ferns.</jats:p>\n2,<jats:p/>")
    assert ingested(path, columns=columns) == [(0, "Ferns.")]


def test_openalex_s_abstracts_are_put_in_order_and_a_work_counts_once(tmp_path):
    index = {"ferns": [1, 3], "Old": [0], "shade": [2]}
    works = [("W1", {"Draft": [0]}), ("W2", None), ("W1", index)]
    rows = [{"id": w, "publication_year": 2021, "abstract_inverted_index": i} for w, i in works]
    (path := tmp_path / "part_000.gz").write_bytes(
        gzip.compress("\n".join(map(json.dumps, rows)).encode())
    )
    assert ingested(path) == [(2021, "Old ferns shade ferns")]
    assert list(read_texts(path)["text"]) == ["Old ferns shade ferns"]


def test_dates_raise_a_question_whose_answer_stays_with_the_file(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("summary,Published Date\nFerns.,2021-03-04")
    command = ["corpus", "ingest", path, "--out", tmp_path / "corpus"]
    assert "--column text=COLUMN" in cli(*command, status=2).output
    command += ["--column", "text=summary"]
    assert "year=published date" in cli(*command, status=2).output
    cli(*command, "--column", "year=published date")
    path.write_text("summary,Published Date\nMosses.,2022-03-04")
    assert ingested(path) == [(2022, "Mosses.")]
    with pytest.raises(UserError, match="with other options"):
        ingested(path, columns={"text": "summary", "year": ""})


@pytest.mark.parametrize(
    ("options", "year"), [({"year": 2000}, 2000), ({"columns": {"year": ""}}, 0)]
)
def test_dates_can_be_passed_over(tmp_path, options, year):
    (path := tmp_path / "a.csv").write_text("text,date\nFerns.,2021-03-04")
    assert ingested(path, **options) == [(year, "Ferns.")]


def test_paths_need_not_lead_anywhere_in_later_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "BLOCK_BYTES", 100)
    rows = [{"work": {"about": "Ferns.", "dates": [[2019, 3]]}}, *[{"work": {}}] * 30]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(UserError, match=r"no column named work.date"):
        ingested(path, columns={"text": "work.about", "year": "work.date"})
    columns = {"abstract": "work.about", "year": "work.dates[0][0]"}
    assert ingested(path, columns=columns) == [(2019, "Ferns.")]


def test_crossref_s_dates_give_a_year_or_none(tmp_path):
    rows = [{"abstract": "Ferns.", "issued": {"date-parts": [d]}} for d in ([2019, 3], [None])]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert ingested(path, columns={"year": "issued"}) == [(2019, "Ferns."), (0, "Ferns.")]


def test_records_inside_one_document_are_proposed_read_and_remembered(tmp_path):
    def page(*texts):
        items = [{"Abstract": f"<p>{text}</p>", "year": 2020} for text in texts]
        return json.dumps({"status": "ok", "message": {"items": items}}, indent=1)

    (path := tmp_path / "page.json").write_text(page("Ferns."))
    for columns in ({}, {"text": "message.items[].Abstract"}):
        with pytest.raises(UserError, match=r"--records message\.items "):
            ingested(path, columns=columns)
    assert ingested(path, records="message.items") == [(2020, "Ferns.")]
    path.write_text(page("Moss.", "Reeds."))
    assert ingested(path) == [(2020, "Moss."), (2020, "Reeds.")]


def test_lists_are_no_texts_until_they_are_joined(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"text": ["[1] Old.", "New."]}')
    with pytest.raises(UserError, match="the texts are JSON lists"):
        ingested(path)
    assert ingested(path, columns={"text": "join(' ', text)"}) == [(0, "[1] Old. New.")]


def test_the_heading_abstract_is_no_part_of_one(tmp_path):
    headed = ["Abstract: We", "ABSTRACT. We", "Abstract—We", "AbstractWe", "Abstract We"]
    plain = ["Abstract art sells.", "Abstract Meaning Representation", "Abstracts: a study"]
    texts = ["Abstract:", "Abstract: n/a", *headed, *plain]
    rows = ["abstract", *(f"<jats:p>{text}</jats:p>" for text in texts)]
    (path := tmp_path / "a.csv").write_text("\n".join(rows))
    assert [text for _, text in ingested(path)] == ["We"] * len(headed) + plain
