"""A book's results cut by forecast, name, time and kind of trade, and against random picks."""

import math
from bisect import bisect, bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from ..core.market.bars import BPS, RUPEE, Floats
from ..core.times import local
from ..journal.book_record import BookRecord
from ..journal.reader import BOOK, Reader
from .means import mean_of
from .series import DailySeries

CRORE = 1e7
TAIL_SHARE = 0.03
REGIME_WARM_UP_DAYS = 10
REGIMES = ("calm", "normal", "volatile", "too early to say")
PRICE_EDGES = (100, 500, 2000)
PRICES = ("under ₹100", "₹100 to 500", "₹500 to 2,000", "over ₹2,000")
TURNOVER_EDGES = (10 * CRORE, 100 * CRORE)
TURNOVERS = ("under ₹10 crore a day", "₹10 to 100 crore", "over ₹100 crore")
DECILES = tuple(str(decile) for decile in range(1, 11))
TAILS = ("top 3%, long", "bottom 3%, short")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
SIDES = {1: "long", -1: "short"}
TIME_SLOT_SECONDS = 900


@dataclass(frozen=True)
class Slice:
    """Bps are totals over the total value, so they have the sign of the rupees."""

    label: str
    days: int
    count: int
    """Trades, forecasts, or for a cut of days the trades that closed on them."""
    move_bps: float
    cost_bps: float
    net_bps: float
    error_bps: float | None
    """The standard error of `net_bps`, by day, because the names of one day move together."""
    net: float | None
    """In rupees. Forecasts have none."""


@dataclass(frozen=True)
class Placebo:
    """The picks' net if held for the whole hold, and that of random picks at the same cost."""

    picks_bps: float
    random_bps: float
    low_bps: float
    high_bps: float
    """Picks as volatile as these, with no skill, fall between `low_bps` and this 95% of times."""
    p_value: float


class ForecastSlices(NamedTuple):
    deciles: list[Slice]
    tails: list[Slice]
    placebo: Placebo | None


class _Cut:
    """Adds up each label's days."""

    def __init__(self, in_paise: bool = True) -> None:
        self._in_paise = in_paise
        self._days: dict[str, dict[str, Floats]] = defaultdict(dict)

    def add(self, label: str, day: str, count: float, size: float, net: float, cost: float) -> None:
        self._days[label][day] = self._days[label].get(day, 0) + np.array([count, size, net, cost])

    def slices(self, labels: Iterable[str] = ()) -> list[Slice]:
        return [self._slice(label) for label in labels or sorted(self._days) if label in self._days]

    def _slice(self, label: str) -> Slice:
        counts, sizes, nets, costs = np.array(list(self._days[label].values())).T
        net, cost_bps = mean_of(BPS * nets, sizes), BPS * float(costs.sum() / sizes.sum())
        return Slice(
            *(label, len(nets), int(counts.sum()), net.value + cost_bps, cost_bps, net.value),
            None if math.isnan(net.error) else net.error,
            float(nets.sum()) / RUPEE if self._in_paise else None,
        )


def slice_forecasts(journal: Reader, record: BookRecord) -> ForecastSlices:
    cut, picked = _Cut(in_paise=False), []
    for day, (_, moves, walls, weights, is_new) in _forecast_days(journal, record):
        # Places are counted before unknown moves are dropped, as they stood at the decision.
        places, known = np.arange(len(moves)), np.isfinite(moves)
        deciles = (places + 0.5) * len(DECILES) // len(moves)
        tail = math.ceil(TAIL_SHARE * len(moves))
        groups = [(label, deciles == number, 1) for number, label in enumerate(DECILES)]
        groups += [(TAILS[0], places < tail, 1), (TAILS[1], places >= len(moves) - tail, -1)]
        for label, members, side in groups if len(moves) > 1 else ():  # one name has no order
            if count := (members := members & known).sum():
                move, wall = (values[members].sum() / BPS for values in (moves, walls))
                cut.add(label, day, count, count, side * move - wall, wall)
        moves, weights, sizes = moves[known], weights[known], np.abs(weights[known])
        if sizes.any():
            by_chance = weights.sum() * moves.mean()
            picked.append((sizes.sum(), sizes @ is_new[known], weights @ moves, by_chance))
    paid = sum(day.gross_paise - day.net_paise for day in record.days)
    traded = sum(day.entry_value_paise for day in record.days)
    found = placebo(np.array(picked), BPS * paid / traded) if picked and traded else None
    return ForecastSlices(cut.slices(DECILES), cut.slices(TAILS), found)


def placebo(days: Floats, cost_bps: float) -> Placebo | None:
    """Test the picks' lead over the names that they were picked from, across days.

    A day's row has its weight, the part of that newly entered, and weight times bps for the picks
    and for the mean name. Names at the ends of a ranking vary more than the rest, so books of
    random names would be too easy to beat.
    """
    sizes, entered, picks, by_chance = days.T
    lead = mean_of(picks - by_chance, sizes)
    if not lead.error > 1e-9:  # one day, or a book that holds every name that it ranks
        return None
    random = float((by_chance.sum() - cost_bps * entered.sum()) / sizes.sum())
    low, high = random - lead.reach, random + lead.reach
    return Placebo(random + lead.value, random, low, high, lead.p_value)


def slice_days(record: BookRecord, series: DailySeries) -> dict[str, list[Slice]]:
    """Cut the daily series itself, so that open positions count and the parts add up to it."""
    months, weekdays, trades = _Cut(), _Cut(), {day.date: day.trades for day in record.days}
    for day, *money in zip(
        series.dates, *(series[c] for c in ("size", "net", "costs")), strict=True
    ):
        if any(money):
            months.add(day[:7], day, trades[day], *money)
            weekdays.add(WEEKDAYS[date.fromisoformat(day).weekday()], day, trades[day], *money)
    return {"by_month": months.slices(), "by_weekday": weekdays.slices(WEEKDAYS)}


def slice_trades(journal: Reader, record: BookRecord) -> dict[str, list[Slice]]:
    regimes = _regimes(journal)
    cuts = regime, price, liquidity, name, side, time = [_Cut() for _ in range(6)]
    columns = (
        "date, entry_ref, turnover, symbol, side, entry_time, "
        "entry_value_paise, net_paise, gross_paise - net_paise"
    )
    trades = own_trades(journal, record, columns)
    for day, entry_ref, turnover, symbol, sign, entered, *money in trades:
        labels = (
            regimes.get(day, REGIMES[-1]),
            PRICES[bisect(PRICE_EDGES, entry_ref)],
            TURNOVERS[bisect(TURNOVER_EDGES, turnover or math.inf)],  # an index has none
            symbol,
            SIDES[sign],
            f"{local(entered - entered % TIME_SLOT_SECONDS):%H:%M}",
        )
        for cut, label in zip(cuts, labels, strict=True):
            cut.add(label, day, 1, *money)
    return {
        "by_regime": regime.slices(REGIMES),
        "by_price": price.slices(PRICES),
        "by_liquidity": liquidity.slices(TURNOVERS),
        "by_name": sorted(name.slices(), key=lambda each: -(each.net or 0)),
        "by_side": side.slices(),
        "by_time": time.slices(),
    }


def own_trades(journal: Reader, record: BookRecord, columns: str) -> list[list[Any]]:
    """Return these columns of the trades that this version chose, and that closed on its days."""
    decided, dates = set(_decision_dates(journal, record)), {day.date for day in record.days}
    sql = f"SELECT date, exit_date, {columns} FROM log_trades WHERE {BOOK}"
    trades = journal.query(sql, book=record.book)
    return [values for day, exit_date, *values in trades if day in decided and exit_date in dates]


def _decision_dates(journal: Reader, record: BookRecord) -> list[str]:
    """An edited daily book first decides at the close of a day that counts for the old version."""
    sql = f"SELECT date FROM log_book_days WHERE {BOOK} AND version = :version ORDER BY date"
    return [day for (day,) in journal.query(sql, book=record.book, version=record.version)]


def _forecast_days(journal: Reader, record: BookRecord) -> Iterator[tuple[str, Floats]]:
    """Yield each day's scores, moves, walls, signed weights and new entries, from the top down."""
    for day in _decision_dates(journal, record):
        rows = journal.query(
            "SELECT score, move_bps, wall_bps, iif(action IN ('ordered', 'kept', 'resized'), "
            "coalesce(json_extract(columns, '$.weight'), iif(side = 'long', 1, -1)), 0), "
            f"action = 'ordered' FROM all_forecasts WHERE {BOOK} AND date = :date ORDER BY rank",
            date=day,
            book=record.book,
        )
        rows.row_factory = None
        if len(names := np.array(rows.fetchall(), np.float64)):
            yield day, names[np.argsort(-names[:, 0], kind="stable")].T


def _regimes(journal: Reader) -> dict[str, str]:
    """Name each day by the third in which the day before it falls, among the days until then."""
    regimes = {}
    earlier: list[float] = []
    last = 0.0
    days = "SELECT date, volatility_bps FROM all_market WHERE run = :run ORDER BY date"
    for day, volatility in journal.query(days):
        if len(earlier) >= REGIME_WARM_UP_DAYS:
            place = (bisect_left(earlier, last) + bisect(earlier, last)) / 2
            regimes[day] = REGIMES[int(3 * place / len(earlier))]
        if volatility is not None:
            insort(earlier, last := volatility)
    return regimes
