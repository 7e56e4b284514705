"""report.html, and the folder of files that a paper needs."""

from collections.abc import Mapping
from pathlib import Path

from analysis import prose
from analysis.formats import decimal
from analysis.latex import latex
from analysis.plots import draw
from analysis.refit import DATA, refit_script, refit_table
from analysis.results import Results
from analysis.tabulation import Table, tabulate
from delvelab import __version__
from delvelab.figures import data_url, save
from delvelab.outputs import Record, whole_folder, write_json
from delvelab.pages import render
from delvelab.tables import write_csv


def report_html(results: Results) -> str:
    """The report as one page that needs no other file."""
    images = {name: data_url(figure) for name, figure in draw(results).items()}
    return _page(results, tabulate(results), images, refit_script(results))


def write_results(results: Results, out: Path | str) -> list[Path]:
    """Write the results into the folder `out`, whole or not at all, and return what is new there.

    That is results.json, report.html, tables.tex, figures/ with each figure as PDF and PNG, and,
    where a model was fitted, refit.R with the analysed.csv that it reads.
    """
    settings = {"rules": results.rules.model_dump(), "formula": results.formula}
    record = Record("analyze", results.files, settings | {"item_level": results.item_level})
    tables, script = tabulate(results), refit_script(results)
    with whole_folder(Path(out), record) as draft:
        images = {}
        for name, figure in draw(results).items():
            (draft / "figures").mkdir(exist_ok=True)
            images[name] = data_url(save(figure, draft / "figures" / name)[0])
        write_json(results.to_dict(), draft / "results.json")
        (draft / "report.html").write_text(_page(results, tables, images, script), "utf-8")
        (draft / "tables.tex").write_text(latex(tables, results.notice), "utf-8")
        if script:
            (draft / "refit.R").write_text(script, "utf-8")
            write_csv(refit_table(results), draft / DATA)
        return [Path(out, path.name) for path in sorted(draft.iterdir())]


def _page(
    results: Results, tables: Mapping[str, Table], images: Mapping[str, str], script: str
) -> str:
    return render(
        "report/report.html",
        results=results,
        prose=prose,
        decimal=decimal,
        tables=tables,
        images=images,
        latex=latex(tables, results.notice),
        script=script,
        version=__version__,
    )
