"""Read-only queries. They never block the writer, and import little, so that they start fast."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from .format import format_version

BOOK = "run = :run AND book = :book"
QUERY_SECONDS = 120
MAX_VALUE_BYTES = 100_000_000
FORMAT_1_ADJUSTMENTS = (
    "CREATE TEMP VIEW all_adjustments AS SELECT *, 'split' AS cause FROM main.all_adjustments"
)
ORDER = {
    "trades": "date, book, symbol",
    "forecasts": "date, book, rank",
    "days": "date, book",
    "costs": "date, book",
    "orders": "date, book, order_id",
    "fills": "date, book, order_id, time",
    "positions": "date, book, symbol",
    "skipped": "date, book, symbol",
    "adjustments": "date, book, symbol",
    "alarms": "id",
    "market": "date",
    "set_aside": "date, reason, symbol, time",
}


@dataclass(frozen=True)
class Reader:
    """One consistent view of one run."""

    connection: sqlite3.Connection
    run: int

    def query(self, sql: str, **values: Any) -> sqlite3.Cursor:
        """Run SQL in which `:run` stands for this run."""
        cursor = self.connection.cursor()
        cursor.row_factory = sqlite3.Row
        return cursor.execute(sql, {"run": self.run, **values})

    def require_live(self) -> None:
        if self.query("SELECT mode FROM log_runs WHERE id = :run").fetchone()[0] == "replay":
            raise InputError("This journal holds only replays. Name the one that `run` writes.")

    def books(self) -> list[str]:
        rows = self.query("SELECT DISTINCT book FROM log_books WHERE run = :run ORDER BY book")
        return [book for (book,) in rows]

    def view(
        self,
        name: str,
        book: str | None = None,
        first: date | None = None,
        last: date | None = None,
    ) -> sqlite3.Cursor:
        if book is not None and book not in (books := self.books()):
            raise InputError(f"Run {self.run} has no book '{book}'. It has: {', '.join(books)}.")
        check_range(first, last)
        return self.query(
            f"SELECT * FROM all_{name} WHERE run = :run AND date BETWEEN :first AND :last "
            f"{'' if book is None else 'AND book = :book'} ORDER BY {ORDER[name]}",
            book=book,
            first=str(first or date.min),
            last=str(last or date.max),
        )

    @contextmanager
    def users_query(self, sql: str) -> Iterator[sqlite3.Cursor]:
        """Run a person's own SQL, which may read this journal and do nothing else."""
        give_up = time.monotonic() + QUERY_SECONDS
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        self.connection.set_progress_handler(lambda: time.monotonic() > give_up, 100_000)
        try:
            cursor = self.connection.execute(sql)
            if cursor.description is None:
                raise sqlite3.OperationalError("it returns no rows")
            yield cursor
        except sqlite3.Error as error:
            cause = f"it ran for over {QUERY_SECONDS} s" if time.monotonic() > give_up else error
            raise InputError(
                f"The query failed: {cause}. Give one SELECT; the journal is read-only here, "
                "and docs/journal.md lists its views."
            ) from None


def check_range(first: date | None, last: date | None) -> None:
    if first and last and first > last:
        raise InputError(f"--from {first} is after --to {last}. Swap them.")


@contextmanager
def read_journal(path: Path, run: int | None = None) -> Iterator[Reader]:
    """Open a journal at the given run, or at the one that its views show."""
    if not path.is_file():
        raise InputError(
            f"There is no journal at {path}. `replay` or `run` makes one, or pass --journal."
        )
    uri = f"{path.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
        runs: Sequence[int] = ()
        if version := format_version(connection, path):
            if version == 1:
                connection.execute(FORMAT_1_ADJUSTMENTS)
            connection.execute("BEGIN")
            runs = [number for (number,) in connection.execute("SELECT id FROM log_runs")]
        if not runs:
            raise InputError(f"{path} holds no run yet. Replay some bars into it.")
        if run is not None and run not in runs:
            raise InputError(f"{path} has no run {run}. `costwall journal runs` lists them.")
        shown = connection.execute("SELECT run FROM books").fetchone() or [max(runs)]
        yield Reader(connection, run or shown[0])
