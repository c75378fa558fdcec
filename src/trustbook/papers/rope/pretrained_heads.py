"""Experiments on a pretrained model's heads."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from trustbook.measuring.experiment import Outcome, Row
from trustbook.papers.rope import heads, method, probing
from trustbook.papers.rope.inputs import Inputs
from trustbook.papers.rope.method import Frequencies, Rotate

CHOSEN_HEADS = 4
GAPS = (0, 300, 1000, 3000, 10_000, 30_000, 100_000)

Score = Callable[[Tensor], Tensor]


def frequency_use(inputs: Inputs, seed: int) -> Outcome:
    """How long each pair of the pretrained model's queries, keys and values is."""
    config, rng = inputs.config, np.random.default_rng(seed)
    tokens = inputs.passages(rng, config.passages, config.passage_tokens)
    trained = probing.projections(inputs.model, tokens)
    untrained = probing.projections(inputs.untrained, tokens[:1])
    arms = {
        "queries": trained.queries,
        "keys": trained.keys,
        "values": trained.values,
        "untrained queries": untrained.queries,
        "untrained keys": untrained.keys,
    }
    rows, maps = [], {}
    for arm, vectors in arms.items():
        # The first token's vectors are outliers in most language models.
        by_head = heads.pair_norms(vectors[:, :, 1:]).mean(dim=(1, 2))
        by_layer = by_head.unflatten(0, (len(inputs.model.layers), -1)).mean(dim=1)
        fast, slow = (half.mean(dim=1) for half in by_layer.chunk(2, dim=1))
        rows.append({"arm": arm, "ratio": (slow / fast).mean().item()})
        maps[arm] = (by_layer / by_layer.mean(dim=1, keepdim=True)).numpy()
    return Outcome(rows, maps)


def sharpest_head(inputs: Inputs, seed: int) -> Outcome:
    """A sign that the model was trained: the most that any head gives to the previous token."""
    tokens = inputs.passages(np.random.default_rng(seed), 1, inputs.config.passage_tokens)
    scores = {
        arm: heads.previous_token_score(probing.own_attention(model, tokens)).max().item()
        for arm, model in {"trained": inputs.model, "untrained": inputs.untrained}.items()
    }
    return Outcome([{"arm": arm, "score": 100 * score} for arm, score in scores.items()])


def _patterns(q: Tensor, k: Tensor, g: Tensor, rotate: Rotate, gap: int = 0) -> Tensor:
    """Attention, with the second half of the tokens moved `gap` positions further on."""
    positions = torch.arange(q.shape[-2])
    positions[len(positions) // 2 :] += gap
    return heads.attention(rotate(q, positions, g), rotate(k, positions, g))


def _best_heads(inputs: Inputs, tokens: Tensor, score: Score) -> Tensor:
    return score(probing.own_attention(inputs.model, tokens)).mean(dim=1).topk(CHOSEN_HEADS).indices


def _deletions(q: Tensor) -> dict[str, Tensor]:
    half = q.shape[-1] // 4
    return {
        "intact": q,
        "fast half deleted": heads.without_pairs(q, slice(half)),
        "slow half deleted": heads.without_pairs(q, slice(half, None)),
    }


def positional_heads(
    inputs: Inputs,
    seed: int,
    *,
    frequencies: Frequencies = method.frequencies,
    rotate: Rotate = method.rotate,
) -> Outcome:
    """Choose previous-token heads on one passage. Measure and disturb them on others."""
    config, rng = inputs.config, np.random.default_rng(seed)
    tokens = inputs.passages(rng, 1 + config.passages, config.passage_tokens)
    chosen = _best_heads(inputs, tokens[:1], heads.previous_token_score)
    shuffled = tokens[1:2, rng.permutation(config.passage_tokens)]
    seen = probing.projections(inputs.model, torch.cat([tokens[1:], shuffled]))
    q, k = seen.queries[chosen], seen.keys[chosen]
    g = frequencies(inputs.head_size, inputs.base, 1.0)
    fastest_stopped = g * (torch.arange(len(g)) >= len(g) // 4)
    patterns = {arm: _patterns(x, k, g, rotate)[:, :-1] for arm, x in _deletions(q).items()}
    patterns |= {
        "tokens shuffled": _patterns(q, k, g, rotate)[:, -1:],
        "slowest quarter stopped": _patterns(
            q, k, frequencies(inputs.head_size, inputs.base, 0.75), rotate
        )[:, :-1],
        "fastest quarter stopped": _patterns(q, k, fastest_stopped, rotate)[:, :-1],
    }
    rows = [
        {"arm": arm, "score": 100 * heads.previous_token_score(pattern).mean().item()}
        for arm, pattern in patterns.items()
    ]
    corners = {arm: pattern[0, 0, :24, :24].numpy() for arm, pattern in patterns.items()}
    return Outcome(rows, {**corners, "heads": _layer_and_head(inputs, chosen)})


def semantic_heads(
    inputs: Inputs,
    seed: int,
    *,
    frequencies: Frequencies = method.frequencies,
    rotate: Rotate = method.rotate,
) -> Outcome:
    """The same for heads that find an earlier copy of the text, then with that copy moved away."""
    config, rng = inputs.config, np.random.default_rng(seed)
    tokens = inputs.passages(rng, 1 + config.passages, config.passage_tokens // 2).repeat(1, 2)
    chosen = _best_heads(inputs, tokens[:1], heads.content_score)
    seen = probing.projections(inputs.model, tokens[1:])
    q, k = seen.queries[chosen], seen.keys[chosen]

    def score(q: Tensor, p: float = 1.0, gap: int = 0) -> float:
        g = frequencies(inputs.head_size, inputs.base, p)
        return 100 * heads.content_score(_patterns(q, k, g, rotate, gap)).mean().item()

    rows: list[Row] = [{"arm": arm, "score": score(x)} for arm, x in _deletions(q).items()]
    for arm, p in {"RoPE": 1.0, "p-RoPE": config.p, "0.5-RoPE": 0.5}.items():
        rows += [{"arm": arm, "gap": gap, "score": score(q, p, gap)} for gap in GAPS]
    return Outcome(rows, {"heads": _layer_and_head(inputs, chosen)})


def _layer_and_head(inputs: Inputs, indices: Tensor) -> np.ndarray:
    return np.column_stack(np.divmod(indices.numpy(), inputs.model.config.num_attention_heads))


def library_agreement(
    inputs: Inputs,
    seed: int,
    *,
    frequencies: Frequencies = method.frequencies,
    rotate: Rotate = method.rotate,
) -> Outcome:
    """Our attention against that of transformers, in every head of the pretrained model."""
    tokens = inputs.passages(np.random.default_rng(seed), 1, inputs.config.passage_tokens)
    seen = probing.projections(inputs.model, tokens)
    theirs = probing.own_attention(inputs.model, tokens)
    g = frequencies(inputs.head_size, inputs.base, 1.0)
    errors = {
        arm: (_patterns(seen.queries, seen.keys, sign * g, rotate) - theirs).abs().max().item()
        for arm, sign in {"ours": 1, "turned backwards": -1}.items()
    }
    return Outcome([{"arm": arm, "error": error} for arm, error in errors.items()])
