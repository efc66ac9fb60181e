"""One day's rows become dense columns, with the unusable ones set aside and counted."""

from datetime import date, time
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.market.bars import (
    MAX_NAMES,
    REQUIRED_COLUMNS,
    Columns,
    DayBars,
    Flags,
    Ints,
    SetAside,
    describe_rows,
    find_impossible,
)
from ...core.rules.market import Rules, Session
from ...core.times import instant, local
from .basis import BASIS, SPLIT_MOVE
from .rows import DAILY, Rows, renumbered
from .timing import MOST, usual_session

MAX_CELLS_PER_DAY = 50_000_000
# A name whose bars would fit a longer grid by chance less often than this has longer bars.
CHANCE_OF_LONGER_GRID = 1e-9
OFF_GRID_ROWS_TOLERATED = 10
OTHER_SCALE_ROWS_TOLERATED = 2


def screen_any_day(day: date, rules: Rules, rows: Rows) -> DayBars:
    """Screen daily bars with no calendar, and a day beyond the calendar as a usual one."""
    usual = usual_session(day)
    if rows.seconds == DAILY:
        whole_day = Session(day, ((usual.open, usual.open + DAILY),), usual.close)
        return screen_day(day, whole_day, replace(rows, times=np.full(len(rows), usual.open)))
    return screen_day(day, rules.session(day) if rules.knows(day) else usual, rows)


def screen_day(day: date, session: Session | None, rows: Rows) -> DayBars:
    set_aside: list[SetAside] = []

    def without(rows: Rows, faults: dict[str, Ints]) -> Rows:
        if not any(len(positions) for positions in faults.values()):
            return rows
        keep = np.ones(len(rows), bool)
        for reason, positions in faults.items():
            set_aside.extend(_describe(reason, rows, positions))
            keep[positions] = False
        return rows.take(keep)

    rows = without(rows, find_impossible(rows.columns))
    if session:
        rows = without(rows, {"outside_hours": _outside_hours(rows, session)})
        rows = without(rows, {"off_grid": _off_grid(day, rows, session)})
    else:
        rows = without(rows, {"closed_day": np.arange(len(rows))})
    start = session.open if session else instant(day, time())
    if not session or not len(rows):
        nothing = {name: np.empty((0, 0)) for name in REQUIRED_COLUMNS}
        return DayBars(day, start, rows.seconds, (), nothing, tuple(set_aside))

    symbols, places = _sorted_symbols(rows)
    shape = -(-(session.close - start) // rows.seconds), len(symbols)
    _check_size(day, rows, shape)
    cells = _offsets(rows, session) // rows.seconds * len(symbols) + places
    if len(cells) == shape[0] * shape[1] and (cells[1:] > cells[:-1]).all():
        columns = {name: values.reshape(shape) for name, values in rows.columns.items()}
    else:
        repeats = _repeats(rows, cells, shape[0] * shape[1])
        if repeats:
            cells = np.delete(cells, np.concatenate(list(repeats.values())))
            rows = without(rows, repeats)
        columns = _scatter(rows.columns, cells, shape)
        _check_one_length(day, rows, symbols, ~np.isnan(columns["close"]))
    return DayBars(day, start, rows.seconds, symbols, _with_data(columns), tuple(set_aside))


def mixed_lengths(file: str, day: date, detail: str) -> InputError:
    return InputError(
        f"{file}: bars of different lengths are mixed on {day}: {detail}. "
        "Replay one length at a time, from files that hold only that length."
    )


def _describe(reason: str, rows: Rows, positions: Ints) -> list[SetAside]:
    """List rows by time and symbol, so that the report does not depend on their order."""
    faulty = rows.take(positions)
    symbols, places = _sorted_symbols(faulty)
    order = np.lexsort((places, faulty.times))
    return describe_rows(reason, symbols, places[order], faulty.times[order])


def _sorted_symbols(rows: Rows) -> tuple[tuple[str, ...], NDArray[Any]]:
    """Return the symbols that have rows, sorted, and each row's place among them."""
    present = np.flatnonzero(np.bincount(rows.names)).tolist()
    present.sort(key=rows.symbols.__getitem__)
    places = np.zeros(len(rows.symbols), np.int32)
    places[present] = np.arange(len(present))
    return tuple(rows.symbols[name] for name in present), renumbered(rows.names, places)


def _outside_hours(rows: Rows, session: Session) -> Ints:
    if len(rows) and session.covers(int(rows.times.min()), int(rows.times.max())):
        return np.zeros(0, np.int64)
    inside = np.zeros(len(rows), bool)
    for opens, closes in session.spans:
        inside |= (rows.times >= opens) & (rows.times < closes)
    return np.flatnonzero(~inside)


def _offsets(rows: Rows, session: Session) -> NDArray[np.int32]:
    """Seconds since the open. Within a day they fit 32 bits, which divide far faster than 64."""
    return np.subtract(rows.times, session.open, dtype=np.int32, casting="unsafe")


def _off_grid(day: date, rows: Rows, session: Session) -> Ints:
    offsets = _offsets(rows, session)
    stray = np.flatnonzero(offsets // rows.seconds * rows.seconds != offsets)
    if len(stray) > OFF_GRID_ROWS_TOLERATED:
        strays = np.bincount(rows.names[stray], minlength=len(rows.symbols))
        totals = np.bincount(rows.names, minlength=len(rows.symbols))
        shorter = (strays > OFF_GRID_ROWS_TOLERATED) & (strays > 0.4 * totals)
        if shorter.any():
            symbol = rows.symbols[int(shorter.argmax())]
            detail = f"those of {symbol} do not fit a {rows.seconds}-second grid from the open"
            raise mixed_lengths(rows.file, day, detail)
    return stray


def _check_size(day: date, rows: Rows, shape: tuple[int, int]) -> None:
    if shape[1] > MAX_NAMES or shape[0] * shape[1] > MAX_CELLS_PER_DAY:
        raise InputError(
            f"{rows.file}: {day} has {shape[1]:,} names and {shape[0]:,} intervals. The limits are "
            f"{MAX_NAMES:,} names and {MAX_CELLS_PER_DAY:,} bars a day. Use fewer names or longer "
            "bars."
        )


def _repeats(rows: Rows, cells: Ints, size: int) -> dict[str, Ints]:
    """Find the rows that lose their cell to another: more volume stands, then higher values."""
    taken = np.zeros(size, bool)
    taken[cells] = True
    if np.count_nonzero(taken) == len(cells):
        return {}
    shared = np.flatnonzero(np.bincount(cells)[cells] > 1)
    ranking = ["volume", *sorted(rows.columns.keys() - {"volume", BASIS})]
    keys = np.stack([cells[shared], *(-rows.columns[name][shared] for name in ranking)])
    keys[np.isnan(keys)] = np.inf
    order = np.lexsort(keys[::-1])
    keys, losers, rivals = keys[:, order], shared[order][1:], shared[order][:-1]
    same = keys[:, 1:] == keys[:, :-1]
    exact = same.all(axis=0)
    conflicts = same[0] & ~exact
    _check_one_scale(rows, losers[conflicts], rivals[conflicts])
    return {"duplicate": losers[exact], "conflict": losers[conflicts]}


def _check_one_scale(rows: Rows, these: Ints, those: Ints) -> None:
    """Settled bar by bar, adjusted and raw versions of a day would mix, and invent a move."""
    opens, names = rows.columns["open"], rows.names[these]
    apart = np.abs(np.log(opens[these] / opens[those])) > SPLIT_MOVE
    counts = np.bincount(names, apart)
    mixed = (counts > OTHER_SCALE_ROWS_TOLERATED) & (counts > MOST * np.bincount(names))
    for at in np.flatnonzero(apart & mixed[names])[:1]:
        raise InputError(
            f"{rows.symbols[names[at]]} has bars on two price scales, such as "
            f"{opens[those[at]]:,.2f} and {opens[these[at]]:,.2f} at "
            f"{local(int(rows.times[these[at]])):%Y-%m-%d %H:%M}, as when adjusted and raw files "
            "are read together. Replay one source, or import them one at a time."
        )


def _scatter(columns: Columns, cells: Ints, shape: tuple[int, int]) -> Columns:
    dense = {name: np.full(shape, np.nan) for name in columns}
    for name, values in columns.items():
        dense[name].reshape(-1)[cells] = values
    return dense


def _with_data(columns: Columns) -> Columns:
    return {
        name: values
        for name, values in columns.items()
        if name in REQUIRED_COLUMNS or not np.isnan(values).all()
    }


def _check_one_length(day: date, rows: Rows, symbols: tuple[str, ...], has_bar: Flags) -> None:
    never_adjacent = ~(has_bar[1:] & has_bar[:-1]).any(axis=0)
    for name in np.flatnonzero(never_adjacent & (has_bar.sum(axis=0) > 1)).tolist():
        gaps = np.diff(np.flatnonzero(has_bar[:, name]))
        step = int(np.gcd.reduce(gaps))
        if step > 1 and float(step) ** -len(gaps) < CHANCE_OF_LONGER_GRID:
            detail = f"{rows.seconds} seconds, and {step * rows.seconds} for {symbols[name]}"
            raise mixed_lengths(rows.file, day, detail)
