"""Ticks from an OpenAlgo server's WebSocket."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import date
from pathlib import Path

import msgspec
from websockets.asyncio.client import ClientConnection

from ....core.errors import InputError
from ....core.market.ticks import Ticks
from ..intake import FeedDown, Intake, LoginNeeded
from ..link import Link
from ..messages import BadMessage
from ..settings import OpenAlgoSettings
from ..streaming import Subscription, TickFeed
from ..watchlist import save_moved_series
from .api import INDEX_EXCHANGE, LOGIN_ADVICE, PULSE, OpenAlgoApi, instrument, other_series
from .updates import DEPTH_MODE, QUOTE_MODE, Message, Updates, decode

REPLY_SECONDS = 60  # it logs in to the broker, and subscribes one name at a time
GATHER_SECONDS = 0.25
PING_SECONDS = 10
LOGIN_POLL_SECONDS = 60


class OpenAlgoFeed(TickFeed):
    def __init__(self, settings: OpenAlgoSettings, home: Path, folder: Path) -> None:
        self._api = OpenAlgoApi(settings, folder)
        super().__init__(settings, self._api, home)

    async def new_login(self) -> None:
        await asyncio.sleep(LOGIN_POLL_SECONDS)  # the login is on its page, and only trying tells

    async def keep_lists(self, intake: Intake, symbols: Sequence[str], day: date) -> None:
        problem = None
        try:
            save_moved_series({s: self._api.spellings[s] for s in symbols}, self._home, day)
        except InputError as error:
            problem = f"Intraday books may trade shares that have left series EQ. {error}"
        intake.alerter.set("lists_not_refreshed", problem)

    @asynccontextmanager
    async def subscribe(
        self, symbols: Sequence[str], opens: int, now: Callable[[], float]
    ) -> AsyncIterator[Subscription]:
        async with self._api.link.socket(
            self._settings.url,
            f"OpenAlgo refused the connection. {LOGIN_ADVICE}",
            ping_interval=PING_SECONDS,
            ping_timeout=PING_SECONDS,
        ) as socket:
            client = _Client(socket, self._api.link, now)
            key = self._settings.api_key.get_secret_value()
            await client.ask({"action": "authenticate", "api_key": key}, "auth")
            spellings, refused = await _subscribe_to_quotes(client, symbols)
            self._api.spellings = dict(spellings)
            stocks = [s for s in spellings.values() if not s.startswith(f"{INDEX_EXCHANGE}:")]
            reasons = await client.subscribe(stocks, DEPTH_MODE)
            no_depth = {ours: reasons[its] for ours, its in spellings.items() if its in reasons}
            updates = Updates([*spellings.values(), PULSE], opens)
            updates.set_aside["unreadable"] += client.unreadable
            while client.early:
                updates.add(*client.early.popleft())

            async def receive() -> Ticks | None:
                with suppress(TimeoutError):
                    async with asyncio.timeout(GATHER_SECONDS):
                        while True:
                            updates.add(await client.next_message(), now())
                return updates.take()

            yield Subscription(
                list(spellings), receive, updates.set_aside, refused, no_depth, updates.no_volume
            )


async def _subscribe_to_quotes(
    client: _Client, symbols: Sequence[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the server's spelling of each name that it took, and why it refused each other."""
    # The Nifty goes first, so that a server that is full still shows that data flows.
    reasons = await client.subscribe([*dict.fromkeys([PULSE, *symbols])], QUOTE_MODE)
    guesses = {symbol: other_series(symbol) for symbol in symbols if symbol in reasons}
    reasons |= await client.subscribe([s for each in guesses.values() for s in each], QUOTE_MODE)
    spellings = {}
    for symbol in symbols:
        if taken := [each for each in (symbol, *guesses.get(symbol, ())) if each not in reasons]:
            spellings[symbol] = taken[0]
    return spellings, {symbol: reasons[symbol] for symbol in symbols if symbol not in spellings}


class _Client:
    def __init__(self, socket: ClientConnection, link: Link, now: Callable[[], float]) -> None:
        self._socket, self._link, self._now = socket, link, now
        self.early: deque[tuple[Message, float]] = deque()
        """What came while a reply was awaited, and when."""
        self.unreadable = 0

    async def subscribe(self, symbols: Sequence[str], mode: int) -> dict[str, str]:
        """Return the reason for each refusal. The reply says "partial" even if none was taken."""
        if not symbols:
            return {}
        wanted = [instrument(symbol) for symbol in symbols]
        request = {"action": "subscribe", "symbols": wanted, "mode": mode, "depth": 5}
        reply = await self.ask(request, "subscribe")
        entries = {(str(e.get("symbol")), str(e.get("exchange"))): e for e in reply.subscriptions}
        answers = (entries.get((each["symbol"], each["exchange"]), {}) for each in wanted)
        return {
            symbol: self._link.safe(answer.get("message") or "no reason given")
            for symbol, answer in zip(symbols, answers, strict=True)
            if answer.get("status") != "success"
        }

    async def ask(self, request: object, reply_type: str) -> Message:
        await self._socket.send(json.dumps(request))
        async with asyncio.timeout(REPLY_SECONDS):
            while True:
                try:
                    if (message := await self.next_message()).type == reply_type:
                        return message
                    self.early.append((message, self._now()))
                except BadMessage:
                    self.unreadable += 1

    async def next_message(self) -> Message:
        try:
            message = decode(await self._socket.recv(decode=False))
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise BadMessage("unreadable", self._link.safe(error)) from None
        if message.status != "error":
            return message
        cause = self._link.safe(f"{message.code}, {message.message}")
        if "AUTH" in str(message.code) or str(message.code).startswith("BROKER"):
            raise LoginNeeded(f"OpenAlgo refused the login ({cause}). {LOGIN_ADVICE}")
        raise FeedDown(cause)
