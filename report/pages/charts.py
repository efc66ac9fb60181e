"""Chart geometry, for templates/charts.html to draw.

Shapes stretch to any width while their labels stay HTML text, so one drawing suits a phone and a
desktop. A tone is a colour class in page.css. Nothing here grows with the length of a series.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.market.bars import Floats, Ints
from .axes import Axis, number_axis

MOST_POINTS = 300
MOST_READINGS = 150


class Mark(NamedTuple):
    shape: str
    tone: str
    path: str


@dataclass
class Plot:
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    legend: dict[str, Mark] = field(default_factory=dict)
    readings: list[tuple[float, str]] = field(default_factory=list)
    """What to say when the pointer is at each percent of the width."""

    def line(
        self, x: ArrayLike, y: ArrayLike, tone: str, name: str = "", shape: str = "line"
    ) -> None:
        """Join the points. An unknown value leaves a gap."""
        points = self._points(x, y)
        points = points[outline(points[:, 1])]
        known = np.isfinite(points).all(axis=1)
        runs = np.split(points, np.flatnonzero(np.diff(known)) + 1)
        # The closing h0 shows a point that has no neighbour.
        path = "".join(f"M{_join(run)}h0" for run in runs if len(run) and np.isfinite(run).all())
        self._add(shape, tone, path, name)

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, tone: str, name: str = ""
    ) -> None:
        edges = [_known(self._points(x, edge)) for edge in (low, high)]
        lower, upper = (edge[outline(edge[:, 1])] for edge in edges)
        if len(lower) and len(upper):
            self._add("band", tone, f"M{_join(lower)} {_join(upper[::-1])}z", name)

    def dots(self, x: ArrayLike, y: ArrayLike, tone: str, name: str = "") -> None:
        points = np.unique(_known(self._points(x, y)).round(1), axis=0)
        self._add("dots", tone, "".join(f"M{across:g} {up:g}h0" for across, up in points), name)

    def columns(self, x: ArrayLike, y: ArrayLike, width: float, tone: str, name: str = "") -> None:
        tops = _known(self._points(np.asarray(x, float) - width / 2, y))
        wide, floor = 100 * width / (self.x.high - self.x.low), 100 - self.y.percent(0)
        path = "".join(
            f"M{left:.2f} {floor:.1f}V{top:.1f}h{wide:.2f}V{floor:.1f}z"
            for left, top in tops[outline(tops[:, 1])]
        )
        self._add("fill", tone, path, name)

    def whiskers(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, tone: str = "ink") -> None:
        ends = _known(np.hstack([self._points(x, low), self._points(x, high)]))
        path = "".join(f"M{across:.1f} {start:.1f}V{end:.1f}" for across, start, _, end in ends)
        self._add("thin", tone, path, "")

    def level(self, y: float, tone: str, name: str = "") -> None:
        self.line([self.x.low, self.x.high], [y, y], tone, name, "dashed")

    def describe(self, x: ArrayLike, say: Callable[[int], str]) -> None:
        """Give the pointer a reading for each point, or for evenly spaced ones among many."""
        across = self.x.percent(x)
        self.readings = [
            (round(float(across[point]), 1), say(point))
            for point in spaced(len(across), MOST_READINGS).tolist()
        ]

    def _points(self, x: ArrayLike, y: ArrayLike) -> Floats:
        return np.column_stack(np.broadcast_arrays(self.x.percent(x), 100 - self.y.percent(y)))

    def _add(self, shape: str, tone: str, path: str, name: str) -> None:
        self.marks.append(Mark(shape, tone, path))
        if name:
            self.legend[name] = self.marks[-1]


class Bar(NamedTuple):
    label: str
    start: float
    end: float
    tone: str
    figures: Sequence[str]
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class BarChart:
    """Horizontal bars, each with its figures beside it."""

    units: Sequence[str]
    rows: Sequence[Bar]

    @property
    def axis(self) -> Axis:
        return number_axis("", 0, *((r.start, r.end, *(r.interval or ())) for r in self.rows))


def outline(values: Floats, most: int = MOST_POINTS) -> Ints:
    """Choose the points to draw: the ends, and the lowest and highest of each stretch."""
    if len(values) <= most:
        return np.arange(len(values))
    kept = {0, len(values) - 1}
    for stretch in np.array_split(np.arange(len(values)), most // 2):
        known = stretch[np.isfinite(values[stretch])]
        extremes = known[np.argsort(values[known])[[0, -1]]] if len(known) else stretch[:1]
        kept.update(extremes.tolist())
    return np.array(sorted(kept))


def spaced(count: int, most: int) -> Ints:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _known(points: Floats) -> Floats:
    known: Floats = points[np.isfinite(points).all(axis=1)]
    return known


def _join(points: Floats) -> str:
    return " ".join(f"{across:g} {up:g}" for across, up in points.round(1).tolist())
