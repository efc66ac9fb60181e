"""Notifications wait in the journal until Apprise has delivered them, so a crash loses none."""

import asyncio
import hashlib
import logging
from collections.abc import Sequence

import structlog
from pydantic import SecretStr
lazy from apprise import Apprise

from ...core.errors import InputError
from ...journal.writer import Journal
from ..backoff import Backoff
from ..tasks import in_thread

MAX_WAITING = 1000
MAX_IN_ONE_MESSAGE = 20
SEND_SECONDS = 60
SPACING_SECONDS = 5
LONGEST_RETRY_SECONDS = 900

log = structlog.get_logger()


class Target:
    """One place that alerts go. Only its service's name and a hash are ever shown or stored."""

    def __init__(self, number: int, url: SecretStr) -> None:
        for library in ("apprise", "urllib3"):  # both log URLs, which hold tokens
            logging.getLogger(library).setLevel(logging.CRITICAL + 1)
        self._apprise = Apprise()
        if not self._apprise.add(url.get_secret_value()):
            raise InputError(
                f"alerts.urls: entry {number} is not a URL that Apprise knows. docs/live.md shows "
                "the forms for Telegram, ntfy, Slack, e-mail and webhooks."
            )
        self.id = hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:8]
        self.name = f"alerts.urls entry {number} ({self._apprise[0].service_name})"

    async def send(self, title: str, body: str) -> bool:
        def notify() -> bool:
            # Saying that it is text makes Apprise escape it for services that read markup.
            return bool(self._apprise.notify(body, title, body_format="text"))

        try:
            return await in_thread(notify, SEND_SECONDS)
        except Exception:  # a plugin's error may quote the URL
            return False


def load_targets(urls: Sequence[SecretStr]) -> list[Target]:
    return [Target(number, url) for number, url in enumerate(urls, start=1)]


class Outbox:
    def __init__(self, journal: Journal, targets: list[Target]) -> None:
        self.targets = targets
        self._db = journal.db
        self._added = {target.id: asyncio.Event() for target in targets}
        marks = ", ".join("?" * len(self._added))
        self._db.execute(f"DELETE FROM live_outbox WHERE target NOT IN ({marks})", [*self._added])

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM live_outbox").fetchone()[0])

    def add(self, title: str, body: str) -> None:
        """Queue a notification for every target, in the caller's transaction."""
        for target, added in self._added.items():
            self._db.execute(
                "INSERT INTO live_outbox (target, title, body) VALUES (?, ?, ?)",
                (target, title, body),
            )
            dropped = self._db.execute(
                "DELETE FROM live_outbox WHERE id IN (SELECT id FROM live_outbox WHERE target = ? "
                "ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (target, MAX_WAITING),
            ).rowcount
            if dropped:
                log.warning("the outbox is full, so its oldest alert was dropped", target=target)
            added.set()

    async def deliver_to(self, target: Target) -> None:
        """Send what is waiting as one message, and try again more slowly if that fails."""
        backoff = Backoff(2 * SPACING_SECONDS, LONGEST_RETRY_SECONDS)
        while True:
            self._added[target.id].clear()
            waiting = self._db.execute(
                "SELECT id, title, body FROM live_outbox WHERE target = ? ORDER BY id LIMIT ?",
                (target.id, MAX_IN_ONE_MESSAGE),
            ).fetchall()
            if not waiting:
                await self._added[target.id].wait()
                continue
            ids, titles, bodies = zip(*waiting, strict=True)
            more = f", and {len(ids) - 1} more" if len(ids) > 1 else ""
            if await target.send(f"costwall: {titles[0]}{more}", "\n\n".join(bodies)):
                sent = "DELETE FROM live_outbox WHERE target = ? AND id <= ?"
                self._db.execute(sent, (target.id, ids[-1]))
                backoff.reset()
                pause_seconds: float = SPACING_SECONDS
            else:
                pause_seconds = backoff.next_seconds()
                log.warning("an alert was not sent", to=target.name, retry_seconds=pause_seconds)
            await asyncio.sleep(pause_seconds)
