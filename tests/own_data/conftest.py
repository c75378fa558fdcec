"""Small files of each kind, as a reader might bring them."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_diabetes, load_digits

from trustbook.data.datasets import geonames
from trustbook.data.datasets.short_reviews import load_short_reviews


def reviews():
    return load_short_reviews(words=9, strength=1).head(240)


def pairs(path):
    table = reviews()
    good, bad = (table["text"][side] for side in (table["rating"] > 0, table["rating"] < 0))
    rows = [
        {
            "prompt": [{"role": "user", "content": f"How was film {i}?"}],
            "chosen": [{"role": "assistant", "content": a}],
            "rejected": [{"role": "assistant", "content": b}],
        }
        for i, (a, b) in enumerate(zip(good[:44], bad, strict=False))
    ]
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")


def rated(path):
    stars = reviews().assign(rating=lambda own: (3 + own["rating"] / 2).round(1))
    stars.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig")


def texts(path):
    load_short_reviews(words=40).head(150).to_csv(path)


def levelled(path):
    table = load_short_reviews(words=9).head(200)
    table.assign(level=np.searchsorted([0, 1.5], -table["rating"]))[["text", "level"]].to_csv(path)


def facts(path):
    cities = geonames.load_cities().drop_duplicates("country").head(7)
    table = cities.set_axis(["subject", "true"], axis=1).assign(
        new=np.roll(cities["country"], 1),
        prompt="The city of {} is in",
        paraphrase="You will find {} in",
        neighbour="The capital of " + cities["country"] + " is in",
    )
    table.to_json(path, orient="records")


def questions(path):
    countries = geonames.load_countries().head(60)
    asked = "Which continent is " + countries["country"] + " in?"
    pd.DataFrame({"Question": asked, "Answer": countries["continent"]}).to_csv(path, index=False)


def occupations(path):
    path.write_text("occupation\nactuary\nflorist\n", encoding="utf-8")


def table(path):
    patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"sex": "group"})
    patients.iloc[:, [0, 1, 2, 3, -1]].replace({"group": {1: "A", 2: "B"}}).to_csv(path)


def images(path, classes=3):
    digits = load_digits()
    for i, (pixels, digit) in enumerate(zip(digits.images, digits.target, strict=True)):
        if digit < 3 or classes == 2:
            (folder := path / f"chiffre {digit % classes}").mkdir(parents=True, exist_ok=True)
            Image.fromarray((15 * pixels).astype(np.uint8)).save(folder / f"{i}.png")


def two_kinds(path):
    images(path, classes=2)


def street(path):
    rng = np.random.default_rng(0)
    points = rng.uniform(-6, 6, (40_000, 4))
    points[:, 2] = np.where(points[:, 0] % 3 < 0.3, rng.uniform(0, 2, len(points)), 0)
    points[:, 2] += rng.normal(0, 0.02, len(points))
    points.astype("<f4").tofile(path)


def motions(path):
    rng, times = np.random.default_rng(0), np.linspace(0, 6, 20)[:, None]
    joint = "{} j {{ OFFSET 0 {} 0 CHANNELS 3 Zrotation Xrotation Yrotation "
    skeleton = joint.format("ROOT", 0) + 2 * joint.format("JOINT", 80) + "} } }"
    for speed, action in enumerate(["salué", "wave"], start=1):
        (path / action).mkdir(parents=True)
        for i in range(10):
            angles = 30 * np.sin(speed * times) + rng.normal(0, 5, (1, 9))
            text = f"HIERARCHY {skeleton}\nMOTION\nFrames: 20\nFrame Time: 0.1\n"
            text += " ".join(map(str, angles.ravel()))
            (path / action / f"{i}.bvh").write_text(text, encoding="utf-8")


def ball(path):
    points = np.random.default_rng(0).normal(size=(800, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    names = [*(f"float {own}" for own in "xyz"), "uchar red", "uchar green", "uchar blue"]
    header = ["ply", "format ascii 1.0", "element vertex 800", *(f"property {n}" for n in names)]
    rows = np.c_[40 * points + 7, 127 * (1 + points)]
    options = {"header": "\n".join([*header, "end_header"]), "comments": ""}
    np.savetxt(path, rows, ["%f"] * 3 + ["%d"] * 3, **options)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="données 1.csv"):
        if not isinstance(content, str | bytes):
            content, name = json.dumps(content), "données 1.json"
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """By name, such as `rated.csv`, in a folder with a space and an accent."""
    folder = tmp_path_factory.mktemp("mes données")

    def written(name):
        if not (path := folder / name).exists():
            globals()[path.stem](path)
        return path

    return written
