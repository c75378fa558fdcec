from types import SimpleNamespace

import pytest

from trustbook.errors import TrustbookError
from trustbook.running import rotation
from trustbook.running.verification import OutOfTime


def test_verify_passes_on_its_settings_and_reports_a_failure(toy, trustbook):
    toy.replace_notebook(
        2,
        "import os; profile, result_file = 'smoke', 'result.json'\n"
        "assert os.environ['TRUSTBOOK_STRICT'] == '1'\n"
        "assert os.environ['TRUSTBOOK_PROFILE'] == 'smoke'",
    )
    passed, failed, absent = (
        trustbook("verify", "2", "--profile", profile, **toy.variables)
        for profile in ("smoke", "book", "full")
    )
    assert (passed.returncode, failed.returncode, absent.returncode) == (0, 1, 1)
    assert "did not reproduce" in failed.stderr
    assert "no published full result" in absent.stderr


def chapter(name, stale=False, seconds=1, seeds=1):
    experiment = SimpleNamespace(seconds=seconds, seeds=range(seeds))
    published = SimpleNamespace(seconds=seconds, experiments={"only": experiment})
    return SimpleNamespace(
        name=name, parallel_seeds=(), is_stale=lambda: stale, published=lambda profile: published
    )


@pytest.mark.parametrize(("turn", "order"), [(0, "cabd"), (1, "cbda"), (7, "cdab")])
def test_stale_chapters_come_first_and_the_rest_rotate(turn, order):
    candidates = [chapter(name, stale=name == "c") for name in "abcd"]
    assert "".join(c.name for c in rotation.in_order(candidates, turn)) == order


def test_running_out_of_time_is_reported_and_only_a_difference_fails(monkeypatch, capsys):
    def verify(chapter, profile, timeout):
        raise {"slow": OutOfTime, "wrong": TrustbookError}[chapter.name](chapter.name)

    monkeypatch.setattr(rotation, "verify_chapter", verify)
    candidates = [chapter("long", seconds=600), chapter("slow"), chapter("wrong")]
    assert rotation.verify_within(candidates, minutes=5, turn=0) == ["wrong"]
    assert capsys.readouterr().out.count("not verified") == 2


def test_a_chapter_that_is_too_long_is_verified_on_one_seed(monkeypatch, capsys):
    monkeypatch.setattr(rotation, "verify_chapter", pytest.fail)
    monkeypatch.setattr(rotation, "verify_first_seed", lambda *_, **__: None)
    assert rotation.verify_within([chapter("long", seconds=600, seeds=5)], minutes=5, turn=0) == []
    assert "long: verified at book, on one seed" in capsys.readouterr().out


def test_one_seed_agrees_until_a_bug_is_planted(toy, trustbook):
    def verify():
        return trustbook("verify", "10", "--profile", "smoke", "--one-seed", **toy.variables)

    assert verify().returncode == 0
    experiments = "src/trustbook/papers/certified_unlearning/experiments.py"
    toy.edit(experiments, "(seed", "(seed + 7 * (seed == 100)")
    failed = verify()
    assert failed.returncode == 1 and "differs from the published smoke run" in failed.stderr
