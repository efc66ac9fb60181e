"""Options that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from enum import StrEnum
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

lazy from ..daemon.home import home_for, journals_by_age
lazy from ..journal.reader import Reader, read_journal

type Command = Callable[..., None]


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


class ChosenRun:
    """The run that a command shows, and the journal that holds it."""

    def __init__(
        self, journal: JournalOption = None, run: RunOption = None, config: ConfigOption = None
    ) -> None:
        self._path, self._run, self._config = journal_path(journal, config), run, config

    @property
    def home(self) -> Path:
        return home_for(self._path, self._config)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        """Open the journal, and say which of its replays is shown."""
        with read_journal(self._path, self._run) as reader:
            (replays,) = reader.query("SELECT count(*) FROM runs WHERE mode = 'replay'").fetchone()
            if replays:
                print(f"Showing run {reader.run} of {replays:,}.", file=sys.stderr)
            yield reader


def with_options_of(shared: type, command: Command) -> Command:
    """Add the arguments of `shared` to a command, and pass one on as its first argument."""
    arguments_of_shared = signature(shared).parameters
    _, *own = signature(command).parameters.values()

    @wraps(command)
    def with_shared(*first: Any, **arguments: Any) -> None:
        taken = {name: arguments.pop(name) for name in arguments_of_shared if name in arguments}
        command(shared(*first, **taken), **arguments)

    required = [each for each in arguments_of_shared.values() if each.default is each.empty]
    options = [each for each in arguments_of_shared.values() if each not in required]
    parameters = [*required, *own, *options]
    vars(with_shared)["__signature__"] = Signature(parameters)
    with_shared.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_shared


def shows_run(command: Command) -> Command:
    return with_options_of(ChosenRun, command)
