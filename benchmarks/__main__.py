"""Run benchmarks by name, and optionally write their tables into docs/performance.md."""

import tempfile
from importlib import import_module
from pathlib import Path

import click

from benchmarks.harness import Bench

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
USUAL = ["study", "fit", "analyze", "corpus", "models", "stimuli", "alignment"]
LONG = ["stress", "billion"]


@click.command(help=f"Run the NAMED benchmarks. Without names, all but {' and '.join(LONG)}.")
@click.argument("named", nargs=-1, type=click.Choice(USUAL + LONG))
@click.option("--write-docs", is_flag=True, help="Replace their tables in docs/performance.md.")
def main(named: tuple[str, ...], write_docs: bool) -> None:
    for name in named or USUAL:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(Path(scratch))
            import_module(f"benchmarks.{name}").run(bench)
        click.echo(f"\n## {name}\n\n{bench.markdown()}")
        if write_docs:
            before, rest = PAGE.read_text("utf-8").split(mark := f"<!-- bench {name} -->\n")
            after = rest[rest.index("<!-- end -->") :]
            PAGE.write_text(f"{before}{mark}{bench.markdown()}\n{after}", "utf-8")


main()
