"""Bars from an MQTT broker, on a durable subscription that is acknowledged after each commit."""

import asyncio
from functools import partial
from itertools import groupby

import aiomqtt

from ...core.events import Event
from ...core.rules.market import Session
from .broker import Connector, acknowledge
from .intake import FeedDown, Intake, LoginNeeded
from .messages import BadMessage, Parsed, as_events, parse

MAX_QUEUED_MESSAGES = 100_000
BATCH_MESSAGES = 2000
BATCH_BYTES = 1_000_000
WORTH_A_COMMIT_BYTES = 20_000
IDLE_TURNS = 2


class _Queue(asyncio.Queue[aiomqtt.Message]):
    """aiomqtt drops what does not fit and only logs it, so note it here."""

    overflowed = False

    def put_nowait(self, item: aiomqtt.Message) -> None:
        self.overflowed |= self.full()
        super().put_nowait(item)


class MqttFeed:
    def __init__(self, connector: Connector, client_id: str) -> None:
        self.source = f"the MQTT broker at {connector.broker.address}"
        self._connector = connector
        self._client_id = client_id

    async def run(self, intake: Intake) -> None:
        queue = _Queue(MAX_QUEUED_MESSAGES)
        async with self._connector.connect(
            manual_acks=True,
            identifier=self._client_id,
            clean_session=False,
            queue_type=lambda maxsize: queue,
        ) as client:
            topic = f"{self._connector.broker.topic}/bars/#"  # it matches .../bars itself as well
            if any(code != 1 for code in await client.subscribe(topic, qos=1)):
                raise LoginNeeded(f"The broker refused {topic} at QoS 1. Check its access list.")
            intake.on_connected()
            async for first in client.messages:
                batch = await _gather(first, queue)
                await _deliver(batch, intake, partial(acknowledge, client, batch))
                if queue.overflowed:
                    message = (
                        f"Over {MAX_QUEUED_MESSAGES:,} messages were waiting. Publish at QoS 1."
                    )
                    intake.alerter.happened("overflow", message)
                    raise FeedDown("the queue overflowed; reconnecting to have it sent again")

    async def new_login(self) -> None:
        await asyncio.Event().wait()  # its password is a setting, read at the start

    async def check(self, today: Session | None = None) -> str:
        async with self._connector.connect():
            return f"connected to {self.source}"


async def _gather(first: aiomqtt.Message, queue: _Queue) -> list[aiomqtt.Message]:
    """Take what has already arrived, so that one commit serves it all. A loop turn reads one."""
    batch, size, idle_turns = [first], len(first.payload), 0
    if size > WORTH_A_COMMIT_BYTES and queue.empty():
        return batch
    while idle_turns < IDLE_TURNS and len(batch) < BATCH_MESSAGES and size < BATCH_BYTES:
        if queue.empty():
            idle_turns += 1
            await asyncio.sleep(0)
        else:
            batch.append(queue.get_nowait())
            size, idle_turns = size + len(batch[-1].payload), 0
    return batch


async def _deliver(batch: list[aiomqtt.Message], intake: Intake, done: partial[None]) -> None:
    parsed: list[Parsed] = []
    events: list[Event] = []
    for message in batch:
        try:
            parsed.append(parse(message.payload))
        except BadMessage as error:
            events.append(intake.bad_message(error.reason, str(error)))

    def interval(message: Parsed) -> object:
        return id(message) if message.whole else (message.start, message.seconds)

    for _, messages in groupby(parsed, interval):
        events += as_events(list(messages))
    await intake.deliver(events, whole=all(each.whole for each in parsed), acknowledge=done)
