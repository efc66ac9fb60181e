"""The engine's state and a day's results, arranged for a person."""

from ...core.engine import Engine
from ...core.market.bars import RUPEE
from ...core.records import BookDay, Decision, DiscardedRows, MarketDay, Record
from ...core.times import local
from ...core.trading.status import OpenPosition
from .status import BookStatus, PositionStatus


def book_statuses(engine: Engine) -> dict[str, BookStatus]:
    positions = engine.open_positions()
    return {
        name: BookStatus(
            version=book.version,
            paused_by=book.paused_by,
            equity=book.equity_paise / RUPEE,
            positions=[_position_status(each) for each in positions if each.book == name],
            warming_days={key: days for key, days in engine.warming_days(name).items() if days},
        )
        for name, book in engine.books().items()
    }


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


def _position_status(position: OpenPosition) -> PositionStatus:
    order = _spell(position.on_order) if position.on_order else None
    if not order and (more := position.wanted - position.held):
        order = f"{_spell(more)} at the open"
    return PositionStatus(
        symbol=position.symbol,
        quantity=position.held,
        last_price=position.last_price,
        unrealised=position.unrealised,
        order=order,
    )


def _spell(shares: int) -> str:
    return f"{'buy' if shares > 0 else 'sell'} {abs(shares):,}"
