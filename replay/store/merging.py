"""Which of a stored bar and an incoming one stands."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ...core.market.bars import (
    NAMED_PER_REASON,
    REQUIRED_COLUMNS,
    Flags,
    Ints,
    SetAside,
    describe_rows,
)
from ..reading.basis import BASIS, LIVE, RAW, SPLIT_MOVE, UNKNOWN
from ..reading.rows import Rows, day_numbers, unite

# How far apart two sources' prices for one bar may be, and still be on one scale.
SAME_BAR_TOLERANCE = 0.002


@dataclass
class Added:
    """What became of incoming rows: each is new, repeated, conflicting or set aside.

    Of the conflicting rows, `replaced` took a stored bar's place, and `other_scale` were left out
    because the stored day is adjusted differently. `conflicts` names the first ones.
    """

    new: int = 0
    repeated: int = 0
    conflicting: int = 0
    replaced: int = 0
    other_scale: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    conflicts: list[SetAside] = field(default_factory=list)

    def include(self, other: Added) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)
        del self.conflicts[NAMED_PER_REASON:]

    def count_screened(self, entries: Iterable[SetAside]) -> None:
        for entry in entries:
            if entry.reason == "duplicate":
                self.repeated += entry.rows
            elif entry.reason == "conflict":
                self.include(Added(conflicting=entry.rows, conflicts=[entry]))
            else:
                self.set_aside[entry.reason] += entry.rows


def merge(stored: Rows, incoming: Rows, overwrite: bool) -> tuple[Rows | None, Added]:
    """Return a file's new rows, by time and symbol, or None if it stays as it is.

    With `overwrite`, the incoming bars of a name and day replace all its stored ones but the live.
    """
    rows = unite([stored, incoming])
    order = np.argsort(rows.names * np.int64(2**32) + rows.times, kind="stable")
    rows, is_incoming = rows.take(order), order >= len(stored)
    begins = (np.diff(rows.names) != 0) | (np.diff(day_numbers(rows.times)) != 0)
    name_day = np.concatenate([[0], begins.cumsum()])
    basis = rows.columns[BASIS]

    dropped = np.zeros(len(rows), bool)
    if overwrite:
        dropped = np.isin(name_day, name_day[is_incoming]) & ~is_incoming & (basis != LIVE)
    other_scale = is_incoming & _on_two_scales(rows, name_day, is_incoming, ~dropped)[name_day]

    old = np.flatnonzero(~begins & (np.diff(rows.times) == 0))
    new = old + 1
    same = np.all([rows.columns[c][old] == rows.columns[c][new] for c in REQUIRED_COLUMNS], axis=0)
    wins = (dropped[old] | _outranks(rows, new, old)) & ~other_scale[new]
    keep = ~dropped & ~other_scale
    keep[old], keep[new] = ~wins, wins

    repeated, conflicting = np.zeros(len(rows), bool), other_scale.copy()
    repeated[new], conflicting[new] = same, ~same
    added = Added(
        new=int((is_incoming & ~repeated & ~conflicting).sum()),
        repeated=int(repeated.sum()),
        conflicting=int(conflicting.sum()),
        replaced=int((wins & ~same).sum()),
        other_scale=int((other_scale & conflicting).sum()),
        conflicts=describe_rows(
            "conflict", rows.symbols, rows.names[conflicting].astype(int), rows.times[conflicting]
        ),
    )
    if not (keep & is_incoming).any():
        return None, added
    kept = np.flatnonzero(keep)
    return rows.take(kept[np.argsort(rows.times[kept], kind="stable")]), added


def _outranks(rows: Rows, new: Ints, old: Ints) -> Flags:
    """A live bar stands, then more volume, then as in a replay of files, then a known basis."""
    basis = rows.columns[BASIS]
    ranking = ["volume", *sorted(set(REQUIRED_COLUMNS) - {"volume"})]
    ranking += sorted(rows.columns.keys() - {BASIS, *ranking})
    wins, tied = np.zeros(len(new), bool), np.ones(len(new), bool)
    for values in (basis == LIVE, *(rows.columns[name] for name in ranking), basis != UNKNOWN):
        ours, theirs = (np.nan_to_num(values[side], nan=-np.inf) for side in (new, old))
        wins |= tied & (ours > theirs)
        tied &= ours == theirs
    return wins


def _on_two_scales(rows: Rows, name_day: Ints, is_incoming: Flags, counted: Flags) -> Flags:
    """Say for each name and day whether a split or the like lies between its two sources.

    Their prices are compared wherever a bar of one is next to a bar of the other.
    """
    at = np.flatnonzero(counted)
    meet = (np.diff(name_day[at]) == 0) & np.diff(is_incoming[at])
    earlier, later = at[:-1][meet], at[1:][meet]
    basis, opens = np.maximum(rows.columns[BASIS], RAW), rows.columns["open"]
    differ, same_bar = basis[earlier] != basis[later], rows.times[earlier] == rows.times[later]
    compared = differ | (same_bar & (basis[later] == UNKNOWN))  # two unknowns may differ too
    allowed = np.where(differ & same_bar, SAME_BAR_TOLERANCE, SPLIT_MOVE)[compared]
    earlier, later = earlier[compared], later[compared]
    gaps = np.log(opens[later] / opens[earlier]) * np.where(is_incoming[later], 1, -1)
    gap, limit = (np.bincount(name_day[later], each, name_day[-1] + 1) for each in (gaps, allowed))
    return np.abs(gap) > limit
