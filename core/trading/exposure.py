"""What a book really held through a day, as against what it set out to hold."""

from typing import Any, NamedTuple

import numpy as np

from ..market.bars import BPS, RUPEE, Floats
from .risk import deviation, standardised
from .trade import Trade


class Holding(NamedTuple):
    """One position, through a night or through a session. Both figures are signed."""

    trade: Trade
    value: float
    """Rupees at the last close."""
    weight: float
    """The multiple of the book's notional that it stands for."""


class Opening(NamedTuple):
    """A trade as it stood before the open."""

    trade: Trade
    weight: float
    mark: float
    wanted: int
    held: int
    entered: int

    @classmethod
    def of(cls, trade: Trade) -> Opening:
        return cls(trade, trade.plan.weight, trade.mark, trade.wanted, trade.held, trade.entered)

    @property
    def shares_today(self) -> int:
        """Without an unfilled entry, and with an unfilled exit."""
        shares = min(self.wanted, self.held + self.trade.entered - self.entered)
        return max(shares, self.held) if self.trade.is_leaving else shares

    def holding(self, shares: int) -> Holding:
        side, filled = self.trade.plan.side, shares / (self.wanted or shares)
        return Holding(self.trade, side * shares * self.mark, side * self.weight * filled)


class Held(NamedTuple):
    """A daily book's positions on each side of the open, which is when it trades."""

    night: list[Holding]
    session: list[Holding]
    figures: dict[str, Any]

    @classmethod
    def of(cls, openings: list[Opening]) -> Held:
        """Call at the close, before orders end or the book decides."""
        held = [(each, shares) for each in openings if (shares := each.shares_today)]
        session = [each.holding(shares) for each, shares in held]
        margin = sum(abs(each.value) * each.trade.plan.margin_percent for each in session) / 100
        figures = {
            "held_paise": round(sum(abs(each.value) for each in session) * RUPEE),
            "margin_paise": round(margin * RUPEE),
            "long_weight": sum(each.weight for each, _ in held if each.trade.plan.side > 0),
            "short_weight": sum(each.weight for each, _ in held if each.trade.plan.side < 0),
        }
        return cls([each.holding(each.held) for each in openings if each.held], session, figures)


def intraday_figures(
    openings: list[Opening], picks: list[Trade], moves: Floats, bar_seconds: int
) -> dict[str, Any]:
    """Size an intraday book's day: today's picks with their recent moves, and what was carried."""
    paise = [trade.position.entries.value_paise if trade.position else 0 for trade in picks]
    plans = [trade.plan for trade in picks]
    swings_bps = [
        plan.side * plan.volatility_bps_over(max(plan.exit_due - plan.decided, bar_seconds))
        for plan in plans
    ]
    risk = deviation(np.multiply(paise, swings_bps) / BPS, standardised(moves))
    carried = [each.holding(each.held) for each in openings if each.held]
    return {
        "held_paise": sum(paise) + round(sum(abs(each.value) for each in carried) * RUPEE),
        "risk_paise": round(risk + risk_by_plan(carried) * RUPEE),
    }


def risk_by_plan(holdings: list[Holding]) -> float:
    """Return a day's deviation in rupees if these all move together, as volatile as at entry."""
    return sum(abs(h.value) * h.trade.plan.liquidity.volatility_bps for h in holdings) / BPS
