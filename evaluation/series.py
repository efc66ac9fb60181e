"""A book's one daily series: the change in its marked equity. Every judgement reads this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

import numpy as np

from ..core.market.bars import BPS, RUPEE, Floats
from ..core.records import BookDay

DAY = np.dtype(
    [
        ("date", "<M8[D]"),
        *((name, "<f8") for name in ("net", "excess", "costs", "size")),
        *((name, "<f8") for name in ("risk", "excess_risk", "long_weight")),
    ]
)
"""Money is in paise. The ledger of trials stores these rows as they are."""
STILL_MARKET_BPS = 1


@dataclass(frozen=True)
class DailySeries:
    days: np.ndarray
    """Rows of `DAY`: those on which it held something or, for a daily book, all from the first."""
    last_date: str = ""
    """The last day that it ran, whether or not it held anything."""
    worst_day_bps: float | None = None
    is_estimated: bool = False
    """Some days are from a journal of format 1, which had no excess or risk."""
    market_bps: tuple[float, ...] = ()
    """The benchmark's move on each day. The ledger does not keep it."""

    @classmethod
    def of(
        cls, days: Sequence[BookDay], worst_day_bps: float | None = None, is_estimated: bool = False
    ) -> DailySeries:
        counted = [
            day
            for day in dropwhile(lambda day: not _size(day), days)
            if _size(day) or day.excess_paise is not None
        ]
        rows = [
            (
                *(day.date, day.marked_paise, day.excess_paise or 0, day.paid_paise, _size(day)),
                *(day.risk_paise, day.excess_risk_paise or 0),
                day.long_weight or 0,
            )
            for day in counted
        ]
        last_date, market = days[-1].date if days else "", tuple(d.market_bps or 0 for d in counted)
        return cls(np.array(rows, DAY), last_date, worst_day_bps, is_estimated, market)

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, column: str) -> Floats:
        return self.days[column]

    @property
    def dates(self) -> list[str]:
        return list(map(str, self["date"]))

    @property
    def net(self) -> float:
        """The total, in rupees."""
        return float(self["net"].sum()) / RUPEE

    @property
    def is_long_overnight(self) -> bool:
        """A rising market could then pay it with no skill, since no hedge is exact."""
        return bool(self["long_weight"].any())

    @property
    def excess_bps(self) -> float | None:
        return self.bps("excess") if self.is_long_overnight else None

    @property
    def beta_bps(self) -> float:
        """The part of the excess that comes of moving more, or less, than the benchmark."""
        market = np.array(self.market_bps[: len(self)])
        if not (len(market) and market.std() > STILL_MARKET_BPS):
            return 0
        slope = np.polyfit(market, self["excess"], 1)[0]
        return BPS * float(slope * market.sum() / self["size"].sum())

    def bps(self, column: str) -> float:
        """Return a column's total over the total of what was held."""
        return BPS * float(self[column].sum() / self["size"].sum())

    def first(self, days: int) -> DailySeries:
        last_date = str(self["date"][days - 1]) if 0 < days < len(self) else self.last_date
        return replace(self, days=self.days[:days], last_date=last_date)

    def through(self, date: str) -> DailySeries:
        days = self.days[: self["date"].searchsorted(np.datetime64(date), "right")]
        return replace(self, days=days, last_date=min(date, self.last_date))

    def on(self, dates: Sequence[str], column: str = "net") -> Floats:
        """Return a column on the given dates. A book that stayed out of the market made zero."""
        by_date = dict(zip(self.dates, self[column].tolist(), strict=True))
        return np.array([by_date.get(date, 0.0) for date in dates])


def side_by_side(books: Sequence[DailySeries], dates: Sequence[str]) -> Floats:
    """Return net as [date, book], each book in bps of its one usual size on those dates."""

    def net_bps(book: DailySeries) -> Floats:
        sizes = book.on(dates, "size")
        return BPS * book.on(dates) / (sizes[sizes > 0].mean() if sizes.any() else 1)

    return np.array(list(map(net_bps, books))).T


def _size(day: BookDay) -> int:
    """A daily book's last day is the night before its exit, and is sized by what it then sold."""
    return day.held_paise or day.entry_value_paise or abs(day.marked_paise or 0)
