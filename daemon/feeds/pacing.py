"""Keep a publisher close behind the daemon, since a broker silently drops what it cannot queue."""

import asyncio
import logging
from collections import deque
from contextlib import suppress

import aiomqtt
import msgspec

# Mosquitto queues 1,000 by default.
MESSAGES_AHEAD = 800
STARTING_SECONDS = 3
PATIENCE_SECONDS = 10

log = logging.getLogger(__name__)


class _Feed(msgspec.Struct):
    connected: bool = False
    last_bar_end: int | None = None


class _Status(msgspec.Struct):
    feed: _Feed = msgspec.field(default_factory=_Feed)


class Pacer:
    """Follows the daemon's retained status. With no daemon, it says so and holds nothing back."""

    def __init__(self) -> None:
        self._feed = _Feed()
        self._changed = asyncio.Event()
        self._ahead: deque[int] = deque()
        self._following = True

    async def follow(self, client: aiomqtt.Client, topic: str) -> None:
        with suppress(aiomqtt.MqttError):  # the next publish reports a lost broker
            await client.subscribe(f"{topic}/status")
            async for message in client.messages:
                with suppress(msgspec.DecodeError):
                    self._feed = msgspec.json.decode(message.payload, type=_Status).feed
                    self._changed.set()

    async def wait_for_daemon(self) -> None:
        try:
            async with asyncio.timeout(STARTING_SECONDS):
                while not self._feed.connected:
                    await self._change()
        except TimeoutError:
            self._give_up("No daemon is listening")

    async def wait_for_room(self, bar_end: int) -> None:
        """Call before each message. The daemon reports its progress by the ends of bars."""
        while self._following:
            while self._ahead and self._ahead[0] <= (self._feed.last_bar_end or 0):
                self._ahead.popleft()
            if len(self._ahead) < MESSAGES_AHEAD:
                self._ahead.append(bar_end)
                return
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await self._change()
            except TimeoutError:
                self._give_up("The daemon has stopped taking these bars")

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _give_up(self, cause: str) -> None:
        self._following = False
        log.warning(
            f"{cause}. The broker keeps them only for a daemon that has connected before, and "
            "only up to its max_queued_messages."
        )
