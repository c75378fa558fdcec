import multiprocessing
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from trustbook.measuring import parallel_seeds
from trustbook.measuring.experiment import Outcome
from trustbook.measuring.parallel_seeds import ParallelSeeds
from trustbook.measuring.seeds import run_seeds

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or torch.cuda.is_available(), reason="seeds run in turn here"
)


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    torch.ones(10**6).exp()  # starts OpenMP's threads, which a careless fork would wait for
    yield
    assert torch.get_num_threads() == 2 and not multiprocessing.active_children()
    torch.set_num_threads(before)


def train(prepared, seed, *, scale=1):
    x = torch.randn(400, 400, generator=torch.Generator().manual_seed(seed), requires_grad=True)
    (x @ x).tanh().sum().backward()
    row = {"value": scale * x.grad.sum().item(), "threads": torch.get_num_threads()}
    return Outcome([row | {"process": os.getpid()}], {"seed": np.array(seed)})


def measured(experiment, seeds, **method):
    return run_seeds(ParallelSeeds(experiment, seeds), None, seeds, method)


@pytest.mark.parametrize(("threads", "here"), [(2, [3, 5, 7]), (3, [3, 6])])
def test_the_rows_are_those_of_one_thread_in_order(threads, here):
    torch.set_num_threads(1)
    serial = run_seeds(train, None, range(3, 9), {"scale": 2})
    torch.set_num_threads(threads)
    found = measured(train, range(3, 9), scale=2)
    torch.set_num_threads(2)
    assert found.rows.drop(columns="process").equals(serial.rows.drop(columns="process"))
    assert found.rows["seed"][found.rows["process"] == os.getpid()].tolist() == here
    assert found.exhibits == {"seed": 3}


@pytest.mark.parametrize(("done", "here"), [(0, [0, 2]), (1, [1, 3]), (2, [2]), (4, [4])])
def test_a_last_seed_joins_the_round_before_and_keeps_to_one_thread(done, here):
    experiment = ParallelSeeds(train, range(5), range(done))
    rows = {seed: experiment(None, seed).rows[0] for seed in range(done, 5)}
    assert {row["threads"] for row in rows.values()} == {1}
    assert [seed for seed, row in rows.items() if row["process"] == os.getpid()] == here


@pytest.mark.slow
def test_a_copy_is_charged_for_the_100_mb_that_it_makes_and_not_the_800_that_it_shares():
    program = (  # in a new process, whose heap holds nothing of other tests
        "import torch\n"
        "from trustbook.measuring.parallel_seeds import ParallelSeeds\n"
        "torch.set_num_threads(2)\n"
        "both = ParallelSeeds(lambda shared, seed: torch.ones(25 * 10**6).sum().item(), [0, 1])\n"
        "both(torch.ones(2 * 10**8), 0)\n"
        "print(both.extra_memory_mb)"
    )
    assert 90 < float(subprocess.check_output([sys.executable, "-c", program])) < 400


def test_the_other_libraries_keep_to_one_thread_too():
    def pools(prepared, seed):
        return Outcome([{"most": max(pool["num_threads"] for pool in threadpool_info())}])

    with threadpool_limits(2):
        assert measured(pools, range(2)).rows["most"].tolist() == [1, 1]
        assert pools(None, 0).rows == [{"most": 2}]


def test_only_pending_seeds_are_run_and_their_memory_is_counted(tmp_path):
    def leave_a_mark(prepared, seed):
        (tmp_path / str(seed)).touch(exist_ok=False)
        torch.ones(10**7)  # 40 MB of its own
        return train(prepared, seed)

    experiment = ParallelSeeds(leave_a_mark, range(4), done=[1, 3])
    assert [experiment(None, seed).exhibits["seed"] for seed in (0, 2)] == [0, 2]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "2"]
    assert experiment.extra_memory_mb > 10


def test_an_error_in_a_copy_is_raised_here_after_the_earlier_seed_is_returned():
    experiment = ParallelSeeds(lambda prepared, seed: Outcome([{"x": 1 / (1 - seed)}]), [0, 1])
    assert experiment(None, 0).rows == [{"x": 1}]
    with pytest.raises(ZeroDivisionError):
        experiment(None, 1)


def test_the_seed_of_a_killed_copy_is_run_again():
    def killed_in_a_copy(prepared, seed, here=os.getpid()):  # noqa: B008
        if os.getpid() != here:
            os.kill(os.getpid(), signal.SIGKILL)
        return train(prepared, seed)

    assert measured(killed_in_a_copy, range(3)).rows["seed"].tolist() == [0, 1, 2]


def test_an_interrupt_stops_the_copies():
    def interrupted(prepared, seed):
        time.sleep(600 * seed)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        measured(interrupted, range(2))


def test_a_copy_dies_with_a_killed_run():
    program = (
        "import os, time, torch\n"
        "from trustbook.measuring.parallel_seeds import ParallelSeeds\n"
        "torch.set_num_threads(2)\n"
        "def wait(_, seed): seed and print(os.getpid(), flush=True); time.sleep(600)\n"
        "ParallelSeeds(wait, [0, 1])(None, 0)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as run:
        assert psutil.Process(int(run.stdout.readline())).ppid() == run.pid
        run.kill()
        assert run.communicate(timeout=60)[0] == b""  # the pipe ends only when the copy does


@pytest.mark.parametrize(
    ("device", "profile", "threads", "expected"),
    [
        ("cpu", "book", 2, True),
        ("cuda", "book", 2, False),
        ("cpu", "full", 2, False),
        ("cpu", "book", 1, False),
        ("cpu", "book", 8, False),
    ],
)
def test_where_seeds_run_in_parallel(monkeypatch, device, profile, threads, expected):
    prepared = SimpleNamespace(device=torch.device(device), config=SimpleNamespace(profile=profile))
    with monkeypatch.context() as patch:
        patch.setattr(torch, "get_num_threads", lambda: threads)
        assert parallel_seeds.suits(prepared) == expected


def test_a_resumed_chapter_has_the_rows_of_an_uninterrupted_one(open_notebook, tmp_path):
    def rows(**parameters):
        notebook = open_notebook("15", **parameters)
        shown = notebook.run("rows = run.experiment(experiments.simulated)")
        return notebook.names["rows"], shown, notebook.names["run"].result().peak_memory_mb

    whole, _, memory = rows(n_seeds=3)
    assert memory > parallel_seeds.peak_memory_mb() + 10
    rows(n_seeds=2, resume_dir=str(tmp_path))
    resumed, shown, _ = rows(n_seeds=3, resume_dir=str(tmp_path))
    assert "Reused 2 of 3" in shown and resumed.equals(whole)
