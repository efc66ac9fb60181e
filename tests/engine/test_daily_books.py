"""Books that decide after the close and hold for days."""

from datetime import date, timedelta
from unittest.mock import Mock

import numpy as np
import pytest
from pydantic import ValidationError

from costwall.core.errors import InputError
from costwall.core.market.listing import Action, Listing
from costwall.core.rules.futures import contract_after, expiry
from costwall.core.rules.market import Rules
from costwall.core.trading.settings import BookSettings
from costwall.daemon.live.codec import encode
from costwall.journal.reader import read_journal
from costwall.replay.replaying import play
from costwall.report.summary import describe_data, summarise_book
from costwall.runner.loading import LoadedBooks
from support.daily_bars import daily_bars, trading_days, weights, write_daily_csv
from support.days import THURSDAY, WEDNESDAY, Day
from support.journals import load_test_books, paise, strategy_file

JANUARY = trading_days(date(2024, 1, 1), 30)
DATES = [str(day) for day in JANUARY]
FUTURES = {"strategy": "hold", "hold_days": 1, "product": "futures", "notional": 2_500_000}
ORDERS = "SELECT date, side, quantity, reason FROM orders ORDER BY date, order_id"


def play_days(days, loaded):
    return play(days, loaded, Mock())


def notes(journal):
    with read_journal(journal.path) as reader:
        return " ".join(summarise_book(reader, "fade").notes + describe_data(reader))


def test_it_decides_after_every_nth_close_and_fills_at_the_next_open(replayed, tmp_path):
    prices = [100, (102, 103), 104, 105, (107, 99), 99, 99]
    book = {"strategy": weights(tmp_path, [1, 0, 0, 0], JANUARY), "hold_days": 3, "fills": "ideal"}
    journal = replayed(daily_bars(JANUARY[:7], A=prices), **book)

    decided = journal.tuples("SELECT decision_time FROM days WHERE status = 'ranked'")
    assert decided == [(f"{DATES[day]}T15:30:00+05:30",) for day in (0, 3, 6)]
    trade = journal.one("trades")
    assert (trade["quantity"], trade["entry_ref"], trade["exit_ref"]) == (2500, 102, 107)
    assert trade["exit_time"] == f"{DATES[4]}T09:15:00+05:30"
    assert (trade["stt"], trade["brokerage"], trade["other"]) == (255 + 268, 0, 15.93)
    marks = [day["marked"] for day in journal("days")]
    assert marks[2:4] == [2500, 2500] and paise(sum(marks)) == paise(trade["net"])
    assert journal("forecasts")[0]["move_bps"] == pytest.approx((107 / 102 - 1) * 1e4)


def test_an_unchanged_weight_is_kept_and_a_changed_one_trades_the_difference(replayed, tmp_path):
    strategy = weights(tmp_path, [1, 1, 1.5, 0.5, -1, 0], JANUARY)
    journal = replayed(
        daily_bars(JANUARY[:7], A=[100, 104, *[100] * 5]), strategy=strategy, hold_days=1
    )
    assert journal.tuples(ORDERS) == [
        (DATES[1], "buy", 2500, "entry"),
        (DATES[3], "buy", 1250, "resize"),
        (DATES[4], "sell", 2500, "resize"),
        (DATES[5], "sell", 1250, "rebalance"),
        (DATES[5], "sell", 2500, "entry"),
        (DATES[6], "buy", 2500, "rebalance"),
    ]
    assert journal.tuples("SELECT side, gross FROM trades") == [("long", -10_000), ("short", 0)]
    assert paise(journal("days")[-1]["equity"]) == sum(paise(t["net"]) for t in journal("trades"))
    assert "Untradable" in notes(journal) and "Untradable" in str(journal.verdict().notes)


def test_a_ranking_book_swaps_only_the_names_that_change(replayed):
    rises = {"A": [3, 3, 3], "B": [2, 0, 0], "C": [1, 2, 2]}
    days = daily_bars(JANUARY[:3], **{s: [(100, 100 + r) for r in by] for s, by in rises.items()})
    journal = replayed(days, strategy="momentum", hold_days=1, top=2)
    orders = journal.tuples("SELECT symbol, side FROM orders WHERE date = ?", DATES[2])
    assert sorted(orders) == [("B", "sell"), ("C", "buy")]


def test_weights_set_an_intraday_books_targets_and_nan_leaves_the_rest_to_rank(replayed, tmp_path):
    body = "return Forecast([4, 3, 2, 1], {'weight': [0, np.nan, np.nan, -0.5]})"
    day = Day(dict.fromkeys("ABCD", 100))
    journal = replayed([day], strategy=strategy_file(tmp_path, body), top=1)
    trades = journal.tuples("SELECT symbol, side, quantity FROM trades")
    assert trades == [("B", "long", 2500), ("D", "short", 1250)]


def test_a_day_without_a_bar_delays_an_order_and_closes_nothing(replayed):
    days = daily_bars(JANUARY[:5], A=[100, None, 101, None, 102], B=100)
    journal = replayed(days, strategy="hold", hold_days=1)
    fills = journal.tuples("SELECT date, side, reference FROM fills WHERE symbol = 'A'")
    assert fills == [(DATES[2], "buy", 101)]


@pytest.mark.usefixtures("stops_at_their_level")
def test_intraday_bars_serve_a_daily_book_and_its_stop(replayed):
    days = [Day({"A": 100}), Day({"A": 101}, WEDNESDAY), Day({"A": 100}, THURSDAY)]
    days[2].bar("A", "11:00", 100, 100, 90, 95)
    trade = replayed(days, strategy="hold", hold_days=20, stop_bps=200).one("trades")
    assert (trade["entry_time"][:16], trade["entry_ref"]) == ("2024-01-03T09:15", 101)
    assert (trade["exit_time"][:16], trade["exit_ref"]) == ("2024-01-04T11:00", 98.95)


@pytest.mark.parametrize(("ex_day", "bought"), [(1, 5000), (3, 2500)])
def test_a_split_changes_shares_and_not_money(replayed, monkeypatch, tmp_path, ex_day, bought):
    actions = {"A": (Action(JANUARY[ex_day], "split", 1, 2),)}
    monkeypatch.setattr(LoadedBooks, "listing_for", lambda _, day: Listing(day, actions=actions))
    days = daily_bars(JANUARY[:6], A=[100] * ex_day + [50] * (6 - ex_day))
    journal = replayed(days, strategy=weights(tmp_path, [1] * 4, JANUARY), hold_days=1)
    assert journal.tuples("SELECT quantity FROM fills") == [(bought,), (5000,)]
    assert journal.one("trades")["gross"] == 0
    assert {day["market_bps"] for day in journal("days")} == {0}


@pytest.mark.parametrize(
    ("day", "expires", "lot"),
    [
        ("2024-04-22", "2024-04-25", 50),
        ("2024-04-23", "2024-05-30", 25),
        ("2025-08-01", "2025-08-28", 75),
        ("2025-09-01", "2025-09-30", 75),
        ("2027-01-04", "2027-01-25", 65),  # the Tuesday is a holiday
        ("2027-12-30", "2028-01-25", 65),  # beyond the calendar
    ],
)
def test_the_contract_to_hold_and_its_lot(day, expires, lot):
    contract = contract_after(Rules(), "^NSEI", date.fromisoformat(day))
    assert (str(contract.expiry), contract.lot) == (expires, lot)
    assert expiry(Rules(), contract.expiry) == contract.expiry


def test_a_future_rolls_the_day_before_expiry_into_the_new_lot(replayed):
    days = daily_bars(trading_days(date(2024, 4, 18), 8), NIFTY=19_000)
    journal = replayed(days, **FUTURES)
    assert journal.tuples("SELECT date, side, quantity, reason, contract, lot FROM orders") == [
        ("2024-04-19", "buy", 100, "entry", "2024-04-25", 50),
        ("2024-04-24", "sell", 100, "roll", "2024-04-25", 50),
        ("2024-04-24", "buy", 125, "roll", "2024-05-30", 25),
    ]
    trade, last = journal.one("trades"), journal("days")[-1]
    assert (trade["spread"], trade["impact"]) == (1140, 0)
    assert trade["net_bps"] == pytest.approx(-trade["wall_bps"], abs=0.01)
    assert (last["margin"], last["cash"]) == (0.12 * 125 * 19_000, last["equity"])
    assert "slippage of 3.0 bps" in notes(journal)


def test_a_stop_is_measured_from_the_first_contract(replayed):
    prices = [20_000] * 3 + [19_800] * 3 + [19_500] * 2
    days = daily_bars(trading_days(date(2024, 1, 18), 8), NIFTY=prices)
    journal = replayed(days, **FUTURES | {"hold_days": 20, "stop_bps": 200})
    assert journal.tuples("SELECT exit_reason FROM trades") == [("roll",), ("stop",)]


@pytest.mark.parametrize(("first", "bps"), [(date(2026, 3, 2), 9.576), (date(2026, 4, 1), 12.576)])
def test_the_studys_futures_round_trip_beside_todays(replayed, tmp_path, first, bps):
    terms = """
        [[brokerage]]
        from = 2025-01-01
        broker = "zerodha"
        product = "futures"
        percent = 0.004
        [[levies]]
        from = 2025-01-01
        line = "exchange"
        product = "futures"
        buy_per_crore = 173
        sell_per_crore = 173
    """
    dates = trading_days(first, 3)
    book = FUTURES | {"strategy": weights(tmp_path, [1], dates), "notional": 16_250_000}
    trade = replayed(daily_bars(dates, NIFTY=25_000), rules=terms, **book).one("trades")
    # The study taxes the reference price, and a fill is taxed on the price that it got.
    assert [trade["wall_bps"], -trade["net_bps"]] == pytest.approx([bps, bps], abs=0.002)


def test_less_than_a_lot_is_refused(replayed):
    with pytest.raises(InputError, match=r"Rs 250,000: one lot of 50 is worth Rs 1,000,000"):
        replayed(daily_bars(JANUARY[:3], NIFTY=20_000), **FUTURES | {"notional": 250_000})


@pytest.mark.parametrize(("capital", "action"), [(239_000, "margin"), (241_000, "ordered")])
def test_a_future_needs_its_margin(replayed, capital, action):
    journal = replayed(daily_bars(JANUARY[:2], NIFTY=20_000), **FUTURES, capital=capital)
    assert journal("forecasts")[0]["action"] == action


def test_an_index_trades_only_as_a_future_and_an_unknown_lot_is_labelled(replayed):
    days = daily_bars(JANUARY[:2], A=100, NIFTY=20_000)
    skipped = replayed(days, strategy="hold", hold_days=5).one("skipped")
    assert (skipped["symbol"], skipped["reason"]) == ("NIFTY", "an_index")
    assert "no lot is known for 1 future" in notes(replayed(days, **FUTURES))


def test_before_the_rules_the_datas_own_days_are_the_calendar(replayed):
    dates = [date(2009, 3, 2) + timedelta(days=day) for day in range(6)]  # Monday to Saturday
    days = daily_bars(dates, NIFTY=[2600, 2610, None, 2620, 2630, 2640], SPX=700)
    journal = replayed(days, **FUTURES)
    assert [day["date"][-1] for day in journal("market")] == list("23567")
    assert "Before the rule tables: on 5 days" in notes(journal)


def test_a_strategy_sees_today_and_its_series_but_no_later_close(tmp_path):
    declared = {"lookback_days": 3, "series": ["INDIAVIX", "SPX", "NONE"], "closes_later": ["SPX"]}
    body = "self.past = past; return past.tick"
    strategy = strategy_file(tmp_path, body, **declared)
    loaded = load_test_books(tmp_path, strategy=strategy, hold_days=1, symbols=["a"])
    prices = {"A": [10, 11, 12, 13], "B": 5, "INDIAVIX": [1, 10, None, 20], "SPX": [5, 6, 7, 8]}
    play_days(daily_bars(JANUARY[:4], **prices), loaded)
    past, nan = loaded.strategies["fade"].past, np.nan
    assert (past.symbols, past.days) == (("A",), tuple(JANUARY[1:4]))
    assert past.daily["close"].tolist() == [[11], [12], [13]]
    np.testing.assert_equal(past.series["close"], [[10, 6, nan], [nan, 7, nan], [20, nan, nan]])


def test_a_stale_input_blocks_entry_and_not_exit(replayed, tmp_path):
    declared = {"lookback_days": 2, "series": ["INDIAVIX"], "fresh_days": {"INDIAVIX": 1}}
    strategy = weights(tmp_path, [1] * 5, JANUARY, **declared)
    days = daily_bars(JANUARY[:8], A=100, INDIAVIX=[None, None, 12, 12, *[None] * 4])
    journal = replayed(days, strategy=strategy, hold_days=4)
    assert journal.tuples(ORDERS) == [
        (DATES[3], "buy", 2500, "entry"),
        (DATES[7], "sell", 2500, "rebalance"),
    ]
    alarms = journal.tuples("SELECT date, kind, subject FROM alarms")
    assert alarms == [(DATES[day], "stale_input", "INDIAVIX") for day in (1, 6)]


def test_a_long_lookback_carries_only_what_is_declared(tmp_path):
    others = {f"N{number}": 100 for number in range(100)}
    days = daily_bars(trading_days(JANUARY[0], 160), A=100, **others)
    strategy = strategy_file(tmp_path, "return past.tick", lookback_days=150)
    loaded = load_test_books(tmp_path, strategy=strategy, hold_days=50, symbols=["A"])
    history = play_days(days, loaded).history
    assert len(history) == 151
    assert len(encode(history[:-26])) < 2 * len(encode(history[-1]))


def test_an_intraday_book_is_refused_daily_bars(tmp_path, costwall):
    bars = write_daily_csv(daily_bars(JANUARY[:3], A=100), tmp_path / "bars.csv")
    assert "Give it hold_days" in costwall("replay", bars, code=2).stderr


@pytest.mark.parametrize("keys", [{"product": "futures"}, {"hold_days": 5, "exit_at": "11:00"}])
def test_a_key_of_the_other_kind_of_book_is_refused(keys):
    with pytest.raises(ValidationError, match="hold_days"):
        BookSettings(strategy="hold", **keys)


@pytest.mark.parametrize(
    "declared",
    [
        {"series": "INDIAVIX"},
        {"closes_later": ["SPX"]},
        {"fresh_days": {"INDIAVIX": 1}},
        {"series": ["SPX"], "closes_later": ["SPX"], "fresh_days": {"SPX": 0}},
    ],
)
def test_a_wrong_declaration_is_named(tmp_path, declared):
    with pytest.raises(InputError, match=f"{list(declared)[-1]} is"):
        load_test_books(tmp_path, strategy=strategy_file(tmp_path, "pass", **declared), hold_days=1)
