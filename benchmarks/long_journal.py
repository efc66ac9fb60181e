"""Does a ten-year journal answer as fast as a month's, and does its report stay small?

The month is a synthetic replay. The ten years are copies of its rows, laid end to end.
Times are the fastest of several runs of the whole command, start-up included.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from costwall.daemon.live.status import STATE_NAME, FeedStatus, LiveStatus
from costwall.journal.writer import open_journal

MONTH_DAYS, SHIFT_DAYS, MONTHS = 20, 29, 125
RUNS = 3
CONFIG = """
[books.fade]
strategy = "fade"

[books.narrow]
strategy = "fade"
side = "both"
top = 2
"""


def dress_as_live(path: Path) -> None:
    """Give `status` something to read: a stopped daemon, and an unacknowledged alarm a day."""
    feed = FeedStatus("a benchmark", "data", False, False, None, None)
    status = LiveStatus(time.time(), True, None, None, feed, {}, 0, 0, [], 0)
    with open_journal(path) as journal, journal.db.atomic():
        journal.db.execute("UPDATE log_runs SET mode = 'rehearsal'")
        journal.write_state(STATE_NAME, msgspec.json.encode(status))
        journal.db.execute(
            "INSERT INTO log_alarms (run, date, time, kind, book, subject, message) SELECT run, "
            "date, due, 'limit', book, '', 'A made-up alarm.' FROM log_decisions GROUP BY date"
        )


def lengthen(journal: Path, months: int) -> None:
    """Repeat a journal of at most SHIFT_DAYS until it holds `months` copies."""
    with closing(sqlite3.connect(journal)) as db, db:
        tables = db.execute(
            "SELECT t.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c "
            "WHERE t.type = 'table' AND c.name = 'date'"
        ).fetchall()
        (last,) = db.execute("SELECT max(date) FROM log_market_days").fetchone()
        for (table,) in tables:
            names = [row[1] for row in db.execute(f"PRAGMA table_info({table})") if row[1] != "id"]
            db.executemany(
                f"INSERT INTO {table} ({', '.join(names)}) "
                f"SELECT {', '.join(_shifted(table, name) for name in names)} FROM {table} "
                "WHERE run = 1 AND date <= :last",
                [{"days": SHIFT_DAYS * month, "last": last} for month in range(1, months)],
            )


def _shifted(table: str, column: str) -> str:
    if column in ("date", "exit_date", "since"):
        return f"date({column}, :days || ' days')"
    if column in ("order_id", "trade_id"):
        return f"replace({column}, date, {_shifted(table, 'date')})"
    if column.endswith("time") or column in ("due", "fired_at", "expires", "start"):
        return f"{column} + :days * 86400"
    if table == "log_book_days" and column in ("cash_paise", "equity_paise"):
        month = f"SELECT m.{column} FROM log_book_days AS m WHERE m.run = 1 AND m.date = :last"
        return f"{column} + :days / {SHIFT_DAYS} * ({month} AND m.book = log_book_days.book)"
    return column


def seconds_for(*arguments: object) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "costwall.cli", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main(folder: Path) -> None:
    os.environ |= {"COSTWALL_HOME": str(folder), "COSTWALL_CONFIG": str(folder / "config.toml")}
    (folder / "config.toml").write_text(CONFIG)
    month, years = folder / "month.sqlite", folder / "years.sqlite"
    seconds_for("synth", folder / "bars.parquet", "--days", MONTH_DAYS)
    seconds_for("replay", folder / "bars.parquet", "--journal", month)
    dress_as_live(month)
    shutil.copy(month, years)
    lengthen(years, MONTHS)

    print(f"| | {MONTH_DAYS} days | {MONTH_DAYS * MONTHS:,} days | Ratio |\n|---|--:|--:|--:|")

    def row(label: str, short: float, long: float) -> None:
        print(f"| {label} | {short:,.2f} | {long:,.2f} | {long / short:,.2f} |")

    row("Journal, MB", month.stat().st_size / 1e6, years.stat().st_size / 1e6)
    one_day = "journal", "trades", "--from", "2024-01-10", "--to", "2024-01-10"
    for label, command in {
        "verdict": ["verdict"],
        "status": ["status"],
        "one day": one_day,
    }.items():
        pairs = [
            [seconds_for(*command, "--journal", journal) for journal in (month, years)]
            for _ in range(RUNS)
        ]
        row(f"{label}, s", *map(min, zip(*pairs, strict=True)))
    pages = {journal: journal.with_suffix(".html") for journal in (month, years)}
    row("report, s", *(seconds_for("report", "--journal", j, "--out", p) for j, p in pages.items()))
    row("report, MB", *(page.stat().st_size / 1e6 for page in pages.values()))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
