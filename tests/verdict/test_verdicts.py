import json
import re
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

from costwall.core.errors import InputError
from costwall.evaluation.compare import compare_books
from costwall.evaluation.finding import Finding
from costwall.evaluation.ledger import record_trials
from costwall.evaluation.metrics import book_metrics
from costwall.evaluation.series import DAY, DailySeries
from costwall.evaluation.trials import Trial
from costwall.evaluation.verdict import verdicts
from costwall.evaluation.wording import next_step
from costwall.journal.book_record import book_record
from costwall.journal.reader import read_journal
from support.daily_bars import daily_bars, trading_days
from support.days import TUESDAY, Day
from support.nets import write_nets


def days(mean, count, seed=0):
    noise = np.random.default_rng(seed).standard_normal(count)
    return (mean + 30 * (noise - noise.mean())).tolist()


def read(path):
    with read_journal(path) as journal:
        return verdicts(journal, path.parent)


@pytest.fixture
def judge(tmp_path):
    def judge(nets, mode="replay", synthetic=False, **book):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.sqlite"
        return read(write_nets(path, {"book": nets}, {"book": book}, mode, synthetic))[0]

    return judge


def test_the_command_says_which_books_pay(tmp_path, costwall):
    nets = {"<b>M&M": days(20, 120), "=1+1": days(-20, 120), "flat": days(4, 120)}
    path = write_nets(tmp_path / "j.sqlite", nets | {"idle": [None] * 120})
    rows = json.loads(costwall("verdict", "--journal", path, "--format", "json").stdout)
    assert list(rows[0])[:6] == ["book", "days", "net_bps", "low_bps", "high_bps", "verdict"]
    assert [(row["book"], row["days"], row["verdict"]) for row in rows] == [
        ("<b>M&M", 120, "pays"),
        ("=1+1", 120, "loses"),
        ("flat", 120, "unproven"),
        ("idle", 0, "unproven"),
    ]
    assert 0 < rows[0]["low_bps"] < 20 < rows[0]["high_bps"]
    assert rows[0]["net_bps"] == approx(20, abs=0.001)
    assert rows[2]["more_days"] > 120 and rows[3]["net_bps"] is None
    table = costwall("verdict", "--journal", path).stdout
    assert "<b>M&M" in table and "no day loses more than 332 bps" in table
    assert "\n'=1+1," in costwall("verdict", "--journal", path, "--format", "csv").stdout


@pytest.mark.parametrize("sign", [1, -1])
def test_winning_on_small_days_and_losing_on_large_ones_is_judged_in_rupees(tmp_path, sign):
    nets, sizes = [sign * bps for bps in [40, 40, 40, 40, -30] * 60], [1, 1, 1, 1, 10] * 60
    (verdict,) = read(write_nets(tmp_path / "j.sqlite", {"book": nets}, sizes=sizes))
    assert (verdict.net, verdict.net_bps) == (sign * -840_000, approx(sign * -10))
    assert verdict.low_bps < verdict.net_bps < verdict.high_bps
    assert verdict.verdict == "unproven" and f"Rs {verdict.net:+,.0f}" in verdict.headline


@pytest.mark.parametrize(
    ("price", "advice"),
    [
        (99.9, "The forecast is short by 14.6 bps a day: before costs of 4.6 bps it made -10.0"),
        (100.03, "The costs are 1.6 bps a day too high.*Cut them by 34%"),
        (100.2, "If the edge is real, only the evidence is short.*It needs more days"),
    ],
)
def test_an_answer_that_is_not_pays_says_what_is_short(replayed, price, advice):
    day = Day({"A": 100}, seconds=300).price("A", "10:00", price)
    said = replayed([day], fills="ideal", notional=500_000).verdict().next_step
    assert re.match(advice, said) and "A live run escapes the count of trials" in said


@pytest.mark.parametrize(
    ("lead", "costs", "advice"),
    [
        (0.004, 0.013, "short by its costs, 0.01 bps a day: before them it did just as well"),
        (-0.6, 7.6, "before costs of 7.6 bps it made -0.60 bps a day over its benchmark"),
    ],
)
def test_only_a_book_that_matched_its_benchmark_is_told_so(lead, costs, advice):
    rows = np.ones(30, DAY)
    rows["size"], rows["risk"], rows["net"] = 10_000, 100, 5
    rows["costs"], rows["excess"] = costs, lead - costs
    assert advice in next_step(Finding.of(DailySeries(rows)), trials=1, is_live=True)


@pytest.mark.parametrize("product", ["futures", "delivery"])
def test_a_futures_book_is_told_what_its_prices_leave_out(replayed, product):
    prices = daily_bars(trading_days(TUESDAY, 3), A=100)
    journal = replayed(prices, strategy="hold", hold_days=1, product=product)
    assert ("ex-date" in str(journal.verdict().notes)) == (product == "futures")


def test_a_wait_is_not_projected_from_a_few_days(judge):
    early, later = judge(days(10, 19)), judge(days(10, 20))
    assert early.more_days is None and "too early to say" in early.headline
    assert later.more_days > 0 and re.search(r"It needs about \d+ days more", later.next_step)


def test_small_steady_gains_do_not_pay_before_a_loss_could_have_shown(judge):
    assert judge([5.0] * 150).verdict == "unproven"
    assert judge([5.0] * 150, worst_day_bps=50).verdict == "pays"


def test_a_day_past_the_assumed_worst_is_named_and_widens_it(judge):
    verdict = judge([5.0] * 40 + [-200.0, 5.0], worst_day_bps=50)
    assert (verdict.verdict, verdict.days_past_worst, verdict.worst_day_bps) == ("unproven", 1, 400)
    assert "2024-02-10 lost Rs 20,000 against a limit of Rs 5,000" in verdict.notes[1]


@pytest.mark.parametrize(
    ("run", "evidence", "proof"),
    [
        ({"mode": "live"}, "live", True),
        ({"mode": "live", "fills": "ideal"}, "live", False),
        ({"mode": "live", "synthetic": True}, "synthetic", False),
        ({"mode": "rehearsal"}, "replayed", False),
        ({"mode": "replay"}, "replayed", False),
    ],
)
def test_only_live_days_with_realistic_fills_are_forward_proof(judge, run, evidence, proof):
    verdict = judge([1.0], **run)
    assert (verdict.evidence, verdict.forward_proof) == (evidence, proof)


def test_past_trials_count_against_a_replay_and_not_against_live_days(judge, tmp_path):
    assert judge(days(15, 100)).verdict == "pays"
    record_trials(tmp_path, [Trial((str(number),), "sweep", "", days=9) for number in range(500)])
    replayed, live = judge(days(15, 100)), judge(days(15, 100), mode="live")
    assert (replayed.trials, replayed.verdict) == (501, "unproven")
    assert "tried alone, days like these would have been enough" in replayed.next_step
    assert (live.trials, live.verdict) == (1, "pays")


def test_an_edited_book_starts_its_record_afresh(tmp_path):
    path = write_nets(tmp_path / "j.sqlite", {"book": days(30, 100)}, mode="live")
    assert read(path)[0].verdict == "pays"
    edited = {"book": {"hypothesis": {"claim": "said after the fact"}}}
    (verdict,) = read(write_nets(path, {"book": days(30, 5)}, edited, first_day=100))
    assert (verdict.days, verdict.verdict, verdict.trials) == (5, "unproven", 2)
    assert "100 days of other versions" in " ".join(verdict.notes)


@pytest.mark.parametrize(
    ("terms", "grade"),
    [
        ({}, "confirmed"),
        ({"falsified_below_bps": 20}, "open"),
        ({"falsified_below_bps": 50}, "falsified"),
        ({"falsified_after_days": 10}, "falsified"),
        ({"falsified_after_days": 100}, "confirmed"),
    ],
)
def test_a_hypothesis_is_graded_on_its_own_terms(judge, terms, grade):
    verdict = judge(days(20, 120), hypothesis={"claim": "It reverts"} | terms)
    assert (verdict.hypothesis, verdict.hypothesis_grade) == ("It reverts", grade)


def test_later_trials_can_reopen_a_hypothesis_but_not_falsify_it(judge, tmp_path):
    claim = {"claim": "It reverts", "falsified_after_days": 70}
    assert judge(days(20, 200), hypothesis=claim).hypothesis_grade == "confirmed"
    record_trials(tmp_path, [Trial((str(number),), "sweep", "", days=9) for number in range(500)])
    verdict = judge(days(20, 200), hypothesis=claim)
    assert (verdict.verdict, verdict.hypothesis_grade) == ("pays", "open")


def test_no_stated_limit_lets_a_few_days_pay(judge):
    assert judge([300.0] * 4, worst_day_bps=1).verdict == "unproven"


def test_an_edited_daily_book_leaves_the_day_of_its_first_decision_to_the_old_version(replayed):
    prices = daily_bars(trading_days(TUESDAY, 5), A=[100, 100, 110, 111, 112])
    journal = replayed(prices, strategy="hold", hold_days=1, notional=1e5)
    with journal.writer() as connection:
        connection.execute("INSERT INTO log_books SELECT run, book, 'new', settings FROM log_books")
        connection.execute("UPDATE log_book_days SET version = 'new' WHERE date >= '2024-01-04'")
    assert (journal.verdict().days, journal.verdict().net) == (2, 2000)


def test_an_edited_daily_book_is_measured_on_its_own_decisions_and_trades(replayed):
    """It buys A, B, C and D in turn, and is edited before it picks C."""
    sessions = {
        name: [(100, 100 + (day == turn)) for day in range(6)] for turn, name in enumerate("ABCDEF")
    }
    prices = daily_bars(trading_days(TUESDAY, 6), **sessions)
    journal = replayed(prices, strategy="momentum", hold_days=1, top=1)
    with journal.writer() as connection:
        connection.execute("INSERT INTO log_books SELECT run, book, 'new', settings FROM log_books")
        connection.execute("UPDATE log_book_days SET version = 'new' WHERE date >= '2024-01-04'")
    with read_journal(journal.path) as reader:
        metrics = book_metrics(reader, book_record(reader, "fade"), journal.verdict())
    assert sorted(cut.label for cut in metrics.by_name) == ["C", "D"]
    assert (metrics.hit_rate.count, metrics.tails[0].days) == (2, 2)
    assert metrics.net_of_open_positions is None


def test_the_verdict_of_a_short_record_reads_no_forecast_order_or_fill(tmp_path):
    tables = set()

    def note(action, table, *_):
        if action == sqlite3.SQLITE_READ:
            tables.add(table)
        return sqlite3.SQLITE_OK

    with read_journal(write_nets(tmp_path / "j.sqlite", {"book": [1.0]})) as journal:
        journal.connection.set_authorizer(note)
        verdicts(journal, tmp_path)
    assert {table for table in tables if table.startswith("log_")} == {
        "log_runs",
        "log_books",
        "log_book_days",
        "log_market_days",
        "log_trades",
    }


def test_the_verdict_imports_nothing_heavy():
    script = "import sys, costwall.evaluation.verdict; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy", "pandas", "pydantic", "pyarrow"} & set(loaded)


def compare(tmp_path, nets, *books):
    with read_journal(write_nets(tmp_path / "j.sqlite", nets)) as journal:
        return compare_books(journal, books)


def test_compare_says_when_none_can_be_told_apart(tmp_path):
    comparison = compare(tmp_path, {"a": days(1, 60, 1), "b": days(0, 60, 2), "c": days(2, 60, 3)})
    assert "none of the books can be told apart" in comparison.conclusion
    assert sum(book.chance_best for book in comparison.standings) == approx(1)


def test_compare_ranks_by_money_and_not_by_winning_days(tmp_path, costwall):
    nets = {"often": [2.0, 2, 2, 2, -50] * 20, "idle": [None] * 100, "rich": days(15, 100)}
    path = write_nets(tmp_path / "j.sqlite", nets)
    rich, idle, often = json.loads(
        costwall("compare", "--journal", path, "--format", "json").stdout
    )
    assert [book["in_set"] for book in (rich, idle, often)] == [True, False, False]
    assert (rich["book"], idle["net_bps"]) == ("rich", 0)
    assert rich["chance_best"] > 0.99 and often["chance_wins_most"] > rich["chance_wins_most"]
    assert idle["chance_wins_most"] == 0


@pytest.mark.parametrize("nets", [[100.0] * 5, [None] * 5])
def test_a_few_days_tell_no_books_apart(tmp_path, nets):
    comparison = compare(tmp_path, {"a": nets, "b": [None] * 5})
    assert all(book.in_set and book.chance_best is None for book in comparison.standings)


@pytest.mark.parametrize(
    ("books", "message"),
    [(("fade",), "no rival"), (("fade", "fdae2"), "Did you mean")],
)
def test_compare_refuses_what_it_cannot_compare(tmp_path, books, message):
    with pytest.raises(InputError, match=message):
        compare(tmp_path, {"fade": days(0, 5), "fade2": days(9, 5)}, *books)
