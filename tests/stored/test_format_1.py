"""What the first release stored opens, whole, in every later one. Never make the fixtures anew.

Each is a `home` on made-up bars. One is from a rehearsal, stopped at 10:00 on its second day. The
other has two daily books: a replay of its 40 days, and a rehearsal of the first 13.
"""

import asyncio
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from costwall.core.engine import Engine
from costwall.core.errors import InputError
from costwall.core.market.daily_bars import fitted
from costwall.core.rules.market import Rules
from costwall.daemon.live.loop import LiveLoop
from costwall.daemon.live.recorder import LiveRecorder, recover
from costwall.daemon.live.recording import Recording
from costwall.daemon.live.verifying import verify
from costwall.evaluation.ledger import read_trials
from costwall.evaluation.trials import Trial
from costwall.journal.views import VIEWS
from costwall.journal.writer import open_journal
from costwall.replay.source import read_daily, read_days
from costwall.replay.universe.store import Universe
from costwall.research.results import latest_results
from costwall.runner.clocks import DataClock
from costwall.runner.loop import Delivery, Runner
from support.days import WEDNESDAY
from support.journals import Queries, load_test_books


def unpacked(name, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name(f"{name}.zip")) as archive:
        archive.extractall(tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture
def home(tmp_path):
    return unpacked("format_1", tmp_path)


@pytest.mark.parametrize("name", ["format_1", "format_1_daily"])
def test_a_live_journal_is_judged_and_verified_alike_before_and_after_its_migration(tmp_path, name):
    journal = Queries(unpacked(name, tmp_path) / "live.sqlite")

    def read():
        with journal.reader() as reader:
            assert verify(reader.connection, reader.run).difference is None
        return journal.verdict(), {view: journal(view) for view in VIEWS}

    verdict, views = read()
    assert (
        verdict.net == [day for day in views["days"] if day["book"] == verdict.book][-1]["equity"]
    )
    with open_journal(journal.path):
        migrated_verdict, migrated = read()
    assert migrated_verdict == verdict
    for view, rows in views.items():
        assert all(
            old.items() <= new.items() for old, new in zip(rows, migrated[view], strict=True)
        )
    assert Queries(f"{journal.path}.format-1.bak")("days") == views["days"]


async def test_a_daily_book_carries_on_from_an_older_journal_and_is_still_verified(tmp_path):
    home = unpacked("format_1_daily", tmp_path)
    books = {"all": {"strategy": "hold"}, "best": {"strategy": "momentum", "top": 1}}
    loaded = load_test_books(
        tmp_path, {name: book | {"hold_days": 5} for name, book in books.items()}
    )
    with open_journal(home / "live.sqlite") as journal:
        run, engine = recover(journal, "data", "mqtt", loaded.configure, 0)
        recorder = LiveRecorder(journal, run, engine, 30, lambda: 0)
        runner = LiveLoop(Runner(engine, recorder, DataClock()), loaded.strategies)
        running = asyncio.create_task(runner.run())
        for day in list(read_daily([home / "bars.csv"], Rules()))[13:]:
            await runner.inbox.put(Delivery([fitted(bars, Rules()) for bars in day.intervals()]))
        await runner.inbox.put(None)
        await running
        assert verify(journal.db, run).difference is None
    live, replay = (Queries(home / name) for name in ("live.sqlite", "journal.sqlite"))
    assert live("fills") == replay("fills") and live.verdict().net == replay.verdict().net


def test_an_older_replay_gets_a_verdict_in_rupees_and_stays_one_trial(tmp_path, costwall):
    journal = Queries((home := unpacked("format_1_daily", tmp_path)) / "journal.sqlite")
    held = journal.verdict()
    assert (held.book, held.net, held.trials) == ("all", 137_268.40, 2)
    assert -1 < held.excess_bps < 0 and "no more than holding" in held.headline
    costwall("report", "--journal", journal.path, "--out", "report.html")

    (tmp_path / "config.toml").write_text('[books.all]\nstrategy = "hold"\nhold_days = 5')
    costwall("replay", home / "bars.csv")
    assert journal.tuples("SELECT net FROM all_verdict WHERE book = 'all'") == [(137_268.40,)] * 2
    assert journal.tuples("SELECT DISTINCT trials FROM all_verdict") == [(2,)]
    assert read_trials(home).count == 2 and read_trials(home).numbered[1].series.net == held.net


def test_an_older_run_counts_beside_the_same_book_from_another_date(tmp_path, costwall):
    home = unpacked("format_1_daily", tmp_path)
    (tmp_path / "config.toml").write_text('[books.all]\nstrategy = "hold"\nhold_days = 5')
    costwall("replay", home / "bars.csv", "--from", "2024-01-10")
    assert read_trials(home).count == Queries(home / "journal.sqlite").verdict().trials == 3


def test_the_journal_opens_and_its_recording_rebuilds_the_open_positions(home):
    with open_journal(home / "live.sqlite") as journal:
        recording = Recording(journal.db)
        for newest in (False, True):
            snapshot = recording.snapshot(newest=newest)
            engine = Engine(snapshot.state)
            for event in recording.inputs(snapshot.after_input):
                engine.step(event)
            held = [(each.symbol, each.held) for each in engine.open_positions()]
            assert held == [("A", 2475), ("B", 1237)]
    closed = Queries(home / "live.sqlite").tuples("SELECT symbol, gross, exit_reason FROM trades")
    assert closed == [("A", 2500, "clock"), ("B", 2500, "carried")]


def test_the_bars_the_lists_the_ledger_and_the_studies_open(home):
    (day,) = read_days([home / "bars"], Rules())
    assert (day.symbols, day.columns["close"][-1, 0]) == (("A", "B"), 101)
    assert Universe(home, ["NIFTY 50"]).listing_for(WEDNESDAY).indices == {"NIFTY50": {"A", "B"}}
    assert read_trials(home).numbered == {1: Trial(("0123456789ab",), "replay", "fade", 0.1, 20)}
    assert latest_results(home)[0].tables[0].rows == [["clock", -1.5]]


def test_a_newer_recording_is_refused(home):
    with closing(sqlite3.connect(home / "live.sqlite")) as connection:
        connection.execute("UPDATE live_snapshots SET format = 99")
        with pytest.raises(InputError, match="Upgrade costwall"):
            Recording(connection).snapshot(newest=True)
