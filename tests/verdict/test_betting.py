"""The verdict's arithmetic, on simulated days."""

import math
import runpy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from costwall.evaluation.betting import Bet, in_force
from costwall.evaluation.finding import Finding
from costwall.evaluation.trials import Trial, Trials
from support import ROOT

SIMULATION = runpy.run_path(str(ROOT / "benchmarks" / "verdict.py"))
NULLS, as_series = SIMULATION["NULLS"], SIMULATION["as_series"]
first_day_that_pays = SIMULATION["first_day_that_pays"]
# Spells of days: how many, their size, their mean and their spread in deviations.
SPELLS = st.lists(
    st.tuples(st.integers(1, 150), st.floats(0.01, 100), st.floats(-3, 3), st.floats(0, 5)),
    min_size=1,
    max_size=4,
)


def among(*books):
    trials = Trials({})
    numbers = [trials.add(Trial.of(str(n), "", "", book)) for n, book in enumerate(books)]
    return Finding.among(trials, numbers[0], books[0])


def noise(days, seed=0):
    return np.random.default_rng(seed).standard_normal(days)


@pytest.mark.parametrize("null", NULLS)
def test_a_worthless_book_read_daily_rarely_pays(null):
    assert SIMULATION["rivals_fooled"](NULLS[null], 1000)[0] > 0.15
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


@settings(max_examples=300)
@given(SPELLS, st.sampled_from([1, 10]), st.booleans())
def test_no_figure_disagrees_in_sign_with_the_rupees(spells, worst, risk_follows_size):
    sizes, means, spreads = np.repeat(spells, [days for days, *_ in spells], axis=0).T[1:]
    series = as_series(sizes * (means + spreads * noise(len(sizes))), sizes, worst)
    if not risk_follows_size:
        series.days["size"] = series["size"].max()
    finding = Finding.of(series)
    (low, high), net_bps = finding.interval(), series.bps("net")
    assert np.sign(net_bps) == np.sign(series.net)
    assert low <= net_bps + 1e-6 and net_bps - 1e-6 <= high and math.isfinite(high - low)
    assert finding.answer == ("pays" if low > 0 else "loses" if high < 0 else "unproven")
    assert finding.answer != ("pays" if series.net <= 0 else "loses")


def test_a_calm_winning_year_does_not_outweigh_the_wild_spell_that_took_it_back():
    swings = np.repeat([1, 20], [250, 60])
    series = as_series(swings * (np.repeat([1, -0.2], [250, 60]) + noise(310) / 100), swings)
    series.days["size"] = series["size"][0]
    finding = Finding.of(series)
    assert series.net > 0 and finding.profit.wealth() > 1e6
    assert finding.answer == "unproven" and finding.interval()[0] < -10


def test_an_edge_of_half_a_deviation_is_called_within_85_days():
    assert SIMULATION["median_days"](0.5, 300) <= 85


def test_one_of_fifty_close_variants_with_a_faint_edge_pays_within_300_days():
    assert SIMULATION["median_days"](0.2, 60, variants=50, close=True) <= 300


def test_a_worthless_rival_costs_a_whole_proof_and_one_that_works_costs_nothing():
    good, better, bad = (as_series(np.full(100, edge)) for edge in (0.5, 0.6, -9))
    assert among(good).hurdle(0) == among(good, better).hurdle(0) == 20
    assert among(good, bad).hurdle(0) == approx(40, abs=0.01)
    assert among(good, better).interval()[0] == among(good).interval()[0]
    # The rival's own mean is 50 bps, so it is no help to a claim of more than that.
    assert among(better, good).hurdle(55) > 39
    assert among(better, good).interval()[0] < among(better).interval()[0]


def test_rivals_are_read_on_the_books_own_last_day():
    later_luck = as_series(np.repeat([-0.1, 5], 50))
    assert among(as_series(np.full(50, 1.0)), later_luck).hurdle(0) > 39
    assert among(as_series(np.full(100, 1.0)), later_luck).hurdle(0) == 20


def test_the_interval_holds_the_true_mean_at_every_reading():
    books = np.random.default_rng(1).standard_normal((300, 500))
    bets = [Finding.of(as_series(days)).profit for days in books]
    missed = [max(b.wealth_by_day().max(), b.opposite().wealth_by_day().max()) >= 20 for b in bets]
    assert np.mean(missed) <= 0.1
    low, high = np.transpose([Finding.of(as_series(0.3 + days)).interval() for days in books])
    assert np.mean((low < 30) & (high > 30)) >= 0.95 and low.mean() > 10


def test_the_days_to_an_answer_come_true_if_days_go_on_alike():
    series = as_series(np.tile([1.3, -0.7], 200))
    early = Finding.of(series.first(40))
    assert 40 + early.more_days() == approx(first_day_that_pays([series]), rel=0.1)
    assert early.profit.opposite().days_to_win() is None


def test_a_broken_limit_widens_only_for_later_days():
    limits = in_force(np.full(5, 10.0), np.ones(5), np.array([1, 15, 20, 40, 1.0]))
    assert limits.tolist() == [10, 10, 30, 30, 80]


def test_old_volatility_fades_from_the_limit_and_an_old_size_does_not():
    falling, calm = np.repeat([50.0, 10], [1, 70]), np.zeros(71)
    assert in_force(falling, np.ones(71), calm)[[59, 60]].tolist() == [50, 10]
    assert in_force(falling, falling, calm)[[59, 60]].tolist() == [50, 50]


def test_one_freak_gain_is_not_proof():
    assert Finding.of(as_series([0, 0, 1e6])).profit.wealth() < 2


def test_wealth_matches_a_worked_example():
    ones = np.ones(2)
    by_gambler = [0.8 * 1.45 * 0.82, 0.1 * 1.15 * 0.94, 0.06 * 1.05 * 0.98, 0.04 * 1.015 * 0.994]
    assert Bet(np.array([0.5, -0.2]), ones, ones, ones).wealth() == approx(sum(by_gambler))
