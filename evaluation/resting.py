"""How a book's resting orders fared. They fill on the picks that go wrong, so trades mislead."""

from typing import NamedTuple

from ..core.market.bars import BPS
from ..journal.reader import BOOK, Reader

ENDED_ORDERS = f"all_orders WHERE {BOOK} AND status != 'working'"
ENTRIES = f"""
    SELECT date, book, symbol, side, run, sum(quantity - unfilled) AS filled,
        max(quantity) AS ordered, max(limit_price) AS limit_price,
        total(iif(limit_price, quantity - unfilled, 0)) AS filled_at_rest,
        coalesce(max(iif(limit_price IS NULL, cause, NULL)), max(cause)) AS cause
    FROM {ENDED_ORDERS} AND reason = 'entry' GROUP BY date, trade_id"""
"""A row for each pick, whose entry may be an order that rested and another that crossed."""


class RestingFills(NamedTuple):
    """Shares are of value. A figure that the orders cannot give is None."""

    entry_share: float | None = None
    net_per_intended_bps: float | None = None
    filled_move_bps: float | None = None
    unfilled_move_bps: float | None = None
    exit_share: float | None = None


def resting_fills(journal: Reader, book: str, net: float) -> RestingFills:
    rested = f"SELECT 1 FROM all_orders WHERE {BOOK} AND limit_price AND expires NOTNULL LIMIT 1"
    if not journal.query(rested, book=book).fetchone():
        return RestingFills()
    figures = journal.query(
        f"""
        WITH picks AS (
            SELECT *, iif(entries.side = 'buy', move_bps, -move_bps) AS gain_bps,
                ordered * last_price AS value
            FROM all_forecasts JOIN ({ENTRIES}) AS entries USING (run, date, book, symbol)
            WHERE {BOOK} AND action = 'ordered')
        SELECT total(filled_at_rest * last_price) / total(value) FILTER (WHERE limit_price),
            {BPS} * :net / total(value),
            avg(gain_bps) FILTER (WHERE filled_at_rest),
            avg(gain_bps) FILTER (WHERE limit_price AND NOT filled_at_rest),
            (SELECT 1 - total(unfilled * limit_price) / total(quantity * limit_price)
                FROM {ENDED_ORDERS} AND reason = 'clock')
        FROM picks""",
        book=book,
        net=net,
    ).fetchone()
    return RestingFills(*figures)
