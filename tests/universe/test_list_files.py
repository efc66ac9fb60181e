import csv
import json
import zipfile
from datetime import date

import pytest

from costwall.core.errors import InputError
from costwall.core.market.listing import Action
from costwall.replay.universe.importing import ImportOptions, read_lists
from costwall.replay.universe.subjects import actions_in
from support import shared

TODAY = date(2026, 9, 1)
BANDS = 'Symbol,Series,Security Name,Band,Remarks\nA,EQ,"A, Ltd",5,-\nM&M,EQ,M Ltd,No Band,-\n'
EQUITIES = "SYMBOL, SERIES, DATE OF LISTING\nA,EQ,06-OCT-2008\nB,BE,20-APR-2026\n"
INSTRUMENTS = "tradingsymbol,name,tick_size,segment\n"


def read(path, **options):
    (imported,) = read_lists([path], ImportOptions(TODAY, **options))
    return imported.dated


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, name="list.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read(tmp_path / name, **options)

    return write_and_read


def real(name):
    """Return a real file as it is read, and its rows as plain text."""
    path = shared(f"data/formats/{name}")
    with path.open(newline="", encoding="latin-1") as text:
        return read(path), list(csv.reader(text))


def values(dated, field):
    return {symbol: getattr(name, field) for symbol, name in dated.names.items()}


def test_nses_list_of_equities():
    dated, rows = real("EQUITY_L.csv")
    assert (dated.kind, dated.as_of, len(dated.names)) == ("equities", TODAY, 2365)
    assert values(dated, "series") == {row[0]: row[2] for row in rows[1:]}


def test_nses_list_of_etfs():
    dated, rows = real("eq_etfseclist.csv")
    assert (dated.kind, list(dated.names)) == ("etfs", [row[0] for row in rows[1:]])


@pytest.mark.parametrize(("size", "members"), [(100, 100), (500, 501)])
def test_an_indexs_constituents_without_its_stand_ins(size, members):
    dated, rows = real(f"ind_nifty{size}list.csv")
    assert (dated.kind, len(dated.names)) == (f"index-NIFTY{size}", members)
    assert set(dated.names) == {row[2] for row in rows[1:]} - {"DUMMYSKFIN"}


def test_nses_price_bands():
    dated, rows = real("sec_list.csv")
    assert (dated.kind, len(dated.names)) == ("bands", len(rows) - 1)
    for symbol, series, _, band, remark in rows[1:]:
        is_share = series in ("EQ", "BE", "BZ", "SM", "ST", "SZ")
        name = dated.names[symbol if is_share else f"{symbol}-{series}"]
        assert (name.series, name.band_percent) == (series, float(band.replace("No Band", "0")))
        assert name.surveillance == ("GSM" if "GSM" in remark else None)


def test_nses_symbol_changes_which_have_no_header():
    dated, rows = real("symbolchange.csv")
    read_rows = [
        [old, new, f"{day:%d-%b-%Y}".upper()]
        for old, changes in values(dated, "changes").items()
        for day, new in changes
    ]
    assert dated.kind == "symbol_changes"
    assert sorted(read_rows) == sorted([cell.strip() for cell in row[-3:]] for row in rows)


def test_zerodhas_margins_under_a_title_and_among_spreadsheet_errors():
    dated, rows = real("zerodha_mis_margins.csv")
    assert (dated.kind, len(dated.names)) == ("mis", 1647)
    assert values(dated, "margin_percent") == {r[1]: float(r[4]) for r in rows[3:] if r[1]}


def test_kites_instruments_without_the_indices():
    dated, rows = real("kite_instruments_NSE.csv")
    written = {
        symbol if name.series == "EQ" else f"{symbol}-{name.series}": name.tick
        for symbol, name in dated.names.items()
    }
    assert written == {row[2]: float(row[7]) for row in rows[1:] if row[10] == "NSE"}
    assert dated.names["BAJAJ-AUTO"].series == "EQ"
    assert list(values(dated, "series").values()).count("BE") == 115


def test_a_day_of_nses_corporate_actions_has_only_payouts_and_gives_its_own_date():
    path = shared("data/formats/nse_corporate_actions_2026-08-14.json")
    assert all("Dividend" in row["subject"] for row in json.loads(path.read_text()))
    dated = read(path)
    assert (dated.kind, dated.as_of) == ("corporate_actions", date(2026, 8, 14))
    assert dated.names and all(name.dividends and not name.actions for name in dated.names.values())


@pytest.mark.parametrize(
    "name", ["bhavcopy_old_2024-06-04.csv", "kite_hist_day_RELIANCE.csv", "kite_mock_quote.json"]
)
def test_prices_are_not_taken_for_a_list(name):
    with pytest.raises(InputError, match=name):
        read(shared(f"data/formats/{name}"))


@pytest.mark.parametrize(
    ("subject", "meaning"),
    [
        ("Bonus 1:1", [("bonus", 1, 2)]),
        ("BONUS 2:3", [("bonus", 3, 5)]),
        ("Face Value Split (Sub-Division) - From Rs 10/- Per Share To Rs 2/-", [("split", 1, 5)]),
        ("FVSPLT FRM RS 5 TO RS 2.50", [("split", 1, 2)]),
        ("Fv Split Rs.10/-To Re.1/-", [("split", 1, 10)]),
        ("Bon 1:1/Fv Spl Rs.5tors.2", [("bonus", 1, 2), ("split", 2, 5)]),
        ("Div Rs 3/Split From Rs 10 To Rs 5/Bonus 1:2", [("bonus", 2, 3), ("split", 1, 2)]),
        ("Consolidation Of Shares - From Re 1/- To Rs 10/-", [("split", 10, 1)]),
        ("Bonus Preference Shares 21:1", [("bonus", 0, 0)]),
        ("Face Value Split", [("split", 0, 0)]),
        ("Demerger", [("demerger", 0, 0)]),
        ("Rights 1:5 @ Premium Rs 20/-", [("rights", 0, 0)]),
        ("Div-Rs 2/Spl Div-Re 0.50", []),
        ("Interest On Bonds/Annual General Meeting/Buy Back", []),
    ],
)
def test_the_wording_of_an_action_gives_its_ratio(subject, meaning):
    assert actions_in(subject, TODAY) == tuple(Action(TODAY, *terms) for terms in meaning)


def test_actions_read_alike_from_csv_and_json_and_count_once_for_two_series(read_text):
    rows = [
        {"symbol": "A", "series": series, "subject": "Bonus 1:1", "exDate": "01-Sep-2026"}
        for series in ("EQ", "BE")
    ]
    text = "SYMBOL,SERIES,PURPOSE,EX-DATE\nA,EQ,Bonus 1:1,01-Sep-2026\nB,EQ,Bonus 1:1,-\n"
    assert read_text(text) == read_text(json.dumps({"data": rows}), "list.json")
    assert values(read_text(text), "actions") == {"A": (Action(TODAY, "bonus", 1, 2),)}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + BANDS.replace("\n", "\r\n"),
        "Price bands\n\n" + BANDS + "\n,,,,\nSource: NSE\n",
        BANDS.lower(),
        BANDS + BANDS,
        "Band;Symbol;Series\n5,0 ; A ;EQ\nNo Band;M&M;EQ\n",
        "Symbol\tSeries\tPrice Band\nA\tEQ\t5%\nM&M\tEQ\tNo Band",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(read_text, text):
    assert values(read_text(text), "band_percent") == {"A": 5, "M&M": 0}


@pytest.mark.parametrize(
    ("name", "title", "as_of"),
    [
        ("sec_list.csv", "", TODAY),
        ("sec_list_03082026.csv", "", date(2026, 8, 3)),
        ("bands 2026-08-03.csv", "", date(2026, 8, 3)),
        ("sec_list.csv", "Bands as on 03-Aug-2026\n", date(2026, 8, 3)),
    ],
)
def test_a_list_is_dated_by_what_it_says(read_text, name, title, as_of):
    assert read_text(title + BANDS, name).as_of == as_of


def test_a_watchlist_is_an_index_with_a_name(read_text):
    dated = read_text("Symbol\ninfy\nM&M\n", index="My picks")
    assert (dated.kind, list(dated.names)) == ("index-MYPICKS", ["INFY", "M&M"])


def test_futures_say_which_stocks_have_derivatives(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("all.csv", INSTRUMENTS + "A,A LTD,0.05,NSE\nA26SEPFUT,A,0.1,NFO-FUT\n")
    found = read_lists([tmp_path / "all.zip"], ImportOptions(TODAY))
    assert {dated.kind: values(dated, "tick") for _, dated, _ in found} == {
        "instruments": {"A": 0.05},
        "futures": {"A": None},
    }


def test_an_ambiguous_date_needs_its_order(read_text):
    text = "SYMBOL,PURPOSE,EX_DT\nA,BONUS 1:1,01/09/2026\n"
    with pytest.raises(InputError, match="--date-order"):
        read_text(text)
    assert read_text(text, date_order="dmy").names["A"].actions[0].ex_date == TODAY


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BANDS[:-12], "cut short"),
        (BANDS.splitlines()[0], "no rows"),
        (BANDS.replace(",5,", ",wide,"), "'wide' in column 'band' is not a number"),
        (BANDS.replace(",5,", ",0.05,"), "not a percentage"),
        (BANDS.replace("A,EQ", "A,Equity"), "not a series"),
        (EQUITIES.replace("EQ,", "SM,"), "main board"),
        (EQUITIES.replace("APR", "DEC"), "not the list of 2026-09-01"),
        (INSTRUMENTS + "A,A,0.05,BSE\n", "no NSE share"),
        ("Company Name,Industry,Symbol\nA Ltd,Power,A\n", "--index"),
        ("<html>Access Denied</html>", "no Symbol column"),
        ('[{"symbol": "A"', "not a JSON array"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(read_text, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(text)
