"""A live run from outside its daemon: the status that it last wrote, and requests to it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import msgspec

from ..core.errors import InputError
from ..journal.reader import Reader, read_journal
from .live.commands import Request, queue
from .live.status import STATE_NAME, LiveStatus

ANSWER_SECONDS = 10
UNACKNOWLEDGED = "FROM all_alarms WHERE run = :run AND NOT acknowledged AND kind != 'recovered'"


@dataclass(frozen=True)
class Status:
    live: LiveStatus
    running: bool
    unacknowledged_alarms: int

    @property
    def healthy(self) -> bool:
        feed = self.live.feed
        return self.running and (feed.connected or feed.resting) and not feed.stale


def read_status(journal: Reader) -> Status | None:
    """Return None for a journal that has only replays."""
    row = journal.query(
        "SELECT json FROM live_state WHERE name = :name", name=STATE_NAME
    ).fetchone()
    if row is None:
        return None
    live = msgspec.json.decode(row[0], type=LiveStatus)
    (alarms,) = journal.query(f"SELECT count(*) {UNACKNOWLEDGED}").fetchone()
    return Status(live, live.is_running(time.time()), alarms)


def live_status(journal: Path) -> Status:
    with read_journal(journal) as reader:
        reader.require_live()
        if (status := read_status(reader)) is None:
            raise InputError("The daemon has not finished its first start. Try again in a moment.")
    return status


def send(request: Request, journal: Path) -> bool:
    """Return whether the daemon took it. If not, it stays queued for the next start."""
    status = live_status(journal)
    if request.book is not None and request.book not in status.live.books:
        books = ", ".join(status.live.books)
        raise InputError(f"The daemon has no book '{request.book}'. It has: {books}.")
    waiting = queue(journal, request)
    give_up = time.monotonic() + ANSWER_SECONDS * status.running
    while waiting.exists() and time.monotonic() < give_up:
        time.sleep(0.05)
    return not waiting.exists()


def holiday_request(journal: Path, day: date) -> Request:
    with read_journal(journal) as reader:
        later = "SELECT max(date) FROM all_market WHERE run = :run AND date >= :day"
        if past := reader.query(later, day=str(day)).fetchone()[0]:
            raise InputError(f"The journal has already closed {past}. Name a later day.")
    return Request("close_day", day=day)


def acknowledgement(journal: Path, ids: Sequence[int]) -> Request | None:
    """Return the request for these alarms or else for all, or None if none is waiting."""
    with read_journal(journal) as reader:
        waiting = [row["id"] for row in reader.query(f"SELECT id {UNACKNOWLEDGED}")]
    if unknown := set(ids) - set(waiting):
        raise InputError(f"No alarm {min(unknown)} is waiting. `costwall alarms list` shows them.")
    return Request("acknowledge", alarms=list(ids or waiting)) if waiting else None
