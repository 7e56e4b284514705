"""From a model's reply to one plain paragraph. Words are deleted, never added or changed."""

import re
import unicodedata

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").disable(["code", "html_block", "html_inline", "escape"])
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
# Markdown would read the stars of "A* and B*", "2*3*4" or "$x^*$" as emphasis.
_LITERAL_STAR = re.compile(r"(?<=\w)\*(?=\w)|(?<=[\^{])\*")
_STAR = "\uf8ff"
_OPENING_LABEL = re.compile(
    r"(?i)\A[\"“]?(?:(?:revised|rewritten|final|new|\d+-word) )*(?:abstract|text|summary|version)"
    r"(?: \([^)]*\))?(?:\s*:|\s+[–—-]\s|\Z)\s*"
)
_PREAMBLE = re.compile(
    r"(?i)\A(?:(?:sure|certainly|of course|absolutely|okay|ok)(?: thing)?[!,.]\s*"
    r"|(?:here(?:['’]s| is| it is| you go)|below is|the following is"
    r"|i(?:['’]ve| have) (?:re|written))"
    r"[^:.!]{0,200}?(?:(?:abstract|version|text|rewrite|revision|attempt|summary)[^:.!]{0,200}"
    r"(?:[:.!]|\Z)|:)\s*)+"
)
_TITLE = re.compile(r"(?i)\A[\"“]?(?:title|authors?|affiliations?)\s*:")
_ABSTRACT_LABEL = re.compile(r"\bAbstract\s*:\s*")
_AFTERWORD = re.compile(
    r"(?:\A|(?<=[.!?\"”)] ))[(\[]?(?:(?i:key ?words?(?: \w+)?|index terms|word count|notes?|summary"
    r"|references|acknowledge?ments?)\s*(?::|\Z)"
    r"|(?:(?i:exactly|about|approximately) )?\d+ words[.)\]]*\Z"
    r"|(?:Please l|L)et me know|I hope (?:this|that)|Would you like|Feel free"
    r"|I(?:['’]ve| have)? (?:used|included|incorporated|avoided|replaced|removed|kept)\b"
    r"|(?:This|The) (?:revised|rewritten) (?:abstract|version|text)\b)"
)
_SECTION = re.compile(
    r"(?:\A|(?<=[.!?] ))(?i:background|introduction|objectives?|aims?|purpose|methods?|methodology"
    r"|results|findings|discussion|conclusions?|significance|sentence \d)(?: and \w+)?\s*:\s*"
)
_QUOTED = re.compile(r"(?s)\A[\"“]([^\"“”]*)[\"”]\Z|\A([^\"“”]*[.!?])[\"”]\Z")
_ENDS_A_SENTENCE = re.compile(r"[.!?…。！？؟।][\"'”’»)\]]*\Z")
TITLE_WORDS = 25


def clean(reply: str) -> str:
    """A reply without its preamble, title, labels, afterword and Markdown, as one paragraph."""
    kept: list[str] = []
    for line in _plain_lines(_CONTROL.sub(" ", unicodedata.normalize("NFC", reply))):
        if _ABSTRACT_LABEL.match(line) and len(" ".join(kept).split()) <= TITLE_WORDS:
            kept.clear()  # What stood above the label was a title.
        if not kept:
            line = _after_the_opening(line)
        afterword = _AFTERWORD.search(line)
        line = _SECTION.sub("", line[: afterword.start()] if afterword else line).strip()
        if line and not _is_heading(line, is_first=not kept):
            kept.append(line)
        if afterword and kept:
            break
    return _QUOTED.sub(r"\1\2", " ".join(kept)).strip()


def is_finished(text: str) -> bool:
    """Whether a text stops at the end of a sentence."""
    return bool(_ENDS_A_SENTENCE.search(text))


def _plain_lines(reply: str) -> list[str]:
    """The lines of a reply's Markdown as a reader would see them, headings left out."""
    lines = []
    blocks = _MARKDOWN.parse(_LITERAL_STAR.sub(_STAR, reply))
    for place, block in enumerate(blocks):
        if block.type == "fence":
            lines += _plain_lines(block.content)
        elif block.type == "inline":
            pieces = ("\n" if "break" in s.type else s.content for s in block.children or [])
            text = "".join(pieces).replace("**", "").replace(_STAR, "*")
            is_bold = re.fullmatch(r"\*\*[^*]*[^*.]\*\*", block.content)
            is_heading = is_bold or blocks[place - 1].markup.startswith("#")
            if not is_heading or len(text.split()) > TITLE_WORDS:
                lines += [" ".join(line.split()) for line in text.split("\n")]
    return _rejoined([line for line in lines if line])


def _rejoined(lines: list[str]) -> list[str]:
    """Undo hard wrapping, so that the first line of a wrapped paragraph is no title."""
    joined: list[str] = []
    for line in lines:
        if joined and line[0].islower() and not joined[-1].endswith(":"):
            joined[-1] += f" {line}"
        else:
            joined.append(line)
    return joined


def _after_the_opening(line: str) -> str:
    line = _PREAMBLE.sub("", line)
    if _TITLE.match(line):
        label = _ABSTRACT_LABEL.search(line)
        return line[label.end() :] if label else ""
    return _OPENING_LABEL.sub("", line)


def _is_heading(line: str, is_first: bool) -> bool:
    if not is_first:
        # A longer unfinished line is a broken text, which the checks must get to see.
        return len(line.split()) <= 3 and not is_finished(line)
    initials = re.findall(r"(?<![\w-])([^\W\d])\w{4}", line)
    is_title_case = len(initials) >= 3 and all(map(str.isupper, initials))
    return len(line.split()) <= TITLE_WORDS and (is_title_case or not is_finished(line))
