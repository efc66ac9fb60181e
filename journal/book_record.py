"""A book's record: the days of one version, since an edited book starts afresh."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..core.records import BookDay
from .format_1 import completed
from .reader import Reader


class BookRecord(NamedTuple):
    book: str
    version: str
    settings: dict[str, Any]
    days: list[BookDay]
    days_of_other_versions: int
    is_estimated: bool


def book_records(journal: Reader, books: Sequence[str]) -> list[BookRecord]:
    """Return the record of each book's present version."""
    return [versions[-1] for versions in every_version(journal, books)]


def book_record(journal: Reader, book: str) -> BookRecord:
    return book_records(journal, [book])[0]


def every_version(journal: Reader, books: Sequence[str]) -> list[list[BookRecord]]:
    """Return each book's records, with the present version's last."""
    days = book_days(journal, books)
    return [_versions(journal, book, days[book]) for book in books]


def book_days(journal: Reader, books: Sequence[str]) -> dict[str, list[BookDay]]:
    """Read several books in one pass, since the rows are stored by date and not by book."""
    # The columns are in the record's order, and an older journal lacks only the last ones.
    rows = journal.query(
        "SELECT * FROM log_book_days "
        "WHERE run = :run AND +book IN (SELECT value FROM json_each(:books)) ORDER BY date",
        books=json.dumps(books),
    )
    rows.row_factory = None
    days: dict[str, list[BookDay]] = defaultdict(list)
    for row in rows:
        days[row[2]].append(BookDay(*row[1:]))
    return days


def _versions(journal: Reader, book: str, days: list[BookDay]) -> list[BookRecord]:
    rows = journal.query(
        "SELECT version, settings FROM log_books WHERE run = :run AND book = :book ORDER BY rowid",
        book=book,
    )
    settings = {version: json.loads(text) for version, text in rows}
    by_version: dict[str, list[BookDay]] = {version: [] for version in settings}
    last: BookDay | None = None
    for day in completed(days, settings):
        # A daily book decides at the close, so all day it holds what yesterday's version chose.
        inherited = day.market_bps is not None and day.held_paise
        by_version[last.version if last and inherited else day.version].append(day)
        last = day
    estimated = {day.version for day in days if day.risk_paise is None}
    if days:
        by_version[days[-1].version] = by_version.pop(days[-1].version)
    return [
        BookRecord(
            book, version, settings[version], kept, len(days) - len(kept), version in estimated
        )
        for version, kept in by_version.items()
    ]
