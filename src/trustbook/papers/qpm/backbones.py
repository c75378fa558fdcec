"""transformers' ResNet as a source of feature maps, with all its weights trained, or only a few."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import ResNetModel

from trustbook.errors import UsageError
from trustbook.models.catalogue import load_config
from trustbook.models.copies import trainable_copy
from trustbook.models.precision import mixed_precision, precision_in
from trustbook.models.pretrained import load_network
from trustbook.models.record import ModelRecord

AT_ONCE = 50
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load_resnet(
    record: ModelRecord, device: torch.device, precision: torch.dtype = torch.float32
) -> Any:
    """With a stride of 1 in its last stage, which doubles the side of the maps."""
    settings = load_config(record)
    if (kind := settings.model_type) != "resnet":
        raise UsageError(f"This needs a ResNet, and {record.name} is a {kind}.")
    if settings.num_channels != 3:
        raise UsageError(f"The photographs are in colour, and {record.name} does not read colour.")
    network = load_network(record, ResNetModel, precision)
    for layer in network.encoder.stages[-1].modules():
        if isinstance(layer, nn.Conv2d):
            layer.stride = (1, 1)
    return network.to(device).eval()


class WholeNetwork(nn.Module):
    """Rows of `images` -> (images, features, positions). Batch norm keeps its old statistics."""

    def __init__(self, network: Any, images: Tensor, channels: Tensor | None = None) -> None:
        super().__init__()
        self.network, self._images = trainable_copy(network), images
        self._mean, self._deviation = torch.tensor([_MEAN, _DEVIATION], device=images.device)
        every = torch.arange(network.config.hidden_sizes[-1], device=images.device)
        self._channels = every if channels is None else channels

    def forward(self, rows: Tensor) -> Tensor:
        centred = (self._images[rows] / 255 - self._mean) / self._deviation
        with mixed_precision(precision_in(self.network), centred.device):
            maps = self.network(centred.permute(0, 3, 1, 2)).last_hidden_state
        return maps.flatten(2)[:, self._channels].float()

    def only(self, channels: Tensor | slice) -> "WholeNetwork":
        """A copy, to be trained apart."""
        return WholeNetwork(self.network, self._images, self._channels[channels])


class LastLayer(nn.Module):
    """The same, if only the centre of the last convolution's kernel changes. The rest is cached."""

    def __init__(self, entering: Tensor, leaving: Tensor, change: Tensor) -> None:
        super().__init__()
        self._entering = entering  # (images, positions, channels)
        self._leaving = leaving  # (images, features, positions)
        self.change = nn.Parameter(change.detach().clone())

    @classmethod
    @torch.no_grad()
    def of(cls, whole: WholeNetwork, count: int) -> "LastLayer":
        block = whole.network.encoder.stages[-1].layers[-1]
        seen: tuple[list[Tensor], list[Tensor]] = ([], [])

        def keeping(store: list[Tensor]) -> Any:
            return lambda _, given: store.append(given[0].flatten(2).float().clone())

        with (
            block.layer[-1].register_forward_pre_hook(keeping(seen[0])),
            block.activation.register_forward_pre_hook(keeping(seen[1])),
        ):
            for rows in torch.arange(count, device=whole.network.device).split(AT_ONCE):
                whole(rows)
        entering, leaving = torch.cat(seen[0]).mT.contiguous(), torch.cat(seen[1]).contiguous()
        return cls(entering, leaving, entering.new_zeros(leaving.shape[1], entering.shape[2]))

    def forward(self, rows: Tensor) -> Tensor:
        entering, leaving = (own.index_select(0, rows) for own in (self._entering, self._leaving))
        added = self.change @ entering.flatten(0, 1).T  # a third faster than its transpose
        return (leaving + added.unflatten(1, entering.shape[:2]).transpose(0, 1)).relu()

    def only(self, channels: Tensor | slice) -> "LastLayer":
        return LastLayer(self._entering, self._leaving[:, channels], self.change[channels])


Backbone = WholeNetwork | LastLayer
