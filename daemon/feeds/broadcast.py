"""Forecasts, fills, alarms and a retained status, out on MQTT, as the journal's views have them."""

import asyncio
import sqlite3
from typing import Any

import aiomqtt
import msgspec
import structlog

from ...core.records import Fill, Outranked, RankedName, Record
from ...journal.writer import Journal
from ..backoff import Backoff
from .broker import Connector
from .intake import FeedDown, LoginNeeded

MAX_WAITING = 10_000
OFFLINE = b'{"stopped":true}'

type News = RankedName | Outranked | Fill | None

log = structlog.get_logger()


class Broadcaster:
    """Best effort: the journal is the record, and trading never waits for a subscriber."""

    def __init__(self, connector: Connector, journal: Journal, run: int) -> None:
        self._connector, self._db, self._run = connector, journal.db, run
        self._waiting: asyncio.Queue[News] = asyncio.Queue(MAX_WAITING)
        self._status: bytes | None = None
        self._last_alarm = self._rows("SELECT coalesce(max(id), 0) AS id FROM log_alarms")[0]["id"]

    def add(self, records: list[Record]) -> None:
        for record in records:
            if isinstance(record, Fill):
                self._queue(record)
        # A forecast's rows all come from one step, and go out as one message.
        if ranked := next((r for r in records if isinstance(r, RankedName | Outranked)), None):
            self._queue(ranked)

    def refresh(self, status: bytes) -> None:
        """Send the status, and any new alarms."""
        self._status = status
        if self._waiting.empty():
            self._queue(None)

    async def run(self) -> None:
        backoff = Backoff()
        will = aiomqtt.Will(self._topic("status"), OFFLINE, qos=1, retain=True)
        record = None
        while True:
            try:
                async with self._connector.connect(will=will) as client:
                    backoff.reset()
                    try:
                        while True:
                            await self._send(client, record)
                            record = await self._waiting.get()
                    except asyncio.CancelledError:  # a clean disconnection does not send the will
                        await client.publish(will.topic, OFFLINE, retain=True, timeout=1)
                        raise
            except (FeedDown, LoginNeeded) as error:
                log.warning("cannot broadcast", cause=str(error))
                await asyncio.sleep(backoff.next_seconds())

    def _queue(self, record: News) -> None:
        if self._waiting.full():
            self._waiting.get_nowait()
            log.warning("the broadcast queue is full, so its oldest message was dropped")
        self._waiting.put_nowait(record)

    async def _send(self, client: aiomqtt.Client, record: News) -> None:
        async def send(topic: str, content: Any) -> None:
            await client.publish(self._topic(topic), msgspec.json.encode(content), qos=1)

        if isinstance(record, RankedName | Outranked):
            ranked = "SELECT * FROM all_forecasts WHERE run = ? AND date = ? AND book = ?"
            key = self._run, record.date, record.book
            await send("forecasts", self._rows(f"{ranked} ORDER BY rank", *key))
        elif record:
            filled = "SELECT * FROM all_fills WHERE run = ? AND date = ? AND order_id = ? AND "
            which = self._run, record.date, record.order_id, record.time
            for fill in self._rows(f"{filled} strftime('%s', time) + 0 = ?", *which):
                await send("fills", fill)
        for alarm in self._rows("SELECT * FROM all_alarms WHERE id > ?", self._last_alarm):
            await send("alarms", alarm)
            self._last_alarm = alarm["id"]
        if status := self._status:
            await client.publish(self._topic("status"), status, qos=1, retain=True)
            if self._status is status:
                self._status = None

    def _rows(self, sql: str, *values: Any) -> list[dict[str, Any]]:
        cursor = self._db.execute(sql, values)
        cursor.row_factory = sqlite3.Row
        return list(map(dict, cursor))

    def _topic(self, name: str) -> str:
        return f"{self._connector.broker.topic}/{name}"
