"""The ledger of trials: everything that ever traded, across journals, kept or not."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..journal.format import LEDGER_NAME, back_up
from .finding import Answer, Finding
from .series import DAY, DailySeries
from .trials import Trial, Trials

APPLICATION_ID = int.from_bytes(b"cwtr")
FORMAT_VERSION = 2
LOCK_WAIT_SECONDS = 60

# Format 1 had the first seven columns, and one version in each row.
SCHEMA = """
    CREATE TABLE trials (
        number INTEGER PRIMARY KEY,
        versions TEXT NOT NULL,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        daily_sharpe REAL,
        days INTEGER,
        status TEXT NOT NULL,
        wealth REAL NOT NULL,
        last_date TEXT,
        worst_day_bps REAL,
        is_estimated INTEGER,
        series BLOB
    ) STRICT"""


class Judged(NamedTuple):
    number: int
    answer: Answer


def record_trials(home: Path, new: Iterable[Trial]) -> list[int]:
    """Return each trial's number, as `Trials.add` does."""
    path = home / LEDGER_NAME
    with _connect(path) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        version, trials = _read(ledger, path)
        numbers = list(map(trials.add, new))
        changed = set(filter(None, numbers))
        if version < FORMAT_VERSION:
            if version:
                with _connect(path) as committed:
                    back_up(committed, path.with_name(f"{path.name}.format-{version}.bak"))
            ledger.execute("DROP TABLE IF EXISTS trials")
            ledger.execute(SCHEMA)
            ledger.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            ledger.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            changed = set(trials.numbered)
        rows = (_row(number, trials.numbered[number]) for number in changed)
        ledger.executemany(f"INSERT OR REPLACE INTO trials VALUES (?{', ?' * 11})", rows)
        ledger.execute("COMMIT")
    return numbers


def record_and_judge(home: Path, new: Mapping[str, Trial]) -> dict[str, Judged]:
    """Enter a study's variants, and give each the verdict that a replay of it would now get."""
    numbers, trials = record_trials(home, new.values()), read_trials(home)
    return {
        label: Judged(number, Finding.among(trials, number, trial.series).answer)
        if trial.series
        else Judged(number, "unproven")
        for (label, trial), number in zip(new.items(), numbers, strict=True)
    }


def read_trials(home: Path) -> Trials:
    path = home / LEDGER_NAME
    if not path.exists():
        return Trials({})
    with _connect(path) as ledger:
        ledger.execute("BEGIN")
        return _read(ledger, path)[1]


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(
            sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
        ) as ledger:
            yield ledger
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the ledger of trials, {path}: {error}. Restore it from a backup, or set "
            "COSTWALL_HOME to a writable folder with free space."
        ) from None


def _read(ledger: sqlite3.Connection, path: Path) -> tuple[int, Trials]:
    """Return the ledger's format, which is 0 while it is empty, and its trials."""
    if not ledger.execute("SELECT 1 FROM sqlite_schema").fetchall():
        return 0, Trials({})
    if ledger.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a ledger of trials. Move it away.")
    if (version := ledger.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer costwall. Upgrade costwall.")
    rows = ledger.execute("SELECT * FROM trials ORDER BY number")
    return version, Trials({row[0]: _trial(row) for row in rows})


def _trial(row: tuple[Any, ...]) -> Trial:
    _, versions, kind, name, sharpe, days, status = row[:7]
    wealth, *terms, blob = row[7:] or (0, None)
    series = DailySeries(np.frombuffer(blob, DAY), *terms) if blob else None
    return Trial(tuple(versions.split("\n")), kind, name, sharpe, days, status, series, wealth)


def _row(number: int, trial: Trial) -> tuple[Any, ...]:
    kept: tuple[Any, ...] = (None,) * 4
    if series := trial.series:
        kept = series.last_date, series.worst_day_bps, series.is_estimated, series.days.tobytes()
    figures = trial.daily_sharpe, trial.days, trial.status, trial.wealth
    return number, "\n".join(trial.versions), trial.kind, trial.name, *figures, *kept
