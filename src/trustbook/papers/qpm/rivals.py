"""The last layers of SLDD and Q-SENN, from standardised features on the CPU.

SLDD is from "Take 5" (arXiv:2303.13166), and Q-SENN from arXiv:2312.13839. The constants are
those of their authors' repository.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from trustbook.papers.qpm.elastic_net import Layer, empty_layer, fit, gradient

SELECTION_SHARE, SELECTION_PENALTY, LAYER_SHARE = 0.8, 0.1, 0.99
PATH = torch.logspace(0, -3, 34).tolist()  # as shares of the least penalty that leaves no weight


def select_by_group_penalty(features: Tensor, labels: Tensor, pool: int) -> Tensor:
    """In order of entry. Each is the feature that the fit so far most wants to use."""
    layer, chosen = empty_layer(labels, 0), list[int]()
    for _ in range(pool):
        everywhere = features.new_zeros(len(layer.bias), features.shape[1])
        everywhere[:, chosen] = layer.weights
        wanted = gradient(features, labels, Layer(everywhere, layer.bias)).weights.norm(dim=0)
        wanted[chosen] = -1
        if not chosen:
            penalty = SELECTION_PENALTY * wanted.max().item() / SELECTION_SHARE
        penalty = min(penalty, PATH[1] * wanted.max().item() / SELECTION_SHARE)  # let it enter
        chosen.append(int(wanted.argmax()))
        wider = Layer(F.pad(layer.weights, (0, 1)), layer.bias)
        layer = fit(features[:, chosen], labels, wider, penalty, SELECTION_SHARE, grouped=True)
    return torch.tensor(chosen)


def sldd_layer(features: Tensor, labels: Tensor, per_class: int, surplus: float) -> Layer:
    """Down the path while there are at most `surplus` times too many weights, and then pruned."""
    layer, largest = empty_layer(labels, features.shape[1]), _largest_penalty(features, labels)
    wanted = per_class * len(layer.bias)
    for share in PATH[1:]:
        denser = fit(features, labels, layer, share * largest, LAYER_SHARE, grouped=False)
        if denser.weights.count_nonzero() > surplus * wanted and (
            layer.weights.count_nonzero() >= wanted
        ):
            break
        layer = denser
    return Layer(_pruned(layer.weights, wanted), layer.bias)


def qsenn_layer(features: Tensor, labels: Tensor, per_class: int, penalty: float) -> Layer:
    """The largest weights of a nearly free fit keep their signs, and all take their mean size.

    A class's bias falls in a straight line with the sum of its signs, across the fit's range.
    """
    start, largest = empty_layer(labels, features.shape[1]), _largest_penalty(features, labels)
    layer = fit(features, labels, start, penalty * largest, LAYER_SHARE, grouped=False)
    kept = _pruned(layer.weights, per_class * len(layer.bias))
    net = kept.sign().sum(dim=1)
    place = (net - net.min()) / (net.max() - net.min()).clamp(min=1)
    size = kept.abs().sum() / kept.count_nonzero().clamp(min=1)
    return Layer(size * kept.sign(), layer.bias.abs().max() * (1 - 2 * place))


def _largest_penalty(features: Tensor, labels: Tensor) -> float:
    slope = gradient(features, labels, empty_layer(labels, features.shape[1]))
    return slope.weights.abs().max().item() / LAYER_SHARE


def _pruned(weights: Tensor, count: int) -> Tensor:
    largest = weights.abs().flatten().topk(count).indices
    kept = torch.zeros(weights.numel()).index_fill(0, largest, 1)
    return weights * kept.view_as(weights)
