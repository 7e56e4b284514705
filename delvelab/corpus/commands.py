"""`delvelab corpus ...`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from delvelab import corpus as api
from delvelab.cli import options
from delvelab.cli.console import done, print_table, quoted
from delvelab.cli.ranges import SPAN, Span
from delvelab.corpus import options as parameters
from delvelab.errors import UserError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from delvelab.files.outputs import Record

SHOWN_YEARS = 8
SHOWN_WORDS = 48


@click.group()
def corpus() -> None:
    """Fetch, ingest, count and sample texts, and chart words' rates."""


@corpus.command()
@click.argument("sets", nargs=-1, type=click.Choice(["baseline", "updates"]))
@click.option("--query", help="Fetch what this PubMed search finds, instead of whole sets.")
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the XML files.")
@click.option("--numbers", type=SPAN, help="Only the files with these numbers, such as 1300-1334.")
@click.option("--api-key", envvar="NCBI_API_KEY", show_envvar=True, help="For faster queries.")
@click.option("--email", help="Where NCBI may write if a query causes trouble.")
@click.option("--base-url", metavar="URL", help="A mirror of NCBI's files or of its E-utilities.")
def fetch(
    sets: tuple[Any, ...],
    query: str | None,
    out: Path,
    numbers: Span | None,
    api_key: str | None,
    email: str | None,
    base_url: str | None,
) -> None:
    """Download PubMed: its baseline (about 51 GB), its updates, or a query's results.

    Run it again to go on after an interruption, or to add new updates.
    """
    if bool(sets) == bool(query) or (query and numbers):
        raise UserError("Name the sets to fetch (baseline, updates or both), or else a --query.")
    if query:
        got = api.fetch_query(query, out, api_key=api_key, email=email, base_url=base_url)
        if got.translation:
            click.echo(f"PubMed searched for: {got.translation}")
        click.echo(f"{got.found - len(got.missing):,} records in {len(got.files):,} files.")
        if got.missing:
            click.echo(
                f"NCBI listed {len(got.missing):,} more but did not send them: see the record."
            )
    else:
        files = api.fetch_files(out, sets, numbers=numbers, base_url=base_url)
        click.echo(f"{len(files):,} files, each matching its MD5 sum.")
    done([out], f"delvelab corpus ingest {quoted(out)} --out corpus")


@corpus.command()
@click.argument("sources", nargs=-1, required=True, type=options.EXISTING)
@click.option("--out", type=options.FOLDER, required=True, help="The corpus to make or add to.")
@click.option(
    "--document",
    type=click.Choice(["file", "line"]),
    help="What one document is in plain text.  [default: file within a folder, else line]",
)
@click.option("--year", type=click.IntRange(1000, 2999), help="The year of texts that give none.")
@options.column("text=summary or year=published")
@options.records
@parameters.workers
@parameters.scheduler
def ingest(sources: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Read files and folders into a corpus, skipping those it already holds.

    Reads exports from PubMed, Scopus and Web of Science, RIS, arXiv's metadata snapshot, Leipzig
    sentences, Wikipedia extracts, ICE, plain text, and tables with a `text` or `abstract` column.
    """
    result = api.ingest(sources, out, **settings)
    click.echo(f"Files read: {result.read:,}. Already in the corpus: {result.unchanged:,}.")
    if result.documents:
        click.echo(f"Text files taken as one document each: {result.documents:,} (see --document).")
    if passed := result.passed_over:
        click.echo(f"Files of other kinds passed over: {len(passed):,}, such as {passed[0]}.")
    accounts = result.accounts
    rows = {
        "kept": accounts.kept,
        "  of these, no year": accounts.no_year,
        "no abstract": accounts.no_abstract,
        "replaced": accounts.replaced,
        "deleted": accounts.deleted,
        "all": accounts.records,
    }
    print_table(["records", "number"], [(outcome, f"{n:,}") for outcome, n in rows.items()])
    done([out], f"delvelab corpus count {quoted(out)} --out counts.parquet")


@corpus.command()
@click.argument("source", metavar="CORPUS", type=options.EXISTING)
@click.option("--out", type=options.FILE, required=True, help="The COUNTS file, in Parquet.")
@parameters.tokenizer
@click.option(
    "--memory-mb",
    type=click.IntRange(min=200),
    default=1500,
    show_default=True,
    help="Merging spills to disk beyond this.",
)
@parameters.workers
@parameters.scheduler
def count(source: Path, out: Path, **settings: Any) -> None:
    """Count tokens and documents for every word and year."""
    totals = api.count(source, out, **settings).totals
    years = totals["year"].astype("str").fillna("no year")
    shown = list(zip(years, totals["documents"], totals["tokens"], strict=True))[-SHOWN_YEARS:]
    shown.append((f"all {len(totals)}", totals["documents"].sum(), totals["tokens"].sum()))
    print_table(["year", "documents", "tokens"], [(y, f"{d:,}", f"{t:,}") for y, d, t in shown])
    if len(dated := totals["year"].dropna()) > 1:
        before = dated.iloc[max(0, len(dated) - 5)]
        periods = f"--before {before} --after {dated.iloc[-1]}"
        done([out], f"delvelab focal spikes {quoted(out)} {periods} --out spikes.csv")
    else:
        done([out], f"delvelab corpus compare {quoted(out)} --out rates")


@corpus.command()
@click.argument("source", metavar="CORPUS", type=options.EXISTING)
@click.option("--out", type=options.FILE, required=True, help="The texts, as JSONL.")
@click.option("-n", type=options.COUNT, help="How many texts to draw.  [default: all]")
@parameters.years
@click.option("--words", type=SPAN, metavar="MIN-MAX", help="Only texts of this many words.")
@click.option("--even", is_flag=True, help="Draw the same number from each year.")
@options.seed
def sample(source: Path, out: Path, **settings: Any) -> None:
    """Write a corpus's texts, or a random sample of them."""
    from delvelab.corpus.sampling import sample_batches
    from delvelab.corpus.writing import write_texts
    from delvelab.files.outputs import Record

    record = Record("corpus sample", [source], settings)
    click.echo(f"{write_texts(sample_batches(source, **settings), out, record):,} texts.")
    done([out], f"delvelab generate abstracts {quoted(out)} --model MODEL --out ai.jsonl")


@corpus.command()
@click.argument("counts", type=options.EXISTING_FILE)
@click.argument("named", metavar="[WORD]...", nargs=-1)
@parameters.word_list
@click.option("--out", type=options.FOLDER, required=True, help="For trend.csv, .png and .pdf.")
@parameters.years
@options.level
def trend(
    counts: Path, named: tuple[str, ...], word_list: Path | None, out: Path, **settings: Any
) -> None:
    """Occurrences per million of chosen words, year by year, as a table and a figure."""
    from delvelab.files.outputs import Record
    from delvelab.wordlists import read_words

    words = [*named, *(read_words(word_list) if word_list or not named else [])]
    table = api.trend(counts, words, **settings)
    record = Record("corpus trend", filter(None, [counts, word_list]), {"words": words, **settings})
    wrote = _save(table, api.plot_trend(table, settings["level"]), out, "trend", record)
    _print_opm(table[table["year"].isin(table["year"].unique()[-SHOWN_YEARS:])], "year")
    done(wrote, f"open {quoted(out / 'trend.png')}")


@corpus.command()
@click.argument("named", metavar="NAME=COUNTS...", nargs=-1, required=True)
@parameters.word_list
@click.option("--out", type=options.FOLDER, required=True, help="For compare.csv, .png and .pdf.")
@parameters.years
@click.option(
    "--tokenizer",
    type=parameters.TOKENIZER,
    help="For what is not yet counted.  [default: that of the COUNTS files, else words]",
)
@options.level
def compare(named: tuple[str, ...], word_list: Path | None, out: Path, **settings: Any) -> None:
    """Occurrences per million of a word list, with intervals, across corpora or varieties.

    Each is a COUNTS file, a corpus or texts. Without NAME=, its file's name serves.
    """
    from delvelab.files.outputs import Record
    from delvelab.wordlists import read_words

    corpora = options.named_paths(named)
    table = api.compare(corpora, read_words(word_list), **settings)
    inputs = filter(None, [*corpora.values(), word_list])
    record = Record("corpus compare", inputs, {"corpora": corpora, **settings})
    wrote = _save(table, api.plot_compare(table, settings["level"]), out, "compare", record)
    _print_opm(table, "corpus")
    done(wrote, f"open {quoted(out / 'compare.png')}")


def _save(
    table: "pd.DataFrame", figure: "Figure", out: Path, stem: str, record: "Record"
) -> list[Path]:
    from delvelab.display.figures import save
    from delvelab.files.outputs import atomic_folder
    from delvelab.tables import write_csv

    with atomic_folder(out, record) as draft:
        write_csv(table, draft / f"{stem}.csv")
        images = save(figure, draft / stem)
    if len(figure.axes) < (words := table["word"].nunique()):
        click.echo(f"The figure shows the first {len(figure.axes)} of {words:,} words.")
    return [out / f"{stem}.csv", *(out / image.name for image in images)]


def _print_opm(table: "pd.DataFrame", by: str) -> None:
    groups = list(table.groupby("word", sort=False)["opm"])[:SHOWN_WORDS]
    rows = [(word, *(f"{opm:,.2f}" for opm in rates)) for word, rates in groups]
    print_table(["word", *map(str, table[by].unique())], rows, "Occurrences per million")
