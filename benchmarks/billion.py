"""Ingest and count a billion simulated tokens. BILLION_SCALE=0.1 runs a tenth of it."""

import os

from benchmarks.corpus_inputs import simulated_pubmed
from benchmarks.harness import delvelab
from delvelab.corpus import read_counts
from delvelab.workers import cores

FILES = 310
PUBMED_TOKENS = 5.2e9
PUBMED_XML_GB = 51


def run(bench):
    files = max(2, round(FILES * float(os.environ.get("BILLION_SCALE", 1))))
    home = bench.scratch
    xml = simulated_pubmed(bench.reference, home / "xml", files, range(1975, 2025))
    corpus, out = home / "corpus", home / "counts.parquet"
    ingest = delvelab("corpus", "ingest", xml, "--out", corpus)
    count = delvelab("corpus", "count", corpus, "--out", out)
    periods = ["--before", "2015-2020", "--after", "2023-2024"]
    spikes = delvelab("focal", "spikes", out, *periods, "--out", home / "spikes.csv")
    sample = delvelab("corpus", "sample", corpus, "-n", 10_000, "--out", home / "sample.jsonl")

    counts = read_counts(out)
    tokens, abstracts = counts.totals[["tokens", "documents"]].sum()
    found = counts.query("SELECT sum(count)::BIGINT, count(DISTINCT word), count(*) FROM counts")
    counted, words, rows = found.iloc[0]
    assert counted == tokens
    size = f"{tokens / 1e6:,.0f} million tokens"
    for job, timing in [("ingest", ingest), ("count", count), ("spikes", spikes)]:
        bench.row(f"{job}, {size}", "delvelab", timing)
    bench.row(f"sample 10,000, {size}", "delvelab", sample)

    xml_gb, corpus_gb = (_gigabytes(folder) for folder in (xml, corpus))
    bench.note(
        f"Measured on {cores()} cores: {abstracts:,} simulated abstracts over 50 years, "
        f"{tokens:,} tokens, {words:,} distinct words, {rows:,} rows of counts. They are real "
        "abstracts with 3% of their words replaced from a vocabulary that grows by Heaps' law. "
        f"The gzipped XML took {xml_gb:.2f} GB, the corpus {corpus_gb:.2f} GB and the counts "
        f"{out.stat().st_size / 1e9:.2f} GB. The highest peak of memory, over all of a command's "
        f"processes, was {max(t.megabytes for t in (ingest, count, spikes, sample)) / 1000:.1f} GB."
    )
    scale = PUBMED_TOKENS / tokens
    bench.note(
        "**A projection, not a measurement:** in proportion to tokens, PubMed's 5.2 billion would "
        f"take {count.seconds * scale / 60:.0f} minutes to count on this machine, and "
        f"{corpus_gb * scale:.0f} GB as a corpus. These records hold only a PMID, a year and an "
        f"abstract, so their ingest ({ingest.seconds * scale / 60:.0f} minutes in proportion) is "
        f"a lower bound for PubMed's {PUBMED_XML_GB} GB of whole records; the corpus benchmark "
        "projects from those."
    )


def _gigabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e9
