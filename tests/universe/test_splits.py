from datetime import date

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from costwall.core.engine import Engine
from costwall.core.events import ForecastMade, OpenDay
from costwall.core.market.listing import Action, Listing
from costwall.core.records import Adjustment, ClosedTrade
from costwall.core.trading.exits import Distances, stop_level
from costwall.daemon.live.codec import decode_event, decode_snapshot, encode
from costwall.replay.universe import lists
from costwall.replay.universe.lists import DatedList, Name
from costwall.replay.universe.store import Universe
from support.days import THURSDAY, TUESDAY, WEDNESDAY, Day
from support.journals import COST_LINES, load_test_books, paise, strategy_file

FRIDAY, NEXT_YEAR = date(2024, 1, 5), date(2025, 1, 1)
FIVE_FOR_ONE = Action(WEDNESDAY, "split", 1, 5)
OVERNIGHT_BPS = "return (past.first_open / past.previous_close - 1) * 1e4"


@pytest.fixture
def announce(tmp_path):
    def save(*actions):
        names = {"A": Name(actions=actions)}
        Universe(tmp_path / "home").save(DatedList(lists.ACTIONS, TUESDAY, names))

    return save


def days_at(*prices, adjusted_through=()):
    """Days from Tuesday on, with A at each price in turn and B at 50."""
    dates = (TUESDAY, WEDNESDAY, THURSDAY, FRIDAY)
    days = [Day({"A": p, "B": 50}, on, 300).bars() for p, on in zip(prices, dates, strict=False)]
    for at, through in enumerate(adjusted_through):
        days[at] = replace(days[at], adjusted_through={"A": through} if through else {})
    return days


def scores_of_a(journal):
    return [row["score"] for row in journal("SELECT * FROM forecasts WHERE symbol = 'A'")]


def stuck_day(price=1000):
    """A is bought at 09:45 and never trades again that day."""
    return Day({"A": price}, TUESDAY, 300).drop("A", "09:50")


def test_the_overnight_return_across_a_split_is_the_real_one(tmp_path, replayed, announce):
    announce(FIVE_FOR_ONE)
    journal = replayed(days_at(1000, 201, 201), strategy=strategy_file(tmp_path, OVERNIGHT_BPS))
    assert scores_of_a(journal) == pytest.approx([50, 0])
    assert not journal("SELECT * FROM alarms WHERE kind = 'price_jump'")


@pytest.mark.parametrize(
    ("prices", "adjusted_through"),
    [
        ((200, 201), ()),
        ((200, 201), (NEXT_YEAR, NEXT_YEAR)),
        ((200, 201), (NEXT_YEAR, None)),
        ((1000, 201), (None, NEXT_YEAR)),
        ((1000, 201), (TUESDAY, WEDNESDAY)),
    ],
)
def test_history_is_adjusted_once_whatever_its_source_did(
    tmp_path, replayed, announce, prices, adjusted_through
):
    announce(FIVE_FOR_ONE)
    days = days_at(*prices, adjusted_through=adjusted_through)
    journal = replayed(days, strategy=strategy_file(tmp_path, OVERNIGHT_BPS))
    assert scores_of_a(journal) == pytest.approx([50])


def test_raw_and_adjusted_sources_may_meet_long_before_the_split(tmp_path, replayed, announce):
    announce(Action(date(2024, 6, 3), "split", 1, 5))
    days = days_at(1000, 201, 1005, adjusted_through=(None, NEXT_YEAR, None))
    journal = replayed(days, strategy=strategy_file(tmp_path, OVERNIGHT_BPS))
    assert scores_of_a(journal) == pytest.approx([50, 0])


def test_a_stated_basis_settles_a_small_bonus_that_the_gap_hides(tmp_path, replayed, announce):
    announce(Action(WEDNESDAY, "bonus", 10, 11))
    days = days_at(110, 108, adjusted_through=(TUESDAY, WEDNESDAY))
    journal = replayed(days, strategy=strategy_file(tmp_path, OVERNIGHT_BPS))
    assert scores_of_a(journal) == pytest.approx([800])


@pytest.mark.parametrize("first", [None, FRIDAY])
@pytest.mark.parametrize(("column", "oldest"), [("close", 100), ("volume", 75e6 * 10)])
def test_a_lookback_is_in_todays_shares(tmp_path, replayed, announce, first, column, oldest):
    announce(FIVE_FOR_ONE, Action(THURSDAY, "bonus", 1, 2))
    strategy = strategy_file(tmp_path, f"return past.daily['{column}'][0]", lookback_days=3)
    journal = replayed(days_at(1000, 201, 101, 102), strategy=strategy, first=first)
    assert scores_of_a(journal) == pytest.approx([oldest])


def test_a_split_during_a_suspension_counts_when_trading_resumes(tmp_path, replayed, announce):
    announce(FIVE_FOR_ONE)
    days = days_at(1000, 1, 201)
    days[1] = Day({"B": 50}, WEDNESDAY, 300)
    journal = replayed(days)
    assert journal("skipped") == journal("alarms") == []


def test_a_jump_with_no_known_action_skips_the_name_for_a_day_and_alarms_once(tmp_path, replayed):
    books = {"one": {}, "two": {"decide_at": "10:00"}}
    journal = replayed(days_at(1000, 201, 201), books=books)
    assert journal.tuples("SELECT book, date, symbol, reason FROM skipped") == [
        (book, "2024-01-03", "A", "unexplained_jump") for book in books
    ]
    alarm = journal.one("alarms")
    assert (alarm["kind"], alarm["subject"], alarm["date"]) == ("price_jump", "A", "2024-01-03")
    assert "201.00 after a close of 1,000.00" in alarm["message"]
    assert journal("SELECT * FROM trades WHERE symbol = 'A' AND date = '2024-01-04'")


def test_a_gap_to_the_widest_band_is_a_price_move(replayed):
    journal = replayed(days_at(1000, 800, 960), fills="ideal")
    assert journal("skipped") == journal("alarms") == []


def test_a_demerger_skips_its_day_and_leaves_no_fall_in_the_lookback(tmp_path, replayed, announce):
    announce(Action(WEDNESDAY, "demerger"))
    strategy = strategy_file(tmp_path, "return past.daily['close'][0]", lookback_days=2)
    journal = replayed(days_at(1000, 900, 910), strategy=strategy)
    reasons = journal.tuples("SELECT reason FROM skipped WHERE symbol = 'A' ORDER BY date")
    assert reasons == [("short_history",), ("corporate_action",)]
    assert scores_of_a(journal) == pytest.approx([900])
    assert journal("alarms") == []


def test_a_band_is_measured_from_the_adjusted_close(replayed, announce):
    announce(FIVE_FOR_ONE)
    journal = replayed(days_at(1000, 220))
    assert journal.tuples("SELECT symbol, reason FROM skipped") == [("A", "circuit_locked")]


def run_day(engine, day, listing):
    records = engine.step(OpenDay(day.day)) + engine.step(decode_event(encode(listing)))
    for bars in day.bars().intervals():
        while engine.next_job.due <= bars.start:
            records += engine.step(engine.next_job)
            for book, past in engine.awaiting.items():
                records += engine.step(ForecastMade(book, past.last_close))
        records += engine.step(bars)
    while engine.next_job:
        records += engine.step(engine.next_job)
    return records


def test_ten_carried_shares_with_a_stop_at_950_become_fifty_with_a_stop_at_190(tmp_path):
    engine = Engine()
    engine.step(load_test_books(tmp_path, notional=10_000, stop_bps=500, weekdays="tue").configure)
    run_day(engine, stuck_day(), Listing(TUESDAY))

    def held_and_stop():
        held = engine.positions()
        away = Distances(*held.barriers_from_terms(0).T)
        return held.held.item(), stop_level(
            held.anchor, held.best, held.liquidity.tick, away
        ).item()

    assert held_and_stop() == (10, pytest.approx(950))
    records = []
    for day in (WEDNESDAY, THURSDAY):
        engine = Engine(decode_snapshot(encode(engine.snapshot())))
        too_thin_to_exit = Day({"A": 201}, day, 300, volume=1)
        records += run_day(engine, too_thin_to_exit, Listing(day, actions={"A": (FIVE_FOR_ONE,)}))
        assert held_and_stop() == (50, pytest.approx(190))
    assert sum(isinstance(record, Adjustment) for record in records) == 1


def test_the_journal_follows_a_position_through_a_split(replayed, announce):
    announce(FIVE_FOR_ONE)
    days = [stuck_day(), Day({"A": 201}, WEDNESDAY, 300, volume=1)]
    book = {"notional": 10_000, "weekdays": "tue"}
    assert replayed(days, **book).tuples("SELECT symbol, quantity FROM positions") == [("A", 50)]

    journal = replayed([*days, Day({"A": 202}, THURSDAY, 300)], **book)
    trade = journal.one("trades")
    assert [trade[key] for key in ("quantity", "entry_ref", "exit_ref", "gross", "delay")] == (
        [50, 200, 202, 100, 0]
    )
    assert trade["best_bps"] == pytest.approx(100)
    assert journal("positions") == []
    orders = "SELECT quantity, status FROM orders WHERE date = '2024-01-03' ORDER BY order_id"
    assert journal.tuples(orders) == [(10, "cancelled"), (50, "expired")]
    assert paise(journal("days")[-1]["cash"]) == paise(trade["net"])
    assert paise(trade["gross"]) - sum(paise(trade[c]) for c in COST_LINES) == paise(trade["net"])


@pytest.mark.parametrize("split_is_known", [True, False])
def test_a_position_is_not_split_when_its_prices_already_were(replayed, announce, split_is_known):
    if split_is_known:
        announce(FIVE_FOR_ONE)
    days = [stuck_day(200), Day({"A": 201}, WEDNESDAY, 300)]
    journal = replayed(days, notional=10_000, weekdays="tue")
    assert journal.tuples("SELECT quantity, gross FROM trades") == [(50, 50)]


def test_a_position_that_meets_an_unexplained_jump_raises_the_alarm(replayed):
    journal = replayed([stuck_day(), Day({"A": 201}, WEDNESDAY, 300)], weekdays="tue")
    assert journal.one("SELECT * FROM alarms WHERE kind = 'price_jump'")["subject"] == "A"


@example(shares=30, ratio=(10, 1), side="long", sold_before=3)
@given(
    shares=st.integers(1, 300),
    ratio=st.sampled_from([(1, 5), (2, 3), (3, 4), (7, 9), (10, 1)]),
    side=st.sampled_from(["long", "short"]),
    sold_before=st.integers(0, 3),
)
def test_money_agrees_to_the_paisa_across_any_ratio(
    tmp_path_factory, shares, ratio, side, sold_before
):
    before, after = ratio
    book = {"notional": shares * 1000, "side": side, "weekdays": "tue"}
    engine, sold_before = Engine(), min(sold_before, shares - 1)
    engine.step(load_test_books(tmp_path_factory.getbasetemp(), **book).configure)
    tuesday = stuck_day().price("A", "10:15", 1000, "10:20")
    run_day(engine, tuesday.set("A", "10:15", "10:20", volume=sold_before * 10), Listing(TUESDAY))
    listing = Listing(WEDNESDAY, actions={"A": (Action(WEDNESDAY, "split", before, after),)})
    records = run_day(engine, Day({"A": 1010 * before / after}, WEDNESDAY, 300), listing)

    (trade,) = (record for record in records if isinstance(record, ClosedTrade))
    assert engine.books()["fade"].equity_paise == trade.net_paise
    # Every carried share gained Rs 10, however the split cut it.
    assert trade.gross_paise == pytest.approx(trade.side * (shares - sold_before) * 1000, abs=1)
