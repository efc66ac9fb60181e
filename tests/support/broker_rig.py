"""Drive the daemon and `data fetch` against a broker's stand-in, and read what they made."""

from contextlib import asynccontextmanager
from unittest.mock import AsyncMock, Mock

import numpy as np

from costwall.core.rules.market import Rules
from costwall.core.times import day_of, local
from costwall.daemon.feeds.factory import make_archive, make_feed
from costwall.daemon.feeds.fetching import Fetcher, finished_sessions
from costwall.daemon.feeds.kite.login import TokenFile
from costwall.daemon.settings import Settings
from costwall.replay.store.bar_store import BarStore
from costwall.replay.store.tables import read_file

from .brokers import TOKEN, Upstox
from .live import Rig


class BrokerRig(Rig):
    def use_feed(self, feed):
        self._sections["feed"] = feed
        settings = Settings(books={"fade": {"strategy": "fade"}}, feed=feed)
        self.token_file = TokenFile(settings.home)
        self.token_file.write(TOKEN)
        self.wire = make_feed(settings, "")
        self.wire.tried = Mock(wait=AsyncMock())  # a feed that rests would keep the test waiting


@asynccontextmanager
async def broker_rig(kind, folder, days, start="09:14:30", feed=None, **options):
    """Yield a rig and the stand-in that feeds it, both on the skipping clock."""
    rig = BrokerRig(folder, start, days[0].day, **options)
    async with kind(days, rig.now) as broker:
        if kind is not Upstox:
            rig.use_feed(broker.feed | (feed or {}))
        yield rig, broker


async def fetch(rig, broker, first, last, seconds=60, now=None, symbols=None, **settings):
    """Run `data fetch` at `now`, by default the evening of the broker's last day."""
    section = {"feed": broker.feed}
    if broker.kind == "upstox":
        section = {"upstox": broker.settings | settings}
    loaded, rules = Settings(books={"fade": {"strategy": "fade"}}, **section), Rules()
    now = now or rig.at("17:00", broker.days[-1].day)
    rig.epoch += now - rig.now()
    archive = make_archive(loaded, broker.kind, day_of(now))
    sessions = finished_sessions(rules, first, last, now)
    fetcher = Fetcher(archive, loaded.home, rules, seconds, symbols or broker.symbols, sessions)
    return await fetcher.fetch(now, lambda share: None)


def column(rig, name, symbol="A"):
    """Return a name's values on the daemon's tape, by minute."""
    tape = rig.service.engine.tape
    values = tape.columns[name][:, tape.positions[symbol]].tolist()
    minutes = (
        f"{local(tape.session.open + tape.seconds * row):%H:%M}" for row in range(len(values))
    )
    return {at: value for at, value in zip(minutes, values, strict=True) if not np.isnan(value)}


def alarms(rig):
    return [alarm["kind"] for alarm in rig.journal("alarms")]


def stored(folder, seconds=60):
    files = BarStore(folder / "home").folder.files(seconds)
    return {path.stem: read_file(path, seconds) for path in files}


def counts(folder, seconds=60):
    return [len(rows) for rows in stored(folder, seconds).values()]
