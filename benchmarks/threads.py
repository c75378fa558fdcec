"""Holding every library to one number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """NumPy and spconv bring their own pools, which torch's setting does not reach."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        torch.set_num_threads(before)
