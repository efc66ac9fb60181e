"""However a good file's headings or zone are changed, it never gives other bars in silence."""

import random
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from costwall.core.errors import InputError
from support.price_files import HEADER, bars, daily_bars, long_rows, write_csv

ZONES = [
    "UTC",
    "Europe/London",
    "Europe/Berlin",
    "America/New_York",
    "America/Los_Angeles",
    "Asia/Dubai",
    "Asia/Karachi",
    "Asia/Kathmandu",
    "Asia/Dhaka",
    "Asia/Singapore",
    "Asia/Tokyo",
    "Australia/Sydney",
]
STRANGE = ("Wert", "col_x", "F7", "My figure", "PX")
SPELLINGS = {
    "symbol": ("Ticker", "TradingSymbol"),
    "ts": ("Timestamp", "DateTime"),
    "open": ("Open", "OPEN_PRICE"),
    "high": ("High", "HghPric"),
    "low": ("Low", "Low Price"),
    "close": ("Close", "intc"),
    "volume": ("Vol.", "TOTTRDQTY"),
}


def good_table(chance):
    """Return columns as pairs of a heading and cells, with the bars that they hold."""
    symbols = chance.choice([("INFY",), ("TCS",), ("INFY", "TCS")])
    seconds = chance.choice([300, 900, 1800, 3600, None, None, None])
    if seconds:
        rows = bars(symbols, count=-(-22_500 // seconds), seconds=seconds)
    else:
        rows = daily_bars(
            symbols, chance.randint(2, 25), chance.choice(["00:00", "09:15", "15:30"])
        )
    rows = [(*row[:6], chance.randrange(100, 90_000)) for row in rows]
    columns = [
        [chance.choice((field, *SPELLINGS[field])), list(cells)]
        for field, cells in zip(HEADER, zip(*rows, strict=True), strict=True)
    ]
    if not seconds:
        rows = [(s, at.replace(hour=0, minute=0), *rest) for s, at, *rest in rows]
    return columns, (sorted(rows), {seconds or 86_400})


def rename(chance, columns, at):
    columns[at][0] = chance.choice(STRANGE)
    return columns[at][0]


def double(chance, columns, at):
    def other(cell):
        if isinstance(cell, datetime):
            return cell.replace(year=2023)
        return f"{cell}X" if isinstance(cell, str) else cell * 2

    heading = chance.choice((columns[at][0], f"{columns[at][0]}.1", *SPELLINGS[HEADER[at]]))
    twin = [heading, list(map(other, columns[at][1]))]
    columns.insert(chance.choice([0, len(columns)]), twin)
    return f"could each be its {HEADER[at].replace('ts', 'time')}"


def drop(chance, columns, at):
    del columns[at]
    return HEADER[at].replace("ts", "time")


def shift_zone(chance, columns, at):
    zone, spelling = ZoneInfo(chance.choice(ZONES)), chance.choice(["%F %T", "%F %T", "%FT%T%z"])
    columns[1][1] = [f"{time.astimezone(zone):{spelling}}" for time in columns[1][1]]
    return "--timezone"


@pytest.mark.parametrize("change", [rename, double, drop, shift_zone])
def test_a_change_gives_the_same_bars_or_is_named(tmp_path, change):
    outcomes = Counter()
    for seed in range(150):
        chance, readings = random.Random(seed), []
        columns, expected = good_table(chance)
        at = chance.randrange(len(columns))
        named = change(chance, columns, at)
        header, cells = zip(*columns, strict=True)
        path = write_csv(tmp_path / "INFY.csv", zip(*cells, strict=True), header)
        try:
            found = long_rows(path, on_reading=readings.append)
        except InputError as error:
            assert named in str(error).removeprefix(str(path)), seed
            outcomes["refused"] += 1
            continue
        if found != expected:
            # Only what the file no longer holds may differ, and the reading must say so.
            note = {"volume": "no volume", "symbol": "Symbol from the file's name"}[HEADER[at]]
            assert change is drop, seed
            assert note in readings[0].bars + readings[0].columns, seed
        outcomes["same" if found == expected else "noted"] += 1
    assert outcomes["refused"], outcomes
