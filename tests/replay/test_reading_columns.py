"""Columns that could mean two things are refused, and `--column` settles them."""

from datetime import UTC, timedelta

import pandas as pd
import pytest

from costwall.replay.reading import text
from support.price_files import (
    DAILY,
    HEADER,
    MINUTES,
    long_rows,
    offered,
    refusal,
    unnamed,
    write_csv,
)


@pytest.mark.parametrize("second", ["close", "Close Price", "close.1"])
@pytest.mark.parametrize("form", ["csv", "decimal comma"])
def test_two_columns_for_one_field_must_agree(tmp_path, monkeypatch, second, form):
    def write(rows):
        if form == "decimal comma":
            rows = [[str(cell).replace(".", ",") for cell in row] for row in rows]
        return write_csv(tmp_path / "a.csv", rows, (*HEADER, second), ";")

    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    rows = [(*row, row[5]) for row in MINUTES]
    assert long_rows(write(rows))[0] == MINUTES
    path = write([*rows[:-1], (*MINUTES[-1], 1229.5)])
    message = refusal(path, "two columns that differ could each be its close")
    assert long_rows(path, columns=offered(message))[0] == MINUTES
    assert long_rows(path, columns=(("close", "8"),))[0][-1][5] == 1229.5


@pytest.mark.parametrize(
    ("heading", "cell", "field"),
    [
        ("ticker", lambda row: "TCS", "symbol"),
        ("datetime", lambda row: row[1] + timedelta(minutes=1), "time"),
        ("date", lambda row: "2024-01-16", "time"),
        ("date", lambda row: "01/16/2024", "time"),
        ("time", lambda row: f"{row[1]:%T}", None),
        ("date", lambda row: "", None),
        ("ticker", lambda row: "INFY.NS", None),
        ("name", lambda row: "Infosys Ltd", None),
        ("datetime", lambda row: f"{row[1].astimezone(UTC):%F %T}", None),
        ("date", lambda row: "01/15/2024", None),
        ("High", lambda row: "Touched", None),
    ],
)
def test_a_second_column_casts_doubt_only_if_it_says_otherwise(tmp_path, heading, cell, field):
    path = write_csv(tmp_path / "a.csv", [(*row, cell(row)) for row in MINUTES], (*HEADER, heading))
    columns = offered(refusal(path, f"could each be its {field}")) if field else ()
    assert long_rows(path, columns=columns)[0] == MINUTES


@pytest.mark.parametrize(
    "columns",
    [
        ["symbol", "trade_date", "trade_type", "quantity", "price", "order_execution_time"],
        ["symbol", "trade_date", "time", "trade_type", "quantity", "price"],
        ["symbol", "trade_date", "quantity", "price"],
    ],
)
def test_a_tradebook_is_not_taken_for_prices(tmp_path, columns):
    fills = {
        "symbol": "INFY",
        "trade_date": ["2024-07-01", "2024-07-02"],
        "time": ["09:20:14", "14:05:02"],
        "trade_type": ["buy", "sell"],
        "quantity": 10,
        "price": [1500.5, 1503],
        "order_execution_time": ["2024-07-01T09:20:14", "2024-07-02T14:05:02"],
    }
    pd.DataFrame(fills)[columns].to_csv(tmp_path / "a.csv", index=False)
    refusal(tmp_path / "a.csv", "tradebook")


def test_any_heading_or_none_can_be_named(tmp_path):
    header = ("Aktie", "Zeit", "Anfang", "Hoch", "Tief", "Ende", "Stück")
    columns = tuple(zip(("symbol", "time", *HEADER[2:]), header, strict=True))
    path = write_csv(tmp_path / "a.csv", MINUTES, header, ";")
    refusal(path, "among 'Aktie', 'Zeit'.*--column time=")
    assert long_rows(path, columns=columns)[0] == MINUTES
    path = write_csv(path, [(*row[:6], 0, row[6]) for row in MINUTES], header=None)
    assert long_rows(path, columns=(("volume", "8"),))[0] == MINUTES


def test_a_choice_applies_to_the_files_that_have_its_heading_and_some_file_must(tmp_path):
    other = [("TCS", *row[1:]) for row in DAILY]
    write_csv(tmp_path / "all/INFY.csv", unnamed(DAILY), HEADER[1:])
    write_csv(tmp_path / "all/TCS.csv", unnamed(other), (*HEADER[1:6], "Units"))
    assert long_rows(tmp_path / "all", columns=(("volume", "Units"),))[0] == DAILY + other
    refusal(tmp_path / "all", "no file has a column 'Unit'", columns=(("volume", "Unit"),))
    refusal(tmp_path / "all", "Give FIELD=HEADING", columns=(("vol", "Units"),))


def test_a_column_number_does_not_take_another_column_of_other_files(tmp_path):
    write_csv(tmp_path / "all/a.csv", [(*row[:6], 0, row[6]) for row in DAILY], header=None)
    write_csv(tmp_path / "all/b.csv", [("TCS", *row[1:], 77) for row in DAILY], (*HEADER, "oi"))
    refusal(tmp_path / "all", "not headed alike", columns=(("volume", "8"),))


@pytest.mark.parametrize(
    ("at", "heading"),
    [(3, "High (52 week)"), (5, "% Close"), (6, "Volume(%)"), (6, "Volume (20 day avg)")],
)
def test_a_figure_derived_from_a_field_is_not_that_field(tmp_path, at, heading):
    beside = write_csv(tmp_path / "a.csv", [(*row, 7.5) for row in DAILY], (*HEADER, heading))
    assert long_rows(beside)[0] == DAILY
    alone = write_csv(tmp_path / "b.csv", DAILY, (*HEADER[:at], heading, *HEADER[at + 1 :]))
    refusal(alone, f"no column for {HEADER[at]}")
    assert long_rows(alone, columns=((HEADER[at], heading),))[0] == DAILY


def test_a_later_header_in_another_order_is_not_passed_over(tmp_path):
    order = (0, 1, 5, 3, 4, 2, 6)
    later = [[row[at] for at in order] for row in (HEADER, *MINUTES[9:])]
    refusal(write_csv(tmp_path / "a.csv", MINUTES[:9] + later), "a later header.*another order")


def test_prices_headed_as_paise_are_not_taken_for_rupees(tmp_path):
    header = (*HEADER[:2], *(f"{field} (paise)" for field in HEADER[2:6]), "volume")
    refusal(write_csv(tmp_path / "a.csv", DAILY, header), "open .paise.' is not headed as rupees")


def test_with_no_header_a_clock_may_follow_its_date_but_a_symbol_may_not(tmp_path):
    rows = [(f"{at:%Y%m%d %H%M%S}", *rest) for at, *rest in unnamed(MINUTES)]
    assert long_rows(write_csv(tmp_path / "INFY.Last.txt", rows, None, ";"))[0] == MINUTES
    rows = [(at, symbol, *rest) for symbol, at, *rest in MINUTES]
    refusal(path := write_csv(tmp_path / "a.csv", rows, None), "it has no header")
    fields = ("time", "symbol", *HEADER[2:])
    columns = tuple((field, str(at)) for at, field in enumerate(fields, start=1))
    assert long_rows(path, columns=columns)[0] == MINUTES


def test_a_last_price_is_not_taken_for_the_close_beside_an_adjusted_one(tmp_path):
    rows = [(*row[:5], row[2], *row[5:]) for row in DAILY]
    path = write_csv(tmp_path / "a.csv", rows, (*HEADER[:5], "Last", "adj_close", "volume"))
    refusal(path, r"could each be its close \('Last' and 'adj_close'\)")
    assert long_rows(path, columns=(("close", "adj_close"),))[0] == DAILY
    for choice in (("close", "Last"), ("ignore", "adj_close")):
        closes = [row[5] for row in long_rows(path, columns=(choice,))[0]]
        assert closes == [row[2] for row in DAILY]


def test_a_market_watch_with_broken_headings_lacks_only_a_date(tmp_path):
    names = ("SYMBOL", "DATE", "OPEN", "HIGH", "LOW", "LTP", "VOLUME", "PREV. CLOSE")
    table = [[f'"{name} \n"' for name in names], *([*row, 99] for row in DAILY)]
    undated = [[row[0], *row[2:]] for row in table]
    refusal(write_csv(tmp_path / "a.csv", undated, None), "no column for time")
    assert long_rows(write_csv(tmp_path / "a.csv", table, None))[0] == DAILY


def test_columns_in_any_order_with_no_header_are_read_by_their_numbers(tmp_path):
    rows = [(n, row[0], *row[2:], row[1]) for n, row in enumerate(DAILY)]
    path = write_csv(tmp_path / "a.csv", rows, None)
    refusal(path, "it has no header, and its columns are not in the order")
    fields = ("symbol", "open", "high", "low", "close", "volume", "time")
    columns = tuple((field, str(at)) for at, field in enumerate(fields, start=2))
    assert long_rows(path, columns=columns)[0] == DAILY
    refusal(path, "no column for open", columns=columns[:1] + columns[2:])


@pytest.mark.parametrize("time", [1705290300, "'2024-01-15T09:15:00+05:30'"])
def test_candles_packed_in_a_cell_are_not_passed_over_as_a_list_of_symbols(tmp_path, time):
    write_csv(tmp_path / "a.csv", DAILY)
    rows = [(f'"[{time}, 100.5, 101, 99, 100, 500]"', 200)]
    write_csv(tmp_path / "INFY.csv", rows, ("candles", "code"))
    refusal(tmp_path, "each of its candles is a list in one cell")
