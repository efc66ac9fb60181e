"""The feed that the settings name. Each kind's libraries load only if it is chosen."""

from datetime import date

from ...core.errors import InputError
from ..settings import Settings
from .broker import Connector
from .intake import Feed
from .mqtt import MqttFeed
from .settings import FeedSettings, KiteSettings, MqttFeedSettings, OpenAlgoSettings
lazy from .candles import Archive
lazy from .kite.api import KiteApi
lazy from .kite.feed import KiteFeed
lazy from .openalgo.api import OpenAlgoApi
lazy from .openalgo.feed import OpenAlgoFeed
lazy from .upstox import UpstoxApi


def feed_settings(settings: Settings) -> FeedSettings:
    if settings.feed is None:
        raise InputError(
            'The settings have no [feed] section. Add one, with kind = "mqtt" and '
            'url = "mqtt://127.0.0.1:1883", or write a config with `costwall init`.'
        )
    return settings.feed


def make_feed(settings: Settings, client_id: str) -> Feed:
    feed = feed_settings(settings)
    if isinstance(feed, MqttFeedSettings):
        return MqttFeed(Connector(feed, settings.folder), client_id)
    if isinstance(feed, KiteSettings):
        return KiteFeed(feed, settings.home, settings.folder)
    return OpenAlgoFeed(feed, settings.home, settings.folder)


def make_archive(settings: Settings, source: str | None, today: date) -> Archive:
    """Return the source of history that `--source` names, or else the feed's broker."""
    feed = settings.feed
    if source == "upstox":
        return UpstoxApi(settings.upstox, settings.folder, today)
    if isinstance(feed, KiteSettings) and source in (None, feed.kind):
        return KiteApi(feed, settings.home, settings.folder)
    if isinstance(feed, OpenAlgoSettings) and source in (None, feed.kind):
        return OpenAlgoApi(feed, settings.folder)
    kinds = f'"{source}"' if source else '"kite" or "openalgo"'
    raise InputError(
        f"History comes from a broker. Give [feed] kind = {kinds} and an api_key, or name such a "
        "file with --config. With no paid account, use --source upstox (docs/brokers.md)."
    )
