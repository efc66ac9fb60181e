"""What a book wants to hold, with all that was known of each name when it decided."""

from collections.abc import Sequence

import numpy as np

from ..market.bars import Flags, Floats, Ints
from ..rules.futures import Contract
from ..table import Table, Texts, column
from ..times import FULL_SESSION_SECONDS
from .exits import EPSILON
from .settings import BARRIER_UNITS, BARRIERS, Variant

NEVER = 2**62
SLIPPAGE = "slippage"
"""The spread source of a future that is priced from its index, with no impact and no volume."""


class Terms(Table):
    """How a position is traded. It keeps them, whatever its book's settings become."""

    book: Texts = column("")
    notional: Floats = column(0.0)
    product: Texts = column("")
    broker: Texts = column("")
    margin_percent: Floats = column(100.0)
    has_ideal_fills: Flags = column(False)
    participation: Floats = column(1.0)
    impact_coefficient: Floats = column(0.0)
    entry_style: Texts = column("")
    exit_style: Texts = column("")
    rest_seconds: Ints = column(0)
    barrier_multiples: Floats = column(0.0, len(BARRIERS), len(BARRIER_UNITS))
    target_first: Flags = column(False)

    @classmethod
    def of(cls, variants: Sequence[Variant]) -> Terms:
        books = [variant.settings for variant in variants]
        return cls(
            len(books),
            book=[variant.name for variant in variants],
            notional=[book.notional for book in books],
            product=[book.traded_product for book in books],
            broker=[book.broker for book in books],
            margin_percent=[100 if book.holds_overnight else book.margin_percent for book in books],
            has_ideal_fills=[book.fills == "ideal" for book in books],
            participation=[book.participation for book in books],
            impact_coefficient=[book.impact_coefficient for book in books],
            entry_style=[book.entry for book in books],
            exit_style=[book.exit for book in books],
            rest_seconds=[book.rest_seconds for book in books],
            barrier_multiples=[book.barrier_multiples for book in books],
            target_first=[variant.target_first for variant in variants],
        )


class Liquidity(Table):
    """What was estimated for each name at the decision. Its wall and its fills both use it."""

    spread_bps: Floats = column(0.0)
    spread_source: Texts = column("")
    volatility_bps: Floats = column(0.0)
    turnover: Floats = column(0.0)
    tick: Floats = column(0.0)

    @property
    def from_index(self) -> Flags:
        return np.equal(self.spread_source, SLIPPAGE)


class Targets(Table):
    symbol: Texts = column("")
    date: Texts = column("")
    decision: Ints = column(1)
    """Which of its book's decisions on that date it comes from."""
    decided: Ints = column(0)
    side: Ints = column(0)
    weight: Floats = column(1.0)
    """The size asked for, as a multiple of the book's notional."""
    quantity: Ints = column(0)
    last_price: Floats = column(0.0)
    expected_bps: Floats = column(0.0)
    wall_bps: Floats = column(0.0)
    exit_at: Ints = column(NEVER)
    """The clock exit. Without one, a position stays until a later decision drops it."""
    barriers_bps: Floats = column(np.inf, len(BARRIERS))
    expiry: Texts = column("")
    """It and the next two describe a future's contract."""
    last_night: Texts = column("")
    stated_lot: Ints = column(0)
    terms: Terms = Terms(1)
    liquidity: Liquidity = Liquidity(1)

    @property
    def has_clock(self) -> Flags:
        return self.exit_at < NEVER

    @property
    def notional(self) -> Floats:
        return self.weight * self.terms.notional

    @property
    def lot(self) -> Ints:
        return np.maximum(self.stated_lot, 1)

    def take_contracts(self, contracts: Sequence[Contract]) -> None:
        self.expiry[:] = [str(contract.expiry) for contract in contracts]
        self.last_night[:] = [str(contract.last_night) for contract in contracts]
        self.stated_lot[:] = [contract.lot or 0 for contract in contracts]
        self.terms.margin_percent[:] = [contract.margin_percent for contract in contracts]

    def affordable(self) -> Ints:
        """Return the shares in the whole lots that each notional buys at the last price."""
        lots = np.floor(self.notional / (self.last_price * self.lot) + EPSILON)
        return lots.astype(np.int64) * self.lot

    def volatility_bps_over(self, seconds: Floats | Ints) -> Floats:
        return self.liquidity.volatility_bps * np.sqrt(seconds / FULL_SESSION_SECONDS)

    def barriers_from_terms(self, hold_seconds: Floats | Ints) -> Floats:
        """Return each barrier's distance in bps. One that is not set is infinitely far."""
        units = np.ones(len(self)), self.volatility_bps_over(hold_seconds), self.wall_bps
        away = (self.terms.barrier_multiples * np.transpose(units)[:, None]).sum(axis=2)
        return np.where(away > 0, away, np.inf)
