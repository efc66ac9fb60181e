"""The engine's state and a day's results, arranged for a person."""

from ...core.drift import Monitor
from ...core.engine import Engine
from ...core.market.bars import RUPEE
from ...core.monitors import BOOK_SERIES
from ...core.records import BookDay, Decision, DiscardedRows, MarketDay, Record
from ...core.times import local
from ...core.trading.account import Account
from ...core.trading.trade import Trade
from .status import BookStatus, PositionStatus


def book_statuses(engine: Engine) -> dict[str, BookStatus]:
    return {
        name: _book_status(name, account, engine)
        for name, account in engine.carried.accounts.items()
        if account.trades or not account.retired
    }


def warming_days(engine: Engine, book: str, series: str) -> int:
    return (engine.watch.monitors.get((book, series)) or Monitor()).warming_days_left


def next_job(engine: Engine) -> str | None:
    if (job := engine.next_job) is None:
        return None
    return f"{job.kind}{f' for {job.book}' if job.book else ''} at {local(job.due):%H:%M:%S}"


def silent_loss(record: Record, engine: Engine) -> tuple[str, str] | None:
    """Give an alarm's kind and message for what can cost a day while the feed looks healthy."""
    if not (tape := engine.tape) or tape.is_daily:
        return None
    if isinstance(record, DiscardedRows) and record.reason == "wrong_length":
        return "wrong_length", (
            f"The first bar of {record.date} was {tape.seconds} seconds long, so bars of any other "
            "length are being set aside. Publish one length only."
        )
    if isinstance(record, Decision) and record.status == "nothing_ranked":
        return "nothing_ranked", f"Book {record.book} ranked nothing today: {record.cause}."
    return None


def day_summary(records: list[Record]) -> str:
    lines = []
    for record in records:
        if isinstance(record, MarketDay):
            lines.append(f"{record.date}: {record.bars:,} bars for {record.names:,} names.")
        elif isinstance(record, BookDay):
            if record.market_bps is not None:
                lines.append(
                    f"{record.book}: Rs {(record.marked_paise or 0) / RUPEE:+,.2f} at the close's "
                    f"prices, with {record.open_positions} held and {record.trades} closed. In "
                    f"all Rs {record.equity_paise / RUPEE:+,.2f}."
                )
                continue
            gross, net = record.gross_paise / RUPEE, record.net_paise / RUPEE
            carried = f" {record.open_positions} still open." if record.open_positions else ""
            lines.append(
                f"{record.book}: {record.trades} trades, gross Rs {gross:+,.2f}, costs Rs "
                f"{gross - net:,.2f}, net Rs {net:+,.2f}. In all Rs "
                f"{record.equity_paise / RUPEE:+,.2f}.{carried}"
            )
    return "\n".join(lines)


def _book_status(name: str, account: Account, engine: Engine) -> BookStatus:
    watched = [*BOOK_SERIES, *(series for book, series in engine.watch.monitors if book == name)]
    warming = {series: warming_days(engine, name, series) for series in watched}
    return BookStatus(
        version=account.spec.version,
        paused_by=account.paused_by,
        equity=account.equity_paise / RUPEE,
        positions=[_position_status(trade) for trade in account.trades],
        warming_days={series: days for series, days in warming.items() if days},
    )


def _position_status(trade: Trade) -> PositionStatus:
    quantity, order = trade.plan.side * trade.held, None
    if working := trade.order:
        order = _spell(working.side * working.unfilled)
    elif trade.plan.is_daily and trade.wanted != trade.held:
        order = f"{_spell(trade.plan.side * trade.wanted - quantity)} at the open"
    return PositionStatus(
        symbol=trade.plan.symbol,
        quantity=quantity,
        last_price=trade.mark,
        unrealised=round(trade.cash_paise / RUPEE + quantity * trade.mark, 2),
        order=order,
    )


def _spell(shares: int) -> str:
    return f"{'buy' if shares > 0 else 'sell'} {abs(shares):,}"
