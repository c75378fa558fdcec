"""What must be true of any table, for the parsers that are ours."""

import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustbook.data.formats import knowledge, measurements, numerals, preferences, texts
from trustbook.data.formats.rating_scales import scale_of
from trustbook.data.formats.tables import load_table, read_table
from trustbook.errors import UsageError

CELLS = st.text('ab1 é日",;|\t\n{}[]\\', min_size=1, max_size=8).map(str.strip).filter(bool)
ROWS = st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


@given(
    ROWS, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans()
)
def test_any_csv_file_gives_back_its_cells(saved, rows, delimiter, ending, quoted, titled):
    text, quoting = io.StringIO(), csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([*titled * [["My, own; title"], []], ["First", "second"], *rows])
    table = read_table(saved("a.csv", text.getvalue()), ["first", "second"])
    assert table.to_numpy().tolist() == rows
    assert table.index[0] == 2 + 2 * titled


@given(ROWS, st.sampled_from(["records", "columns", "index", "split", "table", "lines"]))
def test_any_layout_of_json_gives_back_its_cells(saved, rows, layout):
    layout = {"orient": "records", "lines": True} if layout == "lines" else {"orient": layout}
    text = pd.DataFrame(rows, columns=["first", "second"]).to_json(**layout)
    table = read_table(saved("a.json", text), ["first", "second"])
    assert table[["first", "second"]].to_numpy().tolist() == rows


@given(
    st.lists(st.sampled_from(["a,b", '"a,b', 'a,"b', '"a"b,c', "a,b,c"]), min_size=1, max_size=60)
)
def test_every_line_of_a_damaged_csv_file_is_read_or_counted(saved, lines):
    table = load_table(saved("a.csv", "\n".join(["x,y", *lines])), ["x"])
    assert list(table.cells.index) == list(range(2, len(lines) + 2))
    assert table.faults.keys() >= {row for row, own in enumerate(lines, start=2) if own != "a,b"}


@settings(max_examples=200)
@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
)
def test_a_column_of_numbers_is_read_right_or_refused(numbers, decimals, marks):
    values = [own / 10**decimals for own in numbers]
    style = str.maketrans(dict(zip(",.", marks, strict=True)))
    column = [f"{own:,.{decimals}f}".translate(style) for own in values]
    try:
        mark = numerals.decimal_mark(column, lambda mark: mark != marks[1])
    except numerals.AmbiguousNumber:
        assert decimals == 0 and all(abs(own) < 10**6 for own in values)
    else:
        assert [numerals.value_of(own, mark) for own in column] == values


@given(st.sets(st.integers(1, 5), min_size=1))
def test_whichever_stars_a_file_has_three_is_neutral_or_it_is_refused(stars):
    assert scale_of(pd.Series(list(stars))) in (None, (1, 5))


READERS = {
    texts.read_texts: ["text"],
    texts.read_rated: ["text", "rating"],
    texts.read_levelled: ["text", "level", "group"],
    knowledge.read_questions: ["question", "answer", "topic"],
    knowledge.read_openings: ["occupation", "opening"],
    knowledge.read_facts: ["subject", "prompt", "new", "true", "paraphrase", "neighbour"],
    measurements.read_measurements: ["outcome", "x"],
    preferences.read_preferences: ["prompt", "chosen", "rejected"],
}
AWKWARD = ["", "{}", "a b", "1,234", "1e999", "NA", "Total", "\ud83d", "['a", '[{"role": 1}]']
SCALARS = st.sampled_from([*AWKWARD, "user", "assistant", None, True, 0, 1, 5, 2.5, float("inf")])
VALUES = SCALARS | st.recursive(
    SCALARS,
    lambda own: (
        st.lists(own, max_size=2) | st.dictionaries(st.sampled_from(["role", "content"]), own)
    ),
    max_leaves=4,
)


def reads_or_refuses(read, path):
    try:
        said = read(path).summary
    except UsageError as error:
        said = [str(error)]
        assert path.name in said[0]
    assert "\n".join(said).encode()  # so it can be printed and saved


@pytest.mark.parametrize("read", READERS, ids=lambda own: own.__name__)
@given(st.data())
def test_any_records_are_read_or_refused_with_a_message(saved, read, data):
    record = st.fixed_dictionaries(dict.fromkeys(READERS[read], VALUES), optional={"z": VALUES})
    content = data.draw(st.lists(record, max_size=5) | record | VALUES)
    reads_or_refuses(read, saved("a.json", json.dumps(content)))


@given(st.sampled_from(["a.csv", "a.jsonl", "a.xlsx"]), st.binary(max_size=6), st.integers(0, 60))
def test_any_damage_is_read_or_refused_with_a_message(saved, name, damage, place):
    table = pd.DataFrame({"text": ["é, a", "b", "c"], "rating": [1, 5, 2]})
    whole = (
        table.to_csv() if name == "a.csv" else table.to_json(orient="records", lines=True)
    ).encode()
    reads_or_refuses(texts.read_rated, saved(name, whole[:place] + damage + whole[place + 1 :]))
