"""One interval's bars meet every book's positions: entries fill, then barriers, then exits."""

from collections import Counter

import numpy as np

from ..market.bars import PRICES, Floats, Ints
from ..market.day import TradableBars
from . import orders
from .booking import book_fills
from .context import ExecutionContext
from .execution import cancel_entries, exit_now
from .exits import Distances, Touch, first_touch, stop_level, stop_names, target_level
from .fills import fillable, past_the_stop, priced
from .overnight import cross_the_night, follow_jumps_back, undoes_jump

Levels = tuple[Floats, Floats, Distances]
"""What barriers are measured from: the first price, the best since, and their distances."""


class Matcher:
    """A book's orders in one name share each bar's volume, so they take turns, oldest first."""

    def __init__(self, context: ExecutionContext) -> None:
        self._context = context
        self._layout: tuple[object, ...] = ()

    def on_bars(self, start: int, end: int) -> None:
        """Meet each interval from `start` to `end` in turn."""
        market, positions = self._context.market, self._context.positions
        assert market.tape
        if self._layout != (layout := (len(positions), len(market.tape.symbols), market.revision)):
            self._layout = layout
            self._lay_out()
        while start < end:
            if end - start > market.tape.seconds and not positions.orders.is_working.any():
                start = self._pass_quiet_bars(start, end)
            if start < end:
                self._on_interval(start)
            start += market.tape.seconds

    def _on_interval(self, start: int) -> None:
        market, positions = self._context.market, self._context.positions
        self._volume_taken = np.zeros(len(positions), np.int64)
        is_due = positions.is_open & (positions.seen_until <= start)
        for rows in self._turns:
            rows = rows[is_due[rows]]
            traded, bars = market.traded_bars(self._names[rows], self._from_index[rows], start)
            if len(rows := rows[traded]):
                self._meet(rows, bars)

    def _pass_quiet_bars(self, start: int, end: int) -> int:
        """With no order out, only prices move until a barrier or a day's first bar: say when."""
        market, positions = self._context.market, self._context.positions
        if not len(rows := positions.is_open.nonzero()[0]):
            return end
        names, side = self._names[rows], positions.side[rows]
        starts, prices = market.traded_prices(names, self._from_index[rows], start, end)
        open_, high, low, close = (side * prices[column] for column in PRICES)
        high, low = np.maximum(high, low), np.minimum(high, low)
        is_event = (positions.seen_until[rows] <= market.session.open) & ~np.isnan(close)
        if (positions.last_jump != 1).any():
            is_event |= undoes_jump(positions, rows, prices["close"])
        if positions.has_barriers[rows].any():
            anchor, best, away = self._levels(rows)
            best = np.fmax.accumulate(np.vstack([best, high[:-1]]))
            levels = np.broadcast_to(anchor, best.shape), best, away
            *_, touch = self._touch(rows, levels, open_, high, low)
            is_event |= touch.stopped | touch.targeted
        quiet = int(np.append(is_event.any(axis=1), True).argmax())
        if (traded := ~np.isnan(close[:quiet])).any():
            best_at = np.where(traded, high[:quiet], -np.inf).argmax(axis=0)
            worst_at = np.where(traded, low[:quiet], np.inf).argmin(axis=0)
            each = np.arange(len(rows))
            positions.reach(
                rows, high[best_at, each], low[worst_at, each], starts[best_at], starts[worst_at]
            )
            last, moved = quiet - 1 - traded[::-1].argmax(axis=0), traded.any(axis=0)
            positions.mark[rows[moved]] = prices["close"][last, each][moved]
            positions.seen_until[rows[moved]] = starts[last[moved]] + 1
        return int(np.append(starts, end)[quiet])

    def _lay_out(self) -> None:
        positions = self._context.positions
        self._names = self._context.market.locate(positions.symbol)
        self._from_index = positions.liquidity.from_index
        counts: Counter[int] = Counter()
        first_rows: dict[tuple[str, str], int] = {}
        queues, turns = [], []
        for row, key in enumerate(zip(positions.terms.book, positions.symbol, strict=True)):
            queues.append(queue := first_rows.setdefault(key, row))
            turns.append(counts[queue])
            counts[queue] += 1
        self._queues = np.array(queues, np.int64)
        self._turns = [np.equal(turns, turn).nonzero()[0] for turn in range(max(turns) + 1)]

    def _meet(self, rows: Ints, bars: TradableBars) -> None:
        context, positions = self._context, self._context.positions
        if (is_first := positions.seen_until[rows] <= context.market.session.open).any():
            cross_the_night(context, rows[is_first], bars.open[is_first], bars.start)
        if (positions.last_jump != 1).any():
            follow_jumps_back(context, rows, bars)
        positions.seen_until[rows] = bars.start + 1
        side, is_working = positions.side[rows], positions.orders.is_working
        open_, high, low = side * bars.open, side * bars.high, side * bars.low
        high, low = np.maximum(high, low), np.minimum(high, low)

        has_barriers = positions.has_barriers[rows]
        if is_working[rows].any():
            is_flat = positions.held[rows] == 0
            if (is_rolling := has_barriers & is_flat & positions.is_roll[rows]).any():
                self._skip_rolls_past_a_barrier(rows[is_rolling], open_[is_rolling], bars.start)
            works = is_working[rows] & ~positions.is_exiting[rows]
            limit_price = positions.orders.limit_price[rows]
            self._work(rows[works], bars.some(works))
            # The bar's gains may have come before a limit was reached. Its losses did not.
            if (rested := works & is_flat & (limit_price > 0)).any():
                open_ = np.where(rested, np.minimum(open_, side * limit_price), open_)
                high = np.where(rested, np.maximum(open_, side * bars.close), high)

        trigger_price = np.full(len(rows), np.nan)
        if has_barriers.any():
            tested = has_barriers & (positions.held[rows] > 0)
            tested &= ~orders.is_crossing_out(positions, rows, bars.start)
            bar = open_[tested], high[tested], low[tested]
            trigger_price[tested] = self._test_barriers(rows[tested], bars.some(tested), *bar)
        if (works := positions.is_reducing[rows]).any():
            self._work(rows[works], bars.some(works), trigger_price[works])
        held = positions.held[rows] > 0
        positions.reach(rows[held], high[held], low[held], bars.start, bars.start)
        positions.mark[rows] = bars.close

    def _work(self, rows: Ints, bars: TradableBars, trigger_price: Floats | float = np.nan) -> None:
        """Fill what the bars allow of these rows' orders."""
        market, positions = self._context.market, self._context.positions
        working, queues = positions.orders, self._queues[rows]
        is_live = (working.active_from[rows] <= bars.start) & (bars.start < working.expires[rows])
        if not is_live.any():
            return
        quantity, obstacle = fillable(market, positions, rows, bars, self._volume_taken[queues])
        is_held_back = is_live & (obstacle != "")
        working.obstacle[rows[is_held_back]] = obstacle[is_held_back]
        if (some := is_live & (quantity > 0)).any():
            self._volume_taken[queues[some]] += quantity[some]
            mid, spread = market.quotes(bars.name, bars.start)
            price = np.where(mid > 0, mid, bars.open)
            price = np.where(trigger_price > 0, trigger_price, price)
            fill = rows[some], bars.start, quantity[some], price[some], spread[some]
            book_fills(self._context, priced(market, positions, *fill))

    def _test_barriers(
        self, rows: Ints, bars: TradableBars, open_: Floats, high: Floats, low: Floats
    ) -> Floats:
        """Start an exit where a barrier was reached. Return the price that each starts from."""
        context, positions, start = self._context, self._context.positions, bars.start
        side = positions.side[rows]
        # An exit that is resting takes the target's place: the shares cannot be offered twice.
        resting = np.where(positions.is_reducing, positions.orders.limit_price, np.nan)[rows]
        levels = self._levels(rows)
        stop, target, touch = self._touch(rows, levels, open_, high, low, side * resting)
        stopped, targeted = touch.stopped, touch.targeted & np.isnan(resting)
        price = np.where(targeted, (side * target).round(8), np.nan)
        if len(some := rows[stopped]):
            is_opening, bar = start == context.market.session.open, (open_[stopped], low[stopped])
            jumped = past_the_stop(positions, some, stop[stopped], bar, is_opening)
            price[stopped] = (side[stopped] * jumped).round(8)
            reasons = stop_names(*self._levels(some))
            level, ambiguous = (side * stop)[stopped].round(8), touch.ambiguous[stopped]
            exit_now(context, some, start, reasons, level, ambiguous=ambiguous)
        if len(some := rows[targeted]):
            exit_now(context, some, start, "target", price[targeted], at_limit=True)
            self._work(some, bars.some(targeted))
            # What the bar's volume could not take crosses the spread from the next bar on.
            left = positions.held[some] > 0
            exit_now(context, some[left], start + 1, "target", price[targeted][left])
        return price

    def _skip_rolls_past_a_barrier(self, rows: Ints, open_: Floats, time: int) -> None:
        *_, touch = self._touch(rows, self._levels(rows), open_, open_, open_)
        cancel_entries(self._context, rows[touch.stopped | touch.targeted], time, "past_barrier")

    def _touch(
        self,
        rows: Ints,
        levels: Levels,
        open_: Floats,
        high: Floats,
        low: Floats,
        own_target: Floats | float = np.nan,
    ) -> tuple[Floats, Floats, Touch]:
        """Return the stop, the target, and which of them the bar reached."""
        positions, (anchor, best, away) = self._context.positions, levels
        tick, target_first = positions.liquidity.tick[rows], positions.terms.target_first[rows]
        stop = stop_level(anchor, best, tick, away)
        target = np.where(np.isnan(own_target), target_level(anchor, tick, away), own_target)
        return stop, target, first_touch(open_, high, low, stop, target, target_first)

    def _levels(self, rows: Ints) -> Levels:
        positions = self._context.positions
        best = np.maximum(positions.best_before_roll[rows], positions.best[rows])
        return positions.anchor[rows], best, Distances(*positions.barriers_bps[rows].T)
