"""What the exchange's and the broker's lists say about names on one day."""

import re
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..rules.tables import Stock
from .bars import SYNTHETIC_PREFIX


class Action(Struct, frozen=True, order=True):
    """From `ex_date`, each `before` shares are `after` shares. Zeros mean no known ratio."""

    ex_date: date
    kind: str
    before: int = 0
    after: int = 0

    @property
    def ratio(self) -> Fraction | None:
        return Fraction(self.after, self.before) if self.before else None


class Dividend(NamedTuple):
    ex_date: date
    rupees: float
    """For each share that was held the night before."""
    may_be_in_prices: bool = False
    """The prices are adjusted, and some vendors adjust for large dividends too."""


class Listing(Struct, frozen=True, tag=True):
    """An event: it holds for the open day, and a later one takes its place."""

    day: date
    barred: dict[str, str] = {}
    """Why each of these names may not be traded intraday."""
    required: dict[str, frozenset[str]] = {}
    """Lists that a name must be on, each under the reason that an absent name is given."""
    indices: dict[str, frozenset[str]] = {}
    """Members, by `index_key`."""
    derivatives: dict[str, bool] = {}
    ticks: dict[str, float] = {}
    band_percents: dict[str, float] = {}
    circuit_limits: dict[str, tuple[float, float]] = {}
    renamed: dict[str, str] = {}
    """Today's symbol for each former one."""
    actions: dict[str, tuple[Action, ...]] = {}
    adjusted_through: dict[str, date] = {}
    """As in today's `DayBars`."""
    lists_dated: date | None = None
    """The date of the newest list that chooses names, if that is after `day`."""
    fingerprint: str = ""
    dividends: dict[str, tuple[Dividend, ...]] = {}
    """Those of the last few weeks, since a name may not have traded on its ex-date."""

    def why_barred(self, symbol: str) -> str:
        """Return the reason, or "" for a name that may be traded intraday."""
        if symbol.startswith(SYNTHETIC_PREFIX):
            return ""
        absences = (reason for reason, names in self.required.items() if symbol not in names)
        return self.barred.get(symbol) or next(absences, "")

    def ratios_today(self) -> dict[str, Fraction]:
        """Return how many shares one share becomes, for each name that splits today."""
        ratios: dict[str, Fraction] = {}
        for symbol, actions in self.actions.items():
            for action in actions:
                if action.ex_date == self.day and action.ratio:
                    ratios[symbol] = ratios.get(symbol, 1) * action.ratio
        return ratios

    def may_change(self, symbol: str, since: date, adjusted_through: date | None) -> bool:
        """Say whether an action or a dividend may lie between today and a price of `since`."""
        if symbol in self.dividends:
            return True
        actions = self.actions.get(symbol, ())
        return bool(actions) and (
            adjusted_through != self.adjusted_through.get(symbol)
            or any(since < action.ex_date <= self.day for action in actions)
        )

    def overruled_by(self, stocks: dict[str, Stock]) -> Listing:
        """Put each value of the user's own rows in place of the lists'."""
        if not stocks:
            return self
        rows = stocks.items()
        bands = {symbol: row.band_percent for symbol, row in rows if row.band_percent}
        return replace(
            self,
            derivatives=self.derivatives
            | {symbol: row.derivatives for symbol, row in rows if row.derivatives is not None},
            ticks=self.ticks | {symbol: row.tick for symbol, row in rows if row.tick},
            band_percents=self.band_percents | bands,
            circuit_limits={s: both for s, both in self.circuit_limits.items() if s not in bands},
        )


def index_key(name: str) -> str:
    """Make one name of "Nifty 100", "NIFTY-100" and the "nifty100" in NSE's file names."""
    return re.sub(r"[^A-Z0-9]", "", name.upper())
