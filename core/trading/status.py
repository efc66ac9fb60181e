"""A book and its open positions, as those outside the engine may know them."""

from typing import NamedTuple

from ..market.bars import RUPEE
from ..table import known, rows_of
from .positions import Positions
from .targets import NEVER


class OpenPosition(NamedTuple):
    """Shares are signed."""

    book: str
    symbol: str
    held: int
    wanted: int
    on_order: int
    last_price: float
    unrealised: float
    """Rupees, after the costs paid so far."""
    seen_until: int
    """It ignores any bar that starts before this."""
    exiting_since: int | None
    """When it sent an order to leave that has no time limit, if that is still working."""
    obstacle: str


class BookState(NamedTuple):
    version: str
    paused_by: str | None
    equity_paise: int


def describe(some: Positions) -> list[OpenPosition]:
    held, orders = some.side * some.held, some.orders
    is_exiting = some.is_reducing & (orders.expires == NEVER)
    columns = (
        *(some.terms.book, some.symbol, held, some.side * some.wanted),
        *(orders.side * orders.unfilled * orders.is_working, some.mark),
        (some.cash_paise / RUPEE + held * some.mark).round(2),
        *(some.seen_until, known(orders.active_from, is_exiting), orders.obstacle),
    )
    return list(map(OpenPosition._make, rows_of(*columns)))
