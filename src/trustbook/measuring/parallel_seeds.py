"""Several seeds at once, on one thread each. Small tensors make poor use of a second thread."""

import ctypes
import multiprocessing
import signal
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import psutil
import torch
from threadpoolctl import threadpool_limits

from trustbook.measuring.allocator import release_freed_memory
from trustbook.measuring.environment import peak_memory_mb
from trustbook.measuring.experiment import Experiment, Outcome, Prepared

# Each seed needs its own memory, and a larger machine would often have too few seeds to fill it.
MOST_THREADS = 4
_PR_SET_PDEATHSIG = 1  # from prctl.h


def suits(prepared: Prepared) -> bool:
    """Forking is safe only on Linux, and only while PyTorch has no GPU to look after."""
    return (
        sys.platform == "linux"
        and prepared.device.type == "cpu"
        and not torch.cuda.is_available()
        and prepared.config.profile != "full"
        and 1 < torch.get_num_threads() <= MOST_THREADS
    )


class ParallelSeeds:
    """An experiment that, asked for one seed, also runs the next few in copies of this process.

    Each gets one thread whatever its company, so that a resumed run gives the same numbers.

    Attributes:
        extra_memory_mb: The most that the copies held, without what they share with this process.
    """

    def __init__(
        self, experiment: Experiment, seeds: Sequence[int], done: Collection[int] = ()
    ) -> None:
        self.__name__, self.extra_memory_mb = experiment.__name__, 0.0
        self._experiment, self._pending = experiment, [s for s in seeds if s not in done]
        self._ready: dict[int, Outcome] = {}

    def __call__(self, prepared: Prepared, seed: int, **method: Any) -> Outcome:
        if seed in self._ready:
            return self._ready.pop(seed)
        work, threads = partial(self._experiment, prepared, **method), torch.get_num_threads()
        later = [other for other in self._pending if other > seed and other not in self._ready]
        # A last seed would leave cores idle, so it shares them with the round before.
        company = later if len(later) <= threads else later[: threads - 1]
        release_freed_memory()
        with ExitStack() as stack:
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)  # which a fork needs, too: OpenMP's threads do not survive it
            stack.enter_context(threadpool_limits(1))  # NumPy's and scikit-learn's own
            pipes = {s: stack.enter_context(_forked(work, s)) for s in company}
            outcome, held = work(seed), 0.0
            for other, pipe in pipes.items():
                # A seed that failed there is run again here, where its error can be seen.
                with suppress(EOFError, OSError):
                    self._ready[other], memory = pipe.recv()
                    held += memory
        self.extra_memory_mb = max(self.extra_memory_mb, held)
        return outcome


def _own_peak_mb() -> float:
    now = psutil.Process().memory_full_info()
    return peak_memory_mb() - (now.rss - now.uss) / 1e6


@contextmanager
def _forked(work: Callable[[int], Outcome], seed: int) -> Iterator[Any]:
    """The pipe on which the outcome will come. The copy outlives neither this block nor us."""

    def in_the_copy() -> None:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.Signals["SIGKILL"])
        with suppress(BaseException):
            sending.send((work(seed), _own_peak_mb()))

    context: Any = multiprocessing.get_context("fork")
    receiving, sending = context.Pipe(duplex=False)
    process = context.Process(target=in_the_copy)
    with receiving:
        with sending:
            process.start()
        try:
            yield receiving
        finally:
            process.kill()
            process.join()
