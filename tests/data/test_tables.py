import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustbook.data.formats.tables import number, read_table, table_bytes
from trustbook.errors import UsageError

CLEAN = 'name,id\n"Öst, Åsa",007\nNA,2\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        "name|id\nÖst, Åsa|007\nNA|2".encode(),
        'sep=,\nname, id\n "Öst, Åsa", "007"\nNA, 2'.encode(),
        CLEAN.replace("\n", "\r").encode(),
        "Name\tID\r\nÖst, Åsa\t007\r\nNA\t2".encode("utf-16"),
        "Class list;;\n\n NAME ; Id;\nÖst, Åsa;007 ;\n;;\nNA;2;\n".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    (tmp_path / "table.csv").write_bytes(saved)
    table = read_table(tmp_path / "table.csv", ["name", "id"])
    assert table.to_numpy().tolist() == [["Öst, Åsa", "007"], ["NA", "2"]]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"name\nAsa", "no column 'id'"),
        (b"name,id,ID\nAsa,1,2", "two columns named 'id'"),
        (b"name,id\nAsa,1\nOst, Bo,2", "row 3: a cell is under no heading"),
        (b'name,id\n"Asa,1\nBo,2\nCy,3', "row 2: its quotes do not pair up"),
        (b"PK\3\4\0\0\0", "not text"),
        (b"", "no column"),
    ],
)
def test_a_fault_is_named(tmp_path, saved, message):
    (tmp_path / "table.csv").write_bytes(saved)
    with pytest.raises(UsageError, match=message):
        read_table(tmp_path / "table.csv", ["name", "id"])


@given(st.text('=+-@",;\nab é', min_size=1).map(str.strip).filter(bool))
def test_text_comes_back_and_is_never_a_formula(tmp_path_factory, text):
    file = tmp_path_factory.mktemp("table") / "table.csv"
    file.write_bytes(table_bytes(["text"], [{"text": text}]))
    assert read_table(file, ["text"])["text"].tolist() == [text]
    assert file.read_text(encoding="utf-8-sig").split("\n")[1].lstrip('"')[:1] not in tuple("=+-@")


@pytest.mark.parametrize("text", ["−4.5", "nörth,−4.5", "naïve", "€5", "“so”", "日本", "ß", "Ñ"])
def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "table.csv").write_text(f"a;b;c\nnörth;1234.5;{text}\n", encoding="utf-8")
    assert read_table(tmp_path / "table.csv", ["c"])["c"].tolist() == [text]


def test_numbers_take_either_decimal_mark():
    assert [number(text, "here") for text in ("2.5", "2,5", "−1")] == [2.5, 2.5, -1]
    with pytest.raises(UsageError, match="here: 'nan' is not a number"):
        number("nan", "here")
