import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from costwall.core.errors import InputError
from costwall.evaluation.ledger import LEDGER_NAME, Trial, read_trials, record_trials
from support.days import Day, write_csv

# Format 1, which every later release must open.
FIRST_FORMAT = """
    PRAGMA application_id = 1668772978; PRAGMA user_version = 1;
    CREATE TABLE trials (number INTEGER PRIMARY KEY, version TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL, name TEXT NOT NULL, daily_sharpe REAL, days INTEGER,
        status TEXT NOT NULL) STRICT;
    INSERT INTO trials VALUES (1, 'c37cfcb77aff', 'replay', 'fade', -0.5, 135, '');"""


def write_ledger(home, script):
    with closing(sqlite3.connect(home / LEDGER_NAME)) as ledger:
        ledger.executescript(script)


def test_a_version_counts_once_and_keeps_its_longest_result(tmp_path):
    assert read_trials(tmp_path) == []
    assert record_trials(tmp_path, [Trial("a", "train", "x"), Trial("b", "sweep", "y")]) == [1, 2]
    again = [Trial("a", "replay", "z", 0.1, 50, "rejected"), Trial("a", "replay", "z", 9.0, 2)]
    assert record_trials(tmp_path, [*again, Trial("c", "replay", "z")]) == [1, 1, 3]
    assert read_trials(tmp_path)[0] == Trial("a", "train", "x", 0.1, 50, "rejected")


def test_processes_that_write_at_once_lose_no_trial(tmp_path):
    script = """if True:
        import pathlib, sys
        from costwall.evaluation.ledger import Trial, record_trials
        for n in range(20):
            both = [Trial(f"{sys.argv[1]}-{n}", "sweep", ""), Trial(f"shared-{n}", "sweep", "")]
            record_trials(pathlib.Path(), both)"""
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(read_trials(tmp_path)) == 5 * 20


def test_replays_into_any_journal_share_one_ledger(tmp_path, costwall):
    bars = write_csv([Day({"A": 100, "B": 200})], tmp_path / "bars.csv")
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
    assert record_trials(tmp_path, [Trial("new", "replay", "")]) == [2]
    assert read_trials(tmp_path)[0].daily_sharpe == -0.5


@pytest.mark.parametrize(
    ("script", "message"),
    [(FIRST_FORMAT + "PRAGMA user_version = 2", "newer"), ("CREATE TABLE t (x)", "not a ledger")],
)
def test_another_format_is_refused(tmp_path, script, message):
    write_ledger(tmp_path, script)
    with pytest.raises(InputError, match=message):
        record_trials(tmp_path, [Trial("new", "replay", "")])


def test_a_corrupt_ledger_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / LEDGER_NAME).write_text("not a database " * 20)
    with pytest.raises(InputError, match="Restore it"):
        read_trials(tmp_path)
