"""Loading a model from the Hugging Face Hub: pinned by revision, from safetensors only."""

from typing import Any

import torch
import transformers

from trustbook.errors import TrustbookError
from trustbook.models.record import ModelRecord


def load_pretrained(
    model: ModelRecord, auto_class: Any, device: torch.device, **options: Any
) -> tuple[Any, Any]:
    """The model, in float32 and evaluation mode, and its tokenizer."""
    transformers.logging.set_verbosity_error()
    pin = {"revision": model.revision, "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(model.name, **pin)
        network = auto_class.from_pretrained(
            model.name, dtype=torch.float32, use_safetensors=True, **pin, **options
        )
    except OSError as error:
        raise TrustbookError(
            f"Could not load {model.name} from the Hugging Face Hub: {error}"
        ) from error
    return network.to(device).eval(), tokenizer
