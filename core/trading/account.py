"""What a book carries from one day to the next, beside its positions, and what they are worth."""

import math
from typing import NamedTuple

from msgspec import Struct, field

from ..events import BookSpec
from ..market.bars import RUPEE, Ints
from .benchmark import Benchmark
from .grading import Ungraded
from .positions import Positions


class Account(Struct):
    spec: BookSpec
    settled_paise: int = 0
    """The net of every trade that finished before today."""
    peak_equity_paise: int = 0
    paused_by: str | None = None
    retired: bool = False
    """It has left the settings, and stays only to exit what it holds."""
    days_to_decision: int = 0
    """The closes that the book lets pass before it decides again."""
    benchmark: Benchmark = field(default_factory=Benchmark)
    ungraded: list[Ungraded] = []

    def equity_paise(self, positions: Positions, rows: Ints) -> int:
        """Return the profit so far, with its open positions at their last price."""
        cash_paise = int(positions.cash_paise[rows].sum())
        return self.settled_paise + cash_paise + worth_paise(positions, rows)

    def resume(self, positions: Positions, rows: Ints) -> None:
        """Allow entries again. After a drawdown, the next one is measured from here."""
        if self.paused_by == "max_drawdown":
            self.peak_equity_paise = self.equity_paise(positions, rows)
        self.paused_by = None

    def cash_paise(self, positions: Positions, rows: Ints) -> int:
        """A future is not paid for. Its gains and losses are settled in cash as they come."""
        futures = rows[positions.product[rows] == "futures"]
        cash_paise = int(positions.cash_paise[rows].sum())
        return self.settled_paise + cash_paise + worth_paise(positions, futures)


class Exposure(NamedTuple):
    """The value of what is held and of what is being entered, and the margin that it needs."""

    rupees: float
    margin_rupees: float

    @classmethod
    def of(cls, positions: Positions, rows: Ints) -> Exposure:
        rupees = positions.committed[rows] * positions.mark[rows]
        return cls(
            math.fsum(rupees), math.fsum(rupees * positions.terms.margin_percent[rows]) / 100
        )

    @property
    def paise(self) -> int:
        return round(self.rupees * RUPEE)

    def plus(self, rupees: float, margin_percent: float) -> Exposure:
        return Exposure(self.rupees + rupees, self.margin_rupees + rupees * margin_percent / 100)


def worth_paise(positions: Positions, rows: Ints) -> int:
    return round(math.fsum((positions.side * positions.held * positions.mark)[rows]) * RUPEE)
