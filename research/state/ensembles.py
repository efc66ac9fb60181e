"""Fit every seed of several plans through the pool, and calibrate on the validation days."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.optimize import isotonic_regression

from ...core.market.bars import Floats
from ...core.trading.settings import BookSettings
from ...models.state.features import InputLayout
from ...models.state.model import InputScaling
from ...models.state.spec import Calibration
from ..training.seeds import Pool
from ..training.splits import Split
from .examples import Day
from .learners import Fitted, Recipe, StateFitTask, fit_member

SIDES = {"long": (1,), "short": (-1,), "both": (1, -1)}
LEAST_VARIATION = 1e-6


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    split: Split
    seeds: range
    without: str | None = None
    """A group of inputs to hide."""


@dataclass(frozen=True)
class StateEnsemble:
    plan: Plan
    scaling: InputScaling
    members: list[Fitted]
    validation: list[Day]
    top: int

    def calibration(self) -> Calibration:
        return calibrate(self._outputs()[: len(self.validation)], self.validation, self.top)

    def signals(self) -> list[Floats]:
        """For each held-out day."""
        return list(map(self.calibration().signal, self._outputs()[len(self.validation) :]))

    def scores(self) -> list[Floats]:
        """For each held-out day, as a book would get them."""
        return list(map(self.calibration().expected_bps, self.signals()))

    def each_seed(self) -> list[StateEnsemble]:
        return [replace(self, members=[member]) for member in self.members]

    def _outputs(self) -> list[Floats]:
        days = zip(*(member.outputs for member in self.members), strict=True)
        return [np.array(outputs, np.float64) for outputs in days]


def fit_ensembles(
    plans: list[Plan], days: list[Day], layout: InputLayout, book: BookSettings, pool: Pool
) -> list[StateEnsemble]:
    scalings = {
        train: fit_scaling([days[d] for d in train]) for train in {p.split.train for p in plans}
    }
    tasks: list[list[StateFitTask]] = []
    for plan in plans:
        train, validation, test = ([days[day] for day in part] for part in plan.split)
        centres, multipliers = scalings[plan.split.train]
        if plan.without:
            multipliers = multipliers.copy()
            multipliers[layout.groups[plan.without]] = 0
        terms = layout, InputScaling(centres, multipliers), book.top, SIDES[book.side]
        data = train, validation, [day.inputs for day in test]
        seeds = plan.seeds[:1] if plan.recipe.learner == "ridge" else plan.seeds  # it is not random
        tasks.append([StateFitTask(plan.recipe, seed, *terms, *data) for seed in seeds])
    fitted = iter(pool.run(fit_member, [task for seeds in tasks for task in seeds]))
    return [
        StateEnsemble(
            plan, seeds[0].scaling, [*islice(fitted, len(seeds))], seeds[0].validation, book.top
        )
        for plan, seeds in zip(plans, tasks, strict=True)
    ]


def calibrate(outputs: list[Floats], days: list[Day], top: int) -> Calibration:
    """Measure what names moved, less the day's mean, in five bands of the signal.

    The outer bands are as wide as the book's slice. A band's mean is shrunk toward zero by its
    standard error, since the same days also chose the best epoch.
    """
    pooled = np.concatenate(outputs, axis=1)
    scales = np.maximum(pooled.std(axis=1), LEAST_VARIATION)
    unfitted = Calibration(pooled.mean(axis=1).tolist(), scales.tolist(), [], [])
    moves = np.concatenate([day.move_bps - np.nanmean(day.move_bps) for day in days])
    signal, moves = unfitted.signal(pooled)[np.isfinite(moves)], moves[np.isfinite(moves)]

    traded = min(top * len(days) / len(moves), 0.1)
    edges = np.quantile(signal, [traded, 3 * traded, 1 - 3 * traded, 1 - traded])
    _, bands, counts = np.unique(
        np.digitize(signal, edges), return_inverse=True, return_counts=True
    )
    signals, means = (np.bincount(bands, values) / counts for values in (signal, moves))
    noise = moves.var() / counts
    means *= 1 - noise / np.maximum(np.maximum(means**2, noise), LEAST_VARIATION)
    rising = isotonic_regression(means, weights=counts).x
    return Calibration(unfitted.centres, unfitted.scales, signals.tolist(), rising.tolist())


def fit_scaling(days: list[Day]) -> InputScaling:
    names = sum(len(day.inputs) for day in days)
    centres = np.sum([day.inputs.sum(axis=0, dtype=np.float64) for day in days], axis=0) / names
    squares = np.sum([np.square(day.inputs - centres).sum(axis=0) for day in days], axis=0)
    deviations = np.sqrt(squares / names)
    multipliers = (deviations > LEAST_VARIATION) / np.maximum(deviations, LEAST_VARIATION)
    return InputScaling(centres.astype(np.float32), multipliers.astype(np.float32))
