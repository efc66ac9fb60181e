"""Daily books whose orders do not fill as they were meant to."""

from datetime import date

import pytest

from support.daily_bars import daily_bars, trading_days
from support.journals import COST_LINES, paise, strategy_file

DAYS = trading_days(date(2024, 1, 1), 40)
AROUND_EXPIRY = trading_days(date(2024, 1, 18), 8)  # the roll is on row 4, the expiry on row 5
FUTURES = {"strategy": "hold", "hold_days": 20, "product": "futures", "notional": 2_500_000}


def with_volume(days, symbol, volume, rows=slice(None)):
    for day in days[rows]:
        day.columns["volume"][0, day.symbols.index(symbol)] = volume
    return days


@pytest.mark.parametrize("drift", [0.995, 1.005])
def test_an_entry_that_fills_slowly_earns_no_excess_over_buy_and_hold(replayed, drift):
    prices = [
        (round(1000 * drift**row, 1), round(1000 * drift ** (row + 1), 1)) for row in range(40)
    ]
    days = with_volume(daily_bars(DAYS, A=prices), "A", 100)
    journal = replayed(days, strategy="hold", hold_days=100, notional=1e7)
    assert 0 < journal("days")[-1]["held"] < 1e6
    assert -30 < journal.verdict().excess_bps < 5 and abs(journal.verdict().net_bps) > 45


def test_shares_that_cannot_leave_count_against_the_limits(replayed, tmp_path):
    days = with_volume(daily_bars(DAYS[:8], A=1000, B=1000), "A", 1, slice(2, None))
    wanted = "[past.time.day < 2, past.time.day > 3]"
    strategy = strategy_file(tmp_path, f"return Forecast(past.tick, {{'weight': {wanted}}})")
    journal = replayed(days, strategy=strategy, hold_days=1, notional=1e5, max_exposure=110_000)
    assert journal.tuples("SELECT symbol, quantity FROM fills") == [("A", 100)]
    last = journal("days")[-1]
    assert last["held"] == last["margin"] == last["peak_exposure"] == 100_000


def test_an_entry_in_a_name_that_has_stopped_trading_lapses(replayed):
    days = daily_bars(DAYS[:10], A=[100] + [None] * 9, B=100)
    journal = replayed(days, strategy="hold", hold_days=1, top=1, max_exposure=260_000)
    assert len(journal("SELECT * FROM orders WHERE symbol = 'A'")) == 3
    assert journal.tuples("SELECT symbol FROM fills") == [("B",)]


def test_a_roll_buys_no_contract_that_is_already_past_its_stop(replayed):
    days = daily_bars(AROUND_EXPIRY, NIFTY=[22_000] * 4 + [21_000] * 4)
    journal = replayed(days, **FUTURES, stop_bps=200)
    assert journal.tuples("SELECT side, reference FROM fills") == [
        ("buy", 22_000),
        ("sell", 21_000),
    ]


def test_a_contract_that_cannot_be_rolled_ends_on_its_expiry_day(replayed):
    days = daily_bars(AROUND_EXPIRY, NIFTY=[22_000] * 3 + [22_100, None, None, 23_000, 23_000], B=9)
    journal = replayed(days, **FUTURES, symbols=["NIFTY"])
    trade = journal.one("trades")
    assert (trade["exit_date"], trade["exit_ref"]) == ("2024-01-25", 22_100)
    assert trade["exit_reason"] == "expiry"
    assert journal.one("SELECT net FROM days WHERE date = '2024-01-25'")["net"] == trade["net"]


def test_shares_stopped_on_their_first_day_pay_intraday_charges(replayed):
    days = daily_bars(DAYS[:3], A=[1000, (1000, 900), 900])
    journal = replayed(days, strategy="hold", hold_days=5, stop_bps=200, fills="ideal")
    trade = journal.one("trades")
    assert trade["stt"] == round(0.00025 * 250 * 980) and trade["other"] == 0
    assert paise(trade["net"]) == paise(trade["gross"] - sum(trade[line] for line in COST_LINES))
    assert journal("days")[-1]["cash"] == trade["net"]


def test_a_large_exit_is_not_measured_against_a_barely_filled_entry(replayed, tmp_path):
    days = with_volume(
        daily_bars(DAYS[:4], A=[1000, 1000, 1000, 1010], B=1000), "B", 20, slice(3, 4)
    )
    wanted = "[past.time.day < 3, past.time.day >= 3]"
    strategy = strategy_file(tmp_path, f"return Forecast(past.tick, {{'weight': {wanted}}})")
    journal = replayed(days, strategy=strategy, hold_days=1)
    assert 0 < journal("days")[-1]["held"] < 10_000
    assert 0 < journal.verdict().net_bps < 50
