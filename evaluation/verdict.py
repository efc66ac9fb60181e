"""Does a book pay? The answer may be read every day, and allows for every trial that was run."""

from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..core.bars import Floats, Ints
from ..journal.book_record import BookRecord, book_records
from ..journal.reader import Reader
from .betting import Bets, place_bets
from .judged import Judged, judged
from .ledger import read_trials

if TYPE_CHECKING:
    from ..journal.writer import Journal

STORED = ("book", "days", "net_bps", "low_bps", "high_bps", "verdict", "evidence", "trials")

Answer = Literal["pays", "loses", "unproven"]
Evidence = Literal["synthetic", "replayed", "live"]
Grade = Literal["confirmed", "falsified", "open"]

# The default worst day is so many deviations of a typical NSE book's day.
DEVIATIONS = 10
NAME_DAILY_BPS = 200
NAME_CORRELATION = 0.25
SESSION_MINUTES = 375
SESSION_CLOSE = time(15, 30)
LONGEST_WAIT_DAYS = 25_000
UNTRADABLE = (
    "Untradable: it holds shares short overnight, which the cash market does not allow. Set "
    'product = "futures" to short them.'
)
EXCESS = (
    "Each day is marked at the close, less what holding all of its names would have made at the "
    "book's mean exposure so far."
)


@dataclass(frozen=True)
class Verdict:
    """The fields, in order, are the columns of `costwall verdict`."""

    book: str
    days: int
    """Days on which this version closed a trade, or that a daily book has run since its first."""
    net_bps: float | None
    low_bps: float | None
    high_bps: float | None
    verdict: Answer
    more_days: int | None
    """About how many more days like these an answer would take, if it is in sight."""
    evidence: Evidence
    forward_proof: bool
    """Whether the days are the kind that can prove a book: live, real, with realistic fills."""
    trials: int
    worst_day_bps: float
    days_past_worst: int
    version: str
    hypothesis: str | None
    hypothesis_grade: Grade | None
    headline: str
    notes: list[str]
    """Sentences on the evidence, the assumption and the hypothesis."""


def verdicts(journal: Reader, home: Path) -> list[Verdict]:
    trials = count_trials(journal, home)
    evidence = evidence_of(journal)
    return [_verdict(record, evidence, trials) for record in book_records(journal, journal.books())]


def store_verdicts(journal: "Journal", run: int, home: Path) -> None:
    """Keep the verdicts as they stand now, for the SQL view."""
    rows = [
        (run, *(getattr(verdict, column) for column in STORED))
        for verdict in verdicts(Reader(journal.db.conn, run), home)
    ]
    with journal.db.atomic():
        columns, marks = ", ".join(STORED), ", ?" * len(STORED)
        insert = f"INSERT OR REPLACE INTO last_verdicts (run, {columns}) VALUES (?{marks})"
        journal.db.conn.executemany(insert, rows)


def count_trials(journal: Reader, home: Path) -> int:
    """Return how many versions could have been chosen for their luck on this run's days.

    No trial can have seen a live day beforehand, so only those that ran live count against it.
    """
    versions = {version for (version,) in journal.query("SELECT version FROM log_books")}
    if not _is_live(journal):
        versions |= {trial.version for trial in read_trials(home)}
    return len(versions)


def evidence_of(journal: Reader) -> Evidence:
    if journal.query("SELECT 1 FROM log_market_days WHERE run = :run AND synthetic").fetchone():
        return "synthetic"
    return "live" if _is_live(journal) else "replayed"


def default_worst_day_bps(settings: dict[str, Any], trades: Ints) -> Floats:
    """Size each day's worst case from the hold and the number of names, never from results.

    Results would mislead: small gains look safe until the rare large loss has come.
    """
    early = settings.get("exit_before_close_minutes", 0)
    start = datetime.combine(date.min, time.fromisoformat(settings["decide_at"]))
    end = datetime.combine(
        date.min, SESSION_CLOSE if early else time.fromisoformat(settings["exit_at"])
    )
    minutes = max(1, (end - start).total_seconds() / 60 - early)
    minutes = SESSION_MINUTES if "hold_days" in settings else minutes
    shared = 0 if settings["side"] == "both" else NAME_CORRELATION
    variance = (shared + (1 - shared) / trades) * minutes / SESSION_MINUTES
    return np.asarray(np.ceil(DEVIATIONS * NAME_DAILY_BPS * np.sqrt(variance)))


def _is_live(journal: Reader) -> bool:
    """Say whether the run is on the wall clock. A rehearsal is fed days that are already known."""
    return bool(journal.query("SELECT mode = 'live' FROM log_runs WHERE id = :run").fetchone()[0])


def _bets(days: Judged, settings: dict[str, Any], trials: int, first: int | None = None) -> Bets:
    default = default_worst_day_bps(settings, days.trades[:first])
    stated = settings.get("worst_day_bps")
    worst = np.full(len(default), float(stated)) if stated else default
    # A stop limits losses and leaves gains alone, so a small stated limit does not bound both.
    return place_bets(days.net_bps[:first], worst, np.maximum(worst, default), trials)


def _verdict(record: BookRecord, evidence: Evidence, trials: int) -> Verdict:
    days, settings = judged(record.days), record.settings
    is_daily = "hold_days" in settings
    is_long = sum((day.long_weight or 0) - (day.short_weight or 0) for day in record.days) > 0
    measure = "net of costs and of buy-and-hold" if is_long else "net"
    untradable = settings.get("product") != "futures" and any(d.short_weight for d in record.days)
    answer: Answer = "unproven"
    net = low = high = more_days = None
    broken: list[str] = []
    if days.dates:
        bets = _bets(days, settings, trials)
        net, (low, high) = float(days.net_bps.mean()), bets.interval()
        low, high = min(low, net), max(high, net)
        answer = "pays" if low > 0 else "loses" if high < 0 else "unproven"
        if answer == "unproven":
            more_days = (bets.rise if net > 0 else bets.fall).days_to_win()
            more_days = more_days if more_days and more_days <= LONGEST_WAIT_DAYS else None
        worst = float(bets.rise.limits[-1])
        broken = [
            f"{days.dates[day]} lost {-days.net_bps[day]:,.0f} bps against a limit of "
            f"{bets.rise.limits[day]:,.0f}"
            for day in np.flatnonzero(-days.net_bps > bets.rise.limits)
        ]
        headline = _headline(answer, len(days.dates), net, low, high, more_days, measure)
    else:
        full = np.array([settings["top"] * (2 if settings["side"] == "both" else 1)])
        worst = settings.get("worst_day_bps") or default_worst_day_bps(settings, full).item()
        headline = f"Unproven: no trade has {'opened' if is_daily else 'closed'} yet."

    grade, graded = _grade(days, settings, trials, low, high)
    notes = [
        *[_describe_evidence(evidence, settings, trials)] * bool(days.dates),
        _describe_assumption(worst, settings, broken),
        *[EXCESS] * is_long,
        *[UNTRADABLE] * untradable,
        *_describe_left_out(record),
        *graded,
    ]
    return Verdict(
        book=record.book,
        days=len(days.dates),
        net_bps=net,
        low_bps=low,
        high_bps=high,
        verdict=answer,
        more_days=more_days,
        evidence=evidence,
        forward_proof=evidence == "live" and settings["fills"] != "ideal" and not untradable,
        trials=trials,
        worst_day_bps=worst,
        days_past_worst=len(broken),
        version=record.version,
        hypothesis=settings.get("hypothesis", {}).get("claim"),
        hypothesis_grade=grade,
        headline=headline,
        notes=notes,
    )


def _grade(
    days: Judged, settings: dict[str, Any], trials: int, low: float | None, high: float | None
) -> tuple[Grade | None, list[str]]:
    if not (hypothesis := settings.get("hypothesis")):
        return None, []
    level = hypothesis.get("falsified_below_bps", 0)
    deadline = hypothesis.get("falsified_after_days")
    is_due = deadline and len(days.dates) >= deadline
    grade: Grade
    if high is not None and high < level:
        grade, why = "falsified", f"the whole interval is below {level:+g} bps"
    elif is_due and _bets(days, settings, trials, deadline).rise.lower_bound() <= level:
        grade, why = "falsified", f"it did not stand confirmed on traded day {deadline:,}"
    elif low is not None and low > level:
        grade, why = "confirmed", f"the whole interval is above {level:+g} bps"
    else:
        grade, why = "open", f"the days do not yet put the mean above or below {level:+g} bps"
    return grade, [f'The hypothesis "{hypothesis["claim"]}" is {grade}: {why}.']


def _days(count: int) -> str:
    return "1 day" if count == 1 else f"{count:,} days"


def _headline(
    answer: Answer,
    days: int,
    net: float,
    low: float,
    high: float,
    more_days: int | None,
    measure: str,
) -> str:
    headline = (
        f"{answer.capitalize()}: {net:+.1f} bps a day {measure} over {_days(days)}, and the true "
        f"mean is between {low:+,.1f} and {high:+,.1f}."
    )
    if more_days:
        about, toward = int(float(f"{more_days:.2g}")), "pays" if net > 0 else "loses"
        return f"{headline} About {_days(about)} more like these would show it {toward}."
    return f"{headline} At this rate no answer is in sight." if answer == "unproven" else headline


def _describe_evidence(evidence: Evidence, settings: dict[str, Any], trials: int) -> str:
    ideal = settings["fills"] == "ideal"
    sentence = {
        "synthetic": "The days are synthetic, so they say nothing about the market.",
        "replayed": "The days were replayed, so they are not forward proof.",
        "live": f"The days were live{'' if ideal else ' with realistic fills: forward proof'}.",
    }[evidence]
    if ideal:
        sentence += " Ideal fills pay no spread or impact, and prove nothing about real trading."
    if trials > 1:
        sentence += f" The lower bound allows for this being the luckiest of {trials:,} trials."
    return sentence


def _describe_assumption(worst: float, settings: dict[str, Any], broken: list[str]) -> str:
    assumption = f"It assumes that no day loses more than {worst:,.0f} bps"
    if broken:
        return (
            f"The assumed worst day was broken on {_days(len(broken))} (the last: "
            f"{broken[-1]}), so trust this verdict less. Each break widens the limit for the days "
            f"after it. {assumption}."
        )
    if "worst_day_bps" in settings:
        return f"{assumption}, as worst_day_bps states."
    return f"{assumption}, the default for its hold and its number of names (see worst_day_bps)."


def _describe_left_out(record: BookRecord) -> list[str]:
    notes = []
    if others := record.days_of_other_versions:
        notes.append(f"The book was edited. Not counted: {_days(others)} of other versions.")
    if (
        "hold_days" not in record.settings
        and record.days
        and (held := record.days[-1].open_positions)
    ):
        notes.append(f"Positions still held, which count only once closed: {held:,}.")
    return notes
