"""Journals that hold only per-day rows, with each book's daily net chosen by the test."""

from datetime import date, timedelta

from costwall.core.records import BookDay, MarketDay
from costwall.core.trading.grading import Grade
from costwall.journal.writer import open_journal

from .journals import load_test_books

VALUE_PAISE, RISK_BPS = 100_000_000, 33.2


def write_nets(path, nets_bps, books=None, mode="replay", synthetic=False, first_day=0, sizes=None):
    """Add days to the journal's one run. A net of None is a day without a trade."""
    books = books or {name: {"seed": seed} for seed, name in enumerate(nets_bps)}
    setup = load_test_books(path.parent, books).configure
    records = []
    for number, nets in enumerate(zip(*nets_bps.values(), strict=True), start=first_day):
        day = str(date(2024, 1, 1) + timedelta(number))
        records.append(MarketDay(day, 60, 100, 37_500, 0, 200.0, synthetic))
        for book, bps in zip(nets_bps, nets, strict=True):
            size = VALUE_PAISE * (sizes[number - first_day] if sizes else 1)
            spec, net = setup.books[book], round((bps or 0) * size / 1e4)
            trades, value = (0, 0) if bps is None else (spec.settings.top, round(size))
            record = BookDay(
                day, book, spec.version, trades, value, net, net, 0, 0, 0, value, *Grade()
            )
            risk = round(value * RISK_BPS / 1e4)
            records.append(
                record._replace(marked_paise=net, held_paise=value, paid_paise=0, risk_paise=risk)
            )
    with open_journal(path) as journal, journal.db.atomic():
        run = 1 if first_day else journal.start_run(mode, "test", "test", setup)
        journal.add_books(run, setup)
        journal.add_records(run, records)
    return path
