"""Each book's result if its costs had been some percent of those charged, for the same trades."""

from dataclasses import dataclass

import numpy as np

from ...evaluation.curves import cost_sensitivity, profit_curves
from ...evaluation.verdict import series_of
from ...journal.book_record import BookRecord
from .axes import date_axis, number_axis
from .charts import MOST_POINTS, Plot, outline
from .numbers import rupees, signed

PERCENTS = range(0, 201, 5)
POINTS_IN_ALL = 12_000


@dataclass(frozen=True)
class CostCurve:
    book: str
    plot: Plot
    break_even_share: float | None
    stops: dict[str, list[str]]
    """The Sharpe and the net at each of PERCENTS."""
    points: list[list[float]]
    """Each point's place across, and its place down at no cost and at full cost, in percent."""


def cost_curve(record: BookRecord, books: int) -> CostCurve:
    dates = series_of(record).dates
    free, charged, _ = profit_curves(record, dates)
    dearest = free - (free - charged) * PERCENTS[-1] / 100
    sharpes, nets, break_even_share = cost_sensitivity(record, PERCENTS)
    plot = Plot(date_axis(dates), number_axis("₹, net so far", free, dearest))
    shown = outline(charged, min(MOST_POINTS, POINTS_IN_ALL // books))
    ends = np.maximum(shown - 1, -0.5)
    plot.line(ends, charged[shown], "soft", "as charged", "dashed")
    plot.line(ends, charged[shown], "move", "slider")
    downs = (100 - plot.y.percent(curve[shown]) for curve in (free, charged))
    return CostCurve(
        book=record.book,
        plot=plot,
        break_even_share=break_even_share,
        stops={"sharpe": [signed(each, 2) for each in sharpes], "net": [*map(rupees, nets)]},
        points=np.column_stack([plot.x.percent(ends), *downs]).round(1).tolist(),
    )
