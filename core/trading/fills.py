"""The fill model: how much of each order a bar fills, from what price, and at what slippage.

It changes no account. `booking` does that, with fills from here or from anywhere else.
"""

from typing import NamedTuple

import numpy as np

from ..costs.wall import half_spread_paise, order_impact_paise, value_paise
from ..market.bars import BPS, Flags, Floats, Ints
from ..market.circuits import locked_sides
from ..market.day import Market, TradableBars
from ..table import Texts
from .exits import EPSILON, STOPS
from .positions import SHARES, VALUE, Positions
from .settings import BARRIERS, BookSettings

# In daily volatilities. docs/fills.md says how they were set.
JUMP_SIGMAS, OPENING_JUMP_SIGMAS, OPENING_REACH_SIGMAS = 0.016, 0.06, 0.08

WALKED = "depth"
"""The spread source of a fill that the recorded book held whole, so that no model priced it."""


def fill_rules(settings: BookSettings) -> int:
    """Part of a book's version. Raise it for the books that sound bars would now fill otherwise."""
    barriers = dict(zip(BARRIERS, map(any, settings.barrier_multiples), strict=True))
    has_stop = settings.stop_chance or any(barriers[name] for name in STOPS)
    return 2 if has_stop and settings.fills == "market" else 1


class Fills(NamedTuple):
    """At most one for each row of the positions, all at one time."""

    rows: Ints
    time: int
    quantity: Ints
    reference: Floats
    spread_source: Texts
    spread_paise: Ints
    impact_paise: Ints


def fillable(
    market: Market, positions: Positions, rows: Ints, bars: TradableBars, volume_taken: Ints
) -> tuple[Ints, Texts]:
    """Return the shares that each bar can fill, and what holds back the rest, or ""."""
    orders, terms = positions.orders, positions.terms
    side, unfilled, lot = orders.side[rows], orders.unfilled[rows], positions.lot[rows]
    furthest = np.where(side > 0, bars.low, bars.high)
    not_through = side * (orders.limit_price[rows] - furthest) <= EPSILON
    is_capped = ~(terms.has_ideal_fills | positions.liquidity.from_index)[rows]
    is_locked = locked_sides(market, bars, is_capped & ~not_through) == side
    share = np.floor(bars.volume * terms.participation[rows] + EPSILON)
    allowed = (np.where(is_capped, share, 0).astype(np.int64) - volume_taken) // lot * lot
    quantity = np.where(is_capped, np.minimum(np.maximum(allowed, 0), unfilled), unfilled)
    obstacle = np.full(len(rows), "", object)
    obstacle[is_capped], obstacle[is_locked] = "volume_cap", "circuit_locked"
    obstacle[not_through] = "no_trade_through"
    return quantity * ~(not_through | is_locked), obstacle


def past_the_stop(
    positions: Positions, rows: Ints, level: Floats, bar: tuple[Floats, Floats], is_opening: bool
) -> Floats:
    """Return the signed price that each stop starts from, given its bar's signed open and low.

    Prices jump from trade to trade, so the first trade past a stop is beyond it. They jump
    furthest just after the opening auction.
    """
    open_, low = bar
    sigma = np.abs(level) * positions.liquidity.volatility_bps[rows] / BPS
    fading = np.exp(-np.maximum(open_ - level, 0) / (OPENING_REACH_SIGMAS * sigma))
    jump = sigma * (JUMP_SIGMAS + is_opening * OPENING_JUMP_SIGMAS * fading)
    jump = jump.round(2) * ~positions.terms.has_ideal_fills[rows]
    jumped = np.maximum(level - jump, np.minimum(low, level))
    return np.where(open_ <= level + EPSILON, np.minimum(open_, level), jumped)


def priced(
    market: Market,
    positions: Positions,
    rows: Ints,
    time: int,
    quantity: Ints,
    market_price: Floats,
    quoted_spread: Floats,
) -> Fills:
    """A limit order fills at its limit. Any other pays half a spread and impact on top."""
    liquidity, limit_price = positions.liquidity, positions.orders.limit_price[rows]
    reference = np.where(limit_price > 0, limit_price, market_price)
    crosses = np.isnan(limit_price) & ~positions.terms.has_ideal_fills[rows]
    has_volume = crosses & ~liquidity.from_index[rows]
    is_quoted = has_volume & (quoted_spread >= 0)
    width = np.where(is_quoted, quoted_spread, liquidity.spread_bps[rows] / BPS * reference)
    spread = half_spread_paise(quantity, width, liquidity.tick[rows]) * crosses
    source = liquidity.spread_source[rows]
    source[is_quoted], source[~crosses] = "quote", "none"

    impact, value = np.zeros(len(rows), np.int64), value_paise(quantity, reference)
    for side in (1, -1):
        if len(some := (has_volume & (positions.orders.side[rows] == side)).nonzero()[0]):
            fill = rows[some], time, side, quantity[some], value[some]
            impact[some], was_walked = _impact_paise(market, positions, *fill)
            source[some[was_walked]] = WALKED
    return Fills(rows, time, quantity, reference, source, spread, impact)


def _impact_paise(
    market: Market,
    positions: Positions,
    rows: Ints,
    time: int,
    side: int,
    quantity: Ints,
    value: Ints,
) -> tuple[Ints, Flags]:
    """Impact belongs to the whole order, so each fill pays the rise in it."""
    liquidity, depth = positions.liquidity, market.depth(positions.symbol[rows], time, side)
    scale = positions.terms.impact_coefficient[rows]
    law = depth, liquidity.volatility_bps[rows], liquidity.turnover[rows], scale
    filled = positions.orders.filled[rows]
    whole = filled[:, SHARES] + quantity
    impact = order_impact_paise(whole, filled[:, VALUE] + value, *law)
    if (has_fills := filled[:, SHARES] > 0).any():
        paid = order_impact_paise(np.maximum(filled[:, SHARES], 1), filled[:, VALUE], *law)
        impact = np.maximum(impact - paid * has_fills, 0)
    return impact, whole <= (depth.shares.sum(axis=0) if depth else 0)
