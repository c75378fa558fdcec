"""A language model that is small enough to pretrain for each seed."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.models.decoders.sampling import gumbel_noise


class WindowModel(nn.Module):
    """Two hidden layers over the last `window` tokens, after Bengio et al. (2003)."""

    def __init__(self, vocabulary: int, window: int, width: int = 96) -> None:
        super().__init__()
        self.vocabulary, self.window = vocabulary, window
        self.body = nn.Sequential(
            nn.Linear(vocabulary * window, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.output = nn.Linear(width, vocabulary)

    def states(self, texts: Tensor, count: int = 1) -> Tensor:
        """(texts, count, width): the state after each of the last `count` tokens."""
        marks = torch.eye(self.vocabulary, dtype=self.output.weight.dtype)[texts]
        padded = F.pad(marks, (0, 0, self.window + count - 1 - texts.shape[1], 0))
        return self.body(padded.unfold(1, self.window, 1).mT.flatten(2))

    def score(self, texts: Tensor, count: int) -> Tensor:
        """The log-probability of each text's last `count` tokens. Texts may be in any grid."""
        flat = texts.flatten(0, -2)
        log_probs = self.output(self.states(flat[:, :-1], count)).log_softmax(dim=2)
        return log_probs.gather(2, flat[:, -count:, None]).sum(dim=(1, 2)).view(texts.shape[:-1])

    @torch.no_grad()
    def write(
        self,
        texts: Tensor,
        count: int,
        temperature: float = 0,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Each text with `count` more tokens. Without a generator, they are the likeliest."""
        for _ in range(count):
            logits = self.output(self.states(texts)[:, 0])
            if generator is not None:
                logits += temperature * gumbel_noise(logits.shape, generator)
            texts = torch.column_stack([texts, logits.argmax(dim=1)])
        return texts
