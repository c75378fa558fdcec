"""For CI: verify chapters at `book` until time is up, stale ones first and the rest in turn."""

import argparse
import sys
import time
from collections.abc import Sequence

from trustbook.errors import TrustbookError
from trustbook.evidence.result import Result
from trustbook.notebook.chapter import Chapter
from trustbook.papers import chapters
from trustbook.running.verification import OutOfTime, verify_chapter, verify_first_seed


def in_order(candidates: Sequence[Chapter], turn: int) -> list[Chapter]:
    first = turn % len(candidates)
    return sorted([*candidates[first:], *candidates[:first]], key=lambda c: not c.is_stale())


def first_seed_seconds(chapter: Chapter, published: Result) -> float:
    """Seeds that were published two at a time each took twice their share."""
    return sum(
        how.seconds / len(how.seeds) * (2 if name in chapter.parallel_seeds else 1)
        for name, how in published.experiments.items()
    )


def verify_within(candidates: Sequence[Chapter], minutes: float, turn: int) -> list[str]:
    """Returns the chapters that failed. One that there is no time for is reported, not failed."""
    deadline, failed = time.monotonic() + 60 * minutes, []
    for chapter in in_order(candidates, turn):
        published, left = chapter.published("book"), deadline - time.monotonic()
        if published is None or first_seed_seconds(chapter, published) > left:
            reason = "no time left" if published else "not published"
            print(f"{chapter.name}: not verified, {reason}", flush=True)
            continue
        try:
            whole = published.seconds <= left
            (verify_chapter if whole else verify_first_seed)(chapter, "book", timeout=left)
            print(f"{chapter.name}: verified at book{'' if whole else ', on one seed'}", flush=True)
        except OutOfTime:
            print(f"{chapter.name}: not verified, time ran out", flush=True)
        except TrustbookError as error:
            print(error, flush=True)
            failed.append(chapter.name)
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--turn", type=int, required=True, help="any number that changes per run")
    options = parser.parse_args()
    sys.exit(1 if verify_within(chapters(), options.minutes, options.turn) else 0)
