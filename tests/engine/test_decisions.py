from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.core.trading.grading import rank_correlation
from costwall.core.trading.ranking import rank
from costwall.core.trading.settings import BookSettings
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support import ROOT
from support.days import WEDNESDAY, Day
from support.journals import strategy_file

FORECAST = "SELECT book, date, symbol, score, rank, wall_bps, action FROM forecasts"


def fallers(**last_closes):
    day = Day(dict.fromkeys(last_closes, 100))
    for symbol, price in last_closes.items():
        day.price(symbol, "09:30", price)
    return day


def test_the_strongest_signals_win_and_ties_go_by_symbol(replayed):
    journal = replayed([fallers(E=97, D=98, C=98, B=99, A=101)], top=2)
    rows = journal.tuples("SELECT symbol, round(score), action FROM forecasts ORDER BY rank")
    assert rows == [
        ("E", 300, "ordered"),
        ("C", 200, "ordered"),
        ("D", 200, "outranked"),
        ("B", 100, "outranked"),
        ("A", -100, "outranked"),
    ]


def test_the_order_in_which_names_arrive_changes_nothing(replayed):
    day = fallers(E=97, D=98, C=98, B=99, A=101)
    usual = replayed([day], top=2)
    day.symbols = day.symbols[::-1]
    day.columns = {name: values[:, ::-1] for name, values in day.columns.items()}
    reversed_ = replayed([day], top=2)
    assert (reversed_("forecasts"), reversed_("trades")) == (usual("forecasts"), usual("trades"))


def test_books_take_their_own_sides(replayed):
    books = {
        "short": {"side": "short", "top": 1},
        "both": {"side": "both", "top": 1},
        "momentum": {"strategy": "momentum", "top": 1},
    }
    trades = replayed([fallers(A=97, B=100, C=103)], books=books)
    assert trades.tuples("SELECT book, symbol, side FROM trades") == [
        ("both", "A", "long"),
        ("both", "C", "short"),
        ("momentum", "C", "long"),
        ("short", "C", "short"),
    ]


@given(
    st.lists(st.sampled_from([-1.0, 0.0, 2.0, np.nan]), min_size=1, max_size=9), st.integers(1, 6)
)
def test_a_two_sided_book_is_balanced_and_never_picks_a_missing_score(scores, top):
    scores = np.array(scores)
    order, picks = rank(scores, scores * 0, BookSettings(strategy="fade", side="both", top=top))
    assert len(picks) == min(2 * top, np.isfinite(scores).sum())
    assert sum(picks.values()) in (0, 1)
    assert np.isfinite(scores[order]).all() and set(picks) <= set(order)


def test_ic_is_spearmans_correlation():
    from scipy.stats import spearmanr

    first, second = np.random.default_rng(1).integers(0, 6, (2, 50)).astype(float)
    assert rank_correlation(first, second) == pytest.approx(spearmanr(first, second).statistic)
    assert rank_correlation(first, np.ones(50)) is None


def test_ranking_by_net_prefers_the_cheaper_name(replayed):
    day = fallers(CHEAP=99, DEAR=98.9).set("DEAR", "09:15", bid=98.5, ask=99.3)
    books = {"net": {"top": 1, "rank_by": "net"}, "score": {"top": 1}}
    picks = replayed([day], books=books).tuples("SELECT book, symbol FROM trades")
    assert picks == [("net", "CHEAP"), ("score", "DEAR")]


def test_a_book_can_sit_out_what_does_not_clear_the_wall(replayed):
    journal = replayed([fallers(A=97, B=99.5)], sit_out=True, bps_per_score=0.1)
    assert journal.tuples("SELECT symbol FROM trades") == [("A",)]
    assert journal.tuples("SELECT symbol, reason FROM skipped") == [("B", "below_wall")]


def test_a_pick_too_dear_for_one_share_is_journaled_and_not_replaced(replayed):
    journal = replayed([Day({"DEAR": 9000, "NEXT": 100})], top=1, notional=5000)
    assert journal("orders") == []
    assert journal.tuples("SELECT symbol, reason FROM skipped") == [("DEAR", "no_quantity")]


def test_a_name_must_trade_in_the_first_minute_and_the_last(replayed):
    day = Day(dict.fromkeys(["HALF", "INDEX", "LATE", "QUIET"], 100), seconds=30)
    day.drop("HALF", "09:15", "09:15:30").drop("HALF", "09:44:30", "09:45")
    day.set("INDEX", "09:15", volume=0).drop("LATE", "09:15", "09:16").drop(
        "QUIET", "09:44", "09:45"
    )
    journal = replayed([day])
    assert journal.tuples("SELECT symbol FROM forecasts") == [("HALF",)]
    assert {row["reason"] for row in journal("skipped")} == {"incomplete"}
    assert len(journal("skipped")) == 3


def test_every_ranked_name_gets_its_outcome(replayed):
    day = fallers(A=98, B=100).price("B", "09:45", 101).price("B", "10:15", 102.01)
    moves = replayed([day], top=1).tuples("SELECT symbol, move_bps FROM forecasts")
    assert moves == [("A", 0), ("B", pytest.approx(100))]


@pytest.mark.parametrize(
    ("day", "exit_at"), [(date(2024, 3, 2), "10:15"), (date(2024, 1, 2), "15:30")]
)
def test_no_entry_is_made_unless_trading_covers_the_hold(replayed, day, exit_at):
    journal = replayed([Day({"A": 100}, day)], exit_at=exit_at)
    assert (journal.one("days")["status"], journal("orders")) == ("no_session", [])


def test_a_closed_day_is_not_traded_and_a_special_saturday_is(replayed):
    days = [Day({"A": 100}, date(2024, 1, number)) for number in (19, 20, 22, 23)]
    closure = '[[days]]\ndate = 2024-01-23\nhours = "closed"'
    journal = replayed(days, rules=closure)
    assert [row["date"] for row in journal("trades")] == ["2024-01-19", "2024-01-20"]
    assert journal.one("SELECT sum(rows) AS n FROM set_aside")["n"] == 2 * 375


def test_jobs_in_a_hole_fire_in_order_at_their_own_times(replayed):
    day = Day({"A": 100}).drop("A", "11:00", "11:30").price("A", "11:30", 101)
    books = {"z": {"exit_at": "11:10"}, "a": {"exit_at": "11:11"}}
    journal = replayed([day], books=books)
    exits = "SELECT book, substr(time, 12, 5) FROM {} WHERE side = 'sell' ORDER BY time, book"
    assert journal.tuples(exits.format("orders")) == [("z", "11:10"), ("a", "11:11")]
    assert journal.tuples(exits.format("fills")) == [("a", "11:30"), ("z", "11:30")]


def test_a_decision_inside_a_bar_neither_sees_it_nor_fills_in_it(replayed):
    day = Day({"A": 100}, seconds=300).bar("A", "09:45", 100, 100, 90, 90)
    journal = replayed([day], decide_at="09:47")
    assert (journal.one("forecasts")["score"], journal.one("trades")["entry_ref"]) == (0, 90)


@pytest.mark.parametrize("future", ["other", "none"])
def test_the_future_cannot_change_a_decision(replayed, future):
    settings = SynthSettings(days=3, names=12, quotes=True, reversal=0.1)
    books = {
        "fade": {"rank_by": "net"},
        "own": {"strategy": f"{ROOT}/examples/below_vwap.py:BelowVwap"},
        "random": {"strategy": "random"},
    }
    days = list(synthetic_days(settings, Rules()))
    before = replayed(days, books=books)
    for values in days[-1].columns.values():
        values[30:] = values[30:, ::-1] * 1.5 if future == "other" else np.nan
    after = replayed(days, books=books)
    entries = "SELECT order_id, side, quantity, time FROM orders WHERE reason = 'entry'"
    assert (after(FORECAST), after(entries)) == (before(FORECAST), before(entries))
    assert after("trades") != before("trades")


def test_the_start_date_does_not_change_a_day(replayed, tmp_path):
    days = list(synthetic_days(SynthSettings(days=60, names=6, bar_seconds=300), Rules()))
    body = "return past.daily['close'][0] / past.last_close"
    books = {
        "own": {"strategy": strategy_file(tmp_path, body, lookback_days=30)},
        "random": {"strategy": "random", "rank_by": "net"},
    }
    whole, alone = replayed(days, books=books), replayed(days, books=books, first=days[-1].day)
    for query in (FORECAST, "SELECT * FROM trades"):
        assert alone(query) == whole(f"{query} WHERE date = ?", str(days[-1].day)) != []


def test_a_name_with_too_little_history_is_skipped(replayed, tmp_path):
    own = strategy_file(tmp_path, "return past.daily['close'][-1]", lookback_days=1)
    days = [Day({"OLD": 100}), Day({"NEW": 100, "OLD": 101}, WEDNESDAY)]
    journal = replayed(days, first=WEDNESDAY, strategy=own)
    assert journal.tuples("SELECT symbol, score FROM forecasts") == [("OLD", 100)]
    assert journal.tuples("SELECT symbol, reason FROM skipped") == [("NEW", "short_history")]


def test_random_picks_follow_their_seed(replayed):
    books = {
        name: {"strategy": "random", "seed": seed}
        for name, seed in zip("abc", (1, 1, 2), strict=True)
    }
    journal = replayed([Day({f"S{number}": 100 for number in range(20)})], books=books)
    a, b, c = (journal("SELECT symbol FROM forecasts WHERE book = ?", name) for name in books)
    assert a == b != c


def test_a_strategy_sees_thirty_bars_and_can_journal_columns(replayed, tmp_path):
    body = "return Forecast([np.nan, 1], {'bars': np.isfinite(past.bars['close']).sum(axis=0)})"
    journal = replayed([Day({"A": 100, "B": 100})], strategy=strategy_file(tmp_path, body))
    assert journal.tuples("SELECT symbol, columns ->> 'bars' FROM forecasts") == [("B", 30)]
    assert journal.tuples("SELECT symbol, reason FROM skipped") == [("A", "no_score")]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("past.bars['close'][0] = 1", "read-only"),
        ("past.last_close[0] = 1", "read-only"),
        ("return 1 / 0", "ZeroDivisionError at own0.py line 5"),
        ("return [1, 2]", "one number for each"),
        ("return past.last_close * np.nan", "no score was a finite number"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_broken_strategy_is_recorded_and_other_books_trade_on(replayed, tmp_path, body, cause):
    own = strategy_file(tmp_path, body)
    journal = replayed([Day({"A": 100})], books={"broken": {"strategy": own}, "fade": {}})
    assert cause in journal.one("SELECT * FROM days WHERE status = 'failed'")["cause"]
    assert journal.tuples("SELECT DISTINCT book FROM orders") == [("fade",)]
    with pytest.raises(InputError, match=cause):
        replayed([Day({"A": 100})], strategy=own)


@pytest.mark.parametrize(
    "body",
    [
        "return {'B': 2, 'A': 1}",
        "import pandas; return pandas.Series([1, 2], past.symbols).sort_values(ascending=False)",
        "import pandas; return pandas.Series([1, 2]).sort_values(ascending=False)",
    ],
)
def test_labelled_scores_are_read_by_label(replayed, tmp_path, body):
    journal = replayed([Day({"A": 100, "B": 100})], strategy=strategy_file(tmp_path, body))
    assert journal.tuples("SELECT symbol, score FROM forecasts") == [("B", 2), ("A", 1)]


def test_a_strategy_that_writes_to_its_arrays_changes_no_books_trades(replayed, tmp_path):
    body = "c = past.last_close; c.flags.writeable = True; c /= 10; return c"
    books = {"a": {"strategy": strategy_file(tmp_path, body)}, "b": {}}
    journal = replayed([Day({"A": 100})], books=books)
    assert journal.tuples("SELECT book, quantity FROM trades") == [("a", 2500), ("b", 2500)]


def test_a_huge_score_keeps_its_sign_in_the_journal(replayed, tmp_path):
    journal = replayed(
        [Day({"A": 100})], strategy=strategy_file(tmp_path, "return past.tick * 1e20")
    )
    assert journal.one("trades")["expected"] > 0
