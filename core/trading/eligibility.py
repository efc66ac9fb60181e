"""Why a name that has a bar today may not be ranked, and which inputs are too old to trust."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..events import BookSpec
from ..market.bars import Columns, Flags, Floats, Ints
from ..market.day import DecisionSnapshot, Market
from ..market.foreign import closes_after_nse
from ..market.history import opened_without_volume
from ..market.listing import Listing, index_key

NOT_NAMED = "not_named"
NO_TRADE = "no_trade"

# Why a book ranked nothing, each with what to change.
NO_BARS = "no bars before the decision; set decide_at later, or use shorter bars"
TOO_FEW_DAYS = "too few earlier days; give it more history, or start later with --from"
_NO_SYMBOLS = "none of its symbols had a bar; check `symbols` against `costwall data check`"
_REMEDIES = {
    "incomplete": "it needs volume in the day's first bar and in the last before decide_at, so "
    "use data that has both, or move decide_at",
    "short_history": "give it more earlier days, or start later with --from",
    "closes_before_exit": "set exit_at earlier",
    NO_TRADE: "the bars have no volume, so read them again with --column volume=HEADING or from "
    "a file that has it",
    "an_index": 'set product = "futures" to trade an index',
    "closes_later": "add NSE's own names, since a foreign series is never ranked",
    "not_in_index": "change `index`, or import its members for these dates",
    "below_min_price": "lower min_price",
    "below_min_turnover": "lower min_turnover",
}
_ON_THE_LISTS = (
    "import the lists and corporate actions of these dates with `costwall universe import`"
)


def why_nothing_ranked(reasons: Iterable[str]) -> str:
    """Word the reasons that left out all of a book's names, and their remedies."""
    if not (reasons := sorted(set(reasons))):
        return _NO_SYMBOLS
    remedies = dict.fromkeys(_REMEDIES.get(reason, _ON_THE_LISTS) for reason in reasons)
    return "; ".join([f"every name was {', '.join(reasons)}", *remedies])


def intraday_reasons(
    spec: BookSpec, market: Market, snapshot: DecisionSnapshot, daily: Columns, exits_due: Ints
) -> NDArray[np.str_]:
    """Return a reason for each of today's names, or "" for one that may be ranked."""
    assert market.tape
    faults = _filters(spec, market.listing, snapshot) | {
        "incomplete": ~_traded_at_both_ends(snapshot.bars, market.tape.seconds),
        "short_history": (daily["volume"] > 0).sum(axis=0) < spec.lookback_days,
        "closes_before_exit": exits_due == 0,
    }
    reasons = np.select(list(faults.values()), list(faults), "")
    listing, symbols = market.listing, snapshot.today.symbols
    if snapshot.faults or listing.barred or listing.required:
        barred = [listing.why_barred(s) or snapshot.faults.get(s, "") for s in symbols]
        reasons = np.where((np.array(barred) != "") & (reasons != NOT_NAMED), barred, reasons)
    return reasons


def daily_reasons(
    spec: BookSpec, market: Market, snapshot: DecisionSnapshot, indices: Flags
) -> NDArray[np.str_]:
    """As above. The lists that bar a name from intraday trading do not bind a daily book."""
    symbols = snapshot.today.symbols
    faults = _filters(spec, market.listing, snapshot) | {
        "an_index": indices & (spec.settings.product != "futures"),
        NO_TRADE: ~indices & (snapshot.today.prices["volume"] == 0),
        "closes_later": np.fromiter(map(closes_after_nse, symbols), np.bool_),
    }
    # A required list with no name on it stands for lists that could not be read.
    unread = [reason for reason, names in market.listing.required.items() if not names]
    faults |= dict.fromkeys(unread, np.ones(len(symbols), np.bool_))
    reasons = np.select(list(faults.values()), list(faults), "")
    return np.where(reasons == "", [snapshot.faults.get(symbol, "") for symbol in symbols], reasons)


def stale_series(spec: BookSpec, closes: Floats) -> list[str]:
    return [
        symbol
        for symbol, days in spec.fresh_days.items()
        if np.isnan(closes[-days - 1 :, spec.series.index(symbol)]).all()
    ]


def _filters(spec: BookSpec, listing: Listing, snapshot: DecisionSnapshot) -> dict[str, Flags]:
    settings, symbols = spec.settings, snapshot.today.symbols
    not_named = np.zeros(len(symbols), np.bool_)
    if settings.symbols or spec.closes_later:
        named = set(settings.symbols or symbols) - set(spec.closes_later)
        not_named = np.array([symbol not in named for symbol in symbols])
    return {
        NOT_NAMED: not_named,
        "not_in_index": _outside(settings.index, listing, symbols),
        "below_min_price": snapshot.today.prices["close"] < (settings.min_price or 0),
        "below_min_turnover": snapshot.estimates.turnover < (settings.min_turnover or 0),
    }


def _outside(index: str | None, listing: Listing, symbols: tuple[str, ...]) -> Flags:
    if index is None:
        return np.zeros(len(symbols), np.bool_)
    if (members := listing.indices.get(index_key(index))) is None:
        raise InputError(f"the members of {index} are not known. Import its list.")
    return np.array([symbol not in members for symbol in symbols])


def _traded_at_both_ends(bars: Columns, bar_seconds: int) -> Flags:
    volume, rows = bars["volume"], max(1, 60 // bar_seconds)
    at_open = (volume[:rows] > 0).any(axis=0) | opened_without_volume(bars)
    return np.asarray(at_open & (volume[-rows:] > 0).any(axis=0))
