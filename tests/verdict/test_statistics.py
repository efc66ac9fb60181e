import math
import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from costwall.evaluation.bandit import chance_of_best_arm
from costwall.evaluation.betting import log_wealth, place_bets, widened
from costwall.evaluation.overfitting import overfitting_probability, winners_ranks
from costwall.evaluation.resampling import (
    chance_of_highest_mean,
    confidence_set_p_values,
    nothing_pays_p_value,
    sharpe_interval,
)
from costwall.evaluation.sharpe import deflated_sharpe, luckiest_sharpe, probabilistic_sharpe
from support import ROOT

SIMULATION = runpy.run_path(str(ROOT / "benchmarks" / "verdict.py"))
NULLS = SIMULATION["NULLS"]


def bets(values, limit=10.0, trials=1):
    limits = np.full(len(values), limit)
    return place_bets(np.asarray(values, float), limits, limits, trials)


@pytest.mark.parametrize("null", NULLS)
def test_a_worthless_book_read_daily_rarely_pays(null):
    assert SIMULATION["rivals_fooled"](NULLS[null], 1000)[0] > 0.2
    assert SIMULATION["fooled"](NULLS[null], 1000) <= 0.05
    assert SIMULATION["fooled"](NULLS[null], 40, variants=50) <= 0.05


def test_the_normal_mixture_rival_matches_published_values_and_is_fooled_by_a_rare_loss():
    log_e, width = SIMULATION["mixture_log_e"], SIMULATION["mixture_width"]
    both, one = width(100, 0.05), width(100, 0.1)
    assert both == approx(12.60056, abs=1e-5)
    assert log_e(10, 100, both, one_sided=False) == approx(-0.6510052, abs=1e-6)
    assert log_e(30.35209, 100, both, one_sided=False) == approx(math.log(20), abs=1e-5)
    assert log_e(10, 100, one, one_sided=True) == approx(-0.0650239, abs=1e-6)
    assert log_e(27.66071, 100, one, one_sided=True) == approx(math.log(20), abs=1e-5)
    assert SIMULATION["rivals_fooled"](SIMULATION["rare_loss"], 1000)[1] > 0.3


def test_an_edge_of_half_a_deviation_is_called_within_90_days():
    assert SIMULATION["median_days"](0.5, 300) <= 90


def test_the_interval_holds_the_true_mean_at_every_reading():
    books = 0.3 + np.random.default_rng(1).standard_normal((300, 500))
    missed = [
        each.rise.rules_out(0.3).any() or each.fall.rules_out(-0.3).any()
        for each in map(bets, books)
    ]
    assert np.mean(missed) <= 0.1


@given(st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=60))
def test_any_days_give_a_finite_interval_that_more_trials_only_lower(values):
    low, high = bets(values).interval()
    assert math.isfinite(low) and math.isfinite(high)
    lower, same = bets(values, trials=100).interval()
    assert lower <= low and same == high


def test_the_days_to_an_answer_come_true_if_days_go_on_alike():
    days = np.tile([1.3, -0.7], 200)
    called = bets(days).rise.rules_out(0).argmax() + 1
    assert 40 + bets(days[:40]).rise.days_to_win() == approx(called, rel=0.1)
    assert bets(days[:40]).fall.days_to_win() is None


def test_a_broken_limit_widens_only_for_later_days():
    assert widened(np.full(5, 10.0), np.array([1, 15, 20, 40, 1.0])).tolist() == [
        10,
        10,
        30,
        30,
        80,
    ]


def test_one_freak_gain_is_not_proof():
    assert bets([0, 0, 1e6]).interval()[0] < 0


def test_wealth_matches_a_worked_example():
    wealth = log_wealth(np.array([0.2, -0.1, 0.4, 0.1, -0.3]), stakes=np.array([0.5]))
    assert math.exp(wealth[0, -1]) == approx(1.119195, abs=1e-6)


@pytest.mark.parametrize(
    ("trials", "skew", "kurtosis", "expected"),
    [(100, -3, 10, 0.900397), (46, -3, 10, 0.950502), (88, 0, 3, 0.950491)],
)
def test_deflated_sharpe_matches_its_papers_example(trials, skew, kurtosis, expected):
    assert luckiest_sharpe(100, 0.5 / 250) == approx(0.113172, abs=1e-6)
    luck = luckiest_sharpe(trials, 0.5 / 250)
    deflated = probabilistic_sharpe(2.5 / math.sqrt(250), luck, 1250, skew, kurtosis)
    assert deflated == approx(expected, abs=1e-6)


def test_the_luckiest_of_many_trials_passes_alone_and_fails_among_them():
    trials = np.random.default_rng(0).standard_normal((200, 250))
    luckiest = trials[trials.mean(axis=1).argmax()]
    assert deflated_sharpe(luckiest, 1) > 0.95 > deflated_sharpe(luckiest, 200)
    assert deflated_sharpe(-luckiest, 1) < 0.05
    assert deflated_sharpe([3, 3, 3], 1) is None


def test_overfitting_matches_a_worked_example():
    ranks = winners_ranks(np.array([[8, 1, 0], [5, 0, 2], [-2, 3, 7], [-4, 6, 1.0]]), blocks=4)
    assert ranks.tolist() == [0.25, 0.5, 0.375, 0.25, 0.25, 0.25]
    assert overfitting_probability(ranks) == 1


def test_overfitting_is_a_half_on_noise_and_small_with_a_real_winner():
    grids = np.random.default_rng(0).standard_normal((60, 160, 10))
    noise = [overfitting_probability(winners_ranks(grid, blocks=8)) for grid in grids]
    assert np.mean(noise) == approx(0.5, abs=0.1)
    ranks = winners_ranks(grids[0] + np.eye(10)[3])
    assert len(ranks) == 12_870 and overfitting_probability(ranks) == 0


def test_the_bandits_best_arm_matches_quadrature():
    chances = chance_of_best_arm([7, 2, 0, 0, 0, 0, 0, 0], [6, 3, 1, 2, 2, 3, 3, 3])
    assert chances == approx([0.4119, 0.2027, 0.1631, *[0.0667] * 2, *[0.0297] * 3], abs=1e-4)
    assert chance_of_best_arm([2400, 100], [100, 2400]) == approx([1, 0])


def test_the_sharpe_interval_widens_when_days_follow_each_other():
    days = np.random.default_rng(0).standard_normal(400)
    low, high = sharpe_interval(days)
    assert high - low == approx(2 * 1.96 / 20, rel=0.2)
    assert np.ptp(sharpe_interval(np.repeat(days[:100], 4))) > 1.4 * (high - low)


def test_copies_of_a_book_share_its_standing():
    good, bad = np.random.default_rng(0).standard_normal((2, 100))
    books = np.column_stack([good + 1, bad, good + 1])
    assert confidence_set_p_values(books).tolist() == [1, 0, 1]
    assert chance_of_highest_mean(books).tolist() == [0.5, 0, 0.5]


def test_a_quiet_book_that_pays_is_seen_beside_wild_ones():
    books = np.random.default_rng(0).standard_normal((200, 5)) * [1, 50, 50, 50, 50]
    books -= books.mean(axis=0)
    assert nothing_pays_p_value(books) > 0.5
    assert nothing_pays_p_value(books + np.eye(5)[0] / 2) < 0.01


def test_equal_books_are_seldom_told_apart_on_one_month(monkeypatch):
    monkeypatch.setattr("costwall.evaluation.resampling.DRAWS", 200)
    months = np.random.default_rng(0).standard_normal((100, 20, 10))
    assert np.mean([confidence_set_p_values(books).min() < 0.05 for books in months]) <= 0.12


def test_books_whose_days_never_vary_are_ranked():
    books = np.tile([1.0, 0, 2], (30, 1))
    assert confidence_set_p_values(books).tolist() == [0, 0, 1]
    assert sharpe_interval(books[:, 0]) is nothing_pays_p_value(books) is None
