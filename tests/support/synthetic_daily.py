"""A synthetic daily market, with or without a signal that the daily models can read."""

from datetime import date, time

import numpy as np
from scipy.signal import lfilter

from costwall.core.market.bars import BPS, SYNTHETIC_PREFIX, DayBars, Floats
from costwall.core.rules.market import ONE_DAY, Rules
from costwall.core.times import SECONDS_PER_DAY, instant
from costwall.models.daily.features import HORIZONS
from costwall.models.daily.market import SOURCES, lagged

LAST_DAY = date(2025, 12, 31)
PERSISTENCE = 0.95
DAILY_BPS, DRIFT_BPS = 100, 3


def synthetic_daily(
    days: int, rules: Rules, *, edge_bps: float = 0, stocks: int = 10, seed: int = 0
) -> list[DayBars]:
    """Make the days up to `LAST_DAY`, with a drift and with calm and wild spells.

    Slow hidden states show in the VIX and in each stock's volume. A state one deviation high adds
    `edge_bps` to the move 20 days later: of the whole market, or of that stock.
    """
    random = np.random.default_rng(seed)

    def states(count: int) -> Floats:
        shocks = random.normal(0, np.sqrt(1 - PERSISTENCE**2), (days, count))
        return np.asarray(lfilter([1], [1, -PERSISTENCE], shocks, axis=0))

    def moves(states: Floats) -> Floats:
        noise = DAILY_BPS * wildness * random.normal(size=states.shape)
        return np.asarray((noise + edge_bps * np.nan_to_num(lagged(states, HORIZONS))) / BPS)

    mood, own, wildness = states(1), states(stocks), np.exp(0.25 * states(1))
    market = moves(mood) + DRIFT_BPS / BPS
    foreign = random.normal(0, DAILY_BPS / BPS, (days, 3))
    walks = np.hstack([market, foreign, market + moves(own)]).cumsum(axis=0)
    close = np.hstack([16 * np.exp(0.1 * mood), 1000 * np.exp(walks - walks.mean(axis=0))])
    open_ = np.vstack([close[:1], close[:-1]])
    volume = np.hstack([np.zeros((days, 5)), np.round(1e7 * np.exp(0.3 * own))])
    columns = {
        "open": open_,
        "high": np.maximum(open_, close) * 1.002,
        "low": np.minimum(open_, close) / 1.002,
        "close": close,
        "volume": volume,
    }
    symbols = [SOURCES[each].spellings[0] for each in ("vix", "index", "spx", "usdinr", "crude")]
    symbols += [f"{SYNTHETIC_PREFIX}{number:03}" for number in range(stocks)]
    order, names = np.argsort(symbols), tuple(sorted(symbols))
    return [
        DayBars(
            day,
            instant(day, time(9, 15)),
            SECONDS_PER_DAY,
            names,
            {column: values[None, row, order] for column, values in columns.items()},
        )
        for row, day in enumerate(_calendar(days, rules))
    ]


def _calendar(count: int, rules: Rules) -> list[date]:
    days: list[date] = []
    day = LAST_DAY
    while len(days) < count:
        if day.weekday() < 5 and (not rules.knows(day) or rules.is_open(day)):
            days.append(day)
        day -= ONE_DAY
    return days[::-1]
