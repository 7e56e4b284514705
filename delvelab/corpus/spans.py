"""Inclusive ranges, such as the years 2019-2021, in Python and on the command line."""

import re
from typing import Any

import click

Span = int | tuple[int, int]


def bounds(span: Span) -> tuple[int, int]:
    return span if isinstance(span, tuple) else (span, span)


def spelt(span: Span) -> str:
    first, last = bounds(span)
    return str(first) if first == last else f"{first}-{last}"


class SpanType(click.ParamType[tuple[int, int]]):
    name = "A[-B]"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[int, int]:
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-–]\s*([0-9]{1,9})\s*)?", str(value))
        if not found or int(found[1]) > int(found[2] or found[1]):
            self.fail(f"{value!r} is not a number or a rising range such as 2019-2021.", param, ctx)
        return int(found[1]), int(found[2] or found[1])


SPAN = SpanType()
