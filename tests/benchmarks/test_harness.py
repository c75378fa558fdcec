"""The harness's logic, on a clock that only the sides move."""

import math

import pytest

from benchmarks.harness import Pair, SelfTimed, measure, peer
from trustbook.errors import TrustbookError


class Bench:
    def __init__(self):
        self.now, self.calls = 0.0, []

    def side(self, name, seconds, result=1.0):
        """Its calls take `seconds` in turn, the check's first."""
        costs = iter(seconds)

        def call():
            self.calls.append(name)
            self.now += next(costs)
            return result

        return call

    def measure(self, ours, baseline, rounds=None, **more):
        settings = {"work": "adding", "against": "counting", "target": 2, "rounds": 3}
        agreement = {"difference": lambda a, b: abs(a - b), "tolerance": 0.1}
        pair = Pair(ours=ours, baseline=baseline, **settings, **agreement, **more)
        return measure(pair, rounds, clock=lambda: self.now)


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # slow once torch is imported
    return Bench()


def test_sides_take_turns_to_go_first_and_the_check_is_not_timed(bench):
    timings = bench.measure(
        bench.side("a", [99, 2, 4, 2]), bench.side("b", [99, 8, 12, 40]), units=2
    )
    assert "".join(bench.calls) == "ab" + "ab" + "ba" + "ab"
    assert (timings.ours, timings.baseline) == ([1, 2, 1], [4, 6, 20])
    assert (timings.ratios, timings.ratio) == ([4, 3, 20], 4)


@pytest.mark.parametrize("wrong", [1.2, math.nan, math.inf])
def test_unequal_results_are_never_timed(bench, wrong):
    with pytest.raises(TrustbookError, match=r"adding.*not timed"):
        bench.measure(bench.side("a", [1], wrong), bench.side("b", [1]))
    assert bench.calls == ["a", "b"]


def test_stand_ins_are_checked_and_the_sides_are_timed(bench):
    checked = (bench.side("x", [1], 5.0), bench.side("y", [1], 5.05))
    timings = bench.measure(bench.side("a", [1], 0), bench.side("b", [3]), 1, checked=checked)
    assert "".join(bench.calls) == "xyab"
    assert (timings.ratios, timings.difference) == ([3], pytest.approx(0.05))


def test_a_side_that_times_itself_is_not_charged_for_its_set_up(bench):
    baseline = bench.side("b", [50, 50], SelfTimed(1.0, seconds=3))
    assert bench.measure(bench.side("a", [1, 1]), baseline, rounds=1).baseline == [3]


def test_a_missing_peer_names_the_extra():
    with pytest.raises(TrustbookError, match="`bench` extra"):
        peer("no_such_peer")
