from datetime import date

import numpy as np
import pytest

from costwall.replay.universe.lists import DatedList, Name
from costwall.replay.universe.store import Universe
from support.broker_rig import alarms, broker_rig, column
from support.brokers import KEY, SECRET, TOKEN, Kite, OpenAlgo, frame, stock_packet
from support.days import TUESDAY, Day
from support.live import on_skipping_clock

EARLY = {"fade": {"decide_at": "09:18", "exit_at": "09:21", "top": 1, "stop_bps": 200}}
both_brokers = pytest.mark.parametrize("kind", [Kite, OpenAlgo])


def market(day=TUESDAY):
    return Day({"A": 100, "M&M": 200}, day).bar("A", "09:16", 100, 101, 98, 99)


@pytest.mark.parametrize(
    ("kind", "behind"),
    [(Kite, ""), (OpenAlgo, "zerodha"), (OpenAlgo, "fyers"), (OpenAlgo, "upstox")],
)
@on_skipping_clock
async def test_ticks_become_the_true_bars_in_time_for_a_trade(tmp_path, kind, behind):
    days = [market(date(2024, 1, 1)), market().price("A", "09:21", 103)]
    async with broker_rig(kind, tmp_path, days[::-1], books=EARLY) as (rig, broker):
        broker.behind = behind  # and yesterday's last tick comes first, as the stored snapshot
        async with rig.daemon():
            await rig.until("09:22:03")
            bar = [column(rig, name)["09:16"] for name in ("open", "high", "low", "close", "bid")]
            assert bar == [100, 101, 98, 99, 98.95]
            assert list(column(rig, "volume").values()) == [1_000_000] * 7
            assert column(rig, "n_ticks")["09:19"] == 4
            assert rig.service.engine.tape.symbols == ["A", "M&M"]
    assert rig.journal.one("log_decisions")["fired_at"] <= rig.at("09:18:03")
    assert rig.journal.tuples("SELECT symbol, entry_ref, exit_ref, exit_reason FROM trades") == [
        ("A", 99, 99, "clock")  # each is the mid as its bar began
    ]
    assert (alarms(rig), broker.asked("histor")) == ([], [])
    assert rig.discards() == {"tick_outside_hours": 2} | (  # yesterday's snapshots
        {"tick_no_trade": 2} if behind in ("fyers", "upstox") else {}
    )
    assert rig.verify().difference is None


@both_brokers
@on_skipping_clock
async def test_a_restarted_broker_is_retried_ever_more_slowly_and_doubles_no_order(tmp_path, kind):
    async with broker_rig(kind, tmp_path, [market()], books=EARLY) as (rig, broker), rig.daemon():
        await rig.until("09:19:05")
        broker.down = True
        broker.drop()
        await rig.until("09:19:55")
        broker.down = False
        await rig.until("09:24:05")
    pauses = np.diff(broker.handshakes[1:])
    assert 5 < len(pauses) < 10 and (np.diff(pauses[:6]) > 0).all()
    assert rig.journal.tuples("SELECT side, status FROM orders") == [
        ("buy", "filled"),
        ("sell", "filled"),
    ]
    assert rig.verify().difference is None


@both_brokers
@pytest.mark.parametrize("fault", ["dropped", "dead socket", "dead upstream"])
@on_skipping_clock
async def test_a_partly_seen_bar_is_replaced_by_history_and_no_volume_piles_up(
    tmp_path, kind, fault
):
    async with broker_rig(kind, tmp_path, [market()]) as (rig, broker), rig.daemon():
        await rig.until("09:16:20")  # the low of this bar is still to come
        broker.mute = {"dropped": "all", "dead socket": "all", "dead upstream": "ticks"}[fault]
        if fault == "dropped":
            broker.drop()
        await rig.until("09:17:20")
        broker.mute = None
        await rig.until("09:20:05")
        assert list(column(rig, "n_ticks")) == ["09:15", "09:18", "09:19"]
        assert list(column(rig, "volume").values()) == [1_000_000] * 5
        assert column(rig, "low")["09:16"] == 98
    assert rig.verify().difference is None


@both_brokers
@on_skipping_clock
async def test_history_of_an_outage_reaches_no_stop_and_fills_no_order(tmp_path, kind):
    day = (
        market().price("A", "09:19", 90, "09:21").price("A", "09:21", 110).price("A", "09:23", 100)
    )
    day.set("A", "09:23", "09:26", volume=0)  # so that no live bar shields the trade for a while
    async with broker_rig(kind, tmp_path, [day], books=EARLY) as (rig, broker), rig.daemon():
        await rig.until("09:19:10")
        broker.down = True
        broker.drop()
        await rig.until("09:23:05")
        broker.down = False
        await rig.until("09:26:30")
        assert "09:20" in column(rig, "close", "M&M") and "09:20" not in column(rig, "close")
        await rig.until("09:27:30")
        assert column(rig, "close")["09:20"] == 90
    trade = rig.journal.one("trades")
    assert (trade["exit_reason"], trade["exit_time"][11:16], trade["exit_ref"]) == (
        "clock",
        "09:26",
        100,
    )
    assert rig.verify().difference is None


@on_skipping_clock
async def test_history_is_on_the_tape_before_the_next_look_for_what_is_missing(tmp_path):
    day = market()
    async with broker_rig(Kite, tmp_path, [day], "09:19:30") as (rig, _), rig.daemon() as service:
        await rig.until("09:19:31")
        await service._intake.deliver_history([next(day.bars().intervals())])
        assert list(column(rig, "close")) == ["09:15"]


@on_skipping_clock
async def test_a_quote_from_before_an_outage_prices_no_fill_after_it(tmp_path):
    day = market().price("A", "09:20", 110)
    async with broker_rig(Kite, tmp_path, [day], books=EARLY) as (rig, broker), rig.daemon():
        await rig.until("09:19:10")
        broker.mute = "ticks"
        await rig.until("09:20:40")
        broker.mute = None
        await rig.until("09:22:05")
    assert rig.journal.one("trades")["exit_ref"] == 110


@both_brokers
@on_skipping_clock
async def test_a_late_start_warms_the_day_from_history_and_trades_nothing_past(tmp_path, kind):
    books = {"fade": {}, "noon": {"decide_at": "11:02", "exit_at": "11:05", "top": 1}}
    async with broker_rig(kind, tmp_path, [market()], "11:00:10", books=books) as (rig, broker):
        broker.faults = [429]
        async with rig.daemon():
            await rig.until("11:03:05")
    decisions = rig.journal.tuples("SELECT book, status FROM log_decisions")
    assert decisions == [("fade", "missed"), ("noon", "ranked")]
    assert rig.journal.tuples("SELECT symbol, round(score) FROM forecasts")[0] == ("A", 100)
    assert rig.journal.tuples("SELECT book, substr(time, 12, 5) FROM fills") == [("noon", "11:02")]
    assert alarms(rig) == ["missed_decision"] and rig.verify().difference is None


@on_skipping_clock
async def test_history_that_fails_or_is_empty_is_asked_for_again_but_not_for_ever(tmp_path):
    day = market().drop("M&M", "09:15", "09:20")
    async with broker_rig(Kite, tmp_path, [day], "09:19:30") as (rig, broker):
        broker.faults = [500] * 4 + ["empty"]
        async with rig.daemon():
            await rig.until("09:26:05")
            assert len(column(rig, "close")) == 11
            asked = len(broker.requests)
            await rig.until("09:32:05")
    assert alarms(rig)[0] == "outage_not_filled"
    assert len(broker.requests) == asked and len(broker.asked("historical/513/")) > 2


@on_skipping_clock
async def test_the_days_last_bar_needs_no_later_tick_and_then_the_feed_rests(tmp_path):
    async with broker_rig(Kite, tmp_path, [market()], "15:27:30") as (rig, broker), rig.daemon():
        await rig.until("15:30:04.9")
        assert rig.journal.one("market")["bars"] == 2 * 375
        await rig.until("18:00")
    assert len(broker.handshakes) == 1 and alarms(rig) == ["missed_decision"]


@on_skipping_clock
async def test_a_dead_token_is_reported_and_a_new_one_needs_no_restart(tmp_path, capsys):
    async with broker_rig(Kite, tmp_path, [market()]) as (rig, broker), rig.daemon():
        await rig.until("09:16:05")
        broker.token = "tomorrows"
        broker.drop()
        await rig.until("09:20")
        assert len(rig.inbox.about("costwall login kite")) == 1 and len(broker.handshakes) == 2
        rig.token_file.write("tomorrows")
        await rig.until("09:20:02")
        assert len(broker.handshakes) == 3
        await rig.until("09:22:05")
        assert len(column(rig, "close")) == 7
    written = b"".join(path.read_bytes() for path in tmp_path.glob("live.*") if path.is_file())
    shown = str([capsys.readouterr(), rig.inbox.alerts, written])
    assert not any(secret in shown for secret in (KEY, SECRET, TOKEN, "tomorrows"))


@on_skipping_clock
async def test_the_owner_is_reminded_from_half_past_eight_on_trading_days_only(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("costwall.daemon.live.service.TICK_SECONDS", 120)
    monkeypatch.setattr("costwall.daemon.feeds.kite.feed.LOGIN_POLL_SECONDS", 60)
    monkeypatch.setattr("costwall.daemon.feeds.streaming.NAP_SECONDS", 120)
    thursday, monday = date(2024, 1, 25), date(2024, 1, 29)  # the Friday is Republic Day
    async with broker_rig(Kite, tmp_path, [market(thursday)], "06:00") as (rig, broker):
        broker.token = "todays"
        async with rig.daemon():
            await rig.until("08:29:59")
            assert broker.requests == rig.inbox.alerts == []
            await rig.until("09:05")
            assert len(rig.inbox.about("costwall login kite")) == 2
            await rig.until("15:40")
            said, asked = len(rig.inbox.about("login")), len(broker.requests)
            await rig.until("08:29", monday)
            assert (len(rig.inbox.about("login")), len(broker.requests)) == (said, asked)
            await rig.until("08:33", monday)
            assert len(rig.inbox.about("login")) == said + 1
            rig.token_file.write("todays")
            await rig.until("09:05", monday)
    assert len(rig.inbox.about("login")) == said + 2 and rig.inbox.about("Recovered from login")


@on_skipping_clock
async def test_openalgo_is_not_hammered_while_its_broker_is_logged_out(tmp_path):
    async with broker_rig(OpenAlgo, tmp_path, [market()], "08:30") as (rig, broker):
        broker.logged_in = False
        async with rig.daemon():
            await rig.until("08:33:30")
            (alert,) = rig.inbox.alerts
            assert "Log in to your broker" in alert and KEY not in alert
            assert len(broker.handshakes) == 4
            broker.logged_in = True
            await rig.until("08:35")
    assert alarms(rig) == ["login_needed", "recovered"]


@on_skipping_clock
async def test_the_morning_saves_ticks_and_limits_and_follows_the_index(tmp_path):
    universe = Universe(tmp_path / "home")
    universe.save(DatedList("index-NIFTY100", TUESDAY, {"A": Name(), "GONE": Name()}))
    feed = {"symbols": ["nifty 50"], "index": "NIFTY 100"}
    async with broker_rig(Kite, tmp_path, [market()], feed=feed) as (rig, _), rig.daemon():
        await rig.until("09:16:05")
        assert rig.service.engine.tape.symbols == ["A", "NIFTY 50"]
        assert column(rig, "volume", "NIFTY 50") == {"09:15": 0}
    listing = universe.listing_for(TUESDAY)
    assert (listing.ticks["M&M"], listing.circuit_limits["A"]) == (0.05, (1, 9000.5))
    assert listing.derivatives == {"A": True, "M&M": False}
    assert len(rig.inbox.about("no data for GONE")) == 1


@on_skipping_clock
async def test_a_held_name_is_streamed_after_it_leaves_the_list(tmp_path):
    async with broker_rig(Kite, tmp_path, [market()], books=EARLY) as (rig, broker):
        async with rig.daemon():
            await rig.until("09:19:05")
        rig.use_feed(broker.feed | {"symbols": ["M&M"]})
        async with rig.daemon():
            await rig.until("09:22:05")
    assert rig.journal.one("trades")["exit_time"][11:16] == "09:21"


@on_skipping_clock
async def test_bad_frames_and_ticks_are_set_aside_and_the_bar_is_unharmed(tmp_path):
    async with broker_rig(Kite, tmp_path, [market()]) as (rig, broker), rig.daemon():
        await rig.until("09:16:20")
        (socket,), token = broker.sockets, broker.token_of("A")
        for stamp, price in (("11:00", 50), ("09:15:50", 50), ("09:16:20", 0)):
            await socket.send(frame(stock_packet(token, rig.at(stamp), price, 9e8, spread=0)))
        await socket.send(b"\0\1\0\xb8 cut short")
        await socket.send("[not json")
        await rig.until("09:17:05")
        assert column(rig, "low") == {"09:15": 100, "09:16": 98}
        assert column(rig, "volume")["09:16"] == 1_000_000
    assert rig.discards() == dict.fromkeys(
        ["unreadable", "tick_in_future", "tick_late", "tick_price_not_positive"], 1
    )
    assert alarms(rig) == ["clock", "bad_message"] and len(broker.handshakes) == 1
