import sqlite3
import tempfile
from datetime import date, time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costwall.core.engine import Engine
from costwall.core.events import ForecastMade, Job, ListRanks, OpenDay
from costwall.core.rules.market import Rules
from costwall.core.times import instant
from costwall.journal.views import VIEWS
from costwall.journal.writer import Journal, open_journal
from costwall.replay.replaying import replay_in_memory
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support.daily_bars import daily_bars, random_walk, trading_days, weights
from support.days import Day, as_day_bars
from support.journals import COST_LINES, Queries, load_test_books, paise, replay_days

BOOKS = st.fixed_dictionaries(
    {
        "side": st.sampled_from(["long", "short", "both"]),
        "top": st.integers(1, 4),
        "notional": st.sampled_from([900, 250_000, 20_000_000]),
        "fills": st.sampled_from(["market", "market", "ideal"]),
        "broker": st.sampled_from(["zerodha", "groww"]),
        "entry": st.sampled_from(["cross", "rest_then_cross", "rest_then_cancel"]),
        "exit": st.sampled_from(["cross", "rest_then_cross"]),
        "exit_at": st.sampled_from(["09:46", "10:15", "15:29"]),
    },
    optional={key: st.integers(5, 80) for key in ("stop_bps", "target_bps", "trail_bps")},
)


DAILY_BOOKS = st.fixed_dictionaries(
    {
        "strategy": st.sampled_from(["fade", "momentum", "hold"]),
        "hold_days": st.sampled_from([1, 3, 20]),
        "top": st.integers(1, 3),
        "notional": st.sampled_from([900, 250_000, 20_000_000]),
        "participation": st.sampled_from([0.1, 0.001]),
        "broker": st.sampled_from(["zerodha", "groww"]),
    },
    optional={key: st.integers(20, 400) for key in ("stop_bps", "target_bps", "trail_bps")},
)
FUTURES_BOOKS = st.builds(
    lambda book, side: book | {"product": "futures", "side": side, "notional": 2e6},
    DAILY_BOOKS.filter(lambda book: book["strategy"] != "hold"),
    st.sampled_from(["long", "short", "both"]),
)
DATES = trading_days(date(2024, 1, 15), 14)  # they span an expiry


@settings(max_examples=30)
@given(st.lists(BOOKS, min_size=1, max_size=3), st.integers(0, 99), st.booleans())
def test_fills_trades_and_cash_agree_to_the_paisa(books, seed, quotes):
    days = synthetic_days(SynthSettings(days=2, names=6, seed=seed, quotes=quotes), Rules())
    assert_accounts_agree(days, books)


@settings(max_examples=30)
@given(st.lists(DAILY_BOOKS | FUTURES_BOOKS, min_size=1, max_size=3), st.integers(0, 99))
def test_they_agree_for_daily_books_and_futures(books, seed):
    walks = {name: random_walk(len(DATES), 900, 3 * seed + n) for n, name in enumerate("ABC")}
    walks["C"][seed % 10 : seed % 10 + 3] = [None] * 3
    assert_accounts_agree(
        daily_bars(DATES, NIFTY=random_walk(len(DATES), 21_000, seed), **walks), books
    )


def assert_accounts_agree(days, books):
    days = list(days)
    with tempfile.TemporaryDirectory() as folder:
        journal = replay_days(Path(folder), days, books={str(n): b for n, b in enumerate(books)})
        trades, fills, orders = journal("trades"), journal("fills"), journal("orders")
        book_days, positions = journal("days"), journal("positions")
    closes = {
        symbol: prices[prices > 0][-1]
        for day in days
        for symbol, prices in zip(day.symbols, day.columns["close"].T, strict=True)
    }

    def cash(some_fills):
        return sum(
            (1 if fill["side"] == "sell" else -1) * paise(fill["value"])
            - sum(paise(fill[line]) for line in COST_LINES)
            for fill in some_fills
        )

    for trade in trades:
        net = paise(trade["net"])
        assert paise(trade["gross"]) - sum(paise(trade[line]) for line in COST_LINES) == net
        assert cash(fill for fill in fills if fill["trade_id"] == trade["trade_id"]) == net
        parts = trade["expected"] + trade["signal_error"] + trade["noise"] - trade["cost_drag"]
        assert paise(parts) == net
        move = (trade["exit_ref"] - trade["entry_ref"]) * (1 if trade["side"] == "long" else -1)
        assert trade["gross"] == pytest.approx(trade["quantity"] * move, abs=0.02)
        assert min(trade[line] for line in COST_LINES) >= 0
        assert trade["worst_bps"] - 1e-3 <= trade["move_bps"] <= trade["best_bps"] + 1e-3
    for order in orders:
        filled = sum(fill["quantity"] for fill in fills if fill["order_id"] == order["order_id"])
        assert filled + order["unfilled"] == order["quantity"]
    for number, book in enumerate(books):
        own_days, own_fills, held = (
            [row for row in rows if row["book"] == str(number)]
            for rows in (book_days, fills, positions)
        )
        last, worth = own_days[-1], sum(row["quantity"] * closes[row["symbol"]] for row in held)
        assert paise(last["equity"]) == cash(own_fills) + paise(worth)
        is_settled_daily = book.get("product") == "futures"
        assert paise(last["cash"]) == cash(own_fills) + is_settled_daily * paise(worth)
        assert sum(paise(day["marked"]) for day in own_days) == paise(last["equity"])
        costs = sum(paise(fill[line]) for fill in own_fills for line in COST_LINES)
        assert sum(paise(day["paid"]) for day in own_days) == costs
        assert last["open_positions"] == len(held)


def test_an_order_too_large_for_64_bit_arithmetic_is_still_charged_exactly(replayed, tmp_path):
    days = trading_days(date(2024, 1, 1), 3)
    book = {"strategy": weights(tmp_path, [100], days), "hold_days": 1, "notional": 1e9}
    journal = replayed(daily_bars(days, A=1000), fills="ideal", **book)
    assert journal.tuples("SELECT value, stt FROM fills") == [(1e11, 1e8)] * 2


def test_a_second_decision_in_a_day_has_its_own_trade_and_rows(tmp_path):
    loaded, engine, records = load_test_books(tmp_path, top=1), Engine(), []
    (day,) = as_day_bars([Day({"A": 100, "B": 100})])
    again = Job(instant(day.day, time(10, 0)), "decide", "fade")
    records += engine.step(loaded.configure) + engine.step(OpenDay(day.day))
    for bars in day.intervals():
        records += engine.step(bars) + (engine.step(again) if bars.end == again.due else [])
        while engine.awaiting or (engine.next_job and engine.next_job.due <= bars.end):
            events = [ForecastMade("fade", np.array([2.0, 1.0])), ListRanks("fade")]
            for event in events if engine.awaiting else [engine.next_job]:
                records += engine.step(event)
    with open_journal(tmp_path / "twice.sqlite") as journal:
        journal.add_records(journal.start_run("replay", "", "", loaded.configure), records)
    journal = Queries(tmp_path / "twice.sqlite")
    ids = [trade["trade_id"] for trade in journal("trades")]
    assert ids == [f"fade/{day.day}/A", f"fade/{day.day}/A#2"]
    ranked = journal.tuples("SELECT decision, symbol, move_bps FROM forecasts ORDER BY 1, 2")
    assert ranked == [(1, "A", 0), (1, "B", 0), (2, "A", 0), (2, "B", 0)]
    assert journal.one("days")["trades"] == 2


def test_a_replay_in_memory_has_the_rows_of_one_on_disk(replayed, tmp_path):
    days = list(synthetic_days(SynthSettings(days=2, names=70), Rules()))
    with replay_in_memory(days, load_test_books(tmp_path)) as journal:
        rows = {view: list(map(dict, journal.query(f"SELECT * FROM {view}"))) for view in VIEWS}
    assert not list(tmp_path.glob("*.sqlite"))
    assert len(rows["forecasts"]) == 140 and rows["trades"]
    on_disk = replayed(days)
    assert rows == {view: on_disk(view) for view in VIEWS}


def test_two_books_in_one_name_keep_their_own_positions(replayed):
    books = {"quick": {"exit_at": "10:00"}, "slow": {"notional": 100_000, "exit_at": "15:00"}}
    journal = replayed([Day({"A": 100}).drop("A", "14:00")], books=books)
    assert journal.tuples("SELECT book, quantity FROM trades") == [("quick", 2500)]
    assert journal.tuples("SELECT book, quantity FROM positions") == [("slow", 1000)]


def test_a_write_that_fails_part_way_leaves_no_fill_behind(replayed, monkeypatch):
    journal = replayed([Day({"A": 100})], journal="kept.sqlite")
    before = journal.path.read_bytes()
    add_records = Journal.add_records

    def add_twice(self, run, records):
        add_records(self, run, records)
        add_records(self, run, records)

    monkeypatch.setattr(Journal, "add_records", add_twice)
    with pytest.raises(sqlite3.IntegrityError):
        replayed([Day({"A": 101})], journal="kept.sqlite")
    assert journal.path.read_bytes() == before


@pytest.mark.parametrize(("exit_price", "column"), [(100.1, "noise"), (97, "signal_error")])
def test_a_surprise_is_noise_only_within_what_volatility_explains(replayed, exit_price, column):
    trade = replayed([Day({"A": 100}).price("A", "10:00", exit_price)]).one("trades")
    assert trade[column] == trade["gross"] != 0
