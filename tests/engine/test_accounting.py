import sqlite3
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costwall.core.rules.market import Rules
from costwall.journal.writer import Journal
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support.days import Day
from support.journals import COST_LINES, paise, replay_days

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


@settings(max_examples=30)
@given(st.lists(BOOKS, min_size=1, max_size=3), st.integers(0, 99), st.booleans())
def test_fills_trades_and_cash_agree_to_the_paisa(books, seed, quotes):
    days = synthetic_days(SynthSettings(days=2, names=6, seed=seed, quotes=quotes), Rules())
    with tempfile.TemporaryDirectory() as folder:
        journal = replay_days(Path(folder), days, books={str(n): b for n, b in enumerate(books)})
        trades, fills, orders = journal("trades"), journal("fills"), journal("orders")
        last_days = journal("SELECT * FROM days WHERE date = (SELECT max(date) FROM days)")
        positions = journal("positions")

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
    for day in last_days:
        assert paise(day["cash"]) == cash(fill for fill in fills if fill["book"] == day["book"])
        assert day["open_positions"] == sum(row["book"] == day["book"] for row in positions)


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
