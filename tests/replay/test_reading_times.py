"""Zones, date orders and bar lengths that could be read in two ways."""

from datetime import UTC
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from costwall.core.times import IST
from support.price_files import (
    DAILY,
    HEADER,
    MINUTES,
    bars,
    daily_bars,
    days,
    long_rows,
    refusal,
    unnamed,
    write_csv,
    write_workbook,
)


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Dubai"])
def test_daily_stamps_from_another_zone_are_not_dated_a_day_early(tmp_path, zone):
    both_seasons = daily_bars(count=180)
    rows = [(s, f"{at.astimezone(ZoneInfo(zone)):%F %T}", *rest) for s, at, *rest in both_seasons]
    path = write_csv(tmp_path / "a.csv", rows)
    refusal(path, "suggests another zone.*--timezone UTC")
    refusal(path, "suggests another zone", bar_seconds=86_400)
    assert long_rows(path, timezone=zone)[0] == both_seasons
    assert long_rows(path, timezone="Asia/Kolkata")[0][0][1].day == 30


@pytest.mark.parametrize("clock", ["05:30", "09:15", "15:30", "23:59"])
def test_daily_stamps_at_a_usual_hour_keep_their_dates(tmp_path, clock):
    rows = [(s, f"{at:%F} {clock}", *rest) for s, at, *rest in DAILY]
    assert long_rows(write_csv(tmp_path / "a.csv", rows)) == (DAILY, {86_400})


def test_a_session_shifted_by_a_nearby_zone_is_refused(tmp_path):
    rows, dubai = bars(count=75, seconds=300), ZoneInfo("Asia/Dubai")
    shifted = [(s, f"{at.astimezone(dubai):%F %T}", *rest) for s, at, *rest in rows]
    path = write_csv(tmp_path / "a.csv", shifted)
    refusal(path, "07:45 to 13:55.*--timezone")
    assert long_rows(path, timezone="Asia/Dubai")[0] == rows


@pytest.mark.parametrize("minutes", [(0, 30), (0, 5, 10, 15, 16)])
def test_one_odd_gap_does_not_give_the_length(tmp_path, minutes):
    rows = bars(count=31)
    path = write_csv(tmp_path / "a.csv", [rows[n] for n in minutes])
    refusal(path, "do not show how long a bar is")
    assert long_rows(path, bar_seconds=300)[1] == {300}


def test_a_few_spaced_bars_beside_shorter_ones_could_be_either(tmp_path):
    write_csv(tmp_path / "all/INFY.csv", bars(count=75, seconds=300))
    write_csv(tmp_path / "all/TCS.csv", bars(["TCS"], count=7, seconds=3600))
    refusal(tmp_path / "all", "3600 seconds apart.*--bar-seconds 300")
    assert long_rows(tmp_path / "all", bar_seconds=300)[1] == {300}
    assert long_rows(tmp_path / "all/TCS.csv")[1] == {3600}


@pytest.mark.parametrize(("first", "seconds"), [("09:00", 1800), ("09:14", 120), ("10:00", 3600)])
def test_bars_that_are_not_counted_from_the_open(tmp_path, first, seconds):
    path = write_csv(tmp_path / "a.csv", bars(first=first, count=6, seconds=seconds))
    for options in ({}, {"bar_seconds": seconds}, {"stamp": "start"}):
        refusal(path, f"{seconds}-second bars .* {first}, .*not counted from the open", **options)


def test_minutes_whose_clock_is_unread_are_not_taken_for_daily_bars(tmp_path):
    rows = [(s, f"{at:%F}", f"{at:%T}", *rest) for s, at, *rest in MINUTES]
    path = write_csv(tmp_path / "a.csv", rows, ("symbol", "date", "Samay", *HEADER[2:]))
    refusal(path, "several closes for each day.*--column time=")
    assert long_rows(path, columns=(("time", "samay"),))[0] == MINUTES


@pytest.mark.parametrize("other", ["%d-%b-%Y", "%d-%m-%Y", "%Y/%m/%d", "%m/%d/%Y"])
def test_day_and_month_are_borrowed_only_from_dates_spelled_alike(tmp_path, other):
    for name, rows, form in (("a", daily_bars(["TCS"], 15), other), ("b", DAILY[:4], "%m/%d/%Y")):
        write_csv(tmp_path / f"all/{name}.csv", [(s, f"{at:{form}}", *r) for s, at, *r in rows])
    if other == "%m/%d/%Y":
        assert long_rows(tmp_path / "all")[0][:4] == DAILY[:4]
    else:
        refusal(tmp_path / "all", "b.csv: .*either way round")


def test_dates_that_excel_swapped_in_part_are_refused(tmp_path):
    rows = [
        (s, at.replace(month=at.day, day=at.month) if at.day <= 12 else f"{at:%d-%m-%Y}", *rest)
        for s, at, *rest in daily_bars(count=15)
    ]
    refusal(write_workbook(tmp_path / "a.xlsx", A=[HEADER, *rows]), "'15-07-2024'.*swapped")


@pytest.mark.parametrize(
    ("heading", "zone"), [("timestamp_utc", UTC), ("Time (UTC)", UTC), ("Date (GMT+5:30)", IST)]
)
def test_a_heading_can_give_the_zone(tmp_path, heading, zone):
    rows = bars(first="14:45", count=45)  # 09:15 in UTC
    shifted = [(s, f"{at.astimezone(zone):%F %T}", *rest) for s, at, *rest in rows]
    path = write_csv(tmp_path / "a.csv", shifted, ("symbol", heading, *HEADER[2:]))
    assert long_rows(path)[0] == rows


def test_dates_cut_from_midnights_in_utc_are_not_taken_a_day_early(tmp_path):
    rows = [(s, f"{at.astimezone(UTC):%F}", *rest) for s, at, *rest in daily_bars(count=10)]
    path = write_csv(tmp_path / "a.csv", rows)
    refusal(path, "Sundays in place of Fridays")
    assert long_rows(path, timezone="Asia/Kolkata")[0][0][1].day == 30


def test_indias_clock_saved_as_utc_is_not_offered_a_flag_that_does_nothing(tmp_path):
    rows = bars(count=75, seconds=300)
    rows = [(s, int(at.replace(tzinfo=UTC).timestamp()), *rest) for s, at, *rest in rows]
    assert "--timezone" not in refusal(write_csv(tmp_path / "a.csv", rows), "saved as UTC")


def test_the_empty_nights_of_a_resampled_table_are_set_aside(tmp_path):
    rows = [*bars(count=75, seconds=300), *bars(day="2024-01-16", count=75, seconds=300)]
    table = pd.DataFrame(unnamed(rows), columns=HEADER[1:]).set_index("ts").asfreq("5min")
    table.to_csv(path := tmp_path / "INFY.csv")
    closes = [close for day in days(path) for close in day.columns["close"][:, 0]]
    assert closes == [row[5] for row in rows]


def test_clocks_with_no_date_are_refused_as_such(tmp_path):
    rows = [(symbol, at.time(), *rest) for symbol, at, *rest in MINUTES]
    pd.DataFrame(rows, columns=HEADER).to_parquet(path := tmp_path / "a.parquet")
    refusal(path, "09:15:00.* is not a time with its date")


@pytest.mark.parametrize("form", ["%B-%Y", "%Y%m.0", "%Y-%m"])
def test_monthly_bars_are_refused_as_such(tmp_path, form):
    months = pd.date_range("2023-01-01", periods=12, freq="MS").strftime(form)
    rows = [("INFY", month, 100, 102, 99, 101, 500) for month in months]
    refusal(write_csv(tmp_path / "a.csv", rows), "is a month, not a day")
