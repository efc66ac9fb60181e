"""What a daily book arranges after the close: which trades stay, change size, leave or roll.

Nothing here places an order. Each trade does that at the next open.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from ..market.adjustments import NO_RATIO, UNEXPLAINED
from ..rules.futures import contract_after
from .candidates import Candidates
from .desk import Desk
from .eligibility import NO_TRADE
from .plan import Plan, sized
from .position import ExitCause
from .trade import Trade

UNUSABLE_BAR = (NO_TRADE, NO_RATIO, UNEXPLAINED)
ENTRY_LIFE_OPENS = 3  # in a name that has stopped trading, or it would tie up the limits for good


def leave(trade: Trade, reason: str) -> None:
    if trade.wanted:
        trade.wanted, trade.exit_cause = 0, ExitCause(reason)


def keep_only(
    trades: list[Trade], plans: Iterable[Plan], candidates: Candidates, renamed: dict[str, str]
) -> dict[str, Trade]:
    """Leave every position that no plan continues, and return the others by today's symbol.

    A name that could not be judged today, for want of a usable bar, stays as it is.
    """
    planned, kept = {plan.symbol: plan for plan in plans}, {}
    judged = {symbol for symbol, why in candidates.left_out.items() if why not in UNUSABLE_BAR}
    judged.update(candidates.past.symbols)
    named = candidates.spec.settings.symbols
    for trade in trades:
        symbol = trade.plan.symbol
        symbol = symbol if symbol in judged else renamed.get(symbol, symbol)
        if trade.wanted and symbol in planned and _continues(trade.plan, planned[symbol]):
            kept[symbol] = trade
        elif symbol in judged or (named and symbol not in named) or _never_filled(trade):
            leave(trade, "rebalance")
    return kept


def keep(trade: Trade, plan: Plan) -> None:
    """Hold on. The exit, when it comes, is priced by the latest estimates."""
    trade.plan = replace(trade.plan, liquidity=plan.liquidity)


def resize(trade: Trade, plan: Plan) -> None:
    """Take the new plan's size, trading only the difference."""
    old, more = trade.plan, max(0, plan.quantity - trade.held)
    # Delay is measured from the price that each share's forecast saw.
    entered = trade.entered
    last_price = (entered * old.last_price + more * plan.last_price) / (entered + more)
    settings = old.settings.model_copy(update={"notional": plan.settings.notional})
    trade.wanted = plan.quantity
    trade.plan = replace(
        old, weight=plan.weight, settings=settings, last_price=last_price, liquidity=plan.liquidity
    )


def is_due_to_roll(trade: Trade, desk: Desk) -> bool:
    contract = trade.plan.contract
    return bool(trade.wanted and contract and contract.last_night <= desk.market.session.day)


def roll(trade: Trade, desk: Desk) -> Trade:
    """Leave the expiring contract, and return its successor. A new lot is sized afresh."""
    market, old = desk.market, trade.plan
    plan = replace(
        old,
        date=market.date,
        decided=market.session.close,
        quantity=trade.wanted,
        last_price=trade.mark,
        expected_bps=0,
        contract=contract_after(market.rules, old.symbol, market.session.day),
    )
    successor = Trade.enter(plan if plan.lot == old.lot else sized(plan), desk)
    successor.barriers, successor.rolled_from = trade.barriers, trade.barrier_prices
    successor.bars_seen_until = trade.bars_seen_until
    leave(trade, "roll")
    return successor


def _never_filled(trade: Trade) -> bool:
    return not trade.position and trade.orders_placed >= ENTRY_LIFE_OPENS


def _continues(held: Plan, plan: Plan) -> bool:
    same_kind = (held.side, held.settings.product) == (plan.side, plan.settings.product)
    return same_kind and (plan.quantity > 0 or plan.notional == held.notional)
