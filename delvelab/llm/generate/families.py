"""Model families: pairs of a base model and its instruct twin, listed in a TOML file."""

import re
from dataclasses import dataclass
from pathlib import Path

from delvelab.errors import UserError, raise_if_problems
from delvelab.files.toml import read_toml


@dataclass(frozen=True)
class Family:
    """A name, and the two models as `--model` takes them."""

    name: str
    base: str
    instruct: str


def read_families(path: Path | str) -> list[Family]:
    """Read tables `[families.NAME]`, each with `base` and `instruct`."""
    form = '[families.NAME] tables, each with base = "MODEL" and instruct = "MODEL"'
    listed = read_toml(Path(path), form).get("families")
    if not listed or not isinstance(listed, dict):
        raise UserError(f"{path}: write {form}.")
    families: list[Family] = []
    problems = []
    for name, table in listed.items():
        models = {k.lower(): v for k, v in table.items()} if isinstance(table, dict) else {}
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            problems.append(f"{name!r} will name files: use letters, digits, '.', '-' and '_'")
        elif models.keys() != {"base", "instruct"}:
            problems.append(
                f"{name} must have base and instruct, and nothing else "
                '(a name with a dot needs quotation marks, as in [families."yi-1.5"])'
            )
        elif not all(re.match(r"(?:hf|openai):\S", str(spec)) for spec in models.values()):
            problems.append(f"{name}'s models must be hf:NAME_OR_FOLDER or openai:NAME")
        elif name.lower() in {family.name.lower() for family in families}:
            problems.append(f"{name} differs from another family's name only in letter case")
        else:
            families.append(Family(name, **models))
    raise_if_problems(str(path), problems)
    return families
