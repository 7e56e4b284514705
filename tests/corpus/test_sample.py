import pandas as pd
import pytest

from delvelab.corpus import ingest, sample
from delvelab.texts import read_texts
from tests.corpus.samples import jsonl

YEARS = [2019] * 10 + [2020] * 40 + [2021] * 140 + [None] * 10
ROWS = [{"id": n, "year": year, "text": "a-b " * (1 + n % 5)} for n, year in enumerate(YEARS)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    home = tmp_path_factory.mktemp("sample")
    files = [
        jsonl(home / f"{start}.jsonl", ROWS[start : start + 25]) for start in range(0, 200, 25)
    ]
    ingest(files, home / "corpus", workers=1)
    return home / "corpus"


def test_without_n_every_text_is_written(corpus, tmp_path, cli):
    cli("corpus", "sample", corpus, "--out", tmp_path / "all.jsonl")
    texts = read_texts(tmp_path / "all.jsonl")
    assert texts["id"].tolist() == [str(n) for n in range(200)]
    pd.testing.assert_frame_equal(texts, read_texts(corpus))


def test_years_and_lengths(corpus):
    expected = [str(n) for n in range(50) if n % 5 in (1, 2)]
    assert sample(corpus, years=(2019, 2020), words=(2, 3))["id"].tolist() == expected


def test_a_seed_repeats_however_the_texts_are_stored(corpus, tmp_path):
    one_file = jsonl(tmp_path / "one.jsonl", ROWS)
    pd.testing.assert_frame_equal(sample(corpus, 9, seed=1), sample(one_file, 9, seed=1))
    assert set(sample(corpus, 9, seed=1)["id"]) != set(sample(corpus, 9, seed=2)["id"])


def test_samples_favour_no_part_of_the_corpus(corpus):
    drawn = pd.concat(sample(corpus, 40, seed=seed)["id"].astype(int) for seed in range(15))
    assert (drawn // 50).value_counts().between(120, 180).tolist() == [True] * 4


def test_an_even_sample(corpus):
    texts = sample(corpus, 20, even=True)
    assert texts["year"].value_counts(dropna=False).to_dict() == {2019: 7, 2020: 7, 2021: 6}
    assert texts["id"].is_unique


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-n", 201], "has only 200 texts, not 201"),
        (["-n", 60, "--even"], "2019 has 10"),
        (["--even"], "give -n"),
        (["--years", 1990], "no texts from 1990"),
        (["-n", 1, "--words", "50-60"], "no texts of 50-60 words"),
        (["--years", "2021-2019"], "not a number or a rising range"),
    ],
)
def test_samples_that_cannot_be_drawn(corpus, tmp_path, cli, options, message):
    result = cli("corpus", "sample", corpus, "--out", tmp_path / "t.jsonl", *options, status=2)
    assert message in result.output
    assert not list(tmp_path.iterdir())
