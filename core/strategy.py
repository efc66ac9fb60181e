"""What a strategy is handed, and what it hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .market.bars import Columns, Floats

MAX_LOOKBACK_DAYS = 1000
MAX_LOOKBACK_MINUTES = 2000
WEIGHT = "weight"
BARRIER_COLUMNS = ("stop_bps", "target_bps")
INTERVAL_COLUMNS = ("low_bps", "high_bps")
MAX_WEIGHT = 100


@dataclass(frozen=True)
class Past:
    """All that was known at the decision. Every array is read-only and ends in a name axis.

    A daily book, one with `hold_days`, decides after the close, so its today is a finished day.
    """

    time: datetime
    symbols: tuple[str, ...]
    """The names to score, sorted. Each traded in the first minute and in the last, or for a daily
    book has a bar today. A book's `symbols` setting narrows them."""
    bar_seconds: int
    bars: Mapping[str, Floats]
    """Today's finished bars by column, as [interval, name]. NaN where a name has no bar."""
    daily: Mapping[str, Floats]
    """Open, high, low, close and volume of the strategy's `lookback_days`, as [day, name].

    For an intraday book the last row is the day before. For a daily book it is today, there are
    always `lookback_days` rows and at least one, and a day on which a name had no bar is NaN.
    """
    first_open: Floats
    last_close: Floats
    previous_close: Floats
    """NaN where the day before is not known."""
    wall_bps: Floats
    """What this book's round trip is expected to cost."""
    spread_bps: Floats
    volatility_bps: Floats
    """The standard deviation of a whole day's move."""
    turnover: Floats
    """Rupees traded on a typical day."""
    tick: Floats
    days: tuple[date, ...] = ()
    """The NSE trading day of each row of `daily` and of `series`, oldest first."""
    series: Mapping[str, Floats] = field(default_factory=dict)
    """The same five columns for the strategy's `series`, as [day, series] in its own order.

    NaN where there was no bar of that date. A foreign bar dated on an NSE holiday has no row.
    """
    earlier_closes: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """Each bar's close in the strategy's `lookback_minutes` before today, as [bar, name]."""
    earlier_ends: Floats = field(default_factory=lambda: np.zeros(0))
    """When each of those bars ended, in Unix seconds."""


@dataclass(frozen=True)
class Forecast:
    """A score for each name, with any named columns to journal beside it.

    A column named `weight` also sets targets, in any book: a signed multiple of the book's
    `notional`, whatever its `side` and `top`. Zero is flat, and NaN leaves the name to the
    ranking, and a name needs a score either way. A daily book keeps a position whose weight has
    not changed, and otherwise trades the difference.

    Columns `stop_bps` and `target_bps` set a pick's own barriers, and NaN leaves the book's.
    `low_bps` and `high_bps` state a 90% interval of a name's move over an intraday hold: each
    day's calibration is then journaled and watched.
    """

    scores: ArrayLike
    columns: Mapping[str, ArrayLike] = field(default_factory=dict)
    watched: Mapping[str, float] = field(default_factory=dict)
    """One number a day for each further series to watch for drift, such as an input's level."""


class Strategy(Protocol):
    """Scores names: higher means a larger expected rise, and NaN means no opinion.

    It declares what it reads with these attributes, all optional:

    - `lookback_days`: how many days of daily bars, up to 1,000.
    - `lookback_minutes`: how many trading minutes of closes from before today, up to 2,000.
    - `series`: further symbols whose daily bars it reads, such as indices and foreign markets.
    - `closes_later`: those of `series` that close after NSE does. Their bar of today is not yet
      known, so it is NaN even in a replay, and appears at the next decision. Well-known foreign
      series need not be listed.
    - `fresh_days`: for each series that must be fresh, how many rows before the last its latest
      bar may be: 0 needs a bar in the last row. A staler one raises an alarm and blocks entries.
    - `watch_daily`: a daily book also calls it after each close between decisions, only so that
      its mean score and its `watched` series reach the drift monitors every day.
    """

    def forecast(self, past: Past) -> Forecast | ArrayLike: ...


class Checked(NamedTuple):
    """A forecast whose every array lines up with `past.symbols`."""

    scores: Floats
    columns: Columns
    watched: dict[str, float]


def checked_forecast(strategy: Strategy, past: Past) -> Checked:
    """Call a strategy, and read whatever it returns. Raises ValueError if that makes no sense."""
    made = strategy.forecast(past)
    if not isinstance(made, Forecast):
        made = Forecast(made)
    columns = {str(k): _one_per_name(k, values, past.symbols) for k, values in made.columns.items()}
    if WEIGHT in columns and (np.abs(columns[WEIGHT]) > MAX_WEIGHT).any():
        raise ValueError(f"a {WEIGHT} is a multiple of notional, up to {MAX_WEIGHT} either way")
    for barrier in columns.keys() & BARRIER_COLUMNS:
        if ((columns[barrier] <= 0) | np.isinf(columns[barrier])).any():
            raise ValueError(f"{barrier} is a distance above 0, or NaN to leave the book's")
    watched = {str(series): float(value) for series, value in made.watched.items()}
    return Checked(_one_per_name("the forecast", made.scores, past.symbols), columns, watched)


def _one_per_name(name: str, values: Any, symbols: tuple[str, ...]) -> Floats:
    if hasattr(values, "keys"):  # a dict or a pandas Series is read by label, in any order
        values = _in_order(name, dict(values), symbols)
    array = np.array(values, dtype=np.float64)
    if array.shape != (len(symbols),):
        found = "is None" if values is None else f"has shape {array.shape}"
        raise ValueError(
            f"{name} must hold one number for each of the {len(symbols)} past.symbols, but {found}"
        )
    return array


def _in_order(name: str, labelled: dict[Any, Any], symbols: tuple[str, ...]) -> list[Any]:
    for labels in (symbols, range(len(symbols))):
        if labelled.keys() <= set(labels):
            return [labelled.get(label, np.nan) for label in labels]
    stray = next(label for label in labelled if label not in symbols)
    raise ValueError(f"{name} has the label {stray!r}, which is not one of past.symbols")


def read_only_copy(past: Past) -> Past:
    """No view leads back to the engine's own arrays."""

    def copied(value: Any) -> Any:
        if isinstance(value, Mapping):
            return MappingProxyType({name: copied(values) for name, values in value.items()})
        if isinstance(value, np.ndarray):
            value = value.copy()
            value.flags.writeable = False
        return value

    return Past(**{name: copied(value) for name, value in vars(past).items()})
