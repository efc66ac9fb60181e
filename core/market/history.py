"""What is remembered of earlier days: a few numbers for each name."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache
from itertools import groupby

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..costs.spread import edge_sums
from ..times import FULL_SESSION_SECONDS
from .bars import BPS, REQUIRED_COLUMNS, Columns, Flags, Floats, Ints

MEMORY_DAYS = 25  # always reaches the previous month's last close, which sets the tick
CLOSING_AVERAGE_SECONDS = 1800
# Volume and variance bunch at the open: the first 8% of the day holds about 17% of each.
OPENING_RUSH_EXPONENT = 0.7


class Closes(Struct, frozen=True):
    """A day's last bars, without the intervals in which no name had one."""

    seconds: int
    ends: Floats
    prices: Floats
    """[bar, name]"""


class DaySummary(Struct, frozen=True):
    """`prices` describe the day. `sums` may be added across days, to pool cost estimates.

    A day that is kept only for a strategy to read has no sums.
    """

    day: date
    symbols: tuple[str, ...]
    prices: Columns
    sums: Columns
    adjusted_through: dict[str, date] = {}
    closes: Closes | None = None
    """Kept only while a strategy's `lookback_minutes` reach this day."""


def summarise(day: date, symbols: tuple[str, ...], bars: Columns, seconds: int) -> DaySummary:
    traded = bars["volume"] > 0
    volume, turnover = _totals(bars["volume"], bars["close"])
    closing = slice(-max(1, CLOSING_AVERAGE_SECONDS // seconds), None)
    closing_volume, closing_turnover = _totals(bars["volume"][closing], bars["close"][closing])
    day_share = min(1, traded.any(axis=1).sum() * seconds / FULL_SESSION_SECONDS)
    priced = traded
    if (no_volume := ~traded.any(axis=0)).any():  # an index has prices all the same
        priced = traded | (no_volume & (bars["close"] > 0))
    if (opened := opened_without_volume(bars)).any():
        priced = priced.copy()
        priced[0] |= opened
    prices = {
        "open": first_traded(bars["open"], priced),
        "high": np.fmax.reduce(bars["high"], axis=0),
        "low": np.fmin.reduce(bars["low"], axis=0),
        "close": first_traded(bars["close"][::-1], priced[::-1]),
        "volume": volume,
        "closing_average": closing_turnover / np.where(closing_volume > 0, closing_volume, np.nan),
    }
    sums = {
        **edge_sums(bars),
        "turnover": turnover,
        "days": (prices["volume"] > 0) * day_share**OPENING_RUSH_EXPONENT,
    }
    if seconds >= FULL_SESSION_SECONDS:  # one bar has no returns, so use Parkinson's range
        sums["variance"] = (np.log(prices["high"] / prices["low"]) * BPS) ** 2 / np.log(16)
    return DaySummary(day, symbols, prices, sums)


def opened_without_volume(bars: Columns) -> Flags:
    """Find the names whose first bar moved with no volume, though later bars have some.

    Yahoo reports the opening bar so. Its prices are real, but it still offers nothing to fill.
    """
    opened = (bars["volume"][0] == 0) & (bars["high"][0] > bars["low"][0])
    opened[opened] = (bars["volume"][1:, opened] > 0).any(axis=0)
    return np.asarray(opened)


def _totals(volume: Floats, close: Floats) -> tuple[Floats, Floats]:
    """Sum each name's shares and rupees. Only names with missing bars need the slower way."""
    shares, rupees = volume.sum(axis=0), np.einsum("ij,ij->j", volume, close)
    gaps = np.flatnonzero(np.isnan(rupees))
    volume, close = np.fmax(volume.take(gaps, 1), 0), np.fmax(close.take(gaps, 1), 0)
    shares[gaps], rupees[gaps] = volume.sum(axis=0), np.einsum("ij,ij->j", volume, close)
    return shares, rupees


def first_traded(prices: Floats, traded: Flags) -> Floats:
    first: Floats = prices[0].copy()
    later = np.flatnonzero(~traded[0])  # few names, and searching down a column is slow
    rows = traded[:, later].argmax(axis=0)
    first[later] = np.where(traded[rows, later], prices[rows, later], np.nan)
    return first


def aligned(summary: DaySummary, symbols: tuple[str, ...], renamed: dict[str, str]) -> DaySummary:
    """Reorder a day for `symbols`. A name that it lacks gets NaN prices and zero sums."""
    if summary.symbols == symbols:
        return summary
    names = _places_as_renamed(summary.symbols, symbols, renamed)
    absent = names < 0

    def take(columns: Columns, fill: float) -> Columns:
        if not summary.symbols:
            return {column: np.full(len(symbols), fill) for column in columns}
        return {column: np.where(absent, fill, values[names]) for column, values in columns.items()}

    prices, sums = take(summary.prices, np.nan), take(summary.sums, 0)
    if closes := summary.closes:
        closes = replace(closes, prices=np.where(absent, np.nan, closes.prices[:, names]))
    return replace(summary, symbols=symbols, prices=prices, sums=sums, closes=closes)


def aligned_prices(
    days: Iterable[DaySummary], symbols: tuple[str, ...], renamed: dict[str, str]
) -> Iterator[DaySummary]:
    """Reorder only the prices of many days. Days that hold the same names are taken together."""
    for held, group in groupby(days, lambda day: day.symbols):
        run, names = list(group), _places_as_renamed(held, symbols, renamed)
        prices = np.full((len(run), len(REQUIRED_COLUMNS), len(symbols)), np.nan)
        found = names[names >= 0]
        prices[..., names >= 0] = [[day.prices[c][found] for c in REQUIRED_COLUMNS] for day in run]
        for day, rows in zip(run, prices, strict=True):
            columns = dict(zip(REQUIRED_COLUMNS, rows, strict=True))
            yield DaySummary(day.day, symbols, columns, {}, day.adjusted_through)


def with_last_closes(history: list[DaySummary], minutes: int) -> list[DaySummary]:
    """Forget all closes but those of the last `minutes` of trading."""
    kept, seconds = [], minutes * 60
    for summary in reversed(history):
        if (closes := summary.closes) and seconds > 0:
            last = slice(-seconds // closes.seconds, None)
            closes = Closes(closes.seconds, closes.ends[last], closes.prices[last])
            seconds -= len(closes.ends) * closes.seconds
            summary = replace(summary, closes=closes)
        elif closes:
            summary = replace(summary, closes=None)
        kept.append(summary)
    return kept[::-1]


def prices_only(summary: DaySummary, names: frozenset[str] | None = None) -> DaySummary:
    """Keep no more than a strategy reads, and only of `names` if they are given."""
    prices = {column: summary.prices[column] for column in REQUIRED_COLUMNS}
    summary = replace(summary, prices=prices, sums={}, closes=None)
    if names is None:
        return summary
    kept = aligned(summary, tuple(symbol for symbol in summary.symbols if symbol in names), {})
    adjusted = {symbol: day for symbol, day in summary.adjusted_through.items() if symbol in names}
    return replace(kept, adjusted_through=adjusted)


def merged(history: Iterable[DaySummary], more: Iterable[DaySummary]) -> list[DaySummary]:
    """Add days, and names within a day. Where both have a name's bar, `history` stands."""
    days = {summary.day: summary for summary in history}
    for summary in more:
        days[summary.day] = _joined(days[summary.day], summary) if summary.day in days else summary
    return [days[day] for day in sorted(days)]


def _joined(own: DaySummary, other: DaySummary) -> DaySummary:
    symbols = tuple(sorted({*own.symbols, *other.symbols}))
    adjusted = {s: day for s, day in other.adjusted_through.items() if s not in own.symbols}
    own, other = aligned(own, symbols, {}), aligned(other, symbols, {})
    lacking = np.isnan(own.prices["close"])

    def fill(columns: Columns, others: Columns) -> Columns:
        return {
            c: np.where(lacking, others.get(c, values), values) for c, values in columns.items()
        }

    prices, sums = fill(own.prices, other.prices), fill(own.sums, other.sums)
    adjusted |= own.adjusted_through
    return DaySummary(own.day, symbols, prices, sums, adjusted, own.closes or other.closes)


def _places_as_renamed(
    held: tuple[str, ...], wanted: tuple[str, ...], renamed: dict[str, str]
) -> Ints:
    names = _places(held, wanted)
    if renamed and (names < 0).any():
        as_today = tuple(renamed.get(symbol, symbol) for symbol in held)
        names = np.where(names < 0, _places(as_today, wanted), names)
    return names


@lru_cache(maxsize=256)
def _places(held: tuple[str, ...], wanted: tuple[str, ...]) -> Ints:
    """Return where each wanted symbol is among those held, or -1. Most days repeat a pair."""
    positions = dict(zip(held, range(len(held)), strict=True))
    return np.array([positions.get(symbol, -1) for symbol in wanted], np.int64)
