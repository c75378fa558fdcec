"""No verdict comes from a run that could not have shown the effect."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from trustbook.evidence.judging import rejudged
from trustbook.papers import chapters, find_chapter

HUGE, TINY = 1e9, 1e-9
# For each chapter: the run, and the claims whose experiments it leaves as they were.
RUNS = {
    1: ({"data": "noise", "text_lr": HUGE}, {"smooth-transition", "own-points-help"}),
    2: ({"lr": HUGE, "task_lr": HUGE}, set()),
    3: ({"model": "llama", "lr": HUGE, "lookup_lr": HUGE}, set()),
    4: ({"lr": HUGE, "soft_lr": HUGE, "toy_lr": TINY, "small_lr": TINY}, set()),
    5: ({"lr": HUGE, "dpo_lr": HUGE, "bandit_steps": 1}, {"both-types"}),
    6: ({"model": "gated t5", "test_pairs": 40, "pretraining_steps": 1, "sum_questions": 9}, set()),
    7: ({"data": "arbitrary_pairs", "model": "gpt2"}, set()),
    8: ({"target_lr": TINY}, set()),
    9: ({"lr": HUGE}, set()),
    10: ({"data": "noise", "alpha": HUGE}, set()),
    11: ({"lr": HUGE, "text_lr": HUGE}, set()),
    12: ({"lr": HUGE}, set()),
    14: ({"lr": HUGE, "review_lr": HUGE}, set()),
    15: ({"steps": 1}, set()),
    16: ({"data": "ten_noises"}, set()),
    17: (dict.fromkeys(["lr", "cross_entropy_lr", "regression_lr"], HUGE), {"sites-disperse"}),
    18: ({"data": "trembling"}, set()),
    19: ({"lr": HUGE}, set()),
}
METHODS = {
    1: ["oracle", "imperfect verifier", "verifier"],
    2: ["syre", "small anchor"],
    3: ["p-RoPE", "0.5-RoPE", "queries", "keys"],
    4: ["soft", "hard"],
    5: ["POWER-DL"],
    6: ["Con-J"],
    8: ["AlphaEdit"],
    9: ["adaptive contrastive", "capped weight"],
    10: ["Algorithm 2"],
    11: ["GD", "NGD", "GA", "EUk", "CFk", "NegGrad+", "SCRUB", "SSD"],
    14: ["multi-task", "generated", "kept", "hard, with the committee", "levels 1 to 4"],
    15: ["EXOC", "EXOC, other γ", "EXOC, fast", "EXOC, fast, tied to Y", "EXOC, one-hot"],
    16: ["QPM"],
    17: ["ConcreTizer", "ConcreTizer, small β", "occupancy, end to end"],
    18: ["TASAR", "TASAR as coded", "heads only"],
    19: ["SecureGS", "stronger RDO", "slowing only", "pruned at random", "its own anchors"],
}
IN_BOOK = [own for own in chapters() if own.in_book]


def noise(folder, rng, images=2400, classes=2):
    for i in range(images):
        (folder / str(i % classes)).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(256, size=(28, 28), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / str(i % classes) / f"{i}.png")
    return folder


def ten_noises(folder, rng):
    return noise(folder, rng, images=120, classes=10)


def arbitrary_pairs(folder, rng):
    def text():
        return " ".join(rng.choice(["one", "two", "red", "blue", "cat", "dog", "sun", "sea"], 6))

    rows = ({"prompt": f"Say {i}.", "chosen": text(), "rejected": text()} for i in range(900))
    (file := folder / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return file


def trembling(folder, rng):
    """Its two classes differ only in their names, which Matplotlib could take for mathematics."""
    joint = "{} j {{ OFFSET 0 {} 0 CHANNELS 3 Zrotation Xrotation Yrotation "
    skeleton = joint.format("ROOT", 0) + 2 * joint.format("JOINT", 80) + "} } }"
    for i in range(300):
        (action := folder / ["pay $^$ 5", "get $_$ 6"][i % 2]).mkdir(exist_ok=True)
        angles = " ".join(map(str, rng.normal(0, 20, 20 * 9).round(1)))
        text = f"HIERARCHY {skeleton}\nMOTION\nFrames: 20\nFrame Time: 0.1\n{angles}"
        (action / f"{i}.bvh").write_text(text)
    return folder


def empirical(claims):
    return [own for own in claims if own.kind == "empirical"]


@pytest.mark.any_worker
@pytest.mark.parametrize("number", RUNS, ids=lambda own: find_chapter(str(own)).name)
def test_a_run_that_cannot_learn_ends_and_decides_nothing(
    open_notebook, tiny_models, tmp_path, number
):
    settings, unaffected = RUNS[number]
    if data := settings.get("data"):
        settings = settings | {"data": str(globals()[data](tmp_path, np.random.default_rng(0)))}
    if model := settings.get("model"):
        settings = settings | {"model": tiny_models[model]}
    notebook = open_notebook(str(number), n_seeds=1, **settings)
    assert not re.findall(r".{0,60}\b(?:nan|inf)\b", notebook.run_as_a_reader())
    claims = [c for c in empirical(notebook.names["run"].result().claims) if c.id not in unaffected]
    assert [own.id for own in claims if own.verdict != "untested"] == []
    assert all(own.note and "has not been run" not in own.note for own in claims)


@pytest.mark.parametrize("chapter", IN_BOOK, ids=lambda own: own.name)
def test_every_empirical_claim_has_a_precondition(chapter):
    assert all(own.precondition for own in empirical(chapter.module("claims").CLAIMS))


@pytest.mark.parametrize("number", METHODS, ids=lambda own: find_chapter(str(own)).name)
def test_a_method_that_diverges_is_not_excused_by_a_precondition(number):
    chapter = find_chapter(str(number))
    record, claims = chapter.published("book"), empirical(chapter.module("claims").CLAIMS)
    settings = {"gamma", "beta", "noise", "bias", "signal", "m", "epsilon", "factor", "offset"}
    broken = record.model_copy(deep=True)
    for row in (row for rows in broken.rows.values() for row in rows):
        if row.get("arm") in METHODS[number]:
            outcomes = [k for k, x in row.items() if isinstance(x, float) and k not in settings]
            row |= dict.fromkeys(set(outcomes) - {"depth", "sid"})
    assert broken.rows != record.rows
    only_guards = [replace(own, measure=lambda rows: {"": [0]}) for own in claims]
    before, after = (
        {own.id for own in rejudged(result, only_guards).claims if own.verdict == "untested"}
        for result in (record, broken)
    )
    assert after == before
