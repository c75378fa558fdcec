"""Turning an exhausted memory into advice on what to lower."""

from collections.abc import Iterator
from contextlib import contextmanager

from trustbook.errors import TrustbookError
from trustbook.measuring.paper import Paper
from trustbook.measuring.parameters import ChapterConfig

# How PyTorch words it for CUDA and MPS, and for the CPU. Only the first has a class of its own.
_SIGNS = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "DefaultCPUAllocator")


def what_to_lower(paper: Paper, config: ChapterConfig) -> str:
    now = config.parameters
    names = " or ".join(f"{name} (now {now[name]})" for name in paper.memory_parameters)
    return f"Lower {names}"


@contextmanager
def advising_on_memory(paper: Paper, config: ChapterConfig) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in _SIGNS):
            raise
        raise TrustbookError(
            f"Memory ran out. {what_to_lower(paper, config)}. In a notebook, restart the "
            "kernel too, which frees what this attempt holds."
        ) from error
