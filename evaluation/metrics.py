"""The figures behind a verdict, for each book's present version. docs/metrics.md has formulas."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from ..core.rules.charges import RUPEE
from ..journal.book_record import BookRecord, book_record
from ..journal.reader import Reader
from .judged import judged, profit_paise
from .resampling import sharpe_interval
from .sharpe import DAYS_A_YEAR, daily_sharpe, deflated_sharpe
from .slices import Placebo, Slice, slice_forecasts, slice_trades
from .verdict import count_trials


@dataclass(frozen=True)
class HitRate:
    hits: int
    count: int
    rate: float
    p_value: float
    """Of the exact two-sided binomial test against one half."""


@dataclass(frozen=True)
class WorstDay:
    date: str
    net: float
    net_bps: float


@dataclass(frozen=True)
class Metrics:
    """Money is in rupees. A figure that the days cannot give is None."""

    book: str
    days: int
    on_excess: bool
    """Sharpe and winning days are of a daily book's excess over buy-and-hold."""
    net: float
    days_a_year: float
    """How often the book trades. Its root turns a daily Sharpe into the annual ones here."""
    sharpe: float | None
    sharpe_low: float | None
    sharpe_high: float | None
    deflated_sharpe: float | None
    """From 0 to 1: the confidence that the Sharpe beats the luckiest of `trials` worthless ones."""
    trials: int
    max_drawdown: float
    worst_day: WorstDay | None
    peak_margin: float
    capital: float
    """The book's `capital`, or else its peak margin."""
    return_on_capital_percent: float | None
    hit_rate: HitRate | None
    """Trades that moved the right way, before costs."""
    winning_days: HitRate | None
    """Days that made money, after costs."""
    placebo: Placebo | None
    deciles: list[Slice]
    """Of every forecast, held long. The first has the highest scores."""
    tails: list[Slice]
    by_regime: list[Slice]
    by_price: list[Slice]
    by_liquidity: list[Slice]


def book_metrics(journal: Reader, book: str, home: Path) -> Metrics:
    record = book_record(journal, book)
    net_bps, trials = judged(record.days).net_bps, count_trials(journal, home)
    days_a_year = DAYS_A_YEAR * len(net_bps) / max(len(record.days), 1)
    sharpe, low, high = (
        None if daily is None else daily * math.sqrt(days_a_year)
        for daily in (daily_sharpe(net_bps), *(sharpe_interval(net_bps) or (None, None)))
    )
    profits = np.cumsum([0, *map(profit_paise, record.days)]) / RUPEE
    share = record.settings["margin_percent"] / 100
    margins = (day.margin_paise or day.peak_exposure_paise * share for day in record.days)
    peak_margin = max(margins, default=0) / RUPEE
    net, capital = float(profits[-1]), record.settings.get("capital", peak_margin)
    return Metrics(
        book=book,
        days=len(net_bps),
        on_excess="hold_days" in record.settings,
        net=net,
        days_a_year=days_a_year,
        sharpe=sharpe,
        sharpe_low=low,
        sharpe_high=high,
        deflated_sharpe=deflated_sharpe(net_bps, trials),
        trials=trials,
        max_drawdown=float((np.maximum.accumulate(profits) - profits).max()),
        worst_day=_worst_day(record),
        peak_margin=peak_margin,
        capital=capital,
        return_on_capital_percent=100 * net / capital if capital else None,
        hit_rate=_trade_hit_rate(journal, record),
        winning_days=hit_rate(int((net_bps > 0).sum()), len(net_bps)),
        **slice_forecasts(journal, record)._asdict(),
        **slice_trades(journal, record)._asdict(),
    )


def hit_rate(hits: int, count: int) -> HitRate | None:
    if not count:
        return None
    return HitRate(hits, count, hits / count, float(binomtest(hits, count).pvalue))


def _trade_hit_rate(journal: Reader, record: BookRecord) -> HitRate | None:
    dates = {day.date for day in record.days}
    trades = journal.query(
        "SELECT exit_date, gross_paise > 0 FROM log_trades WHERE run = :run AND book = :book",
        book=record.book,
    )
    hits = [hit for date, hit in trades if date in dates]
    return hit_rate(sum(hits), len(hits))


def _worst_day(record: BookRecord) -> WorstDay | None:
    if not (days := judged(record.days)).dates:
        return None
    bps = dict(zip(days.dates, days.net_bps.tolist(), strict=True))
    day = min((day for day in record.days if day.date in bps), key=profit_paise)
    return WorstDay(day.date, profit_paise(day) / RUPEE, bps[day.date])
