"""The flags that settle what a file leaves open."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ...core.errors import InputError
from ...core.times import IST, SECONDS_PER_DAY

Stamp = Literal["start", "end"]
DateOrder = Literal["dmy", "mdy", "ymd"]
TickVolume = Literal["total", "each"]
Choices = tuple[tuple[str, str], ...]
MAX_BAR_SECONDS = 14_400
INDIA = ("Asia/Kolkata", "Asia/Calcutta")

IGNORE = "ignore"
_PLAIN = ("date", "symbol", "series", "open", "high", "low", "close", "volume", "price", "n_ticks")
_BOOK = [
    f"{side}{level}" for level in ("", *"2345") for side in ("bid", "ask", "bid_qty", "ask_qty")
]
# What `--column` calls each meaning.
FIELDS = {"time": "clock", "cum_volume": "total_volume", "qty": "quantity"} | {
    name: name for name in (*_PLAIN, *_BOOK, IGNORE)
}
_FIELD_OF = {meaning: field for field, meaning in FIELDS.items()} | {"moment": "time"}


def field_of(meaning: str) -> str:
    return _FIELD_OF.get(meaning, meaning)


class Reading(NamedTuple):
    """How one file was read. Files that were read alike have the same `bars` and `columns`."""

    file: str
    symbol: str
    """Empty where the file holds its own."""
    bars: str
    columns: str


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the flag of the same name. None leaves it to the files."""

    stamp: Stamp | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    symbol: str | None = None
    bar_seconds: int | None = None
    tick_volume: TickVolume | None = None
    adjusted: bool | None = None
    as_of: date | None = None
    columns: Choices = ()
    """Each `--column`, as a field and a heading."""
    on_reading: Callable[[Reading], None] | None = None
    """No flag: it is told how each file was read, perhaps twice and from any thread."""

    @property
    def intraday_seconds(self) -> int | None:
        return None if self.bar_seconds == SECONDS_PER_DAY else self.bar_seconds

    def __post_init__(self) -> None:
        for flag, value, choices in (
            ("--stamp", self.stamp, ("start", "end")),
            ("--date-order", self.date_order, ("dmy", "mdy", "ymd")),
            ("--tick-volume", self.tick_volume, ("total", "each")),
        ):
            if value is not None and value not in choices:
                raise InputError(f"{flag} cannot be '{value}'. Choose from: {', '.join(choices)}.")
        for field, heading in self.columns:
            if field not in FIELDS or not heading:
                raise InputError(
                    f"--column cannot be {f'{field}={heading}'.rstrip('=')!r}. Give FIELD=HEADING, "
                    f"such as close=intc. The fields are time, {', '.join(_PLAIN)}, cum_volume, "
                    f"qty, bid, ask, bid_qty, ask_qty (to ask_qty5) and {IGNORE}."
                )
        seconds = self.bar_seconds
        if seconds not in (None, SECONDS_PER_DAY) and seconds not in range(1, MAX_BAR_SECONDS + 1):
            raise InputError(
                f"--bar-seconds cannot be {seconds}. Give 1 to {MAX_BAR_SECONDS}, or "
                f"{SECONDS_PER_DAY} for daily bars."
            )
        if self.as_of and self.adjusted is False:
            raise InputError("--as-of is the date of adjusted prices. Drop it, or --unadjusted.")
        if self.as_of and not date(1971, 1, 1) <= self.as_of <= datetime.now(IST).date():
            raise InputError(f"--as-of cannot be {self.as_of}. Give the day of the download.")
        if self.timezone is not None:
            try:
                ZoneInfo(self.timezone)
            except ZoneInfoNotFoundError, ValueError, OSError:
                raise InputError(
                    f"--timezone '{self.timezone}' is not a time zone. Give a name such as UTC, "
                    "Asia/Kolkata or America/New_York."
                ) from None
