"""Monthly futures: which contract to hold, in what lots, on what margin, and until when."""

from calendar import monthrange
from collections.abc import Iterable
from datetime import date, timedelta
from typing import get_args

from msgspec import Struct

from .market import ONE_DAY, Rules, in_force
from .tables import Lot, Weekday

ROLL_DAYS = 2  # arranged after that close, a roll trades at the open of the day before expiry
UNDERLYING = dict.fromkeys(("^NSEI", "NIFTY 50", "NIFTY50"), "NIFTY")  # as vendors write it


class Contract(Struct, frozen=True):
    expiry: date
    last_night: date
    """After this day's close, a position moves to the next contract."""
    lot: int | None
    """None where no rule gives one. It then trades in single shares, and the summary says so."""
    margin_percent: float


def are_indices(rules: Rules, symbols: Iterable[str]) -> list[bool]:
    known = {row.symbol for row in rules.tables.lots if row.index}
    return [symbol[:1] == "^" or UNDERLYING.get(symbol, symbol) in known for symbol in symbols]


def expiry(rules: Rules, month: date) -> date:
    """Return the last day of the contract for the month that holds `month`."""
    day = month.replace(day=monthrange(month.year, month.month)[1])
    weekday = get_args(Weekday).index(in_force(rules.tables.expiries, day).weekday)
    day -= timedelta(days=(day.weekday() - weekday) % 7)
    while rules.knows(day) and not rules.is_open(day):
        day -= ONE_DAY
    return day


def contract_after(rules: Rules, symbol: str, day: date) -> Contract:
    """Return the nearest contract that is still worth entering after the close of `day`."""
    expires = expiry(rules, day)
    if rules.trading_days_before(expires, ROLL_DAYS) <= day:
        expires = expiry(rules, day.replace(day=1) + timedelta(days=31))
    lots, underlying = (
        _lots(rules, symbol),
        "index" if any(are_indices(rules, [symbol])) else "stock",
    )
    margins = [row for row in rules.tables.margins if row.underlying == underlying]
    return Contract(
        expiry=expires,
        last_night=rules.trading_days_before(expires, ROLL_DAYS),
        lot=in_force(lots, expires).lot if lots else None,
        margin_percent=in_force(margins, day).percent,
    )


def _lots(rules: Rules, symbol: str) -> list[Lot]:
    return [row for row in rules.tables.lots if row.symbol == UNDERLYING.get(symbol, symbol)]
