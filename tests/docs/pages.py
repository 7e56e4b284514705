"""The commands and examples in the manual."""

import re
import shlex
from pathlib import Path

import click

from delvelab.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def commands(page):
    """The arguments of each `delvelab` line in the page's shell blocks."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("delvelab ")]


def parse(arguments):
    """Check a command's name and options, without its files having to exist."""
    command, arguments = main, list(arguments)
    while isinstance(command, click.Group) and not arguments[0].startswith("-"):
        _, command, arguments = command.resolve_command(click.Context(command), arguments)
    context = click.Context(command)
    given, extra, _ = command.make_parser(context).parse_args(arguments)
    assert not extra, extra
    for parameter in command.params:
        if parameter.required and not isinstance(given.get(parameter.name), str | list | tuple):
            raise click.UsageError(f"missing {parameter.name}")
