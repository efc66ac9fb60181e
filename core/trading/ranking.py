"""From scores to picks, and the journal's rows for every name that was ranked."""

import json
import math
from collections.abc import Collection, Iterator
from itertools import batched, filterfalse
from typing import NamedTuple

import msgspec
import numpy as np

from ..events import ForecastMade
from ..market.bars import Columns, Floats, Ints
from ..records import Outranked, RankedName, Record
from .candidates import Candidates
from .settings import BookSettings

RANKS_A_PART = 64


class Ranking(NamedTuple):
    order: Ints
    """The names that have a score, from rank 1 down."""
    picks: dict[int, int]
    """Each picked name's side, best first."""


def rank(scores: Floats, wall_bps: Floats, settings: BookSettings) -> Ranking:
    """Rank names, which must be in symbol order: the stable sort then breaks ties by symbol."""
    scored = np.flatnonzero(np.isfinite(scores))

    def best_first(side: int) -> Ints:
        merit = side * scores[scored]
        if settings.rank_by == "net":
            merit = merit * settings.bps_per_score - wall_bps[scored]
        return scored[np.argsort(-merit, kind="stable")]

    side = -1 if settings.side == "short" else 1
    order = best_first(side)
    if settings.side != "both":
        return Ranking(order, dict.fromkeys(order[: settings.top].tolist(), side))
    longs = order[: min(settings.top, (len(order) + 1) // 2)].tolist()
    falling = best_first(-1)
    shorts = falling[~np.isin(falling, longs)][: settings.top].tolist()
    # Sides alternate, so that a limit which stops the list part-way leaves the book balanced.
    turns = [(turn, name, 1) for turn, name in enumerate(longs)]
    turns += [(turn, name, -1) for turn, name in enumerate(shorts)]
    turns.sort(key=lambda pick: pick[0])
    return Ranking(order, {name: side for _, name, side in turns})


def choose(
    scores: Floats, weights: Floats | None, wall_bps: Floats, settings: BookSettings
) -> tuple[Ints, dict[int, float]]:
    """Return the ranking, and each pick's signed weight: the forecast's own, or else its side."""
    order, picks = rank(scores, wall_bps, settings)
    if weights is None:
        return order, dict(picks)
    stated = {name: w for name in order.tolist() if not math.isnan(w := weights.item(name))}
    picks = rank(np.where(np.isnan(weights), scores, np.nan), wall_bps, settings).picks
    return order, {name: weight for name, weight in stated.items() if weight} | picks


def rank_records(
    candidates: Candidates,
    forecast: ForecastMade,
    order: Ints,
    picks: dict[int, int],
    actions: dict[int, str],
) -> Iterator[Record]:
    """Each pick has a row. The other names, which may be thousands, go in bulk."""
    past, columns = candidates.past, _columns_as_json(forecast.columns, len(forecast.scores))
    key = past.time.date().isoformat(), forecast.book, candidates.number
    ranks = np.zeros(len(past.symbols), np.int64)
    ranks[order] = np.arange(1, len(order) + 1)
    figures = forecast.scores, ranks, past.wall_bps, past.last_close
    rows = list(zip(past.symbols, *(each.tolist() for each in figures), columns, strict=True))
    for name, side in picks.items():
        yield RankedName._make((*key, *rows[name][:-1], side, actions[name], columns[name]))
    for part, names in in_parts(order.tolist(), picks):
        yield Outranked(*key, part, as_json([rows[name] for name in names]))


def in_parts(order: list[int], picks: Collection[int]) -> Iterator[tuple[int, list[int]]]:
    """Split the names that were not picked by rank. SQLite is slow to index a long array."""
    for part, names in enumerate(batched(order, RANKS_A_PART, strict=False)):
        if outranked := list(filterfalse(picks.__contains__, names)):
            yield part, outranked


def as_json(values: object) -> str:
    return msgspec.json.encode(values).decode()


def _columns_as_json(columns: Columns, count: int) -> list[str | None]:
    if not columns:
        return [None] * count
    return [
        json.dumps({key: v for key, v in zip(columns, row, strict=True) if math.isfinite(v)})
        for row in zip(*(values.tolist() for values in columns.values()), strict=True)
    ]
