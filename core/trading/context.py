"""What every step of the lifecycle works on during one day."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..market.bars import Ints
from ..market.day import Market
from ..records import Alarm, Record
from ..table import rows_of
from .positions import Positions
from .targets import Targets


@dataclass
class ExecutionContext:
    """Rows are only added during a day, so a position keeps its row until the close."""

    market: Market
    positions: Positions
    records: list[Record] = field(default_factory=list)

    def add(self, targets: Targets) -> Ints:
        """Begin a position for each target, and return their rows."""
        first = len(self.positions)
        self.positions.extend(Positions.of(targets))
        return np.arange(first, len(self.positions))

    def record(self, kind: type[Record], *columns: Any) -> None:
        self.records += map(kind._make, rows_of(*columns))

    def take_records(self) -> list[Record]:
        records, self.records = self.records, []
        return records + self.market.take_alarms()

    def alarm(self, book: str, time: int, kind: str, subject: str, predicate: str) -> None:
        message = f"Book {book} {predicate}."
        self.records.append(Alarm(self.market.date, time, kind, book, subject, message))
