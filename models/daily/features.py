"""The daily features. A day's row holds only what was known after that day's close in Mumbai."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from ...core.market.bars import Columns, Flags, Floats
from .market import DailyMarket, ages, lagged

Matrix = NDArray[np.float32]

WINDOW_DAYS = 60
HORIZONS = 20
WARM_UP_DAYS = 2 * WINDOW_DAYS  # a window, whose first row has a 60-day z-score
CARRY_DAYS = 5
LEAST_KNOWN_SHARE = 0.8
MONTH_DAYS, YEAR_DAYS = 21, 252
# Sentiment is stored as a daily bar, whose price must be positive.
SENTIMENT_NEUTRAL, SENTIMENT_RANGE = 100, 10


def features(market: DailyMarket, cross_section: bool) -> Matrix:
    """Return [day, name, feature], NaN where unknown. The index is a timing model's one name."""
    columns = named_features(market, cross_section).values()
    return np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32)


@np.errstate(divide="ignore", invalid="ignore")
def named_features(market: DailyMarket, cross_section: bool) -> Columns:
    stocks = _carried(market.stock_close)
    volume = np.where(market.stock_volume > 0, market.stock_volume, np.nan)
    usual_volume = _mean(volume, 60)
    volumes = {
        "volume_surge": np.log(volume / usual_volume),
        "volume_surge_5": np.log(_mean(volume, 5) / usual_volume),
    }
    if cross_section:
        own = _of_prices(stocks)
        return own | volumes | _of_market(market, stocks) | _relative(market, stocks, own)
    # An index has no volume of its own, in a broker's feed or in most of its history.
    volumes = {name: _across(values) for name, values in volumes.items()}
    return _of_prices(market.closes("index")[:, None]) | volumes | _of_market(market, stocks)


def scorable(market: DailyMarket, cross_section: bool) -> Flags:
    """Return [day, name]: whether a name has a bar that day, and had one before its window."""
    close = market.stock_close if cross_section else market.closes("index")[:, None]
    return np.isfinite(close) & np.isfinite(lagged(_carried(close), WARM_UP_DAYS))


def _of_prices(close: Floats) -> Columns:
    returns = close / lagged(close, 1) - 1
    return {
        "return": returns,
        **{f"mean_return_{days}": _mean(returns, days) for days in (5, 10, 20)},
        **{f"volatility_{days}": _deviation(returns, days) for days in (5, 10, 20)},
        "momentum_10": close / lagged(close, 10) - 1,
        "above_average_10": close / _mean(close, 10) - 1,
    }


def _of_market(market: DailyMarket, stocks: Floats) -> Columns:
    vix = _carried(market.closes("vix")[:, None])
    spx, usdinr, crude = (
        lagged(_carried(market.closes(source)[:, None]), 1) for source in ("spx", "usdinr", "crude")
    )
    # Rounding keeps a price that has not moved from being "above" its own average.
    gaps, moves = np.round(stocks / _mean(stocks, 20) - 1, 9), _log_return(stocks, 1)
    count = np.isfinite(moves).sum(axis=1, keepdims=True)
    columns = {
        "vix_change": _log_return(vix, 1),
        "vix_z_60": (vix - _mean(vix, 60)) / np.maximum(_deviation(vix, 60), 1e-3),
        "spx_return": _log_return(spx, 1),
        "spx_return_5": _log_return(spx, 5),
        "usdinr_return": _log_return(usdinr, 1),
        "crude_return": _log_return(crude, 1),
        "breadth": _across(np.heaviside(gaps, 0)),
        "dispersion": np.sqrt(_across((moves - _across(moves)) ** 2) * count / (count - 1)),
    }
    if "sentiment" in market.inputs.symbols:
        level = lagged(market.closes("sentiment")[:, None], 1)
        columns["sentiment"] = (level - SENTIMENT_NEUTRAL) / SENTIMENT_RANGE
        columns["has_headlines"] = np.isfinite(level).astype(float)
    return columns


def _relative(market: DailyMarket, close: Floats, own: Columns) -> Columns:
    returns, momentum = own["return"], own["momentum_10"]
    sectors = np.array([market.inputs.sectors[stock] for stock in market.inputs.stocks])
    sector_momentum = np.empty_like(momentum)
    for sector in set(sectors):
        sector_momentum[:, sectors == sector] = _across(momentum[:, sectors == sector])
    universe = np.where(np.isfinite(returns), _across(returns), np.nan)
    beta = _covariance(returns, universe, YEAR_DAYS) / _covariance(universe, universe, YEAR_DAYS)
    own_variance = (
        _covariance(returns, returns, 60)
        - 2 * beta * _covariance(returns, universe, 60)
        + beta**2 * _covariance(universe, universe, 60)
    )
    return {
        "return_over_universe": returns - _across(returns),
        "momentum_over_universe": momentum - _across(momentum),
        "momentum_rank": _rank(momentum),
        "return_rank": _rank(returns),
        "volatility_rank": _rank(own["volatility_20"]),
        "momentum_over_sector": momentum - sector_momentum,
        "year_momentum_rank": _rank(lagged(close, MONTH_DAYS) / lagged(close, YEAR_DAYS)),
        "reversal_rank": _rank(-_log_return(close, MONTH_DAYS)),
        "beta_rank": _rank(beta),
        "own_volatility_rank": _rank(own_variance),
    }


def _carried(close: Floats) -> Floats:
    """Carry a close forward over a short gap, such as a foreign holiday."""
    age = ages(close)
    rows = np.maximum(np.arange(len(close))[:, None] - age, 0)
    return np.where(age <= CARRY_DAYS, np.take_along_axis(close, rows, axis=0), np.nan)


def _log_return(close: Floats, days: int) -> Floats:
    return np.log(close / lagged(close, days))


def _sum(values: Floats, days: int) -> Floats:
    totals = np.nancumsum(values, axis=0)
    return totals - np.nan_to_num(lagged(totals, days))


def _count(values: Floats, days: int) -> Floats:
    known = _sum(np.isfinite(values).astype(float), days)
    return np.where(known >= LEAST_KNOWN_SHARE * days, known, np.nan)


def _mean(values: Floats, days: int) -> Floats:
    return _sum(values, days) / _count(values, days)


def _covariance(first: Floats, second: Floats, days: int) -> Floats:
    count = _count(first, days)
    return (_sum(first * second, days) - _sum(first, days) * _sum(second, days) / count) / (
        count - 1
    )


def _deviation(values: Floats, days: int) -> Floats:
    return np.sqrt(np.maximum(_covariance(values, values, days), 0))


def _across(values: Floats) -> Floats:
    """Return each day's mean over the names that have a value."""
    total, count = np.nansum(values, axis=1), np.isfinite(values).sum(axis=1)
    return np.asarray(total / count)[:, None]


def _rank(values: Floats) -> Floats:
    # Running sums have rounding errors that depend on their first day. These must not break ties.
    ranks = rankdata(np.round(values, 12), axis=1, nan_policy="omit")
    return np.asarray(ranks / np.isfinite(values).sum(axis=1, keepdims=True) - 0.5)
