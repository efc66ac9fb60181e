"""Any intraday strategy, with a fan of paths for each of its picks."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from xxhash import xxh3_64_intdigest

from ..core.errors import InputError
from ..core.market.bars import BPS, Floats
from ..core.strategy import (
    BARRIER_COLUMNS,
    INTERVAL_COLUMNS,
    WEIGHT,
    Forecast,
    Past,
    Strategy,
    checked_forecast,
)
from ..core.times import FULL_SESSION_SECONDS, instant
from ..core.trading.ranking import choose
from ..core.trading.settings import FROM_PATHS, BookSettings
from ..models.paths.copulas import Noise
from ..models.paths.fan import endings, fan_columns, touched_with_chance
from ..models.paths.model import KIND, PathsModel
from ..models.paths.windows import FRESH_SECONDS, HORIZON, PAST_MINUTES, Minutes, bar_ends
from ..models.registry import Registry

DRAWS = 2000
NEAREST_BPS = 0.1


class WithPathForecast:
    lookback_minutes = PAST_MINUTES + FRESH_SECONDS // 60

    def __init__(self, strategy: Strategy, settings: BookSettings, home: Path) -> None:
        stored = Registry(home).resolve(str(settings.paths), KIND)
        self.strategy, self.card, self.model = strategy, stored.card, PathsModel.load(stored)
        self.settings = settings.model_copy(update={"paths": f"{self.card.name}@{self.card.hash}"})
        self.uses = [key for key in FROM_PATHS if getattr(settings, key)]
        if self.uses and not self.card.gate.passed:
            raise InputError(
                f"'{self.card.name}' did not pass its gate: {self.card.gate.reason}. Remove "
                f"{' and '.join(self.uses)} to keep only the fan, or train on more stocks and days."
            )
        day = self.card.cutoff
        seconds = instant(day, settings.exit_at) - instant(day, settings.decide_at)
        self.minutes = math.ceil(seconds / 60)
        if settings.exit_before_close_minutes or self.minutes > HORIZON:
            raise InputError(
                f"a fan reaches {HORIZON} minutes. Give the book an exit_at within that of "
                "decide_at, or remove paths."
            )
        self.model.warm()

    def forecast(self, past: Past) -> Forecast:
        self.card.refuse_seen(past.time.date())
        scores, own_columns, watched = checked_forecast(self.strategy, past)
        count = len(past.symbols)
        columns = defaultdict(lambda: np.full(count, np.nan), own_columns)
        _, picks = choose(scores, columns.get(WEIGHT), past.wall_bps, self.settings)
        if self.uses:  # a pick that gets no fan has no size or barriers, and so is not entered
            columns[WEIGHT] = np.zeros(count)
        for name, moves in self._moves(past, list(picks)):
            own = {key: columns[key].item(name) for key in BARRIER_COLUMNS if key in columns}
            for column, value in self._read(past, name, picks[name], moves, own).items():
                columns[column][name] = value
        return Forecast(scores, dict(columns), watched)

    def _moves(self, past: Past, names: list[int]) -> Iterator[tuple[int, Floats]]:
        """Draw each name's moves from its last close, as [minute, draw], if it has moved enough."""
        today, decided = past.bars["close"], int(past.time.timestamp())
        opened = decided - decided % past.bar_seconds - len(today) * past.bar_seconds
        ends = np.append(past.earlier_ends, bar_ends(opened, past.bar_seconds, len(today)))
        minutes = Minutes.of(ends.astype(np.int64), np.vstack([past.earlier_closes, today]))
        last = np.array([len(minutes.ends) - 1])
        for name in np.compress(minutes.can_forecast()[names, -1:].any(axis=1), names).tolist():
            seed = xxh3_64_intdigest(
                f"{self.settings.seed} {decided} {past.symbols[name]}".encode()
            )
            noise = Noise.draw(1, DRAWS, torch.Generator().manual_seed(seed))
            returns = self.model.draw_bps(minutes.window(np.array([name]), last), noise)[0]
            yield name, np.expm1(returns[: self.minutes].double().numpy().cumsum(0) / BPS) * BPS

    def _read(
        self, past: Past, name: int, weight: float, moves: Floats, own: dict[str, float]
    ) -> dict[str, float]:
        settings, gains, wall = self.settings, np.sign(weight) * moves, past.wall_bps.item(name)
        barriers = {
            "stop_bps": (-1, settings.stop_chance),
            "target_bps": (1, settings.target_chance),
        }
        read = {
            key: max(round(touched_with_chance(way * gains, chance), 1), NEAREST_BPS)
            for key, (way, chance) in barriers.items()
            if chance
        }
        sigma = past.volatility_bps.item(name) * math.sqrt(self.minutes * 60 / FULL_SESSION_SECONDS)
        books_bps = np.dot(settings.barrier_multiples[:2], [1, sigma, wall]).tolist()
        stop, target = (
            bps if (bps := (own | read).get(key, 0)) > 0 else book_bps or math.inf
            for key, book_bps in zip(barriers, books_bps, strict=True)
        )
        exits, targeted = endings(gains, stop, target)
        read["chance_of_clearing_wall"] = float((exits > wall).mean())
        if target < math.inf:
            read["chance_of_target_first"] = float(targeted.mean())
        if self.uses:
            loss = settings.notional * (wall - float(np.percentile(exits, 5))) / BPS
            most = (
                settings.risk_per_pick / loss if settings.risk_per_pick and loss > 0 else math.inf
            )
            read[WEIGHT] = math.copysign(min(abs(weight), most), weight)
        interval = np.percentile(moves[-1], [5, 95]).round(1).tolist()
        return read | dict(zip(INTERVAL_COLUMNS, interval, strict=True)) | fan_columns(gains)
