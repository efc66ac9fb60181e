"""Dates and times in any spelling, as milliseconds since the epoch."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.market.bars import Flags, Floats, Ints
from ...core.times import IST_OFFSET_SECONDS, SECONDS_PER_DAY
from .cells import distinct, is_text, numbers, view
from .options import DateOrder
from .rows import EPOCH

MISSING = -(2**62)
DAY_MS = SECONDS_PER_DAY * 1000
YEARS = range(1971, 2100)
EARLIEST, LATEST = ((date(year, 1, 1) - EPOCH).days * DAY_MS for year in (YEARS.start, YEARS.stop))
SPREADSHEET_EPOCH_DAYS = 25_569

_DATE_AND_CLOCK = r"(?s)^(?P<date>.*?)[\sT,_]*(?P<clock>\d{1,2}:\d\d.*)?$"
_CLOCK = re.compile(
    r"(\d{1,2})[:.]?(\d\d)(?:[:.]?(\d\d)([.,]\d+)?)?\s*([AP]M)?\s*"
    r"(Z|UTC|GMT|IST)?\s*(?:([-+])(\d\d):?(\d\d)?)?\s*(?:\(.*\))?"
)
# 20240102, perhaps followed by 0915 or 091500. No epoch count since 2001 has as many digits.
_DIGITS_OF_A_DATE = re.compile(r"(\d{7,8}|\d{12}|\d{14})(\.0)?")
_ANY_ORDER = ("%Y %m %d", "%Y%m%d", "%Y %b %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y")
_ORDERED: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d %m %Y", "%d %m %y", "%d%m%Y"),
    "mdy": ("%m %d %Y", "%m %d %y", "%m%d%Y"),
    "ymd": ("%y %m %d",),
}
UNIT_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def date_order(dates: pa.Array) -> DateOrder | None:
    """Return the only order that fits `typed` text, or any if it makes no difference."""
    if not is_text(dates):
        return None
    words, _ = distinct(pc.extract_regex(dates, _DATE_AND_CLOCK).field("date"))
    readings = {order: [_day(word, order) for word in words] for order in _ORDERED}
    fitting = {order: [day for day in days if day is not None] for order, days in readings.items()}
    most = max(map(len, fitting.values()))
    fitting = {order: days for order, days in fitting.items() if len(days) == most}
    # Nearly any dd-mm-yy date is also a yy-mm-dd one, years away from its neighbours.
    if most and len(fitting) > 1 and "ymd" in fitting:
        spans = {order: max(days) - min(days) for order, days in fitting.items()}
        if spans.pop("ymd") >= min(spans.values()):
            del fitting["ymd"]
    return next(iter(fitting)) if len(set(map(tuple, fitting.values()))) == 1 else None


def spelling(dates: pa.Array) -> str:
    """Reduce the first date to its form: "//Y" for 1/2/2024. Only a like form shares an order."""
    first = pc.extract_regex(pc.drop_null(dates)[:1].cast(pa.string()), _DATE_AND_CLOCK)
    text = "".join(distinct(first.field("date"))[0])
    return re.sub(r"\d", "", re.sub(r"\d{4}", "Y", text))


def read_moments(
    dates: pa.Array, clocks: pa.Array | None, order: DateOrder, zone_name: str | None
) -> Ints:
    """Return instants, `MISSING` where a cell is no time. With no zone, it is exchange time."""
    return in_zone(*as_written(dates, clocks, order), zone_name)


def as_written(
    dates: pa.Array, clocks: pa.Array | None, order: DateOrder
) -> tuple[Ints, Flags | bool]:
    """Return milliseconds, and whether they are UTC rather than a wall clock's."""
    moments, zoned = _read(dates, order)
    if clocks is None:
        return moments, zoned
    days = (moments + zoned * IST_OFFSET_SECONDS * 1000) // DAY_MS
    since_midnight, zoned = _clocks(clocks)
    return days * DAY_MS + since_midnight, zoned


def in_zone(moments: Ints, zoned: Flags | bool, zone_name: str | None) -> Ints:
    if not np.all(zoned):
        moments = moments - np.where(zoned, 0, _zone_offsets(moments, zone_name))
    if moments.min() < EARLIEST or moments.max() >= LATEST:
        return np.where((moments < EARLIEST) | (moments >= LATEST), MISSING, moments)
    return moments


def has_dates(clocks: pa.Array) -> bool:
    """Say whether a "time" column beside a "date" column holds whole timestamps."""
    if pa.types.is_time(clocks.type) or pa.types.is_duration(clocks.type):
        return False
    word = distinct(clocks[:1])[0][0]
    return len(word) >= len("2024-01-02") and not _CLOCK.fullmatch(word.upper())


def typed(array: pa.Array) -> pa.Array:
    """Let Arrow read what it can, which is ISO 8601 and plain numbers. The rest stays text."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if is_text(array) or pa.types.is_time(array.type):
        array = pc.ascii_trim_whitespace(array.cast(pa.string()))
        for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                array[:1].cast(kind)  # A failing cast is slow, so try one cell first.
                array = array.cast(kind)
                break
    is_number = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
    if is_number and _DIGITS_OF_A_DATE.fullmatch(str(pc.first(array).as_py())):
        return array.cast(pa.int64(), safe=False).cast(pa.string())
    return array


def _read(array: pa.Array, order: DateOrder) -> tuple[Ints, Flags | bool]:
    array = typed(array)
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(array.type):
        counts, per_second = view(array, np.int64), UNIT_PER_SECOND[array.type.unit]
        moments = counts * 1000 if per_second == 1 else counts // (per_second // 1000)
        return moments, array.type.tz is not None
    if not is_text(array):
        return _from_counts(numbers(array, "time"))
    array = pc.replace_substring_regex(array, r"^(\d{8})[ T]?(\d\d)(\d\d)", r"\1 \2:\3")
    parts = pc.extract_regex(array, _DATE_AND_CLOCK)
    words, positions = distinct(parts.field("date"))
    days = np.array([_day(word, order) or 0 for word in words]).take(positions)
    since_midnight, zoned = _clocks(parts.field("clock"))
    return days * DAY_MS + since_midnight, zoned


def _from_counts(counts: Floats) -> tuple[Ints, bool]:
    """Read epoch counts of any unit, or a spreadsheet's days. Their sizes do not overlap."""
    counts = np.nan_to_num(counts, posinf=0, neginf=0)
    typical = np.median(counts)
    if typical < 1e5:
        seconds = np.round((counts - SPREADSHEET_EPOCH_DAYS) * SECONDS_PER_DAY)
        milliseconds, zoned = seconds * 1000, False
    else:
        per_second = next((n for n in UNIT_PER_SECOND.values() if typical < 5e9 * n), 1)
        milliseconds, zoned = np.round(counts / per_second * 1000), True
    return milliseconds.clip(0, -MISSING).astype(np.int64), zoned


def _clocks(array: pa.Array) -> tuple[Ints, Flags]:
    if pa.types.is_duration(array.type):
        return view(array.cast(pa.duration("ms")), np.int64, MISSING), np.zeros(len(array), bool)
    words, positions = distinct(array)
    readings = np.array([_clock(word) for word in words]).take(positions, axis=0)
    return readings[:, 0], readings[:, 1].astype(bool)


@lru_cache(maxsize=100_000)
def _clock(word: str) -> tuple[int, bool]:
    if not word:
        return 0, False
    if word.isdigit() and len(word) % 2:
        word = f"0{word}"
    if not (match := _CLOCK.fullmatch(word.upper())):
        return MISSING, False
    hour, minute, second, fraction, half, zone, sign, zone_hours, zone_minutes = match.groups("")
    if int(hour) > 23 or int(minute) > 59 or int(second or 0) > 59:
        return MISSING, False
    hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    seconds = hours * 3600 + int(minute) * 60 + int(second or 0)
    if sign:
        seconds -= int(f"{sign}1") * (int(zone_hours) * 3600 + int(zone_minutes or 0) * 60)
    elif zone == "IST":
        seconds -= IST_OFFSET_SECONDS
    return seconds * 1000 + int(fraction[1:4].ljust(3, "0")), bool(zone or sign)


@lru_cache(maxsize=100_000)
def _day(word: str, order: DateOrder) -> int | None:
    word = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", word.lower())
    word = " ".join(
        part[:3] if part.isalpha() else part for part in re.findall(r"[a-z]+|\d+", word)
    )
    if word.isdigit():
        word = word.zfill(8)
    for form in (*_ANY_ORDER, *_ORDERED[order]):
        with suppress(ValueError):
            day: date = datetime.strptime(word, form).date()
            if day.year in YEARS:
                return (day - EPOCH).days
    return None


def _zone_offsets(wall_clock: Ints, zone_name: str | None) -> Ints | int:
    if zone_name is None:
        return IST_OFFSET_SECONDS * 1000
    zone = ZoneInfo(zone_name)
    hours, positions = np.unique((wall_clock // 3_600_000).clip(0, 2e6), return_inverse=True)
    offsets = [
        datetime.fromtimestamp(hour * 3600, UTC).replace(tzinfo=zone).timestamp() - hour * 3600
        for hour in hours.tolist()
    ]
    return np.asarray(np.take(offsets, positions) * -1000, np.int64)
