"""The daily series that are watched for drift. An alarm is a record, and changes nothing."""

import math
from collections.abc import Mapping

from .drift import WARM_UP_DAYS, Monitor
from .events import Observations
from .market.bars import BPS
from .records import Alarm, BookDay, MarketDay
from .rules.market import Session

MARKET = ""
MARKET_SERIES = ("volatility_bps",)
BOOK_SERIES = ("signal", "ic", "top_move_bps", "cost_bps", "net_bps")
DESCRIPTIONS = {
    "signal": "the mean score of its picks",
    "mean_score": "its signal",
    "ic": "its IC",
    "top_move_bps": "the move of its picks, in bps,",
    "cost_bps": "its cost, in bps,",
    "net_bps": "its net, in bps,",
    "fan_error": "the error of its fans, in half-widths,",
    "volatility_bps": "daily volatility, in bps,",
}


class DriftMonitors:
    def __init__(self, observations: Observations) -> None:
        """Rebuild each monitor from its past values, whose alarms were already raised."""
        self.observations = observations
        self.monitors = {key: Monitor() for key in observations}
        for key, values in observations.items():
            for _, value in values:
                self.monitors[key].update(value)

    def warming_days(self, book: str) -> dict[str, int]:
        """Return the days that each of a book's series still needs before it can alarm."""
        usual = dict.fromkeys(BOOK_SERIES if book else MARKET_SERIES, WARM_UP_DAYS)
        return usual | {s: m.warming_days_left for (b, s), m in self.monitors.items() if b == book}

    def forget(self, book: str) -> None:
        """Start again for a book that has changed: its new level is a choice, not a drift."""
        for key in [key for key in self.monitors if key[0] == book]:
            del self.monitors[key], self.observations[key]

    def observe(
        self, book: str, today: Mapping[str, float | None], session: Session
    ) -> list[Alarm]:
        alarms = []
        for series, value in today.items():
            if value is None or not math.isfinite(value):
                continue
            if (book, series) not in self.monitors:
                self.monitors[book, series], self.observations[book, series] = Monitor(), []
            values = self.observations[book, series]
            values.append((session.day, value))
            if drift := self.monitors[book, series].update(value):
                since = values[-1 - drift.days_ago][0].isoformat()
                message = (
                    f"In {f'book {book}' if book else 'the market'}, "
                    f"{DESCRIPTIONS.get(series, series)} has moved {drift.direction} from "
                    f"{drift.before:.4g} to {drift.after:.4g} since about {since}. "
                    "Nothing was retrained or changed."
                )
                where = session.day.isoformat(), session.close, "drift", book, series
                finding = drift.detector, drift.direction, since, drift.before, drift.after
                alarms.append(Alarm(*where, message, *finding))
        return alarms


def market_series(day: MarketDay) -> dict[str, float | None]:
    return {"volatility_bps": day.volatility_bps}


def book_series(day: BookDay) -> dict[str, float | None]:
    values = {"signal": day.signal, "ic": day.ic, "top_move_bps": day.top_move_bps}
    values |= {"fan_error": day.fan_error, "mean_score": day.mean_score}
    if traded := day.entry_value_paise:
        values["cost_bps"] = (day.gross_paise - day.net_paise) / traded * BPS
        values["net_bps"] = day.net_paise / traded * BPS
    return values
