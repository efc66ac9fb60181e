"""Place and end orders. docs/architecture.md has a diagram of an order's states."""

from typing import Literal

import numpy as np

from ..market.bars import BPS, Flags, Floats, Ints
from ..records import EndedOrder, PlacedOrder
from ..table import Texts, known
from .context import ExecutionContext
from .exits import down_to_tick
from .positions import Positions
from .targets import NEVER

ENTRY_LIFE_SECONDS = 300

OrderEnd = Literal["filled", "expired", "cancelled"]


def order_ids(positions: Positions, rows: Ints) -> list[str]:
    numbers = positions.orders.number[rows].tolist()
    return list(map("{}/{}".format, positions.trade_id[rows].tolist(), numbers, strict=True))


def place(
    context: ExecutionContext,
    rows: Ints,
    time: Ints | int,
    limit_price: Floats | float = np.nan,
    expires: Ints | int = NEVER,
) -> None:
    """Order the difference between what each row wants and what it holds, which must not be 0."""
    if not len(rows):
        return
    positions, orders = context.positions, context.positions.orders
    held, reason = positions.held[rows], positions.cause.reason[rows]
    more = positions.wanted[rows] - held
    is_resize = (held > 0) & ~positions.has_clock[rows]
    otherwise = np.where(is_resize, "resize", np.where(positions.is_roll[rows], "roll", "entry"))
    orders.number[rows] += 1
    orders.is_working[rows], orders.filled[rows], orders.obstacle[rows] = True, 0, "no_traded_bar"
    orders.side[rows], orders.quantity[rows] = positions.side[rows] * np.sign(more), np.abs(more)
    orders.active_from[rows], orders.expires[rows] = time, expires
    orders.limit_price[rows] = limit_price
    barrier_price, expiry = positions.cause.barrier_price[rows], positions.expiry[rows]
    limits, is_stop = orders.limit_price[rows], (barrier_price > 0) & (reason != "target")
    context.record(
        PlacedOrder,
        *(context.market.date, positions.terms.book[rows], positions.symbol[rows]),
        *(order_ids(positions, rows), positions.trade_id[rows], orders.active_from[rows]),
        *(orders.side[rows], orders.quantity[rows]),
        known(limits, limits > 0),
        known(barrier_price, barrier_price > 0),
        known(orders.expires[rows], orders.expires[rows] < NEVER),
        np.where(reason != "", reason, otherwise),
        known(expiry, expiry != ""),
        known(positions.stated_lot[rows], positions.stated_lot[rows] > 0),
        np.where(limits > 0, "limit", np.where(is_stop, "stop", "market")),
    )


def rest(context: ExecutionContext, rows: Ints, time: int) -> None:
    """Join the near side of the market: the quote, or the last price less half a spread."""
    if not len(rows):
        return
    positions, tape = context.positions, context.market.tape
    assert tape
    side = positions.side[rows] * np.sign(positions.wanted - positions.held)[rows]
    mid, spread = context.market.quotes(context.market.locate(positions.symbol[rows]), time)
    is_quoted, mark = mid > 0, positions.mark[rows]
    mid = np.where(is_quoted, mid, mark)
    spread = np.where(is_quoted, spread, mark * positions.liquidity.spread_bps[rows] / BPS)
    limit_price = side * down_to_tick(side * mid - spread / 2, positions.liquidity.tick[rows])
    # A bar cannot say when within it a price traded, so an order rests for whole bars.
    until = tape.row_at_or_after(time + positions.terms.rest_seconds[rows])
    expires = tape.session.open + until * tape.seconds
    place(context, rows, time, limit_price.round(8), expires)


def end(
    context: ExecutionContext, rows: Ints, time: int, status: OrderEnd, cause: str | None = None
) -> None:
    """End any working order of these rows. With no `cause`, each gives what it last met."""
    positions, orders = context.positions, context.positions.orders
    if not len(rows := rows[orders.is_working[rows]]):
        return
    orders.is_working[rows] = False
    causes: Texts | str | None = None if status == "filled" else cause or orders.obstacle[rows]
    ids, unfilled = order_ids(positions, rows), orders.unfilled[rows]
    context.record(EndedOrder, context.market.date, ids, time, status, unfilled, causes)


def is_crossing_out(positions: Positions, rows: Ints, time: int) -> Flags:
    """Say whether each row already has an order out to exit at the market."""
    orders = positions.orders
    is_market = orders.is_working & np.isnan(orders.limit_price) & (orders.active_from <= time)
    return (is_market & positions.is_exiting)[rows]
