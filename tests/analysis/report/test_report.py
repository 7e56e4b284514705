import html
import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from matplotlib.text import Text
from playwright.sync_api import sync_playwright
from pytest import approx

from delvelab.analysis import analyze, report_html, write_results
from delvelab.analysis.report.latex import latex
from delvelab.analysis.sections.base import Plot
from delvelab.display.canvas import Canvas
from delvelab.display.tables import Table
from tests.analysis.studies import planted, simulated_ratings, write_export
from tests.programs import program, rscript

AWKWARD = ("رسمي", "=1+1", '<img src=x> & "100%" \\ $x$', "Zed" + "zed" * 14)
FIGURES = [
    "conditions",
    "critical-items",
    "distractor-items",
    "order",
    "preferences",
    "reading-times",
]
NOTICE = "Simulated data: not a real result."


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    table = simulated_ratings(conditions=AWKWARD).assign(run="simulated")
    return write_export(tmp_path_factory.mktemp("export"), table, 'title = "<b>Mine</b>"')


@pytest.fixture(scope="module")
def written(cli, export, tmp_path_factory):
    out = tmp_path_factory.mktemp("my results")
    return out, cli("analyze", export, "--out", out).stdout


def test_everything_is_written_with_a_record(written):
    out, printed = written
    record = json.loads((out / "analyze.record.json").read_text())
    figures = [f"figures/{name}.{kind}" for name in FIGURES for kind in ("pdf", "png")]
    others = ["raters.csv", "refit.R", "report.html", "results.json", "tables.tex"]
    assert record["files"] == ["analysed.csv", *figures, *others]
    assert len(record["inputs"]) == 2
    for name in FIGURES:
        assert (out / f"figures/{name}.pdf").read_bytes().rstrip().endswith(b"%%EOF")
    assert "Next: open" in printed


@pytest.fixture(scope="module")
def drawn(export):
    """The words in each figure."""
    results = analyze(export, text_a="with focal words")
    blocks = [block for part in results.parts for block in part.section.blocks]
    figures = {
        plot.name: plot.draw(Canvas(results.notice, plot.subtitle))
        for plot in blocks
        if isinstance(plot, Plot)
    }
    return {name: [t.get_text() for t in f.findobj(Text)] for name, f in figures.items()}


def test_data_that_are_not_real_say_so_everywhere(written, drawn):
    out, printed = written
    assert printed.startswith(NOTICE)
    for name in ("results.json", "report.html", "refit.R"):
        assert NOTICE in (out / name).read_text("utf-8")
    tables = (out / "tables.tex").read_text("utf-8")
    assert tables.count(NOTICE) == tables.count(r"\caption") > 5
    assert set(pd.read_csv(out / "analysed.csv")["run"]) == {"simulated"}
    for name in FIGURES:
        assert NOTICE in drawn[name]


def test_only_figures_of_critical_items_say_what_the_texts_are(drawn):
    assert "Text a: with focal words." in drawn["critical-items"]
    assert not any("focal" in text for text in drawn["distractor-items"])


def test_the_page_is_self_contained_accessible_and_keeps_text_as_text(written):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, requests = browser.new_page(viewport={"width": 390, "height": 844}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((written[0] / "report.html").as_uri())
        assert len(requests) == 1
        assert page.inner_text("h1") == "Results: <b>Mine</b>"
        assert "Participants preferred text a" in page.inner_text(".finding")
        assert set(AWKWARD) < set(page.locator("#conditions td").all_inner_texts())
        assert page.evaluate("[...document.images].map(i => i.naturalWidth)") == [740] * 6
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert Axe().run(page).response["violations"] == []
        hidden = (
            "[...document.querySelectorAll('.wide')].filter(e => e.scrollWidth > e.clientWidth)"
        )
        assert page.evaluate(f"{hidden}.map(e => e.ariaLabel)") == []
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 960})
        assert page.evaluate(f"{hidden}.map(e => e.ariaLabel)") == []


def refitted(out):
    """The rows of lme4's and delvelab's numbers that refit.R prints, and its primary test."""
    command = [rscript("lme4"), out / "refit.R"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    blocks = re.findall(r"Estimates of .*\n.*\n((?:.*\d +-?\d.*\n)+)", printed)
    pairs = [[float(n) for n in line.split()[-2:]] for b in blocks for line in b.splitlines()]
    primary = "".join(re.findall(r"^R (.*)", printed, re.MULTILINE))
    return pairs, [float(number) for number in primary.split()]


def test_r_refits_to_the_same_numbers(written):
    results = json.loads((written[0] / "results.json").read_text("utf-8"))
    pairs, primary = refitted(written[0])
    ours = [row["estimate"] for name in ("logistic", "linear") for row in results[name]["fixed"]]
    assert [lme4 for lme4, _ in pairs] == approx(ours, abs=1e-3)
    expected = [results["primary"][key] for key in ("estimate", "se", "df", "p")]
    assert primary == approx(expected, rel=1e-3)


def test_r_refits_a_users_formula_with_ties_sets_a_control_and_numbered_conditions(tmp_path):
    table = simulated_ratings(distractor=0, conditions=("2", "10", "1"))
    number = table["item"].astype(int)
    table = table.assign(item_set=number // 2, gap=number % 7 - 2, chars_diff=number % 5)
    table.loc[::9, "choice"] = "tie"
    formula = "rating ~ condition + scale(position) + left + scale(chars_diff) + (1 | item)"
    results = analyze(table, formula=formula, controls=["gap"])
    write_results(results, tmp_path)
    pairs, primary = refitted(tmp_path)
    ours = [*results.logistic.estimates, *results.linear.estimates]
    assert [lme4 for lme4, _ in pairs] == approx(ours, abs=1e-3)
    assert primary[:2] == approx([results.primary.estimate, results.primary.se], abs=1e-3)


def test_latex_keeps_text_as_text():
    text = latex([Table("t", "50% & more", ["A"], [["[a_b] \\input{x} $^~#"]])], "")
    assert r"\begin{tabular}{@{}l@{}}" in text
    assert r"\caption{50\% \& more.}" in text
    assert r"{[}a\_b] \textbackslash{}input\{x\} \$\textasciicircum{}\textasciitilde{}\# \\" in text


def test_a_failed_model_is_named_and_the_finding_still_comes_out():
    table = planted({"x": 0.5}, 80).assign(choice="a")
    table.loc[0, "choice"] = "b"
    said = "Participants preferred text a, choosing it 99.9"
    assert repr(analyze(table, exclusions=False)).startswith(said)
    results = analyze(table[1:], exclusions=False)
    assert repr(results).startswith(
        f"All {len(table) - 1} ratings chose text a. That is a reliable"
    )
    assert results.to_dict()["logistic"] is None
    assert results.failures["logistic"] in html.unescape(report_html(results))


def test_each_criterion_has_its_own_tables_figures_and_files(tmp_path):
    table = pd.concat(
        [simulated_ratings(seed=n).assign(criterion=c) for n, c in enumerate(["fun", "true"])]
    )
    write_results(analyze(table), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    ids = re.findall(r' id="(.*?)"', page)
    assert len(ids) == len(set(ids))
    assert page.count('class="finding"') == 2
    figures = {path.name.partition("-")[0] for path in (tmp_path / "figures").iterdir()}
    assert figures == {path.parent.name for path in tmp_path.glob("*/refit.R")} == {"fun", "true"}
    criteria = json.loads((tmp_path / "results.json").read_bytes())["criteria"]
    ours = [
        row["estimate"]
        for name in ("logistic", "linear")
        for row in criteria["true"][name]["fixed"]
    ]
    assert [lme4 for lme4, _ in refitted(tmp_path / "true")[0]] == approx(ours, abs=1e-3)


def test_excluding_everyone_is_explained_and_replaces_the_earlier_results(
    cli, written, export, tmp_path
):
    out = shutil.copytree(written[0], tmp_path / "out")
    ran = cli("analyze", export, "--out", out, "--min-trials", 21, status=2)
    assert "60 participants answered too few trials" in ran.stdout
    assert "--no-exclusions" in ran.stderr
    results = json.loads((out / "results.json").read_text("utf-8"))
    assert (results["ratings_kept"], results["primary"]) == (0, None)
    assert results["sensitivity"][1]["ratings"] == 900
    assert not list(out.glob("figures/*")) and not (out / "refit.R").exists()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("participant == 'p001'", "Neither text was reliably preferred"),
        ("role == 'distractor'", "There is no result. There are no ratings of critical items."),
        ("role == 'attention'", "There is no result: the data hold check trials only."),
    ],
)
def test_tiny_and_lopsided_pilots_get_a_report(rows, said):
    results = analyze(simulated_ratings(4, effect=0).query(rows), exclusions=False)
    page = re.sub(r'src(set)?=".*?"', "", report_html(results))
    assert not re.search(r"\b(nan|inf|None)\b", page)
    assert said in page
