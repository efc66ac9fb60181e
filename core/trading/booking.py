"""Enter fills in the accounts: charges, cash, the order's state, and any trade that they close."""

import numpy as np

from ..costs.wall import value_paise
from ..records import Fill
from . import orders
from .billing import bill, final_fees, is_undelivered
from .context import ExecutionContext
from .fills import Fills
from .positions import CHARGES, COSTS, IMPACT, LINES, SHARES, SPREAD, VALUE, traded_paise
from .trades import record_closed


def book_fills(context: ExecutionContext, fills: Fills) -> None:
    market, positions, rows = context.market, context.positions, fills.rows
    side, reduces = positions.orders.side[rows], positions.is_reducing[rows]
    lines = np.zeros((len(rows), LINES), np.int64)
    lines[:, SHARES], lines[:, VALUE] = fills.quantity, value_paise(fills.quantity, fills.reference)
    lines[:, SPREAD], lines[:, IMPACT] = fills.spread_paise, fills.impact_paise

    # Charges belong to the whole order, so each fill pays the rise in them.
    whole, products = positions.orders.filled[rows] + lines, positions.product[rows]
    products[reduces & is_undelivered(positions, rows)] = "intraday"
    due = bill(market, positions.terms.broker[rows], products, side, traded_paise(whole, side))
    lines[:, CHARGES] = due - whole[:, CHARGES]
    positions.orders.filled[rows] += lines
    is_filled = positions.orders.unfilled[rows] == 0
    if (is_last := is_filled & reduces).any():
        lines[is_last, CHARGES] += final_fees(market, positions, rows[is_last])

    _note_first_fills(context, fills)
    price = positions.side[rows] * fills.reference
    positions.reach(rows, price, price, fills.time)
    positions.entries[rows[~reduces]] += lines[~reduces]
    positions.exits[rows[reduces]] += lines[reduces]
    positions.cash_paise[rows] -= side * lines[:, VALUE] + lines[:, COSTS].sum(axis=1)
    context.record(
        Fill,
        *(market.date, orders.order_ids(positions, rows), fills.time, fills.quantity),
        *(fills.reference, fills.spread_source, *lines.T[VALUE:]),
    )
    orders.end(context, rows[is_filled], fills.time, "filled")
    record_closed(context, rows[(positions.is_exiting & (positions.held == 0))[rows]], fills.time)


def _note_first_fills(context: ExecutionContext, fills: Fills) -> None:
    positions = context.positions
    if not (is_first := positions.entered[fills.rows] == 0).any():
        return
    rows, reference = fills.rows[is_first], fills.reference[is_first]
    positions.entry_time[rows] = fills.time
    positions.entry_source[rows] = fills.spread_source[is_first]
    is_roll = positions.is_roll[rows]
    positions.anchor[rows[~is_roll]] = (positions.side[rows] * reference)[~is_roll]
    # The earlier contract was held through the night, so a roll loses nothing to delay.
    positions.last_price[rows[is_roll]] = reference[is_roll]
