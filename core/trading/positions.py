"""Every book's positions and working orders, as columns.

A row is one trade, from its decision to its last exit, and has at most one working order. Prices
that are called signed are multiplied by the position's side, so that a gain is always up.
"""

import numpy as np

from ..market.bars import Flags, Floats, Ints
from ..rules.charges import Charges
from ..table import Table, Texts, column
from .targets import NEVER, Targets

# The lines of a total of fills: shares, then paise.
SHARES, VALUE, SPREAD, IMPACT = range(4)
COSTS, CHARGES = slice(SPREAD, None), slice(IMPACT + 1, None)
LINES = IMPACT + 1 + len(Charges._fields)


def traded_paise(totals: Ints, side: Ints) -> Ints:
    """Return the value at the prices paid, as opposed to the reference prices."""
    return totals[:, VALUE] + side * (totals[:, SPREAD] + totals[:, IMPACT])


class Orders(Table):
    """Each position's latest order."""

    number: Ints = column(0)
    """It counts the position's orders."""
    is_working: Flags = column(False)
    side: Ints = column(0)
    quantity: Ints = column(0)
    active_from: Ints = column(0)
    limit_price: Floats = column(np.nan)
    expires: Ints = column(NEVER)
    filled: Ints = column(0, LINES)
    obstacle: Texts = column("")
    """What last kept it from filling."""

    @property
    def unfilled(self) -> Ints:
        return self.quantity - self.filled[:, SHARES]


class ExitCauses(Table):
    reason: Texts = column("")
    """Empty until the position is told to leave."""
    barrier_price: Floats = column(np.nan)
    ambiguous: Flags = column(False)
    late: Flags = column(False)


class Positions(Targets):
    trade_id: Texts = column("")
    wanted: Ints = column(0)
    """The shares that it should hold. Its order is for the difference."""
    product: Texts = column("")
    """As in its terms, until intraday shares that could not leave become delivery."""
    exit_due: Ints = column(NEVER)
    """When the clock next sends it out. NEVER once its exit has begun."""
    mark: Floats = column(0.0)
    seen_until: Ints = column(0)
    """It meets no bar that starts before this."""
    entries: Ints = column(0, LINES)
    exits: Ints = column(0, LINES)
    cash_paise: Ints = column(0)
    dividends_paise: Ints = column(0)
    fees_owed: Ints = column(0, len(Charges._fields))
    entry_time: Ints = column(0)
    entry_source: Texts = column("")
    """Where the spread of its first fill came from."""
    anchor: Floats = column(np.nan)
    """The signed price that barriers are measured from: the first fill's, even after a roll."""
    best_before_roll: Floats = column(-np.inf)
    best: Floats = column(-np.inf)
    best_time: Ints = column(0)
    worst: Floats = column(np.inf)
    worst_time: Ints = column(0)
    nights: Ints = column(0)
    silent_sessions: Ints = column(0)
    """How many in a row its name has not traded in."""
    last_jump: Floats = column(1.0)
    """The ratio by which it was last carried across a jump that nothing explains."""
    part_share: Floats = column(0.0)
    """What its last change to new shares settled in cash."""
    earlier_closes: Texts = column(())
    """The end and the close of some bars that it was held through on earlier days."""
    cause: ExitCauses = ExitCauses(1)
    orders: Orders = Orders(1)

    @classmethod
    def of(cls, targets: Targets) -> Positions:
        names = zip(targets.terms.book, targets.date, targets.symbol, targets.decision, strict=True)
        return cls(
            len(targets),
            **{name: getattr(targets, name) for name in Targets.prototypes},
            trade_id=[f"{b}/{date}/{s}{f'#{n}' if n > 1 else ''}" for b, date, s, n in names],
            wanted=targets.quantity,
            product=targets.terms.product,
            exit_due=targets.exit_at,
            mark=targets.last_price,
            seen_until=targets.decided,
        )

    def of_book(self, book: str) -> Ints:
        return np.equal(self.terms.book, book).nonzero()[0]

    @property
    def entered(self) -> Ints:
        return self.entries[:, SHARES]

    @property
    def held(self) -> Ints:
        return self.entries[:, SHARES] - self.exits[:, SHARES]

    @property
    def gross_paise(self) -> Ints:
        """What a position that has closed made before its costs."""
        return self.side * (self.exits[:, VALUE] - self.entries[:, VALUE]) + self.dividends_paise

    @property
    def is_open(self) -> Flags:
        return self.orders.is_working | (self.wanted + self.held > 0)

    @property
    def is_standing(self) -> Flags:
        """It wants shares until a later decision says otherwise."""
        return (self.wanted > 0) & ~self.has_clock

    @property
    def is_entering(self) -> Flags:
        return self.orders.is_working & (self.orders.side == self.side)

    @property
    def is_reducing(self) -> Flags:
        return self.orders.is_working & (self.orders.side != self.side)

    @property
    def is_exiting(self) -> Flags:
        return self.cause.reason.astype(np.bool_)

    @property
    def is_roll(self) -> Flags:
        """It follows on from a position in an earlier contract."""
        return self.best_before_roll > -np.inf

    @property
    def has_barriers(self) -> Flags:
        return self.barriers_bps.min(axis=1) < np.inf

    @property
    def committed(self) -> Ints:
        """The shares that count against limits. Those that are to go count only once ordered."""
        return np.maximum(self.wanted, self.held * self.is_reducing)

    @property
    def deadlines(self) -> Ints:
        expires = np.where(self.orders.is_working, self.orders.expires, NEVER)
        return np.where(self.is_open, np.minimum(expires, self.exit_due), NEVER)

    def reach(
        self, rows: Ints, high: Floats, low: Floats, high_time: Ints | int, low_time: Ints | int
    ) -> None:
        """Take in the highest and the lowest signed price that each row has just met."""
        best, worst = self.best[rows], self.worst[rows]
        self.best_time[rows] = np.where(high > best, high_time, self.best_time[rows])
        self.worst_time[rows] = np.where(low < worst, low_time, self.worst_time[rows])
        self.best[rows], self.worst[rows] = np.fmax(best, high), np.fmin(worst, low)
