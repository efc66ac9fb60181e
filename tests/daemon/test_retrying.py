import asyncio
from unittest.mock import AsyncMock, MagicMock

import aiomqtt

from costwall.daemon.backoff import Backoff
from costwall.daemon.feeds.broadcast import Broadcaster
from costwall.daemon.feeds.broker import Connector
from costwall.daemon.feeds.settings import Broker
from costwall.daemon.tasks import stop
from costwall.journal.writer import open_journal


def test_pauses_double_up_to_their_limit_and_start_over_after_a_success():
    backoff = Backoff(1, 10)
    pauses = [backoff.next_seconds() for _ in range(2000)]
    assert pauses == [1, 2, 4, 8, *[10] * 1996]
    backoff.reset()
    assert backoff.next_seconds() == 1


def test_jitter_varies_a_pause_within_its_share():
    pauses = {Backoff(10, jitter=0.2).next_seconds() for _ in range(100)}
    assert len(pauses) > 1 and 8 <= min(pauses) <= max(pauses) <= 12


async def test_one_cancel_stops_a_broadcast_whose_goodbye_fails(tmp_path, monkeypatch):
    client = MagicMock(publish=AsyncMock(side_effect=aiomqtt.MqttError("the broker is gone")))
    monkeypatch.setattr(aiomqtt, "Client", lambda *address, **options: client)
    with open_journal(tmp_path / "live.sqlite") as journal:
        broadcaster = Broadcaster(Connector(Broker(url="mqtt://127.0.0.1")), journal, 1)
        task = asyncio.create_task(broadcaster.run())
        await asyncio.sleep(0)
        stopping = asyncio.create_task(stop([task]))
        await asyncio.wait([stopping], timeout=1)
        assert task.cancelled() and client.publish.await_count == 1
