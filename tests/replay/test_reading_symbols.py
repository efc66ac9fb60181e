"""Where a row's symbol comes from, and when that is in doubt."""

import pandas as pd
import pytest

from costwall.replay.reading import text
from support.price_files import (
    DAILY,
    HEADER,
    MINUTES,
    daily_bars,
    long_rows,
    offered,
    refusal,
    unnamed,
    write_csv,
    write_workbook,
)

DAYS = daily_bars(count=60)


@pytest.mark.parametrize(
    ("heading", "cells", "doubted"),
    [
        ("Counter", ["TCS"], True),
        ("Exchange Symbol", ["TCS"], True),
        ("Company", ["Infosys", "Wipro"], True),
        ("Counter", ["INFY.NS"], False),
        ("Company", ["Infosys Ltd"], False),
        ("Exchange", ["NSE"], False),
        ("Signal", ["LONG", "SHORT"], False),
        ("Sector", ["IT"], False),
        ("ISIN", ["INE009A01021"], False),
    ],
)
def test_an_unread_column_that_could_be_the_symbol(tmp_path, heading, cells, doubted):
    rows = [(cells[n % len(cells)], *row[1:]) for n, row in enumerate(DAILY)]
    path, columns = write_csv(tmp_path / "INFY.csv", rows, (heading, *HEADER[1:])), []
    if doubted:
        as_symbol, *columns = offered(refusal(path, f"'{heading}' (could be it|is not read)"))
        found, _ = long_rows(path, columns=(as_symbol,))
        assert {row[0] for row in found} == set(map(str.upper, cells))
    assert long_rows(path, columns=tuple(columns))[0] == DAILY


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        (name, "INFY")
        for name in ("nifty_50_INFY", "infy_1D_IST", "infy_ADJ", "infy_FY24_Q1", "INFY_Stock_Data")
    ]
    + [
        (name, "") for name in ("NIFTY_500_INFY", "HDFC_bank", "LT_Foods", "infy_BSE", "stock_data")
    ],
)
def test_a_file_is_not_named_for_part_of_a_company_or_for_its_index(tmp_path, name, symbol):
    path = write_csv(tmp_path / f"{name}.csv", unnamed(DAILY), HEADER[1:])
    if symbol:
        assert long_rows(path)[0] == DAILY
    else:
        refusal(path, "its name does not give one")


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("heading", "names"), [("Company", ("INFOSYS LTD", "WIPRO LTD")), ("Scrip Code", ("51", "52"))]
)
def test_a_second_company_far_down_a_file_is_not_merged(
    tmp_path, monkeypatch, form, heading, names
):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    rows = [(names[n >= 50], *row[1:]) for n, row in enumerate(daily_bars(count=60))]
    table, path = pd.DataFrame(rows, columns=[heading, *HEADER[1:]]), tmp_path / f"IT.{form}"
    getattr(table, f"to_{form}")(path, index=False)
    as_symbol, _ = offered(refusal(path, f"'{heading}' is not read.*'{names[1]}'"))
    assert long_rows(path, columns=(as_symbol,))[0] == rows


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Instrument", "EQ"),
        ("instrument_token", "408065"),
        ("code", "INE000A01000"),
        ("name", "Infosys Ltd"),
    ],
)
def test_a_code_for_one_share_gives_way_to_the_files_name(
    tmp_path, monkeypatch, form, heading, cell
):
    def write(name, cells):
        rows = [(cell, *row) for cell, row in zip(cells, unnamed(DAYS), strict=True)]
        table = pd.DataFrame(rows, columns=[heading, *HEADER[1:]])
        getattr(table, f"to_{form}")(path := tmp_path / f"{name}.{form}", index=False)
        return path

    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    assert long_rows(write("INFY", [cell] * 60))[0] == DAYS
    assert long_rows(write("data", [cell] * 60), symbol="INFY")[0] == DAYS
    refusal(
        write("INFY", [cell] * 59 + ["2953217"]), f"'{heading}' is not read, but its rows differ"
    )
    if cell != "EQ":
        assert long_rows(write("watchlist", [cell] * 60))[0][0][0] == cell.upper()


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("NIFTY 50-01-07-2024-to-10-07-2024", "NIFTY 50"),
        ("NIFTY MIDCAP 150-01-07-2024-to-10-07-2024", "NIFTY MIDCAP 150"),
        ("SBIN_01-07-24_2024-07-10", "SBIN"),
        ("SBIN_Fyers_Jul", "SBIN"),
        ("NSE_DLY_SBIN, 1D", "SBIN"),
        ("SBIN_Last_1_Year", "SBIN"),
        ("SBIN_angelone", "SBIN"),
        ("FNO/ANGELONE_daily", "ANGELONE"),
        ("NSE_BSE_2024", "BSE"),
        ("NIFTY 50_INDEX", "NIFTY 50"),
        ("BSE_500325", ""),
        ("BSE 500", ""),
        ("NIFTY_50_stocks_TCS", ""),
    ],
)
def test_dates_codes_and_labels_in_a_name_do_not_change_its_symbol(tmp_path, name, symbol):
    path = write_csv(tmp_path / f"{name}.csv", unnamed(DAILY), HEADER[1:])
    if symbol:
        assert long_rows(path)[0] == daily_bars((symbol,))
    else:
        refusal(path, "its name does not give one")


@pytest.mark.parametrize(
    ("name", "heading", "cells", "is_read"),
    [
        ("NIFTY", "instrument_name", ["NIFTY 50"], True),
        ("BANKNIFTY", "instrument_name", ["NIFTY BANK"], True),
        ("NIFTY", "instrument_name", ["NIFTY 500"], False),
        ("NIFTY", "instrument_name", ["NIFTY BANK"], False),
        ("INFY", "st_dir", ["UP", "DOWN"], True),
        ("INFY", "Remarks", ["", "DIVIDEND"], True),
    ],
)
def test_a_label_or_another_spelling_is_no_second_symbol(tmp_path, name, heading, cells, is_read):
    rows = [(*row[1:], cells[n % len(cells)]) for n, row in enumerate(DAILY)]
    path = write_csv(tmp_path / f"{name}.csv", rows, (*HEADER[1:], heading))
    if is_read:
        assert long_rows(path)[0] == daily_bars((name,))
    else:
        refusal(path, "could be it")


@pytest.mark.parametrize("other", ["INFY-BE", "NSE:INFY-BZ", "NSE-INFY", "NSE_INFY"])
def test_a_share_has_one_name_in_any_series_or_spelling(tmp_path, other):
    write_csv(tmp_path / "a.csv", [*DAILY[:3], *((other, *row) for row in unnamed(DAILY[3:6]))])
    write_csv(tmp_path / "INFY-BE.csv", unnamed(DAILY[6:]), HEADER[1:])
    assert long_rows(tmp_path)[0] == DAILY


def test_an_export_keeps_a_name_with_its_series(tmp_path):
    rows = daily_bars(("X-BE",))
    path = write_csv(tmp_path / "a.csv", [(*row, "live") for row in rows], (*HEADER, "price_basis"))
    assert long_rows(path)[0] == rows


@pytest.mark.parametrize(
    ("heading", "kinds"), [("exchange", ("NSE", "BSE")), ("interval", ("1m", "5m"))]
)
def test_another_exchange_or_length_does_not_displace_a_symbols_bars(tmp_path, heading, kinds):
    rows = [(*row, kinds[0]) for row in MINUTES]
    path = write_csv(tmp_path / "a.csv", rows, (*HEADER, heading))
    assert long_rows(path)[0] == MINUTES
    write_csv(path, [*rows, (*MINUTES[0][:6], 9000, kinds[1])], (*HEADER, heading))
    assert offered(refusal(path, f"'{heading}' is not read")) == (("ignore", heading),)


def test_each_sheet_of_a_workbook_is_a_file_named_for_it(tmp_path, caplog):
    both = daily_bars(("INFY", "TCS"))
    infy, tcs = ([HEADER[1:], *unnamed(both[start::2])] for start in (0, 1))
    path = write_workbook(tmp_path / "mine.xlsx", INFY=infy, TCS=tcs, Notes=[("From", "a vendor")])
    assert long_rows(path)[0] == sorted(both)
    assert "mine.xlsx/Notes" in caplog.text
    path = write_workbook(tmp_path / "INFY.xlsx", Notes=[("From", "a vendor")], Data=infy)
    assert long_rows(path)[0] == DAILY
    path = write_workbook(tmp_path / "both.xlsx", Sheet1=infy, Sheet2=tcs)
    refusal(path, "Sheet1.*its name does not give one")
