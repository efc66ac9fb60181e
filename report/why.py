"""One name on one day, in words: from its rank to its last paisa."""

import sqlite3
from collections.abc import Collection, Iterator
from datetime import date

from ..core.errors import InputError
from ..journal.reader import Reader
from ..journal.views import COST_LINES

DAY = "run = :run AND date = :date AND book = :book"
NAME = f"{DAY} AND symbol = :symbol"
REASONS = {
    "incomplete": "it did not trade in both the first minute and the last before the decision",
    "short_history": "it has fewer days of history than the strategy's lookback_days",
    "closes_before_exit": "it stops trading before the book's exit",
    "etf": "it is an exchange-traded fund",
    "trade_for_trade": "it is in a trade-for-trade series, which has no intraday trading",
    "not_series_eq": "it is not in series EQ",
    "surveillance": "it is under graded surveillance",
    "not_listed": "it is not on NSE's list of equities",
    "no_mis": "it is not on the broker's list for intraday margin",
    "not_in_index": "it is not in the book's index",
    "below_min_price": "its price is below the book's min_price",
    "below_min_turnover": "its usual turnover is below the book's min_turnover",
    "corporate_action": "it went ex on a corporate action with no known ratio",
    "unexplained_jump": "it jumped overnight by as much as a split, and none is known",
    "closes_later": "it is a foreign series, whose day is not over when NSE closes",
    "no_score": "the strategy gave it no score",
    "outranked": "other names ranked higher",
    "below_wall": "its forecast did not clear its wall",
    "no_quantity": "one share costs more than the book's notional",
}


def explain(journal: Reader, symbol: str, day: date, book: str | None) -> dict[str, list[str]]:
    """Return each book's account of the name."""
    days = journal.view("days", book, day, day).fetchall()
    still_open = (  # such a day is in no view
        "SELECT book FROM log_decisions "
        "WHERE run = :run AND date = :date AND book = coalesce(:book, book)"
    )
    books = [row["book"] for row in days or journal.query(still_open, date=str(day), book=book)]
    if not books:
        raise InputError(f"Run {journal.run} has nothing on {day}. `journal days` lists its days.")
    return {name: list(_story(journal, date=str(day), book=name, symbol=symbol)) for name in books}


def _story(journal: Reader, **keys: str) -> Iterator[str]:
    decision = journal.query(f"SELECT * FROM log_decisions WHERE {DAY}", **keys).fetchone()
    ranked = _by_symbol(journal.query(f"SELECT * FROM all_forecasts WHERE {DAY}", **keys))
    left_out = f"SELECT symbol, reason FROM all_skipped WHERE {DAY} AND stage = 'ranking'"
    unranked = _by_symbol(journal.query(left_out, **keys))
    symbol = keys["symbol"] = _spelling(keys["symbol"], ranked | unranked)
    if symbol in unranked:
        yield f"Not ranked: {_reason(unranked[symbol]['reason'])}."
    elif decision is None:
        yield "The book does not decide on this day."
    elif decision["status"] != "ranked":
        yield f"Nothing was ranked: {decision['cause']}."
    elif symbol not in ranked:
        yield f"Not ranked: {symbol} had no bar before the decision, or is not one of its symbols."
    else:
        yield from _forecast_lines(ranked[symbol], len(ranked))
        yield from _order_lines(journal, "{book}/{date}/{symbol}".format(**keys), keys["date"])
        if trade := journal.query(f"SELECT * FROM all_trades WHERE {NAME}", **keys).fetchone():
            yield from _trade_lines(trade)


def _by_symbol(rows: sqlite3.Cursor) -> dict[str, sqlite3.Row]:
    return {row["symbol"]: row for row in rows}


def _spelling(typed: str, known: Collection[str]) -> str:
    """Take the name as typed if it is known, and otherwise in whichever case the journal has it."""
    alike = (symbol for symbol in known if symbol.upper() == typed.upper())
    return typed if typed in known else next(alike, typed.upper())


def _forecast_lines(forecast: sqlite3.Row, ranked: int) -> Iterator[str]:
    yield (
        f"Ranked {forecast['rank']} of {ranked} with a score of {forecast['score']:+.2f}, at a "
        f"last price of {forecast['last_price']:,.2f} and a wall of {forecast['wall_bps']:.2f} bps."
    )
    if forecast["action"] != "ordered":
        yield f"Not traded: {_reason(forecast['action'])}."
    if forecast["move_bps"] is not None:
        yield f"Its price moved {forecast['move_bps']:+.2f} bps over the hold."


def _order_lines(journal: Reader, trade_id: str, day: str) -> Iterator[str]:
    since = "run = :run AND date >= :date"
    orders = f"SELECT * FROM all_orders WHERE {since} AND trade_id = :id ORDER BY time, order_id"
    for order in journal.query(orders, date=day, id=trade_id).fetchall():
        price = f"at {order['limit_price']:,.2f}" if order["limit_price"] else "at market"
        terms = f"{order['side']} {order['quantity']:,} {price} ({order['reason']})"
        yield f"{_when(order['time'], day)} order to {terms}"
        fills = f"SELECT * FROM all_fills WHERE {since} AND order_id = :id ORDER BY time"
        for fill in journal.query(fills, date=order["date"], id=order["order_id"]):
            yield (
                f"{_when(fill['time'], day)}   filled {fill['quantity']:,} at {fill['price']:,.4f}"
                f", from a reference of {fill['reference']:,.4f} (spread: {fill['spread_source']})"
            )
        if order["unfilled"]:
            ending = f"{order['status']} with {order['unfilled']:,} unfilled: {order['cause']}"
            yield f"{_when(order['end_time'], day)}   {ending}"
    splits = f"SELECT * FROM all_adjustments WHERE {since} AND trade_id = :id ORDER BY date"
    for split in journal.query(splits, date=day, id=trade_id):
        yield (
            f"On {split['date']}, a split or bonus made {split['shares_before']:,} shares "
            f"{split['shares_after']:,}, with Rs {split['cash']:,.2f} for a part of one."
        )


def _trade_lines(trade: sqlite3.Row) -> Iterator[str]:
    yield f"{'gross':<10}{trade['gross']:>+14,.2f}   {trade['move_bps']:+.2f} bps"
    for line in COST_LINES:
        yield f"{line:<10}{0 - trade[line]:>+14,.2f}"
    yield f"{'net':<10}{trade['net']:>+14,.2f}   {trade['net_bps']:+.2f} bps"
    yield (
        f"Net is expected {trade['expected']:+,.2f}, signal error {trade['signal_error']:+,.2f}, "
        f"noise {trade['noise']:+,.2f} and cost drag {-trade['cost_drag']:+,.2f}."
    )
    yield f"The price moved Rs {trade['delay']:+,.2f} the trade's way before the entry (delay)."


def _reason(code: str) -> str:
    return f"{REASONS[code]} ({code})" if code in REASONS else code


def _when(time: str, day: str) -> str:
    return time[11:19] if time.startswith(day) else time[:19].replace("T", " ")
