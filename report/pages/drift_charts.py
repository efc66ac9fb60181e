"""The series that the monitors watch, with the alarms that they raised."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.records import BookDay, MarketDay
from ...core.watch import MARKET, book_series, market_series
from ...journal.reader import Reader
from ..summary import BOOK
from .axes import date_axis, number_axis
from .charts import Plot
from .numbers import brief, long_date

MEAN_DAYS = 20
TITLES = {
    "volatility_bps": ("Daily volatility", "bps"),
    "signal": ("Mean score of the picks", "score"),
    "ic": ("IC", "rank correlation of score and move"),
    "top_move_bps": ("Move of the picks", "bps"),
    "cost_bps": ("Cost", "bps"),
    "net_bps": ("Net", "bps"),
    "fan_error": ("Error of the fans", "half-widths"),
}


@dataclass(frozen=True)
class DriftChart:
    title: str
    alarms: int
    plot: Plot


def market_drift(journal: Reader) -> list[DriftChart]:
    days = "log_market_days WHERE run = :run"
    return _charts(journal, MARKET, days, MarketDay, market_series)


def book_drift(journal: Reader, book: str) -> list[DriftChart]:
    return _charts(journal, book, f"log_book_days WHERE {BOOK}", BookDay, book_series)


def _charts(
    journal: Reader,
    book: str,
    days: str,
    record: type[MarketDay | BookDay],
    watched: Callable[[Any], dict[str, float | None]],
) -> list[DriftChart]:
    series: dict[str, dict[str, float]] = defaultdict(dict)
    columns = ", ".join(record._fields)
    for row in journal.query(f"SELECT {columns} FROM {days} ORDER BY date", book=book):
        for name, value in watched(record(*row)).items():
            if value is not None:
                series[name][row["date"]] = value
    spans = f"SELECT since, date FROM log_alarms WHERE {BOOK} AND kind = 'drift' AND subject = :of"
    return [
        _chart(name, values, journal.query(spans, book=book, of=name).fetchall())
        for name, values in series.items()
    ]


def _chart(name: str, by_date: dict[str, float], alarms: list[tuple[str, str]]) -> DriftChart:
    title, unit = TITLES.get(name, (name, name))
    dates, values = list(by_date), np.array(list(by_date.values()))
    days = np.arange(len(dates))
    plot = Plot(date_axis(dates), number_axis(unit, values))
    for alarm in alarms:
        since, raised = (bisect_left(dates, day) for day in alarm)
        plot.band([since, raised], plot.y.low, plot.y.high, "wall")
        plot.line([raised, raised], [plot.y.low, plot.y.high], "wall", "alarm")
    plot.line(days, values, "soft", "daily", "thin")
    if len(values) > MEAN_DAYS:
        means = np.convolve(values, np.ones(MEAN_DAYS) / MEAN_DAYS, "valid")
        plot.line(days[MEAN_DAYS - 1 :], means, "ink", f"{MEAN_DAYS}-day mean")
    plot.describe(days, lambda day: f"{long_date(dates[day])}: {brief(values[day])}")
    return DriftChart(title, len(alarms), plot)
