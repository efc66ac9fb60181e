"""Every file under some paths as one stream of long batches of bars."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...core.errors import InputError
from ...core.market.ticks import BarBuilder, Ticks
from ...core.rules.market import Rules
from ...core.times import SECONDS_PER_DAY
from .ahead import THREADS
from .basis import with_basis
from .files import READABLE, WORKBOOK, File, find_files
from .headings import word
from .options import ReadOptions
from .price_file import Context, Part, Piece, PriceFile
from .rows import EPOCH, TICKS, Rows, join
from .sorter import DaySorter
from .symbols import ticker_in_name
from .timing import Hours, trading_hours
from .workbook import sheets

DEFAULT_TICK_BAR_SECONDS = 60
SMALL_PIECE_BYTES = 1 << 20
BATCHES_AHEAD = 3  # about a day of the whole market, which is taken at one go


class Batch(NamedTuple):
    """Bars as they were read. Days before `complete_before` get no more; `done` runs 0 to 1."""

    rows: Rows
    complete_before: date
    done: float


def read_batches(
    paths: Sequence[Path],
    rules: Rules,
    options: ReadOptions,
    first: date = date.min,
    last: date = date.max,
) -> Iterator[Batch]:
    """Yield the bars dated `first` to `last`: unscreened, stamped at their start, never empty.

    Ticks and quotes come out as bars. Daily bars and dates beyond the calendar are allowed.
    """
    with ExitStack() as stack:
        context = Context(options, trading_hours(rules))
        found = find_files(paths, stack, READABLE | {WORKBOOK})
        files = [table for file in found for table in sheets(file)]
        if options.symbol:
            _refuse_one_symbol_for_several(files, options.symbol)
        context.files = [PriceFile(file, context) for file in files]
        for field, heading in options.columns:
            _check_choice(context.files, field, heading)
        pieces = [piece for file in context.files for piece in file.pieces()]
        pieces = [piece for piece in pieces if piece.first <= last and piece.last >= first]
        pieces.sort(key=lambda piece: piece.first)
        total = sum(piece.size_bytes for piece in pieces) or 1
        # One file is decoded faster than its days are used, so a second thread would only crowd.
        threads = THREADS if len(files) > 1 else 1
        pool = stack.enter_context(ThreadPoolExecutor(threads, "reader"))
        ticks = stack.enter_context(DaySorter())
        seconds = options.intraday_seconds or DEFAULT_TICK_BAR_SECONDS
        done = 0.0

        def finished_ticks(before: date) -> Iterator[Batch]:
            for day, (rows,) in ticks.release(before):
                bars = _bars_from_ticks(day, rows, seconds, context.hours)
                yield Batch(with_basis(bars, options, adjusted=False), day, done / total)

        following = [*(piece.first for piece in pieces), date.max][1:]
        reading = _read_ahead(pieces, pool, threads)
        for (piece, parts), next_first in zip(reading, following, strict=True):
            piece_end = done + piece.size_bytes
            for rows, size_bytes, earliest in parts:
                complete_before = min(earliest, next_first)
                yield from finished_ticks(complete_before)
                done = min(done + size_bytes, piece_end)
                if not len(rows := rows.between(first, last)):
                    continue
                if rows.seconds == TICKS:
                    ticks.add(rows)
                else:
                    yield Batch(rows, complete_before, done / total)
            done = piece_end
        yield from finished_ticks(date.max)


def whole_days(
    batches: Iterator[Batch], progress: Callable[[float], None], slice_rows: int = sys.maxsize
) -> Iterator[tuple[date, list[Rows]]]:
    """Sort batches into days. Half of the progress is reading rows, and half handing them on."""
    rows_in = rows_out = 0
    read = shown = 0.0

    def report() -> None:
        nonlocal shown
        shown = max(shown, read * (1 + rows_out / rows_in) / 2)
        progress(min(shown, 1.0))

    def release(before: date) -> Iterator[tuple[date, list[Rows]]]:
        nonlocal rows_out
        for day, lengths in sorter.release(before):
            rows_out += sum(map(len, lengths))
            yield day, lengths
            report()

    with DaySorter(slice_rows) as sorter:
        for rows, complete_before, read in batches:  # noqa: B007
            yield from release(complete_before)
            sorter.add(rows)
            rows_in += len(rows)
            report()
        read = 1.0
        yield from release(date.max)
    progress(1.0)


def _read_ahead(
    pieces: list[Piece], pool: ThreadPoolExecutor, threads: int
) -> Iterator[tuple[Piece, Iterator[Part]]]:
    """Keep the pool working on what comes next: later files, and the current one's next batches."""

    def begin(piece: Piece) -> tuple[Piece, Iterator[Part]]:
        batches = piece.read()
        return piece, drain(batches, pool.submit(next, batches, None))

    def follow(last: Future[Part | None], batches: Iterator[Part]) -> Part | None:
        return last.result() and next(batches, None)

    def drain(batches: Iterator[Part], last: Future[Part | None]) -> Iterator[Part]:
        coming = deque([last])
        while batch := coming.popleft().result():
            while len(coming) < (1 if all_small else BATCHES_AHEAD):
                coming.append(last := pool.submit(follow, last, batches))
            yield batch

    waiting = map(begin, pieces)
    all_small = all(piece.size_bytes < SMALL_PIECE_BYTES for piece in pieces)
    begun = deque(islice(waiting, 4 * threads if all_small else threads))
    while begun:
        yield begun.popleft()
        begun.extend(islice(waiting, 1))


def _bars_from_ticks(day: date, rows: Rows, seconds: int, hours: Hours) -> Rows:
    """Build one day's bars. Each impossible tick becomes a bar that screening will set aside."""
    opens, _ = hours((day - EPOCH).days)
    columns = dict(rows.columns)
    milliseconds = rows.times * 1000 + columns.pop("millisecond").astype(np.int64)
    ticks = Ticks(rows.names.astype(np.int64), milliseconds, columns)
    builder = BarBuilder(len(rows.symbols), seconds, opens)
    refused = builder.add(ticks)
    bars = builder.finish(opens + 2 * SECONDS_PER_DAY)
    names = bars.names.astype(np.int32)
    parts = [Rows(rows.file, seconds, rows.symbols, names, bars.starts, bars.columns)]
    parts += [
        replace(rows.take(at), columns=ticks.take(at).as_flat_bars()) for at in refused.values()
    ]
    return join(parts)


def _check_choice(files: list[PriceFile], field: str, heading: str) -> None:
    picked = (each for file in files for each in file.headings(heading))
    if (first := next(picked, None)) is None:
        raise InputError(
            f"--column {field}={heading}: no file has a column {heading!r}. Give its heading, or "
            "its number counting from 1."
        )
    if heading.isdigit() and any(word(other) != word(first) for other in picked):
        raise InputError(
            f"--column {field}={heading}: that column is not headed alike in all the files. "
            "Import those that need this on their own."
        )


def _refuse_one_symbol_for_several(files: list[File], symbol: str) -> None:
    if len(named := sorted({ticker_in_name(file.plain_path) for file in files} - {""})) > 1:
        raise InputError(
            f"--symbol would make one stock, {symbol}, of files named for {named[0]} and "
            f"{named[1]}. Leave it out, and name each file after its symbol, like INFY.csv."
        )
