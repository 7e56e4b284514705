import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from delvelab.corpus import compare, count, plot_trend, trend
from delvelab.tables import read_table
from delvelab.texts import read_texts, write_texts
from tests.corpus.samples import jsonl, save

ROWS = [
    {"year": 2020, "text": "null a b c"},
    {"year": 2020, "text": "a b c d"},
    {"year": 2022, "text": "Well-known well-known a b"},
    {"text": "null null null null"},
]


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    home = tmp_path_factory.mktemp("rates")
    return count(jsonl(home / "a.jsonl", ROWS), home / "a.parquet", tokenizer="paper").path


def test_trend_has_every_dated_year_and_spells_words_as_the_counts_do(counts):
    table = trend(counts, ["NULL", "well-known"])
    assert table[["word", "year", "count", "tokens", "opm"]].to_numpy().tolist() == [
        ["null", 2020, 1, 8, 125_000],
        ["null", 2022, 0, 4, 0],
        ["wellknown", 2020, 0, 8, 0],
        ["wellknown", 2022, 2, 4, 500_000],
    ]
    wilson = binomtest(1, 8).proportion_ci(method="wilson")
    assert table.loc[0, ["low", "high"]].tolist() == pytest.approx(np.multiply(wilson, 1e6))
    line = plot_trend(table).axes[0].lines[0]
    np.testing.assert_array_equal(line.get_xydata(), [[2020, 125_000], [2021, np.nan], [2022, 0]])


def test_both_commands_write_a_table_and_a_figure(counts, tmp_path, cli):
    words, other = save(tmp_path / "w.txt", "null\nd"), save(tmp_path / "other.txt", "Nu-ll x")
    cli(
        "corpus", "trend", counts, "a", "--words", words, "--years", 2020, "--out", tmp_path / "out"
    )
    assert read_table(tmp_path / "out/trend.csv")["word"].tolist() == ["a", "null", "d"]
    cli("corpus", "compare", f"$NA$={counts}", other, "--words", words, "--out", tmp_path / "out")
    table = read_table(tmp_path / "out/compare.csv")
    assert table[["word", "corpus", "count", "tokens"]].to_numpy().tolist() == [
        ["null", "$NA$", "5", "16"],
        ["null", "other", "1", "2"],
        ["d", "$NA$", "1", "16"],
        ["d", "other", "0", "2"],
    ]
    for stem in ("trend", "compare"):
        assert (tmp_path / f"out/{stem}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"out/{stem}.pdf").read_bytes().startswith(b"%PDF")


def test_intervals_cover_the_whole_corpuss_rate_in_real_samples(reference, tmp_path):
    texts = read_texts(reference / "abstracts/conferences.jsonl.gz")
    write_texts(texts, tmp_path / "all.jsonl")
    whole = count(tmp_path / "all.jsonl", tmp_path / "all.parquet")
    words = whole.table().groupby("word")["count"].sum().loc[lambda n: n >= 200].index
    # Twenty made-up years serve as random samples.
    years = np.random.default_rng(0).integers(2000, 2020, len(texts))
    write_texts(texts.assign(year=years), tmp_path / "parts.jsonl")
    samples = trend(count(tmp_path / "parts.jsonl", tmp_path / "parts.parquet"), words)
    truth = samples["word"].map(compare({"all": whole}, words).set_index("word")["opm"])
    assert 0.94 < pd.Series(truth).between(samples["low"], samples["high"]).mean() < 0.98


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["trend", "{counts}", "two words"], "'two words' gives ['two', 'words']"),
        (["trend", "{counts}", "--years", "2021"], "no words from 2021. It covers 2020-2022"),
        (["trend", "{text}"], "not a whole COUNTS file"),
        (["compare", "{counts}", "--tokenizer", "words"], "only under one tokeniser"),
        (["compare", "x={counts}", "x={text}"], "Two inputs are named x"),
        (["compare", "x=nowhere"], "nowhere: there is no such file"),
        (["compare", "{text}", "--years", "2020"], "b.txt: its texts have no year"),
    ],
)
def test_mistakes(counts, tmp_path, cli, args, message):
    paths = {"counts": counts, "text": save(tmp_path / "b.txt", "a b")}
    args = [arg.format(**paths) for arg in args]
    assert message in cli("corpus", *args, "--out", tmp_path / "out", status=2).output
