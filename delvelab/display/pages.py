"""Where templates and static files are, and how a self-contained page is rendered from them."""

from pathlib import Path

import jinja2

from delvelab.display.direction import isolated, isolated_html

# A wheel carries both folders inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parents[1]
_HOME = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = _HOME / "templates"
STATIC = _HOME / "static"

_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader([TEMPLATES, STATIC]),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.filters |= {"isolated": isolated, "isolated_html": isolated_html}


def render(template: str, **values: object) -> str:
    """Render a template, which may `include` static files. Values are escaped in `.html` ones."""
    return _environment.get_template(template).render(**values)
