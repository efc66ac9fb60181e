import numpy as np
import pytest
from bidask import edge

from costwall.core.costs.spread import edge_sums, squared_edge
from costwall.core.costs.wall import impact_paise
from costwall.core.market.day import summarise_day
from costwall.core.rules.market import Rules
from costwall.daemon.live.codec import encode
from costwall.replay.replaying import play
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.runner.loop import Recorder
from support.days import Day
from support.journals import load_test_books

PRICES = ("open", "high", "low", "close")


def test_edge_matches_a_case_worked_independently():
    rows = [
        (100, 100.2, 99.9, 100.15),
        (100.05, 100.25, 100, 100),
        (100.1, 100.15, 99.85, 100.1),
        (100, 100.1, 99.8, 99.85),
        (99.95, 100.05, 99.8, 100.05),
        (99.95, 100.2, 99.9, 100),
    ]
    bars = dict(zip(PRICES, np.array(rows).T[:, :, None], strict=True))
    squared, _ = squared_edge(edge_sums(bars | {"volume": np.ones((6, 1))}))
    assert np.sqrt(squared) == pytest.approx([15.3146003], rel=1e-3)


def test_edge_from_sums_matches_the_authors_package():
    (day,) = synthetic_days(SynthSettings(days=1, names=20), Rules())
    squared, _ = squared_edge(edge_sums(day.columns))
    signed = np.array(
        [1e4 * edge(*(day.columns[c][:, name] for c in PRICES), sign=True) for name in range(20)]
    )
    assert squared == pytest.approx(np.sign(signed) * signed**2, rel=1e-3, abs=0.01)


@pytest.mark.parametrize("spread_scale", [1, 8])
def test_bars_alone_give_about_the_spread_that_quotes_show(replayed, spread_scale):
    settings = SynthSettings(days=5, names=30, quotes=True, spread_scale=spread_scale)
    days = list(synthetic_days(settings, Rules()))
    quoted = replayed(days, top=30)("trades")
    for day in days:
        del day.columns["bid"], day.columns["ask"]
    estimated = replayed(days, top=30)("trades")
    assert {trade["spread_source"] for trade in quoted} == {"quote"}
    assert "edge" in {trade["spread_source"] for trade in estimated}
    total = [sum(trade["spread"] for trade in trades) for trades in (estimated, quoted)]
    assert total[0] == pytest.approx(total[1], rel=0.2)


def test_coarse_bars_lean_on_the_prior_more_than_fine_ones(replayed):
    def share_from_edge(seconds):
        days = synthetic_days(SynthSettings(days=5, names=30, bar_seconds=seconds), Rules())
        sources = [trade["spread_source"] for trade in replayed(days, top=30)("trades")]
        return sources.count("edge") / len(sources)

    assert share_from_edge(300) < share_from_edge(30) / 2


def test_a_name_that_never_moves_is_costed_from_its_tick_and_turnover(replayed):
    day = Day({"BUSY": 2000, "THIN": 2000}).set("THIN", "09:15", "09:45", volume=10)
    busy, thin = replayed([day])("trades")
    assert (busy["spread_source"], thin["spread_source"]) == ("prior", "prior")
    assert thin["spread"] > 10 * busy["spread"]


@pytest.mark.parametrize(("turnover", "bps"), [(1e8, 10.0), (1e9, 3.1623)])
def test_impact_follows_the_square_root_law(turnover, bps):
    assert impact_paise(25_000_000, 200, turnover, 1) / 2500 == pytest.approx(bps, abs=1e-3)


async def test_a_day_summarised_ahead_equals_one_summarised_from_the_tape(tmp_path):
    loaded = load_test_books(tmp_path)
    (day,) = synthetic_days(SynthSettings(days=1, names=20), loaded.rules)
    missing = np.random.default_rng(0).random(day.columns["close"].shape) < 0.1
    missing[:, ::2] = False
    for values in day.columns.values():
        values[missing] = np.nan
    (ahead,) = play([day], loaded, Recorder()).history
    from_tape = summarise_day(day, loaded.rules.session(day.day), loaded.rules)
    assert encode((ahead.prices, ahead.sums)) == encode((from_tape.prices, from_tape.sums))
    rupees = np.nansum(day.columns["volume"] * day.columns["close"], axis=0)
    assert ahead.sums["turnover"] == pytest.approx(rupees)
