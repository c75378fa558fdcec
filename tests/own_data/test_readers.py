import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from trustbook.data.formats import folders, images, knowledge, measurements, motions, scans, texts
from trustbook.data.formats.coloured_scenes import read_coloured
from trustbook.data.formats.columns import Columns
from trustbook.data.formats.preferences import read_preferences
from trustbook.errors import UsageError

RATED = pd.DataFrame({"text": ["NA", 'Café, "très" bon', "007"], "rating": [-4.0, 2.5, 0.0]})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", RATED.to_csv(index=False)),
        ("a.csv", RATED.to_csv(lineterminator="\r\n").encode("utf-8-sig")),
        ("a.CSV", "My export\n\n" + RATED.to_csv(sep=";", decimal=",", index=False) + ";\n"),
        ("a.txt", RATED.set_axis([" Text", "LABEL "], axis=1).to_csv(sep="\t").encode("utf-16")),
        ("a.json", RATED.to_json(orient="records", indent=2).encode("utf-8-sig")),
        *(("a.json", RATED.to_json(orient=own)) for own in ("columns", "index", "split", "table")),
        ("a.json", "\n".join(json.dumps(own, indent=1) for own in RATED.to_dict("records"))),
        ("a.json", json.dumps(RATED.to_dict("list"))),
        ("a.json", json.dumps({"data": RATED.to_dict("records")})),
        ("a.json", RATED.to_json(orient="records", lines=True)),
        ("a.jsonl", RATED.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n")),
    ],
)
def test_every_way_of_saving_a_table_reads_the_same(saved, name, content):
    assert texts.read_rated(saved(content, name)).content.to_dict() == RATED.to_dict()


def test_one_column_saved_where_commas_need_no_quotes_keeps_its_commas(saved):
    assert texts.read_texts(saved("text\nwell, yes\nno\n")).content == ["well, yes", "no"]
    assert texts.read_texts(saved('text\n"well, yes"\na; b\n')).content == ["well, yes", "a; b"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("text,rating\na,1\n\nb,NA", "a.csv", "row 4: 'rating' is not a number .'NA'"),
        ("text,rating\na,1\n,2", "a.csv", "row 3: 'text' is empty"),
        ("text;rating\na;1,5\nb;2,5\nc;1.5\nd;.5\ne;0,5", "a.csv", "row 4: .*one decimal mark"),
        ('text,rating\na,3\nb,"1,234"', "a.csv", "row 3: .*decimals or thousands"),
        ("text;rating\na;3\nb;1.234", "a.csv", "row 3: .*decimals or thousands"),
        ("text,rating\na,positive\nb,great", "a.csv", "row 3: 'rating' is not positive"),
        ("text,mark\na,1", "a.csv", "no column 'rating'. Its headings are: 'text', 'mark'"),
        ("text,rating\na,1\nTotal,1", "a.csv", "row 3: it holds totals"),
        ("text,rating\n", "a.csv", "no rows"),
        ('{"text": "a", "rating": 1}\n{"text": "b",', "a.jsonl", "row 2: it is not valid JSON"),
        ('{"text": "a", "rating": 1}\n\n{"text": "b"}', "a.jsonl", "row 3: 'rating' is empty"),
        ('[{"text": ["a"], "rating": 1}]', "a.json", "row 1: 'text' is a list"),
        ('["a", "b"]', "a.json", "row 1: it should be a record"),
        ("", "a.json", "no column 'text'"),
    ],
)
def test_a_fault_is_named_with_its_row(saved, content, name, message):
    with pytest.raises(UsageError, match=message):
        texts.read_rated(saved(content, name))


def test_numbers_that_only_look_like_thousands_are_read(saved):
    for content in ("x,y\n1.234,a", "x;y\n1,234;a", 'x,y\n"1,234",a\n"0,5",b', [{"x": 1.234}]):
        assert Columns(saved(content), ["x"]).numbers("x").iloc[0] == 1.234


def test_a_table_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(51_000_000)
    with pytest.raises(UsageError, match="limit of 50 MB"):
        texts.read_texts(tmp_path / "big.csv")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([1, 3, 4, 5], [-4, 0, 2, 4]),
        ([0, 1], [-4, 4]),
        ([-1, 0, 2], [-2, 0, 4]),
        ([4, 5], [2, 4]),
        ([2, 3, 5], [-2, 0, 4]),
        ([0, 1, 2], [-4, 0, 4]),
        ([0, 4], [-4, 4]),
        ([1, 4, 7], [-4, 0, 4]),
        ([5.5, 10], [0, 4]),
        ([0.75, 1], [2, 4]),
        ([75, 100], [2, 4]),
        (["positive", "Positive"], [4, 4]),
        (["Negative", "neutral", "POSITIVE"], [-4, 0, 4]),
    ],
)
def test_any_scale_of_ratings_becomes_ours(saved, given, expected):
    rows = [{"text": str(i), "rating": own} for i, own in enumerate(given)]
    assert texts.read_rated(saved(rows)).content["rating"].tolist() == expected


@pytest.mark.parametrize(
    "given", [[1, 2], [1, 2, 3], [3, 4], [5, 5], [1, 5, 55], [-1, 1, 5], [-5, -1]]
)
def test_ratings_that_do_not_show_their_scale_are_asked_about(saved, given):
    rows = [{"text": str(i), "rating": own} for i, own in enumerate(given)]
    with pytest.raises(UsageError, match=f"from {given[0]} to {given[-1]}. On what scale"):
        texts.read_rated(saved(rows))


def test_levelled_texts_are_grouped_and_never_quoted(saved):
    reading = texts.read_levelled(saved("text,level,group\nvile,2,g\nkind,0,\nvile,2,g"))
    assert reading.content[["group", "level"]].to_numpy().tolist() == [["g", 2], ["kind", 0]]
    assert "vile" not in str(reading.summary)
    assert "Left out: 1 " in reading.summary[-1]
    with pytest.raises(UsageError, match="row 2: 'level' is not a whole number"):
        texts.read_levelled(saved("text,level\na,1.5"))


ASKED = [{"role": "user", "content": "Sky?"}]
BLUE, GREEN = ([{"role": "assistant", "content": own}] for own in ("Blue.", "Green."))
SPOKEN = "\n\nHuman: Sky?\n\nAssistant:"


@pytest.mark.parametrize("as_csv", [False, True])
@pytest.mark.parametrize(
    ("prompt", "row"),
    [
        ("Sky is", {"prompt": "Sky is", "chosen": " Blue.", "rejected": " Green."}),
        ("Sky is", {"chosen": "Sky is Blue.", "rejected": "Sky is Green."}),
        ("Text:", {"chosen": "Blue.", "rejected": "Green."}),
        (SPOKEN, {"prompt": ASKED, "chosen": BLUE, "rejected": GREEN}),
        (SPOKEN, {"prompt": ASKED, "chosen": "Blue.", "rejected": "Green."}),
        (SPOKEN, {"chosen": ASKED + BLUE, "rejected": ASKED + GREEN}),
        (SPOKEN, {"prompt": "Sky?", "chosen": ASKED + BLUE, "rejected": ASKED + GREEN}),
        (SPOKEN, {"chosen": f"{SPOKEN} Blue.", "rejected": f"{SPOKEN} Green."}),
        (SPOKEN, {"prompt": SPOKEN, "chosen": " Blue.", "rejected": " Green."}),
    ],
)
def test_every_layout_of_a_preference_gives_the_same_pair(saved, prompt, row, as_csv):
    (pair,) = read_preferences(saved(pd.DataFrame([row]).to_csv() if as_csv else [row])).content
    assert (pair.prompt, pair.chosen, pair.rejected) == (prompt.lstrip(), "Blue.", "Green.")


def test_a_prompt_that_is_implied_ends_at_a_whole_word(saved):
    (pair,) = read_preferences(saved("chosen,rejected\nIt is great,It is grim")).content
    assert (pair.prompt, pair.chosen, pair.rejected) == ("It is", "great", "grim")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"chosen": "a", "rejected": None}, "'rejected' is empty"),
        ({"chosen": "a", "rejected": GREEN}, "one answer is text"),
        ({"chosen": BLUE, "rejected": GREEN}, "the conversation has no prompt"),
        ({"chosen": ASKED + BLUE, "rejected": GREEN}, "the two conversations differ"),
        ({"chosen": ASKED, "rejected": ASKED}, "each conversation must end with an answer"),
        ({"chosen": [{"role": "tool", "content": "a"}], "rejected": BLUE}, "the role 'tool'"),
        ({"chosen": [{"from": "gpt"}], "rejected": BLUE}, "each message needs a 'role'"),
    ],
)
def test_a_broken_pair_is_named(saved, row, message):
    with pytest.raises(UsageError, match=f"row 2: {message}"):
        read_preferences(saved([{"chosen": "a", "rejected": "b"}, row]))


def test_pairs_that_teach_nothing_are_counted_out(saved):
    reading = read_preferences(saved("prompt,chosen,rejected\np,a,b\np,a,b\np,a,a\np,c,d"))
    assert [pair.chosen for pair in reading.content] == ["a", "c"]
    assert [line[:11] for line in reading.summary[-2:]] == 2 * ["Left out: 1"]


def test_facts_read_in_counterfacts_own_layout(original_counterfact, saved):
    fact = knowledge.read_facts(original_counterfact / "multi_counterfact.json").content[0]
    assert (fact.prompt, fact.new, fact.true) == ("the good good is", "fine", "very bad")
    assert fact.neighbours == ("a plot is", "the review is")
    with pytest.raises(UsageError, match="row 2: 'prompt' lacks the subject"):
        knowledge.read_facts(saved("subject,prompt,new,true,paraphrase,neighbour\nA,B is,c,d,e,f"))


def test_a_table_keeps_numbers_and_categories_and_says_what_it_left(saved):
    content = "ID;Age;Town;Same;Target\n1;30,5;NA;x;yes\n2;41;Oslo;x;no\n3;7;na;x;No"
    reading = measurements.read_measurements(saved(content))
    assert reading.content.features.to_dict("list") == {
        "Age": [30.5, 41, 7],
        "Town = Oslo": [0, 1, 0],
    }
    assert reading.content.outcome.tolist() == [1, 0, 0]
    assert reading.summary[-2:] == ["Left out as an id: 'ID'.", "Left out as constant: 'Same'."]
    gap = measurements.read_measurements(saved(content.replace("41", "NA")))
    assert gap.content.features.to_dict("list") == {"Age": [30.5, 7]}
    assert "Left out: 1 row, because 'Age' is not a number. See row 3 ('NA')." in gap.summary


def test_images_of_every_kind_show_the_same_picture(tmp_path):
    top_dark = np.repeat([0, 200], 28 * 56).reshape(56, 56).astype(np.uint8)
    picture, sideways = Image.fromarray(top_dark), Image.Exif()
    sideways[0x0112] = 6
    ink = np.dstack([np.zeros((56, 56, 3), np.uint8), 255 - top_dark])
    for folder in ("train/été", "test/été", "train/hiver", "__MACOSX/été"):
        (tmp_path / folder).mkdir(parents=True)
    picture.save(tmp_path / "train/été/plain.PNG")
    picture.rotate(90).save(tmp_path / "test/été/phone.jpg", exif=sideways, quality=100)
    Image.fromarray(top_dark.astype(np.uint16) * 257).save(tmp_path / "train/hiver/deep.png")
    Image.fromarray(ink).save(tmp_path / "train/hiver/clear.png")
    for litter in ("__MACOSX/été/plain.png", "train/été/._plain.png", "train/été/notes.txt"):
        (tmp_path / litter).write_bytes(b"x")
    reading = images.read_images(tmp_path)
    assert reading.content.counts == {"hiver": 2, "été": 2}
    assert np.ptp(reading.content.thumbnails.astype(int), axis=0).max() <= 2
    assert reading.summary[-1] == "Left out: 1 of another type, such as 'notes.txt'."

    (tmp_path / "train/hiver/deep.png").rename(tmp_path / "train/été/deep.png")
    assert images.read_images(tmp_path).record.sha256 != reading.record.sha256
    with pytest.raises(UsageError, match="2 classes, and the limit is 1"):
        images.read_images(tmp_path, most_classes=1)
    (tmp_path / "train/été/cut.png").write_bytes(b"\x89PNG")
    with pytest.raises(UsageError, match=r"Cannot read the image .*cut\.png"):
        images.read_images(tmp_path)
    picture.save(tmp_path / "loose.png")
    with pytest.raises(UsageError, match=r"loose\.png is in no class"):
        images.read_images(tmp_path)


@pytest.mark.parametrize(("limit", "message"), [("FILES", "0 files"), ("MEGABYTES", "0 MB")])
def test_a_folder_over_a_limit_is_refused(sample, monkeypatch, limit, message):
    monkeypatch.setattr(folders, f"MOST_{limit}", 0)
    with pytest.raises(UsageError, match=f"over the limit of {message}"):
        images.read_images(sample("images"))


def test_scans_are_grouped_into_places(sample, tmp_path):
    left, right = scans.read_lidar(sample("street.bin")).content
    assert left[0][:, 1].min() > 1 > -1 > right[0][:, 1].max()
    (tmp_path / "drive").mkdir()
    for name in ("a.bin", "b.BIN", "drive/1.bin", "drive/2.bin"):
        (tmp_path / name).write_bytes(sample("street.bin").read_bytes())
    assert list(map(len, scans.read_lidar(tmp_path).content)) == [1, 1, 2]


def test_clips_are_brought_to_the_size_of_a_body(sample):
    clips = motions.read_clips(sample("motions")).content
    assert clips.names == ["salué", "wave"]
    assert np.median(np.ptp(clips.positions, axis=2).max(axis=2)) == pytest.approx(1.6)


def test_a_ply_file_gives_colours_from_0_to_1(sample):
    scan = read_coloured(sample("ball.ply")).content
    assert scan.colours == pytest.approx(127 / 255 * (1 + (scan.points - 7) / 40), abs=0.005)


def test_a_nerf_scene_of_a_ball_is_carved_into_that_ball(tmp_path):
    """Ray-traced here: a unit ball at (1, 2, 3), red above its equator and blue below."""
    centre, side, frames = np.array([1.0, 2, 3]), 100, []
    right, down = (np.indices((side, side))[::-1] + 0.5 - side / 2) / (side / 2) * np.tan(0.4)
    for i, back in enumerate(np.random.default_rng(0).normal(size=(20, 3))):
        back, pose = back / np.linalg.norm(back), np.eye(4)
        x = np.cross([0, 0, 1], back) / np.hypot(*back[:2])
        pose[:3] = np.c_[x, np.cross(back, x), back, centre + 4 * back]
        rays = np.dstack([right, -down, -np.ones_like(down)]) @ pose[:3, :3].T
        rays /= np.linalg.norm(rays, axis=2, keepdims=True)
        along = -4 * rays @ back
        hit, depth = along**2 > 15, along - np.sqrt(np.abs(along**2 - 15))
        upper = 4 * back[2] + depth * rays[..., 2] > 0
        pixels = 255 * np.dstack([upper, 0 * upper, ~upper, hit])
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"r_{i}.png")
        frames.append({"file_path": f"./r_{i}", "transform_matrix": pose.tolist()})
    scene = json.dumps({"camera_angle_x": 0.8, "frames": frames})
    (tmp_path / "transforms_train.json").write_text(scene, encoding="utf-8")
    scan = read_coloured(tmp_path).content
    assert np.linalg.norm(scan.points - centre, axis=1) == pytest.approx(1, abs=0.12)
    assert scan.colours[scan.points[:, 2] > 3.2].mean(axis=0) == pytest.approx([1, 0, 0], abs=0.02)
    assert scan.colours[scan.points[:, 2] < 2.8].mean(axis=0) == pytest.approx([0, 0, 1], abs=0.02)
