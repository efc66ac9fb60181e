"""The same bars, written as each vendor and spreadsheet writes them."""

import gzip
import json
import zipfile
from datetime import UTC, timedelta
from pathlib import PurePath

import pandas as pd
import pytest

from costwall.core.errors import InputError
from costwall.replay.reading import workbook
from costwall.replay.reading.options import ReadOptions
from costwall.replay.reading.symbols import ticker_in_name
from support.price_files import HEADER, bars, daily_bars, days, long_rows, write_csv, write_workbook

ROWS = bars()
EXPECTED = (ROWS, {60})
OHLCV = HEADER[2:]

TIMES = {
    "kite": lambda at: f"{at:%FT%T%z}",
    "utc": lambda at: f"{at.astimezone(UTC):%FT%T}.000Z",
    "naive": lambda at: f"{at:%F %H:%M}",
    "day first": lambda at: f"{at:%d-%m-%Y} {at.hour}:{at:%M}",
    "month first": lambda at: f"{at.month}/{at.day}/{at:%y %I:%M:%S %p}",
    "month name": lambda at: f"{at:%d-%b-%Y %T}".upper(),
    "long": lambda at: f'"{at:%A, %B %d, %Y %T} IST"',
    "browser": lambda at: f"{at:%a %b %d %Y %T} GMT+0530 (India Standard Time)",
    "compact": lambda at: f"{at:%Y%m%d %H%M%S}",
    "digits": lambda at: f"{at:%Y%m%d%H%M}",
    "epoch": lambda at: int(at.timestamp()),
    "padded epoch": lambda at: f" {at.timestamp()} ",
    "epoch ms": lambda at: int(at.timestamp()) * 1000,
    "epoch ns": lambda at: int(at.timestamp()) * 10**9,
    "spreadsheet": lambda at: round((at.timestamp() + 19_800) / 86_400 + 25_569, 6),
}


@pytest.mark.parametrize("spelling", TIMES)
def test_times_in_any_spelling(tmp_path, spelling):
    rows = [(symbol, TIMES[spelling](at), *values) for symbol, at, *values in ROWS]
    assert long_rows(write_csv(tmp_path / "a.csv", rows)) == EXPECTED


@pytest.mark.parametrize(
    ("header", "day", "clock", "lag"),
    [
        (("Ticker", "Date", "Time", *OHLCV, "Open Interest"), "%d/%m/%Y", "%T", 59),
        (
            ("<ticker>", "<date>", "<time>", *(f"<{c}>" for c in OHLCV), "<o/i>"),
            "%Y%m%d",
            "%H%M",
            0,
        ),
        (None, "%Y%m%d", "%H:%M", 0),
        (("SYMBOL", "Date", "Time", *OHLCV, "oi"), "%F", "%F %T", 0),
    ],
    ids=["gfdl", "metastock", "amibroker", "date beside a timestamp"],
)
def test_date_and_time_in_two_columns(tmp_path, header, day, clock, lag):
    rows = [
        (f"{s}.NSE", f"{at:{day}}", f"{at + timedelta(seconds=lag):{clock}}", *values, 0)
        for s, at, *values in ROWS
    ]
    assert long_rows(write_csv(tmp_path / "a.txt", rows, header)) == EXPECTED


@pytest.mark.parametrize(
    ("separator", "number"),
    [
        (",", lambda n: f'"{n:,}"'.replace("123,", "1,23,")),
        (";", lambda n: f"{n:,}".translate(str.maketrans(",.", ".,"))),
        ("\t", lambda n: f" ₹{n} "),
        ("|", lambda n: f"{n:.6e}"),
    ],
    ids=["indian groups", "decimal comma", "rupee sign", "exponent"],
)
def test_numbers_in_any_spelling(tmp_path, separator, number):
    rows = [(symbol, at, *map(number, values)) for symbol, at, *values in ROWS]
    assert long_rows(write_csv(tmp_path / "a.csv", rows, separator=separator)) == EXPECTED


def test_titles_blank_rows_repeated_headers_and_footers_are_passed_over(tmp_path):
    header = tuple(f" {name.upper()} " for name in HEADER)
    newest_first = ROWS[::-1]
    rows = [("Open, High and Low",), (), header, *newest_first[:9], ("",) * 7, header]
    rows += [*newest_first[9:], ("Total", "", 1, 2, 3, 4, 5), ("Source: a vendor",)]
    path = write_csv(tmp_path / "a.csv", rows, header=None)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert long_rows(path) == EXPECTED


def test_columns_under_an_unknown_header_are_not_guessed(tmp_path):
    path = write_csv(tmp_path / "a.csv", ROWS, ("Aktie", "Zeit", "S", "Hoch", "Tief", "E", "Stk"))
    with pytest.raises(InputError, match="give it a header"):
        long_rows(path)


def test_day_and_month_are_settled_by_a_flag_or_another_file_and_never_guessed(tmp_path):
    def dated(day):
        return [(s, f"{at:%d/%m/%Y %T}", *values) for s, at, *values in bars(day=day)]

    path = write_csv(tmp_path / "a.csv", dated("2024-02-01"))
    with pytest.raises(InputError, match=r"'01/02/2024 09:15:00'.*--date-order"):
        long_rows(path)
    assert long_rows(path, date_order="mdy")[0] == bars(day="2024-01-02")
    write_csv(tmp_path / "b.csv", dated("2024-02-13"))
    assert long_rows(tmp_path)[0] == bars(day="2024-02-01") + bars(day="2024-02-13")


CANDLES = [[f"{at:%FT%T}+05:30", *values] for _, at, *values in ROWS]
RECORDS = [dict(zip(("timestamp", *OHLCV), candle, strict=True)) for candle in CANDLES]
REPLIES = {
    "kite": json.dumps({"status": "success", "data": {"candles": CANDLES}}, indent=1),
    "angel one": json.dumps({"status": True, "message": "SUCCESS", "data": CANDLES}),
    "records": json.dumps({"status": "success", "data": RECORDS}),
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "keyed by time": json.dumps(
        {
            "About": {"1. Symbol": "INFY.NSE", "2. Refreshed": "2024-01-16"},
            "Series": {
                at: {f"{n}. {name}": str(values[n]) for n, name in enumerate(OHLCV)}
                for at, *values in CANDLES
            },
        }
    ),
    "lists keyed by time": json.dumps({at: values for at, *values in CANDLES}),
    "pandas": pd.DataFrame([row[2:] for row in ROWS], [row[1] for row in ROWS], OHLCV).to_json(
        date_format="iso"
    ),
    "described": json.dumps({"meta": {"symbol": "INFY", "interval": "1min"}, "values": RECORDS}),
    "columns": json.dumps({key: [record[key] for record in RECORDS] for key in RECORDS[0]}),
}


@pytest.mark.parametrize("shape", REPLIES)
def test_json_candles(tmp_path, shape):
    (tmp_path / "INFY.json").write_text(REPLIES[shape])
    assert long_rows(tmp_path) == EXPECTED


@pytest.mark.parametrize("members", [2, 60])
def test_files_for_each_symbol_zipped_or_gzipped(tmp_path, members):
    symbols = [f"S{number:02}" for number in range(members)]
    rows = bars([*symbols, "M&M"])

    def content(symbol):
        own = [row[1:] for row in rows if row[0] == symbol]
        return write_csv(tmp_path / "scratch.csv", own, HEADER[1:]).read_bytes()

    (folder := tmp_path / "data").mkdir()
    (folder / "m&m_minute.csv.gz").write_bytes(gzip.compress(content("M&M")))
    (folder / "README.txt").write_text("About these files")
    (folder / "UNLISTED.csv").write_text(",".join(HEADER[1:]))
    with zipfile.ZipFile(folder / "rest.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._S00.csv", b"\0\0")
        for symbol in symbols:
            archive.writestr(f"2024/{symbol}.csv", content(symbol))
    assert long_rows(folder) == (sorted(rows), {60})


@pytest.mark.parametrize("form", ["csv", "csv by ticker", "merged cells", "parquet"])
def test_wide_yfinance_tables(tmp_path, form):
    rows = bars(("INFY", "TCS"))[:-1]
    table = pd.DataFrame(rows, columns=["Ticker", "Datetime", *map(str.title, OHLCV)])
    table["Ticker"] += ".NS"
    table["Adj Close"] = 1.0
    wide = table.pivot(index="Datetime", columns="Ticker").sort_index(axis=1).tz_convert("UTC")
    wide.columns.names = ["Price", "Ticker"]
    if form == "parquet":
        wide.to_parquet(tmp_path / "a.parquet")
    elif form == "merged cells":
        top, rest = wide.to_csv().split("\n", 1)
        top = ",".join(cell * (at % 2 or not at) for at, cell in enumerate(top.split(",")))
        (tmp_path / "a.csv").write_text(f"{top}\n{rest}")
    else:
        (wide if form == "csv" else wide.swaplevel(axis=1)).to_csv(tmp_path / "a.csv")
    assert long_rows(tmp_path) == (sorted(rows), {60})


def test_parquet_from_pandas_with_an_index_and_narrow_types(tmp_path):
    rows = [(symbol, at, o + 0.05, *rest) for symbol, at, o, *rest in ROWS]
    table = pd.DataFrame(rows, columns=HEADER).set_index("ts").rename_axis(None)
    table = table.astype({"open": "float32", "volume": "uint32", "symbol": "category"})
    table.tz_localize(None).to_parquet(tmp_path / "a.parquet")
    assert long_rows(tmp_path) == (rows, {60})


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("BAJAJ-AUTO.csv", "BAJAJ-AUTO"),
        ("infy.NS.csv", "INFY"),
        ("NSE_3MINDIA_5min_2024-01-02.csv", "3MINDIA"),
        ("NSE_TCS, 5_a1b2c.csv", "TCS"),
        ("20MICRONS (1).csv", "20MICRONS"),
        ("NIFTY BANK_minute.csv", "NIFTY BANK"),
        ("Quote-Equity-M&M-EQ-01-01-2024-to-01-02-2024.csv", "M&M"),
        ("nifty_smallcap_250.csv", "NIFTY SMALLCAP 250"),
        ("NIFTY_50_5_minute_2024-01-02.csv", "NIFTY 50"),
        ("NIFTY_BANK_daily.csv", "NIFTY BANK"),
        ("NIFTY_spot_15.csv", "NIFTY"),
        ("india-vix.csv", "INDIA VIX"),
        ("NSE-BAJAJ-AUTO-daily.csv", "BAJAJ-AUTO"),
        ("nse-sbin.csv", "SBIN"),
        ("RELIANCE_NS.csv", "RELIANCE"),
        ("SBIN/2024-01-02.csv", "SBIN"),
        ("symbol=M%26M/part-0.parquet", "M&M"),
        ("M%26M.NS.csv", "M&M"),
        ("SBIN5min.csv.csv", "SBIN"),
        ("SBIN/train.csv", "SBIN"),
        ("SBIN/chunk12.csv", "SBIN"),
        ("BHARATBOND-APR33.csv", "BHARATBOND-APR33"),
        ("Book1.xlsx", ""),
        ("HistoricalData_1707.csv", ""),
    ],
)
def test_the_symbol_in_a_files_name(name, symbol):
    assert ticker_in_name(PurePath(name)) == symbol


def test_a_file_with_no_symbol_asks_for_one(tmp_path):
    path = write_csv(tmp_path / "data.csv", [row[1:] for row in ROWS], HEADER[1:])
    with pytest.raises(InputError, match="pass --symbol"):
        long_rows(path)
    assert long_rows(path, symbol="infy") == EXPECTED
    write_csv(path, [row[1:] for row in bars(("A", "B"))], HEADER[1:])
    with pytest.raises(InputError, match="no column for symbol"):
        long_rows(path, symbol="infy")


def test_other_series_of_one_issuer_are_other_symbols(tmp_path):
    rows = [("NTPC", series, "15-JAN-2024", 2, 3, 1, 2, 5) for series in ("EQ", "N6")]
    path = write_csv(tmp_path / "a.csv", rows, ("SYMBOL", "SERIES", "TIMESTAMP", *OHLCV))
    found, lengths = long_rows(path)
    assert ([row[0] for row in found], lengths) == (["NTPC", "NTPC-N6"], {86_400})


@pytest.mark.parametrize(
    ("columns", "values", "volume"),
    [
        (("volume",), lambda n: (100 * n + 100,), 1000),
        (("volume",), lambda n: (50 + 100 * (n % 2),), 1000),
        (("qty",), lambda n: (n,), 45),
        (("volume", "open", "high", "low", "close"), lambda n: (n + 1, 5, 99, 1, 6), 10),
    ],
    ids=["running total", "each tick's own", "trades", "with the day's range"],
)
def test_tick_volume_goes_by_name_or_by_evidence(tmp_path, columns, values, volume):
    ticks = [(f"2024-01-15 09:15:0{n}.5", 10 + n, *values(n)) for n in range(10)]
    path = write_csv(tmp_path / "INFY.csv", ticks, ("time", "ltp", *columns))
    assert long_rows(path) == ([("INFY", ROWS[0][1], 10, 19, 10, 19, volume)], {60})


@pytest.mark.parametrize("column", ["volume", "ltq"])
def test_tick_volume_that_could_be_either_asks(tmp_path, column):
    ticks = [("2024-01-15 09:15:01", 10, 100), ("2024-01-15 09:15:02", 10, 150)]
    path = write_csv(tmp_path / "INFY.csv", ticks, ("time", "ltp", column))
    with pytest.raises(InputError, match="--tick-volume each"):
        long_rows(path)
    assert long_rows(path, tick_volume="each")[0][0][-1] == 250


@pytest.mark.parametrize(
    "option", [{"timezone": "Mumbai"}, {"timezone": "Asia"}, {"stamp": "mid"}, {"bar_seconds": 0}]
)
def test_a_bad_flag_is_named(option):
    with pytest.raises(InputError, match=f"--{next(iter(option)).replace('_', '-')}"):
        ReadOptions(**option)


def test_daily_bars_stamped_at_the_open_are_dated_and_weekly_bars_refused(tmp_path):
    def every(step):
        starts = [ROWS[0][1] + timedelta(days=step * n) for n in range(8)]
        return write_csv(tmp_path / "a.csv", [("INFY", at, 2, 3, 1, 2, 5) for at in starts])

    found, lengths = long_rows(every(1))
    assert (found[0][1], lengths) == (ROWS[0][1].replace(hour=0, minute=0), {86_400})
    with pytest.raises(InputError, match="weekly or longer"):
        long_rows(every(7))


def test_a_headerless_file_under_a_title_keeps_its_first_row(tmp_path):
    rows = [(s, f"{at:%Y%m%d}.0", f"{at:%H:%M}", *values, 0) for s, at, *values in ROWS]
    path = write_csv(tmp_path / "a.txt", [("Exported on", "2024-01-16"), *rows], header=None)
    assert long_rows(path) == EXPECTED


def test_shoonyas_own_volume_is_read_and_not_its_total(tmp_path):
    header = ("stat", "time", "into", "inth", "intl", "intc", "intv", "v")
    rows = [("Ok", f"{row[1]:%d-%m-%Y %T}", *row[2:], 10**6 * n) for n, row in enumerate(ROWS)]
    assert long_rows(write_csv(tmp_path / "INFY.csv", rows[::-1], header)) == EXPECTED


def test_nses_api_with_its_three_spellings_of_the_date(tmp_path):
    names = "OPENING_PRICE TRADE_HIGH_PRICE TRADE_LOW_PRICE CLOSING_PRICE TOT_TRADED_QTY"
    records = [
        {"CH_SYMBOL": symbol, "CH_SERIES": "EQ", "CH_TIMESTAMP": f"{at:%F}"}
        | {"TIMESTAMP": f"{at.astimezone(UTC):%FT%T}.000Z", "mTIMESTAMP": f"{at:%d-%b-%Y}"}
        | {f"CH_{name}": value for name, value in zip(names.split(), values, strict=True)}
        for symbol, at, *values in daily_bars()
    ]
    (tmp_path / "reply.json").write_text(json.dumps({"data": records}))
    assert long_rows(tmp_path) == (daily_bars(), {86_400})


@pytest.mark.parametrize("form", ["csv", "parquet", "json"])
@pytest.mark.parametrize("mark", ["", ".NS"])
def test_a_table_of_closes_gives_flat_daily_bars(tmp_path, form, mark):
    rows = [(row[0], row[1], *[row[5]] * 4, 0) for row in daily_bars(("M&M", "TCS"))[1:]]
    table = pd.DataFrame(rows, columns=HEADER).pivot(index="ts", columns="symbol", values="close")
    table = table.rename_axis(index="Date", columns=None).add_suffix(mark)
    getattr(table, f"to_{form}")(
        tmp_path / f"closes.{form}", **({"date_format": "iso"} if form == "json" else {})
    )
    assert long_rows(tmp_path) == (sorted(rows), {86_400})


def test_a_table_of_closes_from_a_spreadsheet_with_day_numbers_and_notes(tmp_path):
    path = write_csv(tmp_path / "a.csv", [(45_474, 7.5, "new")], ("Date", "INFY.NS", "Notes"))
    assert long_rows(path)[0] == [(*daily_bars()[0][:2], 7.5, 7.5, 7.5, 7.5, 0)]


def test_a_table_of_returns_is_not_one_of_closes(tmp_path):
    rows = [("2024-07-01", 0.01, -0.02), ("2024-07-02", -0.01, 0.03)]
    with pytest.raises(InputError, match=r"negative.*as returns"):
        long_rows(write_csv(tmp_path / "a.csv", rows, ("Date", "INFY.NS", "TCS.NS")))


def test_prices_under_strange_capitals_are_not_taken_for_a_table_of_closes(tmp_path):
    rows = [row[1:] for row in daily_bars()]
    path = write_csv(tmp_path / "INFY.csv", rows, ("DATE", "OP", "HI", "LO", "CL", "TQ"))
    with pytest.raises(InputError, match=r"one symbol's prices.*--column open="):
        long_rows(path)


def test_a_workbook_reads_as_its_csv_does(tmp_path):
    write_workbook(tmp_path / "a.xlsx", Prices=[("My bars",), HEADER, *ROWS], Unused=[])
    assert long_rows(tmp_path) == EXPECTED


def test_another_workbook_in_a_folder_is_passed_over_aloud(tmp_path, caplog):
    write_csv(tmp_path / "a.csv", ROWS)
    path = write_workbook(tmp_path / "budget.xlsx", One=[("Rent", 5)], Two=[("Food", 2)])
    assert long_rows(tmp_path) == EXPECTED
    assert "budget.xlsx" in caplog.text
    with pytest.raises(InputError, match="no rows of prices"):
        days(path)


@pytest.mark.parametrize("limit", ["MAX_WORKBOOK_BYTES", "MAX_CELLS"])
def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    path = write_workbook(tmp_path / "a.xlsx", Prices=[HEADER, *ROWS * 100])
    monkeypatch.setattr(workbook, limit, 20_000)
    assert path.stat().st_size < 20_000
    with pytest.raises(InputError, match="the limit for a workbook"):
        long_rows(path)
