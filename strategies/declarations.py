"""What a strategy says that it reads, checked before any day is traded."""

from collections.abc import Mapping

from ..core.errors import InputError
from ..core.events import BookSpec
from ..core.market.bars import MAX_NAMES
from ..core.market.foreign import closes_after_nse
from ..core.strategy import MAX_LOOKBACK_DAYS, MAX_LOOKBACK_MINUTES, Strategy
from ..core.trading.settings import BookSettings


def book_spec(book: str, settings: BookSettings, version: str, strategy: Strategy) -> BookSpec:
    def refuse(attribute: str, remedy: str) -> InputError:
        shown = repr(getattr(strategy, attribute))[:80]
        return InputError(f"books.{book}: {attribute} is {shown}. {remedy}.")

    def symbols(attribute: str) -> tuple[str, ...]:
        names = getattr(strategy, attribute, ())
        listed = isinstance(names, list | tuple) and len(names) <= MAX_NAMES
        if not listed or not all(isinstance(name, str) for name in names):
            raise refuse(attribute, 'Make it a list of symbols, such as ["NIFTY"]')
        return tuple(name.upper() for name in names)

    def count(attribute: str, most: int) -> int:
        value = getattr(strategy, attribute, 0)
        if not isinstance(value, int) or not 0 <= value <= most:
            raise refuse(attribute, f"Make it a whole number from 0 to {most}")
        return value

    days = count("lookback_days", MAX_LOOKBACK_DAYS)
    minutes = count("lookback_minutes", MAX_LOOKBACK_MINUTES)
    series, closes_later = symbols("series"), symbols("closes_later")
    if series and not (days or settings.decides_after_close):
        raise refuse("series", "Set lookback_days too, since it is read from earlier days")
    if not set(closes_later) <= set(series):
        raise refuse("closes_later", "Name only symbols that are in series")
    closes_later = tuple(name for name in series if name in closes_later or closes_after_nse(name))
    fresh_days = getattr(strategy, "fresh_days", {})
    if not isinstance(fresh_days, Mapping) or not all(
        str(name).upper() in series and isinstance(age, int) and age >= 0
        for name, age in fresh_days.items()
    ):
        raise refuse("fresh_days", "Map symbols that are in series to whole numbers of days")
    fresh_days = {name.upper(): age for name, age in fresh_days.items()}
    if settings.decides_after_close and any(fresh_days.get(name) == 0 for name in closes_later):
        raise refuse("fresh_days", "Allow at least 1 day for a series that closes later")
    watch_daily = bool(settings.decides_after_close and getattr(strategy, "watch_daily", False))
    return BookSpec(settings, version, days, series, closes_later, fresh_days, minutes, watch_daily)
