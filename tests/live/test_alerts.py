import asyncio
import json
from datetime import date

import pytest
from pydantic import SecretStr

from costwall.daemon.alerts import outbox
from costwall.daemon.alerts.outbox import load_targets
from costwall.daemon.feeds.messages import compose
from costwall.daemon.live.commands import Request, queue
from support.days import Day
from support.live import Rig, on_skipping_clock
from support.servers import receiver


@on_skipping_clock
async def test_a_fault_repeated_a_thousand_times_is_one_alert_then_reminders(tmp_path):
    rig = Rig(tmp_path, start="05:00")
    async with rig.daemon() as service:
        for number in range(1000):
            rig.wire.send(b"junk")
            await asyncio.sleep(7)
            if number == 500:
                service._alerter.begin("other", "A different fault.")
                await asyncio.sleep(6)
                assert len(rig.inbox.about("A different fault.")) == 1
        await asyncio.sleep(700)
    first, *reminders = rig.inbox.about("was set aside")
    assert "times" not in first and len(reminders) == 2
    assert all("times since" in reminder for reminder in reminders)
    (notice,) = rig.inbox.about("Recovered")
    assert "1,000 times" in notice and rig.discards() == {"unreadable": 1000}


@on_skipping_clock
async def test_restarts_repeat_no_alert_and_an_acknowledgement_ends_reminders(tmp_path):
    rig = Rig(tmp_path, start="05:00", live={"min_free_megabytes": 10**12})
    for _ in range(3):
        async with rig.daemon():
            await asyncio.sleep(60)
    async with rig.daemon():
        queue(rig.path, Request("acknowledge", alarms=[rig.journal.one("alarms")["id"]]))
        await rig.until("07:00")
    assert len(rig.inbox.alerts) == rig.journal.one("alarms")["acknowledged"] == 1


@pytest.mark.parametrize("fault", ["hang", 429])
@on_skipping_clock
async def test_a_bad_receiver_delays_no_exit_and_gets_the_alert_later(tmp_path, fault):
    rig = Rig(tmp_path, start="09:40", live={"min_free_megabytes": 10**12})
    day = Day({"A": 100})
    rig.books = {"fade": {"exit_at": "09:47"}}
    with receiver() as server:
        server.answer = fault
        rig.targets = load_targets([SecretStr(f"json://127.0.0.1:{server.port}/t0ken?retry=0")])
        async with rig.daemon():
            await rig.stream(day, end="09:48")
        assert rig.journal.tuples("SELECT substr(exit_time, 12, 5), late FROM trades") == [
            ("09:47", 0)
        ]
        assert len(rig.journal("live_outbox")) == 1 and server.delivered == []
        server.answer = 200
        async with rig.daemon():
            await rig.stream(day, "09:48", "09:49")
    assert "MB is free" in json.loads(server.delivered[0])["message"]
    assert rig.journal("live_outbox") == [] and b"t0ken" not in rig.path.read_bytes()


@on_skipping_clock
async def test_the_outbox_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 3)
    rig = Rig(tmp_path, start="05:00")
    async with rig.daemon() as service:
        for number in range(5):
            service._alerter.begin(f"fault_{number}", str(number))
        await asyncio.sleep(20)
    assert rig.inbox.alerts == ["2", "3", "4"]


@on_skipping_clock
async def test_the_heartbeat_is_requested_each_minute(tmp_path):
    with receiver() as server:
        rig = Rig(tmp_path, "05:00", alerts={"heartbeat_url": f"http://127.0.0.1:{server.port}/"})
        async with rig.daemon():
            await rig.until("05:03:30")
    assert len(server.delivered) in (3, 4)


@on_skipping_clock
async def test_a_gap_in_sequence_numbers_is_found_across_a_restart(tmp_path):
    rig = Rig(tmp_path, feed={"clock": "data"})
    intervals = list(Day({"A": 100}).bars().intervals())
    for numbers in ([1, 2, 3], [3, 7, 8]):
        async with rig.daemon():
            for number in numbers:
                rig.wire.send(next(compose(intervals[number - 1], number, per_symbol=False))[1])
            await asyncio.sleep(10)
    assert "show 3 lost" in rig.journal.one("alarms")["message"]


@on_skipping_clock
async def test_the_watchdog_hears_of_progress_and_nothing_else(tmp_path, notify_socket):
    rig = Rig(tmp_path, day=date(2024, 1, 26))
    async with rig.daemon() as service:
        await asyncio.sleep(35)
        assert notify_socket() == ["READY=1", *["WATCHDOG=1"] * 3]

        async def stuck(needs):
            await asyncio.Event().wait()

        service._runner._meet = stuck
        rig.bar("A", "08:00")
        await asyncio.sleep(60)
        assert notify_socket() == []
    assert notify_socket() == ["STOPPING=1"]
