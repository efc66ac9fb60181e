"""What leaving at the best price of the hold would make, beside entries that know nothing.

Noise alone gives a large best price, so only the gap between the two says anything of a forecast.
"""

import numpy as np

from ...core.market.bars import BPS, Floats, Ints
from ...core.market.day import DecisionSnapshot
from ...core.market.tape import Tape
from ...core.trading.orders import ENTRY_LIFE_SECONDS
from ...evaluation.means import Mean, mean_of
from ..results import Sheet
from .figures import cell, cells
from .subject import FinishedDay

NEAREST_NAMES = 3
ENTRIES = ("the book's picks", "random names, as volatile", "the same names, side by a coin")


class PerfectExits:
    def __init__(self) -> None:
        self._days: list[Floats] = []
        """Each is [entries, side of the coin, pick]: the best move less the wall, in bps."""
        self._random = np.random.default_rng(0)

    def add_day(self, day: FinishedDay) -> None:
        if not day.snapshot or not (tape := day.market.tape):
            return
        hold, walls = (day.picks.decided.item(0), day.picks.exit_at), day.picks.wall_bps
        picks, side = day.market.locate(day.picks.symbol), day.picks.side
        rise, fall = _best_moves_bps(tape, picks, *hold)
        matched = np.full(len(picks), np.nan)

        volatility = np.full(len(tape.symbols), np.nan)
        volatility[tape.locate(day.snapshot.today.symbols)] = _volatility(day.snapshot)
        others = np.setdiff1d(np.flatnonzero(volatility > 0), picks)
        if len(others):
            gaps = np.abs(volatility[others] - volatility[picks, None])
            draws = self._random.integers(min(NEAREST_NAMES, len(others)), size=len(picks))
            drawn = others[gaps.argsort(axis=1)[np.arange(len(picks)), draws]]
            # The wildest picks have no equal, so what the match lacks is made up by scaling.
            scale = volatility[picks] / volatility[drawn]
            matched = scale * np.where(side > 0, *_best_moves_bps(tape, drawn, *hold))
        picked = np.where(side > 0, rise, fall)
        self._days.append(np.array([[picked] * 2, [matched] * 2, [rise, fall]]) - walls)

    def mean(self, entries: int, less: int | None = None) -> Mean:
        return self._mean([d[entries] - (0 if less is None else d[less]) for d in self._days])

    def conclusion(self) -> str:
        return (
            f"A perfect exit would net {self.mean(0).value:+.1f} bps, and "
            f"{self.mean(2).value:+.1f} if a coin chose each side."
        )

    def table(self) -> Sheet:
        rows = []
        for entries, label in enumerate(ENTRIES):
            cleared = self._mean([np.heaviside(day[entries], 0) for day in self._days]).value
            lead = cells(self.mean(0, less=entries)) if entries else [None, None]
            rows.append([label, cell(100 * cleared), *cells(self.mean(entries)), *lead])
        return Sheet(
            "A perfect exit, which no one can trade",
            ["entries", "ever cleared the wall %", "net bps", "95%", "picks' lead bps", "95%"],
            rows,
            "The best price of each hold, less the pick's wall, on all days. Random names are "
            "matched on their volatility as known at the decision. The coin matches it "
            "exactly, so only a lead over the coin shows that the picks knew the direction.",
        )

    @staticmethod
    def _mean(days: list[Floats]) -> Mean:
        counts = np.array([np.isfinite(day).sum() for day in days], float)
        return mean_of(np.array([np.nansum(day) for day in days]), counts)


def _volatility(snapshot: DecisionSnapshot) -> Floats:
    """Blend the day's ranges so far with the name's usual volatility. Only ratios are used."""
    ranges = np.log(snapshot.bars["high"] / snapshot.bars["low"])
    today: Floats = np.sqrt(np.nansum(ranges**2, axis=0))
    return np.sqrt(today * snapshot.estimates.volatility_bps)


def _best_moves_bps(
    tape: Tape, names: Ints, decided: int, exits_due: Ints
) -> tuple[Floats, Floats]:
    """Return the furthest rise and the furthest fall from the entry, while the hold lasted."""
    entry = tape.first_references(names, decided, decided + ENTRY_LIFE_SECONDS)
    rows = np.arange(tape.row_at_or_after(decided), tape.row_at_or_after(int(exits_due.max())))
    bars = rows[:, None], names
    starts = tape.session.open + tape.seconds * rows[:, None]
    held = (tape.columns["volume"][bars] > 0) & (starts < exits_due)
    high = tape.columns["high"][bars].max(axis=0, where=held, initial=0)
    low = tape.columns["low"][bars].min(axis=0, where=held, initial=np.inf)
    return np.maximum(high / entry - 1, 0) * BPS, np.maximum(1 - low / entry, 0) * BPS
