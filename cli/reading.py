"""How a command takes history: its paths, and the flags that settle what a file leaves open."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from ..core.errors import InputError
from ..replay.reading.options import Reading, ReadOptions
from ..replay.store.folder import FOLDER_NAME, StoreFolder
from .options import parse_date

PANEL = "When a file is ambiguous"
READINGS_SHOWN = 5


def _flag(kind: Any, help_: str, *names: str, **more: Any) -> Any:
    return Annotated[kind | None, Option(*names, help=help_, rich_help_panel=PANEL, **more)]


TimezoneOption = Annotated[
    str | None, Option(help="The zone of times that name none, such as UTC.", rich_help_panel=PANEL)
]
DateOrderOption = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    Option(help="How to read a date such as 01/02/2024.", rich_help_panel=PANEL),
]
FLAGS = {
    "column": _flag(
        list[str],
        "What a column is, such as close=intc, volume=7 or ignore=Notes. Repeat it for more.",
        metavar="FIELD=HEADING",
    ),
    "stamp": _flag(Literal["start", "end"], "Whether a bar's time is its start or its end."),
    "timezone": TimezoneOption,
    "date_order": DateOrderOption,
    "symbol": _flag(str, "The symbol of a file that names none."),
    "bar_seconds": _flag(
        int, "The bars' length: in the files, to build from ticks, or to take from the store."
    ),
    "tick_volume": _flag(
        Literal["total", "each"], "Whether a tick's volume is the day's total or its own."
    ),
    "adjusted": _flag(
        bool, "Whether prices already reflect splits and bonuses.", "--adjusted/--unadjusted"
    ),
    "as_of": _flag(
        date,
        "The day that adjusted prices were downloaded.",
        parser=parse_date,
        metavar="DATE",
        show_default="today",
    ),
}
PathsArgument = Annotated[
    list[Path] | None,
    Argument(help="Files or folders of bars.", show_default="the bar store"),
]


@dataclass(frozen=True)
class History:
    """The files that a command was given, and how to read them."""

    given: list[Path]
    options: ReadOptions

    def paths(self, home: Path) -> list[Path]:
        """Return the files given, or else the bar store's folder."""
        if self.given:
            return self.given
        store = StoreFolder(home / FOLDER_NAME)
        if not store.lengths():
            raise InputError(
                "Name files or folders of bars, or fill the bar store first with "
                f"'costwall data import PATH'. {store.path} holds none."
            )
        return [store.path]


@contextmanager
def showing_reading(options: ReadOptions) -> Iterator[ReadOptions]:
    """Yield the options to read with, and afterwards say how the files were read.

    It says so after a refusal too, since a wrong column is often the cause.
    """
    readings: set[Reading] = set()
    try:
        yield replace(options, on_reading=readings.add)
    finally:
        alike: dict[tuple[str, str], list[Reading]] = {}
        for reading in sorted(readings):
            alike.setdefault((reading.bars, reading.columns), []).append(reading)
        for first, *others in list(alike.values())[:READINGS_SHOWN]:
            file = first.file if first.file.isprintable() else repr(first.file)
            symbol = f" ({first.symbol})" if first.symbol else ""
            more = f" and {len(others):,} more" if others else ""
            print(f"{file}{symbol}{more}: {first.bars}\n  {first.columns}")
        if rest := list(alike.values())[READINGS_SHOWN:]:
            print(
                f"Files read in yet other ways: {sum(map(len, rest)):,}. "
                "'costwall data check PATH' shows how any one is read."
            )


def reads_history(command: Callable[..., None]) -> Callable[..., None]:
    """Add the PATH arguments and the flags above, and pass them on as a first `History`."""

    @wraps(command)
    def with_history(paths: list[Path] | None = None, **arguments: Any) -> None:
        flags = {flag: arguments.pop(flag) for flag in FLAGS}
        choices = (choice.partition("=") for choice in flags.pop("column") or ())
        columns = tuple((field.strip().lower(), heading.strip()) for field, _, heading in choices)
        options = ReadOptions(columns=columns, **flags)
        command(History(paths or [], options), **arguments)

    _, *own = signature(command).parameters.values()
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in {"paths": PathsArgument, **FLAGS}.items()
    ]
    parameters = [*(each.replace(kind=Parameter.KEYWORD_ONLY) for each in own), *added]
    vars(with_history)["__signature__"] = Signature(parameters)
    with_history.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_history
