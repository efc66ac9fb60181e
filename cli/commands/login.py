"""`costwall login kite`: get the day's token, on a machine that need have no browser."""

import sys
lazy import asyncio

from ..app import LIVE, group
from ..options import ConfigOption
lazy from ...daemon.feeds.kite.login import (
    TokenFile,
    exchange,
    kite_settings,
    login_page,
    request_token_in,
)
lazy from ...daemon.feeds.link import Link
lazy from ...daemon.settings import load_settings

login = group("login", "Log in to a broker for its market data.", LIVE)


@login.command()
def kite(config: ConfigOption = None) -> None:
    """Get today's Kite token. A running daemon takes it up at once."""
    settings = load_settings(config)
    feed = kite_settings(settings.feed)
    link, token_file = Link(feed, settings.folder), TokenFile(settings.home)
    print(f"Open this in any browser, and log in:\n\n    {login_page(feed)}\n", flush=True)
    print("Paste the address that it sends you to: ", end="", file=sys.stderr, flush=True)
    token_file.write(asyncio.run(exchange(feed, link, request_token_in(sys.stdin.readline()))))
    print(f"Logged in until 06:00. The token is in {token_file.path}.")
