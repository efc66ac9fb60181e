"""What a book really held through a day, as against what it set out to hold."""

import math
from typing import NamedTuple

import numpy as np

from ..market.bars import BPS, RUPEE, Flags, Floats, Ints
from ..table import Table, Texts, column
from .positions import COSTS, Positions


class Holdings(Table):
    """Positions through a night or through a session."""

    symbol: Texts = column("")
    value: Floats = column(0.0)
    """Signed rupees at the last close."""
    weight: Floats = column(0.0)
    """The signed multiple of the book's notional that it stands for."""
    notional: Floats = column(0.0)
    volatility_bps: Floats = column(0.0)
    has_barriers: Flags = column(False)

    @property
    def paise(self) -> int:
        return round(math.fsum(np.abs(self.value)) * RUPEE)

    @property
    def risk(self) -> float:
        """A day's deviation in rupees if these all move together, as volatile as at entry."""
        return float(np.abs(self.value) @ self.volatility_bps) / BPS


class Held(NamedTuple):
    night: Holdings
    session: Holdings


class Opening:
    """A book's positions as they stood before the open."""

    def __init__(self, positions: Positions, rows: Ints) -> None:
        self.rows = rows
        self.weight, self.mark = positions.weight[rows], positions.mark[rows]
        self.wanted, self.held = positions.wanted[rows], positions.held[rows]
        self.entered = positions.entered[rows]
        self.paid_paise = paid_paise(positions, rows)

    def shares_today(self, positions: Positions) -> Ints:
        """Leave out an unfilled entry, and count an unfilled exit. Call before orders end."""
        shares = np.minimum(self.wanted, self.held + positions.entered[self.rows] - self.entered)
        return np.maximum(shares, self.held * positions.is_reducing[self.rows])

    def holdings(self, positions: Positions, shares: Ints) -> Holdings:
        some = shares > 0
        rows, shares, wanted = self.rows[some], shares[some], self.wanted[some]
        side, filled = positions.side[rows], shares / np.where(wanted > 0, wanted, shares)
        return Holdings(
            len(rows),
            symbol=positions.symbol[rows],
            value=side * shares * self.mark[some],
            weight=side * self.weight[some] * filled,
            notional=positions.terms.notional[rows],
            volatility_bps=positions.liquidity.volatility_bps[rows],
            has_barriers=positions.has_barriers[rows],
        )


def paid_paise(positions: Positions, rows: Ints) -> int:
    return int(positions.entries[rows, COSTS].sum() + positions.exits[rows, COSTS].sum())
