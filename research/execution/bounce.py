"""How much of a move is only the price bouncing between the bid and the ask."""

import numpy as np

from ...core.market.bars import BPS
from ...core.records import Outcome
from ...core.trading.trade import ENTRY_LIFE_SECONDS
from ...evaluation.means import mean_of
from ..results import Cell, Table
from .figures import (
    cell,
    cells,
    span,
)
from .rerun import Rerun
from .subject import FinishedDay

STARTS = ("the last price that the forecast saw", "the entry's reference, as costwall counts it")


class Bounce:
    def __init__(self) -> None:
        self._days: list[list[float]] = []

    def add_day(self, day: FinishedDay, rerun: Rerun) -> None:
        moves = {(r.book, r.symbol): r.move_bps for r in day.records if type(r) is Outcome}
        picks = []
        for plan in day.plans:
            if (move_bps := moves.get((plan.book, plan.symbol))) is None:
                continue
            starts = rerun.bar_starts(plan.decided, plan.decided + ENTRY_LIFE_SECONDS)
            offers = (rerun.offer(plan.symbol, start) for start in starts)
            if not (offer := next(filter(None, offers), None)):
                continue
            mid, spread_bps = (offer.high + offer.low) / 2, plan.liquidity.spread_bps
            if offer.quoted_spread is not None:
                mid, spread_bps = offer.reference, offer.quoted_spread / offer.reference * BPS
            exit_price = offer.reference * (1 + move_bps / BPS)
            gains = [
                plan.side * (price / start - 1) * BPS
                for start in (plan.last_price, offer.reference)
                for price in (exit_price, mid)
            ]
            picks.append([1, spread_bps / 2, *gains])
        if picks:
            self._days.append(np.sum(picks, axis=0).tolist())

    def table(self) -> Table:
        counts, half_spreads, *gains = np.reshape(self._days, (-1, 2 + 2 * len(STARTS))).T
        most = mean_of(half_spreads, counts).value
        rows: list[list[Cell]] = []
        for start, to_exit, to_mid in zip(STARTS, gains[::2], gains[1::2], strict=True):
            gross = mean_of(to_exit, counts)
            bounce = mean_of(to_mid, counts)
            middle, low, high = np.clip([bounce.value, bounce.low, bounce.high], -most, most)
            share = np.clip(100 * middle / gross.value, 0, 100) if gross.low > 0 else np.nan
            rows.append([start, *cells(gross), cell(middle), span(low, high), cell(share)])
        return Table(
            "Bid-ask bounce in the picks' move to the clock exit",
            ["measured from", "gross bps", "95%", "bounce bps", "95%", "share of gross %"],
            rows,
            "Bounce is the gain from that price to the mid, and at most half the spread. Without "
            "quotes the mid is the middle of the entry bar, so a quick real move counts too. The "
            "share is given only for a gross that is above zero beyond chance.",
        )
