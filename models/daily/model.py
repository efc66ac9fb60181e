"""Forecast with a stored daily model."""

from datetime import timedelta
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.market.bars import Floats, Ints
from ...core.strategy import Past
from ..card import StoredModel
from ..weights import member_file, restored
from .features import HORIZONS, WINDOW_DAYS, Matrix, features, scorable
from .market import SOURCES, UNIVERSE, DailyMarket
from .network import DailyNetwork
from .spec import DailySpec

REMEMBERED_WINDOWS = 1024


def windows(inputs: Matrix, days: Ints, names: Ints) -> Matrix:
    """Cut [window, day, feature] out of [day, name, feature]. Each ends on its own day."""
    return np.asarray(inputs[days[:, None] + np.arange(1 - WINDOW_DAYS, 1), names[:, None]])


class DailyModel:
    def __init__(self, stored: StoredModel) -> None:
        self.card, self.spec = stored.card, stored.spec(DailySpec)
        self.members = [
            restored(DailyNetwork(len(self.spec.features.centres)), stored.files[member_file(seed)])
            for seed in range(self.spec.recipe.seeds)
        ]
        # A rolling threshold asks for the same 250 windows at every decision.
        self._remembered = lru_cache(REMEMBERED_WINDOWS)(self._output)
        self._output(bytes(4 * WINDOW_DAYS * len(self.spec.features.centres)))  # warm up

    def check(self, market: DailyMarket) -> None:
        """Refuse to forecast from a day before the cutoff, or one whose inputs are missing."""
        cross_section = self.spec.recipe.cross_section
        if not market.days or not scorable(market, cross_section)[-1].any():
            raise InputError(
                f"model '{self.card.name}' needs half a year of earlier daily bars. Import more "
                "history, or pass a later --from."
            )
        self.card.refuse_seen(market.days[-1] + timedelta(days=1))
        # The engine checks that each named series is fresh, but not that most stocks are.
        if market.staleness()[UNIVERSE][-1]:
            raise InputError(
                f"{UNIVERSE} have no bar today, so nothing is entered. Add them to the feed or the "
                "files."
            )

    def inputs(self, market: DailyMarket) -> Matrix:
        return self.spec.features.inputs(features(market, self.spec.recipe.cross_section))

    def outputs(self, market: DailyMarket, days_ago: ArrayLike) -> Floats:
        """Return the seeds' mean as [day, name, horizon], NaN where a name cannot be scored."""
        days = len(market.days) - 1 - np.asarray(days_ago)
        known = scorable(market, self.spec.recipe.cross_section)[np.maximum(days, 0)]
        outputs = np.full((*known.shape, HORIZONS), np.nan)
        rows, names = np.nonzero(known)
        # One window at a time, since a batch's size changes the last bits of its outputs.
        cut = windows(self.inputs(market), days[rows], names)
        for row, name, window in zip(rows, names, cut, strict=True):
            outputs[row, name] = self._remembered(window.tobytes())
        return outputs

    @torch.inference_mode()
    def _output(self, window: bytes) -> Matrix:
        inputs = torch.frombuffer(bytearray(window), dtype=torch.float32).view(1, WINDOW_DAYS, -1)
        return torch.cat([member(inputs) for member in self.members]).mean(dim=0).numpy()


class ReadsMarket:
    """What a strategy declares to the engine, so that it is handed a daily model's inputs."""

    terms: dict[str, object]
    """The book's settings that follow from the model and the rule."""
    watch_daily = True

    def __init__(self, model: DailyModel) -> None:
        self.model, self.series = model, model.spec.inputs.series
        sources = {symbol: SOURCES[name] for name, symbol in model.spec.inputs.symbols.items()}
        self.closes_later = tuple(name for name, each in sources.items() if each.closes_later)
        self.fresh_days = {
            name: each.fresh_days for name, each in sources.items() if each.fresh_days is not None
        }

    def market(self, past: Past) -> DailyMarket:
        bars = past.series
        return DailyMarket.of(self.model.spec.inputs, past.days, bars["close"], bars["volume"])
