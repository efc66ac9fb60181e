"""Any saved study's charts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.market.bars import Floats
from ...research.results import Chart
from .axes import name_axis, number_axis
from .charts import Bar, BarChart, Plot
from .numbers import brief, cell

TONES = [f"series-{number}" for number in range(1, 9)]
MOST_BARS = 40


@dataclass(frozen=True)
class HeatRow:
    name: str
    cells: Sequence[tuple[float, float]]
    """Each cell's value, and its shade from -1 to 1."""
    curve: Plot | None


@dataclass(frozen=True)
class HeatMap:
    columns: Sequence[str]
    rows: Sequence[HeatRow]


def draw(chart: Chart) -> Plot | BarChart | HeatMap:
    names = [x if isinstance(x, str) else f"{x:,.6g}" for x in chart.x]
    if chart.kind == "heat":
        return _heat_map(chart, names)
    few = len(names) * len(chart.series) <= MOST_BARS
    # Bins and times read from left to right. Words need a row each.
    words = any(name[:1].isalpha() for name in names)
    if chart.kind == "bar" and few and words:
        return _labelled_bars(chart, names)
    return _plot(chart, names)


def _plot(chart: Chart, names: list[str]) -> Plot:
    if chart.kind == "bar" or any(isinstance(x, str) for x in chart.x):
        x, across = np.arange(len(names), dtype=float), name_axis(chart.x_label, names)
    else:
        x = np.array(chart.x, float)
        across = number_axis(chart.x_label, x)
    spans = [_floats([*each.values, *each.low, *each.high]) for each in chart.series]
    plot = Plot(across, number_axis(chart.y_label, [0] if chart.kind == "bar" else [], *spans))
    for number, series in enumerate(chart.series):
        tone, values, at = TONES[number % len(TONES)], _floats(series.values), x
        if chart.kind == "line":
            plot.line(at, values, tone, series.name, "line" if number < len(TONES) else "dashed")
        elif chart.kind == "scatter":
            plot.dots(at, values, tone, series.name)
        else:
            width = 0.8 / len(chart.series)
            at = x - 0.4 + width * (number + 0.5)
            plot.columns(at, values, width, tone, series.name)
        if series.low and series.high:
            interval = plot.band if chart.kind == "line" else plot.whiskers
            interval(
                at,
                _floats(series.low),
                _floats(series.high),
                "ink" if chart.kind == "bar" else tone,
            )

    def say(point: int) -> str:
        values = (f"{each.name} {brief(each.values[point])}" for each in chart.series)
        return f"{names[point]}: {', '.join(values)}"

    plot.describe(x, say)
    return plot


def _labelled_bars(chart: Chart, names: list[str]) -> BarChart:
    rows = []
    for point, name in enumerate(names):
        for number, series in enumerate(chart.series):
            label = f"{name}, {series.name}" if len(chart.series) > 1 else name
            value = series.values[point]
            low, high = (ends[point] if ends else None for ends in (series.low, series.high))
            interval = None if low is None or high is None else (low, high)
            tone = TONES[number % len(TONES)]
            rows.append(Bar(label, 0, value or 0, tone, [cell(value)], interval))
    return BarChart([""], rows)


def _heat_map(chart: Chart, names: list[str]) -> HeatMap:
    cells = np.array([series.values for series in chart.series], float)
    sizes = np.abs(np.nan_to_num(cells, posinf=0, neginf=0))
    shades = np.copysign(sizes / (sizes.max(initial=0) or 1), cells)
    ordered = not any(isinstance(x, str) for x in chart.x)
    rows = [
        HeatRow(
            series.name,
            list(zip(cells[row].tolist(), shades[row].tolist(), strict=True)),
            _curve(np.where(np.isfinite(cells[row]), shades[row], np.nan)) if ordered else None,
        )
        for row, series in enumerate(chart.series)
    ]
    return HeatMap(names, rows)


def _curve(shades: Floats) -> Plot:
    """A row as a line. All rows share one scale, with zero in the middle."""
    steps = np.arange(len(shades), dtype=float)
    curve = Plot(number_axis("", steps), number_axis("", [-1, 1]))
    curve.line(steps, shades, "ink", shape="thin")
    return curve


def _floats(values: Sequence[float | None]) -> Floats:
    return np.array(values, float)
