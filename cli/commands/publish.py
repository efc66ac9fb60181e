"""`costwall publish`: play history to an MQTT broker, to rehearse a live run."""

import math
from typing import Annotated
lazy import asyncio

from typer import Option

from ...core.errors import InputError
from ..app import LIVE, app
from ..options import ConfigOption, FromOption, ToOption
from ..reading import History, reads_history
lazy from ...daemon.feeds.publishing import choose_broker, days_to_publish
lazy from ...daemon.feeds.publishing import publish as play
lazy from ...daemon.settings import load_settings
lazy from ..output import progress_bar


@app.command(rich_help_panel=LIVE)
@reads_history
def publish(
    history: History,
    url: Annotated[
        str | None, Option(help="mqtt://HOST:PORT", show_default="the feed's broker")
    ] = None,
    pace: Annotated[str, Option(metavar="N|max", help="Times real speed.")] = "max",
    per_symbol: Annotated[
        bool, Option("--per-symbol", help="A message for each bar, not each interval.")
    ] = False,
    first: FromOption = None,
    last: ToOption = None,
    config: ConfigOption = None,
) -> None:
    """Play bars to an MQTT broker, as a live feed would send them."""
    speed, settings = _parse_pace(pace), load_settings(config)
    connector = choose_broker(url, settings)
    with progress_bar("Publishing") as progress:
        paths, rules = history.paths(settings.home), settings.load_rules()
        days = days_to_publish(paths, rules, history.options, first, last, progress)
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
