"""Write settings as a study.toml, with each setting's help as its comment."""

from collections.abc import Iterator
from typing import Any, get_args

import tomlkit
from pydantic import BaseModel

from delvelab.study.settings.model import StudySettings

REPEATED_TABLES: dict[str, type[BaseModel]] = {
    name: get_args(StudySettings.model_fields[name].annotation)[0]
    for name in ("criterion", "arm", "questionnaire")
}


def settings_text(settings: StudySettings) -> str:
    """Return the text of a study.toml that reads back as these settings."""
    lines = list(_values(settings))
    for name, field in StudySettings.model_fields.items():
        value = getattr(settings, name)
        if isinstance(value, BaseModel):
            lines += [f"# {field.description}", f"[{name}]", "", *_values(value)]
        elif name in REPEATED_TABLES:
            lines += [f"# {field.description}", *_tables(name, value), ""]
    return "\n".join(lines)


def _values(section: BaseModel) -> Iterator[str]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if name not in REPEATED_TABLES and not isinstance(value, BaseModel):
            example = (field.examples or [""])[0]
            line = f"# {_line(name, example)}" if value is None else _line(name, value)
            yield from (f"# {field.description}", line, "")


def _tables(name: str, tables: tuple[BaseModel, ...]) -> Iterator[str]:
    """Yield the help of a repeated table, then its entries, or else an example to uncomment."""
    fields = REPEATED_TABLES[name].model_fields
    yield from (f"#   {key}: {field.description}" for key, field in fields.items())
    for table in tables:
        given = table.model_dump(exclude_defaults=True, mode="json")
        yield from ("", f"[[{name}]]", *(_line(*setting) for setting in given.items()))
    examples = [_line(key, field.examples[0]) for key, field in fields.items() if field.examples]
    if examples and not tables:
        yield from (f"# {line}" for line in (f"[[{name}]]", *examples))


def _line(name: str, value: Any) -> str:
    return tomlkit.dumps({name: value}).rstrip("\n")
