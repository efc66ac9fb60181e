"""Start the daemon, and stop it cleanly on SIGTERM or Ctrl-C."""

import asyncio
import signal
from contextlib import suppress
from pathlib import Path

import structlog

from ...journal.writer import open_journal
from ..alerts.outbox import load_targets
from ..feeds.factory import make_feed
from ..settings import Settings
from .service import Service, client_id


async def run_daemon(settings: Settings, path: Path) -> None:
    task = asyncio.current_task()
    assert task
    for stop in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop, task.cancel)
    # Settings that are wrong show here, before the journal is touched.
    make_feed(settings, "")
    loaded, targets = settings.load_books(), load_targets(settings.alerts.urls)
    with open_journal(path) as journal, suppress(asyncio.CancelledError):
        feed = make_feed(settings, client_id(journal))
        await Service(settings, loaded, journal, feed, targets).run()
    structlog.get_logger().info("stopped")
