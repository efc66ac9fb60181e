"""Flood control: however often a fault repeats, one alert, spaced reminders and one notice."""

import math
from collections.abc import Callable

import msgspec
import structlog

from ...core.records import Alarm
from ...core.times import day_of, local
from ...journal.writer import Journal
from .outbox import Outbox

STATE_NAME = "faults"
FIRST_REMINDER_SECONDS = 1800
LONGEST_REMINDER_SECONDS = 86_400
SETTLE_SECONDS = 30  # a fault that comes back sooner than this is the same fault
QUIET_SECONDS = 600  # one that nothing can clear is over once it has not recurred for this long

log = structlog.get_logger()


class Fault(msgspec.Struct):
    kind: str
    book: str
    subject: str
    message: str
    since: float
    remind_at: float
    over_at: float | None
    announce_end: bool
    count: int = 1
    reported: int = 1
    reminders: int = 0
    acknowledged: bool = False


class Alerter:
    def __init__(
        self, journal: Journal, run: int, outbox: Outbox, now: Callable[[], float]
    ) -> None:
        self._journal, self._run, self._outbox, self._now = journal, run, outbox, now
        self._saved = (journal.read_state(STATE_NAME) or "{}").encode()
        self.faults = msgspec.json.decode(self._saved, type=dict[str, Fault])

    def begin(self, kind: str, message: str, book: str = "", subject: str = "") -> None:
        """Report a condition that lasts until `end`. Saying so again while it lasts is free."""
        fault = self.faults.get(_key(kind, book, subject))
        if fault is None or fault.over_at is not None:
            self._raise(self._alarm(kind, message, book, subject), None, journaled=False)

    def end(self, kind: str, book: str = "", subject: str = "") -> None:
        if (fault := self.faults.get(_key(kind, book, subject))) and fault.over_at is None:
            fault.over_at = self._now() + SETTLE_SECONDS

    def set(self, kind: str, message: str | None) -> None:
        if message:
            self.begin(kind, message)
        else:
            self.end(kind)

    def happened(self, kind: str, message: str) -> None:
        """Report one occurrence of a fault that may repeat."""
        self._raise(self._alarm(kind, message), self._now() + QUIET_SECONDS, journaled=False)

    def relay(self, alarm: Alarm) -> None:
        """Pass on an alarm that the engine has put in the journal."""
        stuck = _key("stuck_position", alarm.book, alarm.subject) in self.faults
        if not (alarm.kind == "not_exited" and stuck):  # that alert has already said so
            self._raise(alarm, self._now() + QUIET_SECONDS, journaled=True)

    def acknowledge(self, kind: str, book: str, subject: str) -> None:
        if fault := self.faults.get(_key(kind, book, subject)):
            fault.acknowledged = True

    def tick(self) -> None:
        """Send the reminders and notices that are due."""
        now = self._now()
        with self._journal.db.atomic():
            for key, fault in list(self.faults.items()):
                if fault.over_at is not None and now >= fault.over_at:
                    self._finish(self.faults.pop(key))
                elif now >= fault.remind_at and not fault.acknowledged:
                    self._remind(fault, now)
            self._save()

    def _alarm(self, kind: str, message: str, book: str = "", subject: str = "") -> Alarm:
        now = self._now()
        return Alarm(day_of(now).isoformat(), math.floor(now), kind, book, subject, message)

    def _raise(self, alarm: Alarm, over_at: float | None, *, journaled: bool) -> None:
        key, now = _key(alarm.kind, alarm.book, alarm.subject), self._now()
        if fault := self.faults.get(key):
            fault.count += 1
            fault.message = alarm.message
            if fault.over_at is not None:
                fault.over_at = over_at
            return
        remind_at = now + FIRST_REMINDER_SECONDS
        what = alarm.kind, alarm.book, alarm.subject, alarm.message
        self.faults[key] = Fault(*what, now, remind_at, over_at, not journaled)
        log.warning(alarm.message, alarm=alarm.kind)
        with self._journal.db.atomic():
            if not journaled:
                self._journal.add_records(self._run, [alarm])
            self._outbox.add(_title(alarm.kind), alarm.message)
            self._save()

    def _remind(self, fault: Fault, now: float) -> None:
        fault.reminders, fault.reported = fault.reminders + 1, fault.count
        spacing = FIRST_REMINDER_SECONDS * 2 ** min(fault.reminders, 10)
        fault.remind_at = now + min(spacing, LONGEST_REMINDER_SECONDS)
        self._outbox.add(f"still {_title(fault.kind)}", f"{fault.message} ({_extent(fault)})")

    def _finish(self, fault: Fault) -> None:
        if fault.announce_end:
            message = f"Recovered from {_title(fault.kind)} ({_extent(fault)})."
            log.info(message)
            self._journal.add_records(
                self._run, [self._alarm("recovered", message, "", fault.kind)]
            )
            self._outbox.add("recovered", message)
        elif fault.count > fault.reported:
            self._outbox.add(_title(fault.kind), f"{fault.message} ({_extent(fault)})")

    def _save(self) -> None:
        if (state := msgspec.json.encode(self.faults)) != self._saved:
            self._journal.write_state(STATE_NAME, state)
            self._saved = state


def _key(kind: str, book: str, subject: str) -> str:
    return f"{kind}/{book}/{subject}"


def _title(kind: str) -> str:
    return kind.replace("_", " ")


def _extent(fault: Fault) -> str:
    times = f"{fault.count:,} times " if fault.count > 1 else ""
    return f"{times}since {local(fault.since):%Y-%m-%d %H:%M} IST"
