"""One-minute returns, and the window of them that a forecast reads. Returns are log, in bps."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...core.errors import InputError
from ...core.market.bars import BPS, Flags, Floats, Ints
from ...core.times import FULL_SESSION_SECONDS, IST_OFFSET_SECONDS, SECONDS_PER_DAY

PAST_MINUTES = 390
HORIZON = 60
SESSION_MINUTES = FULL_SESSION_SECONDS // 60
OPENING_MINUTE = 9 * 60 + 15
FRESH_SECONDS = 300  # how long a name's last close stands in for a missing bar
FEWEST_MOVES = 10
LARGEST_GAP_BPS = 2500  # beyond any price band, so a split or a bad print


class Window(NamedTuple):
    """The minutes up to each origin, as [origin, minute], oldest first."""

    returns: Tensor
    """In units of `unit_bps`, and 0 where not `known`."""
    known: Tensor
    gaps: Tensor
    """In the same units: the jump over a night or a halt, at the first minute after it."""
    breaks: Tensor
    clocks: Tensor
    """Minutes since 09:15."""
    unit_bps: Tensor
    """The root mean square of each origin's known returns."""

    @property
    def clocks_ahead(self) -> Tensor:
        steps = torch.arange(1, HORIZON + 1, device=self.clocks.device)
        return (self.clocks[:, -1:] + steps).clamp(max=SESSION_MINUTES - 1)

    @property
    def echo(self) -> Tensor:
        """The lag-1 autocorrelation of tanh(returns). Bid-ask bounce makes it negative."""
        tamed = self.returns.tanh()
        return (tamed[:, 1:] * tamed[:, :-1]).sum(1) / tamed.square().sum(1)


@dataclass(frozen=True)
class Minutes:
    """Arrays are [name, minute]. An origin is a name and the last minute that has ended."""

    ends: Ints
    returns: NDArray[np.float32]
    """From the last close before. NaN where the price is stale."""
    breaks: Flags
    """Whether the minute before was a night, a halt or stale. Such a return is never forecast."""

    @classmethod
    def of(cls, ends: Ints, closes: Floats) -> Self:
        """Take [bar, name] closes. A minute in which no name has a bar is a halt."""
        rows = np.arange(len(ends))[:, None]
        latest = np.maximum.accumulate(np.where(closes > 0, rows, 0))
        on_the_minute = (ends % 60 == 0) & (closes > 0).any(axis=1)
        ends, latest, times = ends[on_the_minute], latest[on_the_minute], ends
        levels = np.log(np.take_along_axis(closes, latest, axis=0)) * BPS
        fresh = (ends[:, None] - times[latest] <= FRESH_SECONDS) & ~np.isnan(levels)
        returns = np.nan_to_num(np.diff(levels, axis=0, prepend=np.nan))
        follows = np.zeros_like(fresh)
        follows[1:] = fresh[:-1] & (np.diff(ends) == 60)[:, None]
        by_name = np.where(fresh, returns, np.nan).T.astype(np.float32, order="C")
        return cls(ends, by_name, (fresh & ~follows).T.copy())

    def can_forecast(self) -> Flags:
        """Say which origins have a fresh price, and enough moves behind it to set a scale."""
        moves = np.cumsum((np.abs(self.returns) > 0) & ~self.breaks, axis=1, dtype=np.int32)
        moves[:, PAST_MINUTES:] -= moves[:, :-PAST_MINUTES].copy()
        return np.asarray((moves >= FEWEST_MOVES) & ~np.isnan(self.returns))

    def window(self, names: Ints, minutes: Ints) -> Window:
        at = minutes[:, None] + np.arange(1 - PAST_MINUTES, 1)
        returns, breaks = self._take(names, at)
        known = ~returns.isnan() & ~breaks
        gaps = returns.where(breaks & (returns.abs() < LARGEST_GAP_BPS), 0)
        returns = returns.where(known, 0)
        unit = (returns.square().sum(1, keepdim=True) / known.sum(1, keepdim=True)).sqrt()
        started = (self.ends.take(at, mode="clip") + IST_OFFSET_SECONDS) % SECONDS_PER_DAY // 60 - 1
        clocks = torch.from_numpy(started - OPENING_MINUTE).clamp(0, SESSION_MINUTES - 1)
        return Window(
            returns / unit, known.float(), gaps / unit, breaks.float(), clocks, unit[:, 0]
        )

    def ahead(self, names: Ints, minutes: Ints) -> Tensor:
        """Return the hour after each origin, with NaN from the first break on."""
        returns, breaks = self._take(names, minutes[:, None] + np.arange(1, HORIZON + 1))
        return returns.masked_fill((breaks | returns.isnan()).cumsum(1) > 0, torch.nan)

    def _take(self, names: Ints, at: Ints) -> tuple[Tensor, Tensor]:
        inside = (at >= 0) & (at < len(self.ends))
        cells = names[:, None] * len(self.ends) + at
        returns = np.where(inside, self.returns.take(cells, mode="clip"), np.nan)
        breaks = inside & self.breaks.take(cells, mode="clip")
        return torch.from_numpy(returns), torch.from_numpy(breaks)


def bar_ends(start: int, seconds: int, count: int) -> Ints:
    if 60 % seconds:
        raise InputError(
            f"The paths model reads one-minute bars, which cannot be made from {seconds}-second "
            "ones. Use bars of a minute or less."
        )
    return start + seconds * np.arange(1, count + 1)
