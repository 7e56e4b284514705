"""Prompts: each command has defaults by name, and a TOML file can replace any of them."""

from collections.abc import Mapping
from pathlib import Path

from delvelab.errors import raise_if_problems
from delvelab.files.toml import read_toml
from delvelab.words.slots import SLOT

Prompts = Mapping[str, str]


def read_prompts(defaults: Prompts, path: Path | str | None = None) -> dict[str, str]:
    """The defaults, replaced by the file's lines of the form `name = "text with {slots}"`."""
    if path is None:
        return dict(defaults)
    given = read_toml(Path(path), 'each prompt as name = "text"')
    problems = [] if given else ["this holds no prompts"]
    for name, template in given.items():
        if name not in defaults:
            problems.append(f"no prompt is called {name}; this command has {', '.join(defaults)}")
        elif not isinstance(template, str):
            problems.append(f"{name} must be text in quotation marks")
        else:
            wanted, found = set(SLOT.findall(defaults[name])), set(SLOT.findall(template))
            problems += [f"{name} must hold {{{slot}}}" for slot in sorted(wanted - found)]
            problems += [f"{name} has nothing to put in {{{s}}}" for s in sorted(found - wanted)]
    raise_if_problems(str(path), problems)
    return {**defaults, **given}
