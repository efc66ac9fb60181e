"""From a recipe and a split of days to a calibrated model, with its outputs on held-out days."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from ...core.errors import InputError
from ...core.market.bars import Floats, Ints
from ...models.card import StoredModel
from ...models.daily.features import HORIZONS, features, scorable
from ...models.daily.spec import ColumnScaling, DailyRecipe, DailySpec, Thresholds
from ...models.weights import member_file
from ...strategies.timing import HIGH_PERCENTILE, LOW_PERCENTILE
from ..training.pipeline import fingerprint
from ..training.seeds import Pool
from ..training.splits import Split, split_before, split_days
from .fitting import DailyFitTask, Member, fit_member
from .history import DailyHistory, later_moves
from .skill import fit_platt, skill_by_horizon

HELD_OUT_SHARE = 0.15
FEWEST_DAYS_A_PART = 120
FOLDS, FIRST_FOLD_SHARE, FOLD_VALIDATION_SHARE, FOLD_PATIENCE = 8, 0.4, 0.1, 5


class DailyPlan(NamedTuple):
    recipe: DailyRecipe
    split: Split
    """Rows of the market."""


class DailyEnsemble(NamedTuple):
    stored: StoredModel
    """Its cutoff is the last day that fitted it, so that it can be replayed on its test days."""
    spec: DailySpec
    split: Split
    outputs: Floats
    """[test day, name, horizon]"""
    moves: Floats
    """What followed, in the same shape. A stock's move is less the median stock's."""
    best_epochs: list[int]


def main_plan(history: DailyHistory, recipe: DailyRecipe) -> DailyPlan:
    rows = history.usable(recipe.cross_section)
    shares = HELD_OUT_SHARE, HELD_OUT_SHARE
    split = split_days(len(rows), *shares, purge=HORIZONS, least=FEWEST_DAYS_A_PART)
    return DailyPlan(recipe, _as_rows(split, rows))


def fold_plans(history: DailyHistory, recipe: DailyRecipe) -> list[DailyPlan]:
    rows = history.usable(recipe.cross_section)
    recipe = msgspec.structs.replace(recipe, seeds=1, patience=FOLD_PATIENCE)
    edges = np.linspace(FIRST_FOLD_SHARE * len(rows), len(rows), FOLDS + 1).astype(int).tolist()
    splits = (
        split_before(range(start, stop), round(start * FOLD_VALIDATION_SHARE), purge=HORIZONS)
        for start, stop in pairwise(edges)
    )
    return [DailyPlan(recipe, _as_rows(split, rows)) for split in splits]


def _as_rows(split: Split, rows: range) -> Split:
    return Split(*(rows[part.start : part.stop] for part in split))


def fit_ensembles(history: DailyHistory, plans: list[DailyPlan], pool: Pool) -> list[DailyEnsemble]:
    """Fit every seed of every plan from scratch, side by side. The plans are of one kind."""
    examples = DailyExamples(history, plans[0].recipe.cross_section)
    members = iter(pool.run(fit_member, [task for plan in plans for task in examples.tasks(plan)]))
    return [examples.ensemble(plan, list(islice(members, plan.recipe.seeds))) for plan in plans]


class DailyExamples:
    def __init__(self, history: DailyHistory, cross_section: bool) -> None:
        self.market = market = history.market
        self.features = features(market, cross_section)
        self.askable = scorable(market, cross_section) & market.fresh()[:, None]
        # Every variant is calibrated and graded on these same moves, whatever it was fitted to.
        self.graded_moves = later_moves(market, cross_section, relative=cross_section)
        self.labelled = self.askable & np.isfinite(self.graded_moves).all(axis=-1)

    def samples(self, plan: DailyPlan) -> list[Ints]:
        train, validation, test = plan.split
        parts = [
            (self.labelled, np.array(train)),
            (self.labelled, np.array(validation[:: plan.recipe.stride])),
            (self.askable, np.array(test)),
        ]
        found = [(rows, *np.nonzero(flags[rows])) for flags, rows in parts]
        if not all(len(days) for _, days, _ in found):
            raise InputError(
                "The inputs have a gap so long that one part of the split has no usable day. "
                "Import the missing bars, or give only the years after the gap."
            )
        return [np.column_stack([rows[days], names]) for rows, days, names in found]

    def scaling(self, plan: DailyPlan) -> ColumnScaling:
        return ColumnScaling.of(self.features[*self.samples(plan)[0].T])

    def tasks(self, plan: DailyPlan) -> Iterator[DailyFitTask]:
        recipe, inputs = plan.recipe, self.scaling(plan).inputs(self.features)
        moves = later_moves(self.market, recipe.cross_section, recipe.target == "relative")
        arrays, samples = (inputs, moves.astype(np.float32)), self.samples(plan)
        return (DailyFitTask(recipe, seed, *arrays, *samples) for seed in range(recipe.seeds))

    def ensemble(self, plan: DailyPlan, members: list[Member]) -> DailyEnsemble:
        (recipe, split), (_, validation, test) = plan, self.samples(plan)
        seen = np.mean([member.validation_outputs for member in members], axis=0, dtype=float)
        scaling, seen_moves = ColumnScaling.of(seen), self.graded_moves[*validation.T]
        moves = self.graded_moves[split.test]
        outputs = np.full(moves.shape, np.nan)
        held_out = np.mean([member.test_outputs for member in members], axis=0)
        outputs[test[:, 0] - split.test.start, test[:, 1]] = held_out
        spec = DailySpec(
            recipe=recipe,
            inputs=self.market.inputs,
            features=self.scaling(plan),
            outputs=scaling,
            platt=fit_platt(scaling.scores(seen), seen_moves),
            thresholds=None if recipe.cross_section else _thresholds(seen, scaling, seen_moves),
            skill=skill_by_horizon(outputs, moves),
            fitted_until=self.market.days[split.validation[-1] + HORIZONS],
        )
        stored = StoredModel.unjudged(
            spec,
            {member_file(seed): member.weights for seed, member in enumerate(members)},
            kind=recipe.kind,
            learner="transformer",
            cutoff=spec.fitted_until,
            fingerprint=fingerprint([self.market.close, self.market.volume]),
        )
        best_epochs = [member.best_epoch for member in members]
        return DailyEnsemble(stored, spec, split, outputs, moves, best_epochs)


def _thresholds(outputs: Floats, scaling: ColumnScaling, moves: Floats) -> Thresholds:
    lows, highs = np.percentile(outputs, [LOW_PERCENTILE, HIGH_PERCENTILE], axis=0)
    held = (outputs >= highs) * np.expm1(moves)
    horizons = np.arange(1, HORIZONS + 1)
    sharpes = held.mean(axis=0) / np.maximum(held.std(axis=0), 1e-12) / np.sqrt(horizons)
    signals = scaling.scores(outputs).mean(axis=1)
    return Thresholds(signals.tolist(), highs.tolist(), lows.tolist(), int(sharpes.argmax()) + 1)
