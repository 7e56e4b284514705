"""`delvelab focal ...`"""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from delvelab import focal as api
from delvelab.cli import options
from delvelab.cli.console import done, print_table, quoted
from delvelab.cli.ranges import SPAN
from delvelab.corpus import options as parameters
from delvelab.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from delvelab.focal import Review

SHOWN = 25
RISE = {"opm_before": ",.2f", "opm_after": ",.2f", "increase_pct": ",.0f", "q": ".2g"}

out_csv = click.option("--out", type=options.FILE, required=True, help="The table, as CSV.")


def tested(command: Callable[..., None]) -> Callable[..., None]:
    """The options of the test, which spikes and overuse share."""
    for name, kind, default, text in [
        ("--min-opm", click.FloatRange(min=0), 1.0, "Test words with this opm in the later texts."),
        ("--correction", click.Choice(["fdr", "none"]), "fdr", "Judge by q, or by p as published."),
        ("--alpha", options.LEVEL, 0.05, "Significance level."),
        ("--test", click.Choice(["documents", "tokens"]), "documents", "What the test counts."),
    ]:
        option = click.option(name, type=kind, default=default, show_default=True, help=text)
        command = option(command)
    return command


@click.group()
def focal() -> None:
    """Find words that spiked in a corpus and that a model overuses."""


@focal.command()
@click.argument("counts", type=options.EXISTING_FILE)
@click.option("--before", type=SPAN, required=True, help="The earlier year or years.")
@click.option("--after", type=SPAN, required=True, help="The later year or years.")
@out_csv
@tested
def spikes(counts: Path, out: Path, **settings: Any) -> None:
    """Find the words that rose from one period to another."""
    from delvelab.corpus import read_counts

    opened = read_counts(counts)
    table = api.spikes(opened, **settings)
    _write(table, out, "spikes", [counts], {"tokenizer": opened.tokenizer, **settings})
    found = table[table["significant"]]
    _show(found, RISE, f"{len(found):,} spikes among {len(table):,} words tested")
    texts = f"--human human.jsonl --ai ai.jsonl --tokenizer {opened.tokenizer}"
    done([out], f"delvelab focal overuse {texts} --out overuse.csv")


@focal.command()
@click.option("--human", type=options.EXISTING, required=True, help="Texts by people.")
@click.option("--ai", type=options.EXISTING, required=True, help="Texts by the model.")
@out_csv
@parameters.tokenizer
@click.option(
    "--paired/--unpaired",
    default=None,
    help="Whether texts of one id are versions of each other.  [default: if the ids match]",
)
@tested
def overuse(human: Path, ai: Path, out: Path, **settings: Any) -> None:
    """Find the words that a model uses more than people do."""
    from delvelab.texts import read_texts

    people, model = read_texts(human), read_texts(ai)
    table = api.overuse(people, model, **settings)
    used = table.attrs
    _write(table, out, "overuse", [human, ai], settings | {str(k): v for k, v in used.items()})
    if used["paired"]:
        click.echo(
            f"{used['ai']:,} pairs of texts, matched by id. Left out for want of a partner: "
            f"{len(people) - used['human']:,} human, {len(model) - used['ai']:,} AI."
        )
    else:
        click.echo(f"{used['human']:,} human and {used['ai']:,} AI texts, not paired.")
    found = table[table["significant"]]
    _show(found, RISE, f"{len(found):,} overused among {len(table):,} words tested")
    done(
        [out], f"delvelab focal select --spikes spikes.csv --overuse {quoted(out)} --out focal.csv"
    )


@focal.group()
def review() -> None:
    """Have reviewers mark the spikes that nothing else explains."""


@review.command("write")
@click.argument("spikes_file", metavar="SPIKES", type=options.EXISTING_FILE)
@click.option("--texts", type=options.EXISTING, help="The corpus, for example sentences.")
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the sheets.")
@click.option(
    "--reviewer",
    "reviewers",
    multiple=True,
    default=["reviewer-1", "reviewer-2"],
    help="A name for a sheet; repeat it.  [default: two sheets]",
)
@click.option(
    "--format",
    "suffix",
    type=click.Choice(["xlsx", "csv"]),
    default="xlsx",
    show_default=True,
    help="The sheets' format.",
)
@click.option("--top", type=options.COUNT, default=500, show_default=True, help="Spikes to list.")
@click.option(
    "--examples", type=click.IntRange(1, 20), default=3, show_default=True, help="Sentences a word."
)
@click.option("--years", type=SPAN, help="Examples' years.  [default: the spikes' later period]")
@options.seed
def write_sheets(
    spikes_file: Path,
    texts: Path | None,
    out: Path,
    reviewers: tuple[str, ...],
    suffix: str,
    **settings: Any,
) -> None:
    """Write a sheet of the steepest spikes for each reviewer."""
    import shutil

    from delvelab.files.outputs import Record, atomic_write
    from delvelab.focal.sheets import INSTRUCTION

    paths = [out / f"{name}.{suffix}" for name in dict.fromkeys(reviewers)]
    if odd := [name for name in reviewers if not re.fullmatch(r"\w[\w .-]*", name)]:
        raise UserError(f"{odd[0]!r} cannot name a file. Use letters, digits and hyphens.")
    if taken := [path for path in paths if path.exists()]:
        raise UserError(
            f"{taken[0]} exists and may hold a reviewer's marks. Choose another folder."
        )
    sheet = api.review_sheet(spikes_file, texts, **settings)
    record = Record("focal review write", filter(None, [spikes_file, texts]), settings)
    with atomic_write(paths[0], record) as draft:
        api.write_sheet(sheet, draft)
    for path in paths[1:]:
        with atomic_write(path, record) as draft:
            shutil.copyfile(paths[0], draft)
    click.echo(f"{len(sheet):,} words{'' if texts else ', without examples (see --texts)'}.")
    click.echo(f"For the reviewers: {INSTRUCTION}")
    done(paths, f"delvelab focal review read {' '.join(map(quoted, paths))} --out review.csv")


@review.command("read")
@click.argument("sheets", nargs=-1, required=True, type=options.EXISTING_FILE)
@out_csv
@click.option("--limit", type=options.COUNT, help="Stop at this many words.  [default: 50]")
def read_sheets(sheets: tuple[Path, ...], out: Path, limit: int | None) -> None:
    """Read the marked sheets, report agreement, and include what any reviewer marked."""
    result = api.read_review(sheets, limit=limit)
    agreement = {name: getattr(result, name) for name in ("compared", "agreement", "kappa")}
    _write(result.table, out, "review read", list(sheets), {"limit": limit, **agreement})
    _report(result)
    tables = f"--spikes spikes.csv --overuse overuse.csv --review {quoted(out)}"
    done([out], f"delvelab focal select {tables} --out focal.csv")


@focal.command()
@click.option("--spikes", type=options.EXISTING_FILE, required=True, help="From `focal spikes`.")
@click.option("--overuse", type=options.EXISTING_FILE, required=True, help="From `focal overuse`.")
@click.option(
    "--review",
    multiple=True,
    type=options.EXISTING_FILE,
    help="From `focal review read`, or each marked sheet.  [default: every spike counts]",
)
@out_csv
def select(spikes: Path, overuse: Path, review: tuple[Path, ...], out: Path) -> None:
    """List the focal words: the spikes that the model also overuses."""
    table = api.select(spikes, overuse, api.read_review(review) if review else None)
    _write(table, out, "select", [spikes, overuse, *review], {"reviewed": bool(review)})
    title = f"{len(table):,} focal words, {'after' if review else 'without'} a review"
    _show(table, {"increase_pct": ",.0f", "overuse_pct": ",.0f"}, title)
    if table.empty:
        done([out], "find more spikes or overused words, with more texts")
    else:
        done([out], f"delvelab corpus trend counts.parquet --words {quoted(out)} --out trend")


@focal.command()
@click.argument("counts", type=options.EXISTING_FILE)
@click.option("--year", type=click.IntRange(1000, 2999), required=True, help="The year to test.")
@out_csv
@click.option(
    "--min-share",
    type=click.FloatRange(0, 1),
    default=0.0001,
    show_default=True,
    help="Share of documents that must hold a word, in that year and the one before.",
)
def excess(counts: Path, out: Path, **settings: Any) -> None:
    """Find words in more documents than their earlier trend predicts (Kobak et al. 2024)."""
    table = api.excess(counts, **settings)
    _write(table, out, "excess", [counts], settings)
    formats = {"documents": ",", "observed": ".5f", "expected": ".5f", "gap": ".5f", "ratio": ".1f"}
    _show(table, formats, f"{len(table):,} words, by ratio of observed to expected")
    done([out], f"delvelab corpus trend {quoted(counts)} --words {quoted(out)} --out trend")


def _write(
    table: "pd.DataFrame", out: Path, command: str, inputs: list[Path], settings: dict[str, Any]
) -> None:
    from delvelab.files.outputs import Record, atomic_write
    from delvelab.tables import write_csv

    if out.suffix.lower() != ".csv":
        raise UserError(f"{out}: the table is written as CSV, so end the name in .csv.")
    with atomic_write(out, Record(f"focal {command}", inputs, settings)) as draft:
        write_csv(table, draft)


def _show(table: "pd.DataFrame", formats: dict[str, str], title: str) -> None:
    formats = {"word": ""} | {name: spec for name, spec in formats.items() if name in table}
    rows = table[list(formats)].head(SHOWN).itertuples(index=False)
    cells = [list(map(format, row, formats.values())) for row in rows]
    print_table(
        list(formats), cells, title + (f"; the first {SHOWN}" if len(table) > SHOWN else "")
    )


def _report(result: "Review") -> None:
    if len(result.reviewers) > 1:
        kappa = "undefined" if math.isnan(result.kappa) else f"{result.kappa:.2f}"
        click.echo(
            f"{', '.join(result.reviewers)}: {result.agreement:.1%} agreement on the first "
            f"{result.compared:,} words (Cohen's kappa {kappa})."
        )
    click.echo(f"{len(result.words):,} unexplained words: {', '.join(result.words)}")
