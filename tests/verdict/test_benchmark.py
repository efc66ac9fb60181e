"""Profit and skill are two questions, and the market's drift is never skill."""

from datetime import date

import numpy as np
import pytest
from pytest import approx

from costwall.core.market.listing import Action
from costwall.core.rules.market import Rules
from costwall.core.trading.timing import Timing
from costwall.replay.reading.options import ReadOptions
from costwall.replay.source import read_daily
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.replay.universe.lists import ACTIONS, DatedList, Name
from costwall.replay.universe.store import Universe
from costwall.report.summary import summarise_book
from support import ROOT, shared
from support.daily_bars import daily_bars, random_walk, trading_days, weights
from support.journals import strategy_file

DATES = trading_days(date(2022, 1, 3), 300)
NIFTY = {"strategy": "hold", "hold_days": 1, "product": "futures", "notional": 1e7}
IDEAL = {"hold_days": 1, "fills": "ideal", "notional": 100_000}


def gross_excess(journal):
    return [round(day["excess"] + day["paid"], 2) for day in journal("days")]


def test_the_excess_of_a_choice_of_names_matches_days_worked_by_hand(replayed, tmp_path):
    days = daily_bars(DATES[:3], A=[100, (100, 110), (121, 121)], B=[100, 100, (100, 90)])
    only_a = strategy_file(tmp_path, "return [1, 0]")
    journal = replayed(days, strategy=only_a, top=1, **IDEAL)
    # Rs 100,000 gains 10% where the two names gain 5%. Then Rs 110,000 gains 10% overnight against
    # 5%, and Rs 121,000 stands still while B, by then 1 / 2.1 of the benchmark, loses 10%.
    assert gross_excess(journal) == approx([0, 5000, 5500 + 12_100 / 2.1], abs=0.02)
    assert [day["market_bps"] for day in journal("days")] == approx([0, 500, 0], abs=1e-9)


def test_the_benchmark_holds_the_same_hours_as_the_book(replayed, tmp_path):
    """All of this market's rise comes at night, and the book misses the night before its entry."""
    days = daily_bars(DATES[:4], A=[100, 110, 121, 133.1])
    journal = replayed(days, strategy="hold", **IDEAL)
    assert gross_excess(journal) == [0] * 4 and journal("days")[-1]["equity"] > 20_000


def test_timing_is_how_weight_and_market_vary_together():
    timing = Timing()
    taken = [timing.take(*day) for day in ((0, 0.05), (1, 0.02), (0, -0.01), (1, 0.0))]
    assert taken == [(0, 0), (0, 0), (-0.5, 0.02), approx((1 / 3, 0.005))]


def test_a_book_that_is_flat_and_then_long_gets_nothing_for_a_steady_rise(replayed, tmp_path):
    prices = 1000 * 1.002 ** np.arange(601)
    days = daily_bars(DATES, A=list(zip(prices[:-1:2], prices[1::2], strict=True)))
    late = weights(tmp_path, [1] * 5 + [0] * 95 + [1] * 200, DATES)
    journal = replayed(days, strategy=late, **IDEAL | {"worst_day_bps": 100})
    assert sum(gross_excess(journal)) == approx(0, abs=1)
    verdict = journal.verdict()
    assert verdict.low_bps > 0 and verdict.verdict == "unproven"


def test_the_benchmark_ignores_which_names_a_strategy_scores(replayed, tmp_path):
    days = daily_bars(DATES[:30], **{s: random_walk(30, 500, seed=n) for n, s in enumerate("ABC")})
    low, unscored = (
        replayed(days, strategy=strategy_file(tmp_path, f"return [1, {no}, {no}]"), top=1, **IDEAL)
        for no in ("0", "np.nan")
    )
    marks = "SELECT market_bps, excess, marked FROM days"
    assert low(marks) == unscored(marks) and abs(sum(gross_excess(low))) > 1000


def test_holding_every_name_is_no_skill_even_when_one_runs_away(replayed):
    walks = {s: random_walk(300, 500, n, drift=0.01 * (s == "A")) for n, s in enumerate("ABC")}
    journal = replayed(daily_bars(DATES, **walks), strategy="hold", **IDEAL | {"hold_days": 20})
    verdict = journal.verdict()
    assert sum(gross_excess(journal)) == approx(0, abs=1)
    assert verdict.net == journal("days")[-1]["equity"] > 1e6 and not journal("trades")
    assert verdict.verdict == "unproven" and verdict.excess_bps < 0 < verdict.low_bps
    assert "made money, but no more than holding" in verdict.headline


def test_a_book_gets_no_credit_for_rebalancing_that_it_never_did(replayed, tmp_path):
    """All names rise alike. Rebalancing its noisy ones daily would lead by about 4 bps a day."""
    rise, noise = 100 * 1.002 ** np.arange(200), np.random.default_rng(0).normal(1, 0.03, (12, 200))
    noise[:, [0, 1, -1]] = 1
    prices = {f"A{n}": rise * each for n, each in enumerate(noise)}
    days = daily_bars(DATES[:200], **prices, **{f"B{n}": rise for n in range(12)})
    noisy = strategy_file(tmp_path, "return [symbol < 'B' for symbol in past.symbols]")
    journal = replayed(days, strategy=noisy, top=12, **IDEAL)
    assert len(journal("fills")) == 12 and abs(journal.verdict().excess_bps) < 0.5


@pytest.mark.parametrize(("beta", "alpha", "answer"), [(2, 0, "unproven"), (1, 0.003, "pays")])
def test_a_lead_that_is_only_beta_is_no_skill(replayed, tmp_path, beta, alpha, answer):
    market, own = np.random.default_rng(0).normal([[0.004], [alpha]], [[0.008], [0.002]], (2, 300))
    days = daily_bars(
        DATES, A=100 * np.cumprod(1 + beta * market + own), B=100 * np.cumprod(1 + market)
    )
    only_a = strategy_file(tmp_path, "return [1, 0]")
    verdict = replayed(days, strategy=only_a, top=1, **IDEAL).verdict()
    assert verdict.low_bps > 0 and verdict.excess_bps > 10 and verdict.verdict == answer
    assert ("is mostly beta" in verdict.headline) == (beta > 1) and verdict.more_days is None


def test_a_token_holding_does_not_rewrite_the_benchmark(replayed, tmp_path):
    days = daily_bars(DATES[:100], A=100, B=100 * 1.03 ** np.arange(100), C=100)

    def market_part(token):
        body = f"return Forecast([1, 1, 1], {{'weight': [1, {token}, 0]}})"
        journal = replayed(days, strategy=strategy_file(tmp_path, body), **IDEAL)
        return journal.one("SELECT sum(marked - excess) AS rupees FROM days")["rupees"]

    assert market_part(0) == approx(100_000 * 0.01 * 98)
    assert market_part(0.001) == approx(market_part(0), rel=0.03)


@pytest.mark.parametrize("actions", [(), (Action(DATES[2], "demerger"),)])
def test_a_split_or_demerger_in_a_name_that_it_does_not_hold_is_no_skill(
    replayed, tmp_path, actions
):
    Universe(tmp_path / "home").save(DatedList(ACTIONS, DATES[0], {"B": Name(actions=actions)}))
    after = 90 if actions else 20
    days = daily_bars(DATES[:4], A=100, B=[100, 100, after, 1.1 * after])
    journal = replayed(days, strategy=strategy_file(tmp_path, "return [1, 0]"), top=1, **IDEAL)
    assert gross_excess(journal) == [0, 0, 0, -5000]


def test_a_hedge_that_lots_leave_short_of_its_mark_still_meets_the_benchmark(replayed, tmp_path):
    walk = random_walk(300, 20_000, seed=2, drift=0.002)
    hedged = strategy_file(tmp_path, "return Forecast([1, 0], {'weight': [1, -1]})")
    book = NIFTY | {"strategy": hedged, "notional": 1.9e6, "hold_days": 1000}
    verdict = replayed(daily_bars(DATES, A=walk, NIFTY=walk), **book).verdict()
    assert verdict.net > 0 > verdict.excess_bps and "no more than holding" in verdict.headline


def test_a_rising_market_pays_no_verdict_but_timing_does(replayed, tmp_path):
    walk = random_walk(300, 20_000, seed=1, drift=0.003)
    days = daily_bars(DATES, NIFTY=walk)
    held = replayed(days, **NIFTY)
    costs = held.one("SELECT sum(paid) AS paid, sum(excess) AS excess FROM days")
    assert held.verdict().net > 5e6 and costs["excess"] == approx(-costs["paid"], abs=1)
    with held.reader() as reader:
        assert "the book trailed it" in summarise_book(reader, "fade").headline

    opens = np.array(walk)[:, 0]
    foresight = weights(tmp_path, (opens[2:] > opens[1:-1]).astype(float).tolist(), DATES)
    timed = replayed(days, **NIFTY | {"strategy": foresight}).verdict()
    assert timed.verdict == "pays" and "beat its benchmark" in timed.headline
    assert timed.next_step is None and "too well to be a forecast" in timed.doubts[0]

    in_turn = weights(tmp_path, ([1] * 10 + [0] * 10) * 15, DATES)
    blind = replayed(days, **NIFTY | {"strategy": in_turn}).verdict()
    assert blind.verdict == "unproven" and not blind.doubts
    assert abs(blind.excess_bps) < 12 and blind.net_bps > 20


def test_beating_a_falling_market_does_not_pay(replayed, tmp_path):
    falling = {s: random_walk(300, 5000, n, drift=-0.003 * (1 + n)) for n, s in enumerate("AB")}
    best = strategy_file(tmp_path, "return [1, 0]")
    verdict = replayed(daily_bars(DATES, **falling), strategy=best, top=1, **IDEAL).verdict()
    assert verdict.excess_bps > 5 and verdict.net < 0 and verdict.verdict != "pays"


@pytest.mark.parametrize("kind", [{}, {"hold_days": 1}])
def test_the_assumed_worst_day_follows_what_is_held(replayed, kind):
    def worst_bps(scale=1, **book):
        market = SynthSettings(days=70, names=12, bar_seconds=300, volatility_scale=scale)
        journal = replayed(synthetic_days(market, Rules()), strategy="random", **kind, **book)
        days = journal("SELECT marked + paid AS gross, risk FROM days WHERE held")
        assert 0.7 < np.std([day["gross"] / day["risk"] for day in days]) < 1.4
        return journal.verdict().worst_day_bps

    usual = worst_bps(top=6)
    assert worst_bps(2, top=6) == approx(2 * usual, rel=0.15)
    assert worst_bps(top=1) > 1.4 * usual > 1.4 * worst_bps(top=6, side="both")
    assert worst_bps(top=6, worst_day_bps=9000) == approx(9000)


def test_good_calls_on_the_real_nifty_show_skill_within_650_days(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import verdict_timing as books

    nifty = shared("data/daily/NIFTY.csv")
    days = list(read_daily([nifty], Rules(), ReadOptions(), first=date(2012, 1, 1)))[:650]
    calls = [*books.noisy_calls(days, 0.68, 9), *books.noisy_calls(days, 0, 5, seed=1)]
    waits = books.waits(books.replayed(days, calls))
    assert np.median(waits[:9]) <= 650 and np.isinf(waits[9:]).all()
