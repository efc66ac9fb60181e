"""What a position owes, or gets back, when it ends as another product than it began as."""

from ..market.day import Market
from ..rules.charges import Charges
from .orders import bill_side
from .plan import Plan
from .position import Position


def fees_for_carrying(position: Position, plan: Plan, market: Market) -> Charges:
    """Intraday shares that are still held at the close owe delivery's charges on their entry."""
    entries = position.entries
    value = entries.traded_paise(plan.side) * position.held // entries.quantity
    paid, due = (
        bill_side(market.tariff(plan.settings.broker, product), plan.side, value)
        for product in ("intraday", "delivery")
    )
    return Charges(*(max(0, paise) for paise in due.minus(paid)))


def is_undelivered(position: Position, plan: Plan) -> bool:
    """A daily book's shares that leave on the day of their entry are charged as intraday."""
    return plan.is_daily and plan.settings.product == "delivery" and not position.nights


def refund_for_undelivered(position: Position, plan: Plan, market: Market) -> Charges:
    entries, tariff = position.entries, market.tariff(plan.settings.broker, "intraday")
    return bill_side(tariff, plan.side, entries.traded_paise(plan.side)).minus(entries.charges)
