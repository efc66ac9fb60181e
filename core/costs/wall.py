"""Spread and impact in paise, and the cost wall that the same formulas predict.

Each function takes numbers or arrays of them.
"""

from typing import Any, NamedTuple

import numpy as np

from ..market.bars import BPS, RUPEE, Floats
from ..rules.charges import Paise, Tariff

Numbers = Any  # a number, or an array of them

PLAUSIBLE_IMPACT_COEFFICIENTS = (0.5, 1.0)


class Depth(NamedTuple):
    """One side of the order book. Levels run along the first axis, and an empty one is zeros."""

    past_touch: Floats
    """How much worse than the best quote each level's price is, in rupees."""
    shares: Floats

    def walk(self, quantity: Numbers) -> tuple[Numbers, Numbers]:
        """Return the rupees paid past the touch, and the shares that the book could not hold.

        Those shares are counted at its last price.
        """
        ahead = self.shares.cumsum(axis=0) - self.shares
        taken = np.clip(quantity - ahead, 0, self.shares)
        beyond = quantity - taken.sum(axis=0)
        return (taken * self.past_touch).sum(axis=0) + beyond * self.past_touch.max(axis=0), beyond


def value_paise(quantity: Numbers, price: Numbers) -> Paise:
    return _rounded(quantity * price * RUPEE)


def half_spread_paise(quantity: Numbers, spread: Numbers, tick: Numbers) -> Paise:
    """Charge half of `spread`, in rupees a share, and never under half a tick."""
    return np.ceil(quantity * np.maximum(spread, tick) / 2 * RUPEE - 1e-4).astype(np.int64)


def impact_paise(value: Paise, volatility_bps: Numbers, turnover: Numbers, scale: Numbers) -> Paise:
    """The square-root law: scale x daily volatility x sqrt(order / daily turnover)."""
    share = scale * volatility_bps / BPS * np.sqrt(value / RUPEE / turnover)
    return _rounded(value * share)


def order_impact_paise(
    quantity: Numbers,
    value: Paise,
    depth: Depth | None,
    volatility_bps: Numbers,
    turnover: Numbers,
    scale: Numbers,
) -> Paise:
    """Walk the book. Shares that it cannot hold pay its last price, and the law on top."""
    if depth is None:
        return impact_paise(value, volatility_bps, turnover, scale)
    walked, beyond = depth.walk(quantity)
    modelled = impact_paise(value * (beyond / quantity), volatility_bps, turnover, scale)
    return _rounded(walked * RUPEE) + modelled


def wall_bps(value: Paise, buying: Paise, selling: Paise, tariff: Tariff, fees: Paise) -> Floats:
    """Cost a round trip at an unchanged price, given each side's spread and impact."""
    buy, sell = tariff.bill(bought=value + buying), tariff.bill(sold=np.maximum(value - selling, 0))
    wall: Floats = (buying + selling + sum(buy) + sum(sell) + fees) / np.maximum(value, 1) * BPS
    return wall


def _rounded(paise: Numbers) -> Paise:
    return np.rint(paise).astype(np.int64)
