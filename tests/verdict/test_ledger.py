import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from costwall.core.errors import InputError
from costwall.evaluation.ledger import read_trials, record_trials
from costwall.evaluation.series import DAY, DailySeries
from costwall.evaluation.trials import Trial
from costwall.journal.format import LEDGER_NAME
from costwall.replay.reading.options import ReadOptions
from costwall.replay.replaying import replay_files
from support.daily_bars import daily_bars, random_walk, trading_days
from support.days import TUESDAY, Day, write_csv
from support.journals import Queries, load_test_books, strategy_file

# Format 1, which every later release must open.
FIRST_FORMAT = """
    PRAGMA application_id = 1668772978; PRAGMA user_version = 1;
    CREATE TABLE trials (number INTEGER PRIMARY KEY, version TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL, name TEXT NOT NULL, daily_sharpe REAL, days INTEGER,
        status TEXT NOT NULL) STRICT;
    INSERT INTO trials VALUES (1, 'c37cfcb77aff', 'replay', 'fade', -0.5, 135, '');
    INSERT INTO trials VALUES (2, '0f6d02b1c9aa', 'replay', 'idle', NULL, 0, '');"""


def write_ledger(home, script):
    with closing(sqlite3.connect(home / LEDGER_NAME)) as ledger:
        ledger.executescript(script)


def trial(version, sharpe=None, days=9, status=""):
    return Trial((version,), "train", "x", sharpe, days, status)


def test_a_model_counts_once_and_keeps_its_longest_result(tmp_path):
    assert read_trials(tmp_path).count == 0
    assert record_trials(tmp_path, [trial("a"), trial("b")]) == [1, 2]
    again = [trial("a", 0.1, 50, "rejected"), trial("a", 9.0, 2)]
    assert record_trials(tmp_path, [*again, trial("idle", days=0), trial("c")]) == [1, 1, 0, 3]
    assert read_trials(tmp_path).numbered[1] == trial("a", 0.1, 50, "rejected")


def test_a_trial_with_no_series_is_known_by_its_results_under_a_new_version(tmp_path):
    assert record_trials(tmp_path, [trial("old", 0.123)]) == [1]
    reruns = [trial("new", 0.123), trial("other", 0.124), trial("longer", 0.123, days=10)]
    assert record_trials(tmp_path, reruns) == record_trials(tmp_path, reruns) == [1, 2, 3]


def test_a_trial_is_whatever_traded_differently(tmp_path):
    dates = trading_days(TUESDAY, 4)
    days = [
        Day({"A": 100, "B": 50}, day, 300).price("A", "10:00", 99 - day.day / 10) for day in dates
    ]
    bars, home = write_csv(days, tmp_path / "bars.csv"), tmp_path / "home"
    own = "return Forecast(*eval(open('calls').read().replace('DAY', str(past.time.day))))"
    own = strategy_file(tmp_path, own)

    def trials_after(calls="[2, 1],", first=None, last=None, **book):
        (tmp_path / "calls").write_text(calls)
        loaded, journal = load_test_books(tmp_path, strategy=own, top=1, **book), home / "j.sqlite"
        replay_files([bars], ReadOptions(), loaded, journal, home, first, last, lambda _: None)
        assert Queries(journal).verdict().trials == read_trials(home).count
        return read_trials(home).count

    assert trials_after(last=dates[1]) == trials_after() == trials_after(last=dates[2]) == 1
    assert read_trials(home).numbered[1].series.dates == list(map(str, dates))
    assert trials_after("[3, 1],") == trials_after(max_drawdown=1e6) == 1  # the same trades
    assert trials_after(sit_out=True) == 1  # no trade at all
    assert trials_after("[1, 2],") == 2
    assert trials_after("[2, 1], {'stop_bps': [50, 50]}", fills="ideal") == 3
    assert trials_after("[2, 1], {'target_bps': [1, 1], 'weight': [2, 0]}") == 4
    assert trials_after(first=dates[1]) == 5
    assert trials_after("[1],", symbols=["B"], notional=1e5) == 6
    assert trials_after(worst_day_bps=200) == 7
    # Sitting out the last day is not the start of a book that traded it.
    assert trials_after("[2, 1], {'weight': [DAY < 5, 0]}") == 8


def test_the_same_trades_against_another_benchmark_are_another_trial(replayed, tmp_path):
    walks = {name: random_walk(9, 100, seed) for seed, name in enumerate("ABC")}
    days, first = (
        daily_bars(trading_days(TUESDAY, 9), **walks),
        strategy_file(tmp_path, "return [1, 0]"),
    )
    for other in "BC":
        book = {"strategy": first, "top": 1, "hold_days": 1, "symbols": ["A", other]}
        journal = replayed(days, journal="one.sqlite", **book)
    assert len(set(journal.tuples("SELECT sum(marked) FROM all_days GROUP BY run"))) == 1
    assert journal.verdict().trials == 2


def test_a_shorter_run_does_not_take_the_place_of_a_trial_of_the_first_format(tmp_path):
    write_ledger(tmp_path, FIRST_FORMAT)
    days = np.ones(135, DAY)
    days["date"] = np.datetime64("2024-01-01") + np.arange(135, dtype="m8[D]")
    runs = (DailySeries(each, "2024-05-14") for each in (days[100:], days))
    assert record_trials(tmp_path, [Trial.of("c37cfcb77aff", "", "", run) for run in runs]) == [
        3,
        1,
    ]


def test_processes_that_write_at_once_lose_no_trial(tmp_path):
    script = """if True:
        import pathlib, sys
        from costwall.evaluation.ledger import record_trials
        from costwall.evaluation.trials import Trial
        for n in range(20):
            both = [Trial((f"{name}-{n}",), "sweep", "", days=1) for name in (sys.argv[1], "all")]
            record_trials(pathlib.Path(), both)"""
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert read_trials(tmp_path).count == 5 * 20


def test_replays_into_any_journal_share_one_ledger(tmp_path, costwall):
    bars = write_csv([Day({"A": 100, "B": 300})], tmp_path / "bars.csv")
    for journal, top in (("one", 1), ("two", 1), ("two", 2)):
        (tmp_path / "config.toml").write_text(f'[books.{journal}]\nstrategy = "fade"\ntop = {top}')
        costwall("replay", bars, "--journal", journal)
    rows = json.loads(costwall("trials", "--format", "json").stdout)
    assert [(row["trial"], row["name"], row["days"]) for row in rows] == [
        (1, "one", 1),
        (2, "two", 1),
    ]
    assert "luckiest of 2 trials" in costwall("verdict", "--journal", "one").stdout


def test_the_first_format_opens(tmp_path):
    write_ledger(tmp_path, FIRST_FORMAT)
    before = read_trials(tmp_path).numbered
    assert record_trials(tmp_path, [trial("new")]) == [3]
    assert read_trials(tmp_path).numbered == before | {3: trial("new")}
    assert before[1].daily_sharpe == -0.5 and read_trials(tmp_path).count == 2
    assert len(Queries(tmp_path / "trials.sqlite.format-1.bak")("trials")) == 2


@pytest.mark.parametrize(
    ("script", "message"),
    [(FIRST_FORMAT + "PRAGMA user_version = 3", "newer"), ("CREATE TABLE t (x)", "not a ledger")],
)
def test_another_format_is_refused(tmp_path, script, message):
    write_ledger(tmp_path, script)
    with pytest.raises(InputError, match=message):
        record_trials(tmp_path, [trial("new")])


def test_a_corrupt_ledger_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / LEDGER_NAME).write_text("not a database " * 20)
    with pytest.raises(InputError, match="Restore it"):
        read_trials(tmp_path)
