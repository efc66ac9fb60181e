"""Files whose headings are in order, but whose rows show that something was done to them."""

from datetime import timedelta

import numpy as np
import pytest

from support.price_files import (
    HEADER,
    MINUTES,
    bars,
    daily_bars,
    long_rows,
    offered,
    refusal,
    unnamed,
    write_csv,
)


def wandering(rows, seed=0):
    """Give the rows prices that walk at random, and open a little away from the last close."""
    random = np.random.default_rng(seed)
    moves = random.normal(0, [1, 4], (len(rows), 2))
    prices = (1000 + moves.cumsum()).round(2).reshape(-1, 2).tolist()
    return [
        (*row[:2], first, max(first, last) + 1, min(first, last) - 1, last, 500 + 70 * (n % 9))
        for n, (row, (first, last)) in enumerate(zip(rows, prices, strict=True))
    ]


def close_first(rows):
    return [(name, at, last, high, low, first, n) for name, at, first, high, low, last, n in rows]


@pytest.mark.parametrize("header", [None, HEADER])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "rows",
    [
        wandering(bars()),
        wandering(daily_bars(count=30)),
        wandering(bars()) + wandering(bars(["TCS"]), seed=1),
    ],
)
def test_swapped_opens_and_closes_are_refused_until_they_are_named(tmp_path, rows, step, header):
    assert long_rows(write_csv(tmp_path / "right.csv", rows[::step], header))[0] == rows
    path = write_csv(tmp_path / "swapped.csv", close_first(rows)[::step], header)
    choices = offered(refusal(path, "open .* and close .* look swapped"))
    assert long_rows(path, columns=choices[:2])[0] == rows
    assert long_rows(path, columns=choices[2:])[0] == close_first(rows)


@pytest.mark.parametrize("count", [3, 10, 30])
def test_prices_in_order_are_not_taken_for_swapped(tmp_path, count):
    for seed in range(40):
        rows = wandering(daily_bars(count=count), seed)
        assert long_rows(write_csv(tmp_path / "a.csv", rows, None))[0] == rows


@pytest.mark.parametrize("count", [22, 120])
@pytest.mark.parametrize("arrange", [list, sorted])
def test_dates_with_day_and_month_swapped_up_to_the_12th_are_refused(tmp_path, count, arrange):
    rows = [
        (name, at.replace(month=at.day, day=at.month) if at.day <= 12 else at, *values)
        for name, at, *values in daily_bars(count=count)
    ]
    path = write_csv(tmp_path / "a.csv", arrange(rows))
    refusal(path, "such as 2024-01-07, .* day and month swapped")
    assert long_rows(path, date_order="ymd")[0] == sorted(rows)


def test_a_rarely_traded_name_keeps_its_dates(tmp_path):
    year, random = daily_bars(count=250), np.random.default_rng(0)
    for _ in range(40):
        rows = [year[0], year[1], *(row for row in year[2:] if random.random() < 0.1)]
        assert long_rows(write_csv(tmp_path / "a.csv", rows))[0] == rows


def test_weekends_that_were_filled_forward_are_refused(tmp_path):
    rows = daily_bars(count=15)
    fridays = [row for row in rows if row[1].weekday() == 4]
    rows += [(name, at + timedelta(n), *rest) for name, at, *rest in fridays for n in (1, 2)]
    path = write_csv(tmp_path / "a.csv", rows)
    refusal(path, "weekends repeat the day before")
    assert long_rows(path, timezone="Asia/Kolkata")[0] == sorted(rows)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_a_clock_with_no_am_or_pm_is_not_blamed_on_its_zone(tmp_path, zone):
    rows = [(name, f"{at:%F %I:%M}", *rest) for name, at, *rest in bars(count=75, seconds=300)]
    refusal(write_csv(tmp_path / "a.csv", rows), "no AM or PM", timezone=zone)


def test_epoch_counts_are_read_in_any_notation_unless_they_were_rounded(tmp_path):
    def written(form):
        rows = [(name, format(at.timestamp(), form), *rest) for name, at, *rest in MINUTES]
        return write_csv(tmp_path / "a.csv", rows)

    refusal(written(".5E"), r"'1\.70529E\+09', have lost their last digits")
    assert long_rows(written(".9E"))[0] == MINUTES


def test_counts_beside_an_empty_volume_with_no_header_are_not_dropped(tmp_path):
    path = write_csv(tmp_path / "a.csv", [(*row[:6], 0, row[6]) for row in MINUTES], None)
    choices = offered(refusal(path, "could be column 8"))
    assert long_rows(path, columns=choices[:1])[0] == MINUTES


def test_a_group_of_bse_is_not_added_to_the_symbol(tmp_path):
    rows = daily_bars()
    path = write_csv(tmp_path / "a.csv", [(*row, "A") for row in rows], (*HEADER, "SctySrs"))
    assert long_rows(path, columns=offered(refusal(path, "one of BSE's groups")))[0] == rows


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("INFY/15JAN.csv", "folder"),
        ("INFY/15-Jan-24.csv", "folder"),
        ("INFY/JAN24.csv", "folder"),
        ("INFY_FIVE_MINUTE.csv", "file"),
        ("INFY_1Y.csv", "file"),
    ],
)
def test_a_date_or_a_length_in_a_name_is_not_its_symbol(tmp_path, name, source):
    path, readings = write_csv(tmp_path / name, unnamed(MINUTES), HEADER[1:]), []
    assert long_rows(path, on_reading=readings.append)[0] == MINUTES
    assert f"Symbol from the {source}'s name" in readings[0].bars
