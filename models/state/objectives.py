"""Losses over one day's cross-section. Only `top_k` measures what the book's picks would net."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from scipy.optimize import brentq
from scipy.special import expit
from torch import Tensor

TEMPERATURE = 0.7
# The book's own few names give too noisy a gradient, so the slice that is trained on is wider.
SLICE_PER_PICK = 4
WIDEST_SLICE = 0.25
FAR_LOGIT = 30


class LossTarget(NamedTuple):
    """Moves, less the day's mean, and walls share one unit: about a move's standard deviation."""

    moves: Tensor
    walls: Tensor
    top: int
    sides: tuple[int, ...]


def soft_top_k(scores: Tensor, k: float) -> Tensor:
    """Return memberships between 0 and 1 that sum to `k`: sigmoid(scores + a threshold)."""
    values = scores.detach().cpu().double().numpy()
    bounds = -values.max() - FAR_LOGIT, -values.min() + FAR_LOGIT
    threshold = brentq(lambda shift: expit(values + shift).sum() - k, *bounds, xtol=1e-7)
    # A Newton step from the root leaves it where it is, and carries its implicit gradient.
    members = torch.sigmoid(scores + threshold)
    slope = (members * (1 - members)).sum().detach().clamp(min=1e-6)
    return torch.sigmoid(scores + threshold - (members.sum() - k) / slope)


def top_k(scores: Tensor, target: LossTarget) -> Tensor:
    """Minus the mean move of the names that each side would pick, net of their own walls."""
    k = min(SLICE_PER_PICK * target.top, WIDEST_SLICE * len(scores))
    logits = _standardised(scores) / TEMPERATURE
    nets = [
        soft_top_k(side * logits, k) @ (side * target.moves - target.walls) / k
        for side in target.sides
    ]
    return -torch.stack(nets).mean()


def decile_spread(scores: Tensor, target: LossTarget) -> Tensor:
    k, logits = len(scores) / 10, _standardised(scores) / TEMPERATURE
    return (soft_top_k(-logits, k) - soft_top_k(logits, k)) @ target.moves / k


def ic(scores: Tensor, target: LossTarget) -> Tensor:
    """Minus the correlation of the scores with the moves' ranks. Equal moves share a rank."""
    ordered = target.moves.sort().values
    ranks = sum(torch.searchsorted(ordered, target.moves, right=end) for end in (False, True))
    return -(_standardised(scores) * _standardised(torch.as_tensor(ranks).float())).mean()


def regression(scores: Tensor, target: LossTarget) -> Tensor:
    return (scores - scores.mean() - target.moves).square().mean()


def _standardised(values: Tensor) -> Tensor:
    centred = values - values.mean()
    return centred * (centred.square().mean() + 1e-12).rsqrt()


OBJECTIVES: dict[str, Callable[[Tensor, LossTarget], Tensor]] = {
    "top_k": top_k,
    "decile_spread": decile_spread,
    "ic": ic,
    "regression": regression,
}
