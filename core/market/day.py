"""One trading day as the books meet it: the bars so far, the days before, and the rules."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ..costs.estimates import Estimates, estimate
from ..costs.wall import Depth
from ..records import Alarm, MarketDay, Record
from ..rules.charges import Tariff
from ..rules.futures import are_indices
from ..rules.market import Rules, Session
from ..rules.tables import Product
from ..times import instant
from .adjustments import NO_RATIO, SPLIT, Gap, Night, Seen, explain_gap, is_jump, restate
from .bars import (
    PRICES,
    REQUIRED_COLUMNS,
    RUPEE,
    SYNTHETIC_PREFIX,
    Bars,
    Columns,
    DayBars,
    Flags,
    Floats,
    Ints,
    SetAside,
)
from .daily_bars import fitted, is_daily
from .history import MEMORY_DAYS, Closes, DaySummary, aligned, aligned_prices, merged, summarise
from .listing import Listing
from .screening import without_impossible_quotes, without_wild_opens
from .stale_opens import is_named_like_an_index, opens_stale
from .tape import Tape, describe_present, misfit


class TradableBars(NamedTuple):
    """One interval's bars of some names, each of which traded in it."""

    start: int
    name: Ints
    """Each one's column on the tape."""
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats

    def some(self, which: Flags) -> TradableBars:
        prices = (values[which] for values in self[2:])
        return TradableBars(self.start, self.name[which], *prices)


@dataclass(frozen=True)
class DecisionSnapshot:
    """What is known at one decision time, for every name that has a bar by then."""

    bars: Columns
    today: DaySummary
    earlier: list[DaySummary]
    """The days that costs are estimated from, restated in today's shares."""
    estimates: Estimates
    faults: dict[str, str]
    """The names whose open cannot be compared with their last close, and why."""
    shared: dict[object, Any] = field(default_factory=dict)
    """What one book has worked out from this, for others to use."""

    @property
    def previous_close(self) -> Floats:
        if not self.earlier:
            return np.full(len(self.today.symbols), np.nan)
        return self.earlier[-1].prices["close"]

    @cached_property
    def moves(self) -> Floats:
        """Log returns from close to close, as [day, name]. The first day's is from its open."""
        days = [*self.earlier, self.today]
        prices = [days[0].prices["open"], *(day.prices["close"] for day in days)]
        return np.asarray(np.diff(np.log(prices), axis=0))


class Lookback(NamedTuple):
    days: tuple[date, ...]
    columns: Columns
    """Daily bars as [day, name], restated in today's shares."""


class Market:
    def __init__(self, session: Session, rules: Rules, history: list[DaySummary]) -> None:
        self.session = session
        self.date = session.day.isoformat()
        self.tape: Tape | None = None
        self.given_listing = Listing(session.day)
        self._alarms: list[Record] = []
        self._alarmed: set[str] = set()
        self._changed_bars = False
        self.revision = 0
        """It counts the changes of rules and lists."""
        self.follow(rules, history)

    @property
    def days_known(self) -> int:
        return len(self._earlier(date.min)) + 1

    @property
    def last_day(self) -> DaySummary | None:
        return self._recent[-1] if self._recent else None

    def take_listing(self, listing: Listing) -> None:
        self.given_listing = listing
        self.follow(self.rules, self._history)

    def take_alarms(self) -> list[Record]:
        alarms, self._alarms = self._alarms, []
        return alarms

    def follow(self, rules: Rules, history: list[DaySummary]) -> None:
        self.rules, self.revision = rules, self.revision + 1
        self._history = history
        """It may end with bars of today that came from outside the feed."""
        self._recent = self._earlier(rules.trading_days_before(self.session.day, MEMORY_DAYS))
        self.previous_session = rules.trading_days_before(self.session.day, 1)
        # Data often lacks a short special session, so one or two that no name has do not count.
        if self._recent and self._recent[-1].day >= rules.trading_days_before(self.session.day, 3):
            self.previous_session = self._recent[-1].day
        self._lookbacks: dict[tuple[object, ...], Lookback] = {}
        self.listing = self.given_listing.overruled_by(rules.stocks(self.session.day))
        self._ratios_today = self.listing.ratios_today()
        self._tariffs: dict[tuple[str, Product], Tariff] = {}
        self._square_offs: dict[tuple[str, bool], tuple[int, int]] = {}
        self._snapshot: tuple[int, DecisionSnapshot] | None = None
        self.circuit_limits: dict[str, tuple[Floats, Floats]] = {}
        """What `circuits` has worked out for each name."""
        self._stale_opens: dict[str, bool] = {}

    def add(self, bars: Bars) -> list[SetAside]:
        if self.tape is None:
            if reason := misfit(bars, self.session):
                return describe_present(reason, bars)
            self.tape = Tape(self.session, bars.seconds)
        self._snapshot, self._lookbacks = None, {}
        if self.tape.misfit(bars):
            return self.tape.add(bars)
        bars, quotes = without_impossible_quotes(bars)
        opens: list[SetAside] = []
        if bars.start == self.session.open and self._recent:
            last = aligned(self._recent[-1], bars.symbols, self.listing.renamed)
            ratios = [float(self._ratios_today.get(symbol, 1)) for symbol in bars.symbols]
            bars, opens = without_wild_opens(bars, last.prices["close"], ratios)
            self._changed_bars |= bool(opens)
        return opens + quotes + self.tape.add(bars)

    def holds(self, bars: Bars) -> bool:
        return self.tape is not None and not self.tape.misfit(bars)

    def tariff(self, broker: str, product: Product) -> Tariff:
        if (broker, product) not in self._tariffs:
            self._tariffs[broker, product] = self.rules.tariff(broker, product, self.session.day)
        return self._tariffs[broker, product]

    def has_derivatives(self, symbol: str) -> bool:
        """Assume so unless told otherwise: that gives the earlier close, so no auction fills."""
        return self.listing.derivatives.get(symbol, True)

    def square_off_paise(self, broker: str, has_derivatives: bool, exit_time: int) -> int:
        """Return the broker's fee for an intraday position held until `exit_time`."""
        if (key := (broker, has_derivatives)) not in self._square_offs:
            self._square_offs[key] = 0, 0
            if row := self.rules.square_off(broker, self.session.day):
                cut_off = row.derivative_stocks if has_derivatives else row.other_stocks
                fee = self.tariff(broker, "intraday").with_gst(int(row.fee * RUPEE))
                self._square_offs[key] = instant(self.session.day, cut_off), fee
        last_free_time, fee = self._square_offs[key]
        return fee if exit_time > last_free_time else 0

    def snapshot(self, time: int) -> DecisionSnapshot | None:
        """Gather the bars that ended by `time`. Books that decide together share the work."""
        if self.tape is None or (rows := self.tape.rows_ended_by(time)) < 1:
            return None
        if self._snapshot is None or self._snapshot[0] != time:
            self.tape.mark_used(rows)
            symbols, bars = self.tape.sorted_view(rows)
            today, listing = self._summarise(self.tape, symbols, bars), self.listing
            earlier = [aligned(summary, symbols, listing.renamed) for summary in self._recent]
            earlier, gaps = restate(earlier, today, listing.actions)
            estimates = estimate(earlier, today, self.rules, listing.ticks)
            faults = {symbol: gap.fault for symbol, gap in gaps.items()}
            self._snapshot = time, DecisionSnapshot(bars, today, earlier, estimates, faults)
            for symbol, gap in gaps.items():
                if gap.fault != NO_RATIO and not listing.why_barred(symbol):
                    self.report_gap(symbol, gap, time)
        return self._snapshot[1]

    def lookback(
        self, today: DaySummary, symbols: tuple[str, ...], rows: int, *, with_today: bool
    ) -> Lookback:
        """Return up to `rows` days of `symbols`. Books that read the same share the work."""
        if not rows:
            return Lookback(
                (), {column: np.zeros((0, len(symbols))) for column in REQUIRED_COLUMNS}
            )
        key = symbols, rows, with_today
        if key not in self._lookbacks:
            if with_today:
                (today,) = merged([today], (s for s in self._history[-1:] if s.day == today.day))
                earlier, wanted = self._earlier(date.min), rows - 1
            else:
                since = self.rules.trading_days_before(today.day, max(rows, MEMORY_DAYS))
                earlier, wanted = self._earlier(since), rows
            earlier = earlier[max(0, len(earlier) - wanted) :]
            *earlier, today = aligned_prices([*earlier, today], symbols, self.listing.renamed)
            days = restate(earlier, today, self.listing.actions)[0] + [today] * with_today
            columns = {
                column: np.array([day.prices[column] for day in days]).reshape(
                    len(days), len(symbols)
                )
                for column in REQUIRED_COLUMNS
            }
            self._lookbacks[key] = Lookback(tuple(day.day for day in days), columns)
        return self._lookbacks[key]

    def gap_since(self, symbol: str, close: float, day: date, open_: float) -> Gap:
        """Compare an earlier day's last price with today's first."""
        before = Seen(close, day, None)
        if then := next((each for each in reversed(self._history) if each.day == day), None):
            before = Seen(close, day, then.adjusted_through.get(symbol))
            if is_jump(close / open_):
                own = aligned(then, (self._as_quoted(symbol),), self.listing.renamed)
                before = before._replace(opened=own.prices["open"].item())
        symbol = self._as_quoted(symbol)
        today = Seen(open_, self.session.day, self.listing.adjusted_through.get(symbol))
        return explain_gap(before, today, self.listing.actions.get(symbol, ()))

    def night(self, symbol: str, gap: Gap) -> Night:
        dividends = self.listing.dividends.get(self._as_quoted(symbol), ())
        return gap.for_a_holder(dividends, self.previous_session)

    def report_gap(self, symbol: str, gap: Gap, time: int) -> None:
        if symbol in self._alarmed:
            return
        self._alarmed.add(symbol)
        cause = (
            "on a corporate action with no known ratio"
            if gap.fault == NO_RATIO
            else "which no known split or bonus explains"
        )
        is_kept = self.night(symbol, gap).cause != SPLIT
        message = (
            f"{symbol} opened at {gap.open.price:,.2f} after a close of {gap.close.price:,.2f}, "
            f"{cause}. No book enters it today, and any position "
            + ("keeps its value." if is_kept else "takes the gap.")
        )
        self._alarms.append(Alarm(self.date, time, "price_jump", "", symbol, message))

    def locate(self, symbols: Iterable[str]) -> Ints:
        """Return each name's column on the tape, or -1 if it has had no bar today."""
        names = self.tape.positions if self.tape else {}
        return np.array([names.get(self._as_quoted(symbol), -1) for symbol in symbols], np.int64)

    def traded_bars(self, names: Ints, of_index: Flags, start: int) -> tuple[Flags, TradableBars]:
        """Say which names traded at `start`, and return those bars, which are then fixed."""
        tape = self.tape
        assert tape
        row = tape.rows_ended_by(start)
        traded = self._traded(tape, row, names, of_index)
        names = names[traded]
        tape.mark_used(row + 1, names)
        bars = TradableBars(start, names, *(tape.columns[c][row][names] for c in REQUIRED_COLUMNS))
        if not row:
            symbols = map(tape.symbols.__getitem__, names.tolist())
            is_stale = list(map(self.opens_stale, symbols, of_index[traded].tolist(), strict=True))
            for prices in (bars.open, bars.high, bars.low):
                prices[is_stale] = bars.close[is_stale]
        return traded, bars

    def traded_prices(
        self, names: Ints, of_index: Flags, start: int, end: int, columns: Iterable[str] = PRICES
    ) -> tuple[Ints, Columns]:
        """Return the bars' starts, and their prices as [bar, name], with NaN where none traded."""
        if not (tape := self.tape):
            return np.zeros(0, np.int64), dict.fromkeys(columns, np.zeros((0, len(names))))
        rows = np.arange(max(0, tape.rows_ended_by(start)), tape.row_at_or_after(end))[:, None]
        traded = self._traded(tape, rows, names, of_index)
        prices = {
            each: np.where(traded, tape.columns[each][rows, names], np.nan) for each in columns
        }
        return tape.session.open + rows.ravel() * tape.seconds, prices

    def opens_stale(self, symbol: str, of_index: bool) -> bool:
        if not (of_index or is_named_like_an_index(symbol)):
            return False
        if symbol not in self._stale_opens:
            self._stale_opens[symbol] = opens_stale(symbol, self.session.day, self._recent)
        return self._stale_opens[symbol]

    def with_tradable_opens(self, today: DaySummary) -> DaySummary:
        """Put in place of each stale open the price that an order got instead."""
        opens = today.prices["open"].copy()
        stale = map(
            self.opens_stale, today.symbols, are_indices(self.rules, today.symbols), strict=True
        )
        if len(places := np.flatnonzero(list(stale))):
            names = self.locate(today.symbols[place] for place in places)
            traded, bars = self.traded_bars(names, np.ones(len(names), bool), self.session.open)
            opens[places[traded]] = bars.open
        return replace(today, prices=today.prices | {"open": opens})

    def quotes(self, names: Ints, time: int) -> tuple[Floats, Floats]:
        """Return each name's last mid and spread at or before `time`, or NaN if none is recent."""
        assert self.tape
        mids, spreads = self.tape.quotes(np.full(len(names), self.tape.rows_ended_by(time)), names)
        return np.where(names < 0, np.nan, mids), spreads

    def depth(self, symbols: Iterable[str], time: int, side: int) -> Depth | None:
        """Return the levels behind `quotes` that an order on `side` would take, if recorded."""
        if (tape := self.tape) is None or "bid" not in tape.columns:
            return None
        names = self.locate(symbols)
        depth = tape.depth(np.full(len(names), tape.rows_ended_by(time)), names, side)
        return depth and Depth(*(values * (names >= 0) for values in depth))

    def close(
        self, keep_closes: bool, summary: DaySummary | None = None
    ) -> tuple[DaySummary | None, MarketDay]:
        if self.tape is None:
            return None, MarketDay(self.date, None, 0, 0, 0, None, False)
        symbols, bars = self.tape.sorted_view(self.tape.row_count)
        if (
            summary
            and not self._changed_bars
            and (summary.day, summary.symbols) == (self.session.day, symbols)
        ):
            summary = replace(
                summary, symbols=symbols, adjusted_through=self.listing.adjusted_through
            )
        else:
            summary = self._summarise(self.tape, symbols, bars)
        present = ~np.isnan(bars["close"])
        if keep_closes and not self.tape.is_daily and len(rows := np.flatnonzero(present.any(1))):
            ends = self.session.open + (rows + 1.0) * self.tape.seconds
            summary = replace(summary, closes=Closes(self.tape.seconds, ends, bars["close"][rows]))
        count = int(present.sum())
        intervals = sum(closes - opens for opens, closes in self.session.spans) // self.tape.seconds
        traded = summary.sums["days"] > 0
        variances = summary.sums["variance"][traded] / summary.sums["days"][traded]
        return summary, MarketDay(
            date=self.date,
            bar_seconds=self.tape.seconds,
            names=len(symbols),
            bars=count,
            missing_bars=max(0, intervals * len(symbols) - count),
            volatility_bps=float(np.sqrt(np.median(variances))) if len(variances) else None,
            synthetic=any(symbol.startswith(SYNTHETIC_PREFIX) for symbol in symbols),
            lists_dated=str(self.listing.lists_dated) if self.listing.lists_dated else None,
            before_rules=self.rules.is_early(self.session.day),
        )

    def _earlier(self, since: date) -> list[DaySummary]:
        return [summary for summary in self._history if since <= summary.day < self.session.day]

    def _summarise(self, tape: Tape, symbols: tuple[str, ...], bars: Columns) -> DaySummary:
        summary = summarise(self.session.day, symbols, bars, tape.seconds)
        return replace(summary, adjusted_through=self.listing.adjusted_through)

    def _traded(self, tape: Tape, rows: Ints | int, names: Ints, of_index: Flags) -> Flags:
        """Only the continuous market counts. An index has no volume, so any bar of it will do."""
        traded: Flags = tape.columns["volume"][rows, names] > 0
        if of_index.any():
            traded |= of_index & (tape.columns["close"][rows, names] > 0)
        traded &= names >= 0
        starts = tape.session.open + rows * tape.seconds
        if np.count_nonzero(starts >= self.session.derivative_stocks_close):
            has_derivatives = [self.has_derivatives(tape.symbols[name]) for name in names.tolist()]
            traded &= starts < np.array(list(map(self.session.close_for, has_derivatives)))
        return traded

    def _as_quoted(self, symbol: str) -> str:
        """A position keeps the symbol that it was entered under, and follows a change of it."""
        if self.tape and symbol in self.tape.positions:
            return symbol
        return self.listing.renamed.get(symbol, symbol)


def summarise_day(day: DayBars, session: Session, rules: Rules) -> DaySummary | None:
    """Remember a day that is not traded, exactly as if it had been."""
    market = Market(session, rules, [])
    market.take_listing(Listing(day.day, adjusted_through=day.adjusted_through))
    for bars in day.intervals():
        market.add((is_daily(bars) and fitted(bars, rules)) or bars)
    return market.close(keep_closes=True)[0]
