"""What the first release stored opens, whole, in every later one. Never make the fixture anew.

It is a `home` from a rehearsal on made-up bars, stopped at 10:00 on its second day.
"""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from costwall.core.engine import Engine
from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.daemon.live.recording import Recording
from costwall.evaluation.ledger import Trial, read_trials
from costwall.journal.writer import open_journal
from costwall.replay.source import read_days
from costwall.replay.universe.store import Universe
from costwall.research.results import latest_results
from support.days import WEDNESDAY
from support.journals import Queries


@pytest.fixture
def home(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        archive.extractall(tmp_path / "home")
    return tmp_path / "home"


def test_the_journal_opens_and_its_recording_rebuilds_the_open_positions(home):
    with open_journal(home / "live.sqlite") as journal:
        recording = Recording(journal.db.conn)
        for newest in (False, True):
            snapshot = recording.snapshot(newest=newest)
            engine = Engine(snapshot.carried)
            for event in recording.inputs(snapshot.after_input):
                engine.step(event)
            trades = engine.carried.accounts["fade"].trades
            assert [(each.plan.symbol, each.held) for each in trades] == [("A", 2475), ("B", 1237)]
    closed = Queries(home / "live.sqlite").tuples("SELECT symbol, gross, exit_reason FROM trades")
    assert closed == [("A", 2500, "clock"), ("B", 2500, "carried")]


def test_the_bars_the_lists_the_ledger_and_the_studies_open(home):
    (day,) = read_days([home / "bars"], Rules())
    assert (day.symbols, day.columns["close"][-1, 0]) == (("A", "B"), 101)
    assert Universe(home, ["NIFTY 50"]).listing_for(WEDNESDAY).indices == {"NIFTY50": {"A", "B"}}
    assert read_trials(home) == [Trial("0123456789ab", "replay", "fade", 0.1, 20)]
    assert latest_results(home)[0].tables[0].rows == [["clock", -1.5]]


def test_a_newer_recording_is_refused(home):
    with closing(sqlite3.connect(home / "live.sqlite")) as connection:
        connection.execute("UPDATE live_snapshots SET format = 99")
        with pytest.raises(InputError, match="Upgrade costwall"):
            Recording(connection).snapshot(newest=True)
