"""Workbooks and Parquet, and the limits on every kind of table."""

import json
import tracemalloc

import openpyxl
import pandas as pd
import pytest

from trustbook.data.formats import packed_tables
from trustbook.data.formats.columns import Columns
from trustbook.data.formats.preferences import read_preferences
from trustbook.data.formats.tables import read_table
from trustbook.errors import UsageError

TABLE = pd.DataFrame({"Text": ["NA", "007", "Żółć\nand more"], "x": [1.234, -2, 58.859]})


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, startrow=2)
    return path


def test_a_workbook_is_read_from_the_sheet_with_the_headings(tmp_path):
    path = workbook(tmp_path / "a.xlsx", notes=TABLE[["x"]], data=TABLE)
    table = Columns(path, ["text", "x"])
    assert table.text("text").to_dict() == dict(enumerate(TABLE["Text"], start=4))
    assert table.numbers("x").tolist() == TABLE["x"].tolist()
    assert table.report()[0] == "Read as Excel's sheet 'data'."
    assert "the sheet 'notes'" in table.report()[1]
    with pytest.raises(UsageError, match="headings in 'notes', 'data'"):
        read_table(path, ["x"])


def test_parquet_keeps_its_index_gaps_and_conversations(tmp_path):
    pytest.importorskip("pyarrow")
    TABLE.assign(n=pd.array([1, None, 3])).set_index("Text").to_parquet(tmp_path / "a.parquet")
    table = Columns(tmp_path / "a.parquet", ["text", "x"])
    assert table.text("text").tolist() == TABLE["Text"].tolist()
    assert table.numbers("x").tolist() == TABLE["x"].tolist()
    assert table.cells["n"].tolist() == ["1", "", "3"]
    asked = {"role": "user", "content": "Pie?"}
    row = {own: [asked, {"role": "assistant", "content": own}] for own in ("chosen", "rejected")}
    pd.DataFrame([row]).to_parquet(tmp_path / "b.parquet")
    (pair,) = read_preferences(tmp_path / "b.parquet").content
    assert (pair.turns, pair.chosen) == ((("user", "Pie?"),), "chosen")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_a_packed_file_that_is_cut_short_or_too_large_is_refused(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"a{suffix}"
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    (TABLE.to_excel if suffix == ".xlsx" else TABLE.to_parquet)(path)
    monkeypatch.setattr(packed_tables, "MOST_UNPACKED_MEGABYTES", 0)
    with pytest.raises(UsageError, match="limit of 0 MB, once unpacked"):
        read_table(path, ["text"])
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UsageError, match="Cannot read"):
        read_table(path, ["text"])


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.XLS"])
def test_an_archive_or_another_spreadsheet_is_refused_with_what_to_do(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x1f\x8b")
    with pytest.raises(UsageError, match=r"unpack .* or save it as \.xlsx or CSV"):
        read_table(tmp_path / name, ["text"])


def test_a_cell_in_a_workbooks_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD100000"] = "text", "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UsageError, match="limit of 10,000,000 cells"):
        read_table(tmp_path / "a.xlsx", ["text"])


def test_empty_headings_to_a_spreadsheets_edge_take_no_memory(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y" + "," * 16_382 + "\n1,2" * 500)
    read_table(path, ["x"])  # so that what chardet loads is not counted
    tracemalloc.start()
    shape, peak = read_table(path, ["x"]).shape, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shape == (500, 2) and peak < 10e6


NAMES = ["x", *(f"c{i}" for i in range(1_000))]
OVER_A_LIMIT = {
    "wide.csv": (",".join(NAMES) + "\n1", "1,000 columns"),
    "long.csv": ("x" + "\n" * 2_000_001, "2,000,000 rows"),
    "sparse.csv": (",".join(NAMES[:-1]) + "\n1" * 10_001, "10,000,000 cells"),
    "columns.json": (json.dumps({name: [1] for name in NAMES}), "1,000 columns"),
    "new keys.jsonl": ("\n".join(json.dumps({name: 1}) for name in NAMES), "1,000 columns"),
    "deep.json": ('{"x":' * 21 + "1" + "}" * 21, "20 levels"),
    "deeper.jsonl": ('{"x": 1}\n' + "[" * 200_000, "20 levels"),
}


@pytest.mark.parametrize("name", OVER_A_LIMIT)
def test_a_file_over_a_limit_is_refused_by_naming_it(tmp_path, name):
    content, limit = OVER_A_LIMIT[name]
    (tmp_path / name).write_text(content)
    with pytest.raises(UsageError, match=f"over the limit of {limit}"):
        read_table(tmp_path / name, ["x"])
