"""The state of a live run, in words."""

from collections.abc import Iterator

from ..core.times import local
from ..daemon.control import Status
from ..daemon.live.status import BookStatus


def describe_status(status: Status) -> Iterator[str]:
    live, feed = status.live, status.live.feed
    state = "running" if status.running else "stopped" if live.stopped else "NOT ANSWERING"
    yield f"Daemon: {state}, as of {_when(live.updated)}"
    link = "STALE" if feed.stale else "connected" if feed.connected else "NOT CONNECTED"
    link = "resting until the market opens" if feed.resting else link
    link = link if status.running else "not connected"
    bar = (
        f"last bar ended {_when(feed.last_bar_end)}"
        if feed.last_bar_end
        else "no bar since the start"
    )
    yield f"Feed: {feed.source}, {link}, {feed.clock} clock, {bar}"
    yield f"Day: {live.day}, next {live.next_job}" if live.day else "Day: the market is closed"
    yield f"Cost estimates: {live.cost_history_days} earlier days pooled"
    if live.market_warming_days:
        yield f"Market monitor: warming for {live.market_warming_days} more days"
    for name, book in live.books.items():
        yield from _describe_book(name, book)
    yield from (f"Fault: {fault}" for fault in live.faults)
    yield f"Alarms: {status.unacknowledged_alarms} unacknowledged, {live.unsent_alerts} unsent"


def _describe_book(name: str, book: BookStatus) -> Iterator[str]:
    state = f"NO ENTRIES ({book.paused_by})" if book.paused_by else "active"
    yield f"Book {name}: {state}, profit Rs {book.equity:+,.2f}, version {book.version}"
    for held in book.positions:
        order = f", working {held.order}" if held.order else ""
        yield (
            f"  {held.symbol}: {held.quantity:+,} at {held.last_price:,.2f}, "
            f"Rs {held.unrealised:+,.2f}{order}"
        )
    if book.warming_days:
        monitors = ", ".join(f"{series} {days}" for series, days in book.warming_days.items())
        yield f"  Monitors still warming, with days to go: {monitors}"


def _when(seconds: float) -> str:
    return f"{local(seconds):%Y-%m-%d %H:%M:%S} IST"
