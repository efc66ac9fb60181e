"""The ledger of trials: every version that was ever tried, across journals, kept or not.

The best of many worthless trials looks good, so results on past days are judged against its count.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError

LEDGER_NAME = "trials.sqlite"
APPLICATION_ID = int.from_bytes(b"cwtr")
FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 60

SCHEMA = """
    CREATE TABLE trials (
        number INTEGER PRIMARY KEY,
        version TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        daily_sharpe REAL,
        days INTEGER,
        status TEXT NOT NULL
    ) STRICT"""

RECORD = """
    INSERT INTO trials (version, kind, name, daily_sharpe, days, status) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (version) DO UPDATE SET
        daily_sharpe = iif(excluded.days >= coalesce(days, 0), excluded.daily_sharpe, daily_sharpe),
        days = iif(excluded.days >= coalesce(days, 0), excluded.days, days),
        status = coalesce(nullif(excluded.status, ''), status)
    RETURNING number"""


class Trial(NamedTuple):
    version: str
    kind: str
    """How it was first tried: "replay", "sweep", "train" and so on."""
    name: str
    daily_sharpe: float | None = None
    days: int | None = None
    status: str = ""


def record_trials(home: Path, trials: Iterable[Trial]) -> list[int]:
    """Return each trial's number, from 1.

    A version that is tried again keeps its number, its latest status and its longest result.
    """
    path = home / LEDGER_NAME
    with _connect(path) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        if not _has_table(ledger, path):
            ledger.execute(SCHEMA)
            ledger.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            ledger.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        numbers = [ledger.execute(RECORD, trial).fetchall()[0][0] for trial in trials]
        ledger.execute("COMMIT")
    return numbers


def read_trials(home: Path) -> list[Trial]:
    """Return every trial, in the order of their numbers."""
    path = home / LEDGER_NAME
    if not path.exists():
        return []
    with _connect(path) as ledger:
        ledger.execute("BEGIN")
        if not _has_table(ledger, path):
            return []
        rows = ledger.execute(f"SELECT {', '.join(Trial._fields)} FROM trials ORDER BY number")
        return list(map(Trial._make, rows))


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, LOCK_WAIT_SECONDS, isolation_level=None)) as ledger:
            yield ledger
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the ledger of trials, {path}: {error}. Restore it from a backup, or set "
            "COSTWALL_HOME to a writable folder with free space."
        ) from None


def _has_table(ledger: sqlite3.Connection, path: Path) -> bool:
    if not ledger.execute("SELECT 1 FROM sqlite_schema").fetchall():
        return False
    if ledger.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a ledger of trials. Move it away.")
    if ledger.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer costwall. Upgrade costwall.")
    return True
