"""Does a book pay? The answer may be read every day, and allows for every trial that was run."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..journal.book_record import BookRecord, every_version
from ..journal.reader import Reader
from . import hindsight, wording
from .finding import Answer, Finding
from .ledger import read_trials, record_trials
from .series import DailySeries
from .trials import Trial, Trials

if TYPE_CHECKING:
    from ..journal.writer import Journal

STORED = (
    *("book", "days", "net_bps", "low_bps", "high_bps", "verdict", "evidence", "trials"),
    *("net", "excess_bps"),
)

Evidence = Literal["synthetic", "replayed", "live"]
Grade = Literal["confirmed", "falsified", "open"]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The fields, in order, are the columns of `costwall verdict`."""

    book: str
    days: int = 0
    """Days on which this version held something, or that a daily book has run since its first."""
    net_bps: float | None = None
    low_bps: float | None = None
    high_bps: float | None = None
    verdict: Answer = "unproven"
    more_days: int | None = None
    """About how many more days like these an answer would take, if it is in sight."""
    evidence: Evidence
    forward_proof: bool
    """Whether the days are the kind that can prove a book: live, real, with realistic fills."""
    trials: int
    worst_day_bps: float | None
    days_past_worst: int = 0
    version: str
    hypothesis: str | None
    hypothesis_grade: Grade | None
    headline: str
    notes: list[str]
    """Sentences on the evidence, the assumption and the hypothesis."""
    net: float = 0
    """The total in rupees, with open positions at their last price."""
    excess_bps: float | None = None
    next_step: str | None
    doubts: list[str]
    """Signs of hindsight, or that the result was not the plan's."""


def verdicts(journal: Reader, home: Path) -> list[Verdict]:
    # No trial can have seen a live day beforehand, so only those that ran live count against it.
    trials = Trials({}) if _is_live(journal) else read_trials(home)
    _add_other_runs(journal, trials)
    present = []
    for records in every_version(journal, journal.books()):
        *_, number = (trials.add(_trial(record)) for record in records)
        present.append((records[-1], number))
    overheld, stopped = hindsight.overheld_trades(journal), hindsight.stopped_at_once(journal)
    evidence = evidence_of(journal)
    return [
        _verdict(
            journal, record, evidence, trials, number, overheld[record.book], stopped[record.book]
        )
        for record, number in present
    ]


def judge_run(journal: Journal, run: int, home: Path) -> None:
    """Keep the run's verdicts for the SQL view, redo any of format 1, and count its trials."""
    outdated = journal.db.execute("SELECT DISTINCT run FROM last_verdicts WHERE net IS NULL")
    readers = [Reader(journal.db, each) for each in (*(old for (old,) in outdated), run)]
    rows = [
        (reader.run, *(getattr(verdict, column) for column in STORED))
        for reader in readers
        for verdict in verdicts(reader, home)
    ]
    with journal.db.atomic():
        columns, marks = ", ".join(STORED), ", ?" * len(STORED)
        insert = f"INSERT OR REPLACE INTO last_verdicts (run, {columns}) VALUES (?{marks})"
        journal.db.executemany(insert, rows)
    trials = [
        _trial(record, _mode(reader))
        for reader in readers
        for record in chain.from_iterable(every_version(reader, reader.books()))
    ]
    record_trials(home, trials)


def series_of(record: BookRecord) -> DailySeries:
    return DailySeries.of(record.days, record.settings.get("worst_day_bps"), record.is_estimated)


def evidence_of(journal: Reader) -> Evidence:
    if journal.query("SELECT 1 FROM all_market WHERE run = :run AND synthetic").fetchone():
        return "synthetic"
    return "live" if _is_live(journal) else "replayed"


def _mode(journal: Reader) -> str:
    return str(journal.query("SELECT mode FROM log_runs WHERE id = :run").fetchone()[0])


def _is_live(journal: Reader) -> bool:
    """Say whether the run is on the wall clock. A rehearsal is fed days that are already known."""
    return _mode(journal) == "live"


def _trial(record: BookRecord, kind: str = "") -> Trial:
    return Trial.of(record.version, kind, record.book, series_of(record))


def _add_other_runs(journal: Reader, trials: Trials) -> None:
    """Count the journal's other runs, where the ledger lacks their series."""
    known = {v for trial in trials.numbered.values() if trial.series for v in trial.versions}
    others = journal.query("SELECT run, book, version FROM all_books WHERE run != :run")
    for run, book in sorted({(run, book) for run, book, version in others if version not in known}):
        for record in every_version(Reader(journal.connection, run), [book])[0]:
            trials.add(_trial(record))


def _verdict(
    journal: Reader,
    record: BookRecord,
    evidence: Evidence,
    trials: Trials,
    number: int,
    overheld: list[tuple[str, int]],
    stopped_at_once: dict[str, int],
) -> Verdict:
    series, settings = series_of(record), record.settings
    off_plan = hindsight.off_plan(record, overheld)
    tight_stops = hindsight.tight_stops(record.days, stopped_at_once)
    is_futures = settings.get("product") == "futures"
    untradable = not is_futures and any(day.short_weight for day in record.days)
    is_proof = evidence == "live" and settings["fills"] != "ideal"
    is_proof = is_proof and not (untradable or off_plan or tight_stops)
    doubts = [_foresight(journal, record, series, evidence), off_plan, tight_stops]
    if series and evidence == "replayed":
        doubts.append(hindsight.only_survivors(journal, record))

    figures: dict[str, Any] = {
        "worst_day_bps": series.worst_day_bps,
        "headline": "Unproven: no trade has opened yet.",
        "next_step": "`costwall journal summary` says why a book does not trade.",
    }
    notes = []
    if series:
        finding = Finding.among(trials, number, series)
        low, high = finding.interval()
        figures = {
            "days": len(series),
            "net": series.net,
            "net_bps": series.bps("net"),
            "low_bps": low,
            "high_bps": high,
            "excess_bps": series.excess_bps,
            "verdict": finding.answer,
            "more_days": finding.more_days(),
            "worst_day_bps": wording.worst_day_bps(finding.profit),
            "days_past_worst": len(wording.days_past_worst(finding.profit)),
            "headline": wording.headline(finding, low, high),
            "next_step": wording.next_step(finding, trials.count, _is_live(journal)),
        }
        notes = [
            *filter(None, [hindsight.halted(journal, record)]),
            _describe_evidence(evidence, settings, trials.count, is_proof),
            wording.assumption(finding),
            *[wording.BENCHMARK] * series.is_long_overnight,
            *[wording.FUTURES] * is_futures,
            *[wording.UNTRADABLE] * untradable,
        ]
    grade, graded = _grade(settings, series, trials, number)
    return Verdict(
        book=record.book,
        evidence=evidence,
        forward_proof=is_proof,
        trials=trials.count,
        version=record.version,
        hypothesis=settings.get("hypothesis", {}).get("claim"),
        hypothesis_grade=grade,
        notes=[*notes, *_describe_record(record), *graded],
        doubts=list(filter(None, doubts)),
        **figures,
    )


def _foresight(
    journal: Reader, record: BookRecord, series: DailySeries, evidence: Evidence
) -> str | None:
    """Return the most specific sign. A synthetic market's planted edge may be of any size."""
    if doubt := hindsight.scores_too_good(record.days):
        return doubt
    if series.net > 0 and (doubt := hindsight.weights_too_good(journal, record)):
        return doubt
    return hindsight.result_too_good(series, len(record.days)) if evidence == "replayed" else None


def _grade(
    settings: dict[str, Any], series: DailySeries, trials: Trials, number: int
) -> tuple[Grade | None, list[str]]:
    if not (hypothesis := settings.get("hypothesis")):
        return None, []
    level = hypothesis.get("falsified_below_bps", 0)
    deadline = hypothesis.get("falsified_after_days")

    def interval(days: DailySeries) -> tuple[float, float]:
        return Finding.among(trials, number, days).interval()

    low, high = interval(series) if series else (level, level)
    due = series.first(deadline) if deadline and len(series) >= deadline else None
    grade: Grade
    if high < level:
        grade, why = "falsified", f"the whole interval is below {level:+g} bps"
    elif due and Finding.of(due).interval()[0] <= level:  # so no later trial can falsify it
        grade, why = "falsified", f"it did not stand confirmed on traded day {deadline:,}"
    elif due and interval(due)[0] <= level:
        grade, why = "open", f"on traded day {deadline:,} it stood only if no other trial counts"
    elif low > level:
        grade, why = "confirmed", f"the whole interval is above {level:+g} bps"
    else:
        grade, why = "open", f"the days do not yet put the mean above or below {level:+g} bps"
    return grade, [f'The hypothesis "{hypothesis["claim"]}" is {grade}: {why}.']


def _describe_evidence(
    evidence: Evidence, settings: dict[str, Any], trials: int, is_proof: bool
) -> str:
    sentence = {
        "synthetic": "The days are synthetic, so they say nothing about the market.",
        "replayed": "The days were replayed, so they are not forward proof.",
        "live": f"The days were live{' with realistic fills: forward proof' * is_proof}.",
    }[evidence]
    if settings["fills"] == "ideal":
        sentence += f" {wording.IDEAL}"
    if trials > 1:
        sentence += f" The lower bound allows for this being the luckiest of {trials:,} trials."
    return sentence


def _describe_record(record: BookRecord) -> list[str]:
    notes = []
    if others := record.days_of_other_versions:
        days = wording.plural(others, "day")
        notes.append(f"The book was edited. Not counted: {days} of other versions.")
    if record.days and (held := record.days[-1].open_positions):
        notes.append(f"Positions still held, at their last price and before exit costs: {held:,}.")
    if stale := sum(bool(day.stale_open) for day in record.days):
        notes.append(
            f"On {wording.plural(stale, 'day')} the index's open was stale, so its orders were "
            "filled at that bar's close."
        )
    return notes
