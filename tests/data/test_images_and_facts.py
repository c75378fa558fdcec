import gzip
import hashlib
import io
import json
import tarfile

import numpy as np
import pytest

from trustbook.data.cache import DataError
from trustbook.data.datasets import counterfact, fashion, geonames, housing


def test_fashion_is_known_by_its_content_however_it_was_compressed(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTBOOK_DATA", str(tmp_path))
    (folder := tmp_path / "fashion-mnist").mkdir()
    arrays = {fashion.IMAGES: np.full((2, 28, 28), 51), fashion.LABELS: np.array([7, 3])}
    for source, array in arrays.items():
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        content = header + array.astype(np.uint8).tobytes()
        monkeypatch.setitem(fashion.CONTENTS, source, hashlib.sha256(content).hexdigest())
        (folder / source.filename).write_bytes(gzip.compress(content, compresslevel=1))
    images = fashion.load_images(packaged=False)
    assert images.labels.tolist() == [7, 3] and np.allclose(images.images, 0.2)
    labels = folder / fashion.LABELS.filename
    for damaged in (labels.read_bytes()[:-9], b"<html>", gzip.compress(b"other")):
        labels.write_bytes(damaged)
        with pytest.raises(DataError, match="not the pinned file"):
            fashion.load_images(packaged=False)


def test_the_continent_and_the_country_whose_code_is_na_are_not_read_as_missing():
    countries = geonames.load_countries().set_index("country")
    assert countries.loc["Canada", "continent"] == "North America"
    assert countries.loc["Namibia", "iso"] == "NA"
    assert geonames.load_cities().set_index("city").loc["Windhoek", "country"] == "Namibia"


def test_the_housing_tables_last_column_is_the_value(tmp_path, monkeypatch):
    rows = b"-122.2,37.8,41,880,129,322,126,8.3,452600\n-122.1,37.9,21,70,11,24,13,7.2,358500\n"
    member = tarfile.TarInfo("CaliforniaHousing/cal_housing.data")
    member.size = len(rows)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO(rows))
    monkeypatch.setattr(housing, "fetch", lambda source: tmp_path / "a.tgz")
    x, y = housing.load_housing()
    assert x.shape == (2, 8) and y.tolist() == [4.526, 3.585]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_original_counterfact_layout(original_counterfact, encoding):
    path = original_counterfact / "multi_counterfact.json"
    path.write_text(path.read_text("utf-8"), encoding)
    facts, records = counterfact.load_original(original_counterfact)
    assert (facts[0].prompt, facts[0].new, facts[0].true) == (
        "the {} is",
        "fine",
        "very bad",
    )
    assert facts[0].references == ("a fine film", "the plot is fine")
    assert len(facts[0].neighbours) == 2 and len(records) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ("<html>", "not a JSON list"),
        ('{"a": 1}', "not a JSON list"),
        (json.dumps([{"prompt": "flat"}]), "no field 'requested_rewrite'"),
    ],
)
def test_a_wrong_counterfact_file_is_named(original_counterfact, content, message):
    path = original_counterfact / "multi_counterfact.json"
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(DataError, match=message) as error:
        counterfact.load_original(original_counterfact)
    assert path.name in str(error.value)
