"""How far a day's result could move, from what is held and how those names have lately moved.

These are facts of the market. A book's own results would mislead: small gains look safe until the
rare large loss has come.
"""

import math

import numpy as np

from ..market.bars import BPS, Floats

LEAST_VOLATILITY_BPS = 50  # a name that has not moved yet is neither safe nor free to trade
# A typical NSE share stands in for the days that a short history lacks.
FEWEST_DAYS = 5
TYPICAL_VOLATILITY_BPS = 200
TYPICAL_CORRELATION = 0.25


def volatility(moves: Floats) -> Floats:
    """Return each name's daily deviation, from [day, name] returns that are NaN where unknown."""
    days = np.isfinite(moves).sum(axis=0)
    lacking = np.maximum(FEWEST_DAYS - days, 0)
    squares = np.nansum(moves**2, axis=0) + lacking * (TYPICAL_VOLATILITY_BPS / BPS) ** 2
    return np.asarray(np.maximum(np.sqrt(squares / (days + lacking)), LEAST_VOLATILITY_BPS / BPS))


def standardised(moves: Floats) -> Floats:
    """Scale each name's returns to a mean square of 1, which leaves only how names co-move."""
    moves = np.where(np.isnan(moves), 0, moves)
    scale = np.sqrt((moves**2).sum(axis=0) / max(len(moves), 1))
    return np.asarray(moves / np.where(scale > 0, scale, 1))


def deviation(swings: Floats, scores: Floats) -> float:
    """Combine each name's signed rupees of one deviation, given its `standardised` returns."""
    typical = TYPICAL_CORRELATION * swings.sum() ** 2 + (1 - TYPICAL_CORRELATION) * swings @ swings
    seen = scores @ swings
    return math.sqrt((seen @ seen + FEWEST_DAYS * typical) / (len(scores) + FEWEST_DAYS))
