"""A folder of data and models, with which chapters run where there is no network."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from huggingface_hub import snapshot_download

from trustbook.data.cache import cache_folder, fetch
from trustbook.data.datasets.catalogue import DATASETS, Dataset
from trustbook.errors import TrustbookError
from trustbook.files import keeping_earlier
from trustbook.models.record import ModelRecord
from trustbook.notebook.chapter import REQUIRED_PROFILES, Chapter

MODELS = "models"
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]
Files = Mapping[Path, Path]  # from a place in the folder to the file that belongs there


def needs(chapters: Sequence[Chapter]) -> dict[str, Callable[[], Files]]:
    """What `smoke` and `book` read, by name, with the way to fetch each."""
    numbers = {chapter.number for chapter in chapters}
    datasets = [own for own in DATASETS if numbers & {*own.book, *own.packaged}]
    results = (chapter.published(own) for chapter in chapters for own in REQUIRED_PROFILES)
    models = [model for result in results if result for model in result.models]
    return {
        **{dataset.title: partial(_dataset_files, dataset) for dataset in datasets},
        **{model.name: partial(_model_files, model) for model in models},
    }


def copy_into(folder: Path, files: Files) -> None:
    """As plain files and never links, so that the folder can be zipped or put on any disk."""
    with keeping_earlier(folder) as earlier:
        for place, file in files.items():
            try:
                earlier.replace(place, file.read_bytes())
            except OSError as error:
                raise TrustbookError(f"Cannot write {folder / place}: {error.strerror}.") from error


def _dataset_files(dataset: Dataset) -> Files:
    places = [f"{source.name}/{source.filename}" for source in dataset.sources]
    if dataset.load is None:
        return dict(zip(map(Path, places), map(fetch, dataset.sources), strict=True))
    dataset.load()
    return _stored(filter(None, [*places, dataset.other_form]))


def _stored(patterns: Iterable[str]) -> Files:
    """TRUSTBOOK_DATA's copy wins over the cache's, as it does when a chapter runs."""
    provided = Path(os.environ.get("TRUSTBOOK_DATA") or cache_folder()).expanduser()
    return {
        file.relative_to(root): file
        for pattern in patterns
        for root in (cache_folder(), provided)
        for file in root.glob(pattern)
    }


def _model_files(model: ModelRecord) -> Files:
    try:
        fetched = snapshot_download(
            model.name, revision=model.revision, allow_patterns=_MODEL_FILES, ignore_patterns="*/*"
        )
    except Exception as error:  # the Hub's client passes on whatever its HTTP library raises
        raise TrustbookError(f"Could not download {model.name}: {error}") from error
    snapshot = Path(fetched)
    place = Path(MODELS, *snapshot.parts[-3:])  # laid out like the Hub's cache
    return {place / file.name: file for file in snapshot.iterdir() if file.is_file()}
