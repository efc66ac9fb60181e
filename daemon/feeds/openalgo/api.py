"""OpenAlgo's history, and how it spells a name."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import httpx
import msgspec

from ....core.times import SECONDS_PER_DAY
from ....replay.universe.instruments import SERIES_SUFFIXES, split_series
from ..candles import Candles, NoSuchLength
from ..intake import LoginNeeded
from ..link import Link, Refused, fields
from ..settings import OpenAlgoSettings

INTERVALS = {
    60: "1m",
    180: "3m",
    300: "5m",
    600: "10m",
    900: "15m",
    1800: "30m",
    3600: "1h",
    SECONDS_PER_DAY: "D",
}
INDEX_EXCHANGE = "NSE_INDEX"
PULSE = f"{INDEX_EXCHANGE}:NIFTY"
LOGIN_ADVICE = "Log in to your broker on OpenAlgo's page, and check feed.api_key."
# It passes on whatever a broker's adapter raised, as HTTP 500, and each has its own words.
NO_SUCH_LENGTH = re.compile(
    r"(unsupported|invalid) (interval|timeframe)|(interval|timeframe)\b.{0,20}not supported",
    re.IGNORECASE,
)


class _Candle(msgspec.Struct):
    timestamp: Annotated[int, msgspec.Meta(ge=0, le=10**11)]
    open: float | None
    high: float | None
    low: float | None
    close: float | None
    volume: float | None = 0


def instrument(symbol: str) -> dict[str, str]:
    """An index is written with its exchange, as in NSE_INDEX:NIFTY."""
    exchange, _, name = symbol.rpartition(":")
    return {"symbol": name, "exchange": exchange or "NSE"}


def other_series(symbol: str) -> list[str]:
    """A share that moves to series BE becomes X-BE with some brokers, and must be sold as X."""
    is_share = instrument(symbol)["exchange"] == "NSE" and split_series(symbol)[1] == "EQ"
    return [f"{symbol}-{series}" for series in SERIES_SUFFIXES] if is_share else []


class OpenAlgoApi:
    adjusted: bool | None = None  # it depends on the broker behind it
    clock_symbol: str | None = PULSE

    def __init__(self, settings: OpenAlgoSettings, folder: Path) -> None:
        self.source = f"OpenAlgo at {urlsplit(settings.api_url).hostname}"
        self.link = Link(settings, folder)
        # The server splits long ranges itself. These keep each request short, and a failure cheap.
        self.days_per_request = dict.fromkeys(INTERVALS, 60) | {SECONDS_PER_DAY: 2000}
        self.first_days: dict[int, date] = {}
        self.spellings: dict[str, str] = {}
        """The server's name for each of ours that has been looked for."""
        self._key = settings.api_key.get_secret_value()

    async def candles(self, symbol: str, seconds: int, first: date, last: date) -> Candles:
        span = {"interval": INTERVALS[seconds], "start_date": str(first), "end_date": str(last)}
        reply = await self._ask(self.spellings.get(symbol, symbol), span)
        if _not_listed(reply) and symbol not in self.spellings:
            reply = await self._ask_other_series(symbol, span) or reply
        if reply.status_code in (401, 403):
            raise LoginNeeded(f"OpenAlgo refused the request. {LOGIN_ADVICE}")
        if not reply.is_success:
            raise (NoSuchLength if _no_such_length(reply) else Refused)(self.link.describe(reply))
        rows = self.link.data(reply, list[_Candle], strict=False)
        return Candles.from_rows([msgspec.structs.astuple(row) for row in rows])

    async def _ask_other_series(self, symbol: str, span: dict[str, str]) -> httpx.Response | None:
        for spelling in other_series(symbol):
            if not _not_listed(reply := await self._ask(spelling, span)):
                self.spellings[symbol] = spelling
                return reply
        self.spellings[symbol] = symbol
        return None

    async def _ask(self, spelling: str, span: dict[str, str]) -> httpx.Response:
        question = {"apikey": self._key} | instrument(spelling) | span
        return await self.link.request(
            "POST", "/api/v1/history", is_final=_no_such_length, json=question
        )


def _not_listed(reply: httpx.Response) -> bool:
    return reply.status_code == httpx.codes.BAD_REQUEST and not _no_such_length(reply)


def _no_such_length(reply: httpx.Response) -> bool:
    return bool(NO_SUCH_LENGTH.search(str(fields(reply).get("message"))))
