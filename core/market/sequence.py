"""Find lost messages from a feed's sequence numbers. A broker that drops them tells nobody."""

from msgspec import Struct

from ..events import Sequenced
from ..records import Alarm
from ..times import local


class SequenceCheck(Struct):
    last_number: int | None = None
    last_start: int = 0

    def find_gaps(self, event: Sequenced, date: str) -> list[Alarm]:
        lost = 0
        for number in event.numbers:
            if self.last_number is None:
                self.last_number = number
            elif number > self.last_number:
                lost += number - self.last_number - 1
                self.last_number = number
            elif event.start > self.last_start and number < self.last_number:
                # A lower number on a later bar: the publisher has begun to count again.
                self.last_number = number
            self.last_start = max(self.last_start, event.start)
        if not lost:
            return []
        message = (
            f"The feed's sequence numbers show {lost:,} lost before the bar of "
            f"{local(event.start):%H:%M:%S}. Check the broker's max_queued_messages."
        )
        return [Alarm(date, event.start, "feed_gap", "", "", message)]
