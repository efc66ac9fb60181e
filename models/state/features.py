"""A model's inputs, made from the `Past` by the same code in training, replay and live.

A name's inputs depend on no other name. docs/state-model.md defines each one.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.market.bars import BPS, REQUIRED_COLUMNS, Floats
from ...core.strategy import Past
from ...core.times import FULL_SESSION_SECONDS

Matrix = NDArray[np.float32]
Array = NDArray[Any]

CONTEXT = "context"
PATCHES = 3
QUOTES = ("bid", "ask")


class InputLayout(Struct, frozen=True):
    """A row of inputs is each channel's bars in turn, modality by modality, then the context."""

    bar_seconds: int
    bars: int
    channels: dict[str, list[str]]
    context: list[str]

    @property
    def patch_bars(self) -> int:
        return -(-self.bars // PATCHES)

    @property
    def steps(self) -> int:
        """The bars, and the zeros before them that fill the first patch."""
        return self.patch_bars * PATCHES

    @property
    def width(self) -> int:
        return int(self.groups[CONTEXT].stop)

    @property
    def groups(self) -> dict[str, slice]:
        """Where each modality, and the context, lies in a row."""
        groups, start = {}, 0
        for modality, names in self.channels.items():
            groups[modality] = slice(start, start := start + len(names) * self.steps)
        return groups | {CONTEXT: slice(start, start + len(self.context))}


class _Morning:
    """The bars as [bar, name], with the last price carried over those that are missing."""

    def __init__(self, past: Past, bars: Mapping[str, Floats], bar_seconds: int) -> None:
        self.past, self.bars, self.bar_seconds = past, bars, bar_seconds
        self.missing = np.isnan(bars["close"])
        self.volume = np.fmax(bars["volume"], 0).astype(np.float32)
        close = self.since_open(bars["close"])
        self.close = np.nan_to_num(_last_known(close), copy=False) if self.missing.any() else close
        self.previous = np.vstack([np.zeros_like(close[:1]), self.close[:-1]])
        self.step = self.close - self.previous
        self.direction = np.sign(self.step)
        self.low = self.since_open(bars["low"])
        self.range = self.since_open(bars["high"]) - self.low
        self.volume_so_far = np.maximum(self.volume.cumsum(axis=0), 1)

    def since_open(self, prices: Floats) -> Array:
        first_open = self.past.first_open
        return (prices - first_open).astype(np.float32) * (BPS / first_open).astype(np.float32)

    @cached_property
    def relative_volume(self) -> Array:
        usual_shares = self.past.turnover / self.past.last_close
        usual_bar = usual_shares * self.bar_seconds / FULL_SESSION_SECONDS
        return np.asarray(np.log1p(self.volume / usual_bar.astype(np.float32)))

    @cached_property
    def spread(self) -> Array:
        """NaN where there is no usable quote."""
        bid, ask = self.bars["bid"], self.bars["ask"]
        usable = (bid > 0) & (ask >= bid) & np.isfinite(ask)
        return np.where(usable, self.since_open(ask) - self.since_open(bid), np.nan)

    def weighted_so_far(self, values: Array) -> Array:
        return np.asarray((values * self.volume).cumsum(axis=0) / self.volume_so_far)


class Channel(NamedTuple):
    modality: str
    make: Callable[[_Morning], Array]
    """NaN, for a bar or quote that is missing, becomes 0."""
    needs: tuple[str, ...] = ()


def _share(part: Array, whole: Array) -> Array:
    """Say where `part` lies in `whole`, from -0.5 to 0.5."""
    return np.asarray(np.clip(part / np.where(whole > 0, whole, np.nan), 0, 1) - 0.5)


def _bars_since_trade(morning: _Morning) -> Array:
    rows = np.arange(1, len(morning.volume) + 1, dtype=np.float32)[:, None]
    return np.asarray(rows - np.maximum.accumulate(rows * (morning.volume > 0), axis=0))


# Stored models refer to these by name. To change one, add it under a new name.
CHANNELS = {
    "return": Channel("economic", lambda m: m.step),
    "since_open": Channel("economic", lambda m: m.close),
    "range": Channel("economic", lambda m: m.range),
    "close_in_range": Channel("economic", lambda m: _share(m.close - m.low, m.range)),
    "from_vwap": Channel("economic", lambda m: m.close - m.weighted_so_far(m.close)),
    "tick_direction": Channel("microstructural", lambda m: m.direction),
    "bounce": Channel("microstructural", lambda m: m.since_open(m.bars["open"]) - m.previous),
    "quoted_spread": Channel("microstructural", lambda m: np.log1p(m.spread), QUOTES),
    "close_in_quote": Channel(
        "microstructural", lambda m: _share(m.close - m.since_open(m.bars["bid"]), m.spread), QUOTES
    ),
    "trades": Channel(
        "microstructural", lambda m: np.log1p(np.fmax(m.bars["n_ticks"], 0)), ("n_ticks",)
    ),
    "volume": Channel("flow", lambda m: m.relative_volume),
    "signed_volume": Channel("flow", lambda m: m.direction * m.relative_volume),
    "imbalance": Channel("flow", lambda m: m.weighted_so_far(m.direction)),
    "missing": Channel("reliability", lambda m: m.missing),
    "flat": Channel("reliability", lambda m: m.range == 0),
    "bars_since_trade": Channel("reliability", _bars_since_trade),
    "quoted": Channel("reliability", lambda m: m.spread >= 0, QUOTES),
}
CONTEXTS: dict[str, Callable[[Past], Floats]] = {
    "tick": lambda past: np.log(past.tick / past.last_close * BPS),
    "turnover": lambda past: np.log(past.turnover),
    "gap": lambda past: np.arcsinh((past.first_open / past.previous_close - 1) * 100),
    "wall": lambda past: np.log1p(past.wall_bps),
    "spread": lambda past: np.log(past.spread_bps),
    "volatility": lambda past: np.log(past.volatility_bps),
}


def columns_present(past: Past) -> set[str]:
    return {column for column, values in past.bars.items() if not np.isnan(values).all()}


def layout_for(bar_seconds: int, bars: int, columns: set[str]) -> InputLayout:
    """Use every channel that can be made from `columns`."""
    channels: dict[str, list[str]] = {}
    for name, channel in CHANNELS.items():
        if columns.issuperset(channel.needs):
            channels.setdefault(channel.modality, []).append(name)
    return InputLayout(bar_seconds, bars, channels, list(CONTEXTS))


def features(past: Past, layout: InputLayout) -> Matrix:
    """Return [name, input], all finite, or say what the bars lack."""
    names = [name for modality in layout.channels.values() for name in modality]
    morning = _Morning(past, _bars_for(past, layout, names), layout.bar_seconds)
    inputs = np.zeros((layout.width, len(past.symbols)), np.float32)
    context = layout.groups[CONTEXT]
    series = inputs[: context.start].reshape(len(names), layout.steps, -1)
    for rows, name in zip(series, names, strict=True):
        rows[-layout.bars :] = CHANNELS[name].make(morning)
    inputs[context] = [CONTEXTS[name](past) for name in layout.context]
    inputs[~np.isfinite(inputs)] = 0
    return inputs.T


def summary(inputs: Matrix, layout: InputLayout) -> Matrix:
    """Shorten rows for ridge and LightGBM: each patch's mean, the last bar, and the context."""
    context = layout.groups[CONTEXT]
    channels = sum(map(len, layout.channels.values()))
    series = inputs[:, : context.start].reshape(len(inputs), channels, PATCHES, layout.patch_bars)
    means = series.sum(axis=3).reshape(len(inputs), -1) / max(layout.patch_bars, 1)
    last = series[:, :, -1, -1:].reshape(len(inputs), -1)
    return np.hstack([means, last, inputs[:, context]])


def _bars_for(past: Past, layout: InputLayout, channels: list[str]) -> Mapping[str, Floats]:
    needs = sorted({column for name in channels for column in CHANNELS[name].needs})
    if absent := [c for c in needs if c not in past.bars or np.isnan(past.bars[c]).all()]:
        raise InputError(
            f"the model reads {' and '.join(absent)}, which these bars lack. Use bars that have "
            "them, or train a model on bars like these."
        )
    merged, remainder = divmod(layout.bar_seconds, past.bar_seconds)
    if remainder:
        raise InputError(
            f"the model reads {layout.bar_seconds}-second bars, which cannot be made from "
            f"{past.bar_seconds}-second ones. Use finer bars, or train a model on these."
        )
    if (count := len(past.bars["close"]) // merged) != layout.bars:
        raise InputError(
            f"the model reads the day's first {layout.bars} bars, and {count} have ended by "
            f"{past.time:%H:%M}. It makes no forecast on a day that opens at another time."
        )
    bars = {column: past.bars[column][: count * merged] for column in (*REQUIRED_COLUMNS, *needs)}
    return bars if merged == 1 else {c: _merge(c, rows, merged) for c, rows in bars.items()}


def _merge(column: str, rows: Floats, merged: int) -> Floats:
    parts = rows.reshape(-1, merged, rows.shape[1]).swapaxes(0, 1)
    match column:
        case "open":
            values = _last_known(parts[::-1])[-1]
        case "high":
            values = np.fmax.reduce(parts)
        case "low":
            values = np.fmin.reduce(parts)
        case "volume" | "n_ticks":
            values = np.nansum(parts, axis=0)
        case _:
            values = _last_known(parts)[-1]
    return np.asarray(values)


def _last_known(values: Array) -> Array:
    """Carry each value forward along the first axis, over the NaNs that follow it."""
    filled = values.copy()
    for earlier, row in pairwise(filled):
        np.copyto(row, earlier, where=np.isnan(row))
    return filled
