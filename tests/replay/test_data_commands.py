"""`costwall data`, and the checks behind `data check`."""

import json
from datetime import date

import pytest

from costwall.core.market.listing import Action
from costwall.replay.checking import Check
from costwall.replay.source import read_daily
from support.price_files import HEADER, RULES, assert_same_days, bars, days, write_csv

SPLIT = {"INFY": [Action(date(2024, 1, 16), "split", 1, 2)]}


def scaled(rows, factor):
    return [(*row[:2], *(price * factor for price in row[2:6]), row[6]) for row in rows]


def whole_day(symbols=("INFY",), day="2024-01-15"):
    return bars(symbols, day, count=75, seconds=300)


def findings(tmp_path, rows, actions=None, **options):
    check = Check(300, RULES, actions or {})
    for day in days(write_csv(tmp_path / "bars.csv", rows), **options):
        check.add(day)
    return [row[1:] for row in check.findings() if row.severity]


def test_complete_data_has_nothing_to_report(tmp_path):
    assert findings(tmp_path, whole_day(day="2024-01-25") + whole_day(day="2024-01-29")) == []


def test_gaps_are_found_for_the_market_and_for_one_name(tmp_path):
    both = ("INFY", "TCS")
    rows = whole_day(both) + whole_day(day="2024-01-16") + whole_day(both, "2024-01-19")
    rows = [row for row in rows if (row[1].day, row[1].hour) != (15, 11)]
    assert findings(tmp_path, rows) == [
        ("coverage", "INFY", "2024-01-15", "2024-01-19", 94.66, ""),
        ("coverage", "TCS", "2024-01-15", "2024-01-19", 61.33, ""),
        ("missing_minutes", "", "2024-01-15T11:00:00+05:30", "2024-01-15T11:55:00+05:30", 60, ""),
        ("missing_days", "", "2024-01-17", "2024-01-18", 2, ""),
        ("missing_days", "TCS", "2024-01-16", "2024-01-16", 1, ""),
    ]


def test_a_spike_inside_a_bar_is_a_jump(tmp_path):
    rows = whole_day()
    rows[9] = (*rows[9][:3], rows[8][5] * 1.5, *rows[9][4:])
    assert findings(tmp_path, rows) == [
        ("jump", "INFY", "2024-01-15T09:55:00+05:30", "2024-01-15T10:00:00+05:30", 50, "")
    ]


@pytest.mark.parametrize(
    ("factor", "actions", "adjusted", "expected"),
    [
        (0.5, None, None, [("jump", "")]),
        (0.5, SPLIT, None, [("jump", "explained by the split on 2024-01-16")]),
        (0.5, SPLIT, True, [("jump", "split on 2024-01-16, in prices marked as adjusted")]),
        (0.1, SPLIT, None, [("jump", "does not fit the split on 2024-01-16")]),
        (
            1,
            SPLIT,
            None,
            [("no_jump", "no sign of the split on 2024-01-16: are these --adjusted?")],
        ),
        (1, SPLIT, True, []),
    ],
)
def test_an_overnight_move_is_set_against_known_actions(
    tmp_path, factor, actions, adjusted, expected
):
    rows = whole_day() + scaled(whole_day(day="2024-01-16"), factor)
    found = findings(tmp_path, rows, actions, adjusted=adjusted)
    assert [(row[0], row[-1]) for row in found] == expected


def test_another_markets_days_are_no_gap_even_beyond_the_calendar(tmp_path):
    days_of = {"A": (14, 16), "B": (14, 16), "GSPC": (14, 15, 16)}
    rows = [(s, f"2001-08-{day}", 2, 2, 2, 2, 5) for s, held in days_of.items() for day in held]
    check = Check(86400, RULES, {})
    for day in read_daily([write_csv(tmp_path / "daily.csv", rows)], RULES):
        check.add(day)
    assert [(row.finding, row.value) for row in check.findings()] == [("coverage", 100)] * 3


def test_import_then_list_check_and_replay_with_no_path(tmp_path, costwall):
    assert "costwall data import" in costwall("replay", code=2).stderr
    rows = whole_day(("INFY", "TCS")) + scaled(whole_day(("INFY",), "2024-01-16"), 0.5)
    path = write_csv(tmp_path / "bars.csv", rows + rows[:1])
    said = costwall("data", "import", path, "--unadjusted").stdout
    assert "225 new, 1 repeated, 0 conflicting" in said
    (held,) = json.loads(costwall("data", "list", "--format", "json").stdout)
    assert (
        held.items()
        >= {"bar_seconds": 300, "days": 2, "names": 2, "bars": 225, "prices": "raw"}.items()
    )
    assert "Jumps: 1" in costwall("data", "check").stdout
    assert "2 trades on 1 day" in costwall("replay", "--to", "2024-01-15").stdout


def test_an_export_reads_back_as_the_store_does(tmp_path, costwall):
    quoted = [(*row, row[5] - 0.05, row[5] + 0.05) for row in bars(("M&M",), "2024-01-16")]
    files = (
        write_csv(tmp_path / "plain.csv", bars(("INFY", "M&M"))),
        write_csv(tmp_path / "quoted.csv", quoted, (*HEADER, "bid", "ask")),
    )
    costwall("data", "import", *files, "--as-of", "2024-03-01")
    for name in ("out.csv", "out.parquet"):
        costwall("data", "export", name)
        exported = days(tmp_path / name)
        assert_same_days(exported, days(*files))
        assert exported[1].adjusted_through == {"M&M": date(2024, 3, 1)}
    before = (tmp_path / "out.csv").read_bytes()
    assert "--force" in costwall("data", "export", "out.csv", code=2).stderr
    refused = costwall(
        "data", "export", "out.csv", "--force", "--symbol=infy", "--symbol=x", code=2
    )
    assert "no such bars of X." in refused.stderr
    assert (tmp_path / "out.csv").read_bytes() == before


@pytest.mark.parametrize("command", [("data", "import"), ("replay",)])
def test_the_reading_is_shown_once_for_files_that_are_alike(tmp_path, costwall, command):
    header = ("Zeit", *HEADER[2:5], "Last\x1b[2J", "volume", "oi")
    for symbol in ("INFY", "TCS"):
        rows = [(f"{row[1]:%F %T}", *row[2:], 0) for row in whole_day([symbol])]
        write_csv(tmp_path / f"in/{symbol}.csv", rows, header)
    said = costwall(*command, "in", "--column", "time=zeit", "--column", "Close=5").stdout
    assert said.splitlines()[:2] == [
        "in/INFY.csv (INFY) and 1 more: 300-second bars stamped at their start, in India's time. "
        "Symbol from the file's name.",
        r"  Columns: time='Zeit', open, high, low, close='Last\x1b[2J', volume. Ignored: 'oi'.",
    ]
