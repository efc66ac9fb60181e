"""The daily features, the network, and the statistics that grade them."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.signal import lfilter

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.models.daily.features import features, named_features
from costwall.models.daily.network import DailyNetwork
from costwall.models.transformer import TransformerBlock
from costwall.replay.source import read_daily
from costwall.research.daily.ensembles import fold_plans, main_plan
from costwall.research.daily.history import find_inputs, later_moves, read_sectors
from costwall.research.daily.skill import auc, auc_error, fit_platt, skill_by_horizon
from support import shared
from support.daily_models import BRIEF, bars, changed, fitted, history


@pytest.mark.parametrize(("cross_section", "inputs", "count"), [(0, 19, 69_589), (1, 29, 70_229)])
def test_the_networks_have_the_published_sizes(cross_section, inputs, count):
    assert features(history(bars(300)).market, cross_section).shape[-1] == inputs
    assert sum(each.numel() for each in DailyNetwork(inputs).parameters()) == count


def test_the_fast_block_is_the_shared_one_and_its_dropout_is_unbiased():
    torch.manual_seed(0)
    block, tokens = DailyNetwork(19).blocks[0].requires_grad_(False), torch.randn(2, 60, 64)
    exact = TransformerBlock.forward(block.eval(), tokens)
    assert torch.allclose(block(tokens), exact, atol=1e-5)
    errors = torch.stack([block.train()(tokens) - exact for _ in range(100)])
    assert 0 < errors.mean(dim=0).abs().mean() < errors.abs().mean() / 7


def test_auc_and_its_error_match_the_published_figures():
    assert auc_error(0.438906401, 359, 319) == pytest.approx(0.022078033, abs=1e-9)
    assert auc_error(0.552245123, 413 / 20, 246 / 20) == pytest.approx(0.103940728, abs=1e-9)
    ratings = np.repeat([1.0, 2, 3, 4, 5] * 2, [33, 6, 6, 11, 2, 3, 2, 2, 11, 33])
    area = auc(ratings, np.repeat([-1.0, 1], [58, 51]))
    assert (area, auc_error(area, 51, 58)) == pytest.approx((0.893171, 0.032487), abs=1e-6)


def test_a_persistent_useless_score_seldom_claims_skill_and_a_backward_one_never():
    random, claims = np.random.default_rng(0), 0
    for _ in range(200):
        walk = random.normal(0.03, 1, 680).cumsum()
        moves = np.stack([walk[h : 660 + h] - walk[:660] for h in range(1, 21)], axis=-1)[:, None]
        scores = lfilter([1], [1, -0.99], random.normal(size=moves.shape), axis=0)
        claims += any(each.is_skill for each in skill_by_horizon(scores, moves))
    assert claims <= 10
    assert all(each.is_skill for each in skill_by_horizon(moves, moves))
    assert not any(each.is_skill for each in skill_by_horizon(-moves, moves))
    assert {each.auc for each in skill_by_horizon(scores, np.abs(moves))} == {None}


def test_platt_recovers_a_curve_and_never_reverses_a_ranking():
    random = np.random.default_rng(0)
    scores = random.normal(size=(5000, 3))
    moves = scores * [1, -1, 0] + [0.5, 0, 99] + random.logistic(size=scores.shape)
    platt = fit_platt(scores, moves)
    assert (platt.slopes[0], platt.intercepts[0]) == pytest.approx((1, 0.5), abs=0.1)
    assert platt.slopes[1] == 0 and 0.99 < platt.chances(scores)[:, 2].min() < 1


def test_features_match_their_definitions():
    market = history(bars(400)).market
    close, volume = pd.DataFrame(market.stock_close), pd.DataFrame(market.stock_volume)
    returns, vix = close.pct_change(), pd.Series(market.closes("vix"))
    universe = returns.mean(axis=1)
    beta = returns.rolling(252).cov(universe).div(universe.rolling(252).var(), axis=0).iloc[-1]
    residuals = returns.tail(60) - np.outer(universe.tail(60), beta)
    spx = np.log(market.closes("spx"))
    expected = {
        "volatility_20": returns.tail(20).std(),
        "mean_return_5": returns.tail(5).mean(),
        "above_average_10": close.iloc[-1] / close.tail(10).mean() - 1,
        "volume_surge_5": np.log(volume.tail(5).mean() / volume.tail(60).mean()),
        "vix_z_60": (vix.iloc[-1] - vix.tail(60).mean()) / vix.tail(60).std(),
        "spx_return": spx[-2] - spx[-3],  # last night's
        "breadth": (close.iloc[-1] > close.tail(20).mean()).mean(),
        "dispersion": np.log1p(returns.iloc[-1]).std(),
        "year_momentum_rank": (close.iloc[-22] / close.iloc[-253]).rank(pct=True) - 0.5,
        "beta_rank": beta.rank(pct=True) - 0.5,
        "own_volatility_rank": residuals.std().rank(pct=True) - 0.5,
    }
    found = named_features(market, True)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name][-1], values, rtol=1e-7, err_msg=name)


@pytest.mark.parametrize("cross_section", [False, True])
def test_a_day_s_features_know_nothing_of_later_days_or_tonight_s_foreign_closes(cross_section):
    days = bars(400)
    later = changed(days, range(351, 400), days[0].symbols, lambda _, values: values * 1.1)
    later = changed(later, [350], ["GSPC", "USDINR", "CRUDE"], lambda _, values: values * 1.1)
    before, after = (features(history(each).market, cross_section) for each in (days, later))
    np.testing.assert_array_equal(before[:351], after[:351])
    assert not np.array_equal(before[351], after[351])


def test_a_split_in_unadjusted_prices_is_no_return():
    def halve(column, values):
        return values * (2 if column == "volume" else 0.5)

    split = changed(bars(400), range(300, 400), ["SYNTH001"], halve)
    before, after = (features(history(each).market, True) for each in (bars(400), split))
    np.testing.assert_allclose(before, after, atol=1e-6)


def test_no_label_crosses_a_boundary_and_the_folds_tile_the_last_three_fifths():
    taught = history(bars())
    main, folds = main_plan(taught, BRIEF), fold_plans(taught, BRIEF)
    for train, validation, test in (plan.split for plan in (main, *folds)):
        assert train[-1] + 20 < validation[0] and validation[-1] + 20 < test[0]
    assert len(folds) == 8 and len(main.split.test) == round(0.15 * 1130)
    assert [row for fold in folds for row in fold.split.test] == list(range(572, 1250))
    close = taught.market.closes("index")
    moves = later_moves(taught.market, False, False)[:, 0]
    assert moves[5, 19] == np.log(close[25] / close[5]) and np.isnan(moves[-20, 19])


def test_held_out_days_change_nothing_that_was_fitted():
    days, random = bars(700), np.random.default_rng(0)
    one = fitted(days)

    def jostle(_, values):
        return values * random.uniform(0.95, 1.05)

    other = fitted(changed(days, one.split.test, days[0].symbols, jostle))
    assert one.stored.files == other.stored.files and one.spec.skill != other.spec.skill
    for part in ("features", "outputs", "platt", "thresholds"):
        assert getattr(one.spec, part) == getattr(other.spec, part)
    assert one.spec.fitted_until == days[one.split.test[0] - 1].day


def test_missing_inputs_and_bad_lists_are_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="have no SENTIMENT"):
        find_inputs(bars(300), None, sentiment=True)
    with pytest.raises(InputError, match="has 1 stocks"):
        find_inputs(bars(300), {"SYNTH001": "it", "ABSENT": "it"})
    with pytest.raises(InputError, match="needs at least 400"):
        main_plan(history(bars(300)), BRIEF)
    (path := tmp_path / "list.csv").write_text(
        "\ufeffCompany;Industry;Symbol\r\nA;IT ; infy.ns\r\n"
    )
    assert read_sectors(path) == {"INFY": "it"}
    path.write_text("symbol\nINFY\n")
    with pytest.raises(InputError, match="no Sector or Industry column"):
        read_sectors(path)


def test_real_features_are_stationary_and_end_where_the_stocks_do():
    real = history(list(read_daily([shared("data/daily")], Rules())))
    assert str(real.market.days[-1]) == "2025-09-18" and "most of the stocks" in real.stale_since()
    values = features(real.market, False)[real.usable(False), 0]
    early, late = (np.nanmean(half, axis=0) for half in np.array_split(values, 2))
    assert np.isnan(values).mean() < 0.01
    assert (np.abs(early - late) < np.nanstd(values, axis=0)).all()
