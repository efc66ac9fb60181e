"""Tasks for worker processes, which must be able to import them."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from costwall.core.errors import InputError
from costwall.core.market.bars import Floats


@dataclass
class Drawn:
    seed: int
    values: Floats
    threads: str


def draw(task: tuple[str, int]) -> Drawn:
    """Log the call. Files in the folder make it refuse, die once, or die every time."""
    folder, seed = Path(task[0]), task[1]
    with (folder / "calls").open("a") as calls:
        calls.write(f"{seed}\n")
    if (folder / f"refuse-{seed}").exists():
        raise InputError(f"seed {seed} is refused")
    if (once := folder / f"die-once-{seed}").exists() or (folder / f"die-{seed}").exists():
        once.unlink(missing_ok=True)
        os.kill(os.getpid(), signal.SIGKILL)
    # The process's one generator, as a model's training uses: a task beside it would disturb it.
    np.random.seed(seed)  # noqa: NPY002
    time.sleep(0.02)
    return Drawn(seed, np.random.random(3), os.environ["OMP_NUM_THREADS"])  # noqa: NPY002


def total(task: Path | Floats) -> float:
    return float(task.read_text() if isinstance(task, Path) else task.sum())
