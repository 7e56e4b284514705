"""The report as a reader gets it: on a phone, on paper and in LaTeX."""

import re
import subprocess

import pytest

from delvelab.analysis import analyze, write_results
from delvelab.analysis.report.latex import latex
from delvelab.display.tables import Table
from tests.analysis.studies import planted, votes
from tests.programs import program

FORMAL, CASUAL = "النص الرسمي", "النص العامي 2"
# Each match of a pattern in these elements, with the left edge of each of its characters.
PLACES = """(elements, pattern) => elements.flatMap(element => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), boxes = [];
    for (let node; node = walker.nextNode();) {
        for (let at = 0; at < node.length; at++) {
            const range = new Range();
            range.setStart(node, at);
            range.setEnd(node, at + 1);
            boxes.push(range.getBoundingClientRect());
        }
    }
    return [...element.textContent.matchAll(new RegExp(pattern, "g"))].map(found => [
        found[0], boxes.slice(found.index, found.index + found[0].length).map(box => box.left)
    ]);
})"""


@pytest.fixture(scope="module")
def arabic(tmp_path_factory):
    out = tmp_path_factory.mktemp("arabic")
    ratings = planted({FORMAL: 0.8, CASUAL: 0.3, "distractor": 0.5}, 30, 6)
    write_results(analyze(ratings, exclusions=False), out)
    return out


@pytest.fixture(scope="module")
def ranking(tmp_path_factory):
    out = tmp_path_factory.mktemp("ranking")
    systems = [f"{number:02}-some-lab/A_Long_Name-Instruct (70B)" for number in range(60)]
    table = votes(3000, systems)
    # Votes at random keep every system within reach of the others.
    table["winner"] = table["winner"].sample(frac=1, random_state=0).to_numpy()
    write_results(analyze(table), out)
    return out


@pytest.fixture
def page(browser):
    with browser.new_page() as opened:
        yield opened


def show(page, out):
    page.goto((out / "report.html").as_uri())


def test_right_to_left_names_leave_numbers_and_differences_in_order(page, arabic):
    show(page, arabic)
    # Places can be compared only within one line.
    page.add_style_tag(content="p, td, caption { white-space: nowrap !important }")

    def places(selector, pattern):
        found = page.eval_on_selector_all(selector, PLACES, pattern)
        assert found
        return found

    for text, lefts in places("p, td, caption", r"\(?\d+\.\d+%?\)?"):
        assert lefts == sorted(lefts), text
    for text, lefts in places("p", f"{FORMAL} and [0-9.]+% in {CASUAL}"):
        word = text.index("and")
        assert max(lefts[:word]) < lefts[word] < min(lefts[word + 1 :])
    for text, lefts in places("p, td", f"{FORMAL}|{CASUAL}"):
        assert lefts[0] == max(lefts) and lefts[-1] == min(lefts), text


@pytest.mark.parametrize("study", ["arabic", "ranking"])
def test_no_table_is_cut_at_any_width(page, request, study):
    show(page, request.getfixturevalue(study))
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    cut = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.ariaLabel)"
    for width in (320, 390, 600, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.eval_on_selector_all(".wide", cut) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width
    layouts = page.eval_on_selector_all("table", "all => all.map(e => getComputedStyle(e).display)")
    assert set(layouts) == {"table"}


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_print_has_whole_figures_every_table_and_no_empty_page(page, ranking, tmp_path, paper):
    pdftotext, pdfimages = program("pdftotext"), program("pdfimages")
    show(page, ranking)
    page.pdf(path=(pdf := tmp_path / "report.pdf"), format=paper)
    text = subprocess.check_output([pdftotext, "-raw", pdf, "-"], encoding="utf-8")
    listing = subprocess.check_output([pdfimages, "-list", pdf], text=True)
    pictures = [line.split() for line in listing.splitlines() if " image " in line]

    # A figure that is sliced is drawn on each of its pages.
    assert len(pictures) == page.locator("img").count() > 0
    pages = text.split("\f")[:-1]
    with_figure = {int(picture[0]) for picture in pictures}
    for number, words in enumerate(pages[:-1], 1):
        assert number in with_figure or len(words.splitlines()) > 10
    folded = page.locator("details tbody tr:last-child").all_text_contents()
    assert folded
    for row in folded:
        assert "".join(row.split()) in "".join(text.split())


def test_latex_isolates_right_to_left_names(arabic):
    tables = (arabic / "tables.tex").read_text("utf-8")
    assert tables.count(FORMAL) == tables.count(rf"\RL{{{FORMAL}}}") > 0
    assert tables.count(CASUAL) == tables.count(rf"\RL{{{CASUAL}}}") > 0
    assert r"\providecommand{\RL}" in tables


def test_latex_wraps_long_names_and_keeps_numbers_whole(ranking):
    tables = (ranking / "tables.tex").read_text("utf-8")
    wrapped = re.findall(r"\\parbox\[t\]\{[\d.]+em\}\{(.*?)\\strut\}", tables)
    assert len(wrapped) >= 60
    assert all("Name" in cell for cell in wrapped)


def test_latex_continues_a_table_that_no_type_size_can_fit():
    cells = [f"{number}1.5% (32.6% to 50.9%)" for number in range(1, 10)]
    tables = latex([Table("t", "Shares", ["name", *"abcdefghi"], [["mine", *cells]])], "")
    rows = re.findall(r"^mine & (.*) \\\\$", tables, re.MULTILINE)
    assert " & ".join(rows) == " & ".join(cells).replace("%", r"\%")
    assert re.findall(r"label\{tab:(.*?)\}", tables) == ["t", "t-2", "t-3"]
