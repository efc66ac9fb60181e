"""Whether a file holds ticks or bars, how long the bars are and which end of them is stamped.

Each is settled by a flag or by evidence. What neither settles is refused.
"""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...core.market.bars import PRICES, Floats, Ints
from ...core.market.ticks import quoted
from .basis import BASIS, with_basis
from .block import Block
from .continuity import RISES_TO_BE_SURE, RISING_TOTAL, rises_as_total, rising_share
from .doubts import (
    refuse_filled_weekends,
    refuse_other_units,
    refuse_swapped_prices,
    refuse_unread_volume,
)
from .evidence import SAMPLE_FILES, Evidence, each, sample
from .files import Unreadable
from .options import INDIA, Stamp, TickVolume
from .rows import DAILY, TICKS, Rows, day_numbers, midnights
from .timing import MOST, TIMES_TO_BE_SURE, Hours, Timing

STEPS_TO_BE_SURE = 5
RISING_BY_CHANCE = 0.6
RISES_TO_DOUBT = 4
# More different closes than this for each name and time are not one series of bars.
CLOSES_PER_TIME = 1.7
# The columns that can give each kind of row its volume, best first.
TICK_VOLUMES = ("total_volume", "volume", "quantity", "last_quantity")
BAR_VOLUMES = ("volume", "quantity")
DAILY_VOLUMES = ("volume", "total_volume", "quantity")


class Convention(NamedTuple):
    """Taking `lag` seconds off a bar's stamp gives its start."""

    seconds: int
    volume: str | None
    """The meaning of the column that gives it."""
    lag: int = 0
    tick_volume: TickVolume = "total"
    adjusted: bool | None = None

    def sources(self, columns: dict[str, int]) -> dict[str, int]:
        """Keep those of a layout's columns that `apply` reads, under what they become."""
        close = "price" if self.seconds == TICKS or "close" not in columns else "close"
        unread = {*TICK_VOLUMES, "price", *((*PRICES, "n_ticks") if self.seconds == TICKS else ())}
        read = {meaning: at for meaning, at in columns.items() if meaning not in unread}
        read["price" if self.seconds == TICKS else "close"] = columns[close]
        return read | ({"volume": columns[self.volume]} if self.volume else {})

    def apply(self, block: Block) -> Rows:
        rows = block.rows
        written, times, volume = rows.columns, rows.times // 1000, _volume(block, self.volume)
        if self.seconds == TICKS:
            columns = {
                "price": written["price"],
                "total_volume" if self.tick_volume == "total" else "quantity": volume,
                "millisecond": (rows.times % 1000).astype(float),
            }
            return replace(rows, times=times, columns=columns | quoted(written))
        if self.seconds == DAILY:
            if not block.timing.one_a_day:
                raise Unreadable("it mixes daily and intraday bars. Keep them in separate files.")
            times, volume = midnights(day_numbers(times)), np.where(np.isnan(volume), 0, volume)
        elif self.lag:
            times = self._starts(times, block.hours)
        # A daily series of closes alone becomes flat bars.
        close = written["close" if "close" in written else "price"]
        columns = {name: written.get(name, close) for name in PRICES} | {"volume": volume}
        columns |= {name: written[name] for name in ("n_ticks", BASIS) if name in written}
        rows = replace(rows, seconds=self.seconds, times=times, columns=columns | quoted(written))
        return with_basis(rows, block.options, self.adjusted)

    def _starts(self, stamps: Ints, hours: Hours) -> Ints:
        """Move end stamps back a bar, or less for a day's last bar that the close cut short."""
        days = day_numbers(stamps)
        first, last = int(days.min()), int(days.max())
        opens, closes = np.array([hours(day) for day in range(first, last + 1)])[days - first].T
        starts = stamps - self.lag
        cut_short = starts + self.seconds == closes
        return np.where(cut_short, starts + (opens - starts) % self.seconds, starts)


def settle(evidence: Evidence) -> Convention:
    first = evidence.first
    layout, timing, daily = first.layout, first.timing, _is_daily(evidence)
    is_india = first.options.timezone in INDIA
    if not daily:
        timing.check_hours(is_india, first.is_zoned)
    if not first.options.date_order and "basis" not in layout.keys:
        timing.check_dates()
    ticks = not daily and _holds_ticks(first)
    choices = TICK_VOLUMES if ticks else DAILY_VOLUMES if daily else BAR_VOLUMES
    present = list(filter(layout.has, choices))
    # An empty column gives way to a filled one, but ticks before the open have no volume yet.
    filled = [each for each in present if ticks or (first.rows.columns[each] > 0).any()]
    volume = next(iter(filled or present), None)
    if not (daily or ticks or layout.has(*PRICES)):
        raise Unreadable(
            "it has closes within the day but no open, high or low, and only daily bars can do "
            "without. Name them, as in --column open=HEADING, or for ticks --column price=HEADING."
        )
    if not filled and not any(field == "volume" for field, _ in first.options.columns if volume):
        if layout.has("total_volume") and not daily:
            raise _running_total(first, "total_volume", "is headed as a running total")
        refuse_unread_volume(first)
    if not (volume or daily or first.of_indices.all()):
        raise layout.missing("volume")
    refuse_other_units(first, volume)
    if ticks:
        return Convention(TICKS, volume, tick_volume=_tick_volume(evidence, volume))
    _refuse_several_series(first, daily)
    refuse_swapped_prices(first)
    if daily:
        timing.check_daily(is_india, first.is_zoned, bool(first.options.timezone))
        if volume and not is_india:
            refuse_filled_weekends(first, volume)
        return Convention(DAILY, volume, adjusted=first.adjusted)
    seconds = _length(evidence)
    lag = seconds - timing.last_second if _stamp(evidence, seconds) == "end" else 0
    if volume:
        _refuse_running_total(evidence, volume, seconds)
    return Convention(seconds, volume, lag, adjusted=first.adjusted)


def _is_daily(evidence: Evidence) -> bool:
    """Daily bars come once a day, at one time. In trading hours, so may a thin name's bars."""
    timing, given = evidence.first.timing, evidence.first.options.bar_seconds
    if not timing.one_a_day or timing.at_midnight or given == DAILY:
        return timing.one_a_day
    # A new listing, or a file for each day, is too short to tell by itself.
    nearby = evidence.borrow("times", _all_times, nearby=True)
    if nearby and (nearby.one_a_day or len(timing.days) == 1):
        timing = nearby
    if not timing.at_one_clock or (timing.in_hours and given):
        return False
    may_be_thin = timing.in_hours and len(timing.days) < TIMES_TO_BE_SURE
    if may_be_thin and (seconds := evidence.sure_length()):
        raise Unreadable(
            f"its one time a day could be daily bars, or {seconds}-second bars like other files'. "
            f"Read any daily files on their own. If there are none, pass --bar-seconds {seconds}."
        )
    return len(timing.days) > 1


def _refuse_several_series(block: Block, daily: bool) -> None:
    """Bars have one close for a name and time. Trades, or names taken for one, have more."""
    layout, rows = block.layout, block.rows
    if daily and layout.has("price", "quantity") and not layout.has("close"):
        raise Unreadable(
            "it lists prices and quantities by date, as a tradebook does, and not bars. Leave it "
            "out. If each price is a day's close, pass --column close=HEADING."
        )
    is_named = "symbol" in layout.keys or layout.is_wide
    # Within a day, a named bar may be recorded again as it grows.
    if (is_named and not daily) or len(rows) <= CLOSES_PER_TIME * len(block.timing.times):
        return
    rows = block.some_names
    closes = rows.columns["close" if layout.has("close") else "price"]
    bars = rows.times // 1000 * len(rows.symbols) + rows.names
    most = CLOSES_PER_TIME * len(np.unique(bars))
    if len(rows) <= most or len(set(zip(bars, np.nan_to_num(closes), strict=True))) <= most:
        return
    lacking = ["symbol"] * (not is_named) + ["time"] * daily
    apart = " If the clock is apart from the date, add --column date=HEADING." * daily
    raise Unreadable(
        f"it has several closes for each {'day' if daily else 'time'}, so it is not one series of "
        f"bars, or has no column for {' or '.join(lacking)}. If it has one, pass "
        f"{' or '.join(f'--column {field}=HEADING' for field in lacking)}.{apart}"
    )


def _refuse_running_total(evidence: Evidence, volume: str, seconds: int) -> None:
    """A few bars can rise by chance, so a short file is cleared by any like it that falls."""

    def falls(block: Block) -> bool:
        return len(block.rows) > 0 and rising_share(block.steps(volume)[1]) < RISING_TOTAL

    def any_falls(blocks: Iterator[Block]) -> bool:
        return any(each(falls, islice(blocks, SAMPLE_FILES)))

    first = evidence.first
    if first.layout.chosen.issuperset(group[volume] for group in first.layout.values.values()):
        return
    if (rises := rises_as_total(*first.steps(volume), seconds)) < RISES_TO_DOUBT:
        return
    if rises >= RISES_TO_BE_SURE or not evidence.borrow("falls", any_falls):
        raise _running_total(first, volume, "only rises through the day, like a running total")


def _running_total(block: Block, meaning: str, sign: str) -> Unreadable:
    at = next(iter(block.layout.values.values()))[meaning]
    return Unreadable(
        f"{block.layout.name(at)} {sign}, and a bar needs its own volume. Name that with --column "
        "volume=HEADING, or export the differences. If this is each bar's own, pass "
        f"{block.layout.flag('volume', at)}."
    )


def _all_times(blocks: Iterator[Block]) -> Timing | None:
    return reduce(Timing.pooled, some) if (some := sample(blocks)) else None


def _volume(block: Block, name: str | None) -> Floats:
    written = block.rows.columns
    if not name:
        return np.zeros(len(block.rows))
    blank = np.isnan(written[name])
    return np.where(blank & block.of_indices, 0, written[name]) if blank.any() else written[name]


def _holds_ticks(block: Block) -> bool:
    """Ticks may carry the day's open, high and low so far, but that open never moves."""
    if not block.layout.has("price", *PRICES):
        return block.layout.has("price")
    _, steps = block.steps("open")
    return bool(np.count_nonzero(steps == 0) >= MOST * len(steps))


def _length(evidence: Evidence) -> int:
    first = evidence.first
    given = first.options.intraday_seconds
    first.timing.check_grid(given)
    if given:
        if (found := first.timing.sure_length) not in (None, given):
            raise Unreadable(
                f"its bars are {found} seconds long, not {given}. Leave out --bar-seconds: "
                "it does not change the length of bars."
            )
        return given
    found = evidence.sure_length()
    if found and (first.timing.sure_length or first.timing.fits(found)):
        return found
    if own := first.timing.length(sure=False):
        # A share in a periodic call auction trades once an hour, whatever its bars' length.
        if found and own > found and own % found == 0:
            raise Unreadable(
                f"its few bars are {own} seconds apart, but files like it have {found}-second "
                f"bars. If it is thinly traded, pass --bar-seconds {found}. If its bars are "
                "longer, import it on its own."
            )
        return own
    raise Unreadable(
        "its times do not show how long a bar is. Pass --bar-seconds, such as --bar-seconds 60."
    )


def _stamp(evidence: Evidence, seconds: int) -> Stamp:
    def by_edges(sure: bool) -> Stamp | None:
        question = partial(Timing.stamp, seconds=seconds, sure=sure)
        return evidence.ask_of_times(("stamp", seconds, sure), question, "--stamp")

    def add_closing_rows(blocks: Iterator[Block]) -> bool:
        return any(timing.has_both_edges for timing in sample(blocks))

    if evidence.first.timing.last_second:
        return "end"
    if given := evidence.first.options.stamp:
        return given
    stamp = by_edges(sure=True) or by_edges(sure=False)
    # With such a row, a name that misses the first minute looks as if it stamped ends.
    if stamp == "start" or (stamp and not evidence.borrow("closing rows", add_closing_rows)):
        return stamp
    raise Unreadable(
        "its days' first and last bars do not show whether a bar is stamped with its start or "
        "its end. Pass --stamp start (a full day's first bar reads 09:15) or --stamp end. If its "
        "times are not India's, pass --timezone."
    )


def _tick_volume(evidence: Evidence, volume: str | None) -> TickVolume:
    def by_steps(block: Block) -> TickVolume | None:
        _, steps = block.steps("volume")
        if np.count_nonzero(np.abs(steps) > 0) < STEPS_TO_BE_SURE:
            return None
        share = rising_share(steps)
        return "total" if share >= RISING_TOTAL else "each" if share <= RISING_BY_CHANCE else None

    first = evidence.first
    has, given = first.layout.has, first.options.tick_volume
    if has("total_volume") or has("volume", "quantity") or has("volume", "last_quantity"):
        return "total"
    if has("quantity") or not _volume(first, volume).any():
        return "each" if has("quantity") else given or "total"
    if not has("volume") and given != "each":
        raise Unreadable(
            "it has the last trade's quantity but no running total, and snapshots miss trades. "
            "Name the day's volume with --column cum_volume=HEADING, or pass --tick-volume each if "
            "every trade is there."
        )
    if found := given or evidence.ask("volume", by_steps):
        return found
    raise Unreadable(
        "its volume could be the day's running total or each tick's own. "
        "Pass --tick-volume total or --tick-volume each."
    )
