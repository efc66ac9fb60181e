"""The figures behind a verdict, for each book's present version. docs/metrics.md has formulas."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from ..core.market.bars import BPS, RUPEE
from ..journal.book_record import BookRecord
from ..journal.reader import Reader
from .finding import Answer
from .resampling import sharpe_interval
from .series import DailySeries
from .sharpe import DAYS_A_YEAR, annual_sharpe, deflated_sharpe
from .slices import Placebo, Slice, own_trades, slice_days, slice_forecasts, slice_trades
from .verdict import Verdict, series_of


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
    verdict: Answer
    net: float
    net_of_open_positions: float | None
    """The part of `net` that is in no closed trade. Unknown for an edited book."""
    days_a_year: float
    """How often the book trades. Its root turns a daily Sharpe into the annual ones here."""
    sharpe: float | None
    sharpe_low: float | None
    sharpe_high: float | None
    deflated_sharpe: float | None
    """From 0 to 1, for one look: the Sharpe against the luckiest of `trials` worthless ones."""
    excess_sharpe: float | None
    """Of a long daily book's result over its benchmark."""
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
    by_name: list[Slice]
    by_side: list[Slice]
    by_time: list[Slice]
    by_month: list[Slice]
    by_weekday: list[Slice]


def book_metrics(journal: Reader, record: BookRecord, verdict: Verdict) -> Metrics:
    series = series_of(record)
    nets, days_run = series["net"], max(len(record.days), 1)
    days_a_year, ends = DAYS_A_YEAR * len(series) / days_run, sharpe_interval(nets)
    low, high = (daily * math.sqrt(days_a_year) for daily in ends) if ends else (None, None)
    excess = annual_sharpe(series["excess"], days_run) if series.is_long_overnight else None
    profits = np.cumsum([0, *nets]) / RUPEE
    share = record.settings["margin_percent"] / 100
    margins = (day.margin_paise or day.peak_exposure_paise * share for day in record.days)
    peak_margin = max(margins, default=0) / RUPEE
    net, capital = float(profits[-1]), record.settings.get("capital", peak_margin)
    still_open = nets.sum() - sum(day.net_paise for day in record.days)
    deciles, tails, placebo = slice_forecasts(journal, record)
    return Metrics(
        book=record.book,
        days=len(series),
        verdict=verdict.verdict,
        net=net,
        net_of_open_positions=None if record.days_of_other_versions else float(still_open) / RUPEE,
        days_a_year=days_a_year,
        sharpe=annual_sharpe(nets, days_run),
        sharpe_low=low,
        sharpe_high=high,
        deflated_sharpe=deflated_sharpe(nets, verdict.trials),
        excess_sharpe=excess,
        trials=verdict.trials,
        max_drawdown=float((np.maximum.accumulate(profits) - profits).max()),
        worst_day=_worst_day(series),
        peak_margin=peak_margin,
        capital=capital,
        return_on_capital_percent=100 * net / capital if capital else None,
        hit_rate=_trade_hit_rate(journal, record),
        winning_days=hit_rate(int((nets > 0).sum()), int(np.count_nonzero(series["size"]))),
        placebo=placebo,
        deciles=deciles,
        tails=tails,
        **slice_trades(journal, record),
        **slice_days(record, series),
    )


def hit_rate(hits: int, count: int) -> HitRate | None:
    if not count:
        return None
    return HitRate(hits, count, hits / count, float(binomtest(hits, count).pvalue))


def _trade_hit_rate(journal: Reader, record: BookRecord) -> HitRate | None:
    hits = [hit for (hit,) in own_trades(journal, record, "gross_paise > 0")]
    return hit_rate(sum(hits), len(hits))


def _worst_day(series: DailySeries) -> WorstDay | None:
    if not len(held := series.days[series["size"] > 0]):
        return None
    day = held[held["net"].argmin()]
    return WorstDay(
        str(day["date"]), day["net"].item() / RUPEE, (BPS * day["net"] / day["size"]).item()
    )
