"""Add bars to the store. Each file changes atomically, under a lock, and only if it must."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import count, groupby
from pathlib import Path

import numpy as np
from filelock import FileLock

from ...core.errors import InputError
from ...core.market.bars import DayBars
from ...core.rules.market import Rules
from ..reading.ahead import in_order
from ..reading.basis import BASIS, LIVE, with_basis
from ..reading.options import ReadOptions
from ..reading.rows import DAILY, Rows, long_rows, unite
from ..reading.screen import screen_any_day
from ..reading.sorter import DaySorter
from .folder import FOLDER_NAME, StoreFolder
from .merging import Added, merge
from .tables import read_file, summary, write_file

LOCKS = 16
FILE_ROWS = 500_000  # bounds a writer's memory; a day of 1,333 names in one-minute bars
Day = tuple[date, Rows]


class BarStore:
    """Nothing is created until bars are added. Any number of processes may add at once."""

    def __init__(self, home: Path) -> None:
        self.folder = StoreFolder(home / FOLDER_NAME)

    def add(
        self, rows: Rows, rules: Rules, *, adjusted: bool | None, as_of: date | None = None
    ) -> Added:
        """Screen and store rows of one bar length, in any order and of any dates.

        `adjusted` says whether the prices already reflect splits and bonuses up to `as_of`, by
        default today. None means that nobody knows.
        """
        if not len(rows):
            return Added()
        with DaySorter(FILE_ROWS) as sorter:
            sorter.add(
                with_basis(rows, ReadOptions(adjusted=adjusted, as_of=as_of if adjusted else None))
            )
            return self.add_sorted(sorter.release(), rules)

    def add_day(self, day: DayBars, basis: int = LIVE) -> Added:
        """Store a day as the daemon saw it. No import alters `LIVE` bars: books traded on them."""
        rows = long_rows(day)
        rows.columns[BASIS] = np.full(len(rows), float(basis))
        return self._write(day.day, rows, overwrite=False)

    def add_sorted(
        self, days: Iterable[tuple[date, list[Rows]]], rules: Rules, overwrite: bool = False
    ) -> Added:
        """Store what a `DaySorter` releases. Rows with no `BASIS` column are of unknown basis."""

        def store(one_file: Sequence[Day]) -> Added:
            screened = [screen_any_day(day, rules, rows) for day, rows in one_file]
            added = Added()
            for bars in screened:
                added.count_screened(bars.set_aside)
            rows = unite([long_rows(bars) for bars in screened])
            rows.columns[BASIS] = np.nan_to_num(rows.columns.get(BASIS, np.zeros(len(rows))))
            added.include(self._write(one_file[0][0], rows, overwrite))
            return added

        total = Added()
        for added in in_order(store, _by_file(days)):
            total.include(added)
        return total

    def _write(self, day: date, rows: Rows, overwrite: bool) -> Added:
        if not len(rows):
            return Added()
        period, locks = self.folder.period(rows.seconds, day), self.folder.path / ".locks"
        try:
            locks.mkdir(parents=True, exist_ok=True)
            with FileLock(locks / "format"):
                self.folder.create()
            with FileLock(locks / str(int(period.name.replace("-", "")) % LOCKS)):
                for left_by_a_kill in period.parent.glob(f".{period.name}.*"):
                    left_by_a_kill.unlink()
                return _add_to(self.folder.files(rows.seconds, day, day), period, rows, overwrite)
        except OSError as error:
            raise InputError(
                f"Cannot write to {period.parent}: {error.strerror or error}. Free some space or "
                "check the folder's owner, then repeat the command. Stored bars are unharmed."
            ) from None


def _add_to(files: list[Path], period: Path, rows: Rows, overwrite: bool) -> Added:
    """Send each name to the file that has it, and new names to one with room, or a new one."""
    total = Added()
    for path in files:
        stored_rows, stored_symbols = summary(path)
        goes_here = np.array([symbol in stored_symbols for symbol in rows.symbols])[rows.names]
        has_room = stored_rows + len(rows) - goes_here.sum() <= FILE_ROWS
        if path == files[-1] and (has_room or rows.seconds == DAILY):
            goes_here[:] = True
        if goes_here.any():
            merged, added = merge(read_file(path, rows.seconds), rows.take(goes_here), overwrite)
            if merged:
                write_file(path, merged)
            total.include(added)
            rows = rows.take(~goes_here)
    if len(rows):
        parts = (period.with_suffix(f".part{n}.parquet" if n > 1 else ".parquet") for n in count(1))
        write_file(next(path for path in parts if path not in files), rows)
        total.new += len(rows)
    return total


def _by_file(days: Iterable[tuple[date, list[Rows]]]) -> Iterator[list[Day]]:
    for _, month in groupby(days, lambda day: day[0].replace(day=1)):
        daily: list[Day] = []
        for day, lengths in month:
            for rows in lengths:
                if rows.seconds == DAILY:
                    daily.append((day, rows))
                else:
                    yield [(day, rows)]
        if daily:
            yield daily
