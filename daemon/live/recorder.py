"""Start or recover the live run, and commit each input together with its records."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.engine import Engine
from ...core.errors import InputError
from ...core.events import Configure, Event, Job
from ...core.market.day import Market
from ...core.records import Record
from ...journal.writer import Journal
from ...runner.loading import code_version
from ...runner.loop import Recorder
from .codec import encode
from .recording import Recording
from .verifying import verify

MODES = {"wall": "live", "data": "rehearsal"}


@dataclass
class Step:
    event: Event
    arrived: float
    records: list[Record]
    closed: Market | None = None
    """The day that this step closed, if it did."""
    snapshot: bytes = b""


@dataclass
class LiveRecorder(Recorder):
    journal: Journal
    run: int
    engine: Engine
    retention_days: int
    now: Callable[[], float]
    before_day: Callable[[], None] = lambda: None
    within_commit: Callable[[Step], None] = lambda step: None
    """It is told of every step, inside its transaction."""

    def __post_init__(self) -> None:
        self._pending: list[Step] = []
        self._market = self.engine.market

    def add(self, event: Event, records: list[Record]) -> None:
        step = Step(event, self.now(), records)
        if isinstance(event, Job) and event.kind == "close":
            step.closed, step.snapshot = self._market, encode(self.engine.snapshot())
        self._market = self.engine.market
        self._pending.append(step)

    def begin_day(self, engine: Engine) -> None:
        self.before_day()

    def send_orders(self) -> None:
        self.commit()

    def commit(self) -> None:
        if not self._pending:
            return
        steps, self._pending = self._pending, []
        recording = Recording(self.journal.db)
        with self.journal.db.atomic():
            for step in steps:
                recording.add_input(step.event, step.arrived)
                if isinstance(step.event, Configure):
                    self.journal.add_books(self.run, step.event)
                if step.records:
                    self.journal.add_records(self.run, step.records)
                if step.closed:
                    recording.add_snapshot(step.closed.date, step.snapshot)
                    recording.prune(self.retention_days)
                self.within_commit(step)


def recover(
    journal: Journal, clock: str, source: str, setup: Configure, now: float
) -> tuple[int, Engine]:
    """Return the journal's live run, begun now if need be, and the engine as it last stood."""
    db, recording = journal.db, Recording(journal.db)
    with db.atomic():
        if (run := journal.live_run()) is None:
            run = journal.start_run(MODES[clock], source, code_version(), setup)
            recording.add_snapshot("", encode(Engine().snapshot()))
        (mode,) = db.execute("SELECT mode FROM log_runs WHERE id = ?", [run]).fetchone()
        if mode != MODES[clock]:
            raise InputError(
                f'This journal was not begun with clock = "{clock}". A rehearsal and a live record '
                "cannot share one: name another --journal."
            )
        snapshot = recording.snapshot(newest=True)
        if set(recording.code_versions(snapshot.after_input)) - {code_version()}:
            _refuse_if_today_would_differ(journal, run)
        engine = Engine(snapshot.state)
        for event in recording.inputs(snapshot.after_input):
            engine.step(event)
        db.execute(
            "INSERT INTO log_starts VALUES (?, ?, ?, ?)",
            (run, int(now), recording.last_input(), code_version()),
        )
    return run, engine


def _refuse_if_today_would_differ(journal: Journal, run: int) -> None:
    result = verify(journal.db, run, whole=False)
    if result.difference:
        raise InputError(
            f"This costwall ({code_version()}) would have traded the open day differently. "
            f"{result.difference.describe()} Finish the day with {result.code_versions[0]}, and "
            "upgrade after the close."
        )
