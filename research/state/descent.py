"""Train the network, one day's cross-section a step."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ...models.state.network import StateNetwork
from ...models.state.objectives import OBJECTIVES, LossTarget
from ...models.weights import to_bytes
from ..training.fitting import Schedule, choose_device, fit, start_seed
from .learners import Recipe, StateFitTask, TrainingDay

SAMPLED_NAMES = 96
PATIENCE = 7
LEARNING_RATE_BY_WIDTH = 0.02  # a narrower network needs larger steps to move as far
WEIGHT_DECAY = 0.1

Objective = Callable[[Tensor, LossTarget], Tensor]


def fit_network(
    task: StateFitTask, train: list[TrainingDay], validation: list[TrainingDay]
) -> tuple[bytes, int]:
    rng, device = start_seed(task.seed), choose_device()
    network = StateNetwork(task.layout, task.recipe.size).to(device)
    objective = OBJECTIVES[task.recipe.objective]

    def on_device(day: TrainingDay) -> tuple[Tensor, LossTarget]:
        inputs, moves, walls = (torch.from_numpy(values).to(device) for values in day)
        return inputs, LossTarget(moves, walls, task.top, task.sides)

    def epoch_losses() -> Iterator[Tensor]:
        for day in rng.permutation(len(train)):
            yield sampled_loss(network, objective, *on_device(train[day]))

    def validation_loss() -> float:
        days = map(on_device, validation)
        return float(
            np.mean([objective(network(inputs), target).item() for inputs, target in days])
        )

    best_epoch = fit(network, epoch_losses, validation_loss, schedule_for(task.recipe))
    return to_bytes(network), best_epoch


def schedule_for(recipe: Recipe) -> Schedule:
    learning_rate = LEARNING_RATE_BY_WIDTH / recipe.size.width
    return Schedule(recipe.epochs, PATIENCE, learning_rate, WEIGHT_DECAY)


def sampled_loss(
    network: nn.Module, objective: Objective, inputs: Tensor, target: LossTarget
) -> Tensor:
    """Return a loss whose gradient is on average the objective's, through a few names only.

    Under top-K most names have next to no gradient. All are scored without autograd, and a sample,
    drawn in proportion to gradient, is scored again and weighted by the inverse of its chances.
    """
    if len(inputs) <= 2 * SAMPLED_NAMES or inputs.is_cuda:  # a second pass would cost more
        return objective(network(inputs), target)
    with torch.no_grad():
        scores = network(inputs)
    (gradient,) = torch.autograd.grad(objective(scores.requires_grad_(), target), scores)
    chances = _chances(gradient.abs())
    drawn = torch.rand(len(chances)) < chances
    return torch.dot(network(inputs[drawn]), gradient[drawn] / chances[drawn])


def _chances(sizes: Tensor) -> Tensor:
    """Draw at most `SAMPLED_NAMES` on average, and always the largest, so never none."""
    sizes = sizes + 1e-20
    chances = (sizes * (SAMPLED_NAMES / sizes.sum())).clamp(max=1)
    chances[sizes.argmax()] = 1
    return chances
