"""`costwall metrics`: the figures behind each book's verdict."""

from dataclasses import asdict, astuple, fields
from typing import Annotated, Literal

from typer import Option

from ...core.errors import InputError
from ..app import RESULTS, app
from ..options import BookOption, ChosenRun, Format, shows_run
from ..output import console, print_rows
lazy from ...evaluation.metrics import Metrics, book_metrics
lazy from ...evaluation.slices import Slice
lazy from ...evaluation.verdict import Verdict, verdicts
lazy from ...evaluation.wording import plural
lazy from ...journal.book_record import book_record

SLICES = {
    "deciles": "Every forecast by decile of score, held long (1 is the highest)",
    "tails": "The extreme forecasts",
    "by_regime": "Trades by the day before's volatility",
    "by_price": "Trades by price",
    "by_liquidity": "Trades by turnover",
    "by_side": "Trades by side",
    "by_time": "Trades by time of entry",
    "by_name": "Trades by name, best to worst",
    "by_weekday": "Days by weekday",
    "by_month": "Days by month",
}
NAMES_AT_EACH_END = 10


@app.command(rich_help_panel=RESULTS)
@shows_run
def metrics(
    run: ChosenRun,
    book: BookOption = None,
    form: Annotated[Literal["table", "json"], Option("--format")] = "table",
) -> None:
    """Show Sharpe, drawdown, hit rate, a placebo, deciles, and results by name and time."""
    with run.read() as reader:
        names = reader.books()
        if book is not None and book not in names:
            raise InputError(f"Run {reader.run} has no book '{book}'. It has: {', '.join(names)}.")
        judged = [each for each in verdicts(reader, run.home) if book in (None, each.book)]
        books = [book_metrics(reader, book_record(reader, each.book), each) for each in judged]
    evidence = judged[0].evidence
    if form == "json":
        columns = [*(field.name for field in fields(Metrics)), "evidence"]
        print_rows(columns, ([*asdict(each).values(), evidence] for each in books), Format.JSON)
    else:
        for each, verdict in zip(books, judged, strict=True):
            _print_book(each, verdict)


def _print_book(book: Metrics, verdict: Verdict) -> None:
    out = console()
    out.print(f"{book.book}: {plural(book.days, f'{verdict.evidence} day')}", style="bold")
    out.print("\n".join(f"  {line}" for line in (verdict.headline, *verdict.doubts)))
    out.print("  The figures below describe one look at these days. None of them is a verdict.")
    out.print("\n".join(f"  {label:<19}{text}" for label, text in _figures(book).items()))
    for name, title in SLICES.items():
        if slices := getattr(book, name):
            if name == "by_name" and (hidden := len(slices) - 2 * NAMES_AT_EACH_END) > 0:
                title += f" ({hidden:,} in the middle are only in --format json)"
                slices = slices[:NAMES_AT_EACH_END] + slices[-NAMES_AT_EACH_END:]
            out.print(f"\n{title}", style="bold")
            columns = ["", *(field.name for field in fields(Slice)[1:])]
            print_rows(columns, map(astuple, slices), Format.TABLE)
    out.print()


def _figures(book: Metrics) -> dict[str, str]:
    figures = {"Net": f"₹{book.net:+,.2f}"}
    if still_open := book.net_of_open_positions:
        figures["Net"] += (
            f" (closed trades ₹{book.net - still_open:+,.2f}, open ₹{still_open:+,.2f})"
        )
    if book.sharpe is not None:
        figures["Sharpe"] = f"{book.sharpe:+.2f} a year"
        if book.sharpe_low is not None:
            figures["Sharpe"] += f" (95%: {book.sharpe_low:+.2f} to {book.sharpe_high:+.2f})"
        figures["Deflated Sharpe"] = f"{book.deflated_sharpe:.3f} (trials: {book.trials:,})"
    if book.excess_sharpe is not None:
        figures["Excess Sharpe"] = f"{book.excess_sharpe:+.2f} a year, over its benchmark"
    figures["Deepest drawdown"] = f"₹{book.max_drawdown:,.2f}"
    if day := book.worst_day:
        figures["Worst day"] = f"₹{day.net:+,.2f} ({day.net_bps:+.1f} bps) on {day.date}"
    figures["Peak margin"] = f"₹{book.peak_margin:,.2f}"
    if (percent := book.return_on_capital_percent) is not None:
        figures["Return on capital"] = f"{percent:+.1f}% of ₹{book.capital:,.2f}"
    for label, hits in {
        "Hit rate, gross": book.hit_rate,
        "Winning days": book.winning_days,
    }.items():
        if hits:
            counts = f"{hits.hits:,} of {hits.count:,}"
            figures[label] = f"{hits.rate:.1%} ({counts}; p = {hits.p_value:.2g} against a coin)"
    if placebo := book.placebo:
        figures["Placebo"] = (
            f"its picks net {placebo.picks_bps:+.1f} bps, random picks {placebo.random_bps:+.1f} "
            f"(95%: {placebo.low_bps:+.1f} to {placebo.high_bps:+.1f}; p = {placebo.p_value:.2g}), "
            "with no stop, target or dividend"
        )
    return figures
