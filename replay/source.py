"""History from files or the bar store, as whole screened days in date order."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from ..core.errors import InputError, NoBarsThen
from ..core.market.bars import DayBars
from ..core.rules.market import Rules
from .reading.basis import adjusted_through
from .reading.history import Batch, read_batches, whole_days
from .reading.options import ReadOptions
from .reading.rows import DAILY
from .reading.screen import mixed_lengths, screen_any_day, screen_day
from .store.folder import StoreFolder, is_store
from .store.reading import choose_length, require_length, stored_batches


def read_days(
    paths: Sequence[Path],
    rules: Rules,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    first: date | None = None,
    last: date | None = None,
    progress: Callable[[float], None] | None = None,
) -> Iterator[DayBars]:
    """Yield the days from `first` to `last` that have rows. `progress` gets the share done.

    A day with no usable row, such as a holiday, has no symbols and only its `set_aside`.
    """
    batches = _batches(paths, rules, options, first, last)
    days = _screened(_only(batches, daily=False), rules, progress)
    return _refusing_none(days, paths, first, last)


def read_daily(
    paths: Sequence[Path],
    rules: Rules,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    first: date | None = None,
    last: date | None = None,
    progress: Callable[[float], None] | None = None,
) -> Iterator[DayBars]:
    """Yield daily bars: one row a day, starting at 09:15. The data's own days are the calendar."""
    batches = _batches(paths, rules, replace(options, bar_seconds=DAILY), first, last)
    days = _screened(_only(batches, daily=True), rules, progress)
    return _refusing_none(days, paths, first, last)


def read_each_length(
    paths: Sequence[Path],
    rules: Rules,
    options: ReadOptions,
    first: date | None,
    last: date | None,
    progress: Callable[[float], None],
) -> Iterator[DayBars]:
    """Yield all that there is to check: each length in date order, days beyond the calendar too."""
    span = first or date.min, last or date.max
    if store := _store(paths):
        held = require_length(store, options.bar_seconds)
        lengths = [options.bar_seconds] if options.bar_seconds else held
        streams = [stored_batches(store, seconds, options, *span) for seconds in lengths]
    else:
        streams = [read_batches(paths, rules, options, *span)]
    days = (
        adjusted_through(screen_any_day(day, rules, rows))
        for batches in streams
        for day, of_each_length in whole_days(batches, progress)
        for rows in of_each_length
    )
    return _refusing_none(days, paths, first, last)


def holds_daily_bars(
    paths: Sequence[Path],
    rules: Rules,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> bool:
    """Say whether to use `read_daily`. A store with intraday bars too needs `bar_seconds` 86400."""
    if store := _store(paths):
        return DAILY in (options.bar_seconds, require_length(store, options.bar_seconds)[0])
    batch = next(read_batches(paths, rules, options), None)
    return batch is not None and batch.rows.seconds == DAILY


def _store(paths: Sequence[Path]) -> StoreFolder | None:
    """Among other paths, a store's files are read like any others."""
    stores = [StoreFolder(path) for path in paths if is_store(path)]
    return stores[0] if stores and len(paths) == 1 else None


def _batches(
    paths: Sequence[Path], rules: Rules, options: ReadOptions, first: date | None, last: date | None
) -> Iterator[Batch]:
    span = first or date.min, last or date.max
    if store := _store(paths):
        seconds = choose_length(store, options.bar_seconds, *span)
        yield from stored_batches(store, seconds, options, *span)
    else:
        yield from read_batches(paths, rules, options, *span)


def _only(batches: Iterator[Batch], *, daily: bool) -> Iterator[Batch]:
    for batch in batches:
        if (batch.rows.seconds == DAILY) != daily:
            found, needed = (
                ("intraday", "daily bars") if daily else ("daily", "intraday bars or ticks")
            )
            raise InputError(
                f"{batch.rows.file}: these are {found} bars, and this needs {needed}. Name other "
                "files, or leave this one out."
            )
        yield batch


def _screened(
    batches: Iterator[Batch], rules: Rules, progress: Callable[[float], None] | None
) -> Iterator[DayBars]:
    for day, lengths in whole_days(batches, progress or (lambda share: None)):
        if len(lengths) > 1:
            one, other = lengths[:2]
            detail = f"{one.seconds} seconds here, and {other.seconds} in {other.file}"
            raise mixed_lengths(one.file, day, detail)
        # Popping lets go of the long rows while the day is in use.
        if lengths[0].seconds == DAILY:
            yield adjusted_through(screen_any_day(day, rules, lengths.pop()))
        else:
            yield adjusted_through(screen_day(day, rules.session(day), lengths.pop()))


def _refusing_none(
    days: Iterator[DayBars], paths: Sequence[Path], first: date | None, last: date | None
) -> Iterator[DayBars]:
    any_bars = False
    reasons: Counter[str] = Counter()
    for bars in days:
        any_bars = any_bars or bool(bars.symbols)
        for entry in bars.set_aside:
            reasons[entry.reason] += entry.rows
        yield bars
    if not any_bars:
        raise no_bars(paths, first, last, reasons)


def no_bars(
    paths: Sequence[Path], first: date | None, last: date | None, reasons: Counter[str]
) -> InputError:
    where = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
    if reasons:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        return InputError(
            f"{where}: every row was set aside ({counts}). Check the dates, the time zone and "
            "the order of the columns."
        )
    if first or last:
        # `first` may be the start of a warm-up, which the user never typed.
        return NoBarsThen(f"{where}: there are no bars on those dates. Widen --from and --to.")
    return InputError(
        f"{where}: there are no rows of prices, only headers or lists. Export them again."
    )
