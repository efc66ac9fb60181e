import json

import numpy as np
import pytest
from pytest import approx

from costwall.core.rules.market import Rules
from costwall.evaluation.metrics import book_metrics, hit_rate
from costwall.journal.reader import read_journal
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support.journals import replay_days
from support.nets import write_nets

BOOKS = {
    "fade": {"side": "both", "top": 3},
    "short": {"side": "short", "top": 2, "capital": 1e6},
    "random": {"strategy": "random", "top": 3},
}


def planted_days(days):
    market = SynthSettings(days=days, names=40, bar_seconds=300, reversal=0.5)
    return synthetic_days(market, Rules())


def measure(path, book):
    with read_journal(path) as journal:
        return book_metrics(journal, book, path.parent)


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    return replay_days(tmp_path_factory.mktemp("metrics"), planted_days(30), books=BOOKS)


def test_the_binomial_test_is_exact_and_two_sided():
    assert hit_rate(4, 6).p_value == approx(0.6875)


def test_drawdown_and_capital_match_days_worked_by_hand(tmp_path):
    path = write_nets(tmp_path / "j.sqlite", {"book": [-10, 30, -20, None, -15, 40]})
    book = measure(path, "book")
    assert (book.days, book.net, book.max_drawdown) == (5, 2500, 3500)
    assert (book.worst_day.date, book.worst_day.net) == ("2024-01-03", -2000)
    assert (book.peak_margin, book.return_on_capital_percent) == (200_000, 1.25)
    assert book.sharpe == approx(5 / np.sqrt(775) * np.sqrt(250 * 5 / 6))
    assert book.sharpe_low is None


def test_a_book_that_never_traded_has_no_figures(tmp_path, costwall):
    path = write_nets(tmp_path / "j.sqlite", {"idle": [None] * 3})
    book = measure(path, "idle")
    assert book.sharpe is book.worst_day is book.hit_rate is book.placebo is None
    assert "idle: traded on 0 replayed days" in costwall("metrics", "--journal", path).stdout


def test_figures_agree_with_the_journals_own_views(journal, costwall):
    printed = costwall("metrics", "--journal", journal.path, "--book", "short", "--format", "json")
    (book,) = json.loads(printed.stdout)
    trades = journal("SELECT * FROM trades WHERE book = 'short'")
    assert book["evidence"] == "synthetic"
    assert book["return_on_capital_percent"] == approx(sum(t["net"] for t in trades) / 1e4)
    assert book["hit_rate"]["hits"] == sum(trade["gross"] > 0 for trade in trades)
    assert book["sharpe_low"] < book["sharpe"] < book["sharpe_high"]
    for cut in ("by_regime", "by_price", "by_liquidity"):
        assert sum(part["count"] for part in book[cut]) == len(trades)
    # A short book ranks from the lowest score, and these are its picks.
    lowest = journal.one(
        "SELECT avg(move_bps) AS move, count(*) AS count FROM forecasts "
        "WHERE book = 'short' AND rank <= 2"
    )
    bottom = book["tails"][1]
    assert (bottom["count"], bottom["move_bps"]) == (lowest["count"], approx(-lowest["move"]))


def test_deciles_and_the_placebo_find_a_planted_edge_and_only_that(journal):
    fade, random = (measure(journal.path, book) for book in ("fade", "random"))
    assert fade.deciles[0].move_bps > 20 > -20 > fade.deciles[-1].move_bps
    assert fade.placebo.p_value < 0.001 < 0.05 < random.placebo.p_value


def test_the_placebo_is_as_wide_as_sampling_theory_says(journal):
    rows = journal.tuples("SELECT move_bps FROM forecasts WHERE book = 'random' ORDER BY date")
    moves = np.reshape(rows, (30, 40))
    error = np.sqrt((moves.var(axis=1, ddof=1) / 3 * (1 - 3 / 40)).sum()) / 30
    cost = journal.one("SELECT avg(cost_bps) AS bps FROM costs WHERE book = 'random'")["bps"]
    placebo = measure(journal.path, "random").placebo
    assert placebo.high_bps - placebo.low_bps == approx(2 * 1.96 * error, rel=0.15)
    assert placebo.random_bps == approx(moves.mean() - cost, abs=error / 5)


def test_a_days_regime_is_known_before_it_opens(replayed):
    def regimes(last_days_scale):
        days = list(planted_days(14))
        for column in ("open", "high", "low", "close"):
            prices = days[-1].columns[column]
            prices[:] = 100 * (prices / days[-2].columns["close"][-1]) ** last_days_scale
        return [(part.label, part.days) for part in measure(replayed(days).path, "fade").by_regime]

    assert regimes(0.2) == regimes(3)
