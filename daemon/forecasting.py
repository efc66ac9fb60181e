"""Run a strategy off the event loop, and turn whatever it does into an event."""

from ..core.events import ForecastFailed, ForecastMade
from ..core.strategy import Past, Strategy, checked_forecast
from ..strategies.loading import describe_failure
from .tasks import in_thread

Result = ForecastMade | ForecastFailed


async def forecast(book: str, strategy: Strategy, past: Past, seconds: float | None) -> Result:
    try:
        return await in_thread(lambda: _forecast(book, strategy, past), seconds)
    except TimeoutError:
        return ForecastFailed(book, "it overran the forecast deadline")


def _forecast(book: str, strategy: Strategy, past: Past) -> Result:
    try:
        return ForecastMade(book, *checked_forecast(strategy, past))
    except BaseException as error:  # even sys.exit() in one strategy must not stop the others
        return ForecastFailed(book, describe_failure(error))
