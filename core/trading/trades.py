"""How each finished position came out, with its result taken apart."""

from itertools import compress
from typing import Any

import numpy as np
from msgspec import json

from ..costs.wall import value_paise
from ..market.bars import BPS, RUPEE, Floats, Ints
from ..market.day import Market
from ..records import ClosedTrade
from ..table import known
from ..times import FULL_SESSION_SECONDS
from .context import ExecutionContext
from .positions import COSTS, VALUE, Positions, traded_paise

NOISE_SIGMAS = 2
PATH_POINTS = 40
MOST_EXPECTED_PAISE = 1e18  # a score need not be in bps, and must still fit the journal


def record_closed(context: ExecutionContext, rows: Ints, time: int) -> None:
    if not len(rows):
        return
    closed = context.positions[rows]
    side, quantity, cause = closed.side, closed.entered, closed.cause
    entered, exited = closed.entries[:, VALUE], closed.exits[:, VALUE]
    per_share = 1 / (quantity * RUPEE)
    entry_ref, gross = entered * per_share, closed.gross_paise
    costs = (closed.entries + closed.exits)[:, COSTS]
    paid = traded_paise(closed.entries, side), traded_paise(closed.exits, -side)

    expected = np.rint(entered * closed.expected_bps / BPS)
    expected = expected.clip(-MOST_EXPECTED_PAISE, MOST_EXPECTED_PAISE).astype(np.int64)
    surprise = gross - expected
    # A trade stopped in its first bar was still exposed for about that long.
    seconds_held = np.clip(time - closed.entry_time, 60, FULL_SESSION_SECONDS)
    seconds_held = np.maximum(seconds_held, closed.nights * FULL_SESSION_SECONDS)
    chance = NOISE_SIGMAS * closed.volatility_bps_over(seconds_held) / BPS * entered
    noise = surprise * (np.abs(surprise) <= chance)

    has_barrier = cause.barrier_price > 0
    at_barrier = value_paise(quantity, np.where(has_barrier, cause.barrier_price, 0))
    context.record(
        ClosedTrade,
        *(closed.date, closed.terms.book, closed.symbol, closed.trade_id, context.market.date),
        *(side, quantity, closed.entry_time, time),
        *(np.array([entered, exited, *paid]) * per_share).round(8),
        *(entered, gross, *costs.T, gross - costs.sum(axis=1)),
        *(expected, surprise - noise, noise),
        side * (entered - value_paise(quantity, closed.last_price)),
        np.maximum(side * (at_barrier - exited), 0) * has_barrier,
        *(closed.wall_bps, closed.liquidity.volatility_bps, closed.liquidity.turnover),
        *(closed.entry_source, cause.reason, known(cause.barrier_price, has_barrier)),
        *(cause.ambiguous, cause.late),
        *((closed.best / entry_ref - side) * BPS, closed.best_time),
        *((closed.worst / entry_ref - side) * BPS, closed.worst_time),
        _paths(context.market, closed, entry_ref, time),
        closed.dividends_paise,
    )


def closes_today(market: Market, held: Positions, until: int) -> tuple[Ints, Floats]:
    """Return the ends of today's bars, and as [position, bar] each close held through, or NaN."""
    names, since = market.locate(held.symbol), int(held.entry_time.min())
    starts, prices = market.traded_prices(names, held.liquidity.from_index, since, until, ["close"])
    closes = np.where(starts >= held.entry_time[:, None], prices["close"].T, np.nan)
    return starts + (market.tape.seconds if market.tape else 0), closes


def _paths(market: Market, closed: Positions, entry_ref: Floats, until: int) -> list[str]:
    """Sketch each hold for charts, as JSON pairs of seconds since entry and gain in bps."""

    def sketch(rows: Ints | int, ends: Ints, closes: Floats) -> tuple[list[Any], list[Any]]:
        gains = closed.side[rows] * (closes / entry_ref[rows] - 1) * BPS
        return (ends - closed.entry_time[rows]).tolist(), gains.round(1).tolist()

    ends, closes = closes_today(market, closed, until)
    seconds, gains = sketch(np.arange(len(closed))[:, None], ends, closes)
    paths = []
    for row, is_held in enumerate((closes > 0).tolist()):
        points = list(compress(zip(seconds[row], gains[row], strict=True), is_held))
        if earlier := closed.earlier_closes[row]:
            times, prices = np.transpose(earlier)
            points[:0] = zip(*sketch(row, times.astype(np.int64), prices), strict=True)
        paths.append(json.encode(points[:: len(points) // PATH_POINTS + 1]).decode())
    return paths
