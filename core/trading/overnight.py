"""What happens to positions between sessions: carrying, expiry, rolls, splits and dividends."""

import math
from fractions import Fraction

import numpy as np

from ..market.adjustments import UNEXPLAINED, is_jump, ratio_between
from ..market.bars import RUPEE, Flags, Floats, Ints
from ..market.day import TradableBars
from ..records import Adjustment
from ..rules.futures import contract_after
from ..table import rows_of
from ..times import day_of
from . import orders
from .billing import fees_for_carrying
from .booking import book_fills
from .context import ExecutionContext
from .execution import cancel_entries, exit_now, leave_at_next_open
from .fills import priced
from .positions import SHARES, VALUE, Positions
from .trades import PATH_POINTS, closes_today

MOST_SILENT_SESSIONS = 20


def open_day(context: ExecutionContext) -> None:
    """Order what was decided last night. Shares that missed their clock exit leave at once."""
    positions, opens = context.positions, context.market.session.open
    positions.exit_due[positions.has_clock] = opens
    orders.place(context, (positions.wanted != positions.held).nonzero()[0], opens)


def close_day(context: ExecutionContext) -> Ints:
    """End every order. Return the rows of intraday shares that now become delivery."""
    market, positions = context.market, context.positions
    orders.end(context, np.arange(len(positions)), market.session.close, "expired")
    _count_silent_sessions(context)
    _settle(context, (positions.expiry != "") & (positions.expiry <= market.date), "expiry")
    _settle(context, positions.silent_sessions >= MOST_SILENT_SESSIONS, "stopped_trading")
    held, has_clock = positions.held, positions.has_clock
    positions.wanted[has_clock] = held[has_clock]
    positions.nights[(held > 0) & ~has_clock] += 1
    _keep_closes(context, held.nonzero()[0])
    stuck = ((held > 0) & (positions.product == "intraday")).nonzero()[0]
    for row in stuck.tolist():
        positions.fees_owed[row] = fees_for_carrying(market, positions, row)
    positions.product[stuck], positions.barriers_bps[stuck] = "delivery", np.inf
    return stuck


def roll_futures(context: ExecutionContext) -> Ints:
    """Leave each expiring contract for the next. Return the new rows. A new lot is sized afresh."""
    market, positions = context.market, context.positions
    is_due = (
        (positions.wanted > 0) & (positions.expiry != "") & (positions.last_night <= market.date)
    )
    if not len(rows := is_due.nonzero()[0]):
        return rows
    targets = positions[rows]
    targets.date[:], targets.decision[:], targets.decided[:] = market.date, 1, market.session.close
    targets.last_price, targets.expected_bps[:] = targets.mark, 0
    targets.take_contracts(
        [contract_after(market.rules, s, market.session.day) for s in targets.symbol]
    )
    same_lot = targets.lot == positions.lot[rows]
    targets.quantity = np.where(same_lot, targets.wanted, targets.affordable())
    successors = context.add(targets)
    positions.anchor[successors] = targets.anchor
    positions.best_before_roll[successors] = np.maximum(targets.best_before_roll, targets.best)
    positions.seen_until[successors] = targets.seen_until
    leave_at_next_open(positions, rows, "roll")
    return successors


def cross_the_night(context: ExecutionContext, rows: Ints, opens: Floats, time: int) -> None:
    """Before its first bar of a day, a carried position or entry takes any split or dividend."""
    market, positions = context.market, context.positions
    for row, open_ in zip(rows.tolist(), opens.tolist(), strict=True):
        symbol, last_seen = positions.symbol[row], day_of(positions.seen_until.item(row))
        gap = market.gap_since(symbol, positions.mark.item(row), last_seen, open_)
        if gap.fault:
            market.report_gap(symbol, gap, time)
            if not positions.is_roll[row]:
                cancel_entries(context, np.array([row]), time, gap.fault)
        ratio, cause, dividend = market.night(symbol, gap)
        if dividend:
            _pay_dividend(context, row, dividend, time)
        if ratio != 1:
            _split(context, row, ratio, cause, open_, time)


def follow_jumps_back(context: ExecutionContext, rows: Ints, bars: TradableBars) -> None:
    """A bad print may end within the day, or within a bar. That bar then counts as its close."""
    positions = context.positions
    for place in undoes_jump(positions, rows, bars.close).nonzero()[0].tolist():
        row, close = rows.item(place), bars.close.item(place)
        if is_jump(close / bars.open[place]):
            bars.open[place] = bars.high[place] = bars.low[place] = close
        price = bars.open.item(place)
        ratio = ratio_between(positions.mark.item(row), price)
        _split(context, row, ratio, UNEXPLAINED, price, bars.start)


def undoes_jump(positions: Positions, rows: Ints, prices: Floats) -> Flags:
    fall = positions.mark[rows] / prices
    return np.asarray(is_jump(fall) & ~is_jump(fall * positions.last_jump[rows]))


def _pay_dividend(context: ExecutionContext, row: int, rupees: float, time: int) -> None:
    """A short pays it. A future has none, but was cheaper than its share by that much."""
    positions = context.positions
    if shares := positions.side.item(row) * positions.held.item(row):
        paise = round(shares * rupees * RUPEE)
        positions.cash_paise[row] += paise
        if is_future := positions.product[row] == "futures":
            positions.entries[row, VALUE] -= abs(paise)
        else:
            positions.dividends_paise[row] += paise
        _record(context, row, time, 1, shares, paise, "basis" if is_future else "dividend")


def _record(
    context: ExecutionContext,
    row: int,
    time: int,
    ratio: float,
    before: int,
    paise: int,
    cause: str,
) -> None:
    positions = context.positions
    names = positions.terms.book[row], positions.symbol[row], positions.trade_id[row]
    change = before, positions.side.item(row) * positions.held.item(row), paise
    context.records.append(Adjustment(context.market.date, *names, time, ratio, *change, cause))


def _split(
    context: ExecutionContext, row: int, ratio: Fraction, cause: str, price: float, time: int
) -> None:
    """Restate a position in new shares. Part of a share is settled in cash at `price`."""
    market, positions, rows = context.market, context.positions, np.array([row])
    side, before = positions.side.item(row), positions.held.item(row)
    is_back = cause == UNEXPLAINED and not is_jump(float(ratio) * positions.last_jump[row])
    held = 0
    if before:
        # After a bad print, the part of a share that it turned to cash is taken back.
        due = round((before + positions.part_share[row]) * ratio) if is_back else before * ratio
        held = max(1, math.floor(due))
        positions.part_share[row] = before * ratio - held
        settled = round((before * ratio - held) * price * RUPEE)
        exited = round(positions.exits.item(row, SHARES) * ratio)
        positions.exits[row, SHARES], positions.entries[row, SHARES] = exited, exited + held
        positions.entries[row, VALUE] -= settled
        positions.cash_paise[row] += side * settled
        _record(context, row, time, float(ratio), side * before, side * settled, cause)
    if cause == UNEXPLAINED:
        positions.last_jump[row] = 1 if is_back else ratio
    for prices in (
        *(positions.mark, positions.last_price, positions.anchor, positions.cause.barrier_price),
        *(positions.best, positions.worst, positions.best_before_roll),
    ):
        prices[row] /= float(ratio)
    positions.earlier_closes[row] = [
        (t, close / ratio) for t, close in positions.earlier_closes[row]
    ]
    wanted = positions.wanted.item(row)
    positions.wanted[row] = (
        held if wanted == before else wanted and max(1, math.floor(wanted * ratio))
    )
    positions.quantity[row] = round(positions.quantity.item(row) * ratio)
    positions.liquidity.tick[rows] = market.rules.tick_sizes(
        market.session.day, positions.mark[rows]
    )
    if positions.orders.is_working[row]:
        orders.end(context, rows, time, "cancelled", "corporate_action")
        rows = rows[(positions.wanted != positions.held)[rows]]
        orders.place(context, rows, positions.orders.active_from[rows])


def _count_silent_sessions(context: ExecutionContext) -> None:
    market, positions = context.market, context.positions
    if market.tape is None:  # the feed failed, which says nothing of any one name
        return
    is_silent = (positions.held > 0) & (positions.seen_until <= market.session.open)
    positions.silent_sessions = (positions.silent_sessions + 1) * is_silent
    for row in (positions.silent_sessions == 1).nonzero()[0].tolist():
        symbol = positions.symbol[row]
        message = (
            f"holds {positions.held[row]:,} shares of {symbol}, which did not trade today. After "
            f"{MOST_SILENT_SESSIONS} such sessions they are closed at their last price of "
            f"{positions.mark[row]:,.2f}. If it was renamed, import NSE's list of symbol changes"
        )
        context.alarm(
            positions.terms.book[row], market.session.close, "not_trading", symbol, message
        )


def _settle(context: ExecutionContext, is_due: Flags, reason: str) -> None:
    """Close, at their last price and with the usual costs, positions that can trade no more."""
    market, positions, close = context.market, context.positions, context.market.session.close
    if len(rows := (is_due & (positions.held > 0)).nonzero()[0]):
        exit_now(context, rows, close, reason)
        fill = positions.held[rows], positions.mark[rows], np.full(len(rows), np.nan)
        book_fills(context, priced(market, positions, rows, close, *fill))


def _keep_closes(context: ExecutionContext, rows: Ints) -> None:
    """A long hold keeps only some days' last closes, or it would swell the snapshots."""
    if not len(rows):
        return
    positions = context.positions
    ends, closes = closes_today(context.market, positions[rows], context.market.session.close)
    for row, prices in zip(rows.tolist(), closes, strict=True):
        today = list(rows_of(ends[prices > 0], prices[prices > 0]))
        earlier, since = positions.earlier_closes[row], positions.entry_time.item(row)
        if today and positions.nights[row]:
            end, before = today[-1][0], earlier[-1][0] if earlier else since
            today = today[-1:] if (end - before) * PATH_POINTS >= end - since else []
        positions.earlier_closes[row] = [*earlier, *today]
