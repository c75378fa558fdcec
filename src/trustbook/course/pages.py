"""Filling in the templates."""

from typing import Any

import jinja2

from trustbook.course.written import without_embedded_files

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("trustbook.course"),
    autoescape=jinja2.select_autoescape(),
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["short"] = lambda mark: "–" if mark is None else f"{mark:g}"
_TEMPLATES.filters["readable"] = without_embedded_files


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)
