"""Requests and WebSockets to a broker: TLS verified, paced, and with no secret in any error."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
import msgspec
from pydantic import SecretStr
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from ..backoff import Backoff
from .intake import FeedDown, LoginNeeded
from .messages import MAX_MESSAGE_BYTES
from .refusals import printable
from .settings import LOOPBACK, ApiSettings

TIMEOUT_SECONDS = 30
REQUEST_SPACING_SECONDS = 0.35  # Kite and OpenAlgo allow three history requests a second
ATTEMPTS = 4
MAX_REPLY_BYTES = 50_000_000


quiet = logging.getLogger("costwall.websocket")
quiet.disabled = True  # it would log the address, which holds Kite's token


class Refused(Exception):
    """The broker will not answer this one request. The message holds no secret."""


class Link:
    def __init__(self, settings: ApiSettings, folder: Path) -> None:
        self.secrets = {v.get_secret_value() for _, v in settings if isinstance(v, SecretStr)}
        self._settings = settings
        self._next_request = 0.0
        self._client: httpx.AsyncClient | None = None
        self._tls = settings.tls_context(folder)

    def safe(self, words: object) -> str:
        """Return another program's words, fit to be logged."""
        text = str(words)
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return printable(" ".join(text.split())[:200]).rstrip(".")

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Requests are made inside this, and share its connections."""
        url = self._settings.api_url
        async with httpx.AsyncClient(
            base_url=url, verify=self._tls, timeout=TIMEOUT_SECONDS, trust_env=_may_use_proxy(url)
        ) as self._client:
            yield

    async def request(
        self,
        method: str,
        path: str,
        spacing_seconds: float = 0,
        is_final: Callable[[httpx.Response], bool] = lambda reply: False,
        **options: Any,
    ) -> httpx.Response:
        """Wait for a turn, and try again while the broker is busy or cannot be reached.

        `is_final` picks out the server's errors that no repeat can mend.
        """
        clock = asyncio.get_running_loop().time
        backoff = Backoff(first_seconds=1)
        for attempt in range(ATTEMPTS):
            turn = max(self._next_request, clock() + (backoff.next_seconds() if attempt else 0))
            self._next_request = turn + max(spacing_seconds, REQUEST_SPACING_SECONDS)
            await asyncio.sleep(turn - clock())
            try:
                reply = await self._read(method, path, **options)
            except httpx.HTTPError as error:
                cause = self.safe(error) or type(error).__name__
                continue
            busy = reply.status_code == httpx.codes.TOO_MANY_REQUESTS or reply.is_server_error
            if not busy or is_final(reply):
                return reply
            cause = self.describe(reply)
        raise FeedDown(cause)

    async def _read(self, method: str, path: str, **options: Any) -> httpx.Response:
        assert self._client
        content = bytearray()
        async with self._client.stream(method, path, **options) as reply:
            async for part in reply.aiter_bytes():
                content += part
                if len(content) > MAX_REPLY_BYTES:
                    raise FeedDown(f"its reply is over {MAX_REPLY_BYTES // 10**6} MB")
        return httpx.Response(reply.status_code, content=bytes(content))

    def describe(self, reply: httpx.Response) -> str:
        match fields(reply):
            case {"message": words} | {"errors": [{"message": words}, *_]} if words:
                return f"HTTP {reply.status_code}, {self.safe(words)}"
        return f"HTTP {reply.status_code}, {reply.reason_phrase}"

    def data[Shape](
        self, reply: httpx.Response, shape: type[Shape], *, strict: bool = True
    ) -> Shape:
        """Return what a reply holds under "data", as every broker here has it."""
        if not (found := fields(reply)):
            start = self.safe(reply.text)[:60]
            raise FeedDown(f"its reply is not its API's JSON, and reads {start!r}. Check api_url")
        if found.get("status") == "error":
            raise FeedDown(self.describe(reply))
        try:
            return msgspec.convert(found.get("data"), shape, strict=strict)
        except msgspec.ValidationError as error:
            raise FeedDown(f"its reply is unreadable ({self.safe(error)})") from None

    @asynccontextmanager
    async def socket(
        self, url: str, login_advice: str, **options: Any
    ) -> AsyncIterator[ClientConnection]:
        try:
            async with connect(
                url,
                ssl=self._tls if urlsplit(url).scheme == "wss" else None,
                proxy=_may_use_proxy(url) or None,
                max_size=MAX_MESSAGE_BYTES,
                close_timeout=1,
                logger=quiet,
                **options,
            ) as socket:
                yield socket
        except (OSError, WebSocketException) as error:
            if isinstance(error, InvalidStatus) and error.response.status_code in (401, 403):
                raise LoginNeeded(login_advice) from None
            raise FeedDown(self.safe(error) or "it did not answer in time") from None


def fields(reply: httpx.Response) -> dict[str, Any]:
    """Return the JSON object in a reply, or an empty one."""
    try:
        found = reply.json()
    except ValueError, RecursionError:
        return {}
    return found if isinstance(found, dict) else {}


def _may_use_proxy(url: str) -> bool:
    return urlsplit(url).hostname not in LOOPBACK
