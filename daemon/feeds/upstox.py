"""Upstox's candle API, version 3. It is asked with no token for as long as it answers."""

import gzip
import io
import zlib
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from urllib.parse import quote

import httpx
import msgspec

from ...core.times import SECONDS_PER_DAY, day_of
from ...replay.universe.instruments import SERIES_SUFFIXES
from .candles import Candles, listed_rows
from .intake import FeedDown, LoginNeeded
from .link import Link, Refused, fields
from .refusals import name_some
from .settings import UpstoxSettings

INTERVALS = {
    **{60 * minutes: (f"minutes/{minutes}", 28) for minutes in (1, 3, 5, 10, 15)},
    1800: ("minutes/30", 89),
    3600: ("hours/1", 89),
    SECONDS_PER_DAY: ("days/1", 1800),
}
"""Each bar length's name, and a count of days that fits its limit: a month, quarter or decade."""
REQUEST_SPACING_SECONDS = 0.91  # it allows 2,000 requests in half an hour
MAX_LIST_BYTES = 250_000_000
TOKEN_ADVICE = (
    "Make an access token on Upstox's developer page, and put it in COSTWALL_UPSTOX__TOKEN "
    "(docs/brokers.md)."
)


class _Instrument(msgspec.Struct):
    segment: str
    instrument_key: str
    instrument_type: str | None = None
    trading_symbol: str | None = None
    name: str | None = None


class UpstoxApi:
    source = "Upstox"
    adjusted: bool | None = None  # its documentation does not say
    clock_symbol: str | None = None

    def __init__(self, settings: UpstoxSettings, folder: Path, today: date) -> None:
        self.link = Link(settings, folder)
        self.days_per_request = {seconds: days for seconds, (_, days) in INTERVALS.items()}
        self.first_days = dict.fromkeys(INTERVALS, date(2022, 1, 1))
        self.first_days[SECONDS_PER_DAY] = date(2000, 1, 1)
        self._settings, self._today = settings, today
        self._keys: dict[str, str] = {}
        self._login: dict[str, str] = {}

    async def candles(self, symbol: str, seconds: int, first: date, last: date) -> Candles:
        self._keys = self._keys or await self._instrument_keys()
        name = symbol.removeprefix("NSE_INDEX:").removeprefix("NSE:")
        if not (key := self._keys.get(name)):
            if others := [each for each in self._keys if each.rpartition("-")[0] == name]:
                raise Refused(f"it is listed only with its series, as {name_some(others)}")
            raise Refused("Upstox lists no such symbol on NSE")
        series = f"{quote(key, safe='')}/{INTERVALS[seconds][0]}"
        rows = await self._get(f"{series}/{last}/{first}") if first < self._today else []
        # Today's candles have an address of their own until they join the history.
        if last == self._today and not any(day_of(row[0] or 0) == last for row in rows):
            rows += await self._get(f"intraday/{series}")
        return Candles.from_rows(rows)

    async def _get(self, path: str) -> list[Sequence[float | None]]:
        headers = {"Accept": "application/json"} | self._login
        reply = await self.link.request(
            "GET", f"/v3/historical-candle/{path}", REQUEST_SPACING_SECONDS, headers=headers
        )
        if reply.is_success:
            return listed_rows(self.link, reply)
        cause = self.link.describe(reply)
        if reply.status_code not in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise Refused(cause)
        is_last_try = self._login or not self._settings.token
        if is_last_try and reply.status_code == httpx.codes.FORBIDDEN and not fields(reply):
            raise FeedDown(f"{cause}, in a page that is not its API's, but perhaps a firewall's")
        if self._login:
            raise LoginNeeded(f"Upstox refused the token ({cause}). {TOKEN_ADVICE}")
        if not self._settings.token:
            raise LoginNeeded(f"Upstox asks for a token ({cause}). {TOKEN_ADVICE}")
        self._login = {"Authorization": f"Bearer {self._settings.token.get_secret_value()}"}
        return await self._get(path)

    async def _instrument_keys(self) -> dict[str, str]:
        reply = await self.link.request("GET", self._settings.instruments_url)
        advice = "Check upstox.instruments_url"
        if not reply.is_success:
            cause = self.link.describe(reply)
            raise FeedDown(f"its list of instruments was refused ({cause}). {advice}")
        try:
            text = reply.content
            if not text.startswith(b"["):  # one sent with a Content-Encoding arrives unpacked
                text = gzip.GzipFile(fileobj=io.BytesIO(text)).read(MAX_LIST_BYTES + 1)
            if len(text) > MAX_LIST_BYTES:
                raise ValueError(f"it unpacks to over {MAX_LIST_BYTES // 10**6} MB")
            keys = _keys_by_symbol(msgspec.json.decode(text, type=list[_Instrument]))
            if not keys:
                raise ValueError("it has no share of NSE")
        except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
            cause = self.link.safe(error)
            raise FeedDown(f"its list of instruments is unreadable ({cause}). {advice}") from None
        return keys


def _keys_by_symbol(instruments: list[_Instrument]) -> dict[str, str]:
    """Name them as Kite does. An issuer's bonds can bear its share's symbol, and must not win."""
    indices, other_series, ordinary = {}, {}, {}
    for each in instruments:
        key, symbol, series = each.instrument_key, each.trading_symbol, each.instrument_type
        if not symbol:
            continue
        if each.segment == "NSE_INDEX":  # the Nifty 50 has the symbol NIFTY
            indices[symbol.upper()] = indices[(each.name or symbol).upper()] = key
        elif each.segment == "NSE_EQ" and series == "EQ":
            ordinary[symbol.upper()] = key
        elif each.segment == "NSE_EQ":
            other_series[f"{symbol}-{series}".upper()] = key
            if series in SERIES_SUFFIXES:
                other_series[symbol.upper()] = key
    return indices | other_series | ordinary
