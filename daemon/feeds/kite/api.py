"""Kite's instruments, circuit limits and candles."""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import msgspec

from ....core.times import SECONDS_PER_DAY
from ....replay.universe.instruments import split_series
from ...tasks import in_thread
from ..candles import Candles, listed_rows
from ..intake import FeedDown, LoginNeeded
from ..link import Link, Refused, fields
from ..settings import KiteSettings
from .login import HEADERS, TokenFile

INTERVALS = {
    60: ("minute", 60),
    180: ("3minute", 100),
    300: ("5minute", 100),
    600: ("10minute", 100),
    900: ("15minute", 200),
    1800: ("30minute", 200),
    3600: ("60minute", 400),
    SECONDS_PER_DAY: ("day", 2000),
}
"""Each bar length's name, and the most days in one request."""
INSTRUMENT_COLUMNS = {"instrument_token", "tradingsymbol", "name", "tick_size", "segment"}
QUOTES_PER_REQUEST = 200  # Kite allows 500, but they all go in the address
QUOTE_SPACING_SECONDS = 1.05
LOGIN_ADVICE = "Kite needs today's login. Run `costwall login kite`; no restart is needed."
NOT_LISTED = "Kite lists no such symbol on NSE"


class Instrument(NamedTuple):
    token: int
    name: str


class _Quote(msgspec.Struct):
    lower_circuit_limit: float | None = None
    upper_circuit_limit: float | None = None


class KiteApi:
    source = "Kite Connect"
    adjusted: bool | None = True
    clock_symbol: str | None = None

    def __init__(self, settings: KiteSettings, home: Path, folder: Path) -> None:
        self.link = Link(settings, folder)
        self.token_file = TokenFile(home)
        self.days_per_request = {seconds: days for seconds, (_, days) in INTERVALS.items()}
        self.first_days: dict[int, date] = {}
        self.instruments: dict[str, Instrument] = {}
        self.token_tried: str | None = None
        self._key = settings.api_key.get_secret_value()

    def credentials(self) -> tuple[str, str]:
        """Return the key and the token, which is read each time since a new one ends the old."""
        self.token_tried = token = self.token_file.read()
        if token is None and (path := self.token_file.path).exists():
            raise LoginNeeded(f"Cannot read a token from {path}. Check its owner. {LOGIN_ADVICE}")
        if token is None:
            raise LoginNeeded(LOGIN_ADVICE)
        self.link.secrets.add(token)
        return self._key, token

    async def refresh_instruments(self) -> None:
        rows = await self.instrument_rows("NSE")
        try:
            listed = [
                Instrument(int(row["instrument_token"]), row["tradingsymbol"]) for row in rows
            ]
        except ValueError:
            raise FeedDown("its list of instruments is unreadable") from None
        # A share that moves to series BE becomes X-BE here, and must still be sold as X.
        self.instruments = {split_series(each.name)[0]: each for each in listed}
        self.instruments |= {each.name.upper(): each for each in listed}

    async def instrument_rows(self, exchange: str) -> list[dict[str, str]]:
        try:
            text = (await self._get(f"/instruments/{exchange}")).text
        except Refused as refusal:
            raise FeedDown(str(refusal)) from None

        def read() -> list[dict[str, str]]:
            rows = csv.DictReader(io.StringIO(text), restval="")
            with suppress(csv.Error):
                if {*(rows.fieldnames or ())} >= INSTRUMENT_COLUMNS:
                    return [row for row in rows if row["segment"] != "NFO-OPT"]
            return []

        if not (rows := await in_thread(read, None)):
            raise FeedDown(f"its list of {exchange} instruments is empty or unreadable")
        return rows

    async def circuit_limits(self, symbols: Sequence[str]) -> dict[str, tuple[float, float]]:
        names = {f"NSE:{self.instruments[symbol].name}": symbol for symbol in symbols}
        quotes: dict[str, _Quote] = {}
        for first in range(0, len(names), QUOTES_PER_REQUEST):
            some = list(names)[first : first + QUOTES_PER_REQUEST]
            reply = await self._get(
                "/quote", params={"i": some}, spacing_seconds=QUOTE_SPACING_SECONDS
            )
            quotes |= self.link.data(reply, dict[str, _Quote])
        return {
            names[name]: (quote.lower_circuit_limit or 0, quote.upper_circuit_limit or 0)
            for name, quote in quotes.items()
            if name in names
        }

    async def candles(self, symbol: str, seconds: int, first: date, last: date) -> Candles:
        if not self.instruments:
            await self.refresh_instruments()
        if symbol not in self.instruments:
            raise Refused(NOT_LISTED)
        reply = await self._get(
            f"/instruments/historical/{self.instruments[symbol].token}/{INTERVALS[seconds][0]}",
            params={"from": f"{first} 00:00:00", "to": f"{last} 23:59:59"},
        )
        return Candles.from_rows(listed_rows(self.link, reply))

    async def _get(self, path: str, **options: Any) -> httpx.Response:
        headers = HEADERS | {"Authorization": "token {}:{}".format(*self.credentials())}
        reply = await self.link.request("GET", path, headers=headers, **options)
        if reply.is_success:
            return reply
        if fields(reply).get("error_type") == "PermissionException":
            raise LoginNeeded(
                f"Kite refused this app ({self.link.describe(reply)}). Market data needs a paid "
                "Kite Connect plan: check yours."
            )
        if reply.status_code in (401, 403):
            raise LoginNeeded(LOGIN_ADVICE)
        raise Refused(self.link.describe(reply))
