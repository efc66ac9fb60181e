"""Which orders a position sends: to enter, when a deadline falls, and to exit."""

import numpy as np

from ..market.bars import Flags, Floats, Ints
from . import orders
from .context import ExecutionContext
from .orders import ENTRY_LIFE_SECONDS
from .positions import Positions
from .targets import NEVER, Targets


def enter(context: ExecutionContext, targets: Targets) -> Ints:
    """Begin a position for each target. Those decided after the close order at the next open."""
    rows, positions = context.add(targets), context.positions
    for time in sorted(set(targets.decided[targets.has_clock].tolist())):
        due = rows[targets.decided == time]
        crosses = positions.terms.entry_style[due] == "cross"
        orders.place(context, due[crosses], time, expires=time + ENTRY_LIFE_SECONDS)
        orders.rest(context, due[~crosses], time)
    return rows


def meet_deadlines(context: ExecutionContext, rows: Ints, due: int, late_until: int | None) -> None:
    """Act on what fell due. A late order cannot have the prices that it missed."""
    positions, terms = context.positions, context.positions.terms
    now, late = late_until or due, late_until is not None
    rows = rows[positions.deadlines[rows] <= due]
    if len(
        expired := rows[(positions.orders.is_working & (positions.orders.expires <= due))[rows]]
    ):
        was_entering = positions.is_entering[expired]
        orders.end(context, expired, due, "expired")
        exit_now(context, expired[~was_entering], now, "clock", late=late)
        entries = expired[was_entering]
        rested = positions.orders.limit_price[entries] > 0
        crosses = rested & (terms.entry_style[entries] == "rest_then_cross") & (not late)
        orders.place(context, entries[crosses], due, expires=due + ENTRY_LIFE_SECONDS)
        cancel_entries(context, entries[~crosses], due, "expired")

    rows = rows[positions.exit_due[rows] <= due]
    is_carried = positions.product[rows] != "intraday"
    rests = (terms.exit_style[rows] != "cross") & (positions.held[rows] > 0)
    rests &= ~is_carried & (not late)
    exit_now(context, rows[is_carried], now, "carried", late=late)
    exit_now(context, rows[~is_carried & ~rests], now, "clock", late=late)
    if len(resting := rows[rests]):
        cancel_entries(context, resting, now, "exit_due")
        _begin_exit(positions, resting, "clock")
        orders.rest(context, resting, now)


def exit_now(
    context: ExecutionContext,
    rows: Ints,
    time: int,
    reason: str | list[str],
    barrier_price: Floats | float = np.nan,
    *,
    at_limit: bool = False,
    ambiguous: Flags | bool = False,
    late: bool = False,
) -> None:
    """Drop any other order, and leave with whatever is held. A limit is at the barrier's price."""
    if not len(rows):
        return
    positions = context.positions
    orders.end(context, rows, time, "cancelled")
    _begin_exit(positions, rows, reason, barrier_price, ambiguous, late)
    rows = rows[positions.held[rows] > 0]
    limit_price = positions.cause.barrier_price[rows] if at_limit else np.nan
    orders.place(context, rows, time, limit_price)


def flatten(context: ExecutionContext, rows: Ints, time: int) -> None:
    positions, time = context.positions, max(time, context.market.session.open)
    rows = rows[positions.is_open[rows] & ~orders.is_crossing_out(positions, rows, time)]
    exit_now(context, rows, time, "flatten")


def leave_at_next_open(positions: Positions, rows: Ints, reason: str) -> None:
    """A position with a clock exit is left to it."""
    _begin_exit(positions, rows[positions.is_standing[rows]], reason)


def cancel_entries(context: ExecutionContext, rows: Ints, time: int, cause: str) -> None:
    """Want no more than is held."""
    positions = context.positions
    orders.end(context, rows[positions.is_entering[rows]], time, "cancelled", cause)
    rows = rows[(positions.wanted > positions.held)[rows]]
    held = positions.held[rows]
    positions.weight[rows] = positions.weight[rows] * held / positions.wanted[rows]
    positions.wanted[rows] = held


def _begin_exit(
    positions: Positions,
    rows: Ints,
    reason: str | list[str],
    barrier_price: Floats | float = np.nan,
    ambiguous: Flags | bool = False,
    late: bool = False,
) -> None:
    cause = positions.cause
    positions.wanted[rows], positions.exit_due[rows] = 0, NEVER
    cause.reason[rows], cause.barrier_price[rows] = reason, barrier_price
    cause.ambiguous[rows], cause.late[rows] = ambiguous, late
