"""A stop pays for the jump past its level. Flat prices have the least volatility, 50 bps a day."""

import math
from datetime import date

import pytest

from support.daily_bars import daily_bars, trading_days
from support.days import Day


@pytest.mark.parametrize(
    ("low", "fills", "price"),
    [
        (97, "market", 98 - round(98 * 0.005 * 0.016, 2)),
        (97.995, "market", 97.995),
        (97, "ideal", 98),
    ],
)
def test_a_stop_fills_past_its_level_but_inside_its_bar(replayed, low, fills, price):
    day = Day({"A": 100}).bar("A", "09:50", 100, 100, low, 99)
    trade = replayed([day], stop_bps=200, fills=fills).one("trades")
    assert (trade["barrier_price"], trade["exit_ref"]) == (98, pytest.approx(price))
    assert trade["gap_loss"] == pytest.approx(2500 * (98 - price), abs=0.01)


def test_a_stop_just_past_the_opening_price_pays_for_the_first_trades(replayed):
    days = daily_bars(trading_days(date(2024, 2, 1), 2), A=[1000, (1000, 990)])
    trade = replayed(days, strategy="hold", hold_days=5, stop_bps=5).one("trades")
    sigma = 999.5 * 0.005
    jump = sigma * (0.016 + 0.06 * math.exp(-0.5 / (0.08 * sigma)))
    assert trade["exit_ref"] == pytest.approx(999.5 - round(jump, 2))
