"""Time-varying autoregressions for every coordinate of every joint of every clip.

Both fits return A, C and D of Equations 12 and 13, stacked, and each shaped like the clips:
x[t] ≈ A[t] x[t-1] + B[t], and x[t] ≈ C[t] x[t-1] + D[t] x[t-2] + E[t]. No gradient needs the
intercepts B and E. A frame with too short a past has coefficients of zero.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

CODE_BANDWIDTHS, RIDGE = (8, 16, 32), 1e-8  # frames, and square metres


def autoregressions(clips: Tensor, bandwidth: float, *, intercepts: bool = True) -> Tensor:
    """Least squares at each frame, weighted towards the frames within `bandwidth` of it."""

    def fit(lags: Tensor, now: Tensor) -> Tensor:
        terms = F.pad(lags, (0, int(intercepts)), value=1)
        size, kernel = terms.shape[-1], _triweight(_apart(now, bandwidth))
        gram = (kernel @ _outer(terms)).unflatten(-1, (size, size)) + RIDGE * torch.eye(size)
        return torch.linalg.solve(gram, kernel @ (terms * now[..., None]))[..., : lags.shape[-1]]

    return _both_orders(clips, fit)


def autoregressions_as_coded(clips: Tensor) -> Tensor:
    """The authors' code has no intercepts, and each series takes the bandwidth that fits best."""

    def fit(lags: Tensor, now: Tensor) -> Tensor:
        fits = [_locally_linear_fit(lags, now, own) for own in CODE_BANDWIDTHS]
        coefficients, errors = (torch.stack(own) for own in zip(*fits, strict=True))
        return coefficients.take_along_dim(errors.argmin(dim=0)[None, ..., None, None], dim=0)[0]

    dynamics = _both_orders(clips, fit)
    dynamics[1, :, 1] = dynamics[0, :, 1]  # frame 1 takes its C from the first-order fit
    return dynamics


def _both_orders(clips: Tensor, fit: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    series, found = clips.cpu().double().movedim(1, -1), []
    for order in (1, 2):
        windows = series.unfold(-1, order + 1, 1).flip(-1)  # (..., frames - order, order + 1)
        found.append(F.pad(fit(windows[..., 1:], windows[..., 0]), (0, 0, order, 0)))
    return torch.cat(found, dim=-1).permute(4, 0, 3, 1, 2).contiguous().to(clips)


def _locally_linear_fit(lags: Tensor, now: Tensor, bandwidth: float) -> tuple[Tensor, Tensor]:
    """Coefficients that are locally linear in time, and their leave-one-out squared error."""
    apart, order = _apart(now, bandwidth), lags.shape[-1]
    kernel, outer, cross = _triweight(apart), _outer(lags), lags * now[..., None]
    moments = [((kernel * apart**p) @ outer).unflatten(-1, (order, order)) for p in range(3)]
    gram = torch.cat([torch.cat(moments[p : p + 2], dim=-1) for p in range(2)], dim=-2)
    wanted = torch.cat([(kernel * apart**p) @ cross for p in range(2)], dim=-1)
    sides = torch.stack([wanted, F.pad(lags, (0, order))], dim=-1)
    solved = torch.linalg.solve(gram + RIDGE * torch.eye(2 * order), sides)[..., :order, :]
    fitted, leverage = (lags[..., None] * solved).sum(dim=-2).unbind(dim=-1)
    return solved[..., 0], ((now - fitted) / (1 - leverage)).square().sum(dim=-1)


def _apart(series: Tensor, bandwidth: float) -> Tensor:
    times = torch.arange(series.shape[-1]).to(series)
    return (times - times[:, None]) / bandwidth


def _triweight(apart: Tensor) -> Tensor:
    return (1 - apart.square()).clamp(min=0) ** 3


def _outer(terms: Tensor) -> Tensor:
    return (terms[..., None] * terms[..., None, :]).flatten(-2)
