import math

import numpy as np
import pytest
from pytest import approx
from scipy.signal import lfilter

from costwall.evaluation.bandit import chance_of_best_arm
from costwall.evaluation.means import mean_of
from costwall.evaluation.overfitting import overfitting_probability, winners_ranks
from costwall.evaluation.resampling import (
    chance_of_highest_mean,
    confidence_set_p_values,
    nothing_pays_p_value,
    sharpe_interval,
)
from costwall.evaluation.sharpe import deflated_sharpe, luckiest_sharpe, probabilistic_sharpe


def test_a_mean_is_total_over_weight_and_its_interval_counts_days():
    mean = mean_of([8.0, 16, 24, 48, np.nan, 0], [8, 8, 8, 8, 8, 0])
    assert (mean.value, mean.low, mean.high) == approx((3, -0.4374, 6.4374), abs=1e-3)
    assert mean_of([1, 1, -10], [1, 1, 100]).value == approx(-8 / 102)


@pytest.mark.parametrize(("days", "persistence"), [(4, 0), (200, 0), (200, 0.6)])
def test_an_interval_holds_its_level_on_few_days_and_on_days_that_take_after_each_other(
    days, persistence
):
    runs = lfilter([1], [1, -persistence], np.random.default_rng(0).normal(size=(1000, days)))
    held = [mean.low < 0 < mean.high for mean in map(mean_of, runs)]
    assert np.mean(held) == approx(0.95, abs=0.02)


def test_overlapping_days_count_as_one():
    days = np.random.default_rng(0).normal(size=200)
    assert mean_of(days, overlap=20)[1:3] == approx((days.std(ddof=1) / math.sqrt(10), 10))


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
