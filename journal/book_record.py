"""A book's record: the days of its present version, since an edited book starts afresh."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..core.records import BookDay
from .reader import Reader


class BookRecord(NamedTuple):
    book: str
    version: str
    settings: dict[str, Any]
    days: list[BookDay]
    days_of_other_versions: int


def book_records(journal: Reader, books: Sequence[str]) -> list[BookRecord]:
    """Read several books in one pass, since the rows are stored by date and not by book."""
    rows = journal.query(
        f"SELECT {', '.join(BookDay._fields)} FROM log_book_days "
        "WHERE run = :run AND +book IN (SELECT value FROM json_each(:books)) ORDER BY date",
        books=json.dumps(books),
    )
    rows.row_factory = None
    days: dict[str, list[BookDay]] = {book: [] for book in books}
    for day in map(BookDay._make, rows):
        days[day.book].append(day)
    return [_present_version(journal, book, days[book]) for book in books]


def book_record(journal: Reader, book: str) -> BookRecord:
    return book_records(journal, [book])[0]


def _present_version(journal: Reader, book: str, days: list[BookDay]) -> BookRecord:
    versions = "SELECT version, settings FROM log_books WHERE run = :run AND book = :book"
    settings = dict(journal.query(f"{versions} ORDER BY rowid", book=book))
    version = days[-1].version if days else list(settings)[-1]
    kept = [day for day in days if day.version == version]
    return BookRecord(book, version, json.loads(settings[version]), kept, len(days) - len(kept))
