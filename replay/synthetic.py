"""A seeded market that looks like NSE and holds no edge but the one planted in it.

Each name has an efficient price that is a martingale, and trades on a fixed beat at the bid or the
ask around it. Bars only summarise those trades, so one seed is one market at every bar length.
Arrays are [trade or interval, name]. docs/synthetic.md describes the model.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from ..core.errors import InputError
from ..core.market.bars import BPS, SYNTHETIC_PREFIX, Columns, DayBars, Floats
from ..core.rules.market import Rules
from ..core.times import FULL_SESSION_SECONDS, instant
from ..core.validation import Section
from .synthetic_file import write_days

OPEN = time(9, 15)
CRORE = 1e7
TRADE_SECONDS = 10
SLOT_SECONDS = 30  # volatility and volume are drawn for each slot, the shortest bar
TRADES_PER_SLOT = SLOT_SECONDS // TRADE_SECONDS
SLOTS = FULL_SESSION_SECONDS // SLOT_SECONDS
SLOTS_PER_BURST = 10
WINDOW_MINUTES = 30  # of the opening move, and of the planted move that follows it
WINDOW_TRADES = WINDOW_MINUTES * 60 // TRADE_SECONDS
EXTREME_SHARE = 0.02

MARKET_VOLATILITY = 0.008
OVERNIGHT_VARIANCE_SHARE = 0.2
MOOD_PERSISTENCE = 0.9
MOOD_SIZE = 0.2


class SynthSettings(Section):
    days: int = Field(60, ge=1)
    names: int = Field(100, ge=1, le=5000)
    seed: int = Field(0, ge=0)
    start: date = date(2024, 1, 2)
    bar_seconds: Literal[30, 60, 300] = 60
    quotes: bool = False
    dirt: bool = False
    volatility_scale: float = Field(1, ge=0, le=3)
    spread_scale: float = Field(1, ge=0, le=50)

    reversal: float = Field(0, ge=-1, le=1)
    """The share of a name's own 09:15-09:45 move that comes back by 10:15."""
    extreme_reversal: float = Field(0, ge=-1, le=1)
    """A further share, for the names at either end of that move."""
    peak_minutes: int | None = Field(None, ge=1, lt=WINDOW_MINUTES)
    """The planted move is complete this long after 09:45, and is given back by 10:15."""

    change_day: int | None = Field(None, ge=1)
    """The first day of a new regime, counting from 0."""
    change_volatility: float = Field(1, ge=0, le=3)
    change_ends_edge: bool = False

    @model_validator(mode="after")
    def _every_planted_feature_takes_effect(self) -> Self:
        has_edge = self.reversal or self.extreme_reversal
        if not has_edge and (self.peak_minutes or self.change_ends_edge):
            raise ValueError("peak_minutes and change_ends_edge need an edge. Set reversal")
        changes = self.change_volatility != 1 or self.change_ends_edge
        if changes != (self.change_day is not None):
            raise ValueError(
                "a regime change needs both change_day and what changes: "
                "change_volatility or change_ends_edge"
            )
        if self.change_day is not None and self.change_day >= self.days:
            raise ValueError(f"change_day counts from 0, so set it below days = {self.days}")
        return self


@dataclass(frozen=True)
class _Names:
    """What stays true of each name."""

    symbols: tuple[str, ...]
    first_price: Floats
    daily_turnover: Floats
    spread_bps: Floats
    own_volatility: Floats
    beta: Floats


def synthetic_days(settings: SynthSettings, rules: Rules) -> Iterator[DayBars]:
    """Return clean, full sessions, each made when it is asked for."""
    return _simulate(settings, rules, _full_sessions(settings, rules))


def write_market(settings: SynthSettings, rules: Rules, path: Path) -> None:
    """Write the market as one long Parquet or CSV file, whole or not at all."""
    # Dirt has its own random stream, so that it lies on top of the same clean market.
    dirt = np.random.default_rng([settings.seed, 1]) if settings.dirt else None
    write_days(synthetic_days(settings, rules), path, dirt)


def _full_sessions(settings: SynthSettings, rules: Rules) -> list[date]:
    days: list[date] = []
    day = settings.start
    while len(days) < settings.days:
        if day > rules.last_day:
            raise InputError(
                f"The trading calendar ends on {rules.last_day}, so it has {len(days)} full "
                f"sessions from {settings.start}, not {settings.days}. Start earlier or ask for "
                "fewer days."
            )
        session, opens = rules.session(day), instant(day, OPEN)
        if session and session.spans == ((opens, opens + FULL_SESSION_SECONDS),):
            days.append(day)
        day += timedelta(days=1)
    return days


def _simulate(settings: SynthSettings, rules: Rules, days: list[date]) -> Iterator[DayBars]:
    rng = np.random.default_rng(settings.seed)
    names = _draw_names(rng, settings.names)
    price = last_close = month_close = names.first_price
    for index, (day, mood) in enumerate(zip(days, _moods(rng, settings.names), strict=False)):
        if index and day.month != days[index - 1].month:
            month_close = last_close
        tick = rules.tick_sizes(day, month_close)
        spread = settings.spread_scale * names.spread_bps / BPS * price
        spread_ticks = np.maximum(np.rint(spread / tick), 1)

        changed = settings.change_day is not None and index >= settings.change_day
        scale = settings.volatility_scale * (settings.change_volatility if changed else 1)
        own_activity = mood[1:] * _bursts(rng, settings.names)
        own_gap, own = _log_returns(rng, scale * names.own_volatility, own_activity)
        market_activity = mood[0] * _bursts(rng, 1)
        market_gap, market = _log_returns(
            rng, scale * MARKET_VOLATILITY * names.beta, market_activity
        )
        if not (changed and settings.change_ends_edge):
            opening_move = own[:WINDOW_TRADES].sum(axis=0)
            own[WINDOW_TRADES : 2 * WINDOW_TRADES] += _planted_returns(settings, opening_move)
        prices = price * np.exp(own_gap + market_gap + np.cumsum(own + market, axis=0))

        volumes = _slot_volumes(rng, names.daily_turnover / np.maximum(price, tick), own_activity)
        columns = _trade(rng, settings, prices, volumes, tick, spread_ticks)
        price, last_close = prices[-1].copy(), columns["close"][-1].copy()
        yield DayBars(day, instant(day, OPEN), settings.bar_seconds, names.symbols, columns)


def _draw_names(rng: Generator, count: int) -> _Names:
    turnover_crore = np.clip(rng.lognormal(np.log(140), 1, count), 8, 3000)
    size = turnover_crore / 100
    return _Names(
        symbols=tuple(f"{SYNTHETIC_PREFIX}{number:04}" for number in range(1, count + 1)),
        first_price=np.clip(rng.lognormal(np.log(1000), 0.8, count), 100, 10_000),
        daily_turnover=turnover_crore * CRORE,
        spread_bps=3.05 * size**-0.32 * rng.lognormal(0, 0.2, count),
        own_volatility=np.clip(0.017 * size**-0.1 * rng.lognormal(0, 0.2, count), 0.01, 0.028),
        beta=rng.uniform(0.6, 1.4, count),
    )


def _moods(rng: Generator, names: int) -> Iterator[Floats]:
    """Yield each day's volatility multipliers: the market's, then each name's times it."""
    state = rng.standard_normal(1 + names)
    while True:
        mood = _unit_multiplier(state, MOOD_SIZE)
        mood[1:] *= mood[0]
        yield mood
        shock = np.sqrt(1 - MOOD_PERSISTENCE**2) * rng.standard_normal(1 + names)
        state = MOOD_PERSISTENCE * state + shock


def _bursts(rng: Generator, width: int) -> Floats:
    """Return each slot's volatility multiplier. Mixing volatilities gives the heavy tails."""
    lasting = _unit_multiplier(rng.standard_normal((SLOTS // SLOTS_PER_BURST, width)), 0.35)
    passing = _unit_multiplier(rng.standard_normal((SLOTS, width)), 0.35)
    return np.repeat(lasting, SLOTS_PER_BURST, axis=0) * passing


def _unit_multiplier(normals: Floats, size: float) -> Floats:
    """Return log-normal values whose mean square is 1, so that they keep the mean variance."""
    return np.exp(size * normals - size**2)


def _smile(at_open: float, at_close: float) -> Floats:
    """Return each slot's share of the day, given how far the two ends stand above midday."""
    minutes = (np.arange(SLOTS)[:, None] + 0.5) * SLOT_SECONDS / 60
    weights: Floats = 1 + at_open * np.exp(-minutes / 15) + at_close * np.exp(-minutes[::-1] / 25)
    return weights / float(weights.sum())


def _log_returns(
    rng: Generator, daily_volatility: Floats, activity: Floats
) -> tuple[Floats, Floats]:
    """Return the overnight gap and each trade's return. One column of activity moves all names."""
    width = activity.shape[1]
    trade_share = (1 - OVERNIGHT_VARIANCE_SHARE) * _smile(8, 1) / TRADES_PER_SLOT
    overnight = daily_volatility * activity[0] * np.sqrt(OVERNIGHT_VARIANCE_SHARE)
    by_trade = (daily_volatility * activity * np.sqrt(trade_share))[:, None]
    # Less half the variance, the price itself has no drift, rather than its logarithm.
    gap = overnight * rng.standard_normal(width) - overnight**2 / 2
    returns = by_trade * rng.standard_normal((SLOTS, TRADES_PER_SLOT, width)) - by_trade**2 / 2
    return gap, returns.reshape(-1, len(daily_volatility))


def _planted_returns(settings: SynthSettings, opening_move: Floats) -> Floats:
    """Return what the edge adds to each trade's return from 09:45 to 10:15."""
    low, high = np.quantile(opening_move, [EXTREME_SHARE, 1 - EXTREME_SHARE])
    is_extreme = (opening_move <= low) | (opening_move >= high)
    move = -opening_move * (settings.reversal + settings.extreme_reversal * is_extreme)
    minutes = np.linspace(0, WINDOW_MINUTES, WINDOW_TRADES + 1)
    if settings.peak_minutes:
        progress = np.interp(minutes, [0, settings.peak_minutes, WINDOW_MINUTES], [0, 1, 0])
    else:
        progress = minutes / WINDOW_MINUTES
    return np.outer(np.diff(progress), move)


def _trade(
    rng: Generator,
    settings: SynthSettings,
    prices: Floats,
    volumes: Floats,
    tick: Floats,
    spread_ticks: Floats,
) -> Columns:
    """Quote around the efficient prices, trade at those quotes, and return the bars."""
    price_ticks = prices.reshape(-1, settings.bar_seconds // TRADE_SECONDS, len(tick)) / tick
    bids = np.maximum(np.rint(price_ticks - spread_ticks / 2), 1)
    # The nearer quote trades more often, by just enough that a trade's mean is the efficient price.
    at_ask = rng.random(bids.shape) * spread_ticks < price_ticks - bids
    trades = bids + at_ask * spread_ticks

    def in_rupees(ticks: Floats) -> Floats:
        return np.round(ticks * tick, 4)

    columns = {
        "open": in_rupees(trades[:, 0]),
        "high": in_rupees(trades.max(axis=1)),
        "low": in_rupees(trades.min(axis=1)),
        "close": in_rupees(trades[:, -1]),
        "volume": volumes.reshape(len(trades), -1, len(tick)).sum(axis=1),
    }
    if settings.quotes:
        columns |= {"bid": in_rupees(bids[:, -1]), "ask": in_rupees(bids[:, -1] + spread_ticks)}
    return columns


def _slot_volumes(rng: Generator, daily_shares: Floats, activity: Floats) -> Floats:
    noise = rng.lognormal(0, 0.55, activity.shape)  # its mean makes up for activity's, under 1
    volumes: Floats = np.ceil(daily_shares * _smile(5, 2.5) * activity * noise)
    return volumes
