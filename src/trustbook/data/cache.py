"""Fetching a source once, checked against its checksum, safely beside other runs."""

import os
import subprocess
import sys
import time
from http import HTTPStatus
from pathlib import Path

import pooch
import requests
from filelock import FileLock
from tqdm import tqdm
from unearth import PackageFinder

from trustbook.data.sources import Downloaded, Packaged
from trustbook.errors import TrustbookError

WAITS_WHEN_LIMITED = (5, 20, 60)  # seconds. A class that starts together can meet a rate limit.


class DataError(TrustbookError):
    """A dataset could not be had, or is not the pinned one."""


def cache_folder() -> Path:
    return Path(os.environ.get("TRUSTBOOK_CACHE") or pooch.os_cache("trustbook")).expanduser()


def fetch(source: Packaged | Downloaded) -> Path:
    """The source's file: from TRUSTBOOK_DATA, else from the cache, else downloaded into it."""
    if provided := _provided(source):
        return provided
    path = cache_folder() / source.name / source.filename
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{path.name}.lock")):
            if not (path.is_file() and pooch.file_hash(str(path)) == source.sha256):
                _download(source, path)
    except OSError as error:
        raise DataError(
            f"Cannot write to the cache at {path.parent}: {error.strerror}. "
            "Set TRUSTBOOK_CACHE to another folder."
        ) from error
    return path


def _provided(source: Packaged | Downloaded) -> Path | None:
    if not (setting := os.environ.get("TRUSTBOOK_DATA")):
        return None
    folder = Path(setting).expanduser()
    if not folder.is_dir():
        raise DataError(f"TRUSTBOOK_DATA is set to {folder}, which is not a folder.")
    path = folder / source.name / source.filename
    if not path.is_file():
        return None
    if pooch.file_hash(str(path)) != source.sha256:
        raise DataError(
            f"{path} is not the pinned file: its checksum should be {source.sha256}. "
            "Replace it, or remove it to have it downloaded."
        )
    return path


def _download(source: Packaged | Downloaded, path: Path) -> None:
    url = source.url if isinstance(source, Downloaded) else _find_distribution(source)
    pooch.get_logger().setLevel("WARNING")
    # Plain tqdm: pooch's own bar would leave a widget in the notebook.
    size = source.megabytes * 1e6
    with tqdm(total=size, desc=f"Downloading {source.name}", unit="B", unit_scale=True) as bar:
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=60)
        for wait in (*WAITS_WHEN_LIMITED, None):
            try:
                pooch.retrieve(url, source.sha256, path.name, path.parent, downloader=downloader)
                return
            except (requests.RequestException, ValueError) as error:
                if wait is None or not _is_rate_limit(error):
                    raise _failure(source, _cause(error)) from error
                bar.write(f"The server is busy. Trying again in {wait} s.", file=sys.stderr)
                time.sleep(wait)


def _is_rate_limit(error: Exception) -> bool:
    response = getattr(error, "response", None)
    return response is not None and response.status_code == HTTPStatus.TOO_MANY_REQUESTS


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        advice = ", so wait a few minutes" if _is_rate_limit(error) else ""
        return f"the server answered {status} {error.response.reason}{advice}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection was cut off before the file ended"
    if isinstance(error, requests.RequestException):
        return f"the server could not be reached ({type(error).__name__})"
    return (
        "what arrived has the wrong checksum, as when a file is cut off or a proxy sends "
        "an HTML page in its place"
    )


def _failure(source: Packaged | Downloaded, cause: str) -> DataError:
    other_data = ", or run with data=packaged" if isinstance(source, Downloaded) else ""
    return DataError(
        f"Could not download {source.filename}: {cause}. Try again, or put the file at "
        f"{source.name}/{source.filename} in a folder named by TRUSTBOOK_DATA{other_data}."
    )


def _find_distribution(source: Packaged) -> str:
    finder = PackageFinder(index_urls=_pip_index(), ignore_compatibility=True)
    try:
        links = [package.link for package in finder.find_matches(source.requirement)]
    except Exception as error:  # unearth passes on whatever its HTTP client raises
        cause = f"the package index could not be reached ({type(error).__name__})"
        raise _failure(source, cause) from error
    for link in links:
        if link.filename == source.filename:
            return link.url_without_fragment
    raise _failure(source, f"the package index refused, or does not list {source.requirement}")


def _pip_index() -> list[str]:
    """The index that pip is set to use, so that data arrives wherever packages do."""
    if url := os.environ.get("PIP_INDEX_URL"):
        return [url]
    command = [sys.executable, "-m", "pip", "config", "get", "global.index-url"]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()
