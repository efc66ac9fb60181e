"""`costwall publish`: play history to an MQTT broker, to rehearse a live run."""

import math
from typing import Annotated
lazy import asyncio

from typer import Option

from ...core.errors import InputError
from ..app import LIVE, app
from ..history import HistoryCommand, reads_span
lazy from ...daemon.feeds.publishing import choose_broker, days_to_publish
lazy from ...daemon.feeds.publishing import publish as play
lazy from ..output import progress_bar


@app.command(rich_help_panel=LIVE)
@reads_span
def publish(
    run: HistoryCommand,
    url: Annotated[
        str | None, Option(help="mqtt://HOST:PORT", show_default="the feed's broker")
    ] = None,
    pace: Annotated[str, Option(metavar="N|max", help="Times real speed.")] = "max",
    per_symbol: Annotated[
        bool, Option("--per-symbol", help="A message for each bar, not each interval.")
    ] = False,
) -> None:
    """Play bars to an MQTT broker, as a live feed would send them."""
    speed, connector = _parse_pace(pace), choose_broker(url, run.settings)
    with progress_bar("Publishing") as progress:
        days = days_to_publish(run.paths, run.rules, run.options, run.first, run.last, progress)
        intervals = asyncio.run(play(days, connector, speed, per_symbol=per_symbol))
    print(f"Published {intervals:,} intervals to {connector.broker.address}")


def _parse_pace(text: str) -> float | None:
    try:
        pace = None if text.lower() == "max" else float(text)
    except ValueError:
        pace = math.nan
    if pace is not None and not pace > 0:
        raise InputError(f"--pace cannot be '{text}'. Give a positive number, such as 60, or max.")
    return pace
