"""Running work beside the event loop, and stopping it."""

import asyncio
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future


async def in_thread[Result](work: Callable[[], Result], seconds: float | None) -> Result:
    """Wait up to `seconds`. Unlike `asyncio.to_thread`, work that hangs cannot block a stop."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="costwall-work", daemon=True).start()
    async with asyncio.timeout(seconds):
        return await asyncio.wrap_future(future)


async def stop(tasks: Collection[asyncio.Task[None]]) -> None:
    """Cancel the tasks, and wait for them to end."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
