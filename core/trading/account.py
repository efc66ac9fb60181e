"""What a book carries from one day to the next."""

from collections.abc import Iterable

from msgspec import Struct, field

from ..events import BookSpec
from ..market.bars import RUPEE
from .benchmark import Benchmark
from .marks import Ungraded
from .trade import Trade


class Account(Struct):
    spec: BookSpec
    trades: list[Trade] = []
    settled_paise: int = 0
    """The net of every finished trade."""
    peak_equity_paise: int = 0
    paused_by: str | None = None
    retired: bool = False
    """It has left the settings, and stays only to exit what it holds."""
    days_to_decision: int = 0
    """The closes that a daily book lets pass before it decides again."""
    benchmark: Benchmark = field(default_factory=Benchmark)
    ungraded: list[Ungraded] = []

    @property
    def cash_paise(self) -> int:
        """A future is not paid for. Its gains and losses are settled in cash as they come."""
        return self._paid_paise + _worth_paise(t for t in self.trades if t.product == "futures")

    @property
    def equity_paise(self) -> int:
        """Return the profit so far, with open positions at their last price."""
        return self._paid_paise + _worth_paise(self.trades)

    @property
    def margin_paise(self) -> float:
        return sum(t.committed * t.mark * t.plan.margin_percent for t in self.trades) / 100 * RUPEE

    @property
    def exposure_paise(self) -> int:
        """Return the value of what is held and of what is being entered."""
        return round(sum(trade.committed * trade.mark for trade in self.trades) * RUPEE)

    @property
    def _paid_paise(self) -> int:
        return self.settled_paise + sum(trade.cash_paise for trade in self.trades)

    def resume(self) -> None:
        """Allow entries again. After a drawdown, the next one is measured from here."""
        if self.paused_by == "max_drawdown":
            self.peak_equity_paise = self.equity_paise
        self.paused_by = None

    def settle_finished(self) -> None:
        self.settled_paise += sum(trade.cash_paise for trade in self.trades if trade.finished)
        self.trades = [trade for trade in self.trades if not trade.finished]


def _worth_paise(trades: Iterable[Trade]) -> int:
    return round(sum(trade.plan.side * trade.held * trade.mark for trade in trades) * RUPEE)
