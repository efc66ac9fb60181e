import asyncio
import gc
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest
from msgspec.structs import replace

from costwall.core.engine import Engine
from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.core.trading import execution
from costwall.daemon.live import recorder
from costwall.daemon.live.codec import decode_snapshot, encode
from costwall.daemon.live.recording import Recording
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support.days import WEDNESDAY, Day
from support.journals import trading_rows
from support.live import Rig, on_skipping_clock

DATA_CLOCK = {"clock": "data"}


def coarse_days(count, **settings):
    """Days of one bar every 15 minutes, which pass quickly."""
    for day in synthetic_days(
        SynthSettings(days=count, names=4, bar_seconds=300, **settings), Rules()
    ):
        yield replace(day, seconds=900, columns={c: v[::3] for c, v in day.columns.items()})


@on_skipping_clock
async def test_a_restart_after_every_bar_changes_nothing(tmp_path, replayed):
    days = list(synthetic_days(SynthSettings(days=2, names=4, bar_seconds=300), Rules()))
    days[0].columns["volume"][8:, 0] = 0  # one name cannot be exited, and is carried overnight
    books = {
        "barriers": {"side": "both", "top": 2, "trail_bps": 40, "target_bps": 60},
        "passive": {"entry": "rest_then_cross", "exit": "rest_then_cross", "notional": 3e6},
    }
    rig = Rig(tmp_path, books=books, feed=DATA_CLOCK)
    edges = [f"{minute // 60:02}:{minute % 60:02}" for minute in range(555, 630, 5)]
    for day in days:
        for start, end in pairwise([*edges, "15:30"]):
            async with rig.daemon():
                await rig.stream(day, start, end, delay=lambda: -1e9)
    unbroken = await asyncio.to_thread(replayed, days, books=books)
    assert trading_rows(rig.journal) == trading_rows(unbroken)
    assert rig.journal("days") == unbroken("days")
    assert "carried" in {trade["exit_reason"] for trade in unbroken("trades")}
    assert rig.verify().difference is None


@on_skipping_clock
async def test_resending_the_morning_after_each_restart_repeats_nothing(tmp_path):
    rig, day = Rig(tmp_path), Day({"A": 100, "B": 100})
    async with rig.daemon():
        await rig.stream(day, end="09:45")
    first = trading_rows(rig.journal)
    for _ in range(3):
        async with rig.daemon():
            await rig.stream(day, end="09:45")
    assert trading_rows(rig.journal) == first and len(first["orders"]) == 2
    assert rig.discards() == {"duplicate": 3 * 30 * 2}


@pytest.mark.parametrize(("back_at", "status"), [("09:45:02", "ranked"), ("09:45:40", "missed")])
@on_skipping_clock
async def test_a_decision_survives_a_brief_outage_but_not_a_long_one(tmp_path, back_at, status):
    rig, day = Rig(tmp_path), Day({"A": 100})
    async with rig.daemon():
        await rig.stream(day, end="09:44")
    await rig.until(back_at)
    async with rig.daemon():
        await rig.stream(day, "09:44", "09:47")
    assert rig.journal.one("log_decisions")["status"] == status
    assert len(rig.journal("fills")) == (status == "ranked")


@on_skipping_clock
async def test_an_exit_missed_while_down_runs_once_after_the_restart(tmp_path):
    rig, day = Rig(tmp_path), Day({"A": 100}).price("A", "10:30", 101).price("A", "11:01", 102)
    async with rig.daemon():
        await rig.stream(day, end="09:45")
    await rig.until("11:00:30")
    async with rig.daemon():
        await rig.stream(day, "09:45", "11:05")
    trade = rig.journal.one("trades")
    assert (trade["entry_time"][11:16], trade["exit_time"][11:16]) == ("09:45", "11:01")
    assert (trade["exit_ref"], trade["late"], len(rig.journal("orders"))) == (102, 1, 2)


@on_skipping_clock
async def test_a_restart_after_the_close_reports_the_position_and_exits_next_day(tmp_path):
    rig = Rig(tmp_path)
    async with rig.daemon():
        await rig.stream(Day({"A": 100}), end="10:00")
    await rig.until("18:00")
    async with rig.daemon():
        await rig.stream(Day({"A": 100}), "10:00")
        assert rig.journal.one("alarms")["kind"] == "not_exited"
    await rig.until("09:00", WEDNESDAY)
    async with rig.daemon():
        await rig.stream(Day({"A": 105}, WEDNESDAY), end="09:20")
    assert rig.journal.tuples("SELECT exit_reason, exit_ref FROM trades") == [("carried", 105)]


@on_skipping_clock
async def test_a_changed_book_keeps_the_terms_of_its_open_trades(tmp_path):
    rig, day = Rig(tmp_path), Day({"A": 100})
    async with rig.daemon():
        await rig.stream(day, end="09:50")
    rig.books = {"other": {"decide_at": "10:00", "exit_at": "10:05"}}
    async with rig.daemon():
        await rig.stream(day, "09:50", "10:20")
    exits = rig.journal.tuples("SELECT book, substr(exit_time, 12, 5) FROM trades")
    assert exits == [("fade", "10:15"), ("other", "10:05")]
    assert len(rig.journal("runs")) == 1 and rig.verify().difference is None


@on_skipping_clock
async def test_a_reader_blocks_no_fill_but_a_failed_write_stops_trading(tmp_path):
    rig, day = Rig(tmp_path), Day({"A": 100})
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        async with rig.daemon() as service:
            await rig.stream(day, end="09:45")
            with closing(sqlite3.connect(rig.path, isolation_level=None)) as reader:
                reader.execute("BEGIN")
                assert reader.execute("SELECT count(*) FROM fills").fetchone() == (0,)
                await rig.stream(day, "09:45", "09:50")
                assert reader.execute("SELECT count(*) FROM fills").fetchone() == (0,)
            service._journal.db.execute("PRAGMA query_only = ON")
            await rig.stream(day, "09:50", "10:20")
    assert rig.wire.waiting and len(rig.journal("fills")) == 1
    async with rig.daemon():
        await rig.stream(day, "10:20", "10:25")
    assert len(rig.journal("trades")) == 1 and rig.verify().difference is None


@on_skipping_clock
async def test_a_rehearsal_cannot_continue_as_a_live_record(tmp_path):
    async with Rig(tmp_path, feed=DATA_CLOCK).daemon():
        await asyncio.sleep(1)
    with pytest.raises(InputError, match="another --journal"):
        async with Rig(tmp_path).daemon():
            pass


@on_skipping_clock
async def test_an_upgrade_that_would_change_the_open_day_is_refused(tmp_path, monkeypatch):
    rig = Rig(tmp_path)
    async with rig.daemon():
        await rig.stream(Day({"A": 100}), end="09:50")
    monkeypatch.setattr(recorder, "code_version", lambda: "harmless")
    async with rig.daemon():
        await asyncio.sleep(1)
    monkeypatch.setattr(execution, "ENTRY_LIFE_SECONDS", 60)
    with pytest.raises(InputError, match="upgrade after the close"):
        async with rig.daemon():
            pass


@on_skipping_clock
async def test_retention_spares_what_recovery_and_verify_need(tmp_path):
    rig, days = Rig(tmp_path, feed=DATA_CLOCK, live={"retention_days": 2}), list(coarse_days(6))
    for day in days:
        async with rig.daemon():
            await rig.stream(day, delay=lambda: -1e9)
    bars = rig.journal.one("SELECT count(*) AS n FROM live_inputs WHERE kind = 'Bars'")["n"]
    assert (bars, len(rig.journal("live_snapshots")), len(rig.journal("days"))) == (2 * 25, 3, 6)
    assert (rig.verify().difference, rig.verify().after_date) == (None, str(days[3].day))


@on_skipping_clock
async def test_a_restart_midway_alarms_for_drift_on_the_same_day(tmp_path, replayed):
    days = list(coarse_days(140, change_day=100, change_volatility=3))
    rig = Rig(tmp_path, feed=DATA_CLOCK)
    for some in (days[:80], days[80:105], days[105:]):
        async with rig.daemon():
            for day in some:
                await rig.stream(day, delay=lambda: -1e9)
    unbroken = await asyncio.to_thread(replayed, days)
    drifts = "SELECT date, book, subject, message FROM alarms WHERE kind = 'drift'"
    assert rig.journal(drifts) == unbroken(drifts) != []


@on_skipping_clock
async def test_memory_stays_flat_over_250_days(tmp_path):
    rig, retained = Rig(tmp_path, feed=DATA_CLOCK), []
    async with rig.daemon() as service:
        for number, day in enumerate(coarse_days(250), start=1):
            await rig.stream(day, delay=lambda: -1e9)
            if number in (70, 250):
                gc.collect()
                retained.append((len(gc.get_objects()), len(encode(service.engine.history))))
    (objects, history), (later_objects, later_history) = retained
    # Only the monitors' own series grow: one value for each of six series each day.
    assert later_objects <= objects + 6 * 180 + 200
    assert later_history <= history * 1.1
    assert len(rig.journal("days")) == 250


@on_skipping_clock
async def test_a_snapshot_reads_back_to_the_same_bytes(tmp_path):
    rig = Rig(tmp_path, feed=DATA_CLOCK, books={"fade": {"stop_bps": 50}})
    async with rig.daemon():
        await rig.stream(Day({"A": 100, "B": 100}).drop("A", "10:00"), delay=lambda: -1e9)
    with closing(sqlite3.connect(rig.path)) as connection:
        carried = Recording(connection).snapshot(newest=True).state
    assert Engine(carried).open_positions()[0].held == 2500
    assert (
        encode(decode_snapshot(encode(carried)))
        == encode(carried)
        == rig.journal("live_snapshots")[-1]["state"]
    )
