"""What each order is charged, and what a position owes if it ends as another product."""

import numpy as np

from ..market.bars import Flags, Ints
from ..market.day import Market
from ..rules.charges import RATE_SCALE, Charges
from ..table import Texts
from .positions import CHARGES, Positions, traded_paise

MOST_PAISE_IN_INT64 = 2**62 // RATE_SCALE


def bill(market: Market, brokers: Texts, products: Texts | str, side: Ints, paise: Ints) -> Ints:
    """Return the charges on each order's whole value, as [order, line]."""
    charges = np.zeros((len(paise), len(Charges._fields)), np.int64)
    paise, products = np.maximum(paise, 0), np.broadcast_to(products, len(paise))
    if paise.max(initial=0) > MOST_PAISE_IN_INT64:
        paise = paise.astype(object)
    for broker, product in set(zip(brokers.tolist(), products.tolist(), strict=True)):
        some = (brokers == broker) & (products == product)
        value, buys = paise[some], side[some] > 0
        charges[some] = np.transpose(
            market.tariff(broker, product).bill(value * buys, value * ~buys)
        )
    return charges


def is_undelivered(positions: Positions, rows: Ints) -> Flags:
    """Shares that were bought for delivery and leave on the same day are charged as intraday."""
    return np.equal(positions.terms.product[rows], "delivery") & (positions.nights[rows] == 0)


def fees_for_carrying(market: Market, positions: Positions, row: int) -> Ints:
    """Intraday shares that are still held at the close owe delivery's charges on their entry."""
    rows = np.array([row])
    brokers, side = positions.terms.broker[rows], positions.side[rows]
    entered = traded_paise(positions.entries[rows], side).item()
    value = np.array([entered * positions.held.item(row) // positions.entered.item(row)])
    paid, due = (bill(market, brokers, each, side, value) for each in ("intraday", "delivery"))
    return np.maximum(due - paid, 0).ravel()


def final_fees(market: Market, positions: Positions, rows: Ints) -> Ints:
    """Return what falls due with the last fill of an order to reduce each row, as [row, line]."""
    fees, brokers = positions.fees_owed[rows], positions.terms.broker[rows]
    if len(some := is_undelivered(positions, rows).nonzero()[0]):
        entries, side = positions.entries[rows[some]], positions.side[rows[some]]
        due = bill(market, brokers[some], "intraday", side, traded_paise(entries, side))
        fees[some] = due - entries[:, CHARGES]
    intraday = np.equal(positions.product[rows], "intraday")
    fees[intraday, -1] = list(
        map(
            market.square_off_paise,
            brokers[intraday],
            map(market.has_derivatives, positions.symbol[rows[intraday]]),
            positions.orders.active_from[rows[intraday]].tolist(),
            strict=True,
        )
    )
    return fees
