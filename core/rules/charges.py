"""Brokerage, taxes and fees, in integer paise.

The arithmetic takes an integer or an array of them, so the formula that predicts every name's
cost wall is the one that charges a fill.
"""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from ..market.bars import RUPEE
from .tables import Brokerage, Gst, Levy

Paise = Any  # an int, or an array of int64
RATE_SCALE = 10**9  # rates are whole parts per billion, so no float rounds a half the wrong way


class Charges(NamedTuple):
    brokerage: Paise = 0
    stt: Paise = 0
    exchange: Paise = 0
    sebi: Paise = 0
    stamp: Paise = 0
    gst: Paise = 0
    other: Paise = 0


def _half_up(scaled: Paise, unit: int = 1) -> Paise:
    return (scaled + RATE_SCALE * unit // 2) // (RATE_SCALE * unit) * unit


def _percent(percent: Decimal) -> int:
    return int(percent * RATE_SCALE / 100)


@dataclass(frozen=True)
class Tariff:
    """What one broker's client pays for one product on one day."""

    brokerage_rate: int
    least_paise: int
    most_paise: int
    depository_paise: int
    levy_rates: dict[str, tuple[int, int]]
    gst_rate: int
    gst_on_sebi_fee: bool

    @classmethod
    def from_rows(cls, plan: Brokerage, levies: list[Levy], gst: Gst) -> Tariff:
        per_crore = RATE_SCALE // 10**7
        return cls(
            brokerage_rate=_percent(plan.percent),
            least_paise=int(plan.least * RUPEE),
            most_paise=np.iinfo(np.int64).max if plan.most is None else int(plan.most * RUPEE),
            depository_paise=int(plan.depository * RUPEE),
            levy_rates={
                row.line: (int(row.buy_per_crore * per_crore), int(row.sell_per_crore * per_crore))
                for row in levies
            },
            gst_rate=_percent(gst.percent),
            gst_on_sebi_fee=gst.on_sebi_fee,
        )

    def bill(self, bought: Paise = 0, sold: Paise = 0) -> Charges:
        """Charge a buy order, a sell order, or one of each on a single bill."""
        scaled = {
            line: bought * buy_rate + sold * sell_rate
            for line, (buy_rate, sell_rate) in self.levy_rates.items()
        }
        brokerage = self._brokerage(bought) + self._brokerage(sold)
        exchange, sebi = _half_up(scaled["exchange"]), _half_up(scaled["sebi"])
        taxable = brokerage + exchange + sebi * self.gst_on_sebi_fee
        return Charges(
            brokerage=brokerage,
            stt=_half_up(scaled["stt"], RUPEE),
            exchange=exchange,
            sebi=sebi,
            stamp=_half_up(scaled["stamp"], RUPEE),
            gst=_half_up(taxable * self.gst_rate),
            other=self.with_gst(self.depository_paise) * (sold > 0),
        )

    def with_gst(self, fee_paise: int) -> int:
        return fee_paise + int(_half_up(fee_paise * self.gst_rate))

    def _brokerage(self, value: Paise) -> Paise:
        capped = np.minimum(_half_up(value * self.brokerage_rate), self.most_paise)
        return np.maximum(capped, self.least_paise) * (value > 0)
