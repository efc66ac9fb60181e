"""Play days of history to a broker, as a live feed would send them."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path

from pydantic import SecretStr, ValidationError

from ...core.errors import InputError, Unavailable
from ...core.market.bars import DayBars
from ...core.market.daily_bars import shows_trading
from ...core.rules.market import Rules
from ...core.validation import explain
from ...replay.reading.options import ReadOptions
from ...replay.source import holds_daily_bars, read_daily, read_days
from ..settings import Settings
from ..tasks import stop
from .broker import Connector
from .intake import FeedDown, LoginNeeded
from .messages import compose
from .pacing import Pacer
from .settings import Broker

TOPIC_SAFE = str.maketrans("+#/", "___")


def choose_broker(url: str | None, settings: Settings) -> Connector:
    """Use the feed's own settings, with its login, unless `url` names another broker."""
    if isinstance(settings.feed, Broker) and url in (None, settings.feed.url.get_secret_value()):
        return Connector(settings.feed, settings.folder)
    if url is None:
        raise InputError("Name the broker with --url mqtt://HOST:PORT.")
    try:
        return Connector(Broker(url=SecretStr(url)))
    except ValidationError as error:
        raise explain(error, Broker, "publish") from None


def days_to_publish(
    paths: Sequence[Path],
    rules: Rules,
    options: ReadOptions,
    first: date | None,
    last: date | None,
    progress: Callable[[float], None],
) -> Iterable[DayBars]:
    """Leave out a day whose daily bars show no trading, such as one with only a foreign close."""
    if not holds_daily_bars(paths, rules, options):
        return read_days(paths, rules, options, first=first, last=last, progress=progress)
    days = read_daily(paths, rules, options, first=first, last=last, progress=progress)
    return filter(shows_trading, days)


async def publish(
    days: Iterable[DayBars], connector: Connector, pace: float | None, *, per_symbol: bool
) -> int:
    """Send at `pace` times real speed, leaving out the nights, or with None as fast as possible."""
    try:
        return await _publish(iter(days), connector, pace, per_symbol)
    except LoginNeeded as refusal:
        raise InputError(str(refusal)) from None
    except FeedDown as failure:
        raise Unavailable(
            f"Cannot publish to {connector.broker.address}: {failure}. Is the broker running?"
        ) from None


async def _publish(
    days: Iterator[DayBars], connector: Connector, pace: float | None, per_symbol: bool
) -> int:
    topic, intervals = f"{connector.broker.topic}/bars", 0
    day = next(days, None)  # read before connecting: a large file outlasts the keepalive
    async with connector.connect() as client:
        pacer = Pacer()
        following = asyncio.create_task(pacer.follow(client, connector.broker.topic))
        try:
            await pacer.wait_for_daemon()
            while day:
                began, first_end = time.monotonic(), None
                for bars in day.intervals():
                    first_end = first_end or bars.end
                    if pace:
                        due = began + (bars.end - first_end) / pace
                        await asyncio.sleep(due - time.monotonic())
                    intervals += 1
                    for symbol, payload in compose(bars, intervals, per_symbol=per_symbol):
                        await pacer.wait_for_room(bars.end)
                        suffix = f"/{symbol.translate(TOPIC_SAFE)}" if symbol else ""
                        await client.publish(topic + suffix, payload, qos=1)
                day = await asyncio.to_thread(next, days, None)
        finally:
            await stop([following])
    return intervals
