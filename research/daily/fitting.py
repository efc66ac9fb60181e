"""Fit one seed of a daily network. This runs in a worker, on plain arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor
from torch.nn import functional

from ...core.market.bars import Ints
from ...models.daily.features import Matrix
from ...models.daily.model import windows
from ...models.daily.network import DailyNetwork
from ...models.daily.spec import DailyRecipe
from ...models.weights import to_bytes
from ..training.fitting import Schedule, choose_device, fit, start_seed

LEARNING_RATE = 3e-4
HUBER_MOVE = 0.03
WINDOWS_AT_ONCE = 32  # their activations stay in the processor's cache


class DailyFitTask(Struct, frozen=True):
    """Each set of samples is [sample, 2]: a day and a name of `inputs` and `moves`."""

    recipe: DailyRecipe
    seed: int
    inputs: Matrix
    moves: Matrix
    train: Ints
    validation: Ints
    test: Ints


class Member(NamedTuple):
    weights: bytes
    best_epoch: int
    validation_outputs: Matrix
    test_outputs: Matrix


def fit_member(task: DailyFitTask) -> Member:
    random, device, recipe = start_seed(task.seed), choose_device(), task.recipe
    network = DailyNetwork(task.inputs.shape[-1]).to(device)
    # bfloat16 nearly halves a step where the processor has it, and triples it where emulated.
    halved = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def outputs(samples: Ints, halved: bool = False) -> Tensor:
        chunks = np.split(samples, range(WINDOWS_AT_ONCE, len(samples), WINDOWS_AT_ONCE))
        cut = (torch.from_numpy(windows(task.inputs, *chunk.T)).to(device) for chunk in chunks)
        with torch.autocast("cpu", enabled=halved):
            return torch.cat([network(chunk) for chunk in cut])

    def loss(samples: Ints) -> Tensor:
        moves = torch.from_numpy(task.moves[*samples.T]).to(device)
        if recipe.head == "regression":
            return functional.huber_loss(outputs(samples, halved), moves / HUBER_MOVE)
        rose = (moves > 0).float()
        return functional.binary_cross_entropy_with_logits(outputs(samples, halved), rose)

    def epoch() -> Iterator[Tensor]:
        drawn = random.permutation(task.train)[:: recipe.stride]
        return map(loss, np.split(drawn, range(recipe.batch, len(drawn), recipe.batch)))

    schedule = Schedule(recipe.epochs, recipe.patience, LEARNING_RATE)
    best_epoch = fit(network, epoch, lambda: float(loss(task.validation)), schedule)
    with torch.no_grad():
        validation, test = (outputs(part).cpu().numpy() for part in (task.validation, task.test))
    return Member(to_bytes(network), best_epoch, validation, test)
