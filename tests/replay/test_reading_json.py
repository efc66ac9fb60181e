"""JSON in any envelope gives its rows, each under its own symbol."""

import json

import pandas as pd
import pytest

from support.price_files import (
    DAILY,
    HEADER,
    MINUTES,
    daily_bars,
    long_rows,
    refusal,
    unnamed,
)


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
    refusal(path, "columns differ in length")


@pytest.mark.parametrize("orient", ["split", "records", "index", "columns", "table"])
@pytest.mark.parametrize("index", [None, "ts"])
def test_each_orient_of_pandas_is_read_by_its_headings(tmp_path, orient, index):
    table = pd.DataFrame(MINUTES, columns=HEADER)[list(HEADER[::-1])]
    table = table.set_index(index) if index else table
    table.to_json(path := tmp_path / "data.json", orient=orient, date_format="iso")
    if index and orient == "records":  # which drops the index
        refusal(path, "no column for time")
    else:
        assert long_rows(path)[0] == MINUTES


def test_a_list_of_headings_beside_the_rows_names_them(tmp_path):
    rows = [[day, *values[::-1]] for day, *values in as_lists(DAILY)]
    dataset = {"column_names": ["Date", *HEADER[:1:-1]], "data": rows}
    (path := tmp_path / "INFY.json").write_text(json.dumps({"dataset": dataset}))
    assert long_rows(path)[0] == DAILY


def test_pythons_nan_is_a_missing_value(tmp_path):
    records = [row | {"sma": float("nan")} for row in as_objects(DAILY)]
    (path := tmp_path / "INFY.json").write_text(json.dumps(records))
    assert long_rows(path)[0] == DAILY


@pytest.mark.parametrize(("written", "symbol"), [("ACME.BSE", "ACME.BSE"), ("ACME.NSE", "ACME")])
def test_another_exchanges_bars_do_not_take_the_files_name(tmp_path, written, symbol):
    rows = daily_bars(["ACME"])
    document = {"About": {"2. Symbol": written}, "Series": as_objects(rows)}
    (tmp_path / "ACME.json").write_text(json.dumps(document))
    assert long_rows(tmp_path)[0] == [(symbol, *row[1:]) for row in rows]
