"""Replay days into a real journal, and query it."""

import sqlite3
from contextlib import closing

from costwall.daemon.settings import Settings
from costwall.evaluation.verdict import verdicts
from costwall.journal.book_record import book_record
from costwall.journal.reader import read_journal
from costwall.replay.replaying import replay

from .days import as_day_bars

COST_LINES = ("spread", "impact", "brokerage", "stt", "exchange", "sebi", "stamp", "gst", "other")


class Queries:
    def __init__(self, path):
        self.path = path

    def __call__(self, sql, *values):
        """Return rows as dicts. A bare name means the whole of that view."""
        with closing(sqlite3.connect(self.path)) as connection:
            connection.row_factory = sqlite3.Row
            sql = sql if " " in sql else f"SELECT * FROM {sql}"
            return [dict(row) for row in connection.execute(sql, values)]

    def one(self, sql, *values):
        (row,) = self(sql, *values)
        return row

    def reader(self):
        return read_journal(self.path)

    def writer(self):
        return closing(sqlite3.connect(self.path, isolation_level=None))

    def verdict(self):
        with self.reader() as reader:
            return verdicts(reader, self.path.parent)[0]

    def metrics(self, book):
        from costwall.evaluation.metrics import book_metrics  # SciPy is slow to import

        with self.reader() as reader:
            (verdict,) = (each for each in verdicts(reader, self.path.parent) if each.book == book)
            return book_metrics(reader, book_record(reader, book), verdict)

    def tuples(self, sql, *values):
        return [tuple(row.values()) for row in self(sql, *values)]


def trading_rows(journal):
    """Return what a live run and a replay of the same bars must agree on."""
    views = ("forecasts", "orders", "fills", "trades")
    return {view: sorted(journal.tuples(view), key=repr) for view in views}


def load_test_books(folder, books=None, rules=None, **book):
    """Load `books`, or one `fade` book with the given settings."""
    books = {name: {"strategy": "fade"} | each for name, each in (books or {"fade": book}).items()}
    if rules:
        (folder / "rules.toml").write_text(rules)
    return Settings(books=books, rules=rules and folder / "rules.toml").load_books()


def replay_days(folder, days, *, first=None, journal=None, **settings):
    path = folder / (journal or f"{len(list(folder.glob('*.sqlite')))}.sqlite")
    replay(as_day_bars(days), load_test_books(folder, **settings), path, "test", first)
    return Queries(path)


def paise(rupees):
    return round(rupees * 100)


def strategy_file(folder, body, **attributes):
    lines = [f"    {name} = {value!r}" for name, value in attributes.items()]
    source = [
        "import time, numpy as np",
        "from costwall.core.strategy import Forecast",
        "class Own:",
    ]
    source += [*lines, "    def forecast(self, past):", f"        {body}"]
    path = folder / f"own{len(list(folder.glob('*.py')))}.py"
    path.write_text("\n".join(source))
    return f"{path}:Own"
