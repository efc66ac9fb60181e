import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from costwall.core.rules.market import Rules
from costwall.evaluation.metrics import hit_rate
from costwall.evaluation.slices import placebo
from costwall.replay.source import read_days
from costwall.replay.synthetic import SynthSettings, synthetic_days
from support import shared
from support.journals import Queries, replay_days
from support.nets import write_nets

BOOKS = {
    "fade": {"side": "both", "top": 3},
    "short": {"side": "short", "top": 2, "capital": 1e6},
    "random": {"strategy": "random", "top": 3},
}

CUTS = {
    "by_name": "symbol",
    "by_side": "side",
    "by_time": "substr(entry_time, 12, 5)",
    "by_month": "substr(date, 1, 7)",
    "by_weekday": "substr('SunMonTueWedThuFriSat', 1 + 3 * strftime('%w', date), 3)",
}


def planted_days(days):
    market = SynthSettings(days=days, names=40, bar_seconds=300, reversal=0.5)
    return synthetic_days(market, Rules())


def measure(path, book):
    return Queries(path).metrics(book)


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


def test_sharpe_and_every_cut_have_the_sign_of_the_rupees(tmp_path):
    path = write_nets(tmp_path / "j.sqlite", {"book": [20, 20, -5] * 20}, sizes=[1, 1, 10] * 20)
    book = measure(path, "book")
    assert book.net == -20_000 and book.sharpe < 0
    for part in (*book.by_month, *book.by_weekday):
        assert np.sign(part.net) == np.sign(part.net_bps)


def test_a_book_that_never_traded_has_no_figures(tmp_path, costwall):
    path = write_nets(tmp_path / "j.sqlite", {"idle": [None] * 3})
    book = measure(path, "idle")
    assert book.sharpe is book.worst_day is book.hit_rate is book.placebo is None
    assert "idle: 0 replayed days" in costwall("metrics", "--journal", path).stdout


def test_figures_agree_with_the_journals_own_views(journal, costwall):
    printed = costwall("metrics", "--journal", journal.path, "--book", "short", "--format", "json")
    (book,) = json.loads(printed.stdout)
    trades = journal("SELECT * FROM trades WHERE book = 'short'")
    assert book["evidence"] == "synthetic"
    assert book["return_on_capital_percent"] == approx(sum(t["net"] for t in trades) / 1e4)
    assert book["hit_rate"]["hits"] == sum(trade["gross"] > 0 for trade in trades)
    assert book["sharpe_low"] < book["sharpe"] < book["sharpe_high"]
    for cut in ("by_regime", "by_price", "by_liquidity", *CUTS):
        assert sum(part["count"] for part in book[cut]) == len(trades)
        assert sum(part["net"] for part in book[cut]) == approx(book["net"])
    for cut, label in CUTS.items():
        nets = f"SELECT {label}, sum(net) FROM trades WHERE book = 'short' GROUP BY 1"
        assert {part["label"]: part["net"] for part in book[cut]} == approx(
            dict(journal.tuples(nets))
        )
    printed = costwall("metrics", "--journal", journal.path, "--book", "short").stdout
    assert journal.metrics("short").verdict.capitalize() in printed and "sure" not in printed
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


def test_the_placebo_is_as_wide_as_the_picks_own_lead_varies(journal):
    rows = "SELECT move_bps FROM forecasts WHERE book = 'random' ORDER BY date, rank"
    moves = np.reshape(journal.tuples(rows), (30, 40))
    test = stats.ttest_1samp(moves[:, :3].mean(axis=1) - moves.mean(axis=1), 0)
    costs = "SELECT 1e4 * sum(costs) / sum(entry_value) AS bps FROM days WHERE book = 'random'"
    found = measure(journal.path, "random").placebo
    assert found.high_bps - found.low_bps == approx(np.ptp(test.confidence_interval()))
    assert found.p_value == approx(stats.t.sf(test.statistic, 29))
    assert found.random_bps == approx(moves.mean() - journal.one(costs)["bps"])


def test_the_placebo_keeps_its_level_on_the_real_fade_days(replayed):
    journal = replayed(read_days([shared("data/equity_5m")], Rules()))
    days = journal.tuples(
        "SELECT avg(move_bps) FILTER (WHERE side IS NOT NULL) - avg(move_bps) FROM forecasts "
        "GROUP BY date"
    )
    leads, ones = np.ravel(days) - np.mean(days), np.ones(len(days))
    draws = np.random.default_rng(0).choice(leads, (10_000, len(leads)))
    found = [placebo(np.column_stack([ones, ones, each, 0 * ones]), 0) for each in draws]
    assert 0.03 < np.mean([each.p_value <= 0.05 for each in found]) <= 0.06


def test_a_days_regime_is_known_before_it_opens(replayed):
    def regimes(last_days_scale):
        days = list(planted_days(14))
        for column in ("open", "high", "low", "close"):
            prices = days[-1].columns[column]
            prices[:] = 100 * (prices / days[-2].columns["close"][-1]) ** last_days_scale
        return [(part.label, part.days) for part in measure(replayed(days).path, "fade").by_regime]

    assert regimes(0.2) == regimes(3)
