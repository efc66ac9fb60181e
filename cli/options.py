"""Options that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

lazy from ..daemon.home import journals_by_age
lazy from ..journal.reader import Reader, read_journal


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise BadParameter(f"write {text!r} as a date in the form 2024-01-31") from None


ConfigOption = Annotated[
    Path | None,
    Option("--config", help="Settings file.", show_default="./config.toml, else in home"),
]
JournalOption = Annotated[
    Path | None, Option("--journal", help="Journal file.", show_default="the one in home")
]
RunOption = Annotated[
    int | None, Option("--run", help="Run number.", show_default="the last replayed")
]
BookOption = Annotated[str | None, Option("--book", help="Only this book.")]
FromOption = Annotated[
    date | None, Option("--from", parser=parse_date, metavar="DATE", help="First day, inclusive.")
]
ToOption = Annotated[
    date | None, Option("--to", parser=parse_date, metavar="DATE", help="Last day, inclusive.")
]
FormatOption = Annotated[Format, Option("--format", help="CSV and JSON hold every row and column.")]


def journal_path(journal: Path | None, config: Path | None) -> Path:
    """Return the journal named, or else whichever of the two in `home` was written last."""
    if journal:
        return journal
    older, newer = journals_by_age(config)
    if older.exists():
        print(f"Reading {newer}. --journal {older} reads the other.", file=sys.stderr)
    return newer


@contextmanager
def read_run(journal: Path | None, config: Path | None, run: int | None = None) -> Iterator[Reader]:
    """Open a journal, and say which of its replays is shown."""
    with read_journal(journal_path(journal, config), run) as reader:
        if replays := reader.query("SELECT count(*) FROM runs WHERE mode = 'replay'").fetchone()[0]:
            print(f"Showing run {reader.run} of {replays:,}.", file=sys.stderr)
        yield reader
