"""One list as it stood on one date."""

from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from ...core.market.listing import Action

EQUITIES, ETFS, BANDS, MIS = "equities", "etfs", "bands", "mis"
INSTRUMENTS, FUTURES, CIRCUIT_LIMITS = "instruments", "futures", "circuit_limits"
ACTIONS, SYMBOL_CHANGES = "corporate_actions", "symbol_changes"
MOVED_SERIES = "moved_series"
ONE_DAY_ONLY = (CIRCUIT_LIMITS, MOVED_SERIES)
"""A feed saves these for the names that it follows, and they count only on their own day."""
CUMULATIVE = (ACTIONS, SYMBOL_CHANGES)
"""Their rows carry their own dates, so every file counts on every day."""
INDEX_PREFIX = "index-"
FORMAT = 1


class Name(Struct, frozen=True, omit_defaults=True):
    """What a list says of one symbol. Each kind of list fills in its own few fields."""

    series: str | None = None
    band_percent: float | None = None
    """Zero for a stock with no fixed band, which is one with derivatives."""
    surveillance: str | None = None
    margin_percent: float | None = None
    tick: float | None = None
    circuit_limits: tuple[float, float] | None = None
    actions: tuple[Action, ...] = ()
    dividends: tuple[tuple[date, tuple[float, ...]], ...] = ()
    """Each ex-date, with the rupees a share of each dividend that it has."""
    changes: tuple[tuple[date, str], ...] = ()
    """When this symbol was given up, and for which."""

    def added_to(self, older: Name) -> Name:
        """Keep both's dated rows. Of two actions of one kind and date, this one's stands."""
        actions = {(each.ex_date, each.kind): each for each in (*older.actions, *self.actions)}
        changes = dict(older.changes) | dict(self.changes)
        dividends = dict(older.dividends) | dict(self.dividends)
        return replace(
            self,
            actions=tuple(sorted(actions.values())),
            dividends=tuple(sorted(dividends.items())),
            changes=tuple(sorted(changes.items())),
        )


class DatedList(Struct, frozen=True):
    kind: str
    as_of: date
    names: dict[str, Name]
    format: int = FORMAT
