"""Trade a finished day again on other terms, with the engine's own `Trade`."""

from collections.abc import Iterable
from functools import cache

from ...core.market.day import Market
from ...core.records import ClosedTrade
from ...core.trading.desk import Desk
from ...core.trading.plan import Plan
from ...core.trading.trade import Trade


class Rerun:
    """Gives trades their deadlines and bars in the order that the runner would."""

    def __init__(self, market: Market) -> None:
        self.market = market
        self.offer = cache(market.offer)

    def bar_starts(self, since: int, until: int) -> range:
        if (tape := self.market.tape) is None:
            return range(0)
        first = tape.session.open + tape.row_at_or_after(since) * tape.seconds
        return range(first, until, tape.seconds)

    def whole_day(
        self, carried: list[Trade], plans: Iterable[Plan]
    ) -> tuple[list[ClosedTrade], list[Trade]]:
        """Return the trades that closed, and those to carry to the next day."""
        desk, opens = Desk(self.market), self.market.session.open
        for trade in carried:
            trade.exit_due = opens
        trades = [*carried, *(Trade.enter(plan, desk) for plan in plans)]
        self.finish(trades, desk, opens)
        return closed_trades(desk), [trade for trade in trades if trade.held]

    def finish(self, trades: list[Trade], desk: Desk, since: int) -> None:
        close = self.market.session.close
        for start in self.bar_starts(since, close):
            if not (trades := [trade for trade in trades if not trade.finished]):
                return
            for trade in trades:
                meet_deadlines(trade, start, desk)
                if offer := self.offer(trade.plan.symbol, start):
                    trade.on_bar(offer, desk)
        for trade in trades:
            meet_deadlines(trade, close, desk)
            trade.on_close(desk)


def meet_deadlines(trade: Trade, time: int, desk: Desk) -> None:
    while (due := trade.deadline) <= time:
        trade.on_deadline(int(due), None, desk)


def closed_trades(desk: Desk) -> list[ClosedTrade]:
    return [record for record in desk.records if type(record) is ClosedTrade]
