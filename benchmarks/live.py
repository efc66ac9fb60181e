"""The daemon on MQTT, beside a bare subscriber that only decodes and durably stores each message.

Both are watched alike: a message counts as taken when another process can read its commit.
"""

import asyncio
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import aiomqtt
import msgspec
from timing import print_table

from costwall.core.rules.market import Rules
from costwall.daemon.feeds.messages import compose
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support.servers import Daemon, Mosquitto, wait_for

NAMES, MANY_NAMES, DECISION_BAR = 1049, 3000, 29
STORED = "SELECT max(rowid) FROM messages"
CLOSED = "SELECT 1 FROM log_market_days WHERE date = ?"
DAYS_RECORDING = """
    SELECT total(length(event)) + length(state) FROM live_inputs, (
        SELECT after_input, state FROM live_snapshots ORDER BY 1 DESC LIMIT 1 OFFSET 1
    ) WHERE number > after_input"""
RESULTS = "SELECT sum(pgsize) FROM dbstat WHERE name LIKE 'log_%'"
LAST_BARS = "SELECT max(number) FROM live_inputs WHERE number > ? AND kind = 'Bars'"


async def bare_subscriber(port, path):
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE messages (payload BLOB)"
    )
    async with aiomqtt.Client("127.0.0.1", port) as client:
        await client.subscribe("bare", qos=1)
        print("subscribed", flush=True)
        async for message in client.messages:
            msgspec.json.decode(message.payload)
            db.execute("INSERT INTO messages VALUES (?)", [message.payload])


def days_like(names, seconds, count):
    """Yield one synthetic day over and over, moved along the calendar."""
    rules = Rules()
    (day,) = synthetic_days(SynthSettings(days=1, names=names, bar_seconds=seconds), rules)
    # Synthetic names are kept out of the bar store, and its work belongs in these figures.
    day = msgspec.structs.replace(day, symbols=tuple(f"X{name[-4:]}" for name in day.symbols))
    for _ in range(count):
        yield day
        session = rules.next_session(day.day + timedelta(days=1))
        while session.close - session.open != 22_500 or len(session.spans) > 1:
            session = rules.next_session(session.day + timedelta(days=1))
        day = msgspec.structs.replace(day, day=session.day, start=session.open)


def seconds_to_start(daemon):
    started = time.perf_counter()
    daemon.start()
    return time.perf_counter() - started


class Bench:
    def __init__(self, broker, folder, name):
        config = folder / f"{name}.toml"
        feed = f'[feed]\nkind = "mqtt"\nurl = "{broker.url}"\nclock = "data"\ntopic = "{name}"\n'
        config.write_text(f'home = "{name}"\n{feed}[books.fade]\nstrategy = "fade"')
        self.topic, self.daemon = f"{name}/bars", Daemon(config, folder / f"{name}.db")
        self.first_start, self.home = seconds_to_start(self.daemon), folder / name
        self.db = sqlite3.connect(folder / f"{name}.db")

    def megabytes(self):
        status = Path(f"/proc/{self.daemon.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024


async def seconds_until_seen(client, topic, payload, db, query, *values):
    before, started = db.execute(query, values).fetchone(), time.perf_counter()
    await client.publish(topic, payload, qos=1)
    while db.execute(query, values).fetchone() == before:
        time.sleep(0.00005)  # noqa: ASYNC251  the loop cannot sleep for under 1 ms
    return time.perf_counter() - started


async def side_by_side(client, bench, bare_db):
    bare, intake, orders, seq = [], [], [], 0
    for number, day in enumerate(days_like(NAMES, 60, 27)):
        for row, bars in enumerate(day.intervals()):
            if number < 25 and row > DECISION_BAR:  # these days only fill the cost history
                break
            ((_, payload),) = compose(bars, seq := seq + 1, per_symbol=False)
            bare.append(await seconds_until_seen(client, "bare", payload, bare_db, STORED))
            (last,) = bench.db.execute("SELECT max(number) FROM live_inputs").fetchone()
            if row == DECISION_BAR:
                query, times = ("SELECT count(*) FROM log_orders WHERE reason = 'entry'",), orders
            else:
                query, times = (LAST_BARS, last), intake
            times.append(await seconds_until_seen(client, bench.topic, payload, bench.db, *query))
    floor = statistics.mean(bare[-750:])
    wait_for(lambda: bench.db.execute(CLOSED, [str(day.day)]).fetchone())
    (recorded,) = bench.db.execute(DAYS_RECORDING).fetchone()
    (pages,) = bench.db.execute(RESULTS).fetchone()
    stored = max(path.stat().st_size for path in bench.home.glob("bars/**/*.parquet"))
    sizes = " + ".join(f"{size / 1e6:.2g}" for size in (recorded, pages / 27, stored))
    disk = [
        "Disk a day: recording (until pruned) + a book's results + bar store",
        f"{sizes} MB",
        "",
        "",
    ]
    return [
        [label, f"{seconds * 1000:.2f} ms", f"{floor * 1000:.2f} ms", f"{seconds / floor:.2f}x"]
        for label, seconds in {
            f"Intake of an interval of {NAMES:,} names, mean": statistics.mean(
                intake[-748:-375] + intake[-374:-1]
            ),
            "The same, with each day's close and its Parquet file": statistics.mean(intake[-748:]),
            "Last bar to committed orders, median of ten days": statistics.median(orders[-10:]),
        }.items()
    ] + [disk]


async def per_symbol(client, bench):
    (day,) = days_like(MANY_NAMES, 60, 1)
    started = time.perf_counter()
    for seq, bars in zip(range(DECISION_BAR + 1), day.intervals(), strict=False):
        for symbol, payload in compose(bars, seq, per_symbol=True):
            await client.publish(f"{bench.topic}/{symbol}", payload, qos=1)
    count = "SELECT count(*) FROM all_forecasts WHERE run = 1 AND date = ?"
    ranked = wait_for(lambda: bench.db.execute(count, [str(day.day)]).fetchone()[0])
    seconds = (time.perf_counter() - started) / (DECISION_BAR + 1)
    label = f"A minute of {MANY_NAMES:,} per-symbol messages, publisher included"
    return [[label, f"{seconds:.2f} s; {ranked:,} ranked", "", ""]]


async def long_run(client, bench):
    memory = {}
    for number, day in enumerate(days_like(NAMES, 300, 250), start=1):
        for bars in day.intervals():
            await client.publish(bench.topic, next(compose(bars, 0, per_symbol=False))[1], qos=1)
        wait_for(lambda day=day: bench.db.execute(CLOSED, [str(day.day)]).fetchone())
        memory[number] = f"{bench.megabytes():.0f}"
    shown = " / ".join(memory[number] for number in (70, 160, 250))
    bench.daemon.kill()
    restart = seconds_to_start(bench.daemon)
    bench.daemon.kill()
    return [
        ["Memory after 70 / 160 / 250 days of 5-minute bars", f"{shown} MB", "", ""],
        [
            "A restart after those 250 days, and the first start",
            f"{restart:.1f} s, {bench.first_start:.1f} s",
            "",
            "",
        ],
    ]


async def main():
    with tempfile.TemporaryDirectory() as scratch, Mosquitto() as broker:
        folder, rows = Path(scratch), []
        command = [sys.executable, __file__, str(broker.port), folder / "bare.db"]
        bare = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)
        await bare.stdout.readline()
        bare_db = sqlite3.connect(folder / "bare.db")
        async with aiomqtt.Client("127.0.0.1", broker.port) as client:
            for job, *more in ((side_by_side, bare_db), (per_symbol,), (long_run,)):
                bench = Bench(broker, folder, job.__name__)
                with bench.daemon:
                    rows += await job(client, bench, *more)
        bare.kill()
        await bare.wait()
    print_table(["Live", "costwall", "Bare subscriber", "Ratio"], rows)


if __name__ == "__main__":
    asyncio.run(bare_subscriber(int(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else main())
