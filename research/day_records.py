"""A replay that keeps no journal, only what each day ended with."""

from collections import defaultdict

from ..core.events import Event
from ..core.records import BookDay, Decision, MarketDay, Record
from ..runner.loop import Recorder


class DayRecords(Recorder):
    def __init__(self) -> None:
        self.market: list[MarketDay] = []
        self.books: dict[str, list[BookDay]] = defaultdict(list)
        self.decisions: dict[str, list[Decision]] = defaultdict(list)

    def add(self, event: Event, records: list[Record]) -> None:
        for record in records:
            if isinstance(record, MarketDay):
                self.market.append(record)
            elif isinstance(record, BookDay):
                self.books[record.book].append(record)
            elif isinstance(record, Decision):
                self.decisions[record.book].append(record)
