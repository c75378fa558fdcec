"""Python's garbage collector, in the processes that `trustbook` starts for itself."""

import atexit
import gc


def collect_less_often() -> None:
    """By default it walks PyTorch's objects again and again, while importing and at exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
