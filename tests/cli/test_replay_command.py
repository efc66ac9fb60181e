import csv
import io
import json
import shutil

import pytest

from support import program, shared
from support.days import WEDNESDAY, Day, write_csv
from support.journals import COST_LINES, Queries, paise

TRADE_COLUMNS = [
    *("book", "date", "symbol", "side", "quantity", "entry_time", "exit_time", "entry_ref"),
    *("exit_ref", "entry_price", "exit_price", "gross", *COST_LINES, "net", "exit_reason"),
]


@pytest.fixture
def bars(tmp_path):
    names = {"M&M": 100, "=1+1": 200, "[/B]": 300}
    first = Day(names, seconds=300).price("M&M", "09:30", 99).price("M&M", "10:00", 100)
    return write_csv([first, Day(names, WEDNESDAY, seconds=300)], tmp_path / "bars.csv")


def test_a_replay_leads_with_the_move_against_the_wall_and_can_be_queried(costwall, bars, tmp_path):
    done = costwall("replay", bars)
    summary = done.stdout
    order = [summary.index(word) for word in ("median", "cost wall", "gross", "stt", "net", "IC")]
    assert order == sorted(order)
    assert json.loads(done.stderr)["event"] == "replay finished"
    assert "Nothing was added" in costwall("replay", bars).stdout

    trades = json.loads(costwall("journal", "trades", "--format", "json").stdout)
    assert trades == Queries(tmp_path / "home/journal.sqlite")("trades")
    assert list(trades[0])[: len(TRADE_COLUMNS)] == TRADE_COLUMNS
    exported = costwall("journal", "forecasts", "--format", "csv", "--from", "2024-01-03").stdout
    assert [row["symbol"] for row in csv.DictReader(io.StringIO(exported))] == [
        "'=1+1",
        "M&M",
        "[/B]",
    ]
    assert "[/B]" in costwall("journal", "trades").stdout
    assert json.loads(costwall("journal", "alarms", "--format", "json").stdout) == []
    for view in ("days", "costs", "orders", "fills", "runs"):
        assert "fade" in costwall("journal", view).stdout

    story = costwall("journal", "why", "m&m", "2024-01-02").stdout
    assert "Ranked 1 of 3" in story and f"{trades[1]['net']:+,.2f}" in story
    assert "GONE had no bar" in costwall("journal", "why", "gone", "2024-01-02").stdout


def test_sql_can_only_read(costwall, bars, tmp_path):
    costwall("replay", bars)
    count = "SELECT count(*) AS n FROM trades"
    for statement in (
        "DELETE FROM log_trades",
        "ATTACH 'x.db' AS x",
        "VACUUM INTO 'x.db'",
        "SELEC",
    ):
        assert "The query failed" in costwall("journal", "sql", statement, code=2).stderr
    assert json.loads(costwall("journal", "sql", count, "--format", "json").stdout) == [{"n": 6}]
    assert not (tmp_path / "x.db").exists()
    twice = costwall("journal", "sql", "SELECT 1 AS a, 2 AS a", "--format", "json", code=2)
    assert "Two columns share a name" in twice.stderr and not twice.stdout


def test_the_hosts_time_zone_changes_nothing(costwall, bars, tmp_path):
    journals = [Queries(tmp_path / f"{number}.db") for number in range(3)]
    for journal, zone in zip(journals, ("UTC", "Asia/Kolkata", "America/New_York"), strict=True):
        costwall("replay", bars, "--journal", journal.path, TZ=zone)
    for view in ("trades", "forecasts", "days", "orders"):
        assert journals[0](view) == journals[1](view) == journals[2](view) != []


def test_the_hosts_date_changes_nothing(costwall, bars, tmp_path):
    early, now = Queries(tmp_path / "early.db"), Queries(tmp_path / "now.db")
    costwall("replay", bars, "--journal", now.path)
    costwall("replay", bars, "--journal", early.path, under=[program("faketime"), "2020-06-01"])
    assert early.one("runs")["started"].startswith("2020-06")
    assert (early("forecasts"), early("orders")) == (now("forecasts"), now("orders"))


def test_bars_stamped_at_their_end_give_the_same_journal(costwall, tmp_path):
    day = Day({"A": 100}).price("A", "09:44", 99).price("A", "09:45", 98)
    costwall("replay", write_csv([day], tmp_path / "start.csv"))
    day.start += 60
    assert "Nothing was added" in costwall("replay", write_csv([day], tmp_path / "end.csv")).stdout


def test_bad_input_exits_2_and_leaves_the_journal_untouched(costwall, bars, tmp_path):
    journal = tmp_path / "home/journal.sqlite"
    (beyond := tmp_path / "beyond.csv").write_text(
        bars.read_text() + "A,2099-01-05 09:15:00,1,1,1,1,1\n"
    )
    (broken := tmp_path / "broken.parquet").write_text("not parquet")
    assert "outside the trading calendar" in costwall("replay", beyond, code=2).stderr
    assert not journal.exists()
    costwall("replay", bars)
    before = journal.read_bytes()
    for arguments in (
        [beyond],
        [bars, broken],
        [tmp_path / "gone.csv"],
        [bars, "--config", "gone.toml"],
        [bars, "--from", "2024-02-01"],
        [bars, "--from", "02/01/2024"],
        [bars, "--journal", bars],
    ):
        costwall("replay", *arguments, code=2)
    assert journal.read_bytes() == before


def test_fade_on_real_five_minute_bars_matches_an_independent_calculation(costwall, tmp_path):
    books = '[books.ideal]\nstrategy = "fade"\nfills = "ideal"\n[books.market]\nstrategy = "fade"'
    (tmp_path / "config.toml").write_text(books)
    costwall("replay", shared("data/equity_5m"))
    journal = Queries(tmp_path / "home/journal.sqlite")
    totals = (
        "SELECT count(*), count(DISTINCT date), round(sum(gross), 2) FROM trades WHERE book = ?"
    )
    assert journal.tuples(totals, "ideal") == [(1472, 184, -97_278.10)]
    trades = journal("SELECT * FROM trades WHERE book = 'market'")
    net = sum(paise(t["gross"]) - sum(paise(t[line]) for line in COST_LINES) for t in trades)
    assert net == sum(paise(trade["net"]) for trade in trades)
    assert net == paise(
        journal("SELECT cash FROM days WHERE book = 'market' ORDER BY date")[-1]["cash"]
    )


@pytest.mark.parametrize(
    ("folder", "headline"), [("equity_1m", "on 12 days"), ("equity_30s", "on 10 days")]
)
def test_finer_real_bars_replay(costwall, folder, headline):
    assert headline in costwall("replay", shared(f"data/{folder}")).stdout


def test_a_few_one_minute_bars_are_not_taken_for_longer_ones(costwall, tmp_path):
    day = Day({"A": 100, "B": 100}).price("A", "09:44", 95).drop("B", "09:44", "09:45")
    for symbol in "AB":
        day.drop(symbol, "09:16", "09:44").drop(symbol, "09:46", "10:15").drop(symbol, "10:16")
    costwall("replay", write_csv([day], tmp_path / "sparse.csv"))
    trades = Queries(tmp_path / "home/journal.sqlite").tuples("SELECT symbol, quantity FROM trades")
    assert trades == [("A", 2631)]


def test_one_symbol_for_the_files_of_several_stocks_is_refused(costwall, bars, tmp_path):
    files = [shutil.copy(bars, tmp_path / f"{symbol}.csv") for symbol in ("INFY", "TCS")]
    assert "would make one stock" in costwall("replay", *files, "--symbol", "INFY", code=2).stderr


def test_the_verdict_is_a_view_and_a_misspelt_symbol_is_pointed_out(costwall, bars, tmp_path):
    (tmp_path / "config.toml").write_text('[books.a]\nstrategy = "fade"\nsymbols = ["m&m", "MM"]')
    assert "check the spelling: MM." in costwall("replay", bars).stdout
    (printed,) = json.loads(costwall("verdict", "--format", "json").stdout)
    stored = Queries(tmp_path / "home/journal.sqlite").one("verdict")
    assert list(stored.items())[:6] == list(printed.items())[:6]
