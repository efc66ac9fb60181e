"""The runner on the event loop: it waits for deliveries, and forecasts in threads."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping

from ...core.events import BookSpec, Event, ForecastFailed, WarmUp
from ...core.strategy import Past, Strategy
from ...runner.forecasting import forecast
from ...runner.loop import Delivery, Need, NeedsForecast, Runner
from ..tasks import in_thread


class LiveLoop:
    def __init__(
        self,
        runner: Runner,
        strategies: Mapping[str, Strategy],
        stored_bars: Callable[[BookSpec], Awaitable[WarmUp | None]] | None = None,
    ) -> None:
        self.engine, self.step = runner.engine, runner.step
        self.strategies = strategies
        self.inbox: asyncio.Queue[Delivery | None] = asyncio.Queue(1)
        """Sources put deliveries here, and wait when it is full. None stops the loop."""
        self._runner = runner
        self._stored_bars = stored_bars
        self._forecasting: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        await self._meet(self._runner.resume())
        while delivery := await self._next_delivery():
            await self._meet(self._runner.take(delivery))

    async def commit(self, events: Iterable[Event], *, whole: bool = True) -> None:
        """Deliver events, and wait until they are in the journal."""
        done = asyncio.Event()
        await self.inbox.put(Delivery(events, whole, acknowledge=done.set))
        await done.wait()

    async def _next_delivery(self) -> Delivery | None:
        wake = self._runner.clock.next_wake(self.engine)
        try:
            async with asyncio.timeout(wake[1] if wake else None):
                return await self.inbox.get()
        except TimeoutError:
            return Delivery()

    async def _meet(self, needs: Iterator[Need]) -> None:
        for need in needs:
            if isinstance(need, NeedsForecast):
                await self._start_forecast(*need)
            elif self._stored_bars and (more := await self._stored_bars(need.spec)):
                self.step(more)

    async def _start_forecast(self, book: str, past: Past) -> None:
        if book not in self.strategies:
            return self.step(ForecastFailed(book, "it has left the settings"))
        due, session = int(past.time.timestamp()), self.engine.session
        seconds = self._runner.clock.forecast_seconds(due, self.engine)
        pending = _forecast_within(seconds, book, self.strategies[book], past)
        # After the close no bar can be held up, and the day must not end without the forecast.
        if seconds is None or (session and due >= session.close):
            return self.step(await pending)

        async def deliver() -> None:
            await self.inbox.put(Delivery([await pending]))

        self._forecasting[book] = asyncio.create_task(deliver())
        return None


async def _forecast_within(
    seconds: float | None, book: str, strategy: Strategy, past: Past
) -> Event:
    try:
        return await in_thread(lambda: forecast(book, strategy, past), seconds)
    except TimeoutError:
        return ForecastFailed(book, "it overran the forecast deadline")
