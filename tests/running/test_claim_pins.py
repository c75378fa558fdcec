"""What may happen to a published claim: measured again after a correction, or retired."""

import re
import shutil
from dataclasses import replace

import pytest

from trustbook.errors import TrustbookError
from trustbook.evidence.judging import rejudged
from trustbook.notebook.chapter import REPLICATION, Chapter
from trustbook.papers import find_chapter
from trustbook.running.claim_pins import require_pinned_claims, retire_dropped_claims
from trustbook.site.scoreboard import scoreboard

ID = "escapes-collapse"


@pytest.fixture
def chapter(tmp_path, monkeypatch):
    """Chapter 02, on a copy of its records and of its list of claims."""
    found = find_chapter("syre")
    shutil.copytree(found.folder / "published", tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(Chapter, "published_file", lambda _, run: tmp_path / f"{run}.json")
    monkeypatch.setattr(found.module("claims"), "CLAIMS", list(found.module("claims").CLAIMS))
    return found


def take(chapter):
    claims = chapter.module("claims").CLAIMS
    return claims.pop([own.id for own in claims].index(ID))


def test_a_measure_changes_only_with_seeds_that_nobody_has_seen(chapter, monkeypatch):
    claim, claims = take(chapter), chapter.module("claims").CLAIMS
    claims.append(replace(claim, measure=lambda rows: {"new": rows["a new column"]}))
    with pytest.raises(TrustbookError, match="measure of escapes-collapse has changed"):
        require_pinned_claims(chapter, [claim.experiment])

    experiment = getattr(chapter.module("experiments"), claim.experiment)
    monkeypatch.setitem(vars(experiment), "seed_shift", 7000)
    require_pinned_claims(chapter, [claim.experiment])
    with pytest.raises(TrustbookError, match="has changed"):
        require_pinned_claims(chapter)

    claims[-1] = replace(claim, threshold=claim.threshold - 1)
    with pytest.raises(TrustbookError, match="threshold of escapes-collapse"):
        require_pinned_claims(chapter, [claim.experiment])


def test_a_dropped_claim_keeps_both_its_verdicts_and_its_link(chapter, monkeypatch):
    runs, module = ("book", REPLICATION), chapter.module("claims")
    last = [next(c for c in chapter.published(run).claims if c.id == ID) for run in runs]
    claim = take(chapter)
    with pytest.raises(TrustbookError, match="are gone: escapes-collapse"):
        retire_dropped_claims(chapter)

    monkeypatch.setattr(module, "RETIRED", {ID: "Its <b>control</b> is gone."}, raising=False)
    retire_dropped_claims(chapter)
    for run in runs:
        rejudged(chapter.published(run), module.CLAIMS).save(chapter.published_file(run))
    retire_dropped_claims(chapter)
    kept = chapter.retired_claims()[ID]
    assert [kept.first, kept.second] == last

    text = scoreboard([chapter])
    counts = map(int, re.findall(r"(\d+) claims", text.partition("\n")[0]))
    assert sum(counts) == len(module.CLAIMS) and "Retired claims (1)" in text
    (row,) = (line for line in text.splitlines() if f'id="syre--{ID}"' in line)
    assert f"verdict-{last[0].verdict}" in row and "control" in row and "<b>" not in row

    module.CLAIMS.append(claim)
    with pytest.raises(TrustbookError, match="cannot be used again"):
        retire_dropped_claims(chapter)
