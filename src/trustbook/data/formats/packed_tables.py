"""Excel's workbooks and Parquet, whose size is checked before pandas unpacks them."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from trustbook.data.formats.headings import Wanted
from trustbook.data.formats.json_tables import record_rows
from trustbook.data.formats.reading import excerpt, listed
from trustbook.data.formats.rows import (
    HEADINGS_WITHIN,
    MOST_CELLS,
    MOST_UNPACKED_MEGABYTES,
    Rows,
    cell_of,
    find_headings,
    require_size,
    require_within,
    under_headings,
)
from trustbook.errors import UsageError

_UNPACKED = "MB, once unpacked,"
_BATCH = 256  # rows


def workbook_rows(path: Path, content: bytes, wanted: Wanted) -> Rows:
    """From the one sheet that has the required headings."""
    with _reading(path, "an Excel workbook"):
        unpacked = sum(own.file_size for own in zipfile.ZipFile(io.BytesIO(content)).infolist())
        require_within(path, unpacked / 1e6, MOST_UNPACKED_MEGABYTES, _UNPACKED)
        book = pd.ExcelFile(io.BytesIO(content), engine="openpyxl")
        found = {
            name: find_headings(_lines(book, name, HEADINGS_WITHIN), wanted)
            for name in book.sheet_names
        }
        name = max(found, key=lambda own: (found[own][0], bool(found[own][2])))
        if len(complete := [own for own in found if found[own][0] == len(wanted.required)]) > 1:
            raise UsageError(
                f"{path} has the table's headings in {listed(complete)}. Keep one sheet."
            )
        _require_small_sheet(path, book.book[name])
        lines = _lines(book, name)
    rows = under_headings(path, f"Excel's sheet {excerpt(name)}", lines, *found[name][1:], "")
    rows.skipped += [f"the sheet {excerpt(own)}" for own in found if own != name and found[own][2]]
    return rows


def parquet_rows(path: Path, content: bytes) -> Rows:
    with _reading(path, "Parquet"):
        from pyarrow.parquet import ParquetFile

        file, unpacked = ParquetFile(io.BytesIO(content)), 0
        require_size(path, file.metadata.num_rows, file.metadata.num_columns)
        for batch in file.iter_batches(_BATCH):  # its metadata counts a repeated text once
            unpacked += batch.nbytes
            require_within(path, unpacked / 1e6, MOST_UNPACKED_MEGABYTES, _UNPACKED)
        table = pd.read_parquet(io.BytesIO(content), dtype_backend="pyarrow")
        table = table.reset_index(drop=not any(table.index.names))
        columns = {str(name): cells.tolist() for name, cells in table.items()}
        records = (dict(zip(columns, x, strict=True)) for x in zip(*columns.values(), strict=True))
        rows = record_rows(path, "Parquet", dict(enumerate(records, start=1)))
    rows.headings = rows.headings or list(columns)
    return rows


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            yield
    except UsageError:
        raise
    except ImportError as error:
        raise UsageError(f"Reading {path} needs a library: pip install pyarrow openpyxl") from error
    except Exception as error:  # the libraries pass on whatever a damaged file sets off
        raise UsageError(f"Cannot read {path} as {kind}: {excerpt(str(error), 200)}.") from None


def _lines(book: pd.ExcelFile, sheet: str, most: int | None = None) -> list[list[str]]:
    table = book.parse(sheet, header=None, dtype=object, na_filter=False, nrows=most)
    return [list(map(cell_of, line)) for line in table.to_numpy()]


def _require_small_sheet(path: Path, sheet: Any) -> None:
    """pandas fills the whole rectangle, so one cell in a far corner could take all the memory."""
    sheet.reset_dimensions()
    width = 0
    for row, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
        width = max(width, len(cells))
        require_size(path, row, 0)
        require_within(path, row * width, MOST_CELLS, "cells, empty ones included,")
