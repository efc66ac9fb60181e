"""What one book's trades share during a day."""

from dataclasses import dataclass, field

from ..market.day import Market
from ..records import Record


@dataclass
class Desk:
    market: Market
    records: list[Record] = field(default_factory=list)
    volume_taken: dict[tuple[str, int], int] = field(default_factory=dict)
