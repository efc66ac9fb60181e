"""What the engine puts out. Each record is one row of the journal and is never changed.

Dates are ISO text, times are Unix seconds, prices are rupees and money is integer paise.
A side is +1 for a buy or a long, and -1 for a sell or a short.
"""

from typing import NamedTuple


class MarketDay(NamedTuple):
    date: str
    bar_seconds: int | None
    names: int
    bars: int
    missing_bars: int
    volatility_bps: float | None
    synthetic: bool
    lists_dated: str | None = None
    """Set where names were chosen by a list from after this day."""
    before_rules: bool = False
    """The rule tables begin later, so their earliest rows stood in."""


class DiscardedRows(NamedTuple):
    date: str
    reason: str
    symbol: str | None
    start: int | None
    rows: int


class Decision(NamedTuple):
    date: str
    book: str
    decision: int
    """It counts the book's decisions of the day, from 1."""
    version: str
    due: int
    fired_at: float
    status: str
    cause: str | None


class RankedName(NamedTuple):
    date: str
    book: str
    decision: int
    symbol: str
    score: float
    rank: int
    wall_bps: float
    last_price: float
    side: int
    action: str
    columns: str | None


class Outranked(NamedTuple):
    """Some of the names that were ranked and not picked."""

    date: str
    book: str
    decision: int
    part: int
    names: str
    """JSON, by rank: each name's symbol, score, rank, wall_bps, last_price and columns."""


class OutrankedMoves(NamedTuple):
    date: str
    book: str
    decision: int
    part: int
    moves_bps: str
    """JSON, in the order of that part's names."""


class UnrankedName(NamedTuple):
    date: str
    book: str
    decision: int
    symbol: str
    reason: str


class Outcome(NamedTuple):
    date: str
    book: str
    decision: int
    symbol: str
    move_bps: float


class PlacedOrder(NamedTuple):
    date: str
    book: str
    symbol: str
    order_id: str
    trade_id: str
    time: int
    side: int
    quantity: int
    limit_price: float | None
    barrier_price: float | None
    expires: int | None
    reason: str
    contract: str | None
    """A future's expiry."""
    lot: int | None
    kind: str
    """`market`, `limit`, or `stop` for one that a barrier's price set off."""


class EndedOrder(NamedTuple):
    date: str
    order_id: str
    time: int
    status: str
    unfilled: int
    cause: str | None


class Fill(NamedTuple):
    date: str
    order_id: str
    time: int
    quantity: int
    reference: float
    spread_source: str
    value_paise: int
    spread_paise: int
    impact_paise: int
    brokerage_paise: int
    stt_paise: int
    exchange_paise: int
    sebi_paise: int
    stamp_paise: int
    gst_paise: int
    other_paise: int


class Adjustment(NamedTuple):
    """A dividend, or a change to new shares. Shares are signed, and part of one is paid in cash."""

    date: str
    book: str
    symbol: str
    trade_id: str
    time: int
    ratio: float
    shares_before: int
    shares_after: int
    cash_paise: int
    cause: str


class ClosedTrade(NamedTuple):
    """Dated by its decision. Each contract of a rolled future is a trade of its own."""

    date: str
    book: str
    symbol: str
    trade_id: str
    exit_date: str
    side: int
    quantity: int
    entry_time: int
    exit_time: int
    entry_ref: float
    exit_ref: float
    entry_price: float
    exit_price: float
    entry_value_paise: int
    gross_paise: int
    spread_paise: int
    impact_paise: int
    brokerage_paise: int
    stt_paise: int
    exchange_paise: int
    sebi_paise: int
    stamp_paise: int
    gst_paise: int
    other_paise: int
    net_paise: int
    expected_paise: int
    signal_error_paise: int
    noise_paise: int
    delay_paise: int
    gap_loss_paise: int
    wall_bps: float
    volatility_bps: float
    turnover: float
    spread_source: str
    exit_reason: str
    barrier_price: float | None
    ambiguous: bool
    late: bool
    best_bps: float
    best_time: int
    worst_bps: float
    worst_time: int
    path: str
    dividends_paise: int
    """They are part of gross."""


class BookDay(NamedTuple):
    date: str
    book: str
    version: str
    trades: int
    entry_value_paise: int
    gross_paise: int
    net_paise: int
    cash_paise: int
    equity_paise: int
    open_positions: int
    peak_exposure_paise: int
    signal: float | None
    ic: float | None
    top_move_bps: float | None
    marked_paise: int | None = None
    """The day's change in equity."""
    held_paise: int | None = None
    """What the book held through the day: at its entry value if bought today to leave today, and
    otherwise at the last close."""
    margin_paise: int | None = None
    """It and the next three are set for a daily book only."""
    long_weight: float | None = None
    short_weight: float | None = None
    market_bps: float | None = None
    """The day's move of all the names that it could last rank, bought equally and held."""
    fan_covered: float | None = None
    """The share of moves inside their forecast 90% intervals."""
    fan_error: float | None = None
    """Their mean distance from the middle, in half-widths: just under 0.5 when calibrated."""
    paid_paise: int | None = None
    """The costs of the day's fills, whether or not their trades have closed."""
    risk_paise: int | None = None
    """One standard deviation of the day's result, as it could be known beforehand."""
    excess_paise: int | None = None
    """A daily book's result less its benchmark's."""
    excess_risk_paise: int | None = None
    mean_score: float | None = None
    """Of every name, from a strategy that is watched daily."""
    stale_open: bool | None = None
    """An order met an index whose open was stale, and took the bar's close."""


ENGINE_ALARMS = (
    "drift",
    "feed_gap",
    "forecast_failed",
    "limit",
    "missed_decision",
    "not_exited",
    "not_trading",
    "price_jump",
    "stale_input",
)


class Alarm(NamedTuple):
    date: str
    time: int
    kind: str
    book: str
    subject: str
    message: str
    detector: str | None = None
    direction: str | None = None
    since: str | None = None
    before: float | None = None
    after: float | None = None


Record = (
    MarketDay
    | DiscardedRows
    | Decision
    | RankedName
    | Outranked
    | OutrankedMoves
    | UnrankedName
    | Outcome
    | PlacedOrder
    | EndedOrder
    | Fill
    | Adjustment
    | ClosedTrade
    | BookDay
    | Alarm
)
