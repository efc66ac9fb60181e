"""Each name's spread, volatility, turnover and tick, as known at a decision."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..market.bars import BPS, Floats
from ..market.history import DaySummary
from ..rules.market import Rules
from ..rules.tables import tick_is_plausible
from ..trading.risk import LEAST_VOLATILITY_BPS
from .spread import shrunk_spreads


@dataclass(frozen=True)
class Estimates:
    spread_bps: Floats
    spread_source: NDArray[np.str_]
    volatility_bps: Floats
    turnover: Floats
    tick: Floats


def estimate(
    earlier: list[DaySummary], today: DaySummary, rules: Rules, known_ticks: dict[str, float]
) -> Estimates:
    """Pool today's bars so far with earlier days, which must be aligned to today's names."""
    days = [*earlier, today]
    pooled = [day.sums for day in days if day.sums]
    sums = {name: np.add.reduce([each[name] for each in pooled]) for name in today.sums}
    days_seen = np.where(sums["days"] > 0, sums["days"], np.nan)
    turnover = sums["turnover"] / days_seen
    tick = _ticks(days, rules, known_ticks)
    tick_bps = tick / today.prices["close"] * BPS
    spreads = shrunk_spreads(sums, tick_bps, turnover)
    return Estimates(
        spread_bps=np.maximum(spreads.bps, tick_bps),
        spread_source=np.select(
            [spreads.bps < tick_bps, spreads.edge_weight >= 0.5], ["tick", "edge"], "prior"
        ),
        volatility_bps=np.maximum(np.sqrt(sums["variance"] / days_seen), LEAST_VOLATILITY_BPS),
        turnover=turnover,
        tick=tick,
    )


def _ticks(days: list[DaySummary], rules: Rules, known: dict[str, float]) -> Floats:
    """NSE sets the tick from last month's last close; the earliest price stands in for it."""
    today = days[-1]
    basis = np.full(len(today.symbols), np.nan)
    for summary in days:
        if summary.day < today.day.replace(day=1):
            basis = np.where(np.isnan(summary.prices["close"]), basis, summary.prices["close"])
        else:
            basis = np.where(np.isnan(basis), summary.prices["open"], basis)
    ticks = rules.tick_sizes(today.day, basis)
    for name, symbol in enumerate(today.symbols if known else ()):
        if (tick := known.get(symbol)) and basis[name] > 0:
            if tick_is_plausible(tick, basis[name]):
                ticks[name] = tick
            # A list's tick may just be older than a split. A typed one is the user's to correct.
            elif (row := rules.stocks(today.day).get(symbol)) and row.tick:
                raise InputError(
                    f"{symbol}'s tick of Rs {tick:g} at a price of Rs {basis[name]:g} is likely a "
                    "unit mistake. In the rules file, give ticks in rupees, not paise."
                )
    return ticks
