"""Parameters that mean the same to a kernel in another folder."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from trustbook.measuring.parameters import PUBLISHED, RERUN, ChapterConfig

_NEVER_PATHS = {"device", "genre", "results"}


def portable(config: ChapterConfig, given: Iterable[str]) -> dict[str, Any]:
    """The profile and the given parameters, typed, with each folder's path made absolute."""
    values = config.model_dump(mode="json", include={"profile", *given})
    for name, value in values.items():
        annotation = type(config).model_fields[name].annotation
        if value and name not in _NEVER_PATHS and _is_free_text(annotation):
            values[name] = list(map(_named, value)) if isinstance(value, list) else _named(value)
    if config.resume_dir:  # it need not exist yet
        values["resume_dir"] = _absolute(config.resume_dir)
    if config.results not in (RERUN, PUBLISHED):
        values["results"] = _absolute(config.results)
    return values


def _is_free_text(annotation: Any) -> bool:
    return annotation is str or any(map(_is_free_text, get_args(annotation)))


def _named(model_or_folder: str) -> str:
    folder = _absolute(model_or_folder)
    return folder if os.path.isdir(folder) else model_or_folder  # noqa: PTH112 (never raises)


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().resolve())
