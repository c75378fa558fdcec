"""Running a frozen model over many texts, with little padding."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@torch.no_grad()
def read_each(
    model: Any,
    tokenizer: Any,
    texts: Sequence[str],
    read: Callable[[Any, Tensor], Tensor],
    at_once: int = 64,
) -> NDArray:
    """Equal texts are read once, and texts of a similar length together.

    Args:
        read: The model's output and the attention mask -> one value or vector for each text.
    """
    distinct = list(dict.fromkeys(texts))
    sizes = torch.tensor([len(ids) for ids in tokenizer(distinct, truncation=True)["input_ids"]])
    found: dict[str, NDArray] = {}
    for rows in sizes.argsort(stable=True).split(at_once):
        some = [distinct[row] for row in rows]
        batch = tokenizer(some, padding=True, truncation=True, return_tensors="pt").to(model.device)
        values = read(model(**batch), batch["attention_mask"]).cpu().numpy()
        found.update(zip(some, values, strict=True))
    return np.stack([found[text] for text in texts])
