"""Volume is never lost, shrunk or taken from a running total in silence."""

from itertools import accumulate

import pandas as pd
import pytest

from support.price_files import DAILY, HEADER, MINUTES, bars, long_rows, offered, refusal, write_csv


@pytest.mark.parametrize("rows", [DAILY, MINUTES], ids=["daily", "minutes"])
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_an_unread_column_that_could_be_the_volume(tmp_path, rows, form):
    table = pd.DataFrame(rows, columns=[*HEADER[:6], "Units Dealt"]).assign(sma=1200.25, oi=7)
    getattr(table, f"to_{form}")(path := tmp_path / f"a.{form}", index=False)
    as_volume, ignored = offered(refusal(path, r"volume.*it could be 'Units Dealt'\."))
    assert long_rows(path, columns=(as_volume,))[0] == rows
    if rows is DAILY:
        assert long_rows(path, columns=(ignored,))[0] == [(*row[:6], 0) for row in rows]


@pytest.mark.parametrize("heading", ["volume", "cum_volume"])
@pytest.mark.parametrize("count", [5, 30])
def test_a_running_total_is_not_a_bars_volume(tmp_path, heading, count):
    rows = MINUTES[:count]
    totals = list(accumulate(row[6] for row in rows))
    both = [(*row, total) for row, total in zip(rows, totals, strict=True)]
    path = write_csv(tmp_path / "a.csv", both, (*HEADER[:6], "own", heading))
    *_, insisting = offered(refusal(path, f"'{heading}' .* a running total"))
    assert long_rows(path, columns=(("volume", "own"),))[0] == rows
    assert [row[6] for row in long_rows(path, columns=(insisting,))[0]] == totals


def test_a_few_rising_volumes_are_cleared_by_files_like_them(tmp_path):
    thin = [(*row[:6], 100 * n + 100) for n, row in enumerate(bars(["THIN"], count=5))]
    write_csv(tmp_path / "all/a.csv", thin)
    write_csv(tmp_path / "all/b.csv", MINUTES)
    assert long_rows(tmp_path / "all")[0] == MINUTES + thin


def test_a_days_total_volume_is_a_daily_bars_own(tmp_path):
    path = write_csv(tmp_path / "a.csv", DAILY, (*HEADER[:6], "Total Volume"))
    assert long_rows(path)[0] == DAILY


@pytest.mark.parametrize("heading", ["Volume (in Lakhs)", "Volume ('000)", "Exchange Volume"])
def test_volume_is_neither_shrunk_nor_lost(tmp_path, heading):
    path = write_csv(tmp_path / "a.csv", DAILY, (*HEADER[:6], heading))
    insisting, *_ = offered(refusal(path, "single shares|could be 'Exchange Volume'"))
    assert long_rows(path, columns=(insisting,))[0] == DAILY


def test_an_adjusted_close_with_no_header_is_not_the_volume(tmp_path):
    rows = [(*row[1:6], row[5] - 20, row[6]) for row in DAILY]
    path = write_csv(tmp_path / "INFY.csv", rows, header=None)
    assert long_rows(path, columns=offered(refusal(path, "holds fractions")))[0] == DAILY


@pytest.mark.parametrize("unit", ["M", "in K", "INR", "₹"])
def test_a_short_unit_on_a_volume_is_noticed(tmp_path, unit):
    path = write_csv(tmp_path / "a.csv", DAILY, (*HEADER[:6], f"Volume ({unit})"))
    assert long_rows(path, columns=offered(refusal(path, "single shares")))[0] == DAILY


@pytest.mark.parametrize("rows", [DAILY, MINUTES], ids=["daily", "minutes"])
@pytest.mark.parametrize("nothing", [0, ""])
def test_an_empty_volume_does_not_hide_a_filled_one(tmp_path, rows, nothing):
    both = [(*row[:6], nothing, row[6]) for row in rows]
    assert long_rows(write_csv(tmp_path / "a.csv", both, (*HEADER, "qty")))[0] == rows
    path = write_csv(tmp_path / "a.csv", both, (*HEADER, "Traded Qty"))
    as_volume, _ = offered(refusal(path, "could be 'Traded Qty'"))
    assert long_rows(path, columns=(as_volume,))[0] == rows
