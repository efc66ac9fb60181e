"""Fill the intervals that the live feed missed today from the broker's history.

The bars are for later decisions to look back on. Each is held back until it can fire no job, fill
no order and reach no stop, so an outage costs what it would have cost a real trader.
"""

import asyncio
from collections.abc import Iterator, Sequence

import numpy as np
import structlog

from ...core.events import Discard
from ...core.market.bars import REQUIRED_COLUMNS, Bars, Flags, Ints
from ...core.market.ticks import TickBars
from ...core.rules.market import Session
from .candles import Archive, Candles
from .history import History
from .intake import FeedDown, Intake, LoginNeeded
from .link import Refused

LOOK_SECONDS = 5
SETTLE_SECONDS = 15  # a broker goes on building a candle for some moments after it ends
RETRY_SECONDS = 120
MAX_TRIES = 3
NAMES_PER_DELIVERY = 25

log = structlog.get_logger()


class OutageFiller:
    def __init__(self, archive: Archive, intake: Intake, session: Session, seconds: int) -> None:
        self._archive, self._intake = archive, intake
        self._session, self._seconds = session, seconds
        self._history = History(archive, intake.engine.rules, seconds)
        starts = np.arange(session.open, session.close, seconds)
        self._trading = np.any([(a < starts + seconds) & (starts < b) for a, b in session.spans], 0)
        self._starts: Ints = starts
        self._asked: dict[str, tuple[int, int, float]] = {}
        """For each name: the last bar that was asked for, how many times, and when."""

    async def run(self, symbols: Sequence[str]) -> None:
        while self._seconds in self._archive.days_per_request:
            await asyncio.sleep(LOOK_SECONDS)
            try:
                await self._fill(symbols)
            except LoginNeeded as failure:
                self._report(failure)
                await asyncio.sleep(RETRY_SECONDS)

    async def _fill(self, symbols: Sequence[str]) -> None:
        if not len(missed := self._missed_intervals()):
            return
        found: dict[str, Candles] = {}
        try:
            for symbol in symbols:
                if len(wanted := self._wanted(symbol, missed)):
                    found |= await self._ask(symbol, wanted)
                if len(found) == NAMES_PER_DELIVERY:
                    await self._deliver(found)
        except LoginNeeded:
            await self._deliver(found)
            raise
        await self._deliver(found)

    def _missed_intervals(self) -> Ints:
        """Only a live bar counts its ticks, so the tape shows an outage even after a restart."""
        session = self._intake.engine.session
        if not session or session.day != self._session.day:
            return self._starts[:0]
        over = self._starts + self._seconds + SETTLE_SECONDS <= self._intake.now()
        missed: Flags = self._trading & over
        if tape := self._intake.engine.tape:
            if (tape.seconds, tape.row_count) != (self._seconds, len(missed)):
                return self._starts[:0]
            if "n_ticks" in tape.columns:
                missed &= np.isnan(tape.columns["n_ticks"]).all(axis=1)
        return self._starts[missed]

    def _wanted(self, symbol: str, missed: Ints) -> Ints:
        if (tape := self._intake.engine.tape) and symbol in tape.positions:
            rows = (missed - self._session.open) // self._seconds
            missed = missed[np.isnan(tape.columns["close"][rows, tape.positions[symbol]])]
        missed = missed[missed + self._seconds <= self._intake.history_until(symbol)]
        last, tries, when = self._asked.get(symbol, (0, 0, 0))
        # An empty reply may be a name that did not trade, or a broker that is behind.
        worth_repeating = tries < MAX_TRIES and self._intake.now() >= when + RETRY_SECONDS
        return missed if worth_repeating or missed.max(initial=0) > last else missed[:0]

    async def _ask(self, symbol: str, wanted: Ints) -> dict[str, Candles]:
        day = self._session.day
        last, tries, _ = self._asked.get(symbol, (0, 0, 0))
        tries = tries + 1 if wanted[-1] <= last else 1
        self._asked[symbol] = max(last, int(wanted[-1])), tries, self._intake.now()
        try:
            candles, set_aside = await self._history.bars(symbol, day, day, self._intake.now())
        except (Refused, FeedDown) as failure:
            self._report(failure)
            return {}
        # The reply is the whole day's, and only the part that was wanted is a loss.
        begins, ends = wanted[0], wanted[-1] + self._seconds
        if lost := [each for each in set_aside if begins <= (each.start or begins) < ends]:
            await self._intake.count([Discard(day, tuple(lost))])
        return {symbol: candles.take(np.isin(candles.starts, wanted))}

    async def _deliver(self, found: dict[str, Candles]) -> None:
        if count := sum(len(candles.starts) for candles in found.values()):
            await self._intake.deliver_history(_intervals(found, self._seconds))
            log.info("filled an outage from history", names=len(found), bars=count)
        found.clear()

    def _report(self, failure: Exception) -> None:
        cause = str(failure).rstrip(".")
        message = f"Bars that the feed missed could not be had from its history: {cause}."
        self._intake.alerter.happened("outage_not_filled", message)


def _intervals(found: dict[str, Candles], seconds: int) -> Iterator[Bars]:
    parts = list(found.values())
    names = np.repeat(np.arange(len(parts)), [len(part.starts) for part in parts])
    starts = np.concatenate([part.starts for part in parts])
    order = np.lexsort((names, starts))
    columns = {c: np.concatenate([p.columns[c] for p in parts])[order] for c in REQUIRED_COLUMNS}
    return TickBars(seconds, names[order], starts[order], columns).intervals(list(found))
