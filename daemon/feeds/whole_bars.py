"""One connection's ticks as bars, leaving out every interval that it did not see whole."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...core.events import Discard, Event
from ...core.market.bars import Bars, Ints, SetAside
from ...core.market.tape import describe_present, misfit
from ...core.market.ticks import BarBuilder, Ticks
from ...core.rules.market import Session

GRACE_SECONDS = 1  # names are stamped up to about this far apart
SETTLE_SECONDS = 2  # for a subscription to take effect, or the day's last ticks to come in
LONGEST_SILENCE_SECONDS = 10


class WholeBars:
    """Time moves with the ticks' own stamps, so a slow network or clock cuts no bar short.

    A tick of the name after the last in `symbols` makes no bar. It only shows that data flows.
    Any other tick is in a bar that is returned or discarded, or is counted in `set_aside`.
    """

    def __init__(self, symbols: Sequence[str], seconds: int, session: Session, now: float) -> None:
        self._symbols, self._seconds, self._session = symbols, seconds, session
        self._builder = BarBuilder(len(symbols), seconds, session.open, trades_only=True)
        self._reached = math.floor(now)
        self._finished_until = self._boundary_from(self._reached) - seconds
        self._settled_milliseconds = (self._reached + SETTLE_SECONDS) * 1000
        self._heard = np.zeros(len(symbols), bool)
        self.set_aside: Counter[str] = Counter()
        self.whole_from = max(session.open, self._boundary_from(self._reached + SETTLE_SECONDS))

    def add(self, ticks: Ticks) -> list[Event]:
        """Take ticks, and return the bars that they show to be over."""
        events: list[Event] = []
        stamps = ticks.milliseconds // 1000
        latest = int(stamps.max(initial=self._reached))
        if latest - self._reached > LONGEST_SILENCE_SECONDS and self._fell_silent(stamps):
            events += self._finish(self._reached)
            self.whole_from = self._boundary_from(latest + SETTLE_SECONDS)
            events += self._finish(latest - GRACE_SECONDS)
            self._builder.forget_totals()
        self._reached = latest
        named, in_hours = ticks.names != len(self._symbols), stamps >= self._session.open
        if not (kept := named & in_hours).all():
            self.set_aside["tick_outside_hours"] += int((named & ~in_hours).sum())
            ticks = ticks.take(np.flatnonzero(kept))
        refused = self._builder.add(ticks)
        for reason, rows in refused.items():
            self.set_aside[f"tick_{reason}"] += len(rows)
        if not self._heard.all():
            # The stored snapshot that follows a subscription does not show that a name is ticking.
            # Through OpenAlgo it can bear the time of its sending.
            usable = ticks.milliseconds >= self._settled_milliseconds
            for rows in refused.values():
                usable[rows] = False
            self._heard[ticks.names[usable]] = True
        return events + self._finish(latest - GRACE_SECONDS)

    def close_by(self, now: float) -> list[Event]:
        """Return the last bars before a close, which no later tick may come to finish."""
        for _, closes in self._session.spans:
            heard_to_the_end = 0 <= closes - self._reached <= LONGEST_SILENCE_SECONDS
            if heard_to_the_end and now >= closes + SETTLE_SECONDS:
                return self._finish(self._boundary_from(closes))
        return []

    def abandon(self) -> list[Discard]:
        """Set aside the bars that were under way when the connection ended."""
        self.whole_from = self._session.close
        events = self._finish(max(self._reached, self._finished_until) + self._seconds)
        return [event for event in events if isinstance(event, Discard)]

    @property
    def listened_seconds(self) -> int:
        """How long the session's ticks have come without a break."""
        return self._reached - self.whole_from

    def silent_symbols(self) -> list[str]:
        """Return the names that have had no usable tick on this connection."""
        return [self._symbols[name] for name in np.flatnonzero(~self._heard).tolist()]

    def _fell_silent(self, stamps: Ints) -> bool:
        moments = np.union1d(stamps[stamps > self._reached], [self._reached])
        return any(
            np.diff(moments.clip(*span)).max() > LONGEST_SILENCE_SECONDS
            for span in self._session.spans
        )

    def _finish(self, until: int) -> list[Event]:
        if until < self._finished_until + self._seconds:
            return []
        self._finished_until = self._boundary_from(until + 1) - self._seconds
        whole: list[Bars] = []
        set_aside: list[SetAside] = []
        for bars in self._builder.finish(until).intervals(self._symbols):
            if misfit(bars, self._session):
                self.set_aside["tick_outside_hours"] += int(bars.columns["n_ticks"].sum())
            elif bars.start >= self.whole_from:
                whole.append(bars)
            else:
                set_aside += describe_present("partly_seen", bars)
        return [*whole, Discard(self._session.day, tuple(set_aside))] if set_aside else [*whole]

    def _boundary_from(self, time: int) -> int:
        return time + (self._session.open - time) % self._seconds
