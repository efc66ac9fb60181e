"""What a daily model's card says about how to run it."""

from datetime import date
from typing import Literal

import numpy as np
from msgspec import Struct
from scipy.special import expit

from ...core.market.bars import Floats
from .features import Matrix
from .market import Inputs

TIMING, CROSS_SECTION = "daily", "cross-section"
LARGEST_INPUT = 6  # standard deviations

Target = Literal["relative", "absolute"]
Head = Literal["classification", "regression"]


class DailyRecipe(Struct, frozen=True):
    kind: str = TIMING
    target: Target = "absolute"
    head: Head = "classification"
    seeds: int = 3
    epochs: int = 40
    patience: int = 7
    batch: int = 32
    stride: int = 1
    """An epoch takes one window in this many: a name's neighbouring windows are nearly the same."""

    @property
    def cross_section(self) -> bool:
        return self.kind == CROSS_SECTION


def panel_recipe(
    seeds: int, epochs: int, target: Target = "relative", head: Head = "classification"
) -> DailyRecipe:
    return DailyRecipe(CROSS_SECTION, target, head, seeds, epochs, patience=3, batch=128, stride=10)


class ColumnScaling(Struct, frozen=True):
    """A centre and a multiplier for each column. One that never varied has a multiplier of 0."""

    centres: list[float]
    multipliers: list[float]

    @classmethod
    def of(cls, rows: Matrix | Floats) -> ColumnScaling:
        known = np.ma.masked_invalid(rows.astype(np.float64))
        deviations = np.ma.masked_less(known.std(axis=0), 1e-9)
        return cls(known.mean(axis=0).filled(0).tolist(), (1 / deviations).filled(0).tolist())

    def scores(self, rows: Matrix | Floats) -> Floats:
        return np.asarray((rows - np.array(self.centres)) * np.array(self.multipliers))

    def inputs(self, features: Matrix) -> Matrix:
        """Scale features for the network, which reads an unknown one as its training mean."""
        scores = np.nan_to_num(self.scores(features)).astype(np.float32)
        return np.clip(scores, -LARGEST_INPUT, LARGEST_INPUT)


class Platt(Struct, frozen=True):
    """Each horizon's logistic curve. No slope is negative, so none reverses the ranking."""

    slopes: list[float]
    intercepts: list[float]

    def chances(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores * np.array(self.slopes) + np.array(self.intercepts)))


class Thresholds(Struct, frozen=True):
    """What the timing rules keep from the validation days."""

    signals: list[float]
    highs: list[float]
    """The 70th percentile of each horizon's output."""
    lows: list[float]
    best_horizon: int


class Skill(Struct, frozen=True):
    """One horizon on the held-out days. With outcomes of only one kind, there is no AUC."""

    horizon: int
    auc: float | None
    low: float | None
    high: float | None
    effective_n: int
    is_skill: bool


class DailySpec(Struct, frozen=True):
    recipe: DailyRecipe
    inputs: Inputs
    features: ColumnScaling
    outputs: ColumnScaling
    platt: Platt
    thresholds: Thresholds | None
    skill: list[Skill]
    fitted_until: date
    """The day on which the last validation label became known. Later days only judged it."""

    def signal(self, outputs: Floats) -> Floats:
        """Average the horizons, each in its own standard deviations on the validation days."""
        return np.asarray(self.outputs.scores(outputs).mean(axis=-1))
