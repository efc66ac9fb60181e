"""A file that could be read in two ways is refused for that reason, and `--column` settles it."""

import json
import re
import shlex
from datetime import UTC, timedelta
from itertools import accumulate
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from costwall.core.errors import InputError
from costwall.core.times import IST
from costwall.replay.reading import text
from support.price_files import HEADER, bars, daily_bars, long_rows, write_csv, write_workbook

DAILY = daily_bars()
MINUTES = [(*row[:6], 500 + 300 * (n % 4)) for n, row in enumerate(bars())]


def refusal(path, match, **options):
    with pytest.raises(InputError, match=match) as caught:
        long_rows(path, **options)
    return str(caught.value)


def offered(message):
    """Return the choices that a refusal offers, as a shell would pass them on."""
    flags = re.findall(r"--column ('[^']+'|[\w=]+)", message)
    return tuple(tuple(shlex.split(flag)[0].split("=")) for flag in flags)


def unnamed(rows):
    return [row[1:] for row in rows]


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


@pytest.mark.parametrize("rows", [DAILY, MINUTES], ids=["daily", "minutes"])
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_an_unread_column_that_could_be_the_volume(tmp_path, rows, form):
    table = pd.DataFrame(rows, columns=[*HEADER[:6], "Units Dealt"]).assign(sma=1200.25, oi=7)
    getattr(table, f"to_{form}")(path := tmp_path / f"a.{form}", index=False)
    as_volume, ignored = offered(refusal(path, r"volume.*it could be 'Units Dealt'\."))
    assert long_rows(path, columns=(as_volume,))[0] == rows
    if rows is DAILY:
        assert long_rows(path, columns=(ignored,))[0] == [(*row[:6], 0) for row in rows]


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
        as_symbol, *columns = offered(refusal(path, f"symbol, but '{heading}' could be it"))
        found, _ = long_rows(path, columns=(as_symbol,))
        assert {row[0] for row in found} == set(map(str.upper, cells))
    assert long_rows(path, columns=tuple(columns))[0] == DAILY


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


def test_minutes_whose_clock_is_unread_are_not_taken_for_daily_bars(tmp_path):
    rows = [(s, f"{at:%F}", f"{at:%T}", *rest) for s, at, *rest in MINUTES]
    path = write_csv(tmp_path / "a.csv", rows, ("symbol", "date", "Samay", *HEADER[2:]))
    refusal(path, "several closes for each day.*--column time=")
    assert long_rows(path, columns=(("time", "samay"),))[0] == MINUTES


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


def table_of(path, cell, header=("Date", "INFY.NS", "TCS.NS")):
    rows = [(f"{row[1]:%F}", cell(row, 1), cell(row, 2)) for row in DAILY]
    return write_csv(path, rows, header)


@pytest.mark.parametrize(
    "cell",
    [lambda row, n: n * (500 + row[1].day % 2 * 400), lambda row, n: 1, lambda row, n: n / 3],
    ids=["volumes", "members", "weights"],
)
def test_a_table_of_other_numbers_is_not_taken_for_closes(tmp_path, cell):
    refusal(table_of(tmp_path / "a.csv", cell), "returns, weights or volumes")


def test_a_table_of_highs_does_not_displace_the_closes(tmp_path):
    closes = table_of(tmp_path / "all/close.csv", lambda row, n: n * row[5])
    table_of(tmp_path / "all/high_prices.csv", lambda row, n: n * row[3])
    refusal(tmp_path / "all", "high_prices.csv: its name says .* high")
    assert [row[5] for row in long_rows(closes)[0] if row[0] == "INFY"] == [r[5] for r in DAILY]


@pytest.mark.parametrize("spelling", ["{}_INFY.NS", "{} INFY.NS", "NIFTY_{}"])
def test_a_field_joined_to_a_symbol_is_not_another_symbol(tmp_path, spelling):
    headings = [spelling.format(field.title()) for field in HEADER[2:]]
    path = write_csv(tmp_path / "INFY.csv", unnamed(DAILY), ("Date", *headings))
    refusal(path, "headings are not known")
    assert long_rows(path, columns=tuple(zip(HEADER[2:], headings, strict=True)))[0] == DAILY


def as_lists(rows):
    return [[f"{at:%F}", *values] for _, at, *values in rows]


def as_objects(rows):
    return [dict(zip(("date", *HEADER[2:]), row, strict=True)) for row in as_lists(rows)]


@pytest.mark.parametrize(
    "document",
    [
        lambda tables: {name: as_objects(rows) for name, rows in tables.items()},
        lambda tables: {f"NSE:{name}": as_lists(rows) for name, rows in tables.items()},
        lambda tables: [{"symbol": n, "candles": as_lists(rows)} for n, rows in tables.items()],
    ],
)
def test_the_symbols_of_one_json_file_are_kept_apart(tmp_path, document):
    tables = {"INFY": DAILY[:4], "TCS": daily_bars(["TCS"])[4:]}
    (path := tmp_path / "watch.json").write_text(json.dumps(document(tables)))
    assert long_rows(path)[0] == tables["INFY"] + tables["TCS"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"data": as_objects(DAILY), "meta": {"series": ["N6"], "symbols": ["INFY"]}}),
        json.dumps(as_objects(DAILY))
        .replace("}", ', "CA": [{"subject": "Dividend"}]}', 1)
        .replace("close", "CH_CLOSING_PRICE"),
        pd.DataFrame(as_objects(DAILY)).to_json(),
        pd.DataFrame(as_objects(DAILY)).to_json(orient="table"),
    ],
    ids=["meta", "action", "columns", "table"],
)
def test_json_that_describes_or_numbers_its_rows(tmp_path, text):
    (path := tmp_path / "INFY.json").write_text(text)
    assert long_rows(path)[0] == DAILY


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


@pytest.mark.parametrize("heading", ["Volume (in Lakhs)", "Volume ('000)", "Exchange Volume"])
def test_volume_is_neither_shrunk_nor_lost(tmp_path, heading):
    path = write_csv(tmp_path / "a.csv", DAILY, (*HEADER[:6], heading))
    insisting, *_ = offered(refusal(path, "single shares|could be 'Exchange Volume'"))
    assert long_rows(path, columns=(insisting,))[0] == DAILY


def test_an_adjusted_close_with_no_header_is_not_the_volume(tmp_path):
    rows = [(*row[1:6], row[5] - 20, row[6]) for row in DAILY]
    path = write_csv(tmp_path / "INFY.csv", rows, header=None)
    assert long_rows(path, columns=offered(refusal(path, "holds fractions")))[0] == DAILY


def test_a_column_number_does_not_take_another_column_of_other_files(tmp_path):
    write_csv(tmp_path / "all/a.csv", [(*row[:6], 0, row[6]) for row in DAILY], header=None)
    write_csv(tmp_path / "all/b.csv", [("TCS", *row[1:], 77) for row in DAILY], (*HEADER, "oi"))
    refusal(tmp_path / "all", "not headed alike", columns=(("volume", "8"),))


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


def test_capitals_alone_do_not_make_a_table_of_closes(tmp_path):
    path = table_of(tmp_path / "NIFTY.csv", lambda row, n: 22.5 / n, ("Date", "PE", "PB"))
    refusal(path, "could be symbols, or other figures.*'closes' in the file's name")
    rows, _ = long_rows(path.rename(tmp_path / "my_closes.csv"))
    assert {(row[0], row[5]) for row in rows} == {("PE", 22.5), ("PB", 11.25)}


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
    as_symbol, _ = offered(refusal(path, f"'{heading}' could be it.*'{names[1]}'"))
    assert long_rows(path, columns=(as_symbol,))[0] == rows


def test_a_kind_of_security_is_not_the_symbol(tmp_path):
    rows = [("EQ", *row) for row in unnamed(DAILY)]
    path = write_csv(tmp_path / "INFY.csv", rows, ("Instrument", *HEADER[1:]))
    assert long_rows(path, columns=offered(refusal(path, "a kind of security")))[0] == DAILY


@pytest.mark.parametrize(
    ("envelope", "symbol"),
    [
        ({"symbol": "TCS", "candles": as_lists(DAILY)}, "TCS"),
        ({"TCS.NS": as_objects(DAILY)}, "TCS"),
        ({"meta": {"symbol": "TCS"}, "values": as_objects(DAILY)}, "TCS"),
        ({"symbol": "NSE_EQ|INE000A01000", "candles": as_lists(DAILY)}, "INFY"),
        ({"DATA": as_lists(DAILY)}, "INFY"),
    ],
)
def test_the_symbol_in_an_envelope_comes_before_the_files_name(tmp_path, envelope, symbol):
    (path := tmp_path / "INFY.json").write_text(json.dumps(envelope))
    assert long_rows(path)[0] == [(symbol, *row) for row in unnamed(DAILY)]
    assert long_rows(path, symbol="INFY")[0] == DAILY


def test_tables_described_one_by_one_keep_their_symbols(tmp_path):
    tables = {"INFY": DAILY[:4], "TCS": daily_bars(["TCS"])[4:]}
    replies = [{"meta": {"symbol": n}, "values": as_objects(rows)} for n, rows in tables.items()]
    (path := tmp_path / "watch.json").write_text(json.dumps(replies))
    assert long_rows(path)[0] == tables["INFY"] + tables["TCS"]


def test_yfinances_row_of_tickers_counts_without_its_label(tmp_path):
    rows = [("", *["INFY.NS"] * 5), *unnamed(DAILY)]
    assert long_rows(write_csv(tmp_path / "TCS.csv", rows, ("Date", *HEADER[2:])))[0] == DAILY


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
    ("at", "heading"),
    [(3, "High (52 week)"), (5, "% Close"), (6, "Volume(%)"), (6, "Volume (20 day avg)")],
)
def test_a_figure_derived_from_a_field_is_not_that_field(tmp_path, at, heading):
    beside = write_csv(tmp_path / "a.csv", [(*row, 7.5) for row in DAILY], (*HEADER, heading))
    assert long_rows(beside)[0] == DAILY
    alone = write_csv(tmp_path / "b.csv", DAILY, (*HEADER[:at], heading, *HEADER[at + 1 :]))
    refusal(alone, f"no column for {HEADER[at]}")
    assert long_rows(alone, columns=((HEADER[at], heading),))[0] == DAILY


@pytest.mark.parametrize("unit", ["M", "in K", "INR", "₹"])
def test_a_short_unit_on_a_volume_is_noticed(tmp_path, unit):
    path = write_csv(tmp_path / "a.csv", DAILY, (*HEADER[:6], f"Volume ({unit})"))
    assert long_rows(path, columns=offered(refusal(path, "single shares")))[0] == DAILY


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


@pytest.mark.parametrize("name", ["chart", "INFY", "TCS"])
def test_times_in_json_are_joined_to_prices_that_lie_deeper(tmp_path, name):
    _, times, *values = zip(*MINUTES, strict=True)
    chart = {
        "meta": {"symbol": "INFY.NS", "validRanges": ["1d", "5d"]},
        "timestamp": [int(time.timestamp()) for time in times],
        "indicators": {
            "quote": [dict(zip(HEADER[2:], values, strict=True))],
            "adjclose": [{"adjclose": values[0]}],
        },
    }
    path = tmp_path / f"{name}.json"
    path.write_text(json.dumps({"chart": {"result": [chart], "error": None}}))
    assert long_rows(path)[0] == MINUTES
    path.write_text(json.dumps(chart | {"timestamp": chart["timestamp"][1:]}))
    refusal(path, "times and prices differ in number")


@pytest.mark.parametrize(
    ("name", "mark", "cause"),
    [
        ("prices", "", ""),
        ("Nifty50_Stock_Prices", "", ""),
        ("smallcap", ".NS", ""),
        ("INFY_prices", "", "could be symbols, or other figures"),
        ("market_cap", ".NS", "holds each symbol's market_cap"),
        ("sma20", ".NS", "holds each symbol's sma"),
    ],
)
def test_a_table_is_closes_if_its_name_allows(tmp_path, name, mark, cause):
    header = ("Date", f"INFY{mark}", f"TCS{mark}")
    path = write_csv(tmp_path / f"{name}.csv", [(row[1], 1500.5, 3900) for row in DAILY], header)
    if cause:
        refusal(path, cause)
    else:
        assert {(row[0], row[5]) for row in long_rows(path)[0]} == {("INFY", 1500.5), ("TCS", 3900)}
