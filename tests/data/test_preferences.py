import gzip

import pytest

from trustbook.data.cache import DataError
from trustbook.data.datasets import preferences
from trustbook.data.datasets.preferences import HELPFUL_DIALOGUES, ULTRAFEEDBACK, load_preferences
from trustbook.data.datasets.short_reviews import load_short_reviews

DATASETS = [HELPFUL_DIALOGUES, ULTRAFEEDBACK, preferences.SKYWORK, preferences.HARMLESS_DIALOGUES]
OPENING = "\n\nHuman: Café?\n\nAssistant: Yes.\n\nHuman: NA\n\nAssistant:"


def messages(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(texts)]


def test_both_layouts_give_the_same_pair(provide_dataset):
    provide_dataset(HELPFUL_DIALOGUES, [{"chosen": f"{OPENING} 12", "rejected": f"{OPENING} no"}])
    sides = {"chosen": "12", "rejected": "no"}
    provide_dataset(
        ULTRAFEEDBACK, [{k: messages("Café?", "Yes.", "NA", v) for k, v in sides.items()}]
    )
    (first,), (second,) = (load_preferences(d)[0] for d in (HELPFUL_DIALOGUES, ULTRAFEEDBACK))
    assert first == second
    assert (first.prompt, first.chosen, first.rejected) == (OPENING.lstrip(), "12", "no")


@pytest.mark.parametrize("dataset", DATASETS, ids=lambda d: d.name)
def test_another_layout_is_told_its_missing_column(provide_dataset, dataset):
    provide_dataset(dataset, [{"chosen": "a", "worse": "b"}])
    with pytest.raises(DataError, match=r"no column 'rejected'\. Its columns are: chosen, worse"):
        load_preferences(dataset)


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("a bare answer", "row 1: .* should each hold a conversation"),
        ([{"role": "user", "text": "a"}], "row 1: a message has no field 'content'"),
        ([{"role": "tool", "content": "a"}, *messages("b", "c")], "unknown role 'tool'"),
        (messages("question", "the same answer"), "no two conversations that differ"),
    ],
)
def test_bad_rows_are_named(provide_dataset, side, message):
    provide_dataset(ULTRAFEEDBACK, [{"chosen": side, "rejected": side}])
    with pytest.raises(DataError, match=message):
        load_preferences(ULTRAFEEDBACK)


def test_a_prompt_is_kept_once_and_a_row_that_compares_nothing_is_dropped(provide_dataset):
    rows = [("q", "a", "q", "b"), ("q", "c", "q", "d"), ("r", "a", "s", "b"), ("t", "", "t", "b")]
    provide_dataset(
        ULTRAFEEDBACK, [{"chosen": messages(*r[:2]), "rejected": messages(*r[2:])} for r in rows]
    )
    assert [pair.turns for pair in load_preferences(ULTRAFEEDBACK)[0]] == [(("user", "q"),)]


def test_a_file_saved_on_windows_reads_the_same_and_has_another_checksum(provide_dataset):
    path = provide_dataset(HELPFUL_DIALOGUES)
    clean, record = load_preferences(HELPFUL_DIALOGUES)
    text = gzip.decompress(path.read_bytes()).decode().replace("\n", "\r\n") + "\r\n"
    path.write_bytes(gzip.compress(text.encode("utf-8-sig")))
    again, other = load_preferences(HELPFUL_DIALOGUES)
    assert again == clean and other.sha256 != record.sha256


@pytest.mark.parametrize("dataset", DATASETS[:2], ids=lambda d: d.name)
def test_a_file_that_was_cut_short_is_named(provide_dataset, dataset):
    path = provide_dataset(dataset)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(DataError, match=f"Cannot read .*{path.name}"):
        load_preferences(dataset)


def test_a_failed_download_gives_its_cause_and_a_way_round(provide_dataset, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(preferences, "snapshot_download", refuse)
    with pytest.raises(DataError, match=r"no route\n.*data=packaged"):
        load_preferences(ULTRAFEEDBACK)


def test_short_reviews_are_distinct_short_and_strong():
    table = load_short_reviews(words=10, strength=0.8)
    assert len(table) > 1500 and table["text"].is_unique
    assert table["text"].str.split().str.len().between(4, 10).all()
    assert table["rating"].abs().min() >= 0.8
