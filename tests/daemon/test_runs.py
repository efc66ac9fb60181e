import sqlite3
from contextlib import closing

import pytest

from costwall.core.errors import InputError
from costwall.journal import reader, writer
from costwall.journal.reader import read_journal
from support.days import Day, write_csv
from support.journals import strategy_file

CLOSURE = '[[days]]\ndate = 2024-02-01\nhours = "closed"'


def test_only_a_changed_replay_is_a_new_run_and_views_show_the_last_replayed(replayed, tmp_path):
    def runs_after(day=None, **settings):
        journal = replayed([day or Day({"A": 100})], journal="one.sqlite", **settings)
        return len(journal("runs"))

    assert [runs_after(), runs_after(), runs_after(top=8)] == [1, 1, 1]
    assert runs_after(Day({"A": 100}).set("A", "15:00", "15:01", volume=5)) == 2
    assert runs_after(rules=CLOSURE) == 3
    assert runs_after(strategy=strategy_file(tmp_path, "return past.tick")) == 4
    assert [runs_after(notional=1000), runs_after()] == [5, 5]
    journal = replayed([Day({"A": 100})], journal="one.sqlite")
    assert (journal.one("trades")["quantity"], len(journal("all_trades"))) == (2500, 5)


def test_after_replays_a_b_a_every_command_shows_a_and_says_so(tmp_path, costwall):
    bars = write_csv([Day({"A": 100}, seconds=300)], tmp_path / "bars.csv")
    for book in ("alpha", "beta", "alpha"):
        books = f'[books.{book}]\nstrategy = "fade"\n[books.rival]\nstrategy = "random"'
        (tmp_path / "config.toml").write_text(books)
        replay = costwall("replay", bars)
    assert "run 1" in replay.stdout
    for command in (
        *(["verdict"], ["metrics"], ["compare"], ["journal", "trades"], ["journal", "summary"]),
        *(["journal", "why", "A", "2024-01-02"], ["journal", "sql", "SELECT * FROM verdict"]),
        ["report", "--out", "report.html"],
    ):
        done = costwall(*command)
        shown = (tmp_path / "report.html").read_text() if "report" in command else done.stdout
        assert "alpha" in shown and "beta" not in shown and "run 1 of 2" in done.stderr


@pytest.mark.parametrize("forecast", ["[N]", "Forecast([1], {'stop_bps': [N]})"])
def test_a_strategy_that_changes_through_a_file_it_reads_is_a_new_run(replayed, tmp_path, forecast):
    own = strategy_file(tmp_path, "return " + forecast.replace("N", "float(open('n').read())"))
    for number in "12":
        (tmp_path / "n").write_text(number)
        journal = replayed([Day({"A": 100})], journal="one.sqlite", strategy=own)
    assert len(journal("runs")) == 2


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        ("PRAGMA user_version = 99", "Upgrade costwall"),
        ("PRAGMA application_id = 7", "another program"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_and_left_alone(replayed, spoil, message):
    path = replayed([Day({"A": 100})], journal="one.sqlite").path
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(spoil)
    before = path.read_bytes()
    for opening in (read_journal, writer.open_journal):
        with pytest.raises(InputError, match=message), opening(path):
            pass
    assert path.read_bytes() == before


def test_a_query_that_never_ends_is_stopped(replayed, monkeypatch):
    monkeypatch.setattr(reader, "QUERY_SECONDS", 0.1)
    endless = "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
    with read_journal(replayed([Day({"A": 100})]).path) as journal:
        with pytest.raises(InputError, match="ran for over"), journal.users_query(endless):
            pass
        with (
            pytest.raises(InputError, match="too big"),
            journal.users_query("SELECT zeroblob(9e8)"),
        ):
            pass
