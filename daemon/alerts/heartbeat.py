"""A regular request to a monitoring service, whose silence says that the server has died."""

import asyncio
from functools import partial
from urllib.request import urlopen

import structlog
from pydantic import SecretStr

from ..tasks import in_thread

INTERVAL_SECONDS = 60
TIMEOUT_SECONDS = 10


async def keep_beating(url: SecretStr, progress: asyncio.Event) -> None:
    """Beat only while the daemon goes on setting `progress`."""
    request = partial(urlopen, url.get_secret_value(), timeout=TIMEOUT_SECONDS)
    while await progress.wait():
        try:
            await in_thread(lambda: request().close(), 2 * TIMEOUT_SECONDS)
        except Exception:  # the error may quote the URL, which is a secret
            structlog.get_logger().warning("the heartbeat URL did not answer")
        await asyncio.sleep(INTERVAL_SECONDS)
        progress.clear()
