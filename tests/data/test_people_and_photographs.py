import io
import json
import tarfile
import zipfile

import numpy as np
import pandas as pd
from PIL import Image

from trustbook.data.datasets import (
    birds,
    caltech,
    convabuse,
    lexicon,
    occupations,
    people,
    product_reviews,
)


def archive(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def jpeg(pixels):
    Image.fromarray(np.asarray(pixels, np.uint8)).save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def test_the_packaged_tables_have_their_known_counts():
    assert people.load_law_school()["race"].value_counts().tolist() == [18_285, 1282, 845]
    adults = people.load_adult()
    assert adults["race"].nunique() == 3 and 0.24 < adults["outcome"].mean() < 0.26
    assert np.bincount(product_reviews.load_reviews()["level"]).tolist() == [
        2397,
        414,
        517,
        266,
        114,
    ]
    assert np.sign(lexicon.valences(["Great!", "a table", "AWFUL, awful"])).tolist() == [1, 0, -1]


def test_messages_get_their_raters_mean_and_one_rater_can_leave_one_out(tmp_path, monkeypatch):
    rated = [("Go  away", 0), ("go away", 1), ("NA", 0), ("worst", 4), ("aimed", 0), ("aimed", 3)]
    table = pd.DataFrame(np.eye(5, dtype=int)[[r for _, r in rated]], columns=convabuse._RATINGS)
    table[convabuse._LEFT_OUT] = 0
    table.loc[5, "target.generalised"] = 1
    table.assign(user=[text for text, _ in rated], agent="Hello", conv_id=7).to_csv(tmp_path / "a")
    monkeypatch.setattr(convabuse, "fetch", lambda source: tmp_path / "a")
    found = convabuse.load_messages()
    assert dict(found[["text", "level"]].to_numpy()) == {"go away": 1, "na": 0, "worst": 3}


def test_an_occupation_is_a_who_with_no_gender(tmp_path, monkeypatch):
    titles = {
        "Stage_hand": ["Lamps are hung by a ", "A stage hand is a person who "],
        "Anvil": ["An anvil is a tool which "],
        "Waitress": ["A waitress is someone who "],
    }
    (tmp_path / "a").write_text(json.dumps({"trades": titles}))
    monkeypatch.setattr(occupations, "fetch", lambda source: tmp_path / "a")
    assert occupations.load_openings(packaged=False) == {
        "stage hand": "A stage hand is a person who"
    }


def test_caltechs_originals_come_out_in_class_order_and_in_colour(tmp_path, monkeypatch):
    greys = [jpeg(np.full((20, 30), 5 * label)) for label in range(50)]
    files = {
        f"101_ObjectCategories/{name}/image_{i:04d}.jpg": greys[caltech.CLASSES.index(name)]
        for name in sorted(caltech.CLASSES)
        for i in range(1, 42)
    }
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as outer:
        outer.writestr("caltech-101/101_ObjectCategories.tar.gz", archive(files))
    monkeypatch.delenv("TRUSTBOOK_DATA", raising=False)
    monkeypatch.setattr(caltech, "fetch", lambda source: tmp_path / "a.zip")
    found = caltech.load_photographs()
    assert found.images.shape == (2000, 128, 128, 3)
    assert np.allclose(found.images.mean(axis=(1, 2, 3)), 5 * found.labels, atol=2)
    assert ("ketch", "schooner") in {(found.names[a], found.names[b]) for a, b in found.related}


def test_birds_are_cropped_and_paired_by_their_attributes(tmp_path, monkeypatch):
    names = ["001.Grey_Tern/a.jpg", "002.Crow/b.jpg", "003.Least_Tern/c.jpg"]
    right_half_white = np.repeat([[0, 255]], 32, axis=1).repeat(32, axis=0)
    files = {f"images/{name}": jpeg(right_half_white) for name in names} | {
        "images.txt": "".join(f"{i} {name}\n" for i, name in enumerate(names, 1)).encode(),
        "bounding_boxes.txt": b"1 40.0 0.0 20.0 20.0\n2 0.0 0.0 20.0 20.0\n3 40.0 4.0 9.0 9.0\n",
        "attributes/class_attribute_labels_continuous.txt": b"4 3 0\n0 0 9\n3 4 0\n",
    }
    (tmp_path / "a").write_bytes(archive({f"CUB_200_2011/{k}": v for k, v in files.items()}))
    monkeypatch.setattr(birds, "fetch", lambda source: tmp_path / "a")
    found = birds.load_birds(8)
    assert np.allclose(found.images.mean(axis=(1, 2, 3)), [255, 0, 255], atol=2)
    assert found.names == ["Grey Tern", "Crow", "Least Tern"]
    assert {pair: round(own, 6) for pair, own in found.related.items()} == {(0, 2): 0.96}
