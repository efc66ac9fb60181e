"""A SQLite connection whose transactions nest."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Database(sqlite3.Connection):
    """A statement outside `atomic` commits at once."""

    def __init__(self, path: Path | str) -> None:
        super().__init__(path, autocommit=True)

    @contextmanager
    def atomic(self) -> Iterator[None]:
        is_outermost = not self.in_transaction
        self.execute("BEGIN" if is_outermost else "SAVEPOINT inner")
        try:
            yield
            self.execute("COMMIT" if is_outermost else "RELEASE inner")
        except BaseException:
            if self.in_transaction:  # a full disk has rolled it back already
                self.executescript(
                    "ROLLBACK" if is_outermost else "ROLLBACK TO inner; RELEASE inner"
                )
            raise
