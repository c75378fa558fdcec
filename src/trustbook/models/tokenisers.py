"""A model's tokenizer alone, for sizing a run before its weights are loaded."""

from functools import cache
from typing import Any

import transformers

from trustbook.errors import TrustbookError
from trustbook.models.record import ModelRecord


def load_tokeniser(model: ModelRecord) -> Any:
    return _load(model.name, model.revision)


@cache
def _load(name: str, revision: str) -> Any:
    transformers.logging.set_verbosity_error()
    try:
        return transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise TrustbookError(f"Could not load the tokenizer of {name}: {error}") from error
