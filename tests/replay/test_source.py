import random
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from costwall.core.errors import InputError
from costwall.core.market.bars import SetAside
from costwall.core.times import local
from costwall.replay.reading import parquet, screen, sorter, text
from costwall.replay.source import read_days
from support.price_files import HEADER, RULES, assert_same_days, bars, days, write_csv

WEEK = [f"2024-01-{day}" for day in (15, 16, 17, 18, 19)]
NAMES = ("NA", "M&M", "360ONE")


def write_parquet(path, rows, **options):
    pq.write_table(pa.table(list(zip(*rows, strict=True)), names=HEADER), path, **options)
    return path


def week(count=30):
    return [row for day in WEEK for row in bars(NAMES, day, count=count)]


def restamped(rows, change):
    return [(symbol, change(start), *values) for symbol, start, *values in rows]


def reasons(day):
    return [(e.reason, e.symbol, f"{local(e.start):%H:%M:%S}") for e in day.set_aside]


def test_a_day_is_dense_from_the_open_with_sorted_symbols(tmp_path):
    rows = bars(NAMES, count=3)
    (day,) = days(write_csv(tmp_path / "bars.csv", rows[:-1]))
    assert (day.day, day.seconds, day.symbols) == (date(2024, 1, 15), 60, ("360ONE", "M&M", "NA"))
    assert local(day.start) == rows[0][1]
    assert list(day.columns) == ["open", "high", "low", "close", "volume"]
    assert day.columns["open"].shape == (375, 3)
    np.testing.assert_equal(day.columns["open"][2:4], [[np.nan, 1702.5, 1202.5], [np.nan] * 3])


@pytest.mark.parametrize("budget", [0, 3000, 1 << 20])
def test_order_layout_and_spilling_change_nothing(tmp_path, monkeypatch, budget):
    rows = week()
    rows += [rows[5], (*rows[9][:5], rows[9][4], rows[9][6]), (*rows[20][:4], 0, *rows[20][5:])]
    expected = days(write_csv(tmp_path / "tidy.csv", rows))
    assert [len(day.set_aside) for day in expected] == [3, 0, 0, 0, 0]

    monkeypatch.setattr(sorter, "MEMORY_BUDGET_BYTES", budget)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 70)
    monkeypatch.setattr(parquet, "UNSPLIT_ROWS", 100)
    monkeypatch.setattr(text, "BLOCK_BYTES", 4000)
    for name, key in {"time": lambda row: row[1], "symbol": lambda row: row}.items():
        path = write_parquet(
            tmp_path / f"{name}.parquet", sorted(rows, key=key), row_group_size=200
        )
        assert_same_days(days(path), expected)
    random.Random(budget).shuffle(rows)
    write_csv(tmp_path / "mixed/deep/a.csv", rows[:200])
    write_parquet(tmp_path / "mixed/b.parquet", rows[200:], row_group_size=100)
    assert_same_days(days(tmp_path / "mixed", tmp_path / "mixed/b.parquet"), expected)


def test_days_in_time_order_come_out_before_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 70)
    monkeypatch.setattr(parquet, "UNSPLIT_ROWS", 100)
    shares = []
    reading = read_days(
        [write_parquet(tmp_path / "a.parquet", week())], RULES, progress=shares.append
    )
    next(reading)
    assert shares[-1] < 0.2
    list(reading)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("write", [write_csv, write_parquet])
def test_the_range_is_inclusive_and_hides_dates_beyond_the_calendar(tmp_path, write):
    name = "a.csv" if write is write_csv else "a.parquet"
    path = write(tmp_path / name, bars(day="2009-01-15") + week())
    found = days(path, first=date(2024, 1, 16), last=date(2024, 1, 18))
    assert [str(day.day) for day in found] == WEEK[1:4]
    with pytest.raises(InputError, match="2009-01-15 is outside the trading calendar"):
        days(path)
    with pytest.raises(InputError, match=r"no bars on those dates\. Widen --from"):
        days(path, first=date(2025, 1, 1))


@pytest.mark.parametrize(("count", "seconds"), [(375, 60), (75, 300), (750, 30)])
def test_start_and_end_stamps_give_the_same_day(tmp_path, count, seconds):
    rows = bars(NAMES, count=count, seconds=seconds)
    expected = days(write_csv(tmp_path / "start.csv", rows))
    for lag in (seconds, seconds - 1):
        ended = restamped(rows, lambda start, lag=lag: start + timedelta(seconds=lag))
        assert_same_days(days(write_csv(tmp_path / "end.csv", ended)), expected)


def test_an_end_stamp_cut_short_by_the_close_keeps_its_start(tmp_path):
    rows = bars(count=13, seconds=1800)
    close = rows[0][1].replace(hour=15, minute=30)
    ended = restamped(rows, lambda start: min(start + timedelta(minutes=30), close))
    assert_same_days(
        days(write_csv(tmp_path / "end.csv", ended)), days(write_csv(tmp_path / "start.csv", rows))
    )


def test_edges_that_do_not_settle_the_stamp_ask_for_it(tmp_path):
    path = write_csv(tmp_path / "a.csv", bars(first="09:16"))
    with pytest.raises(InputError, match=r"a\.csv: .*--stamp"):
        days(path)
    assert next(days(path, stamp="end")[0].intervals()).start == days(path, stamp="end")[0].start
    assert np.isnan(days(path, stamp="start")[0].columns["close"][0, 0])


def test_a_thin_file_borrows_length_and_stamp_from_files_with_its_header(tmp_path):
    write_csv(tmp_path / "a.csv", bars(("THIN",), first="10:00", count=3, seconds=300))
    write_csv(tmp_path / "b.csv", bars())
    (day,) = days(tmp_path)
    assert np.flatnonzero(day.columns["close"][:, 1] > 0).tolist() == [45, 50, 55]


def test_a_few_scattered_minutes_are_one_minute_bars(tmp_path):
    rows = bars(count=66)
    (day,) = days(write_csv(tmp_path / "a.csv", [rows[n] for n in (0, 29, 30, 45, 50, 55, 60)]))
    assert (day.seconds, day.set_aside) == (60, ())


def test_one_bar_asks_for_its_length(tmp_path):
    path = write_csv(tmp_path / "a.csv", bars(count=1))
    with pytest.raises(InputError, match="Pass --bar-seconds"):
        days(path)
    assert days(path, bar_seconds=300)[0].seconds == 300
    with pytest.raises(InputError, match="60 seconds long, not 300"):
        days(write_csv(path, bars()), bar_seconds=300)


def test_impossible_rows_are_named_and_the_others_carry_on(tmp_path):
    rows = [list(row) for row in bars(NAMES, count=3)]
    rows[0][4], rows[1][5], rows[2][2], rows[3][6] = 1201, "NaN", 0, -1
    (day,) = days(write_csv(tmp_path / "a.csv", rows))
    assert sorted(reasons(day)) == [
        ("missing_value", "M&M", "09:15:00"),
        ("negative_volume", "NA", "09:16:00"),
        ("outside_high_low", "NA", "09:15:00"),
        ("price_not_positive", "360ONE", "09:15:00"),
    ]
    assert np.count_nonzero(day.columns["close"] > 0) == 5


def test_more_volume_stands_but_never_an_impossible_bar(tmp_path):
    rows = bars()
    symbol, start = rows[3][:2]
    fuller, impossible = (symbol, start, 7, 9, 6, 8, 500_000), (symbol, start, 7, 1, 6, 8, 900_000)
    (day,) = days(write_csv(tmp_path / "a.csv", [impossible, fuller, *rows, rows[3]]))
    assert day.columns["close"][3, 0] == 8
    assert [entry.reason for entry in day.set_aside] == [
        "outside_high_low",
        "duplicate",
        "conflict",
    ]


def test_rows_outside_trading_are_set_aside(tmp_path):
    strays = [bars(first=at, count=1)[0] for at in ("09:08", "15:30", "09:20:17")]
    open_day, holiday = days(
        write_csv(tmp_path / "a.csv", bars() + strays + bars(day="2024-01-22"))
    )
    assert reasons(open_day) == [
        ("outside_hours", "INFY", "09:08:00"),
        ("outside_hours", "INFY", "15:30:00"),
        ("off_grid", "INFY", "09:20:17"),
    ]
    assert (holiday.symbols, list(holiday.intervals())) == ((), [])
    assert Counter(entry.reason for entry in holiday.set_aside) == {"closed_day": 30}


def test_an_evening_session_starts_at_its_own_open(tmp_path):
    rows = restamped(bars(day="2023-11-12", first="18:15", count=60), lambda at: f"{at:%F %T}")
    (day,) = days(write_csv(tmp_path / "a.csv", rows))
    assert (local(day.start).hour, day.columns["close"].shape, day.set_aside) == (18, (60, 1), ())


@pytest.mark.parametrize("host", ["UTC", "Asia/Kolkata", "America/New_York"])
def test_times_with_no_zone_are_exchange_time_on_any_host(tmp_path, monkeypatch, host):
    rows = bars(count=375)
    expected = days(write_csv(tmp_path / "zoned.csv", rows))
    naive = write_csv(tmp_path / "naive.csv", restamped(rows, lambda at: f"{at:%d/%m/%Y %T}"))
    utc = write_csv(tmp_path / "utc.csv", restamped(rows, lambda at: f"{at.astimezone(UTC):%F %T}"))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", host)
        time.tzset()
        try:
            assert_same_days(days(naive), expected)
            with pytest.raises(InputError, match=r"03:45 to 09:59.*--timezone"):
                days(utc)
            assert_same_days(days(utc, timezone="UTC"), expected)
        finally:
            patch.undo()
            time.tzset()


def test_quote_columns_appear_only_on_days_that_have_them(tmp_path):
    quoted = [(*row, row[5] - 0.05, row[5], 12) for row in bars()]
    write_csv(tmp_path / "a.csv", quoted, (*HEADER, "bid", "ask", "n_ticks"))
    write_csv(tmp_path / "b.csv", bars(("TCS",)) + bars(day=WEEK[1]))
    with_quotes, without = days(tmp_path)
    np.testing.assert_equal(with_quotes.columns["ask"][0], [1200.75, np.nan])
    assert set(with_quotes.columns) - set(without.columns) == {"bid", "ask", "n_ticks"}


@pytest.mark.parametrize("short_names", [1, 99])
@pytest.mark.parametrize("one_file", [True, False])
def test_mixed_bar_lengths_on_one_day_are_refused(tmp_path, one_file, short_names):
    short = bars([f"S{n}" for n in range(short_names)], count=100)
    long = bars([f"L{n}" for n in range(100 - short_names)], count=75, seconds=300)
    write_csv(tmp_path / "a.csv", short + long * one_file)
    if not one_file:
        write_csv(tmp_path / "b.csv", long)
    with pytest.raises(InputError, match="different lengths are mixed on 2024-01-15"):
        days(tmp_path)


def test_days_may_differ_in_bar_length(tmp_path):
    write_csv(tmp_path / "a.csv", bars())
    write_csv(tmp_path / "b.csv", bars(day=WEEK[1], seconds=300))
    assert [day.seconds for day in days(tmp_path)] == [60, 300]


def test_ticks_become_bars_and_each_day_counts_from_zero(tmp_path):
    ticks = [
        ("2024-01-15 09:15:59", 10, 1000),
        ("2024-01-15 09:16:01", 11, 1200),
        ("2024-01-15 09:16:20", 0, 1200),
        ("2024-01-15 09:16:59", 12, 1500),
        ("2024-01-16 09:15:01", 13, 300),
    ]
    path = write_csv(tmp_path / "INFY.csv", ticks[::-1], ("timestamp", "ltp", "cum_volume"))
    monday, tuesday = days(path)
    assert monday.columns["volume"][:2, 0].tolist() == [1000, 500]
    assert monday.columns["n_ticks"][:2, 0].tolist() == [1, 2]
    assert monday.set_aside == (SetAside("price_not_positive", "INFY", monday.start + 80),)
    assert tuesday.columns["volume"][0, 0] == 300


def test_bad_files_are_refused_by_name_with_a_remedy(tmp_path):
    whole = write_parquet(tmp_path / "whole.parquet", week()).read_bytes()
    csv = write_csv(tmp_path / "whole.csv", bars()).read_bytes()
    daily = b"date,open,high,low,close,volume\n2024-01-15,2,3,1,2,5\n"
    cases = {
        "cut.parquet": (whole[:-50], "cut short.*again"),
        "holed.parquet": (whole[:4] + bytes(500) + whole[504:], "damaged.*again"),
        "cut.csv": (csv[:-25], "has 4 cells, not 7.*cut short"),
        "cut.csv.gz": (b"\x1f\x8b\x08", "cut short"),
        "cut.zip": (b"PK\x03\x04", "cut short"),
        "empty.csv": (b"", "is empty"),
        "header.csv": (csv.splitlines()[0], "a header but no rows"),
        "cut.xlsx": (b"PK\x03\x04\x14\x00\x00", "cut short"),
        "old.xls": (b"\xd0\xcf\x11\xe0\x00\x00", "save it as 'CSV UTF-8'"),
        "no_low.csv": (csv.replace(b"low", b"other"), "no column for low"),
        "no_volume.csv": (csv.replace(b"volume", b"other"), "no column for volume"),
        "typo.csv": (csv.replace(b"1200.5", b"12OO.5"), "'12OO.5' in column 'open'"),
        "bad_time.csv": (csv.replace(b"01-15 09:20", b"01-45 09:20"), "01-45 09:20.* not a time"),
        "holiday.csv": (csv.replace(b"01-15", b"01-22"), r"set aside \(30 closed_day\)"),
        "INFY.csv": (daily, "daily bars, and this needs intraday"),
    }
    for name, (content, message) in cases.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"(?s){name}: .*{message}"):
            days(tmp_path / name)
    with pytest.raises(InputError, match=r"absent\.csv: there is no such file"):
        days(tmp_path / "absent.csv")
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match="folder: it holds no"):
        days(tmp_path / "folder")


def test_a_day_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(screen, "MAX_NAMES", 2)
    with pytest.raises(InputError, match="has 3 names"):
        days(write_csv(tmp_path / "a.csv", bars(NAMES)))


def test_reading_does_not_import_pandas(tmp_path):
    write_parquet(tmp_path / "a.parquet", bars())
    untidy = [(s, f"{at:%d-%b-%Y %H:%M}", f"Rs {o}", *rest) for s, at, o, *rest in bars(("TCS",))]
    write_csv(tmp_path / "b.csv", untidy)
    code = (
        "import sys, pathlib; from costwall.replay.source import Rules, read_days; "
        "(day,) = read_days([pathlib.Path(sys.argv[1])], Rules()); "
        "print(day.symbols, 'pandas' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert printed == "('INFY', 'TCS') False\n"
