"""Facts to edit: CounterFact, as a flattened sample or in its original layout."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pooch

from trustbook.data.cache import DataError, fetch
from trustbook.data.github import raw_url
from trustbook.data.record import DataRecord
from trustbook.data.sources import Downloaded

SAMPLE = Downloaded(
    name="counterfact",
    filename="counterfact_3k.json",
    url=raw_url(
        "WanliYoung/FT4Editing",
        "0e341e211230cb32ab6990cf88784f3021141e1a",
        "data/counterfact/counterfact_3k.json",
    ),
    sha256="a34303165e89e5898a51646e6d17a21da924d815be086a1933bcd54a91e96076",
    megabytes=1.2,
    licence="MIT",
    credit="Meng, Bau, Andonian and Belinkov (2022), sampled by Yang et al.",
)
ORIGINALS = "https://memit.baulab.info/data/dsets/"
T = TypeVar("T")


@dataclass(frozen=True)
class Fact:
    """`prompt` holds `subject` or `{}` for it, and is to go on with `new` in place of `true`."""

    subject: str
    prompt: str
    new: str
    true: str = ""
    paraphrases: tuple[str, ...] = ()
    neighbours: tuple[str, ...] = ()  # prompts about other subjects, whose answer is `true` too
    openings: tuple[str, ...] = ()  # prompts for free text about the subject
    references: tuple[str, ...] = ()  # real texts about subjects whose answer is `new`


def load_sample() -> list[Fact]:
    return [
        Fact(
            subject=row["subject"],
            prompt=row["prompt"],
            new=row["target_new"],
            true=row["ground_truth"],
            paraphrases=(row["rephrase_prompt"],),
            neighbours=(row["locality_prompt"],),
        )
        for row in json.loads(fetch(SAMPLE).read_bytes())
    ]


def load_original(folder: Path) -> tuple[list[Fact], tuple[DataRecord, ...]]:
    """From files that the reader has fetched, since we could confirm no checksum for them."""

    def snippets(row: Any) -> tuple[tuple[str, str], tuple[str, ...]]:
        return (row["relation_id"], row["target_id"]), tuple(s["text"] for s in row["samples"])

    def fact(row: Any) -> Fact:
        edit = row["requested_rewrite"]
        return Fact(
            subject=edit["subject"],
            prompt=edit["prompt"],
            new=edit["target_new"]["str"],
            true=edit["target_true"]["str"],
            paraphrases=tuple(row["paraphrase_prompts"]),
            neighbours=tuple(row["neighborhood_prompts"]),
            openings=tuple(row["generation_prompts"]),
            references=texts.get((edit["relation_id"], edit["target_new"]["id"]), ()),
        )

    paths = [folder / "multi_counterfact.json", folder / "attribute_snippets.json"]
    texts: dict[tuple[str, str], tuple[str, ...]] = {}
    for key, own in _read(paths[1], snippets):
        texts[key] = texts.get(key, ()) + own
    facts = _read(paths[0], fact)
    return facts, tuple(DataRecord(name=p.name, sha256=pooch.file_hash(str(p))) for p in paths)


def _read(path: Path, convert: Callable[[Any], T]) -> list[T]:
    advice = f"Fetch it from {ORIGINALS}{path.name}"
    try:
        return [convert(row) for row in json.loads(path.read_bytes())]
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. {advice}") from error
    except KeyError as error:
        raise DataError(f"A record in {path} has no field {error}. {advice}") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is not a JSON list of records: {error}. {advice}") from error
