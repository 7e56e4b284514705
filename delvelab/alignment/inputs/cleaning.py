"""Cleaning continuations by deletion only, with a log of what was deleted."""

import re
from collections.abc import Callable, Sequence

import pandas as pd

from delvelab.words.remarks import PREAMBLE, SIGN_OFF

LOG = {"id": "str", "rule": "str", "characters": "int64", "text": "str"}
REFUSED = "model's reply refused"

# A heading opens a line or a sentence, or has Markdown; unlike "Introduction of the vaccine", it
# is followed by a colon, the line's end or a new sentence.
_HEADING = re.compile(
    r"""(?:(?:^|(?<=[.!?]\ )|(?<=[.!?]["”)]\ ))[*_]{0,3} | (?<!\S)(?:\#{1,6}\ ?[*_]{0,3}|\*{2,3}))
    (?:(?:\d{1,2}(?:\.\d)?|I)[.):]?\ )?[*_]{0,3}
    (?:Introduction|INTRODUCTION)[*_]{0,3}
    (?=\ ?[:—]|\.?$|\.?\ [A-Z0-9]|\ [–-]\ )""",
    re.MULTILINE | re.VERBOSE,
)
_PIECE = re.compile(r"\w+|\S")

Rewriter = Callable[[Sequence[str]], Sequence[str | None]]


def clean(
    texts: pd.DataFrame, rewrite: Rewriter | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Clean a table of `id` and `text`; also return the log, `id, rule, characters, text`.

    Rules cut from a heading "Introduction" on and collapse white space. Then `rewrite`, if given,
    proposes a cleaner version of each text, which is taken only if it merely leaves words out.
    Last, a rule deletes any assistant's preamble and sign-off that are left.
    """
    ids, cleaned = texts["id"].tolist(), texts["text"].tolist()
    log: list[tuple[str, str, int, str]] = []
    for at, (name, text) in enumerate(zip(ids, cleaned, strict=True)):
        if "ntroduction" in text or "NTRODUCTION" in text:
            lines = "\n".join(" ".join(line.split()) for line in text.splitlines())
            if heading := _HEADING.search(lines):
                cut = lines[heading.start() :]
                log.append((name, "introduction", len(cut), cut))
                cleaned[at] = lines[: heading.start()]
                text = text[: len(text) - len(cut)]
        cleaned[at] = " ".join(cleaned[at].split())
        if spaces := len(text) - len(cleaned[at]):
            log.append((name, "white space", spaces, ""))
    if rewrite:
        filled = [at for at, text in enumerate(cleaned) if text]
        for at, reply in zip(filled, rewrite([cleaned[at] for at in filled]), strict=True):
            spans = None if reply is None else deleted_spans(cleaned[at], reply)
            if spans is None:
                log.append((ids[at], REFUSED, 0, reply or ""))
                continue
            log += [(ids[at], "model", end - start, cleaned[at][start:end]) for start, end in spans]
            cleaned[at] = _without(cleaned[at], spans)
    for at, (name, text) in enumerate(zip(ids, cleaned, strict=True)):
        start = preamble.end() if (preamble := PREAMBLE.match(text)) else 0
        end = sign_off.start() if (sign_off := SIGN_OFF.search(text, start)) else len(text)
        log += [(name, "remark", len(cut), cut) for cut in (text[:start], text[end:]) if cut]
        cleaned[at] = text[start:end].rstrip()
    return texts.assign(text=cleaned), deletion_log(log)


def deletion_log(rows: Sequence[tuple[str, str, int, str]] = ()) -> pd.DataFrame:
    """Make the table `id, rule, characters, text` from its rows."""
    return pd.DataFrame(list(rows), columns=list(LOG)).astype(LOG)


def deleted_spans(text: str, shorter: str) -> list[tuple[int, int]] | None:
    """Return the spans whose deletion turns `text` into `shorter`, or None if deleting cannot.

    Whole words and marks are compared: letter by letter, "unsafe" could be made "safe".
    """
    found = list(_PIECE.finditer(text))
    pieces, wanted = [piece[0] for piece in found], _PIECE.findall(shorter)
    latest: list[int] = []
    for at in reversed(range(len(pieces))):
        if len(latest) < len(wanted) and pieces[at] == wanted[-1 - len(latest)]:
            latest.append(at)
    if len(latest) < len(wanted):
        return None
    latest.reverse()

    def run(at: int, matched: int) -> int:
        pairs = enumerate(zip(pieces[at:], wanted[matched:], strict=False))
        return next((n for n, (one, other) in pairs if one != other), len(wanted) - matched)

    # Of the places where the rest can still fit, take the longest run, so that a deleted preamble
    # is logged in one piece even if it shares words with the text.
    gaps, start, matched = [], 0, 0
    while matched < len(wanted):
        places = [at for at in range(start, latest[matched] + 1) if pieces[at] == wanted[matched]]
        length, before = max((run(at, matched), -at) for at in places)
        gaps.append((start, -before))
        start, matched = length - before, matched + length
    gaps.append((start, len(pieces)))
    return [(found[first].start(), found[end - 1].end()) for first, end in gaps if first < end]


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        before, after = text[:start], text[end:]
        if not after[:1].isalnum():
            before = before.rstrip() if after[:1] in ".,;:!?" else before
        elif before[-1:].isalnum():
            before += " "  # Deleting a hyphen must not make a new word.
        text = before + after
    return " ".join(text.split())
