"""Ticks that cannot be used and names that never tick: the daemon and `doctor` both say so."""

import json
import time

import pytest

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.daemon.feeds import streaming
from costwall.daemon.feeds.intake import CheckWarning
from costwall.daemon.feeds.refusals import explain_refusals
from costwall.daemon.live.doctor import examine
from costwall.daemon.settings import load_settings
from costwall.replay.universe.lists import EQUITIES, DatedList, Name
from costwall.replay.universe.store import Universe
from support.broker_rig import alarms, broker_rig, column
from support.brokers import KEY, Kite, OpenAlgo, frame, in_background, stock_packet, write_config
from support.days import TUESDAY, WEDNESDAY, Day
from support.live import on_skipping_clock

SESSION = Rules().session(TUESDAY)
both_brokers = pytest.mark.parametrize("kind", [Kite, OpenAlgo])


def market():
    return Day({"A": 100, "M&M": 200})


def message(symbol, **data):
    return json.dumps({"type": "market_data", "symbol": symbol, "exchange": "NSE", "data": data})


@on_skipping_clock
async def test_ticks_are_counted_even_when_none_can_make_a_bar(tmp_path):
    async with broker_rig(OpenAlgo, tmp_path, [market()]) as (rig, broker):
        broker.clock_error_seconds = -19_800
        async with rig.daemon():
            await rig.until("09:17:50")
    # Two minutes of four trades in each name. The rest wait for the next minute's count.
    assert rig.discards() == {"tick_outside_hours": pytest.approx(17, abs=1)}


@on_skipping_clock
async def test_openalgos_messages_that_make_no_tick_are_counted(tmp_path):
    day = market().drop("M&M", "09:15")
    async with broker_rig(OpenAlgo, tmp_path, [day]) as (rig, broker), rig.daemon():
        await rig.until("09:15:20")
        (socket,) = broker.sockets
        for text in (message("B", ltp=5, volume=9), message("M&M", ltp=5), '{"type": "pong"}'):
            await socket.send(text)
        await rig.until("09:16:05")
    assert rig.discards() == {"tick_unknown_name": 1, "tick_no_trade": 1}


@on_skipping_clock
async def test_kites_packets_that_make_no_tick_are_counted(tmp_path):
    async with broker_rig(Kite, tmp_path, [market()]) as (rig, broker), rig.daemon():
        await rig.until("09:15:20")
        (socket,), token = broker.sockets, broker.token_of("A")
        stranger = stock_packet(999, rig.at("09:15:20"), 5, 9)
        await socket.send(frame(stranger, stock_packet(token, 0, 5, 9), stranger[:44]))
        await rig.until("09:16:05")
    assert rig.discards() == {"tick_unknown_name": 1, "tick_outside_hours": 1, "tick_no_time": 1}


@both_brokers
@on_skipping_clock
async def test_the_bar_under_way_when_a_connection_ends_is_counted(tmp_path, kind):
    async with broker_rig(kind, tmp_path, [market()]) as (rig, broker), rig.daemon():
        await rig.until("09:16:20")
        broker.down = True
        broker.drop()
        await rig.until("09:16:30")
    rows = rig.journal.tuples("SELECT reason, symbol, substr(time, 12, 5) FROM set_aside")
    assert rows == [("partly_seen", "A", "09:16"), ("partly_seen", "M&M", "09:16")]
    assert rig.verify().difference is None


@on_skipping_clock
async def test_ticks_after_the_close_are_counted(tmp_path):
    async with broker_rig(Kite, tmp_path, [market()], "15:28:30") as (rig, broker), rig.daemon():
        await rig.until("15:30:05")
        (socket,) = broker.sockets
        await socket.send(frame(stock_packet(broker.token_of("A"), rig.at("15:30:05"), 100, 9e8)))
        await rig.until("15:31")
    assert rig.discards()["tick_outside_hours"] == 1 and rig.verify().difference is None


@on_skipping_clock
async def test_each_refused_name_comes_with_the_servers_own_reason(tmp_path):
    feed = {"symbols": ["A", "ABSENT", "M&M", "TCS"]}
    async with broker_rig(OpenAlgo, tmp_path, [market()], feed=feed) as (rig, broker):
        broker.capacity = 3
        async with rig.daemon():
            await rig.until("09:16:05")
            assert column(rig, "close", "M&M") == {"09:15": 200}
    said = dict(rig.journal.tuples("SELECT kind, message FROM alarms"))
    full = "(Maximum capacity reached: 3 symbols)."
    assert f"ABSENT (Symbol ABSENT not found for NSE); TCS {full}" in said["unknown_symbols"]
    assert f"no order book for A, M&M {full} Ask for fewer" in said["no_depth"]


def test_a_full_server_is_not_taken_for_a_spelling_mistake():
    full = {f"S{n}": f"Maximum capacity reached at {n}" for n in range(500)}
    assert explain_refusals(full) == (
        "S0, S1, S2, S3, S4, S5, S6, S7, S8, S9 and 490 more (Maximum capacity reached at 0). "
        "Ask for fewer names, or raise the server's limit."
    )
    absent = {name: f"Symbol {name} not found" for name in ("S", "M&M")}
    assert explain_refusals(absent).startswith("S, M&M (Symbol S not found). Check the broker's")


@on_skipping_clock
async def test_a_servers_words_carry_no_escape_and_no_key(tmp_path):
    class Full(int):
        def __format__(self, form):
            return f"\x1b[2J\x9b{KEY}"

    async with broker_rig(OpenAlgo, tmp_path, [market()]) as (rig, broker):
        broker.capacity = Full(1)
        with pytest.raises(InputError, match="Maximum capacity reached") as error:
            await rig.wire.check()
    assert str(error.value).isprintable() and KEY not in str(error.value)


@both_brokers
@on_skipping_clock
async def test_a_name_that_never_ticks_raises_an_alarm_until_it_does(tmp_path, kind):
    day = market().drop("M&M", "09:15", "09:23")
    async with broker_rig(kind, tmp_path, [day]) as (rig, _), rig.daemon():
        await rig.until("09:19:50")
        assert alarms(rig) == []
        await rig.until("09:25:30")
    assert alarms(rig) == ["silent_symbols", "recovered"]
    assert rig.inbox.about("took M&M, but had sent no usable tick")


@on_skipping_clock
async def test_a_misspelt_name_that_fyers_accepts_is_noticed(tmp_path):
    async with broker_rig(OpenAlgo, tmp_path, [market()], feed={"symbols": ["MM"]}) as (
        rig,
        broker,
    ):
        broker.behind = "fyers"
        async with rig.daemon():
            await rig.until("09:22")
    (alert,) = rig.inbox.about("took MM")
    assert "check its spelling" in alert


@pytest.mark.parametrize("misspelt", [[], ["MM"]])
@on_skipping_clock
async def test_prices_with_no_volume_are_not_taken_for_a_misspelt_name(tmp_path, misspelt):
    day, feed = market().drop("M&M", "09:15", "09:23"), {"symbols": ["A", "M&M", *misspelt]}
    async with broker_rig(OpenAlgo, tmp_path, [day], feed=feed) as (rig, broker):
        broker.behind = "fyers"
        async with rig.daemon():
            await rig.until("09:15:20")
            (socket,) = broker.sockets
            await socket.send(message("M&M", ltp=200))
            await rig.until("09:22")
    (alert,) = rig.inbox.about("had sent no usable tick")
    assert "Prices came for M&M with no volume" in alert
    assert ("spel" in alert) == bool(misspelt)


@on_skipping_clock
async def test_a_held_share_is_followed_into_series_be_and_sold(tmp_path):
    books = {"fade": {"decide_at": "09:18", "exit_at": "09:23", "top": 1, "stop_bps": 200}}
    day = market().bar("A", "09:16", 100, 101, 98, 99)
    async with broker_rig(OpenAlgo, tmp_path, [day], books=books) as (rig, broker), rig.daemon():
        await rig.until("09:19:10")
        broker.listed["A"] = "A-BE"
        broker.drop()
        await rig.until("09:24:05")
        assert len(column(rig, "close")) == 9 and column(rig, "bid")["09:23"] == 98.95
    trade = rig.journal.one("trades")
    assert (trade["symbol"], trade["exit_time"][11:16]) == ("A", "09:23")
    assert "unknown_symbols" not in alarms(rig)


@pytest.mark.parametrize(("kind", "behind"), [(Kite, ""), (OpenAlgo, "upstox")])
@on_skipping_clock
async def test_a_check_waits_for_ticks_only_while_the_market_is_open(
    tmp_path, monkeypatch, kind, behind
):
    day = market().drop("M&M", "10:05")
    async with broker_rig(kind, tmp_path, [day], "09:00") as (rig, broker):
        broker.behind = behind
        monkeypatch.setattr(time, "time", rig.now)
        assert "only while the market is open" in await rig.wire.check(SESSION)
        await rig.until("10:00:03")
        assert "every name is ticking" in await rig.wire.check(SESSION)
        assert rig.now() < rig.at("10:00:18")
        await rig.until("10:10")  # a stored snapshot is no sign of life
        with pytest.raises(CheckWarning, match="No usable tick came for M&M in 20 s"):
            await rig.wire.check(SESSION)
        broker.mute = "ticks"
        with pytest.raises(InputError, match="No usable tick came from"):
            await rig.wire.check(SESSION)


@pytest.mark.parametrize(
    ("fault", "level", "words"),
    [
        ({"behind": "upstox"}, "ok", "every name is ticking"),
        ({"clock_error_seconds": -19_800}, "FAIL", "tick_outside_hours"),
        ({"clock_error_seconds": 19_800}, "FAIL", "tick_in_future"),
        ({"behind": "fyers", "listed": {"A": "A"}}, "warn", "No usable tick came for M&M"),
        ({"capacity": 4}, "warn", "no order book for M&M (Maximum capacity"),
    ],
)
def test_doctor_passes_a_feed_only_if_its_ticks_can_be_used(
    tmp_path, monkeypatch, fault, level, words
):
    real_time = time.time
    offset = SESSION.open + 3602 - real_time()
    monkeypatch.setattr(time, "time", lambda: real_time() + offset)
    monkeypatch.setattr(streaming, "CHECK_SECONDS", 4)
    broker = OpenAlgo([market()], time.time, pause_seconds=0.1)
    for at in range(SESSION.open + 3602, SESSION.open + 3660):  # each name trades each second
        broker.trades[at] = [(symbol, at, 100, at - SESSION.open) for symbol in broker.symbols]
    vars(broker).update(fault)
    with in_background(broker):
        findings = examine(load_settings(write_config(tmp_path, broker.feed)), tmp_path / "live")
        found = next(finding for finding in findings if finding.check == "feed")
    assert found.level == level and words in found.detail


def test_a_wrong_address_is_not_taken_for_a_spelling_mistake():
    assert explain_refusals({"A": "HTTP 404, Not Found"}).endswith("Found). Check api_url.")


@on_skipping_clock
async def test_a_check_fails_ticks_that_come_too_late_for_a_decision(tmp_path, monkeypatch):
    async with broker_rig(OpenAlgo, tmp_path, [market()], "10:00:03") as (rig, broker):
        monkeypatch.setattr(time, "time", rig.now)
        broker.clock_error_seconds = -7
        with pytest.raises(InputError, match=r"come [78] s after their stamps"):
            await rig.wire.check(SESSION)


@on_skipping_clock
async def test_a_share_is_streamed_under_the_name_that_the_store_gives_it(tmp_path):
    feed = {"symbols": ["NSE:A"]}
    async with broker_rig(OpenAlgo, tmp_path, [market()], feed=feed) as (rig, _), rig.daemon():
        await rig.until("09:16:05")
        assert column(rig, "close") == {"09:15": 100}


@on_skipping_clock
async def test_no_intraday_book_enters_a_share_that_has_moved_to_series_be(tmp_path):
    Universe(tmp_path / "home").save(DatedList(EQUITIES, TUESDAY, {"A": Name(series="EQ")}))
    async with broker_rig(OpenAlgo, tmp_path, [market()]) as (rig, broker):
        broker.listed["A"] = "A-BE"
        async with rig.daemon():
            await rig.until("09:45:30")
    assert ("A", "trade_for_trade") in rig.journal.tuples("SELECT symbol, reason FROM skipped")
    assert not rig.journal("orders") and rig.verify().difference is None
    assert not Universe(tmp_path / "home").listing_for(WEDNESDAY).barred


@pytest.mark.parametrize("kind", [Kite, OpenAlgo])
@on_skipping_clock
async def test_no_intraday_book_enters_a_share_that_is_named_with_its_series(tmp_path, kind):
    books = {"fade": {"decide_at": "09:17", "exit_at": "09:23"}}
    day = Day({"A-BE": 100, "BAJAJ-AUTO": 200})
    async with broker_rig(kind, tmp_path, [day], books=books) as (rig, _), rig.daemon():
        await rig.until("09:17:30")
    assert rig.journal.tuples("SELECT symbol, reason FROM skipped") == [("A-BE", "trade_for_trade")]
    assert [order["symbol"] for order in rig.journal("orders")] == ["BAJAJ-AUTO"]


@on_skipping_clock
async def test_a_share_that_is_held_under_a_vendors_mark_is_still_sold(tmp_path, monkeypatch):
    books = {"fade": {"decide_at": "09:17", "exit_at": "09:21"}}
    rigged = broker_rig(OpenAlgo, tmp_path, [market()], feed={"symbols": ["NSE:A"]}, books=books)
    async with rigged as (rig, _):
        with monkeypatch.context() as earlier_version:
            earlier_version.setattr(streaming, "streamed_symbols", lambda *_: ["NSE:A"])
            async with rig.daemon():
                await rig.until("09:18:05")
        async with rig.daemon():
            await rig.until("09:22:05")
    trade = rig.journal.one("trades")
    assert (trade["symbol"], trade["exit_time"][11:16]) == ("NSE:A", "09:21")
