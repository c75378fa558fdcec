"""What transformers raises for a model that it cannot read, as an error that names the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transformers

from trustbook.errors import TrustbookError, UsageError


@contextmanager
def loading(part: str, name: str) -> Iterator[None]:
    """A bad folder is a wrong request. A model on the Hub may only be out of reach."""
    transformers.logging.set_verbosity_error()
    try:
        yield
    except (TrustbookError, MemoryError):
        raise
    except Exception as error:  # a damaged file raises whatever its parser or its user does
        if Path(name).is_dir():
            raise UsageError(f"Could not load the {part} in {name}: {cause_of(error)}") from error
        raise TrustbookError(
            f"Could not load the {part} of {name} from the Hugging Face Hub: {cause_of(error)}"
        ) from error


def cause_of(error: Exception) -> str:
    """On one line, and without the list of every architecture that some errors end with."""
    text = " ".join(str(error).partition("Model type should be")[0].split())
    return text if isinstance(error, OSError | ValueError) else f"{type(error).__name__}: {text}"
