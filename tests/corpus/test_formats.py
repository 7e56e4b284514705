import gzip
import json
from xml.etree import ElementTree

import pandas as pd
import pytest

from delvelab.corpus import ingest, sample
from delvelab.corpus.sources import pubmed, readers
from tests.corpus.samples import article, by_id, jsonl, save, xml

AUTHORS = "<MeshHeadingList>" + "<MeshHeading>Mice</MeshHeading>" * 40 + "</MeshHeadingList>"
MEDLINE = """
PMID- 7
DP  - 1998 Dec-1999 Jan
AB  - BACKGROUND AND AIMS: One DNA: two
      lines. RESULTS: Three.
OAB - Eins.

PMID- 8
DP  - 2001
"""


@pytest.mark.parametrize("after", ["", AUTHORS, f"{AUTHORS}<!-- </Abstract> -->"])
def test_an_abstract_is_its_sections_flattened(tmp_path, after):
    sections = (
        'H<sub>2</sub>O &amp; <i>E. coli</i>.</AbstractText><AbstractText Label="X"/>'
        '<AbstractText Label="RESULTS"><m:math xmlns:m="m"><m:mi>p</m:mi></m:math> &#x3b1;'
    )
    other = "<OtherAbstract><AbstractText>Autre.</AbstractText></OtherAbstract>" + after
    records = [
        article(1, sections, "<MedlineDate>Winter 1998-1999</MedlineDate>", after=other),
        article(2, None, after=other),
        article(3, "Undated.", None, after=after),
    ]
    texts = sample(save(tmp_path / "a.xml.gz", xml(*records)))
    assert by_id(texts) == {"1": "H2O & E. coli. p α", "3": "Undated."}
    assert texts["year"].tolist() == [1998, pd.NA]


def test_cdata_that_looks_like_tags_is_text(tmp_path):
    record = article(1, "<![CDATA[a </Abstract> b]]>", after=AUTHORS)
    assert by_id(sample(save(tmp_path / "a.xml", xml(record)))) == {"1": "a </Abstract> b"}


def test_real_files_agree_with_the_standard_librarys_parser(reference):
    files = [*reference.glob("pubmed/*/*.xml"), *reference.glob("pubmed/*/*.xml.gz")]
    assert len(files) == 16
    for path in files:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        expected = []
        for citation in ElementTree.fromstring(data).iter():
            if citation.tag in ("MedlineCitation", "BookDocument"):
                home = "Article/" if citation.tag == "MedlineCitation" else ""
                sections = citation.findall(f"{home}Abstract/AbstractText")
                words = " ".join("".join(section.itertext()) for section in sections).split()
                date = citation.find(".//PubDate")
                year = date.findtext("Year") or date.findtext("MedlineDate")[:4]
                expected.append((citation.findtext("PMID"), int(year), words))
        entries = [entry for entry in pubmed.xml_entries(path) if entry.version < 1000]
        assert [(e.id, e.year, e.text.split()) for e in entries] == expected, path.name


def test_real_baseline_update_medline_and_arxiv(reference, tmp_path):
    folders = [reference / "pubmed" / name for name in ("baseline", "updatefiles")]
    accounts = ingest(folders, tmp_path / "corpus").accounts
    assert (accounts.records, accounts.kept, accounts.no_abstract) == (60, 56, 4)
    medline = sample(reference / "pubmed/assorted/pubmed_result2.txt").iloc[0]
    assert (medline["id"], medline["year"]) == ("16403221", 2006)
    assert medline["text"].startswith("Benchmarking algorithms")
    arxiv = sample(reference / "abstracts/arxiv-sample.jsonl")
    assert (len(arxiv), arxiv["id"][0], set(arxiv["year"])) == (200, "0704.0001", {2007})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_medline_text_loses_its_labels(tmp_path, encoding):
    path = save(tmp_path / "search.txt", MEDLINE.replace("\n", "\r\n"), encoding)
    assert sample(path).to_numpy().tolist() == [["7", 1998, "One DNA: two lines. Three."]]


def test_a_later_arxiv_snapshot_replaces_papers_but_keeps_their_first_year(tmp_path):
    def paper(text):
        versions = [{"created": "Mon, 2 Apr 2007 19:18:42 GMT"}, {"created": "1 Jan 2009"}]
        return {"id": "0704.0010", "abstract": text, "versions": versions}

    files = [jsonl(tmp_path / f"{n}.json", [paper(t)]) for n, t in enumerate(["Old", " A\n b\n"])]
    assert ingest(files, tmp_path / "corpus").accounts.replaced == 1
    assert sample(tmp_path / "corpus").to_numpy().tolist() == [["0704.0010", 2007, "A b"]]


def test_a_folder_of_leipzig_wikipedia_ice_and_text(tmp_path, cli):
    folder = tmp_path / "in"
    save(folder / "eng_news_2020_10K-sentences.txt", '1\t"One.\n2\tTwo.\n')
    save(folder / "eng_news_2020_10K-words.txt", "1\tone\t1\n")
    save(folder / "AA/wiki_00", '<doc id="12" url="u" title="A > B">\nA &amp; B\n\nBody.\n</doc>\n')
    save(folder / "AA/wiki_01", '{"id": "13", "title": "C", "text": "See."}\n')
    save(
        folder / "S1A-001.TXT", "<I>\n<$A> <ICE-X:S1A-001#1:1:A>\nCaf&eacute; <,> <O>laughs</O> yes"
    )
    save(folder / "notes/essay.txt", "Line one.\nLine two.\n")
    save(folder / "README.txt", "About.")
    save(folder / "scan.pdf", "%PDF")
    output = cli("corpus", "ingest", folder, "--out", tmp_path / "corpus").output
    assert "passed over: 1" in output
    texts = sample(tmp_path / "corpus")
    assert by_id(texts) == {
        "12": "A & B\n\nBody.",
        "13": "See.",
        "S1A-001.TXT": "Café yes",
        "eng_news_2020_10K-sentences.txt:1": '"One.',
        "eng_news_2020_10K-sentences.txt:2": "Two.",
        "notes/essay.txt": "Line one.\nLine two.",
    }
    assert texts["year"].dropna().tolist() == [2020, 2020]


def test_options_set_the_unit_and_year_of_plain_text(tmp_path, cli):
    save(tmp_path / "in/a.txt", "One.\n\nTwo.\n")
    command = ["corpus", "ingest", tmp_path / "in", "--out", tmp_path / "corpus"]
    cli(*command, "--document", "line", "--year", 1990)
    expected = [["a.txt:1", 1990, "One."], ["a.txt:3", 1990, "Two."]]
    assert sample(tmp_path / "corpus").to_numpy().tolist() == expected
    assert "with other options" in cli(*command, "--year", 1991, status=2).output


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl", "json"])
def test_any_table(tmp_path, suffix):
    table = pd.DataFrame({"ID": ["007", "NA", "x"], "Abstract": ["null", "b", None]})
    table["Year"] = pd.array([2020, None, 2021], "Int64")
    path = tmp_path / f"t.{suffix}"
    if "json" in suffix:
        table.to_json(path, orient="records", lines=suffix == "jsonl")
    else:
        getattr(table, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    accounts = ingest([path], tmp_path / "corpus").accounts
    assert (accounts.kept, accounts.no_year, accounts.no_abstract) == (2, 1, 1)
    assert by_id(sample(tmp_path / "corpus")) == {"007": "null", "NA": "b"}


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("a.txt", lambda n: f"Téxt {n}\n"),
        ("a.jsonl.gz", lambda n: json.dumps({"text": f"Téxt {n}"}) + "\n"),
        ("a.nbib", lambda n: f"PMID- {n}\nAB  - Téxt\n      {n}\n\n"),
        ("wiki_00", lambda n: f'<doc id="{n}">\nTéxt {n}\n</doc>\n'),
        ("a.xml", lambda n: article(n, f"Téxt {n}")),
    ],
)
def test_a_file_read_in_many_blocks_gives_the_same_texts(tmp_path, monkeypatch, name, record):
    records = [record(n) for n in range(1, 101)]
    path = save(tmp_path / name, xml(*records) if name == "a.xml" else "".join(records))
    whole = sample(path)
    assert whole["text"].tolist() == [f"Téxt {n}" for n in range(1, 101)]
    monkeypatch.setattr(readers, "BLOCK_BYTES", 250)
    monkeypatch.setattr(pubmed, "READ_BYTES", 300)
    ingest([path], tmp_path / "corpus", workers=2)
    assert len(list((tmp_path / "corpus/parts").iterdir())) > 3
    pd.testing.assert_frame_equal(sample(tmp_path / "corpus"), whole)
