"""The lists under `home`, one JSON file for each kind and date, and a day's `Listing` from them."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from ...core.atomic import replacing
from ...core.errors import InputError
from ...core.events import Configure
from ...core.market.listing import Dividend, Listing, index_key
from . import lists
from .combining import combine, dividends_by_date, standing
from .instruments import from_instruments
from .lists import DatedList, Name

Saved = Literal["new", "unchanged", "replaced", "extended"]

RECENT = timedelta(days=45)  # a holding that has not traded for longer has been closed


class Universe:
    def __init__(self, home: Path, indices: Iterable[str] = ()) -> None:
        """Listings hold the members of `indices`, each of which must have been imported."""
        self.folder = home / "universe"
        self._index_kinds = set()
        for index in indices:
            if (kind := lists.INDEX_PREFIX + index_key(index)) not in self.dates():
                raise InputError(
                    f"The index '{index}' was never imported. Download its constituents from "
                    "niftyindices.com, and run `costwall universe import` on the file. "
                    f"Imported so far: {', '.join(self.indices()) or 'none'}."
                )
            self._index_kinds.add(kind)
        self._combined: tuple[tuple[str, object], Listing] | None = None

    @classmethod
    def for_books(cls, home: Path, setup: Configure) -> Universe:
        """Open the lists with the indices that the books name."""
        return cls(home, filter(None, (spec.settings.index for spec in setup.books.values())))

    @property
    def empty_notice(self) -> str:
        return f"{self.folder} has no lists. `costwall universe import` adds them."

    def dates(self) -> dict[str, list[date]]:
        """Return the dates on file for each kind of list, oldest first."""
        found: dict[str, list[date]] = {}
        for path in sorted(self.folder.glob("*.????-??-??.json")):
            kind, day, _ = path.name.rsplit(".", 2)
            found.setdefault(kind, []).append(date.fromisoformat(day))
        return found

    def indices(self) -> list[str]:
        return [kind.removeprefix(lists.INDEX_PREFIX) for kind in self.dates() if _is_index(kind)]

    def symbols(self, day: date) -> list[str]:
        """Return every symbol on a list that is in force."""
        current = [each for each in self.in_force(day) if each[0] != lists.SYMBOL_CHANGES]
        return sorted({symbol for each in current for symbol in self.load(*each).names})

    def load(self, kind: str, as_of: date) -> DatedList:
        return self._read(kind, as_of)[0]

    def save(self, dated: DatedList) -> Saved:
        """Keep a list. It takes the place of one of its kind and date, unless rows add up."""
        path = self._path(dated.kind, dated.as_of)
        saved: Saved = "replaced" if path.exists() else "new"
        if path.exists() and dated.kind in (*lists.CUMULATIVE, *lists.ONE_DAY_ONLY):
            dated, saved = _merged([self.load(dated.kind, dated.as_of), dated]), "extended"
        text = msgspec.json.encode(dated, order="deterministic")
        try:
            if path.exists() and path.read_bytes() == text:
                return "unchanged"
            with replacing(path) as draft:
                draft.write_bytes(text)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Set COSTWALL_HOME to a writable folder."
            ) from None
        return saved

    def save_instruments(self, day: date, rows: Iterable[Mapping[str, str]]) -> None:
        """Keep the series, ticks and stock futures in Kite's instruments, as `csv.DictReader` rows.

        The rows may be of NSE, of NFO, or of every exchange.
        """
        for kind, names in from_instruments(rows).items():
            self.save(DatedList(kind, day, names))

    def save_circuit_limits(self, day: date, limits: Mapping[str, tuple[float, float]]) -> None:
        """Keep each symbol's lower and upper limit for `day`, beside any saved before."""
        names = {
            s: Name(circuit_limits=both) for s, both in limits.items() if 0 < both[0] < both[1]
        }
        self.save(DatedList(lists.CIRCUIT_LIMITS, day, names))

    def stamp(self) -> int:
        """Return a number that changes whenever a list is saved."""
        return self.folder.stat().st_mtime_ns if self.folder.is_dir() else 0

    def in_force(self, day: date) -> list[tuple[str, date]]:
        """Choose each kind's latest list that is not after `day`; failing that, its earliest."""
        chosen = []
        for kind, dates in self.dates().items():
            if kind in lists.CUMULATIVE:
                chosen += [(kind, as_of) for as_of in dates]
            elif kind in lists.ONE_DAY_ONLY:
                chosen += [(kind, day)] if day in dates else []
            elif kind in self._index_kinds or not _is_index(kind):
                chosen.append((kind, dates[max(0, bisect_right(dates, day) - 1)]))
        return chosen

    def listing_for(self, day: date) -> Listing:
        chosen = [self._read(kind, as_of) for kind, as_of in self.in_force(day)]
        if not chosen:
            return Listing(day)
        fingerprint = xxh3_64_hexdigest("".join(digest for _, digest in chosen).encode())
        # Most days of a replay share their lists, and combining thousands of names is slow.
        key = fingerprint, [standing(dated, day) for dated, _ in chosen]
        if not self._combined or self._combined[0] != key:
            kinds = {dated.kind for dated, _ in chosen}
            by_kind = {k: _merged([each for each, _ in chosen if each.kind == k]) for k in kinds}
            if not self._combined or self._combined[0][0] != fingerprint:
                self._dividends = dividends_by_date(by_kind)
            self._combined = key, combine(by_kind, day)
        since, until = (
            bisect_right(self._dividends, each, key=itemgetter(0)) for each in (day - RECENT, day)
        )
        recent: dict[str, tuple[Dividend, ...]] = {}
        for ex_date, symbol, rupees in self._dividends[since:until]:
            recent[symbol] = (*recent.get(symbol, ()), Dividend(ex_date, rupees))
        return replace(self._combined[1], day=day, fingerprint=fingerprint, dividends=recent)

    def _path(self, kind: str, as_of: date) -> Path:
        return self.folder / f"{kind}.{as_of}.json"

    def _read(self, kind: str, as_of: date) -> tuple[DatedList, str]:
        path = self._path(kind, as_of)
        try:
            status = path.stat()
            return _read_file(path, status.st_ino, status.st_mtime_ns)
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(
                f"Cannot read {path}: {error}. Remove it, and import that list again."
            ) from None


class _Header(msgspec.Struct):
    format: int


@lru_cache(maxsize=64)
def _read_file(path: Path, *version: int) -> tuple[DatedList, str]:
    text = path.read_bytes()
    if msgspec.json.decode(text, type=_Header).format > lists.FORMAT:
        raise InputError(f"{path} was written by a newer costwall. Upgrade to read it.")
    return msgspec.json.decode(text, type=DatedList), xxh3_64_hexdigest(text)


def _is_index(kind: str) -> bool:
    return kind.startswith(lists.INDEX_PREFIX)


def _merged(oldest_first: list[DatedList]) -> DatedList:
    names = dict(oldest_first[0].names)
    for dated in oldest_first[1:]:
        for symbol, name in dated.names.items():
            names[symbol] = name.added_to(names[symbol]) if symbol in names else name
    return replace(oldest_first[-1], names=names)
