import pandas as pd
import pytest

from delvelab.errors import UserError
from delvelab.texts import read_texts, write_texts
from delvelab.wordlists import default_words, read_words
from tests.corpus.samples import article, deletion, save, xml


def rows(texts):
    return texts.astype(object).where(texts.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,year,text\n007,2020,null\n1e5,,Café\n"),
        ("a.csv", "My texts\n\nID;Year;Abstract\n007;2.020,00;null\n\n1e5;NA;Café\n9;2020;\n"),
        ("a.txt", "id\tyear\ttext\n007\t2020-05-01\tnull\n1e5\t\tCafé\n"),
        ("a.jsonl.gz", '{"id":"007","year":2020.0,"text":"null"}\n{"id":"1e5","text":"Café"}\n'),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    texts = read_texts(save(tmp_path / name, content))
    assert rows(texts) == [["007", 2020, "null"], ["1e5", None, "Café"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plain_text_has_a_document_a_line(tmp_path, encoding):
    path = save(tmp_path / "a.txt", 'Some text, "quoted\r\n\r\n text, again \r\n', encoding)
    assert rows(read_texts(path)) == [["1", None, 'Some text, "quoted'], ["2", None, "text, again"]]


def test_lines_with_italics_are_not_taken_for_ice(tmp_path):
    assert len(read_texts(save(tmp_path / "a.txt", "<I>E. coli</I> grew.\nIt died.\n"))) == 2


def test_pubmed_xml_is_read_with_its_deletions(tmp_path):
    path = save(tmp_path / "a.xml", xml(article(1, "One."), article(2), deletion(2)))
    assert rows(read_texts(path)) == [["1", 2020, "One."]]


def test_written_texts_read_back_with_further_columns(tmp_path):
    table = pd.DataFrame({"model": ["m", "n"], "text": ["a\nb\u2028c", "nan"], "id": ["01", "NA"]})
    write_texts(table, tmp_path / "a.jsonl")
    assert rows(read_texts(tmp_path / "a.jsonl", keep=["model"])) == [
        ["01", None, "a\nb\u2028c", "m"],
        ["NA", None, "nan", "n"],
    ]
    assert list(read_texts(tmp_path / "a.jsonl")) == ["id", "year", "text"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,body\n1,a\n", "no column named text or abstract.* Its columns: id, body"),
        ("year,text\n2020,a\nsoon,b\n", "row 3: 'soon' is not a year"),
        ("year,text\n20201,a\n", "row 2: '20201' is not a year"),
        ("id,text\n1,a\n1,b\n", "row 3: '1' is an earlier row's id"),
        ("id,text\n1,\n", "holds no texts"),
    ],
)
def test_bad_texts(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_texts(save(tmp_path / "a.csv", content))


def test_the_default_words_are_table_2():
    assert len(read_words()) == 21
    assert default_words().iloc[0].tolist() == ["delves", 0.21, 14.38, 6697.14]
    assert default_words().iloc[-1].tolist() == ["aligns", 1.55, 5.68, 266.97]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("w.txt", "# mine\nDelve\n\nnull\ntrue  # a comment\ndelve\n"),
        ("w.txt", "delve, null, true"),
        ("w.csv", "word\ndelve\nnull\nTRUE\n"),
        ("w.csv", "note,word\nx,delve\ny,null\nz,true\n"),
        ("w.csv", "My words\n\nWord;q\ndelve;0,1\nnull;0,2\ntrue;0,3\n"),
        ("w.csv", "word,significant\ndelve,True\nthe,False\nnull,True\ntrue,True\n"),
        ("w.csv", "word,tps\ndelve_VERB,1\ndelve_NOUN,1\nnull_ADJ,1\ntrue_ADJ,1\n"),
    ],
)
def test_word_lists(tmp_path, name, content):
    assert read_words(save(tmp_path / name, content)) == ["delve", "null", "true"]


@pytest.mark.parametrize(
    ("content", "message"), [("\n", "holds no words"), ("term,q\na,0.1\n", "no column named word")]
)
def test_bad_word_lists(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_words(save(tmp_path / "w.csv", content))
