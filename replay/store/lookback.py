"""Daily bars that a book reads and the feed does not bring, taken from the bar store."""

from datetime import date, timedelta
from pathlib import Path

from ...core.engine import Engine
from ...core.events import BookSpec, WarmUp
from ...core.market.bars import REQUIRED_COLUMNS, DayBars
from ...core.market.daily_bars import read_since, shows_trading
from ...core.market.history import DaySummary, prices_only
from ...core.rules.market import Rules
from ...core.times import SECONDS_PER_DAY
from .folder import FOLDER_NAME, StoreFolder
lazy from ..source import read_daily  # Arrow is large, and most books do not need it


class StoredBars:
    def __init__(self, home: Path) -> None:
        self._folder = home / FOLDER_NAME
        self._files: list[tuple[Path, int]] = []
        self._days: list[DayBars] = []

    def lacking(self, engine: Engine, spec: BookSpec) -> WarmUp | None:
        """Return the stored bars in a book's lookback that the engine has not had."""
        assert engine.session
        today, tape = engine.session.day, engine.tape
        had = {summary.day: set(summary.symbols) for summary in engine.history}
        # A bar of today is not finished before the close, nor even then if it closes later.
        had.setdefault(today, set()).update(spec.closes_later, tape.symbols if tape else ())
        last = today if spec.settings.decides_after_close else today - timedelta(days=1)
        stored = {
            bars.day: bars
            for bars in self._read(read_since(today, spec.lookback_days), engine.rules)
            if bars.day <= last
            and (bars.day in had or (engine.rules.is_open(bars.day) and shows_trading(bars)))
        }
        days = sorted(day for day in had.keys() | stored.keys() if day <= last)
        wanted = frozenset(spec.named)
        more = [
            prices_only(_summary(stored[day]), names)
            for day in days[-max(spec.lookback_days, 1) :]
            if day in stored
            and (names := (wanted - had.get(day, set())) & set(stored[day].symbols))
        ]
        return WarmUp(more) if more else None

    def _read(self, first: date, rules: Rules) -> list[DayBars]:
        """Read whole years, and again only when one of their files has changed."""
        first = first.replace(month=1, day=1)
        paths = StoreFolder(self._folder).files(SECONDS_PER_DAY, first)
        files = [(path, path.stat().st_mtime_ns) for path in paths]
        if not set(files) <= set(self._files):
            self._days, self._files = list(read_daily([self._folder], rules, first=first)), files
        return self._days


def _summary(bars: DayBars) -> DaySummary:
    prices = {column: bars.columns[column][0] for column in REQUIRED_COLUMNS}
    return DaySummary(bars.day, bars.symbols, prices, {}, bars.adjusted_through)
