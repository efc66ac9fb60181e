"""The cost model, from bars alone, against the recorded quotes and depth of every name."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...core.costs.wall import (
    PLAUSIBLE_IMPACT_COEFFICIENTS,
    Depth,
    half_spread_paise,
    impact_paise,
    value_paise,
)
from ...core.market.bars import BPS, Floats, Ints
from ...core.market.day import DecisionSnapshot, Market
from ...core.market.tape import Tape
from ...core.trading.schedule import decision_time, exit_time
from ...core.trading.settings import BookSettings
from ..results import Cell, Sheet
from .figures import cell

USUAL_SIZES = (50_000, 250_000)
GROUPS = 5
WINDOWS = HOLD, DAY, AS_DECIDED = "hold", "day", "hold, as decided"


class Key(NamedTuple):
    window: str
    size: float
    """0 for the spread alone."""


class RealBook:
    """Keeps sums over the quotes seen, by name. The first is their count."""

    def __init__(self, book: BookSettings) -> None:
        self._book = book
        self._sizes = sorted({*USUAL_SIZES, book.notional})
        self._sums: dict[Key, dict[str, Floats]] = defaultdict(dict)

    def add_day(self, market: Market, finer: Tape | None = None) -> None:
        """Model from the market's bars. Quotes are each bar's last, in `finer` if it is given."""
        if (tape := finer or market.tape) is None or "bid" not in tape.columns:
            return
        session = market.session
        windows = {DAY: (session.open, session.derivative_stocks_close, session.close)}
        decided = decision_time(self._book, session)
        if decided and (exits := exit_time(self._book, session, decided, session.close)):
            windows[HOLD] = decided, exits, session.close
            windows[AS_DECIDED] = decided, exits, decided
        for window, (start, end, known) in windows.items():
            if (snapshot := market.snapshot(known)) and snapshot.today.symbols:
                rows = np.arange(tape.rows_ended_by(start), tape.rows_ended_by(end) + 1)
                self._add(window, tape, rows, snapshot)

    def tables(self) -> list[Sheet]:
        spreads: list[list[Cell]] = []
        walks: list[list[Cell]] = []
        for key in sorted(self._sums, key=lambda key: (WINDOWS.index(key.window), key.size)):
            for names, means in _groups(self._sums[key]):
                if not key.size:
                    spreads.append([names, key.window, *map(cell, means)])
                    continue
                walked, least, held, spread, unit_impact = means
                modelled = spread + self._book.impact_coefficient * unit_impact
                light, heavy = (spread + y * unit_impact for y in PLAUSIBLE_IMPACT_COEFFICIENTS)
                walks.append(
                    [
                        *(names, key.window, f"{key.size:,.0f}"),
                        *map(cell, (walked, modelled, modelled - walked)),
                        *(f"{light:.2f} to {heavy:.2f}", cell(100 * held), cell(least)),
                    ]
                )
        impact = "model, impact {} to {}".format(*PLAUSIBLE_IMPACT_COEFFICIENTS)
        tables = [
            Sheet(
                "The spread: quoted, and estimated from bars alone",
                ["names", "window", "quoted bps", "estimated bps"],
                spreads,
                "Estimates use earlier days and all of the day's own bars; as decided, only the "
                "bars before the decision.",
            ),
            Sheet(
                "One side's cost against the mid: walking the book, and the model from bars alone",
                [
                    *("names", "window", "order Rs", "walked bps", "model bps", "error bps"),
                    *(impact, "within the depth %", "walked at least"),
                ],
                walks,
                "Past its last recorded level, a book is taken to be as deep as it usually is. "
                "The least that a walk can cost puts those shares at the last recorded price.",
            ),
        ]
        return [table for table in tables if table.rows]

    def _add(self, window: str, tape: Tape, rows: Ints, snapshot: DecisionSnapshot) -> None:
        symbols, known = snapshot.today.symbols, snapshot.estimates
        places, traded = tape.locate(symbols), np.flatnonzero(known.turnover > 0)
        row, name = np.repeat(rows, len(traded)), np.tile(traded, len(rows))
        has_quote = tape.quote_rows(row, places[name]) >= 0
        row, name = row[has_quote], name[has_quote]
        mid, quoted = tape.quotes(row, places[name])

        def keep(size: float, seen: Floats, values: Floats) -> None:
            by_name = [np.bincount(name, each, len(symbols)) for each in (seen, *(seen * values))]
            kept = self._sums[Key(window, size)]
            for symbol, sums in zip(symbols, np.transpose(by_name), strict=True):
                if sums[0]:
                    kept[symbol] = kept.get(symbol, 0) + sums

        keep(0, np.ones(len(mid)), np.array([quoted / mid * BPS, known.spread_bps[name]]))
        for side in (1, -1):
            if (depth := tape.depth(row, places[name], side)) is None:
                continue
            for size in self._sizes:
                shares = np.maximum(size // mid, 1)
                value, tick = value_paise(shares, mid), known.tick[name]
                spread = half_spread_paise(shares, known.spread_bps[name] / BPS * mid, tick)
                unit = impact_paise(value, known.volatility_bps[name], known.turnover[name], 1)
                walked = (quoted / 2 + mean_past_touch(shares, depth, name)) / mid * BPS
                least = (quoted / 2 + depth.walk(shares)[0] / shares) / mid * BPS
                held = shares <= depth.shares.sum(axis=0)
                measures = np.array([walked, least, held, spread / value * BPS, unit / value * BPS])
                keep(size, np.sign(depth.shares[0]), measures)


def mean_past_touch(shares: Floats, depth: Depth, names: Ints) -> Floats:
    """Walk each book, a share's mean price past the touch, with no help from the model.

    A thin book says little of its deeper levels, so they are taken to be the name's usual ones.
    """
    levels = (depth.shares > 0).sum(axis=0)

    def usual(totals: Floats, counts: Ints) -> Floats:
        return (np.bincount(names, totals) / np.maximum(np.bincount(names, counts), 1))[names]

    step = usual(depth.past_touch.max(axis=0), np.maximum(levels - 1, 0))
    level_shares = np.maximum(usual(depth.shares.sum(axis=0), levels), 1)
    paid, beyond = depth.walk(shares)
    mean: Floats = (paid + beyond * step * (1 + beyond / level_shares) / 2) / shares
    return mean


def _groups(sums: dict[str, Floats]) -> list[tuple[str, Floats]]:
    """Return means for each name or, if there are many, for fifths of them by real cost."""
    symbols = sorted(sums)
    if len(symbols) <= GROUPS:
        return [(symbol, sums[symbol][1:] / sums[symbol][0]) for symbol in symbols]
    symbols.sort(key=lambda symbol: sums[symbol][1] / sums[symbol][0])
    groups = np.array_split(np.array([sums[symbol] for symbol in symbols]), GROUPS)
    return [
        (f"fifth {place} by cost", group[:, 1:].sum(axis=0) / group[:, 0].sum())
        for place, group in enumerate(groups, start=1)
    ]
