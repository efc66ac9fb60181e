"""The rows of a rules file, and how a user's rows are laid over the shipped ones."""

import datetime as dt
import re
from decimal import Decimal
from functools import partial
from importlib.resources import files
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..errors import InputError
from ..market.bars import VENDOR_MARKS
from ..toml import parse_toml
from ..validation import ClockTime, Section, explain

Product = Literal["intraday", "delivery", "futures"]
Segment = Literal["stocks", "index_futures"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri"]
Rupees = Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=2)]
PerCrore = Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=2)]
Tick = Annotated[float, Field(ge=0.0001)]
Broker = Annotated[str, StringConstraints(to_lower=True, min_length=1)]
Symbol = Annotated[
    str,
    StringConstraints(to_upper=True, min_length=1),
    AfterValidator(partial(VENDOR_MARKS.sub, "")),
]

SPAN = re.compile(r"(\d{1,2}):(\d\d) *- *(\d{1,2}):(\d\d)")


def tick_is_plausible(tick: float, price: float) -> bool:
    """A tick typed in paise is 1 or more. NSE's ticks of that size are at most 2.5 bps."""
    return tick < 1 or tick <= price / 2000


class Row(Section):
    key: ClassVar[tuple[str, ...]]
    """The fields on which a user's row replaces a shipped one."""

    note: str = ""

    @property
    def identity(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field) for field in self.key)


class Dated(Row):
    since: dt.date = Field(alias="from")


class Year(Row):
    key = ("year",)
    year: int
    holidays: tuple[dt.date, ...]

    @model_validator(mode="after")
    def _holidays_fall_in_the_year(self) -> Self:
        if strays := [day for day in self.holidays if day.year != self.year]:
            raise ValueError(f"{strays[0]} is not in {self.year}; list it under its own year")
        return self


class SpecialDay(Row):
    key = ("date",)
    date: dt.date
    hours: Annotated[str, StringConstraints(to_lower=True)]

    @field_validator("hours")
    @classmethod
    def _hours_can_be_read(cls, hours: str) -> str:
        if hours not in ("closed", "normal"):
            parse_spans(hours)
        return hours


def parse_spans(hours: str) -> list[tuple[dt.time, dt.time]]:
    edges = []
    for part in hours.split(","):
        if not (match := SPAN.fullmatch(part.strip())):
            raise ValueError('write "closed", "normal" or spans such as "09:15-10:00, 11:30-12:30"')
        hour, minute, end_hour, end_minute = map(int, match.groups())
        edges += [dt.time(hour, minute), dt.time(end_hour, end_minute)]
    if any(earlier >= later for earlier, later in pairwise(edges)):
        raise ValueError("write the times in rising order")
    return list(zip(edges[::2], edges[1::2], strict=True))


class Hours(Dated):
    key = ("since",)
    open: ClockTime
    derivative_stocks: ClockTime
    other_stocks: ClockTime
    futures: ClockTime

    @model_validator(mode="after")
    def _closes_follow_the_open(self) -> Self:
        if min(self.derivative_stocks, self.other_stocks, self.futures) <= self.open:
            raise ValueError("each close must come after the open; use 24-hour times")
        if self.derivative_stocks > self.other_stocks:
            raise ValueError("derivative_stocks cannot close after other_stocks; check both times")
        return self


class Ticks(Dated):
    key = ("since", "segment")
    segment: Segment = "stocks"
    slabs: tuple[tuple[float, Tick], ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _slabs_make_sense(self) -> Self:
        prices = [price for price, _ in self.slabs]
        if prices[0] != 0 or prices != sorted(set(prices)):
            raise ValueError("start the slabs at price 0 and list them in rising order")
        for price, tick in self.slabs:
            if not tick_is_plausible(tick, price):
                raise ValueError(
                    f"a tick of Rs {tick:g} from Rs {price:g} up is likely a unit mistake; "
                    "give ticks in rupees, not paise"
                )
        return self


class Levy(Dated):
    key = ("since", "line", "product")
    line: Literal["stt", "exchange", "sebi", "stamp"]
    product: Product
    buy_per_crore: PerCrore
    sell_per_crore: PerCrore

    @field_validator("buy_per_crore", "sell_per_crore", mode="before")
    @classmethod
    def _is_not_a_percentage(cls, rate: object) -> object:
        if isinstance(rate, float) and 0 < rate < 1:
            raise ValueError("give rupees per crore, not a percentage: 0.025% is 2500")
        return rate


class Gst(Dated):
    key = ("since",)
    percent: Decimal = Field(ge=0, le=100, decimal_places=4)
    on_sebi_fee: bool = True

    @field_validator("percent")
    @classmethod
    def _is_not_a_fraction(cls, percent: Decimal) -> Decimal:
        if 0 < percent < 1:
            raise ValueError("give a percentage, not a fraction: 18, not 0.18")
        return percent


class Brokerage(Dated):
    key = ("since", "broker", "product")
    broker: Broker
    product: Product
    percent: Decimal = Field(Decimal(0), ge=0, le=2.5, decimal_places=6)
    least: Rupees = Decimal(0)
    most: Rupees | None = None
    depository: Rupees = Decimal(0)

    @model_validator(mode="after")
    def _limits_make_sense(self) -> Self:
        if self.most is not None and self.least > self.most:
            raise ValueError("least is above most; swap them")
        if self.most and not self.percent and not self.least:
            raise ValueError("most only caps a percent; add percent, or use least for a flat fee")
        return self


class SquareOff(Dated):
    key = ("since", "broker")
    broker: Broker
    derivative_stocks: ClockTime
    other_stocks: ClockTime
    fee: Rupees


class Stock(Dated):
    key = ("since", "symbol")
    symbol: Symbol
    derivatives: bool | None = None
    tick: Tick | None = None
    band_percent: float | None = Field(None, ge=1, lt=100)


class Lot(Dated):
    """It holds for the contracts that expire on or after its date, whenever they are traded."""

    key = ("since", "symbol")
    symbol: Symbol
    lot: int = Field(ge=1, le=1_000_000)
    index: bool = False


class Expiry(Dated):
    key = ("since",)
    weekday: Weekday


class Margin(Dated):
    key = ("since", "underlying")
    underlying: Literal["index", "stock"]
    percent: float = Field(ge=1, le=100)


class Tables(Section):
    years: tuple[Year, ...] = ()
    days: tuple[SpecialDay, ...] = ()
    hours: tuple[Hours, ...] = ()
    ticks: tuple[Ticks, ...] = ()
    levies: tuple[Levy, ...] = ()
    gst: tuple[Gst, ...] = ()
    brokerage: tuple[Brokerage, ...] = ()
    square_offs: tuple[SquareOff, ...] = ()
    stocks: tuple[Stock, ...] = ()
    lots: tuple[Lot, ...] = ()
    expiries: tuple[Expiry, ...] = ()
    margins: tuple[Margin, ...] = ()

    @field_validator("*", mode="before")
    @classmethod
    def _is_a_list_of_rows(cls, rows: object, info: ValidationInfo) -> object:
        if isinstance(rows, dict):
            raise ValueError(f"head each row [[{info.field_name}]], with double brackets")
        return rows

    @field_validator("*")
    @classmethod
    def _no_row_hides_another(cls, rows: tuple[Row, ...]) -> tuple[Row, ...]:
        seen: dict[tuple[Any, ...], int] = {}
        for number, row in enumerate(rows, 1):
            if (first := seen.setdefault(row.identity, number)) != number:
                subject = ", ".join(map(str, row.identity))
                raise ValueError(f"rows {first} and {number} are both for {subject}; make them one")
        return rows

    def overlaid_with(self, extra: Tables) -> Tables:
        _refuse_lost_holidays(self.years, extra.years)
        merged = {}
        for table in Tables.model_fields:
            rows = {row.identity: row for row in (*getattr(self, table), *getattr(extra, table))}
            merged[table] = tuple(rows[key] for key in sorted(rows))
        return Tables(**merged)


def _refuse_lost_holidays(known: tuple[Year, ...], extra: tuple[Year, ...]) -> None:
    """A row meant to add one holiday would silently open the market on all the others."""
    holidays = {row.year: set(row.holidays) for row in known}
    for row in extra:
        before = holidays.get(row.year, set())
        if 2 * len(lost := before - set(row.holidays)) > len(before):
            raise InputError(
                f"The rules file's [[years]] row for {row.year} replaces that year's whole list, "
                f"and would drop {len(lost)} holidays, such as {min(lost)}. List them all, or "
                'change single days with [[days]] rows: hours = "closed" or "normal".'
            )


def parse_tables(text: str, source: str) -> Tables:
    try:
        return Tables.model_validate(parse_toml(text, source))
    except ValidationError as error:
        raise explain(error, Tables, source) from None


def shipped_tables() -> Tables:
    text = files(__package__).joinpath("nse.toml").read_text(encoding="utf-8")
    return parse_tables(text, "nse.toml").overlaid_with(Tables())
