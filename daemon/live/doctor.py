"""Check, before the market opens, everything that the daemon will depend on."""

import asyncio
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.times import day_of, local
from ...journal.reader import read_journal
from ..alerts.outbox import load_targets
from ..feeds.factory import make_feed
from ..feeds.intake import CheckWarning, FeedDown, LoginNeeded
from ..settings import Settings
from .health import calendar_problem, disk_problem


class Diagnosis(NamedTuple):
    check: str
    level: str
    """ok, warn or FAIL."""
    detail: str


def examine(settings: Settings, journal: Path) -> Iterator[Diagnosis]:
    checks: dict[str, Callable[[], str]] = {
        "books and models": lambda: _books(settings),
        "feed": lambda: _feed(settings),
        "calendar": lambda: _calendar(settings),
        "clock": _clock,
        "disk": lambda: _disk(settings, journal),
        "journal": lambda: _journal(journal),
        "alerts": lambda: _alerts(settings),
    }
    for name, check in checks.items():
        try:
            yield Diagnosis(name, "ok", check())
        except CheckWarning as warning:
            yield Diagnosis(name, "warn", str(warning))
        except (InputError, LoginNeeded) as error:
            yield Diagnosis(name, "FAIL", str(error))


def _books(settings: Settings) -> str:
    books = settings.load_books().configure.books
    if missing := [path for path in settings.live.warm_up if not settings.resolve(path).exists()]:
        raise InputError(f"live.warm_up names {missing[0]}, which does not exist.")
    return ", ".join(f"{name} ({spec.version})" for name, spec in books.items())


def _feed(settings: Settings) -> str:
    feed, rules, today = make_feed(settings, ""), settings.load_rules(), day_of(time.time())
    try:
        return asyncio.run(feed.check(rules.session(today) if rules.knows(today) else None))
    except FeedDown as failure:
        raise InputError(f"Cannot reach {feed.source}: {failure}. Is it running?") from None


def _calendar(settings: Settings) -> str:
    rules, now = settings.load_rules(), time.time()
    rules.is_open(day_of(now))
    if problem := calendar_problem(rules, now):
        raise CheckWarning(problem)
    return f"next session {rules.next_session(day_of(now)).day}; it runs to {rules.last_day}"


def _clock() -> str:
    now = f"{local(time.time()):%Y-%m-%d %H:%M:%S} IST"
    command = ["timedatectl", "show", "--property=NTPSynchronized", "--value"]
    answer = shutil.which(command[0]) and subprocess.run(command, capture_output=True, text=True)
    if not answer or answer.stdout.strip() != "yes":
        raise CheckWarning(f"{now}, but not known to be synchronised. Install systemd-timesyncd.")
    return f"{now}, synchronised"


def _disk(settings: Settings, journal: Path) -> str:
    folder = next(parent for parent in journal.resolve().parents if parent.exists())
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is not writable by this user. Run as the daemon's user.")
    if problem := disk_problem(folder, settings.live.min_free_megabytes):
        raise InputError(problem)
    return f"{shutil.disk_usage(folder).free / 1e9:,.1f} GB free in {folder}"


def _journal(path: Path) -> str:
    if not path.exists():
        return f"{path} will be created"
    with read_journal(path) as journal:
        (result,) = journal.query("PRAGMA quick_check(1)").fetchone()
    if result != "ok":
        raise InputError(f"{path} is damaged: {result}. Restore it from a backup.")
    return f"{path} is sound"


def _alerts(settings: Settings) -> str:
    if not (targets := load_targets(settings.alerts.urls)):
        raise CheckWarning(
            "alerts.urls is empty, so an alarm reaches only the log and the journal."
        )
    return f"{', '.join(target.name for target in targets)}. `costwall alarms test` sends one."
