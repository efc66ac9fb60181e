"""Tables with a column, or a group of columns, for each symbol."""

import pandas as pd
import pytest

from support.price_files import DAILY, HEADER, bars, long_rows, refusal, unnamed, write_csv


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


def test_capitals_alone_do_not_make_a_table_of_closes(tmp_path):
    path = table_of(tmp_path / "NIFTY.csv", lambda row, n: 22.5 / n, ("Date", "PE", "PB"))
    refusal(path, "could be symbols, or other figures.*'closes' in the file's name")
    rows, _ = long_rows(path.rename(tmp_path / "my_closes.csv"))
    assert {(row[0], row[5]) for row in rows} == {("PE", 22.5), ("PB", 11.25)}


def test_yfinances_row_of_tickers_counts_without_its_label(tmp_path):
    rows = [("", *["INFY.NS"] * 5), *unnamed(DAILY)]
    assert long_rows(write_csv(tmp_path / "TCS.csv", rows, ("Date", *HEADER[2:])))[0] == DAILY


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


@pytest.mark.parametrize("form", ["csv", "merged cells", "parquet"])
@pytest.mark.parametrize("by_symbol", [False, True])
def test_a_pivoted_table_keeps_every_symbol(tmp_path, form, by_symbol):
    rows = sorted(bars(("INFY", "TCS")))
    wide = pd.DataFrame(rows, columns=HEADER).pivot(index="ts", columns="symbol")
    wide = wide.swaplevel(axis=1).sort_index(axis=1) if by_symbol else wide
    if form == "parquet":
        wide.to_parquet(tmp_path / "a.parquet")
    else:
        top, *rest = (line.split(",") for line in wide.to_csv().splitlines())
        if form == "merged cells":
            top = [cell * (cell not in top[:at]) for at, cell in enumerate(top)]
        write_csv(tmp_path / "a.csv", rest, top)
    assert long_rows(tmp_path)[0] == rows
