"""The series that the monitors watch, with the alarms that they raised."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...core.monitors import MARKET, book_series, market_series
from ...core.records import MarketDay
from ...evaluation.curves import rolling_mean
from ...journal.book_record import book_days
from ...journal.reader import BOOK, Reader
from .axes import date_axis, number_axis
from .charts import Plot
from .numbers import brief, long_date

MEAN_DAYS = 20
TITLES = {
    "volatility_bps": ("Daily volatility", "bps"),
    "signal": ("Mean score of the picks", "score"),
    "mean_score": ("Mean score of every name", "score"),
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
    columns = ", ".join(MarketDay._fields)
    rows = journal.query(f"SELECT {columns} FROM all_market WHERE run = :run ORDER BY date")
    return _charts(journal, MARKET, {row["date"]: market_series(MarketDay(*row)) for row in rows})


def book_drift(journal: Reader, book: str) -> list[DriftChart]:
    days = book_days(journal, [book])[book]
    return _charts(journal, book, {day.date: book_series(day) for day in days})


def _charts(
    journal: Reader, book: str, watched: dict[str, dict[str, float | None]]
) -> list[DriftChart]:
    series: dict[str, dict[str, float]] = defaultdict(dict)
    for day, values in watched.items():
        for name, value in values.items():
            if value is not None:
                series[name][day] = value
    spans = f"SELECT since, date FROM all_alarms WHERE {BOOK} AND kind = 'drift' AND subject = :of"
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
        means = rolling_mean(values, MEAN_DAYS)
        plot.line(days[MEAN_DAYS - 1 :], means, "ink", f"{MEAN_DAYS}-day mean")
    plot.describe(days, lambda day: f"{long_date(dates[day])}: {brief(values[day])}")
    return DriftChart(title, len(alarms), plot)
