"""`costwall data fetch`: a broker's history into the bar store."""

from datetime import date
from typing import Annotated
lazy import asyncio
lazy import time

from typer import Argument, Option

from ...core.errors import InputError
from ..app import data
from ..options import ConfigOption, ToOption, parse_date
lazy from ...core.times import day_of
lazy from ...daemon.feeds.factory import make_archive
lazy from ...daemon.feeds.fetching import Fetched, Fetcher, finished_sessions, first_day_offered
lazy from ...daemon.feeds.refusals import explain_refusals, name_some
lazy from ...daemon.feeds.watchlist import symbols_to_fetch
lazy from ...daemon.settings import load_settings
lazy from ..output import progress_bar

SOURCES = ("upstox", "kite", "openalgo")
INTERVALS = {f"{minutes}m": 60 * minutes for minutes in (1, 3, 5, 10, 15, 30, 60)} | {"day": 86_400}


@data.command()
def fetch(
    first: Annotated[
        date, Option("--from", parser=parse_date, metavar="DATE", help="First day, inclusive.")
    ],
    symbols: Annotated[
        list[str] | None, Argument(help="Names to fetch.", show_default="the feed's")
    ] = None,
    last: ToOption = None,
    index: Annotated[str | None, Option(help="Fetch an imported index's members.")] = None,
    interval: Annotated[str, Option(metavar="|".join(INTERVALS), help="Bar length.")] = "1m",
    source: Annotated[
        str | None,
        Option(
            metavar="|".join(SOURCES),
            help="Where from. Upstox needs no paid account.",
            show_default="the feed's broker",
        ),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Fetch bars from Upstox, Kite or OpenAlgo. Repeat it to carry on, or to catch up."""
    if not (seconds := INTERVALS.get(interval.lower())):
        raise InputError(f"--interval cannot be {interval!r}. Choose from: {', '.join(INTERVALS)}.")
    if source is not None and source.lower() not in SOURCES:
        raise InputError(
            f"--source cannot be {source!r}. Choose from: {', '.join(SOURCES)}. Files from NSE, "
            "Yahoo or elsewhere come in by `costwall data import` (docs/brokers.md)."
        )
    settings, now = load_settings(config), time.time()
    archive = make_archive(settings, source and source.lower(), day_of(now))
    named = [*filter(None, map(str.strip, ",".join(symbols or []).upper().split(",")))]
    names = symbols_to_fetch(named, index, settings, day_of(now))
    if first < (begins := first_day_offered(archive, seconds, interval, first, last)):
        print(f"{archive.source} has no {interval} bars before {begins}.")

    rules = settings.load_rules()
    sessions = finished_sessions(rules, begins, last, now)
    fetcher = Fetcher(archive, settings.home, rules, seconds, names, sessions)
    try:
        with progress_bar("Fetching") as progress:
            result = asyncio.run(fetcher.fetch(now, progress))
    except BaseException:
        if fetcher.result.requests:
            _report(f"Stopped partway with {archive.source}.", fetcher.result)
        raise
    _report(f"Fetched {begins} to {sessions[-1].day} from {archive.source}.", result)
    if result.refused:
        others = " The other names are stored." if len(result.refused) < len(names) else ""
        raise InputError(f"{archive.source} refused {explain_refusals(result.refused)}{others}")


def _report(heading: str, result: Fetched) -> None:
    added = result.added
    print(
        f"{heading} Requests: {result.requests:,}. "
        f"Bars: {added.new:,} new, {added.repeated:,} already stored, "
        f"{added.conflicting:,} in conflict ({added.replaced:,} of them kept)."
    )
    for reason, rows in added.set_aside.most_common():
        print(f"Set aside: {rows:,} {reason.replace('_', ' ')}.")
    if result.missing:
        gaps = [
            f"{symbol} ({len(days):,}, from {days[0]})" for symbol, days in result.missing.items()
        ]
        print(
            f"Trading days that did not come, or came cut short: {name_some(gaps)}. "
            "A repeat asks for those days again."
        )
