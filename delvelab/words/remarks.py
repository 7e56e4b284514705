"""What an assistant says around a text that it was asked for: its preamble and its sign-off."""

import re

# Real texts also open with "Here is" or "Of course", so a preamble must speak of the task.
_HANDING_OVER = (
    r"(?:here(?:['’]s| is)|below is|the following is|i(?:['’]ve| have) (?:re|written)\w*)\b"
    r"(?:(?: [\w'’,-]+){0,6}? "
    r"(?:abstract|version|text|continuation|response|rewrite|revision|attempt|summary)\b"
    r"(?:[^:.!]{0,200}(?::|\Z)|[.!]|[^:.!]{0,200}\b(?:you|words?|paper)\b[^:.!]{0,200}[.!])"
    r"|[^:.!]{0,200}:\Z)|here (?:it is|you go)[:.!]"
)
# Given half a text to continue, a small model may review it instead.
_REVIEW = (
    r"(?:your (?:response|text|abstract|passage) is"
    r"|you(?:['’]ve| have) (?:already )?(?:provided|written))\b[^:]{0,300}:"
)
PREAMBLE = re.compile(
    r"(?i)\A(?:(?:sure|certainly|of course|absolutely|okay|ok)(?: thing)?"
    rf"(?:!|[,.]\s*(?=\Z|{_HANDING_OVER}))\s*)?(?:(?:{_HANDING_OVER}|{_REVIEW})\s*)?"
)
_THE_WORDS = (
    r"(?:(?:all|any|each|none) (?:of )?)?(?:the|those|these|your) "
    r"(?:\w+ )?(?:(?:key)?words?|terms)"
    r"(?=[.:,]| ['\"‘“]| (?:you|as|such as|listed|provided|specified|requested|given)\b)"
)
SIGN_OFF = re.compile(
    r"(?:\A|(?<=[.!?\"”)] ))[(\[]?"
    r"(?:(?:Please l|L)et me know|I hope (?:this|that) (?:helps|meets|works|is what|abstract)"
    r"|Would you like (?:me|any|a \w+ version)|Feel free to (?:ask|let|adjust|edit|modify|revise)"
    r"|I(?:['’]ve| have)? made (?:a few|some|several|the following) (?:\w+ )?"
    r"(?:changes|edits|adjustments)|(?:Changes|Edits) made:"
    r"|I(?:['’]ve| have)? (?:used|included|incorporated|avoided|replaced|removed|kept) "
    rf"(?:using )?(?:{_THE_WORDS}|['\"‘“]\w+[,.]?['\"’”](?:,| and| with| ['\"‘“])"
    r"|.{0,99}as requested)"
    r"|(?:This|The) (?:revised|rewritten) abstract\b)"
    r"|\AThis (?:revised|rewritten) (?:version|text) (?!of\b)"
)
