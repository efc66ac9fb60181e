"""An order, and the fill model: how much of it a bar fills, from what price, at what cost."""

import math
from typing import NamedTuple

from msgspec import Struct

from ..costs.wall import Depth, half_spread_paise, order_impact_paise, value_paise
from ..market.bars import BPS
from ..market.day import Offer
from ..rules.charges import Charges, Tariff
from .exits import EPSILON
from .settings import BookSettings

FILL_RULES = 1
"""Part of every book's version. Raise it whenever the same bars would give other fills."""

WALKED = "depth"
"""The spread source of a fill that the recorded book held whole, so that no model priced it."""
SLIPPAGE = "slippage"
"""The spread source of a future that is priced from its index, with no impact and no volume."""


class Liquidity(Struct, frozen=True):
    """What was estimated for a name at the decision. Its wall and its fills both use it."""

    spread_bps: float
    spread_source: str
    volatility_bps: float
    turnover: float
    tick: float

    @property
    def from_index(self) -> bool:
        return self.spread_source == SLIPPAGE


class Execution(NamedTuple):
    quantity: int
    reference: float
    spread_source: str
    value_paise: int
    spread_paise: int
    impact_paise: int
    charges: Charges


class Totals(Struct):
    """The sum of some fills on one side."""

    quantity: int = 0
    value_paise: int = 0
    spread_paise: int = 0
    impact_paise: int = 0
    charges: Charges = Charges()

    def add(self, fill: Execution) -> None:
        self.charges = self.charges.plus(fill.charges) if self.quantity else fill.charges
        self.quantity += fill.quantity
        self.value_paise += fill.value_paise
        self.spread_paise += fill.spread_paise
        self.impact_paise += fill.impact_paise

    def traded_paise(self, side: int) -> int:
        """Return the value at the prices paid, as opposed to the reference prices."""
        return self.value_paise + side * (self.spread_paise + self.impact_paise)


class Order(Struct):
    id: str
    side: int
    quantity: int
    active_from: int
    limit_price: float | None
    expires: int | None
    filled: Totals
    obstacle: str = "no_traded_bar"
    """What last kept it from filling."""

    @property
    def unfilled(self) -> int:
        return self.quantity - self.filled.quantity

    def fillable(
        self,
        offer: Offer,
        liquidity: Liquidity,
        settings: BookSettings,
        lot: int,
        volume_taken: int,
    ) -> int:
        """Return the shares that this bar can fill, given those the book has already taken."""
        if offer.start < self.active_from or offer.start >= (self.expires or math.inf):
            return 0
        furthest = offer.low if self.side > 0 else offer.high
        if self.limit_price is not None and self.side * (self.limit_price - furthest) <= EPSILON:
            self.obstacle = "no_trade_through"
            return 0
        if settings.fills == "ideal" or liquidity.from_index:
            return self.unfilled
        if offer.locked_side == self.side:
            self.obstacle = "circuit_locked"
            return 0
        self.obstacle = "volume_cap"
        allowed = math.floor(offer.volume * settings.participation + EPSILON) - volume_taken
        return max(0, min(self.unfilled, allowed // lot * lot))

    def execute(
        self,
        quantity: int,
        reference: float,
        quoted_spread: float | None,
        depth: Depth | None,
        liquidity: Liquidity,
        settings: BookSettings,
        tariff: Tariff,
    ) -> Execution:
        """Cost one fill. Impact and charges belong to the whole order: each fill pays the rise."""
        filled, value = self.filled, value_paise(quantity, reference)
        source, spread, impact = "none", 0, 0
        crosses = settings.fills == "market" and self.limit_price is None
        if crosses and liquidity.from_index:
            width = liquidity.spread_bps / BPS * reference
            source, spread = SLIPPAGE, half_spread_paise(quantity, width, liquidity.tick)
        elif crosses:
            source, width = "quote", quoted_spread or 0
            if quoted_spread is None:
                source, width = liquidity.spread_source, liquidity.spread_bps / BPS * reference
            spread = half_spread_paise(quantity, width, liquidity.tick)
            whole = filled.quantity + quantity
            if depth and whole <= depth.shares.sum():
                source = WALKED
            law = liquidity.volatility_bps, liquidity.turnover, settings.impact_coefficient
            impact = order_impact_paise(whole, filled.value_paise + value, depth, *law)
            if filled.quantity:
                paid = order_impact_paise(filled.quantity, filled.value_paise, depth, *law)
                impact = max(0, impact - paid)
        traded = filled.traded_paise(self.side) + value + self.side * (spread + impact)
        charges = bill_side(tariff, self.side, traded)
        if filled.quantity:
            charges = charges.minus(filled.charges)
        fill = Execution(quantity, reference, source, value, spread, impact, charges)
        filled.add(fill)
        return fill


def bill_side(tariff: Tariff, side: int, value_paise: int) -> Charges:
    return tariff.bill(bought=value_paise) if side > 0 else tariff.bill(sold=max(value_paise, 0))
