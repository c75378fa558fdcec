"""Chapter 17's submanifold convolution, against spconv's, on a whole KITTI scan."""

import logging
from dataclasses import replace

import torch
from torch import Tensor

from benchmarks.differences import relative_error
from benchmarks.harness import Pair, peer
from benchmarks.threads import using_threads
from trustbook.data.datasets.lidar import load_scans
from trustbook.papers.concretizer.sparse import OFFSETS, Sites, convolve

VOXEL, CHANNELS = 0.1, 16  # the first stage of the `full` profile


def pairs() -> list[Pair]:
    spconv = peer("spconv.pytorch")
    logging.getLogger("torch.fx._symbolic_trace").setLevel(logging.ERROR)  # spconv sets it off
    cells = (torch.tensor(load_scans(packaged=False).places[0][0]) / VOXEL).floor().long()
    cells -= cells.amin(dim=0)
    sites, _ = Sites.of(cells, tuple((cells.amax(dim=0) + 1).tolist()))
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(len(sites), CHANNELS, generator=generator)
    weight = torch.randn(CHANNELS, len(OFFSETS), CHANNELS, generator=generator)

    layer = spconv.SubMConv3d(CHANNELS, CHANNELS, 3, bias=False, indice_key="same")
    layer.eval().requires_grad_(False).weight.copy_(
        weight.permute(2, 1, 0).view(layer.weight.shape)
    )
    indices = torch.cat([torch.zeros(len(sites), 1), sites.cells], dim=1).int()

    def new_tensor() -> object:
        return spconv.SparseConvTensor(features, indices, list(sites.shape), batch_size=1)

    def ours(own: Sites) -> list[Tensor]:
        return [convolve(features, weight, own.same)]

    with using_threads(1):
        searched = layer(new_tensor()).replace_feature(features)
    first = Pair(
        work=f"Submanifold convolution of {len(sites):,} voxels, with the search for neighbours",
        against="spconv, both on one thread",
        ours=lambda: ours(Sites(sites.keys, sites.shape)),
        baseline=lambda: [layer(new_tensor()).features],
        difference=relative_error,
        tolerance=1e-5,
        target=1,
        rounds=9,
        threads=1,  # on more, spconv's CPU kernels return wrong rows
    )
    later = replace(
        first,
        work="The same, with the neighbours known",
        ours=lambda: ours(sites),
        baseline=lambda: [layer(searched).features],
    )
    return [first, later]
