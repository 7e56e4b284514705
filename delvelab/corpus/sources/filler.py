"""What databases and publishers put into an abstract's field that its authors did not write."""

import re

_PLACEHOLDER = re.compile(
    r"(?i)[\[(]?(?:no abstracts?(?: (?:is )?(?:available|provided|found|present))?"
    r"|abstract(?: (?:is )?(?:not |un)(?:available|provided|found))?|not available|n/a|[-.?]+)"
    r"(?: for this (?:article|paper|item))?[\]).]*"
)
_SIGN = r"(?:[©Ⓒⓒ]|\([Cc]\))"
_NOTICE = (
    rf"(?:(?:Crown )?Copyright:? ?)?[©Ⓒⓒ]|(?:Crown )?Copyright:? ?(?:{_SIGN}|[12]\d{{3}}\b)"
    rf"|{_SIGN} ?(?:[12]\d{{3}},? (?:[A-Z]|by )|The Author)"
)
_TERMS = (
    r"All [Rr]ights [Rr]eserved|Published by [A-Z]|This article is protected by copyright"
    r"|This (?:is an [Oo]pen.[Aa]ccess article|(?:work|article) is (?:licensed|distributed) under)"
)
# Scopus has put the notice first, at times with no stop or space before the abstract.
_TO_ITS_END = r".{0,200}?(?:(?:Ltd|Inc|LLC|B\.V|SAS)\.?|[\w)]{2}\.)\s*(?=[A-Z©\"“(])"
_LEADING = re.compile(
    rf"(?:{_NOTICE}){_TO_ITS_END}(?:(?=(?:{_TERMS}|Licensee|KGaA|©)){_TO_ITS_END})*"
)
_TRAILING = re.compile(
    rf"(?:\A|(?<=[.!?)\]\"”]))\s*(?:{_NOTICE}|{_TERMS}|\(Psyc(?:INFO|Info) Database Record"
    r"|\(ABSTRACT TRUNCATED)|\s©\s?[12]\d{3}\b"
)
# Finding one of these first is far quicker than trying the pattern at every place.
_HINTS = ["©", "Ⓒ", "ⓒ", "(C)", "(c)", "(Psyc", "(ABS", "Copyright", "All ", "Published", "This "]
MAX_NOTICE_CHARS = 600


def without_filler(abstract: str) -> str:
    """Return an abstract without its copyright notice, or "" for a placeholder."""
    if leading := _LEADING.match(abstract):
        abstract = abstract[leading.end() :]
    start = max(0, len(abstract) - MAX_NOTICE_CHARS)
    hints = [at for hint in _HINTS if (at := abstract.find(hint, start)) >= 0]
    if hints and (trailing := _TRAILING.search(abstract, max(0, min(hints) - 10))):
        abstract = abstract[: trailing.start()]
    return "" if _PLACEHOLDER.fullmatch(abstract) else abstract
