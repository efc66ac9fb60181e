import asyncio
import json
import random
from datetime import date

import pytest

from costwall.core.drift import Monitor
from costwall.core.rules.market import Rules
from costwall.daemon.feeds.intake import FeedDown, LoginNeeded
from costwall.replay.synthetic import SynthSettings, synthetic_days, write_market
from support.days import WEDNESDAY, Day
from support.journals import strategy_file, trading_rows
from support.live import Rig, on_skipping_clock


@pytest.mark.parametrize("per_symbol", [False, True])
@on_skipping_clock
async def test_a_live_day_with_uneven_delays_equals_its_replay(tmp_path, replayed, per_symbol):
    (day,) = synthetic_days(SynthSettings(days=1, names=5, quotes=True, bar_seconds=300), Rules())
    books = {"a": {"side": "both", "top": 2, "stop_bps": 30}, "b": {"entry": "rest_then_cross"}}
    rig, delays = Rig(tmp_path, books=books), random.Random(1)
    async with rig.daemon():
        await rig.stream(day, delay=lambda: delays.uniform(0, 4.5), per_symbol=per_symbol)
    replay = await asyncio.to_thread(replayed, [day], books=books)
    assert trading_rows(rig.journal) == trading_rows(replay)
    assert len(replay("trades")) > 4
    assert rig.verify().difference is None and rig.verify().rows > 50
    assert rig.journal("alarms") == []


@on_skipping_clock
async def test_the_decision_waits_for_a_missing_bar_only_up_to_the_allowance(tmp_path):
    rig = Rig(tmp_path)
    async with rig.daemon():
        await rig.stream(Day({"A": 100, "B": 100}), end="09:44", per_symbol=True)
        await rig.until("09:45:02")
        rig.bar("A", "09:44", 99)
        await rig.until("09:45:30")
        rig.bar("B", "09:44", 90)
        await rig.until("09:46")
    decision = rig.journal.one("log_decisions")
    assert rig.at("09:45:04") < decision["fired_at"] <= rig.at("09:45:05")
    assert rig.journal.tuples("SELECT symbol, round(score) FROM forecasts") == [("A", 100)]
    assert rig.journal.tuples("SELECT symbol, reason FROM skipped") == [("B", "incomplete")]
    assert rig.discards() == {"late": 1}


@on_skipping_clock
async def test_repeated_unfinished_and_revised_bars_count_once(tmp_path):
    rig = Rig(tmp_path)
    async with rig.daemon():
        await rig.stream(Day({"A": 100, "B": 100}), end="09:44")
        await rig.until("09:45:01")
        rig.bar("A", "09:44", 95, volume=10)
        rig.bar("A", "09:44", 99)
        rig.bar("A", "09:44", 99)
        rig.bar("A", "09:44", 96, volume=20)
        await rig.until("09:45:30")
        rig.bar("A", "09:44", 50, volume=9_000_000)
        await rig.until("09:46")
        closes = rig.service.engine.tape.columns["close"]
    assert rig.journal.one("forecasts")["last_price"] == closes[29, 0] == 99
    assert rig.discards() == {"duplicate": 1, "conflict": 3}


@on_skipping_clock
async def test_impossible_bars_trigger_no_stop_and_other_names_carry_on(tmp_path):
    rig = Rig(tmp_path, books={"fade": {"stop_bps": 100}})
    day = Day(dict.fromkeys("ABCDE", 100)).bar("E", "09:50", 100, 100, 90, 100)
    faults = {"A": {"open": 50}, "B": {"low": float("nan")}, "C": {"low": 0}, "D": {"volume": -1}}
    for symbol, values in faults.items():
        day.set(symbol, "09:50", "09:51", **values)
    async with rig.daemon():
        await rig.stream(day, end="09:55")
        rig.bar("A", "11:00", 50)
        rig.wire.send(b"\xff not json")
        await rig.stream(day, "09:55", "10:20")
    assert rig.journal.tuples(
        "SELECT symbol, substr(time, 12, 5), reason FROM set_aside ORDER BY 1, 2"
    ) == [
        (None, None, "unreadable"),
        ("A", "09:50", "outside_high_low"),
        ("A", "11:00", "in_future"),
        ("B", "09:50", "missing_value"),
        ("C", "09:50", "price_not_positive"),
        ("D", "09:50", "negative_volume"),
    ]
    assert [trade["exit_reason"] for trade in rig.journal("trades")] == ["clock"] * 4 + ["stop"]
    assert rig.verify().difference is None


@on_skipping_clock
async def test_a_silent_feed_raises_one_alert_and_the_exit_still_fires(tmp_path):
    rig, day = Rig(tmp_path, feed={"stale_seconds": 90}), Day({"A": 100}).price("A", "10:20", 101)
    async with rig.daemon():
        await rig.stream(day, end="10:00")
        await rig.until("10:01:50")
        assert len(rig.inbox.about("No bar has come")) == 1 and rig.wire.connections == 2
        await rig.until("10:15:06")
        assert rig.journal.one("SELECT * FROM orders WHERE side = 'sell'")["status"] == "working"
        await rig.stream(day, "10:20", "10:30")
    assert len(rig.inbox.about("No bar has come")) == len(rig.inbox.about("Recovered")) == 1
    trade = rig.journal.one("trades")
    assert (trade["exit_ref"], trade["late"]) == (101, 0)


@on_skipping_clock
async def test_a_stale_feed_cancels_entries(tmp_path):
    rig = Rig(tmp_path, feed={"stale_seconds": 90})
    async with rig.daemon():
        await rig.stream(Day({"A": 100}), end="09:45")
        await rig.stream(Day({"A": 100}), "09:48", "09:50")
    assert (rig.journal.one("orders")["cause"], rig.journal("fills")) == ("stale_feed", [])


@on_skipping_clock
async def test_a_holiday_or_one_thin_stock_is_no_feed_alarm(tmp_path):
    holiday = Rig(tmp_path / "holiday", day=date(2024, 1, 26))
    async with holiday.daemon():
        await holiday.until("11:00")
    rig = Rig(tmp_path)
    async with rig.daemon():
        await rig.stream(Day({"A": 100, "THIN": 100}).drop("THIN", "09:20"), end="10:30")
    assert holiday.journal("alarms") == rig.journal("alarms") == []


@on_skipping_clock
async def test_a_feed_that_is_down_is_retried_more_and_more_slowly(tmp_path):
    rig = Rig(tmp_path, start="08:00")
    rig.wire.refusal = FeedDown("refused")
    async with rig.daemon():
        await rig.until("08:05")
        assert 10 < rig.wire.connections < 25
        rig.wire.refusal = None
        await rig.until("08:07")
    assert [alarm["kind"] for alarm in rig.journal("alarms")] == ["feed_down", "recovered"]


@on_skipping_clock
async def test_a_refused_login_is_reported_and_not_hammered(tmp_path):
    rig = Rig(tmp_path, start="08:00")
    rig.wire.refusal = LoginNeeded("Log in again.")
    async with rig.daemon():
        await rig.until("08:04")
        assert (rig.wire.connections, rig.inbox.alerts) == (1, ["Log in again."])
        rig.wire.refusal = None
        rig.wire.login.set()
        await rig.until("08:04:01")
        assert rig.wire.connections == 2


@on_skipping_clock
async def test_catching_up_at_eleven_warms_the_day_and_trades_nothing(tmp_path):
    rig = Rig(
        tmp_path,
        start="11:00",
        books={"fade": {}, "noon": {"decide_at": "11:05", "exit_at": "11:10"}},
    )
    async with rig.daemon():
        await rig.stream(Day({"A": 100}).price("A", "09:30", 99), end="11:15")
    assert rig.journal.tuples("SELECT book, status FROM log_decisions") == [
        ("fade", "missed"),
        ("noon", "ranked"),
    ]
    assert rig.journal.tuples("SELECT book, round(score) FROM forecasts") == [("noon", 100)]
    assert rig.journal.tuples("SELECT DISTINCT book FROM orders") == [("noon",)]
    assert len(rig.inbox.about("missed its decision")) == 1


@on_skipping_clock
async def test_a_slow_or_broken_strategy_holds_up_nothing(tmp_path):
    bodies = {"slow": "time.sleep(3)", "raises": "1 / 0", "nan": "return past.tick * np.nan"}
    books = {name: {"strategy": strategy_file(tmp_path, body)} for name, body in bodies.items()}
    early = {"decide_at": "09:30", "exit_at": "09:45"}
    rig = Rig(tmp_path, books=books | {"fade": {}, "early": early})
    async with rig.daemon():
        await rig.stream(Day({"A": 100}), end="10:20")
    causes = dict(
        rig.journal.tuples("SELECT book, cause FROM log_decisions WHERE status = 'failed'")
    )
    assert causes.keys() == bodies.keys() and "deadline" in causes["slow"]
    trades = rig.journal.tuples("SELECT book, substr(exit_time, 12, 5), late FROM trades")
    assert trades == [("early", "09:45", 0), ("fade", "10:15", 0)]
    assert rig.verify().difference is None


@on_skipping_clock
async def test_a_host_clock_that_jumps_or_disagrees_with_the_feed_is_noticed(tmp_path):
    rig, day = Rig(tmp_path), Day({"A": 100})
    async with rig.daemon():
        await rig.stream(day, end="09:20")
        rig.epoch += 20
        await rig.stream(day, "09:20", "09:26", delay=lambda: 21)
        await rig.stream(day, "09:26", "09:30")
    assert len(rig.inbox.about("jumped by +20 s")) == len(rig.inbox.about("arrive 21 s after")) == 1


@on_skipping_clock
async def test_an_exit_that_cannot_fill_is_one_alert_then_a_summary(tmp_path):
    rig = Rig(tmp_path, start="14:50", books={"fade": {"decide_at": "15:00", "exit_at": "15:05"}})
    async with rig.daemon():
        await rig.stream(Day({"A": 100}, seconds=300).set("A", "15:05", volume=0))
        await rig.until("15:31")
    assert len(rig.inbox.about("shares of A")) == 1
    assert len(rig.inbox.about("fade: 0 trades")) == len(rig.inbox.about("1 still open")) == 1


@on_skipping_clock
async def test_low_disk_and_the_calendars_end_are_alarms(tmp_path):
    last_day = Rules().last_day
    rig = Rig(tmp_path, "06:00", last_day.replace(day=2), live={"min_free_megabytes": 10**12})
    async with rig.daemon():
        await rig.until("06:01")
    assert {alarm["kind"] for alarm in rig.journal("alarms")} == {"calendar", "low_disk"}


@on_skipping_clock
async def test_history_given_after_the_first_live_bar_still_warms_the_book(tmp_path):
    history = SynthSettings(days=5, names=4, bar_seconds=300, start=date(2023, 12, 22))
    write_market(history, Rules(), tmp_path / "history.parquet")
    day = Day({"SYNTH0001": 100}, WEDNESDAY)
    cold = Rig(tmp_path, day=WEDNESDAY)
    async with cold.daemon():
        await cold.stream(day, end="09:20")
    warm = Rig(tmp_path, "09:20:10", WEDNESDAY, live={"warm_up": [tmp_path / "history.parquet"]})
    async with warm.daemon():
        await warm.stream(day, "09:20", "09:46")
    status = json.loads(warm.journal.one("SELECT * FROM live_state WHERE name = 'status'")["json"])
    assert status["cost_history_days"] == 5
    assert status["books"]["fade"]["warming_days"]["ic"] == Monitor().warming_days_left - 5
    assert warm.journal("trades") == [] and warm.verify().difference is None
