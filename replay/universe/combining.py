"""From the lists in force, one of each kind, to the day's `Listing`."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from functools import reduce

from ...core.market.listing import Listing
from . import lists
from .lists import DatedList, Name

TRADE_FOR_TRADE = {"BE", "BZ", "ST", "SZ"}
BAND_LIFE_DAYS = 4  # NSE changes bands from day to day; this reaches across a long weekend
WITH_SERIES = (lists.EQUITIES, lists.BANDS, lists.INSTRUMENTS, lists.MOVED_SERIES)
CHOOSERS = (lists.EQUITIES, lists.ETFS, lists.BANDS, lists.MIS, lists.INSTRUMENTS)


def standing(dated: DatedList, day: date) -> object:
    """Return all that `combine` makes of the day, for one list."""
    if dated.kind == lists.SYMBOL_CHANGES:
        return sum(when <= day for name in dated.names.values() for when, _ in name.changes)
    return dated.as_of > day, _is_current(dated, day)


def combine(by_kind: Mapping[str, DatedList], day: date) -> Listing:
    changes = _symbol_changes(by_kind)

    def names(kind: str, *, current: bool = False) -> dict[str, Name]:
        if kind not in by_kind or (current and not _is_current(by_kind[kind], day)):
            return {}
        return _under_every_symbol(by_kind[kind], changes)

    indices = [kind for kind in sorted(by_kind) if kind.startswith(lists.INDEX_PREFIX)]
    later = [by_kind[kind].as_of for kind in (*CHOOSERS, *indices) if kind in by_kind]
    # Of the lists that give a series, the nearest to the day has the last word.
    with_series = [by_kind[kind] for kind in WITH_SERIES if kind in by_kind]
    with_series.sort(key=lambda dated: (dated.as_of <= day, -abs(dated.as_of - day)))
    series = {s: name.series for dated in with_series for s, name in names(dated.kind).items()}
    mis = {s for s, name in names(lists.MIS).items() if (name.margin_percent or 0) < 100}
    required = {"not_listed": frozenset(names(lists.EQUITIES)), "no_mis": frozenset(mis)}
    bands = names(lists.BANDS)
    derivatives = {symbol: name.band_percent == 0 for symbol, name in bands.items()}
    if futures := names(lists.FUTURES):
        derivatives = dict.fromkeys(series, False) | dict.fromkeys(futures, True)
    pooled = _pooled_actions(by_kind, changes)
    return Listing(
        day,
        barred={symbol: "surveillance" for symbol, name in bands.items() if name.surveillance}
        | {s: "not_series_eq" for s, code in series.items() if code != "EQ"}
        | {s: "trade_for_trade" for s, code in series.items() if code in TRADE_FOR_TRADE}
        | dict.fromkeys(names(lists.ETFS), "etf"),
        required={reason: members for reason, members in required.items() if members},
        indices={k.removeprefix(lists.INDEX_PREFIX): frozenset(names(k)) for k in indices},
        derivatives=derivatives,
        ticks={s: n.tick for s, n in names(lists.INSTRUMENTS, current=True).items() if n.tick},
        band_percents={
            symbol: name.band_percent
            for symbol, name in names(lists.BANDS, current=True).items()
            if name.band_percent
        },
        circuit_limits={
            symbol: name.circuit_limits
            for symbol, name in _names(by_kind, lists.CIRCUIT_LIMITS).items()
            if name.circuit_limits
        },
        renamed=_renamed([change for change in changes if change[0] <= day]),
        actions={s: name.actions for s, name in pooled.items() if name.actions},
        lists_dated=max((as_of for as_of in later if as_of > day), default=None),
    )


def dividends_by_date(by_kind: Mapping[str, DatedList]) -> list[tuple[date, str, float]]:
    pooled = _pooled_actions(by_kind, _symbol_changes(by_kind)).items()
    return sorted((day, s, sum(rupees)) for s, name in pooled for day, rupees in name.dividends)


Changes = list[tuple[date, str, str]]
"""The date, the old symbol and the new, oldest first."""


def _names(by_kind: Mapping[str, DatedList], kind: str) -> dict[str, Name]:
    return by_kind[kind].names if kind in by_kind else {}


def _symbol_changes(by_kind: Mapping[str, DatedList]) -> Changes:
    """Leave out a change whose old symbol has since been given to another company."""
    rows = _names(by_kind, lists.SYMBOL_CHANGES).items()
    changes = sorted((when, old, new) for old, name in rows for when, new in name.changes)
    listed = _names(by_kind, lists.EQUITIES)
    reused = {old for old, new in _renamed(changes).items() if old in listed and new in listed}
    return [change for change in changes if change[1] not in reused]


def _is_current(dated: DatedList, day: date) -> bool:
    """A stale tick or band is worse than the rules' own estimate of it."""
    if dated.kind == lists.INSTRUMENTS:
        return dated.as_of.replace(day=1) == day.replace(day=1)  # ticks are set monthly
    return 0 <= (day - dated.as_of).days <= BAND_LIFE_DAYS


def _under_every_symbol(dated: DatedList, changes: Changes) -> dict[str, Name]:
    """Bars may bear the symbol of their day or, from a vendor, a later one. Answer to both."""
    names = dict(dated.names)
    for _, old, new in changes:
        if old in names:
            names.setdefault(new, names[old])
    for _, old, new in reversed(changes):
        if new in names:
            names.setdefault(old, names[new])
    return names


def _renamed(changes: Changes) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for _, old, new in reversed(changes):
        renamed.setdefault(old, renamed.get(new, new))
    return {old: new for old, new in renamed.items() if old != new}


def _pooled_actions(by_kind: Mapping[str, DatedList], changes: Changes) -> dict[str, Name]:
    """Give each of a company's symbols the actions that were announced under any of them."""
    latest, pooled = _renamed(changes), defaultdict(list)
    for symbol, name in _names(by_kind, lists.ACTIONS).items():
        pooled[latest.get(symbol, symbol)].append(name)
    names = {symbol: reduce(Name.added_to, each) for symbol, each in pooled.items()}
    return names | {old: names[new] for old, new in latest.items() if new in names}
