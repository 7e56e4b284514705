"""Every word, name and indent of a text reaches the page."""

import gzip
import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings, strategies as st
from lxml import html

from delvelab.experiment.web import latex
from delvelab.experiment.web.markdown import render_text


def parsed(source):
    return html.fragment_fromstring(render_text.__wrapped__(source), create_parent="div")


def shown(source):
    """The text that a browser shows: list numbers are added, and spaces at a line's start go."""
    page = parsed(source)
    for item in page.xpath(".//li[@value]"):
        item.text = f"{item.get('value')}. {item.text or ''}"
    pieces = [
        piece if piece.getparent().xpath("parent::pre") else re.sub(r"\n[ \t]+", "\n", piece)
        for piece in page.xpath(".//text()")
    ]
    return "".join(pieces).replace("\N{NO-BREAK SPACE}", " ")


def indents(text):
    return Counter(re.findall(r"(?m)^( +)[*`]*([^\W\d]{2})", text.expandtabs(4)))


@pytest.mark.parametrize(
    "code",
    [
        "# count the jars\nclass Shelf:\n    def __init__(self):\n        self.name = r'a\\.b'",
        "import os\n\n# Settings\nlimit = 2\n\n\ndef f(*args, **kw):\n\treturn 1\n\n\t# No more",
        "# Sum\n# Twice\ntotal = a * b * c\nfor n in ns:\n  - n",
        "int main() {\n  /* one */ go(); /* two */\n\n  return 0;\n}",
        '[{\n  "a": 1\n}, {\n  "a": 2\n}]',
        "import os\n\n# Sizes\n\nWIDTH = 2",
        "# Set it up\nnpm install",
        ">>> print(1)\n1",
        "/// Add *two*.\n///\n/// >>> add(1)\nfn add(a: u8) -> u8 {\n    a + 2\n}",
        "use std::fmt;\n\n//! Jars\n\n#[inline]\npub fn first<T>(a: T) -> T { a }",
        " /\\_/\\\n( o.o )\n > ^ <",
        "| rule | note |\n|-|-|\n| P(A|B) | Bayes |",
        "| a | b |\n|-|-|\n| 1 | 2 | ✓ |",
    ],
)
def test_unfenced_code_and_overfull_tables_are_shown_as_written(code):
    page = parsed(f"Try **this**:\n{code}\n\n## Why\n\n- It works.")
    assert [block.tag for block in page] == ["p", "pre", "h3", "ul"]
    assert page.findtext("pre/code") == f"{code}\n"


@pytest.mark.parametrize(
    "text",
    [
        "Override __init__ and __repr__, or set _x_, self._a and b_.",
        r"Match \d+\.\* in C:\data\_old and \\host\share.",
        "Use COUNT(*) and COUNT(*), a.*b.* or **/*.py and **/*.js",
        "Call handlers[name](event) and write &lt; for <.",
        '![a](b%20c "d")',
        "Run it with\nmake all \\\n    --jobs 2",
        "  I. Roses\n      A. are red\n\n II. Violets",
        "So `a\n    b` it is",
    ],
)
def test_names_backslashes_and_indents_in_prose_are_kept(text):
    assert shown(text).strip("\n") == text.replace("\n\n", "\n")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# Title\nx is *small*.", '<h3 class="h1">Title</h3>\n<p>x is <em>small</em>.</p>'),
        (" Read _Romeo and Juliet_.", "<p>Read <em>Romeo and Juliet</em>.</p>"),
        ("**he**/**she**", "<p><strong>he</strong>/<strong>she</strong></p>"),
        ("2\\. snake\\_case, m \\* n", "<p>2. snake_case, m * n</p>"),
        ("So\nx = 5\nArea = f(x)", "<p>So<br>\nx = 5<br>\nArea = f(x)</p>"),
        ("1. a\n7. b", '<ol>\n<li value="1">a</li>\n<li value="7">b</li>\n</ol>'),
    ],
)
def test_markdown_that_was_meant_is_still_rendered(source, expected):
    assert render_text(source).strip() == expected


NAMES = ["__init__", "_private", "coef_", "a_b_c", "_x_", "&amp;", r"jar\.0", r"\\host", "Zoë"]
MARKS = ["*", "**", "`", "~~", "|", "[", "]", "](", ")", '"', "![", "<", ">", "#", "$", "\\"]
STARTS = ["", "", "# ", "- ", "3. ", "> ", "> " * 120, "``` a ", "| ", "def f(", "  ", "\t"]
LINES = st.one_of(
    st.sampled_from(["", "---", "===", "```", "$$", "| a | b |\n|-|-|"]),
    st.tuples(st.sampled_from(STARTS), st.lists(st.sampled_from(NAMES + MARKS), max_size=6)).map(
        lambda line: line[0] + " ".join(line[1])
    ),
)


@pytest.fixture(scope="module")
def latex_as_written():
    """A formula's commands become symbols, so these tests leave each as its source."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(latex, "to_mathml", lambda formulas: [None] * len(formulas))
        yield


@settings(max_examples=1000)
@given(st.lists(LINES, max_size=8).map("\n".join))
def test_every_name_reaches_the_page(latex_as_written, source):
    page = shown(source)
    assert [name for name in NAMES if page.count(name) < source.count(name)] == []


INDENTS = st.sampled_from(["", "  ", "    ", " " * 7, "\t", "\t\t"])
TEXTS = st.sampled_from(["", "def go():", "if ok:", "end", "**so** it", "go(`a)", "of $x", "to }"])


@settings(max_examples=500)
@given(st.lists(st.tuples(INDENTS, TEXTS).map("".join), max_size=8).map("\n".join))
def test_every_indent_reaches_the_page(source):
    assert indents(shown(source)) == indents(source)


@pytest.mark.parametrize("folder", ["llmfao", "alpaca-eval"])
def test_real_outputs_lose_no_word_name_or_indent(latex_as_written, reference, folder):
    with gzip.open(reference / folder / "outputs.jsonl.gz") as lines:
        texts = {row[key] for row in map(json.loads, lines) for key in ("prompt", "text")}
    for text in texts:
        page = shown(text)
        # A fence's language is markup. So are a title's underscores and a repeated address.
        source = re.sub(r"(?m)^( *`{3,})[\w+#-]+ *$", r"\1", text).replace("\\_", "_")
        source = re.sub(r"\b_([A-Z][a-z]*(?: [A-Za-z]+)+)_\b", r"\1", source)
        source = re.sub(r"\[(\S+)\]\((?:mailto:)?\1\)", r"\1", source)
        rest = page.replace("\\_", "_")
        for word in re.findall(r"_*[^\W_]\w*", source):
            assert word in rest, text
            rest = rest.partition(word)[2]
        # In a list, an indent is markup that says which item a line belongs to.
        if parsed(text).find(".//li") is None:
            assert not indents(re.sub(r"^ (?! )", "", text)) - indents(page), text
