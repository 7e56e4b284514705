"""The figures that the method is known to give on real abstracts and the authors' own review."""

import numpy as np
import pytest

from delvelab.corpus import count
from delvelab.focal import overuse, read_review, select, spikes
from delvelab.texts import read_texts, write_texts
from delvelab.wordlists import read_words

PERIODS = (2019, 2021), (2024, 2025)
WORDS = ["intricate", "showcasing", "advancements"]


@pytest.fixture(scope="module")
def conferences(reference, tmp_path_factory):
    out = tmp_path_factory.mktemp("conferences") / "counts.parquet"
    return count(reference / "abstracts/conferences.jsonl.gz", out, tokenizer="paper")


@pytest.fixture(scope="module")
def polished(reference):
    return [read_texts(reference / f"abstracts/polished-{by}.jsonl") for by in ("human", "chatgpt")]


def test_conference_counts_and_chi_squares(conferences):
    assert [conferences.totals_in(p)["tokens"].sum() for p in PERIODS] == [966_490, 1_171_070]
    table = spikes(conferences, *PERIODS).set_index("word")
    counted = table.loc[WORDS, ["count_before", "count_after"]].to_numpy().tolist()
    assert counted == [[10, 116], [3, 75], [13, 227]]
    assert table.loc["intricate", "documents_after"] == 112
    assert round(table.loc["intricate", "chi_square"], 2) == 73.46
    by_tokens = spikes(conferences, *PERIODS, test="tokens").set_index("word")
    assert round(by_tokens.loc["intricate", "chi_square"], 2) == 69.19


def test_polished_counts(polished):
    table = overuse(*polished, tokenizer="paper").set_index("word").loc[WORDS[::2]]
    assert table[["count_before", "count_after"]].to_numpy().tolist() == [[2, 5], [3, 35]]
    assert table["opm_before"].tolist() == pytest.approx([2e6 / 149_380, 3e6 / 149_380])
    assert table["opm_after"].tolist() == pytest.approx([5e6 / 141_008, 35e6 / 141_008])


@pytest.mark.parametrize(
    ("test", "found"), [("documents", [880, 94, 61]), ("tokens", [1039, 60, 36])]
)
def test_spikes_overuse_and_focal_words(conferences, polished, test, found):
    rising = spikes(conferences, *PERIODS, test=test)
    overused = overuse(*polished, tokenizer="paper", test=test)
    focal = select(rising, overused)["word"].tolist()
    assert [rising["significant"].sum(), overused["significant"].sum(), len(focal)] == found
    if test == "documents":
        assert focal[:4] == ["advancements", "enhancing", "enhances", "enhance"]


def test_a_random_split_has_no_spikes_by_default(reference, tmp_path):
    texts = read_texts(reference / "abstracts/conferences.jsonl.gz")
    halves = np.random.default_rng(0).integers(2000, 2002, len(texts))
    write_texts(texts.assign(year=halves), tmp_path / "split.jsonl")
    counts = count(tmp_path / "split.jsonl", tmp_path / "counts.parquet")
    assert not spikes(counts, 2000, 2001)["significant"].any()
    assert spikes(counts, 2000, 2001, test="tokens")["significant"].any()


def test_the_authors_review_gives_their_50_and_21_words(reference, tmp_path, cli):
    sheet, out = reference / "delve-study/as-released/incl.ods", tmp_path / "focal.csv"
    words = read_review([sheet]).words
    assert (len(words), words[0], words[-1]) == (50, "delves", "consolidates")
    cli("focal", "select", "--spikes", sheet, "--overuse", sheet, "--review", sheet, "--out", out)
    assert read_words(out) == read_words()
