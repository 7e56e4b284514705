"""Prompts: each command has defaults by name, and a TOML file can replace any of them."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from delvelab.errors import UserError, refuse
from delvelab.tables import read_text

Prompts = Mapping[str, str]
_SLOT = re.compile(r"\{(\w+)\}")


def fill(template: str, **values: object) -> str:
    """Put values into a prompt's `{slots}`. Other braces, and those in the values, stay."""
    return _SLOT.sub(lambda slot: str(values.get(slot[1], slot[0])), template)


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
            wanted, found = set(_SLOT.findall(defaults[name])), set(_SLOT.findall(template))
            problems += [f"{name} must hold {{{slot}}}" for slot in sorted(wanted - found)]
            problems += [f"{name} has nothing to put in {{{s}}}" for s in sorted(found - wanted)]
    refuse(str(path), problems)
    return {**defaults, **given}


def read_toml(path: Path, form: str) -> dict[str, Any]:
    """A TOML file's entries under lower-case names. `form` tells the user what it should hold."""
    try:
        return {name.lower(): value for name, value in tomllib.loads(read_text(path)).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path}: this is not valid TOML ({error}). Write {form}.") from error
