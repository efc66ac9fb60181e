import inspect
from datetime import date
from functools import lru_cache
from itertools import pairwise

import bidask
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import typer
from pydantic import ValidationError
from typer.testing import CliRunner

from costwall.cli.commands.synth import synth
from costwall.core.errors import InputError
from costwall.core.market.bars import (
    BPS,
    PRICES,
    REQUIRED_COLUMNS,
    SYNTHETIC_PREFIX,
    find_impossible,
)
from costwall.core.rules.market import Rules
from costwall.replay.synthetic import SynthSettings, synthetic_days, write_market
from costwall.replay.synthetic_file import write_days

RULES = Rules()
AT_0945, AT_1015 = 29, 59  # the one-minute bars that close at those times


def days(**settings):
    return list(synthetic_days(SynthSettings(**settings), RULES))


@lru_cache(maxsize=2)
def market(**settings):
    """Return each column, and the quoted mid, as [day, interval, name]."""
    made = days(**{"days": 30, "quotes": True} | settings)
    columns = {name: np.stack([day.columns[name] for day in made]) for name in made[0].columns}
    return columns | {"mid": (columns["bid"] + columns["ask"]) / 2}


def own_move(start, end):
    move = np.log(end / start)
    return move - move.mean(axis=1, keepdims=True)


def opening_and_later_moves(bars, until=AT_1015):
    mid = bars["mid"]
    return own_move(bars["open"][:, 0], mid[:, AT_0945]), own_move(mid[:, AT_0945], mid[:, until])


def share_reversed(opening, later):
    return -(opening * later).sum() / (opening**2).sum()


def spreads_bps(bars):
    return BPS * ((bars["ask"] - bars["bid"]) / bars["mid"]).mean(axis=(0, 1))


def t_statistic(values):
    return values.mean() / values.std() * np.sqrt(values.size)


def written(path, **settings):
    write_market(SynthSettings(**{"days": 3, "names": 20} | settings), RULES, path)
    return pd.read_parquet(path)


def run_synth(*arguments):
    app = typer.Typer()
    app.command()(synth)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_a_seed_gives_one_market_however_many_days_follow():
    short, long, other = days(days=2), days(days=4), days(days=2, seed=1)
    np.testing.assert_equal([day.columns for day in short], [day.columns for day in long[:2]])
    assert (short[0].columns["close"] != other[0].columns["close"]).mean() > 0.99


@pytest.mark.parametrize("seconds", [60, 300])
def test_longer_bars_summarise_the_same_trades(seconds):
    fine = {
        name: values.reshape(2, -1, seconds // 30, 100)
        for name, values in market(days=2, bar_seconds=30).items()
    }
    coarse = market(days=2, bar_seconds=seconds)
    np.testing.assert_equal(coarse["open"], fine["open"][:, :, 0])
    np.testing.assert_equal(coarse["high"], fine["high"].max(axis=2))
    np.testing.assert_equal(coarse["low"], fine["low"].min(axis=2))
    np.testing.assert_equal(coarse["close"], fine["close"][:, :, -1])
    np.testing.assert_equal(coarse["volume"], fine["volume"].sum(axis=2))


def test_days_follow_the_calendar_and_skip_special_hours():
    made = days(days=6, names=1, start=date(2024, 3, 1))
    # The 2nd was a short Saturday drill, and the 8th a holiday.
    assert [day.day.day for day in made] == [1, 4, 5, 6, 7, 11]
    assert all(day.start == RULES.session(day.day).open for day in made)


def test_more_days_than_the_calendar_holds_are_refused_at_once():
    with pytest.raises(InputError, match="Start earlier or ask for fewer days"):
        synthetic_days(SynthSettings(days=10**9), RULES)


@pytest.mark.parametrize("settings", [{}, {"volatility_scale": 3, "spread_scale": 50}])
def test_every_bar_is_possible_and_traded(settings):
    for day in days(days=10, **settings):
        assert tuple(day.columns) == REQUIRED_COLUMNS
        assert day.columns["close"].shape == (375, 100)
        assert not find_impossible({name: values.ravel() for name, values in day.columns.items()})
        assert (day.columns["volume"] >= 1).all()
        assert all(symbol.startswith(SYNTHETIC_PREFIX) for symbol in day.symbols)


def test_prices_use_the_tick_that_last_months_close_sets():
    made = days(days=25, start=date(2025, 3, 28), quotes=True)
    month_close = made[0].columns["close"][-1]
    assert made[1].day == date(2025, 4, 1)  # the ticks change on the 15th
    for before, day in pairwise(made):
        if day.day.month != before.day.month:
            month_close = before.columns["close"][-1]
        paise = np.stack([day.columns[name] for name in (*PRICES, "bid", "ask")]) * 100
        np.testing.assert_allclose(paise, np.rint(paise), rtol=0, atol=1e-6)
        grid = np.gcd.reduce(np.rint(paise).astype(int), axis=(0, 1))
        np.testing.assert_allclose(grid / 100, RULES.tick_sizes(day.day, month_close))


def test_the_last_trade_is_at_the_bid_or_the_ask():
    bars = market()
    at_ask = bars["close"] == bars["ask"]
    assert (at_ask ^ (bars["close"] == bars["bid"])).all()
    assert at_ask.mean() == pytest.approx(0.5, abs=0.01)


def test_turnover_spread_and_volatility_are_those_of_liquid_nse_stocks():
    bars = market()
    crore = (bars["close"] * bars["volume"]).sum(axis=1).mean(axis=0) / 1e7
    assert ((crore > 20) & (crore < 1000)).mean() > 0.85
    line = np.polyfit(np.log(crore), np.log(spreads_bps(bars)), 1)
    assert np.exp(np.polyval(line, np.log([10, 100, 1000]))) == pytest.approx([6.5, 3, 1.5], 0.2)
    volatility = np.diff(np.log(bars["mid"][:, -1]), axis=0).std(axis=0)
    assert ((volatility > 0.012) & (volatility < 0.03)).mean() > 0.8


@pytest.mark.parametrize("spread_scale", [1, 4])
def test_edge_recovers_the_quoted_spread(spread_scale):
    bars = market(spread_scale=spread_scale)
    midday = [bars[name][:, 60:].reshape(-1, 100).T for name in PRICES]
    ratio = [bidask.edge(*prices) * BPS for prices in zip(*midday, strict=True)] / spreads_bps(bars)
    assert np.median(ratio) == pytest.approx(1, abs=0.1)
    assert np.median(np.abs(ratio - 1)) < 0.2


def test_volatility_and_volume_smile():
    bars = market()
    variance = np.diff(np.log(bars["mid"]), axis=1).var(axis=(0, 2))
    volume = bars["volume"].mean(axis=(0, 2))
    for by_minute in variance, volume:
        midday = by_minute[150:210].mean()
        assert by_minute[:15].mean() > 3 * midday
        assert by_minute[-15:].mean() > 1.4 * midday


def test_returns_have_heavy_tails_clusters_gaps_and_a_market_factor():
    log_mid = np.log(market()["mid"])
    midday = np.diff(log_mid[:, 120:300], axis=1)
    minutes = pd.DataFrame(midday.reshape(-1, 100))
    assert minutes.kurt().median() > 1.5
    assert minutes.corr().to_numpy().mean() > 0.1
    by_day = pd.DataFrame(midday.std(axis=1))
    assert by_day.corrwith(by_day.shift()).mean() > 0.3
    gaps = np.log(market()["open"][1:, 0]) - log_mid[:-1, -1]
    assert gaps.std() > 5 * midday.std()


def test_with_no_edge_the_price_rather_than_its_logarithm_is_driftless():
    def daily_returns(volatility_scale):
        made = days(days=20, bar_seconds=300, spread_scale=0, volatility_scale=volatility_scale)
        closes = np.stack([day.columns["close"][-1] for day in made])
        return np.diff(np.log(closes), axis=0)

    wild = daily_returns(3)
    assert abs(t_statistic(np.expm1(wild).mean(axis=1))) < 3
    # Noise hides so small a drift. Both markets share their shocks, so this cancels the noise and
    # leaves the logarithm's drift, which must be minus half the variance and grows as 3 squared.
    log_drift = (wild - 3 * daily_returns(1)).mean() * 9 / (9 - 3)
    assert log_drift == pytest.approx(-(wild**2).mean() / 2, rel=0.2)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_with_no_edge_the_opening_move_foretells_nothing(seed):
    opening, later = opening_and_later_moves(market(seed=seed))
    assert abs(t_statistic(opening * later)) < 3


@pytest.mark.parametrize("reversal", [0.2, -0.2])
def test_the_planted_reversal_is_recovered(reversal):
    moves = opening_and_later_moves(market(reversal=reversal))
    assert share_reversed(*moves) == pytest.approx(reversal, abs=0.04)


def test_an_extreme_reversal_moves_two_names_in_a_hundred_at_each_end():
    opening, planted = opening_and_later_moves(market(extreme_reversal=0.5))
    added = planted - opening_and_later_moves(market())[1]
    order = opening.argsort(axis=1)
    opening, added = (np.take_along_axis(move, order, axis=1) for move in (opening, added))
    ends = [0, 1, -2, -1]
    assert share_reversed(opening[:, ends], added[:, ends]) == pytest.approx(0.5, abs=0.05)
    assert abs(share_reversed(opening[:, 4:-4], added[:, 4:-4])) < 0.01


def test_a_peak_is_reached_on_time_and_given_back():
    bars = market(reversal=0.4, peak_minutes=10)
    shares = [share_reversed(*opening_and_later_moves(bars, AT_0945 + m)) for m in (5, 10, 20, 30)]
    assert shares == pytest.approx([0.2, 0.4, 0.2, 0], abs=0.04)


def test_a_regime_changes_on_its_day_and_not_before():
    steady = market(reversal=0.2)
    changed = market(reversal=0.2, change_day=10, change_volatility=2, change_ends_edge=True)
    np.testing.assert_equal(changed["close"][:10], steady["close"][:10])
    volatility = [np.diff(np.log(bars["mid"][10]), axis=0).std() for bars in (changed, steady)]
    assert volatility[0] / volatility[1] == pytest.approx(2, abs=0.05)
    opening, later = opening_and_later_moves(changed)
    assert abs(share_reversed(opening[10:], later[10:])) < 0.05


def test_a_bounce_only_market_reverses_in_its_trades_but_never_moves():
    bars = market(days=10, volatility_scale=0, spread_scale=10)
    assert (bars["mid"] == bars["mid"][0, 0]).all()
    close = bars["close"]
    opening, later = close[:, AT_0945] - bars["open"][:, 0], close[:, AT_1015] - close[:, AT_0945]
    assert share_reversed(np.sign(opening), np.sign(later)) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"peak_minutes": 10},
        {"change_day": 10},
        {"change_volatility": 2},
        {"change_day": 10, "change_ends_edge": True},
        {"change_day": 60, "change_volatility": 2, "days": 60},
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings):
    with pytest.raises(ValidationError):
        SynthSettings(**settings)


def test_a_clean_file_holds_exactly_the_market(tmp_path):
    path = tmp_path / "new" / "market.parquet"
    rows = written(path, quotes=True)
    assert pq.ParquetFile(path).num_row_groups == 3
    assert str(rows.ts.dt.tz) == "Asia/Kolkata"
    assert rows.ts.iloc[0].isoformat() == "2024-01-02T09:15:00+05:30"
    assert rows.ts.iloc[-1].isoformat() == "2024-01-04T15:29:00+05:30"
    assert list(rows) == ["symbol", "ts", *REQUIRED_COLUMNS, "bid", "ask"]
    for name in rows.columns[2:]:
        by_time = rows.pivot(index="ts", columns="symbol", values=name)
        np.testing.assert_array_equal(by_time, market(days=3, names=20)[name].reshape(-1, 20))


def test_csv_holds_the_same_rows_as_parquet(tmp_path):
    expected = written(tmp_path / "market.parquet", dirt=True)
    write_market(SynthSettings(days=3, names=20, dirt=True), RULES, tmp_path / "market.csv")
    rows = pd.read_csv(tmp_path / "market.csv", parse_dates=["ts"])
    assert (rows.pop("ts") == expected.pop("ts")).all()
    pd.testing.assert_frame_equal(rows, expected)


def test_dirt_adds_every_fault_to_the_same_market(tmp_path):
    clean = written(tmp_path / "clean.parquet")
    dirty = written(tmp_path / "dirty.parquet", dirt=True)
    impossible = find_impossible({name: dirty[name].to_numpy(float) for name in REQUIRED_COLUMNS})
    assert len(impossible) == 4
    possible = dirty.drop(np.concatenate(list(impossible.values())))
    distinct = possible.drop_duplicates()
    finished = distinct.sort_values("volume").drop_duplicates(["symbol", "ts"], keep="last")
    traded = finished[finished.volume > 0]
    assert len(possible) > len(distinct) > len(finished) > len(traded)
    assert len(clean) > len(finished) > 0.99 * len(clean)
    assert len(traded.merge(clean)) == len(traded)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        yield from days(days=2, names=2)
        raise KeyboardInterrupt

    path = tmp_path / "market.parquet"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_days(interrupted(), path, None)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_the_command_offers_every_setting_with_the_same_default():
    defaults = {name: p.default for name, p in inspect.signature(synth).parameters.items()}
    settings = SynthSettings(**{name: defaults[name] for name in SynthSettings.model_fields})
    assert settings == SynthSettings()


def test_the_command_replaces_a_file_only_when_forced(tmp_path):
    path = tmp_path / "market.parquet"
    path.write_text("real data")
    arguments = [path, "--days", 3, "--names", 20, "--seed", 5, "--reversal", -0.1, "--quotes"]
    assert "--force" in str(run_synth(*arguments).exception)
    assert path.read_text() == "real data"
    assert run_synth(*arguments, "--force").exit_code == 0
    expected = written(tmp_path / "expected.parquet", seed=5, reversal=-0.1, quotes=True)
    pd.testing.assert_frame_equal(pd.read_parquet(path), expected)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("market.xlsx", [], r"\.parquet or \.csv"),
        ("folder.csv", [], "Cannot write"),
        ("market.csv", ["--bar-seconds", 45], "30, 60 or 300"),
        ("market.csv", ["--reversal", 20], "reversal = 20"),
        ("market.csv", ["--start", "1999-01-01"], "outside the trading calendar"),
    ],
)
def test_the_command_names_what_is_wrong_and_writes_nothing(tmp_path, name, options, message):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=message):
        raise run_synth(tmp_path / name, "--days", 1, *options).exception
    assert list(tmp_path.rglob("*")) == [tmp_path / "folder.csv"]
