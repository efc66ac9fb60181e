"""Every case is written for a long at 100, and mirrored around 100 for a short."""

import pytest

from support.days import Day

pytestmark = pytest.mark.usefixtures("stops_at_their_level")


@pytest.fixture(params=["long", "short"])
def trade_through(request, replayed):
    sign = 1 if request.param == "long" else -1

    def mirror(price):
        return round(100 + sign * (price - 100), 4)

    def run(*bars, **settings):
        day = Day({"A": 100})
        for start, *prices in bars:
            open_, one, other, close = map(mirror, prices)
            day.bar("A", start, open_, max(one, other), min(one, other), close)
        trade = replayed([day], side=request.param, **settings).one("trades")
        for column in ("exit_ref", "barrier_price"):
            trade[column] = trade[column] and mirror(trade[column])
        return trade | {"exit_time": trade["exit_time"][11:16]}

    return run


@pytest.mark.parametrize(
    ("bar", "reason", "price", "ambiguous"),
    [
        ((100, 104, 97, 100), "stop", 98, True),
        ((100, 104, 99, 100), "target", 103, False),
        ((100, 101, 98, 100), "stop", 98, False),
        ((100, 103, 99, 100), "clock", 100, False),
        ((97.5, 104, 97, 100), "stop", 97.5, False),
        ((103.5, 104, 97, 100), "target", 103, False),
    ],
)
def test_the_first_touch_decides(trade_through, bar, reason, price, ambiguous):
    trade = trade_through(("09:50", *bar), stop_bps=200, target_bps=300)
    assert (trade["exit_reason"], trade["exit_ref"], trade["ambiguous"]) == (
        reason,
        price,
        ambiguous,
    )


def test_a_gap_through_the_stop_fills_at_the_open_and_shows_the_gap(trade_through):
    trade = trade_through(("09:50", 92, 93, 91, 92), stop_bps=200)
    assert (trade["exit_ref"], trade["barrier_price"]) == (92, 98)
    assert trade["gap_loss"] == 6 * trade["quantity"]


def test_the_stop_is_live_on_the_entry_bar(trade_through):
    trade = trade_through(("09:45", 100, 101, 97, 101), stop_bps=200)
    assert (trade["exit_time"], trade["exit_ref"], trade["exit_reason"]) == ("09:45", 98, "stop")


def test_barriers_are_rounded_away_from_the_entry(trade_through):
    assert trade_through(("09:50", 100, 100, 90, 100), stop_bps=12)["exit_ref"] == 99.85
    assert trade_through(("09:50", 100, 110, 100, 100), target_bps=12)["exit_ref"] == 100.15


def test_a_stop_pays_the_spread_and_a_resting_target_does_not(trade_through):
    stopped = trade_through(("09:50", 100, 100, 90, 100), stop_bps=1)
    targeted = trade_through(("09:50", 100, 110, 100, 100), target_bps=1)
    assert targeted["spread"] == pytest.approx(stopped["spread"] / 2, rel=0.01)


def test_a_trailing_stop_moves_only_after_its_bar_has_closed(trade_through):
    bars = ("09:50", 100, 103, 99.5, 102.5), ("09:55", 102.5, 102.5, 101, 101)
    trade = trade_through(*bars, trail_bps=100, stop_bps=300)
    assert (trade["exit_reason"], trade["exit_time"], trade["exit_ref"]) == ("trail", "09:55", 102)


def test_break_even_lifts_the_stop_to_the_entry_once_reached(trade_through):
    dip = ("09:55", 100.2, 100.2, 99.5, 100.2)
    armed = trade_through(("09:50", 100, 100.5, 100, 100.2), dip, breakeven_bps=50)
    unarmed = trade_through(("09:50", 100, 100.45, 100, 100.2), dip, breakeven_bps=50)
    assert (armed["exit_reason"], armed["exit_ref"]) == ("breakeven", 100)
    assert unarmed["exit_reason"] == "clock"


def test_barriers_scale_with_the_wall_and_with_volatility(trade_through):
    crash = ("09:50", 100, 100, 90, 100)
    walls, sigmas = trade_through(crash, stop_walls=3), trade_through(crash, stop_sigmas=4)
    hold_volatility_bps = sigmas["volatility_bps"] * (30 / 375) ** 0.5
    assert 0 <= -walls["move_bps"] - 3 * walls["wall_bps"] < 5
    assert 0 <= -sigmas["move_bps"] - 4 * hold_volatility_bps < 5


def test_excursions_cover_the_hold_and_nothing_after_it(trade_through):
    bars = (
        ("09:50", 100, 102, 100, 101),
        ("10:00", 101, 101, 99, 100.5),
        ("10:15", 100.5, 109, 90, 95),
    )
    trade = trade_through(*bars)
    assert (trade["best_bps"], trade["worst_bps"]) == pytest.approx((200, -100))
    assert (trade["best_time"][11:16], trade["worst_time"][11:16]) == ("09:50", "10:00")
    assert (trade["cleared_wall"], trade["share_kept"]) == (1, pytest.approx(0.25))


def test_a_bar_with_no_volume_triggers_no_stop(replayed):
    day = Day({"A": 100}).bar("A", "09:50", 100, 100, 90, 100).set("A", "09:50", "09:51", volume=0)
    assert replayed([day], stop_bps=100).one("trades")["exit_reason"] == "clock"


def test_what_a_thin_bar_leaves_of_a_stop_goes_at_the_next_open(replayed):
    day = (
        Day({"A": 100})
        .bar("A", "09:50", 100, 100, 96, 97)
        .set("A", "09:50", "09:51", volume=10_000)
    )
    fills = replayed([day], stop_bps=200).tuples("SELECT quantity, reference FROM fills")
    assert fills == [(2500, 100), (1000, 98), (1500, 97)]
