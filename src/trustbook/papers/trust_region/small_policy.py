"""A language model so small that it trains in a second, and can be sampled by the thousand."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trustbook.models.decoders.responses import Response, Tokens, sum_by_response
from trustbook.papers.trust_region.sentences import END, LONGEST

UNITS = 32


class SmallPolicy(nn.Module):
    """An LSTM that writes a sentence word by word, with no prompt."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, UNITS)
        self.lstm = nn.LSTM(UNITS, UNITS, batch_first=True)
        self.output = nn.Linear(UNITS, vocabulary)

    def forward(self, responses: Sequence[Response]) -> Tensor:
        """(responses,) log-probabilities."""
        lengths = [len(response.tokens) for response in responses]
        width = max(lengths)
        tokens = torch.tensor(
            [(END, *r.tokens) + (END,) * (width - len(r.tokens)) for r in responses]
        )
        real = torch.arange(width) < torch.tensor(lengths)[:, None]
        states, _ = self.lstm(self.embed(tokens[:, :-1]))
        each = -F.cross_entropy(self.output(states[real]), tokens[:, 1:][real], reduction="none")
        return sum_by_response(each, lengths)

    def next_word(
        self, previous: Tensor, memory: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """(texts, vocabulary) log-probabilities, and the memory to go on from."""
        states, later = self.lstm(self.embed(previous[:, None]), memory)
        return self.output(states[:, 0]).log_softmax(dim=1), later


@torch.no_grad()
def sample(
    policy: SmallPolicy, start: SmallPolicy, count: int, seed: int
) -> tuple[list[Tokens], float]:
    """Sentences at temperature 1, and KL(policy || start), from the exact KL at each word of them.

    One seed gives every policy the same random numbers.
    """
    draws = torch.rand(LONGEST + 1, count, 1, generator=torch.Generator().manual_seed(seed))
    words, writing = [torch.full((count,), END)], torch.ones(count, dtype=torch.bool)
    kl, our_memory, their_memory = torch.zeros(count), None, None
    for draw in draws:
        ours, our_memory = policy.next_word(words[-1], our_memory)
        theirs, their_memory = start.next_word(words[-1], their_memory)
        probabilities = ours.exp()
        kl += writing * (probabilities * (ours - theirs)).sum(dim=1)
        word = torch.searchsorted(probabilities.cumsum(dim=1)[:, :-1].contiguous(), draw)[:, 0]
        words.append(word.where(writing, END))
        writing &= word != END
    written = torch.stack(words[1:], dim=1).tolist()
    return [tuple(word for word in own if word != END) for own in written], kl.mean().item()
