"""Print a run's summary."""

from ..core.market.bars import BPS
from ..evaluation.wording import plural
from ..journal.reader import Reader
from ..report.summary import BookSummary, describe_data, summarise_book
from .output import console

ALARMS_SHOWN = 10


def print_summary(journal: Reader) -> None:
    out = console()
    for name in journal.books():
        book = summarise_book(journal, name)
        counts = f"{plural(book.trades, 'trade')} on {plural(book.days_traded, 'day')}"
        out.print(f"{name}: {counts}", style="bold")
        out.print(f"  {book.headline}")
        out.print("\n".join(f"  {line}" for line in (*_figures(book), *book.notes)), end="\n\n")

    out.print("\n".join(describe_data(journal)))
    alarms = journal.view("alarms").fetchall()
    for alarm in alarms[:ALARMS_SHOWN]:
        out.print(f"Alarm on {alarm['date']} ({alarm['kind']}): {alarm['message']}", style="yellow")
    if len(alarms) > ALARMS_SHOWN:
        out.print(f"`costwall journal alarms` lists all {len(alarms):,} alarms.")


def _figures(book: BookSummary) -> list[str]:
    def row(label: str, rupees: float) -> str:
        return f"{label:<10}{rupees:>+16,.2f}{rupees / book.entry_value * BPS:>+10.2f}"

    lines = []
    if book.trades:
        lines.append(f"{'':<10}{'rupees':>16}{'bps':>10}")
        for label, rupees in book.rupees.items():
            lines.append(row(label, rupees if label in ("gross", "net") else 0 - rupees))
        lines.append(f"{row('delay', book.delay)}  (before the entry; not in gross or net)")
    if book.net_by_impact:
        nets = book.net_by_impact.items()
        each = (f"{net / book.entry_value * BPS:+.2f} bps at {y:g}" for y, net in nets)
        lines.append(f"Net over plausible impact coefficients: {', '.join(each)}")
    if book.ic is not None:
        lines.append(f"IC over every ranked name: {book.ic:+.3f}")
    return lines
