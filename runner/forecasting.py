"""Run a strategy, and turn whatever it does into an event."""

from ..core.events import ForecastFailed, ForecastMade
from ..core.strategy import Past, Strategy, checked_forecast
from ..strategies.loading import describe_failure


def forecast(book: str, strategy: Strategy, past: Past) -> ForecastMade | ForecastFailed:
    try:
        return ForecastMade(book, *checked_forecast(strategy, past))
    except BaseException as error:  # even sys.exit() in one strategy must not stop the others
        if isinstance(error, KeyboardInterrupt):
            raise
        return ForecastFailed(book, describe_failure(error))
