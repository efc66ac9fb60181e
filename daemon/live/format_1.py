"""The open trades in a snapshot of format 1, which kept one object for each, as columns."""

import math
from typing import Any

from msgspec import convert

from ...core.rules.futures import Contract
from ...core.trading.positions import ExitCauses, Orders, Positions
from ...core.trading.settings import BookSettings, Variant
from ...core.trading.targets import NEVER, Liquidity, Terms

Stored = dict[str, Any]

FROM_PLAN = (
    *("symbol", "date", "decided", "side", "weight", "quantity"),
    *("last_price", "expected_bps", "wall_bps"),
)


def positions_in(snapshot: Stored) -> Positions:
    positions = Positions()
    for account in snapshot["accounts"].values():
        for trade in account["trades"]:
            positions.extend(_position(trade))
    return positions


def _position(trade: Stored) -> Positions:
    """A snapshot follows a close, so no order is working."""
    plan, cause = trade["plan"], trade["exit_cause"] or {}
    settings = BookSettings.model_validate(plan["settings"])
    anchor, best_before_roll = trade["rolled_from"] or (math.nan, -math.inf)
    row = Positions(
        1,
        **{name: plan[name] for name in FROM_PLAN},
        **{name: trade[name] for name in ("wanted", "product", "mark", "cash_paise", "fees_owed")},
        exit_at=NEVER if settings.holds_overnight else plan["exit_due"],
        barriers_bps=trade["barriers"] or math.inf,
        terms=Terms.of([Variant(plan["book"], settings)]),
        liquidity=Liquidity(1, **plan["liquidity"]),
        trade_id=f"{plan['book']}/{plan['date']}/{plan['symbol']}",
        seen_until=max(trade["bars_seen_until"], 0 if trade["rolled_from"] else plan["decided"]),
        anchor=anchor,
        best_before_roll=best_before_roll,
        cause=ExitCauses(1, **{name: value for name, value in cause.items() if value}),
        orders=Orders(1, number=trade["orders_placed"]),
    )
    if plan["contract"]:
        row.take_contracts([convert(plan["contract"], Contract)])
    if held := trade["position"]:
        for totals, stored in ((row.entries, held["entries"]), (row.exits, held["exits"])):
            *amounts, charges = stored.values()
            totals[0] = [*amounts, *charges]
        row.entry_time[0], row.entry_source[0] = held["entry_time"], held["spread_source"]
        row.best[0], row.best_time[0] = held["best"].values()
        row.worst[0], row.worst_time[0] = held["worst"].values()
        row.nights[0], row.earlier_closes[0] = held["nights"], held["closes"]
        row.anchor[~row.is_roll] = held["first_price"]
        row.wanted[row.has_clock] = row.held[row.has_clock]
    return row
