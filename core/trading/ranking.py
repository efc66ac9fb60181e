"""From scores to picks, and afterwards from picks to a grade."""

import math
from typing import NamedTuple

import numpy as np

from ..market.bars import Floats, Ints
from .settings import BookSettings


class Ranking(NamedTuple):
    order: Ints
    """The names that have a score, from rank 1 down."""
    picks: dict[int, int]
    """Each picked name's side, best first."""


class Grade(NamedTuple):
    signal: float | None = None
    ic: float | None = None
    top_move_bps: float | None = None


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


def grade(scores: Floats, picks: dict[int, int], moves_bps: Floats) -> Grade:
    if not picks:
        return Grade()
    names, sides = list(picks), np.array(list(picks.values()))
    top_moves = (sides * moves_bps[names])[np.isfinite(moves_bps[names])]
    return Grade(
        signal=float(np.mean(sides * scores[names])),
        ic=rank_correlation(scores, moves_bps),
        top_move_bps=float(top_moves.mean()) if len(top_moves) else None,
    )


def calibration(low: Floats, high: Floats, moves_bps: Floats) -> dict[str, float]:
    """Grade 90% intervals. A count of a few misses says little, so their error is measured too."""
    known = np.isfinite([low, high, moves_bps]).all(axis=0) & (low < high)
    errors = np.abs(2 * moves_bps[known] - low[known] - high[known]) / (high[known] - low[known])
    if not len(errors):
        return {}
    return {"fan_covered": float((errors <= 1).mean()), "fan_error": float(errors.mean())}


def rank_correlation(first: Floats, second: Floats) -> float | None:
    """Spearman's correlation over the pairs that are known. SciPy's takes 0.5 s to import."""
    known = np.isfinite(first) & np.isfinite(second)
    ranks = [_average_ranks(values[known]) for values in (first, second)]
    if known.sum() < 3 or min(np.ptp(values) for values in ranks) == 0:
        return None
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1])


def _average_ranks(values: Floats) -> Floats:
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - (counts - 1) / 2)[groups]
    return ranks
