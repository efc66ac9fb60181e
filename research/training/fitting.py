"""The fitting loop, with early stopping."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...core.errors import InputError


class Schedule(NamedTuple):
    epochs: int
    patience: int
    """Stop after this many epochs in a row that do not lower the validation loss."""
    learning_rate: float
    weight_decay: float = 0.0
    max_gradient_norm: float = 1.0


def choose_device() -> torch.device:
    """CUDA where there is one. An empty CUDA_VISIBLE_DEVICES keeps training on the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def start_seed(seed: int) -> np.random.Generator:
    """Call before building a network. On one CPU thread, a seed repeats bit for bit."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def fit(
    network: nn.Module,
    epoch_losses: Callable[[], Iterable[Tensor]],
    validation_loss: Callable[[], float],
    schedule: Schedule,
) -> int:
    """Take an AdamW step on each loss that an epoch yields, which must be made as it is asked for.

    The network is left in evaluation mode, with the weights of its best epoch, which is returned
    and counted from 1.
    """
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(
        parameters, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    best_loss, best_epoch, best_weights = math.inf, 0, None
    for epoch in range(1, schedule.epochs + 1):
        network.train()
        for loss in epoch_losses():
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(parameters, schedule.max_gradient_norm, foreach=True)
            optimiser.step()
        network.eval()
        with torch.no_grad():
            latest = validation_loss()
        if latest < best_loss:
            best_loss, best_epoch = latest, epoch
            best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        elif epoch - best_epoch >= schedule.patience:
            break
    if best_weights is None:
        raise InputError("The validation loss was never a number. Check the data for wild values.")
    network.load_state_dict(best_weights)
    return best_epoch
