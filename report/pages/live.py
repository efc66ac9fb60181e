"""The live page: the daemon, its feed, and the latest day's picks, positions and alarms."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from ...daemon.control import Status, read_status
from ...evaluation.verdict import Verdict, verdicts
from ...evaluation.wording import plural
from ...journal.reader import Reader
from .render import render_page

ALARMS_SHOWN = 20
DAY = "run = :run AND date = :date AND book = :book"


@dataclass(frozen=True)
class BookToday:
    verdict: Verdict
    decision: sqlite3.Row | None
    picks: list[sqlite3.Row]
    columns: list[dict[str, float | None]]
    """Each pick's extra numbers, from its strategy."""


def live_page(journal: Reader, home: Path) -> str:
    status = read_status(journal)
    (decided,) = journal.query("SELECT max(date) FROM log_decisions WHERE run = :run").fetchone()
    day = (status and status.live.day) or decided
    alarms = "SELECT * FROM all_alarms WHERE run = :run ORDER BY id DESC LIMIT :most"
    return render_page(
        "live.html",
        ["live.js"],
        served=True,
        status=status,
        state=state_of(status),
        day=day,
        books=[_book_today(journal, verdict, day) for verdict in verdicts(journal, home)],
        alarms=journal.query(alarms, most=ALARMS_SHOWN).fetchall(),
    )


def state_of(status: Status | None) -> str:
    if status is None:
        return "No daemon has run on this journal"
    if not status.running:
        return "The daemon has stopped" if status.live.stopped else "The daemon is not answering"
    if not (status.live.feed.connected or status.live.feed.resting):
        return "The feed is not connected"
    if status.live.feed.stale:
        return "The feed is stale"
    faults = len(status.live.faults)
    return f"Running, with {plural(faults, 'fault')}" if faults else "Running, and all is well"


def _book_today(journal: Reader, verdict: Verdict, day: str | None) -> BookToday:
    def rows(sql: str) -> sqlite3.Cursor:
        return journal.query(sql, date=day, book=verdict.book)

    picks = rows(
        f"""SELECT picks.*, net, exit_reason, cause FROM all_forecasts AS picks
        LEFT JOIN all_trades USING (run, date, book, symbol)
        LEFT JOIN (SELECT symbol, reason AS cause FROM all_skipped WHERE {DAY}) USING (symbol)
        WHERE {DAY} AND picks.side IS NOT NULL ORDER BY rank"""
    ).fetchall()
    decision = rows(f"SELECT status, cause FROM log_decisions WHERE {DAY}").fetchone()
    columns = [json.loads(pick["columns"] or "{}") for pick in picks]
    return BookToday(verdict, decision, picks, columns)
