import json

import numpy as np
import pytest

from trustbook.errors import TrustbookError
from trustbook.evidence.result import Result


def test_the_file_is_strict_json_and_opens_again(make_result, tmp_path):
    path = tmp_path / "new folder" / "result.json"
    rows = {"e": [{"x": np.nan, "y": np.inf, "text": "NA é"}]}
    make_result(rows=rows, figures={"f": {"s": [1, np.nan]}}).save(path)
    assert json.loads(path.read_bytes(), parse_constant=pytest.fail)["format"] == 1
    opened = Result.load(path)
    assert opened.rows == {"e": [{"x": None, "y": None, "text": "NA é"}]}
    assert opened.figures == {"f": {"s": [1, None]}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_on_windows_reads_the_same(make_result, tmp_path, encoding):
    result, path = make_result(), tmp_path / "result.json"
    path.write_text(result.model_dump_json(indent=1), encoding=encoding, newline="\r\n")
    assert Result.load(path) == result


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 2}', "Upgrade trustbook"),
        ("[]", "states no format"),
        ('{"format": 1}', "damaged"),
        ('{"format": 1, "cha', "Cannot read"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "result.json").write_text(content)
    with pytest.raises(TrustbookError, match=message):
        Result.load(tmp_path / "result.json")
