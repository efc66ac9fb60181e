"""How much of a move is only the price bouncing between the bid and the ask."""

import numpy as np

from ...core.market.bars import BPS
from ...core.records import Outcome
from ...core.trading.orders import ENTRY_LIFE_SECONDS
from ...core.trading.targets import Targets
from ...evaluation.means import mean_of
from ..results import Cell, Sheet
from .figures import cell, cells, span
from .subject import FinishedDay

STARTS = ("the last price that the forecast saw", "the entry's reference, as costwall counts it")


class Bounce:
    def __init__(self) -> None:
        self._days: list[list[float]] = []

    def add_day(self, day: FinishedDay) -> None:
        moves = {(r.book, r.symbol): r.move_bps for r in day.records if type(r) is Outcome}
        picks = day.picks[np.array([key in moves for key in _keys(day.picks)], np.bool_)]
        if not (len(picks) and (tape := day.market.tape)):
            return
        names, decided = day.market.locate(picks.symbol), picks.decided
        rows, _ = tape.first_traded(names, decided, decided + ENTRY_LIFE_SECONDS)
        quoted, spread = tape.quotes(rows, names)
        open_, high, low = (tape.columns[key][rows, names] for key in ("open", "high", "low"))
        reference = np.where(quoted > 0, quoted, open_)
        mid = np.where(quoted > 0, quoted, (high + low) / 2)
        spread_bps = np.where(quoted > 0, spread / quoted * BPS, picks.liquidity.spread_bps)
        exit_price = reference * (1 + np.array([moves[key] for key in _keys(picks)]) / BPS)
        gains = [
            picks.side @ (price / start - 1) * BPS
            for start in (picks.last_price, reference)
            for price in (exit_price, mid)
        ]
        self._days.append([len(picks), spread_bps.sum() / 2, *gains])

    def table(self) -> Sheet:
        counts, half_spreads, *gains = np.reshape(self._days, (-1, 2 + 2 * len(STARTS))).T
        most = mean_of(half_spreads, counts).value
        rows: list[list[Cell]] = []
        for start, to_exit, to_mid in zip(STARTS, gains[::2], gains[1::2], strict=True):
            gross = mean_of(to_exit, counts)
            bounce = mean_of(to_mid, counts)
            middle, low, high = np.clip([bounce.value, bounce.low, bounce.high], -most, most)
            share = np.clip(100 * middle / gross.value, 0, 100) if gross.low > 0 else np.nan
            rows.append([start, *cells(gross), cell(middle), span(low, high), cell(share)])
        return Sheet(
            "Bid-ask bounce in the picks' move to the clock exit",
            ["measured from", "gross bps", "95%", "bounce bps", "95%", "share of gross %"],
            rows,
            "Bounce is the gain from that price to the mid, and at most half the spread. Without "
            "quotes the mid is the middle of the entry bar, so a quick real move counts too. The "
            "share is given only for a gross that is above zero beyond chance.",
        )


def _keys(picks: Targets) -> list[tuple[str, str]]:
    return list(zip(picks.terms.book, picks.symbol, strict=True))
