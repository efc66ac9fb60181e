"""The journal's one writer."""

import glob
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from importlib.resources import files
from itertools import chain
from pathlib import Path

import filelock
from xxhash import xxh3_64_hexdigest

from ..core import records
from ..core.errors import InputError
from ..core.events import Configure
from . import views
from .database import Database
from .format import APPLICATION_ID, FORMAT_VERSION, back_up, format_version

ROWS_AN_INSERT = 50  # twice as fast as one, and few enough sizes for the statement cache
# Parents come before their children.
TABLES: dict[type[records.Record], str] = {
    records.MarketDay: "log_market_days",
    records.DiscardedRows: "log_discards",
    records.Decision: "log_decisions",
    records.RankedName: "log_ranked",
    records.Outranked: "log_outranked",
    records.OutrankedMoves: "log_outranked_moves",
    records.UnrankedName: "log_unranked",
    records.Outcome: "log_outcomes",
    records.PlacedOrder: "log_orders",
    records.EndedOrder: "log_order_ends",
    records.Fill: "log_fills",
    records.Adjustment: "log_adjustments",
    records.ClosedTrade: "log_trades",
    records.BookDay: "log_book_days",
    records.Alarm: "log_alarms",
}

MIGRATIONS = ("0001_first.sql", "0002_decisions.sql")


class Journal:
    def __init__(self, db: Database) -> None:
        self.db = db
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA foreign_keys = ON")
        with db.atomic():
            (version,) = db.execute("PRAGMA user_version").fetchone()
            for script in MIGRATIONS[version:]:
                self._drop_views()  # or they would follow a table that is renamed
                db.executescript(files(__package__).joinpath(script).read_text(encoding="utf-8"))
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            self._refresh_views()

    @cached_property
    def path(self) -> Path:
        return Path(self.db.execute("PRAGMA database_list").fetchone()[2])

    def live_run(self) -> int | None:
        row = self.db.execute("SELECT id FROM log_runs WHERE mode != 'replay'").fetchone()
        return row[0] if row else None

    def read_state(self, name: str) -> str | None:
        row = self.db.execute("SELECT json FROM live_state WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def write_state(self, name: str, json: bytes) -> None:
        self.db.execute("INSERT OR REPLACE INTO live_state VALUES (?, ?)", (name, json.decode()))

    def start_run(self, mode: str, source: str, code_version: str, setup: Configure) -> int:
        rules = xxh3_64_hexdigest(setup.rules.model_dump_json().encode())
        cursor = self.db.execute(
            "INSERT INTO log_runs (mode, started, code_version, rules_fingerprint, source) "
            "VALUES (?, ?, ?, ?, ?)",
            (mode, int(time.time()), code_version, rules, source),
        )
        assert cursor.lastrowid
        self.show_run(cursor.lastrowid)
        return cursor.lastrowid

    def show_run(self, run: int) -> None:
        """Make it the run that views and commands show."""
        self.db.execute("INSERT INTO log_run_order VALUES (?)", [run])

    def add_books(self, run: int, setup: Configure) -> None:
        self.db.executemany(
            "INSERT OR IGNORE INTO log_books VALUES (?, ?, ?, ?)",
            [
                (run, name, spec.version, spec.settings.model_dump_json(exclude_none=True))
                for name, spec in setup.books.items()
            ],
        )

    def add_records(self, run: int, made: Iterable[records.Record]) -> None:
        """Insert records. The caller holds the transaction."""
        by_type = defaultdict(list)
        for record in made:
            by_type[type(record)].append(record)
        for kind, table in TABLES.items():
            rows, marks = by_type.get(kind, []), f"({run}{', ?' * len(kind._fields)})"
            for first in range(0, len(rows), ROWS_AN_INSERT):
                some = rows[first : first + ROWS_AN_INSERT]
                insert = f"INSERT INTO {table} (run, {', '.join(kind._fields)}) VALUES "
                self.db.execute(insert + ",".join([marks] * len(some)), [*chain(*some)])

    def _drop_views(self) -> None:
        for name in views.definitions():
            self.db.execute(f"DROP VIEW IF EXISTS {name}")

    def _refresh_views(self) -> None:
        stored = dict(self.db.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'view'"))
        for name, select in views.definitions().items():
            if stored.get(name) != (create := f"CREATE VIEW {name} AS {select}"):
                self.db.execute(f"DROP VIEW IF EXISTS {name}")
                self.db.execute(create)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Open or create a journal, holding the lock that keeps out a second writer."""
    path = path.resolve()
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(f"{path}.lock", blocking=False))
            db = stack.enter_context(closing(Database(path)))
            version = format_version(db, path)
            if 0 < version < FORMAT_VERSION:
                backup = path.with_name(f"{path.name}.format-{version}.bak")
                for draft in path.parent.glob(f".{glob.escape(backup.name)}.*.draft*"):
                    draft.unlink()  # an earlier try was killed
                back_up(db, backup)
            db.execute("PRAGMA page_size = 16384")  # an interval of bars takes fewer writes
            db.execute("PRAGMA journal_mode = WAL")
            journal = Journal(db)
        except filelock.Timeout:
            raise InputError(
                f"Another costwall is writing to {path}. Stop it, or name another --journal."
            ) from None
        except (OSError, sqlite3.OperationalError) as error:
            raise InputError(
                f"Cannot write to {path}: {error}. Name a file in a writable folder with free "
                "space, with --journal or COSTWALL_HOME."
            ) from None
        yield journal
