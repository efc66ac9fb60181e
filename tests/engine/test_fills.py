from datetime import date

import pytest

from costwall.core.errors import InputError
from support.days import THURSDAY, WEDNESDAY, Day
from support.journals import COST_LINES, paise, strategy_file

FLAT_FEE_ONLY = """
brokerage = [{ from = 2024-01-01, broker = "zerodha", product = "intraday", least = 20 }]
gst = [{ from = 2024-01-01, percent = 0 }]
""" + "".join(
    f'[[levies]]\nfrom = 2024-01-01\nline = "{line}"\nproduct = "intraday"\n'
    "buy_per_crore = 0\nsell_per_crore = 0\n"
    for line in ("stt", "exchange", "sebi", "stamp")
)


def test_an_entry_starts_from_the_next_open_not_the_signal_price(replayed):
    trade = replayed([Day({"A": 100}).price("A", "09:45", 101)]).one("trades")
    assert (trade["entry_ref"], trade["quantity"], trade["gross"]) == (101, 2500, 0)
    assert trade["entry_time"] == "2024-01-02T09:45:00+05:30"
    assert trade["delay"] == 2500


@pytest.mark.parametrize("fills", ["market", "ideal"])
def test_an_entry_with_no_traded_bar_in_five_minutes_expires(replayed, fills):
    day = Day({"A": 100}).drop("A", "09:45", "09:48").set("A", "09:48", "09:50", volume=0)
    journal = replayed([day], fills=fills)
    order = journal.one("orders")
    assert (order["status"], order["cause"], order["unfilled"]) == (
        "expired",
        "no_traded_bar",
        2500,
    )
    assert journal("fills") == []
    assert journal.tuples("SELECT stage, reason FROM skipped") == [("fill", "no_traded_bar")]


def test_a_fill_takes_a_tenth_of_a_bar_and_the_rest_is_recorded(replayed):
    day = (
        Day({"A": 100}).set("A", "09:45", "09:46", volume=2000).set("A", "09:46", "10:15", volume=0)
    )
    journal = replayed([day], notional=50_000)
    assert journal.tuples("SELECT side, quantity FROM fills") == [("buy", 200), ("sell", 200)]
    entry = journal.one("SELECT * FROM orders WHERE reason = 'entry'")
    assert (entry["quantity"], entry["unfilled"], entry["cause"]) == (500, 300, "volume_cap")


def test_two_orders_of_one_book_share_a_bars_volume(replayed):
    stuck = Day({"A": 100}).drop("A", "10:15")
    thin = Day({"A": 100}, WEDNESDAY, volume=100).set("A", "09:45", "09:46", volume=2000)
    journal = replayed([stuck, thin], notional=50_000)
    at_entry = journal("SELECT * FROM fills WHERE time = '2024-01-03T09:45:00+05:30'")
    assert sum(fill["quantity"] for fill in at_entry) == 200
    assert len(journal("SELECT DISTINCT trade_id FROM fills WHERE date = '2024-01-03'")) == 2


def test_partial_fills_weight_the_reference_and_cost_what_one_order_would(replayed):
    whole = replayed([Day({"A": 100})]).one("trades")
    thin = Day({"A": 100}).set("A", "09:45", "09:48", volume=10_000)
    parts = replayed([thin])
    assert len(parts("SELECT * FROM fills WHERE side = 'buy'")) == 3
    assert [parts.one("trades")[line] for line in COST_LINES] == [whole[c] for c in COST_LINES]
    stepped = replayed([thin.price("A", "09:46", 101)]).one("trades")
    assert stepped["entry_ref"] == pytest.approx((1000 * 100 + 1500 * 101) / 2500)


@pytest.mark.parametrize("side", ["long", "short"])
def test_a_flat_price_loses_exactly_the_wall(replayed, side):
    trade = replayed([Day({"A": 100}, volume=20_000)], side=side, participation=1).one("trades")
    assert trade["gross"] == 0
    assert min(trade["spread"], trade["impact"], trade["brokerage"], trade["stt"]) > 0
    assert -trade["net_bps"] == pytest.approx(trade["wall_bps"], abs=1e-6)


def test_more_impact_never_raises_profit(replayed):
    books = {str(scale): {"impact_coefficient": scale} for scale in (0, 0.5, 1, 2)}
    journal = replayed([Day({"A": 100}, volume=50_000).price("A", "10:00", 101)], books=books)
    nets = [journal.one("SELECT net FROM trades WHERE book = ?", book)["net"] for book in books]
    assert nets == sorted(set(nets), reverse=True)


def test_a_small_gain_under_two_fees_is_a_loss(replayed):
    day = Day({"A": 100}).price("A", "10:00", 100.05)
    journal = replayed([day], notional=10_000, fills="ideal", rules=FLAT_FEE_ONLY)
    trade = journal.one("trades")
    assert (trade["quantity"], trade["gross"], trade["net"]) == (100, 5, -35)
    assert (trade["cost_drag"], trade["lost_to_costs"]) == (40, 1)
    assert journal.one("days")["cash"] == -35


def test_the_spread_is_never_under_a_tick(replayed):
    trade = replayed([Day({"A": 20}).set("A", "09:15", bid=20, ask=20)]).one("trades")
    assert paise(trade["spread"]) == trade["quantity"] * 5


def test_with_quotes_a_fill_starts_from_the_last_mid_and_pays_half_their_spread(replayed):
    day = Day({"A": 100}).set("A", "09:15", "09:45", bid=99.9, ask=100.3)
    journal = replayed([day.set("A", "09:45", bid=100.5, ask=100.7)])
    fills = journal.tuples("SELECT reference, spread, spread_source FROM fills")
    assert fills == [(pytest.approx(100.1), 500, "quote"), (pytest.approx(100.6), 250, "quote")]


def test_a_quote_from_before_a_long_gap_is_not_a_price(replayed):
    day = Day({"A": 100}).set("A", "09:15", bid=99.95, ask=100.05).price("A", "10:00", 90)
    assert replayed([day.drop("A", "10:00", "10:30")]).one("trades")["exit_ref"] == 90


@pytest.mark.parametrize(
    ("band", "side", "fills"),
    [(105, "long", False), (105, "short", True), (95, "long", True), (95, "short", False)],
)
def test_a_locked_band_blocks_one_side(replayed, band, side, fills):
    locked = Day({"A": 100}, WEDNESDAY).price("A", "09:40", band, end="10:00")
    journal = replayed([Day({"A": 100}), locked], first=WEDNESDAY, side=side)
    entry = journal.one("SELECT * FROM orders WHERE reason = 'entry'")
    assert entry["cause"] == (None if fills else "circuit_locked")


def test_a_flat_bar_away_from_the_stated_band_is_no_lock(replayed):
    days = [Day({"A": 100, "B": 100}), Day({"A": 103.5, "B": 105}, WEDNESDAY)]
    rules = '[[stocks]]\nfrom = 2024-01-01\nsymbol = "B"\nband_percent = 20'
    assert len(replayed(days, first=WEDNESDAY, rules=rules)("trades")) == 2


def test_a_short_locked_until_the_close_is_carried_with_one_alarm(replayed):
    locked = Day({"A": 100}, WEDNESDAY).price("A", "10:00", 110)
    days = [Day({"A": 100}), locked, Day({"A": 113}, THURSDAY)]
    journal = replayed(days, first=WEDNESDAY, side="short", weekdays="wed")
    assert journal.tuples("SELECT date, kind FROM alarms") == [("2024-01-03", "not_exited")]
    assert [day["open_positions"] for day in journal("days")] == [1, 0]
    trade = journal.one("trades")
    assert (trade["exit_reason"], trade["exit_ref"]) == ("carried", 113)
    assert trade["stt"] == pytest.approx(0.001 * 2500 * (100 + 113), abs=2)
    assert journal("days")[-1]["cash"] == trade["net"]


def test_a_position_that_never_trades_again_stays_open_and_unbooked(replayed):
    journal = replayed([Day({"A": 100}).drop("A", "10:00")])
    assert journal("trades") == []
    assert journal.tuples("SELECT symbol, quantity FROM positions") == [("A", 2500)]


@pytest.mark.parametrize(
    ("day", "derivative_stock_exit"),
    [(date(2026, 7, 31), "15:20"), (date(2026, 8, 3), "15:05"), (date(2026, 12, 7), "15:20")],
)
def test_an_exit_before_the_close_follows_the_date_and_the_stock(
    replayed, day, derivative_stock_exit
):
    rules = '[[stocks]]\nfrom = 2026-01-01\nsymbol = "CASH"\nderivatives = false'
    journal = replayed(
        [Day({"CASH": 100, "FNO": 100}, day)], exit_before_close_minutes=10, rules=rules
    )
    exits = journal.tuples("SELECT symbol, substr(exit_time, 12, 5) FROM trades")
    assert exits == [("CASH", "15:20"), ("FNO", derivative_stock_exit)]


def test_nothing_fills_during_the_closing_auction(replayed):
    day = Day({"FNO": 100}, date(2026, 8, 3)).drop("FNO", "15:05", "15:15")
    journal = replayed([day], exit_before_close_minutes=10)
    assert journal.tuples("SELECT side FROM fills") == [("buy",)]


def test_an_exit_after_the_brokers_cut_off_pays_its_fee(replayed):
    books = {"early": {"exit_at": "15:20"}, "late": {"exit_at": "15:25"}}
    early, late = replayed([Day({"A": 100})], books=books)("trades")
    assert (early["other"], late["other"]) == (0, 59)
    assert -late["net_bps"] == pytest.approx(late["wall_bps"])


@pytest.mark.parametrize(("day", "limit"), [(date(2024, 1, 2), 100), (date(2024, 7, 2), 100.02)])
def test_a_buy_limit_is_rounded_down_to_the_days_tick(replayed, day, limit):
    quoted = Day({"A": 100.05}, day).set("A", "09:15", bid=100.02, ask=100.08)
    assert replayed([quoted], entry="rest_then_cancel").one("orders")["limit_price"] == limit


def test_a_tick_typed_in_paise_is_refused(replayed):
    rules = '[[stocks]]\nfrom = 2024-01-01\nsymbol = "A"\ntick = 5'
    with pytest.raises(InputError, match="unit mistake"):
        replayed([Day({"A": 100})], rules=rules)


@pytest.mark.parametrize(("open_", "reference"), [(100, 100.2), (110, 110)])
def test_a_quote_from_before_a_short_gap_holds_unless_the_market_moved(replayed, open_, reference):
    day = (
        Day({"A": 100}).set("A", "09:15", "09:45", bid=100.1, ask=100.3).price("A", "09:45", open_)
    )
    assert replayed([day.drop("A", "09:45", "09:47")]).one("trades")["entry_ref"] == reference


@pytest.mark.parametrize("weight", [0.1, 8])
def test_the_wall_is_for_the_size_that_is_ordered(replayed, tmp_path, weight):
    body = f"return Forecast(past.tick, {{'weight': past.tick * 0 + {weight}}})"
    trade = replayed([Day({"A": 100})], strategy=strategy_file(tmp_path, body)).one("trades")
    assert trade["quantity"] == 2500 * weight
    assert trade["net_bps"] == pytest.approx(-trade["wall_bps"], abs=1e-6)
