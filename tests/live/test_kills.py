"""SIGKILL at random moments, with broker restarts among them. KILLS=200 gives the long run."""

import asyncio
import os
import random
import threading
import time
from contextlib import closing
from sqlite3 import connect

import aiomqtt
import numpy as np

from costwall.core.market.bars import Bars
from costwall.core.rules.market import Rules
from costwall.daemon.feeds.messages import compose
from costwall.daemon.live.recording import Recording
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support import ROOT
from support.fast_clock import fast_now
from support.journals import Queries, trading_rows
from support.servers import Daemon, wait_for

KILLS = int(os.environ.get("KILLS", 4))
STYLES = ({"stop_bps": 25}, {"entry": "rest_then_cross"}, {"side": "both", "notional": 5e6})
# Some book is deciding, entering or exiting all through the day, so that kills land on trades.
BOOKS = {
    f"b{minute}": {
        "strategy": "fade",
        "top": 2,
        "decide_at": f"{minute // 60:02}:{minute % 60:02}",
        "exit_at": f"{(minute + 25) // 60:02}:{(minute + 25) % 60:02}",
        **STYLES[number % 3],
    }
    for number, minute in enumerate(range(565, 900, 15))
}


def write_config(folder, broker, feed):
    lines = [
        "[feed]",
        'kind = "mqtt"',
        f'url = "{broker.url}"',
        feed,
        "[live]\nretention_days = 999",
    ]
    for name, book in BOOKS.items():
        lines += [f"[books.{name}]", *(f"{key} = {value!r}" for key, value in book.items())]
    (folder / "config.toml").write_text("\n".join(lines))
    return folder / "config.toml"


def market(days):
    return list(synthetic_days(SynthSettings(days=days, names=8, bar_seconds=300), Rules()))


def publish(broker, intervals, pause_seconds=0):
    async def send():
        async with aiomqtt.Client("127.0.0.1", broker.port) as client:
            for seq, bars in intervals:
                for symbol, payload in compose(bars, seq, per_symbol=seq % 5 == 0):
                    await client.publish(f"costwall/bars/{symbol}".rstrip("/"), payload, qos=1)
                await asyncio.sleep(pause_seconds)

    asyncio.run(send())


def test_on_the_data_clock_a_killed_daemon_equals_an_unbroken_replay(
    tmp_path, broker, replayed, costwall
):
    rng, days = random.Random(KILLS), market(2 + KILLS // 10)
    intervals = list(enumerate((bars for day in days for bars in day.intervals()), start=1))
    config, journal = (
        write_config(tmp_path, broker, 'clock = "data"'),
        Queries(tmp_path / "live.db"),
    )
    with Daemon(config, journal.path) as daemon:
        for number, part in enumerate(np.array_split(np.arange(len(intervals)), KILLS)):
            daemon.start()
            if number % 3 == 1:
                broker.restart()
            killer = threading.Timer(rng.uniform(0, 0.006 * len(part)), daemon.kill)
            killer.start()
            publish(broker, [intervals[index] for index in part], pause_seconds=0.003)
            killer.join()
        daemon.start()
        wait_for(lambda: len(journal("market")) == len(days))
        daemon.stop()
    unbroken = replayed(days, books=BOOKS)
    assert trading_rows(journal) == trading_rows(unbroken)
    assert journal("days") == unbroken("days") and len(journal("trades")) > 50
    assert journal("SELECT * FROM alarms WHERE kind = 'feed_gap'") == []
    assert "Verified" in costwall("verify", "--journal", journal.path).stdout


def test_on_the_wall_clock_a_killed_daemon_loses_and_doubles_nothing(tmp_path, broker, costwall):
    rng, days = random.Random(KILLS), market(1 + KILLS // 4)
    waiting = list(enumerate((bars for day in days for bars in day.intervals()), start=1))
    config = write_config(tmp_path, broker, "lateness_seconds = 100\nforecast_seconds = 160")
    journal, sent, began = Queries(tmp_path / "live.db"), [], time.time() + 1
    launcher = [ROOT / "tests/support/fast_clock.py"]

    def send_for(seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            due = [each for each in waiting[:200] if each[1].end <= fast_now(began)]
            if due:
                publish(broker, due)
                sent.extend(waiting.pop(0)[1] for _ in due)
            time.sleep(0.02)

    def recorded():
        with closing(connect(journal.path)) as connection:
            inputs = [each for each in Recording(connection).inputs(0) if isinstance(each, Bars)]
        return {(bars.start, symbol) for bars in inputs for symbol in bars.symbols}

    with Daemon(config, journal.path, launcher, FAST_CLOCK_BEGAN=str(began)) as daemon:
        for number in range(KILLS):
            daemon.start()
            if number % 3 == 1:
                broker.restart()
            send_for(rng.uniform(0, 2))
            daemon.kill()
        daemon.start()
        wait_for(lambda: send_for(0.5) or journal("trades"))
        every_bar = {(bars.start, symbol) for bars in sent for symbol in bars.symbols}
        wait_for(lambda: recorded() == every_bar)
        daemon.stop()

    overfilled = (
        "SELECT * FROM orders WHERE quantity - coalesce(unfilled, 0) < "
        "(SELECT total(quantity) FROM fills WHERE fills.order_id = orders.order_id)"
    )
    assert journal(overfilled) == []
    held = "SELECT trade_id FROM positions UNION ALL SELECT trade_id FROM trades ORDER BY 1"
    assert journal(held) == journal("SELECT DISTINCT trade_id FROM fills ORDER BY 1")
    assert "Verified" in costwall("verify", "--journal", journal.path).stdout
