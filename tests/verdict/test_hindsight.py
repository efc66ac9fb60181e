"""What could not have been known is kept out, or else named."""

from datetime import date, timedelta
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from costwall.core.errors import InputError
from costwall.evaluation.hindsight import scores_too_good, weights_too_good
from costwall.evaluation.means import mean_of
from costwall.journal.book_record import book_record
from support import shared
from support.daily_bars import daily_bars, random_walk, trading_days, weights
from support.days import Day
from support.journals import Queries, load_test_books, strategy_file
from support.nets import write_nets

DATES = trading_days(date(2023, 1, 2), 160)
INDEX = {"hold_days": 1, "product": "futures", "notional": 1e7}
FOLLOWS_NEW_YORK = """import numpy as np
from costwall.core.strategy import Forecast
class Own:
    lookback_days, series = 5, ["GSPC"]
    def forecast(self, past):
        closes = past.series["close"][:, 0]
        sign = np.sign(np.diff(closes[np.isfinite(closes)])[-1:].sum())
        return Forecast([sign], {"weight": [sign]})"""


def walks(names, days=160):
    return {f"N{number}": random_walk(days, 500, seed=number) for number in range(names)}


def test_an_index_is_filled_at_its_close_before_2011(replayed, tmp_path):
    for year, entry, exit_ in ((2009, 5200, 5500), (2012, 5001, 5201)):
        dates = [date(year, 6, 1) + timedelta(day) for day in (3, 4, 10)]
        days = daily_bars(dates, NIFTY=[5000, (5001, 5200), (5201, 5500)])
        journal = replayed(days, strategy=weights(tmp_path, [1], dates), **INDEX)
        assert journal.tuples("SELECT entry_ref, exit_ref FROM trades") == [(entry, exit_)]
        move_bps = journal("forecasts")[0]["move_bps"]
        assert move_bps == pytest.approx(1e4 * (exit_ / entry - 1))
        assert ("open was stale" in str(journal.verdict().notes)) == (year == 2009)


@pytest.mark.parametrize(("symbol", "entry"), [("BANKNIFTY", 5200), ("NIFTYBEES", 5001)])
def test_an_index_that_a_file_gives_a_volume_is_still_an_index(replayed, symbol, entry):
    days = daily_bars([date(2009, 6, 4), date(2009, 6, 5)], **{symbol: [5000, (5001, 5200)]})
    assert replayed(days, strategy="hold", hold_days=5).one("fills")["reference"] == entry


def test_an_index_whose_opens_repeat_its_closes_is_stale_but_no_share_is(replayed, tmp_path):
    closes = np.array(random_walk(16, 20_000, seed=0))[:, 1]
    bars = list(pairwise(closes))
    late = weights(tmp_path, [0] * 12 + [1] * 3, DATES)
    journal = replayed(daily_bars(DATES[:15], NIFTY=bars, A=bars), strategy=late, **INDEX)
    fills = dict(journal.tuples("SELECT symbol, reference FROM fills"))
    assert fills == {"A": bars[13][0], "NIFTY": bars[13][1]}


@pytest.mark.parametrize(
    "symbol", ["^GSPC", "SPX", "INR=X", "CL=F", "S&P 500", "GOLD", "BTC-USD", "VIX", "^VIX"]
)
def test_a_known_foreign_series_is_hidden_until_it_has_closed(replayed, tmp_path, symbol):
    days = daily_bars(DATES[:4], A=100, **{symbol: [10, 11, 12, 13]})
    body = "return np.full(len(past.symbols), np.nanmax(past.series['close']))"
    strategy = strategy_file(tmp_path, body, lookback_days=2, series=[symbol])
    seen = replayed(days, strategy=strategy, hold_days=1).tuples("SELECT score FROM forecasts")
    assert seen == [(10,), (11,), (12,)]
    # Nor can its close of today be read as that of a name to trade.
    ranked = replayed(days, strategy="momentum", **INDEX)("forecasts")
    assert {name["symbol"] for name in ranked} == {"A"}
    fresh = strategy_file(tmp_path, body, series=[symbol], fresh_days={symbol: 0})
    with pytest.raises(InputError, match="closes later"):
        load_test_books(tmp_path, strategy=fresh, hold_days=1)


def test_following_new_york_does_not_pay_on_the_real_nifty(tmp_path, costwall):
    (tmp_path / "own.py").write_text(FOLLOWS_NEW_YORK)
    book = 'strategy = "own.py:Own"\nhold_days = 1\nproduct = "futures"\nnotional = 5e7'
    (tmp_path / "config.toml").write_text(f"[books.follow]\n{book}")
    files = (shared(f"data/daily/{name}.csv") for name in ("NIFTY", "GSPC"))
    costwall("replay", *files, "--from", "2007-10-01", "--to", "2010-12-31")
    marks = costwall("journal", "sql", "SELECT marked FROM days", "--format", "csv").stdout
    assert mean_of(list(map(float, marks.split()[1:]))).low < 0
    assert "Unproven" in costwall("verdict").stdout


@pytest.mark.parametrize(("ic", "is_doubted"), [(0.1, False), (None, True)])
def test_bigger_scores_before_bigger_moves_are_doubted_only_without_an_ic(ic, is_doubted):
    scores, noise = np.random.default_rng(0).normal(size=(2, 135))
    days = [
        SimpleNamespace(ic=ic, signal=score, top_move_bps=move, excess_paise=None)
        for score, move in zip(scores, scores + noise, strict=True)
    ]
    assert bool(scores_too_good(days)) == is_doubted


def test_scores_that_know_the_outcome_are_named(replayed, tmp_path):
    prices = walks(8, 30)
    opens = np.array(list(prices.values()))[:, :, 0].T
    known = dict(zip(map(str, DATES), (opens[2:] / opens[1:-1]).tolist(), strict=False))
    cheat = strategy_file(tmp_path, f"return {known}.get(str(past.time.date()), past.tick)")
    days = daily_bars(DATES[:30], **prices)
    (doubt,) = replayed(days, strategy=cheat, hold_days=1, top=2).verdict().doubts
    assert "rank correlation is 1.00" in doubt
    assert not replayed(days, strategy="momentum", hold_days=1, top=2).verdict().doubts


def test_so_are_scores_for_one_name_that_set_only_its_size(replayed, tmp_path):
    walk = random_walk(60, 20_000, seed=0)
    moves = dict(zip(map(str, DATES), np.diff(np.array(walk)[1:, 0]).tolist(), strict=False))
    body = f"m = {moves}.get(str(past.time.date()), 0); "
    body += "return Forecast([m], {'weight': [1 + (m > 0)]})"
    journal = replayed(
        daily_bars(DATES[:60], NIFTY=walk), strategy=strategy_file(tmp_path, body), **INDEX
    )
    assert "their correlation is 1.00" in journal.verdict().doubts[0]


@pytest.mark.parametrize(
    ("names", "match"), [(6, "across names"), (1, "from one decision to the next")]
)
def test_so_is_foresight_that_acts_through_weights_alone(replayed, tmp_path, names, match):
    prices = walks(names, 90)
    moves = np.diff(np.array(list(prices.values()))[:, 1:, 0]).T

    def doubts(moves):
        table = dict(zip(map(str, DATES), (1.0 + 4 * (moves > 0)).tolist(), strict=False))
        weight = f"{table}.get(str(past.time.date()), [0] * {names})"
        strategy = strategy_file(tmp_path, f"return Forecast(past.tick, {{'weight': {weight}}})")
        days = daily_bars(DATES[:90], **prices)
        journal = replayed(days, strategy=strategy, hold_days=1, product="futures", fills="ideal")
        with journal.reader() as reader:
            return journal.verdict().doubts, weights_too_good(reader, book_record(reader, "fade"))

    (doubt,), _ = doubts(moves)
    assert doubt.startswith("Its weights match") and match in doubt
    assert doubts(moves[::-1]) == ([], None)


@pytest.mark.parametrize(
    ("mean_bps", "mode", "synthetic", "is_doubted"),
    [
        (20, "replay", False, True),
        (8, "replay", False, False),
        (20, "replay", True, False),
        (20, "live", False, False),
    ],
)
def test_so_is_a_result_too_good_for_real_prices(tmp_path, mean_bps, mode, synthetic, is_doubted):
    nets = {"book": [mean_bps + 30.0, mean_bps - 30.0] * 60}
    journal = Queries(write_nets(tmp_path / "j.sqlite", nets, {}, mode, synthetic))
    assert ("Sharpe of 10.5 a year is too good" in str(journal.verdict().doubts)) == is_doubted
    assert len(journal.verdict().doubts) == is_doubted


@pytest.mark.parametrize("book", [{}, {"hold_days": 1, "stop_bps": 100}])
def test_a_book_that_its_drawdown_has_stopped_is_told_so(replayed, book):
    days = [Day({"A": 100}, day, seconds=300).price("A", "10:00", 95) for day in DATES[:5]]
    stopped = replayed(days, max_drawdown=1000, **book).verdict().notes[0]
    assert f"max_drawdown was still stopping its entries on {DATES[4]}" in stopped
    assert "max_drawdown" not in str(replayed(days, **book).verdict().notes)


@pytest.mark.parametrize(
    ("stopped", "gain", "is_doubted"),
    [(3, 0.3, True), (3, 3, False), (3, 0, False), (1, 0.1, False)],
)
def test_a_gross_that_rests_on_stops_in_the_entry_bar_is_named(replayed, stopped, gain, is_doubted):
    day = Day(dict.fromkeys("ABCD", 100), DATES[0], seconds=300).price("D", "10:00", 100 + gain)
    for name in "ABC"[:stopped]:
        day.bar(name, "09:45", 100, 100, 99, 100)
    doubts = replayed([day], top=4, stop_bps=5, fills="ideal").verdict().doubts
    assert ("75% of what it traded was stopped" in str(doubts)) == bool(doubts) == is_doubted


@pytest.mark.parametrize("hold_days", [10, 1000])
def test_names_that_all_survive_are_named(replayed, tmp_path, hold_days):
    def doubts(prices, strategy="random"):
        days = daily_bars(DATES, **prices)
        return replayed(days, strategy=strategy, hold_days=hold_days, top=2).verdict().doubts

    assert "All 6 names in a sample of its rankings survive" in doubts(prices := walks(6))[0]
    assert not doubts(delisted := prices | {"N0": prices["N0"][:100] + [None] * 60})
    todays_members = strategy_file(tmp_path, "return {f'N{n}': n for n in range(1, 6)}")
    assert len(doubts(delisted, todays_members)) == (hold_days == 10)


def test_a_result_that_comes_from_an_outage_is_named_and_is_no_proof(replayed):
    stuck = Day({"A": 100}, DATES[0]).drop("A", "10:00")
    journal = replayed([stuck, Day({"A": 111}, DATES[5])])
    assert journal("trades")[0]["exit_reason"] == "carried"
    with journal.writer() as connection:
        connection.execute("UPDATE log_runs SET mode = 'live'")
    verdict = journal.verdict()
    assert "Late or carried exits drive the result" in verdict.doubts[0]
    assert verdict.evidence == "live" and not verdict.forward_proof
    assert "forward proof" not in str(verdict.notes)
    assert not replayed([Day({"A": 100}).price("A", "10:00", 111)]).verdict().doubts
