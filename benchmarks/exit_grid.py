"""Does a study of 100 exit rules take at most four times one replay?

The markets are synthetic, and the book is the default: eight picks, fills capped by volume.
Each time is the fastest of several runs. Commands include start-up; the work alone does not.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from costwall.core.rules.market import Rules
from costwall.daemon.settings import Settings
from costwall.replay.replaying import replay
from costwall.replay.source import read_days
from costwall.replay.synthetic import SynthSettings, write_market
from costwall.research.execution.exit_rules import GridSettings
from costwall.research.execution.exits import study_exits
from costwall.research.execution.subject import Subject

RUNS = 2
MARKETS = {
    "180 names, 5-minute, 120 days": SynthSettings(names=180, days=120, bar_seconds=300),
    "100 names, 1-minute, 60 days": SynthSettings(names=100, days=60),
    "1,049 names, 1-minute, 10 days": SynthSettings(names=1049, days=10),
}


def fastest(run: Callable[[], object]) -> float:
    seconds = []
    for _ in range(RUNS):
        started = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def measure(market: SynthSettings, home: Path) -> list[tuple[float, float]]:
    bars, journals = home / "bars.parquet", (home / f"{n}.sqlite" for n in count())
    write_market(market, Rules(), bars)

    def command(*arguments: object) -> None:
        line = [sys.executable, "-m", "costwall.cli", *map(str, arguments)]
        environment = os.environ | {"COSTWALL_HOME": str(home)}
        subprocess.run(line, check=True, capture_output=True, env=environment, cwd=home)

    settings = Settings(home=home, books={"fade": {"strategy": "fade"}})
    loaded = settings.load_books()
    subject = Subject(settings, "fade", lambda rules, since: read_days([bars], rules))
    return [
        (
            fastest(lambda: command("replay", bars, "--journal", next(journals))),
            fastest(lambda: command("study", "exits", bars)),
        ),
        (
            fastest(lambda: replay(read_days([bars], loaded.rules), loaded, next(journals), "")),
            fastest(lambda: study_exits(subject, GridSettings())),
        ),
    ]


def main() -> None:
    print("| Market | Timed | One replay | 100 exit rules | Ratio |\n|---|---|--:|--:|--:|")
    for name, market in MARKETS.items():
        with TemporaryDirectory() as folder:
            times = measure(market, Path(folder))
        for timed, (one, grid) in zip(("the commands", "the work alone"), times, strict=True):
            print(f"| {name} | {timed} | {one:.2f} s | {grid:.2f} s | {grid / one:.1f}x |")


if __name__ == "__main__":
    main()
