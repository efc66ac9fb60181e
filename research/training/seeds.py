"""Fits run side by side, one single-threaded process each. A finished fit is never run again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..executor import run_tasks

CACHE_FOLDER = Path("cache", "training")


@dataclass(frozen=True)
class Pool:
    home: Path
    workers: int | None = None
    scheduler: str | None = None
    progress: Callable[[float], None] | None = None

    def run[Task, Fit](self, fit: Callable[[Task], Fit], tasks: Iterable[Task]) -> list[Fit]:
        """Give each task its data as arrays, and have `fit` return weights as bytes."""
        return run_tasks(
            fit,
            tasks,
            cache=self.home / CACHE_FOLDER,
            workers=self.workers,
            scheduler=self.scheduler,
            progress=self.progress,
        )
