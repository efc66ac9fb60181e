"""Fit one seed of one learner. It is never given the held-out days' moves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import safetensors.numpy
lazy import lightgbm

from ...core.errors import InputError
from ...models.state.features import InputLayout, Matrix, summary
from ...models.state.model import InputScaling, load_member
from ...models.state.spec import SIZES, Size
from .examples import Day
lazy from .descent import fit_network

LARGEST_MOVE = 5  # standard deviations: so that one bad price cannot dominate the fit
RIDGE_PENALTIES = 10.0 ** np.arange(-3, 2.1, 0.5)
MOST_TREES = 500
TREE_PATIENCE = 30


@dataclass(frozen=True)
class Recipe:
    learner: str = "transformer"
    objective: str = "top_k"
    size: Size = SIZES["full"]
    epochs: int = 30

    @classmethod
    def of(cls, learner: str, objective: str, size: str, epochs: int) -> Recipe:
        """Only the transformer has a choice of objective, size and epochs."""
        if learner == "transformer":
            return cls(learner, objective, SIZES[size], epochs)
        if objective not in ("top_k", "regression"):
            raise InputError(f"{learner} is fitted by regression. Leave out --objective.")
        return cls(learner)

    @property
    def label(self) -> str:
        return self.objective if self.learner == "transformer" else self.learner


BASELINES = (Recipe("ridge"), Recipe("lightgbm"))


@dataclass(frozen=True)
class StateFitTask:
    recipe: Recipe
    seed: int
    layout: InputLayout
    scaling: InputScaling
    top: int
    sides: tuple[int, ...]
    train: list[Day]
    validation: list[Day]
    held_out: list[Matrix]


@dataclass(frozen=True)
class Fitted:
    weights: bytes
    rounds: int
    """The epochs or trees that early stopping kept."""
    outputs: list[np.ndarray]
    """For each validation day, then each held-out day."""


class TrainingDay(NamedTuple):
    """A day's names that have a move. Moves are less the day's mean, and all is of order 1."""

    inputs: Matrix
    moves: Matrix
    walls: Matrix


def fit_member(task: StateFitTask) -> Fitted:
    recipe, (train, validation) = task.recipe, training_days(task)
    if recipe.learner == "transformer":
        weights, rounds = fit_network(task, train, validation)
    else:
        fit = _fit_ridge if recipe.learner == "ridge" else _fit_trees
        weights, rounds = fit(*_table(train, task), *_table(validation, task), task.seed)
    member = load_member(recipe.learner, task.layout, recipe.size, weights)
    days = [*(day.inputs for day in task.validation), *task.held_out]
    return Fitted(weights, rounds, [member(task.scaling.apply(inputs)) for inputs in days])


def training_days(task: StateFitTask) -> tuple[list[TrainingDay], list[TrainingDay]]:
    unit_bps = np.median([np.nanstd(day.move_bps) for day in task.train]) or 1

    def training_day(day: Day) -> TrainingDay:
        known = np.isfinite(day.move_bps)
        scaled = (day.move_bps[known] - np.median(day.move_bps[known])) / unit_bps
        moves = np.clip(scaled, -LARGEST_MOVE, LARGEST_MOVE).astype(np.float32)
        walls = (day.wall_bps[known] / unit_bps).astype(np.float32)
        return TrainingDay(task.scaling.apply(day.inputs[known]), moves - moves.mean(), walls)

    return [training_day(day) for day in task.train], [training_day(day) for day in task.validation]


def ridge_coefficients(inputs: Matrix, targets: Matrix, penalty: float) -> Matrix:
    gram = inputs.T.astype(np.float64) @ inputs / len(inputs) + penalty * np.eye(inputs.shape[1])
    return np.linalg.solve(gram, inputs.T @ targets / len(inputs)).astype(np.float32)


def _table(days: list[TrainingDay], task: StateFitTask) -> tuple[Matrix, Matrix]:
    rows = [summary(day.inputs, task.layout) for day in days]
    if task.recipe.learner == "ridge":
        rows = [day - day.mean(axis=0) for day in rows]  # centred, as the moves are
    return np.concatenate(rows), np.concatenate([day.moves for day in days])


def _fit_ridge(
    inputs: Matrix, moves: Matrix, later_inputs: Matrix, later_moves: Matrix, seed: int
) -> tuple[bytes, int]:
    fits = (ridge_coefficients(inputs, moves, penalty) for penalty in RIDGE_PENALTIES)
    best = min(fits, key=lambda fit: float(np.square(later_inputs @ fit - later_moves).sum()))
    return safetensors.numpy.save({"coefficients": best}), 1


def _fit_trees(
    inputs: Matrix, moves: Matrix, later_inputs: Matrix, later_moves: Matrix, seed: int
) -> tuple[bytes, int]:
    trees = lightgbm.train(
        {
            "objective": "l2",
            "learning_rate": 0.05,
            "num_leaves": 8,
            "min_data_in_leaf": 50,
            "feature_fraction": 0.8,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        },
        lightgbm.Dataset(inputs, moves),
        MOST_TREES,
        valid_sets=[lightgbm.Dataset(later_inputs, later_moves)],
        callbacks=[lightgbm.early_stopping(TREE_PATIENCE, verbose=False)],
    )
    return trees.model_to_string().encode(), trees.best_iteration
