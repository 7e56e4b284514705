"""The manual is true of the product."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs import reference
from tests.docs.pages import PAGES, ROOT, blocks, commands, parse


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_real_options_and_examples_are_python(page):
    for arguments in commands(page):
        parse(arguments)
    for code in blocks(page, "python"):
        imports = re.findall(r"(?m)^(?:from \S+ import [^(\n]+|import \S+)$", code)
        compile(code, page.name, "exec")
        exec("\n".join(imports), {})


def test_a_wrong_command_would_be_noticed():
    for wrong in (["analyze", "x", "--out", "y", "--fast"], ["analyze", "x"], ["corpus", "burn"]):
        with pytest.raises(Exception, match=r"(?i)no such|missing"):
            parse(wrong)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(.+?)\)", page.read_text("utf-8"))
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [p.name for p in (ROOT / "docs").glob("*.md") if f"docs/{p.name}" not in readme] == []


def test_the_study_page_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [example] = blocks(ROOT / "docs/study.md", "python")
    exec(example, {})
    Path("items.csv").write_bytes(Path("pilot/items.csv").read_bytes())
    for arguments in commands(ROOT / "docs/study.md"):
        if arguments[0] == "serve":
            break
        assert "Next:" in cli(*arguments).output
    assert Path("simulated/ratings.csv").exists()


def test_help_imports_nothing_heavy():
    timed = [sys.executable, "-X", "importtime", "-m", "delvelab", "--help"]
    ended = subprocess.run(timed, capture_output=True, text=True, check=True)
    assert "analyze" in ended.stdout
    assert not re.search(r"\| +(numpy|pydantic|flask|rich|sqlalchemy|httpx)\n", ended.stderr)
