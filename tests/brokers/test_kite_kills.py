"""SIGKILL at random moments, with dropped connections among them. KILLS=200 gives the long run."""

import os
import random
import time
from collections import Counter
from contextlib import closing
from functools import partial
from sqlite3 import connect

from costwall.core.market.bars import REQUIRED_COLUMNS, Bars
from costwall.core.rules.market import Rules
from costwall.daemon.feeds.kite.login import TokenFile
from costwall.daemon.live.recording import Recording
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support import ROOT
from support.brokers import KEY, TOKEN, Kite, in_background, write_config
from support.fast_clock import fast_now
from support.journals import Queries
from support.servers import Daemon, wait_for

KILLS = int(os.environ.get("KILLS", 2))
# Some book is deciding, entering or exiting all through the day, so that kills land on trades.
BOOKS = {
    f"b{minute}": {
        "strategy": "fade",
        "top": 2,
        "decide_at": f"{minute // 60:02}:{minute % 60:02}",
        "exit_at": f"{(minute + 10) // 60:02}:{(minute + 10) % 60:02}",
    }
    for minute in range(565, 900, 5)
}
LAUNCHER = f"""
import runpy
from costwall.daemon.feeds import link, outage, streaming
link.REQUEST_SPACING_SECONDS, outage.LOOK_SECONDS, streaming.NAP_SECONDS = 0.001, 0.05, 0.05
runpy.run_path({str(ROOT / "tests/support/fast_clock.py")!r}, run_name="__main__")
"""


def each_bar(intervals):
    for bars in intervals:
        for name, symbol in enumerate(bars.symbols):
            values = [round(bars.columns[column].item(name), 2) for column in REQUIRED_COLUMNS]
            yield (bars.start, symbol), values


def test_a_killed_daemon_on_kite_loses_doubles_and_invents_nothing(tmp_path, costwall):
    rng, began, journal = random.Random(KILLS), time.time() + 1, Queries(tmp_path / "live.db")
    market = SynthSettings(days=2 + KILLS // 8, names=4, bar_seconds=300)
    days = list(synthetic_days(market, Rules()))
    TokenFile(tmp_path / "home").write(TOKEN)

    def recorded():
        with closing(connect(journal.path)) as connection:
            return [each for each in Recording(connection).inputs(0) if isinstance(each, Bars)]

    with in_background(Kite(days, partial(fast_now, began), pause_seconds=0.01)) as broker:
        timing = {"bar_seconds": 300, "lateness_seconds": 100, "forecast_seconds": 160}
        config = write_config(tmp_path, broker.feed | timing, BOOKS, "live.retention_days = 999")
        with Daemon(config, journal.path, ["-c", LAUNCHER], FAST_CLOCK_BEGAN=str(began)) as daemon:
            for number in range(KILLS):
                daemon.start()
                if number % 3 == 1:
                    broker.loop.call_soon_threadsafe(broker.drop)
                time.sleep(rng.uniform(0, 2 if KILLS < 10 else 5))
                before_the_kill = list(each_bar(recorded()))
                daemon.kill()
                assert list(each_bar(recorded()))[: len(before_the_kill)] == before_the_kill
            daemon.start()
            wait_for(lambda: journal("trades") and "filled an outage" in daemon.log)
            daemon.stop()

    bars, truth = list(each_bar(recorded())), dict(each_bar(b for d in days for b in d.intervals()))
    assert bars[: len(before_the_kill)] == before_the_kill
    assert max(Counter(key for key, _ in bars).values()) == 1
    assert [(key, values) for key, values in bars if values != truth[key]] == []
    live = dict(each_bar(each for each in recorded() if "n_ticks" in each.columns))
    fills = journal.tuples("SELECT unixepoch(time), symbol FROM fills")
    assert fills and set(fills) <= live.keys()
    held = "SELECT trade_id FROM positions UNION ALL SELECT trade_id FROM trades ORDER BY 1"
    assert journal(held) == journal("SELECT DISTINCT trade_id FROM fills ORDER BY 1")
    assert "Verified" in costwall("verify", "--journal", journal.path).stdout
    assert TOKEN not in daemon.log and KEY not in daemon.log
    print(f"{KILLS} kills: {len(bars)} bars, {len(live)} of them live, and {len(fills)} fills")
