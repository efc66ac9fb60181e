"""Why a name that has a bar today may not be ranked, and which inputs are too old to trust."""

import numpy as np
from numpy.typing import NDArray

from ..bars import Columns, Flags, Floats, Ints
from ..errors import InputError
from ..events import BookSpec
from ..foreign import closes_after_nse
from ..listing import Listing, index_key
from ..market import Market, Outlook

NOT_NAMED = "not_named"
NO_TRADE = "no_trade"


def intraday_reasons(
    spec: BookSpec, market: Market, outlook: Outlook, daily: Columns, exits_due: Ints
) -> NDArray[np.str_]:
    """Return a reason for each of today's names, or "" for one that may be ranked."""
    assert market.tape
    faults = _filters(spec, market.listing, outlook) | {
        "incomplete": ~_traded_at_both_ends(outlook.bars["volume"], market.tape.seconds),
        "short_history": (daily["volume"] > 0).sum(axis=0) < spec.lookback_days,
        "closes_before_exit": exits_due == 0,
    }
    reasons = np.select(list(faults.values()), list(faults), "")
    listing, symbols = market.listing, outlook.today.symbols
    if outlook.faults or listing.barred or listing.required:
        barred = [listing.why_barred(s) or outlook.faults.get(s, "") for s in symbols]
        reasons = np.where((np.array(barred) != "") & (reasons != NOT_NAMED), barred, reasons)
    return reasons


def daily_reasons(
    spec: BookSpec, market: Market, outlook: Outlook, indices: Flags
) -> NDArray[np.str_]:
    """As above. The lists that bar a name from intraday trading do not bind a daily book."""
    symbols = outlook.today.symbols
    faults = _filters(spec, market.listing, outlook) | {
        "an_index": indices & (spec.settings.product != "futures"),
        NO_TRADE: ~indices & (outlook.today.prices["volume"] == 0),
        "closes_later": np.fromiter(map(closes_after_nse, symbols), np.bool_),
    }
    # A required list with no name on it stands for lists that could not be read.
    unread = [reason for reason, names in market.listing.required.items() if not names]
    faults |= dict.fromkeys(unread, np.ones(len(symbols), np.bool_))
    reasons = np.select(list(faults.values()), list(faults), "")
    return np.where(reasons == "", [outlook.faults.get(symbol, "") for symbol in symbols], reasons)


def stale_series(spec: BookSpec, closes: Floats) -> list[str]:
    return [
        symbol
        for symbol, days in spec.fresh_days.items()
        if np.isnan(closes[-days - 1 :, spec.series.index(symbol)]).all()
    ]


def _filters(spec: BookSpec, listing: Listing, outlook: Outlook) -> dict[str, Flags]:
    settings, symbols = spec.settings, outlook.today.symbols
    not_named = np.zeros(len(symbols), np.bool_)
    if settings.symbols or spec.closes_later:
        named = set(settings.symbols or symbols) - set(spec.closes_later)
        not_named = np.array([symbol not in named for symbol in symbols])
    return {
        NOT_NAMED: not_named,
        "not_in_index": _outside(settings.index, listing, symbols),
        "below_min_price": outlook.today.prices["close"] < (settings.min_price or 0),
        "below_min_turnover": outlook.estimates.turnover < (settings.min_turnover or 0),
    }


def _outside(index: str | None, listing: Listing, symbols: tuple[str, ...]) -> Flags:
    if index is None:
        return np.zeros(len(symbols), np.bool_)
    if (members := listing.indices.get(index_key(index))) is None:
        raise InputError(f"the members of {index} are not known. Import its list.")
    return np.array([symbol not in members for symbol in symbols])


def _traded_at_both_ends(volume: Floats, bar_seconds: int) -> Flags:
    rows = max(1, 60 // bar_seconds)
    return np.asarray((volume[:rows] > 0).any(axis=0) & (volume[-rows:] > 0).any(axis=0))
