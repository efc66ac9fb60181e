"""Ticks from Kite's WebSocket."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import date
from pathlib import Path
from urllib.parse import urlencode

import structlog

from ....core.errors import InputError
from ....core.market.ticks import Ticks
from ....core.times import day_of
from ....replay.universe.store import Universe
from ..intake import FeedDown, Intake, LoginNeeded
from ..link import Refused
from ..settings import KiteSettings
from ..streaming import Subscription, TickFeed
from ..watchlist import save_moved_series
from .api import LOGIN_ADVICE, NOT_LISTED, KiteApi
from .frames import FrameParser
from .login import HEADERS

PULSE_TOKEN = 256265  # NIFTY 50
SILENCE_SECONDS = 10  # with nothing to send, Kite sends a heartbeat every second or two
LOGIN_POLL_SECONDS = 1
LISTS_RETRY_SECONDS = 300

log = structlog.get_logger()


class KiteFeed(TickFeed):
    def __init__(self, settings: KiteSettings, home: Path, folder: Path) -> None:
        self._api = KiteApi(settings, home, folder)
        super().__init__(settings, self._api, home)
        self._instruments_of: date | None = None
        self._lists_of: date | None = None

    async def new_login(self) -> None:
        while self._api.token_file.read() == self._api.token_tried:  # noqa: ASYNC110
            await asyncio.sleep(LOGIN_POLL_SECONDS)

    @asynccontextmanager
    async def subscribe(
        self, symbols: Sequence[str], opens: int, now: Callable[[], float]
    ) -> AsyncIterator[Subscription]:
        api = self._api
        if self._instruments_of != (today := day_of(now())):
            await api.refresh_instruments()
            self._instruments_of = today
        known = [symbol for symbol in symbols if symbol in api.instruments]
        tokens = [*(api.instruments[symbol].token for symbol in known), PULSE_TOKEN]
        parser = FrameParser(tokens)
        query = urlencode(dict(zip(("api_key", "access_token"), api.credentials(), strict=True)))
        async with api.link.socket(
            f"{self._settings.url}?{query}",
            LOGIN_ADVICE,
            additional_headers=HEADERS,
            ping_interval=None,
        ) as socket:
            await socket.send(json.dumps({"a": "subscribe", "v": sorted(set(tokens))}))
            await socket.send(json.dumps({"a": "mode", "v": ["full", sorted(set(tokens))]}))

            async def receive() -> Ticks | None:
                try:
                    async with asyncio.timeout(SILENCE_SECONDS):
                        frame = await socket.recv()
                except TimeoutError:
                    raise FeedDown(f"not even a heartbeat came for {SILENCE_SECONDS} s") from None
                if isinstance(frame, bytes):
                    return parser.parse(frame)
                self._log_any_error(frame)
                return None

            refused = {symbol: NOT_LISTED for symbol in symbols if symbol not in api.instruments}
            yield Subscription(known, receive, parser.set_aside, refused, no_depth={})

    async def keep_lists(self, intake: Intake, symbols: Sequence[str], day: date) -> None:
        while self._lists_of != day:
            try:
                await self._save_lists(symbols, day)
            except (FeedDown, LoginNeeded, Refused, InputError, ValueError) as failure:
                cause = self._api.link.safe(failure)
                message = f"Today's ticks and circuit limits are not saved yet: {cause}."
                intake.alerter.begin("lists_not_refreshed", message)
                await asyncio.sleep(LISTS_RETRY_SECONDS)
            else:
                self._lists_of = day
                intake.alerter.end("lists_not_refreshed")

    async def _save_lists(self, symbols: Sequence[str], day: date) -> None:
        save_moved_series({s: self._api.instruments[s].name for s in symbols}, self._home, day)
        universe = Universe(self._home)
        for exchange in ("NSE", "NFO"):
            universe.save_instruments(day, await self._api.instrument_rows(exchange))
        universe.save_circuit_limits(day, await self._api.circuit_limits(symbols))

    def _log_any_error(self, text: str) -> None:
        """Other text, such as news of the owner's real trades, is none of our business."""
        with suppress(ValueError, RecursionError):
            match json.loads(text):
                case {"type": "error", "data": words}:
                    log.warning("Kite reports an error", cause=self._api.link.safe(words))
