"""The report: one run, from its verdicts down to its data."""

from collections import Counter
from pathlib import Path

from markupsafe import Markup

from ...core.atomic import replacing
from ...core.drift import WARM_UP_DAYS
from ...core.errors import InputError
from ...core.validation import nearest
from ...evaluation.verdict import Verdict, verdicts
from ...evaluation.wording import plural
from ...journal.book_record import book_record
from ...journal.reader import Reader
from ...research.results import StudyResult, latest_results
from ..summary import describe_data
from .axes import date_axis, number_axis
from .book_charts import book_part
from .charts import Plot
from .cost_slider import PERCENTS, cost_curve
from .drift_charts import market_drift
from .numbers import long_date, number
from .render import render_page, templates
from .study_charts import draw

# These keep the page under 10 MB, whatever the journal holds.
BOOKS_IN_FULL = 10
CURVES_SHOWN = 200
ALARMS_SHOWN = 200
STUDY_ROWS_SHOWN = 200
STUDIES_BYTES = 3_000_000


def write_report(journal: Reader, home: Path, out: Path, books: list[str] | None = None) -> None:
    # A slip such as `--out journal.sqlite` must not replace the journal with a page.
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"--out {out} is not an HTML file's name. Name one such as report.html.")
    page = report_page(journal, home, books)
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8")


def report_page(
    journal: Reader, home: Path, books: list[str] | None = None, served: bool = False
) -> str:
    everyone = {verdict.book: verdict for verdict in verdicts(journal, home)}
    for book in books or ():
        if book not in everyone:
            raise InputError(
                f"Run {journal.run} has no book '{book}'. {nearest(book, list(everyone))}"
            )
    chosen = {book: everyone[book] for book in books or everyone}
    records = [book_record(journal, book) for book in list(chosen)[:CURVES_SHOWN]]
    parts = [book_part(journal, record, chosen[record.book]) for record in records[:BOOKS_IN_FULL]]
    walls = [row.end for part in parts if part.traded for row in part.traded.wall.rows]
    run = journal.query("SELECT * FROM runs WHERE run = :run").fetchone()
    studies = sorted(latest_results(home), key=lambda study: study.made, reverse=True)
    curves = [cost_curve(each, len(records)) for each in records if chosen[each.book].days]
    return render_page(
        "report.html",
        ["slider.js"] if curves else [],
        served,
        run=run,
        headline=_headline(list(chosen.values())),
        verdicts=chosen,
        books_in_run=len(everyone),
        books=parts,
        wall_axis=number_axis("", 0, walls),
        percents=PERCENTS,
        curves=curves,
        curves_left_out=len(chosen) - len(records),
        market_drift=market_drift(journal),
        warm_up_days=WARM_UP_DAYS,
        alarms=[row for row in journal.view("alarms") if row["book"] in ("", *chosen)][::-1],
        alarms_shown=ALARMS_SHOWN,
        data_notes=describe_data(journal) if run["first_date"] else ["No day has closed yet."],
        gaps=_gaps(journal),
        studies=_drawn_while_they_fit(studies),
        studies_saved=len(studies),
    )


def _headline(verdicts: list[Verdict]) -> str:
    one = {"pays": "pays", "loses": "loses", "unproven": "is unproven"}
    many = {"pays": "pay", "loses": "lose", "unproven": "are unproven"}
    if len(verdicts) == 1:
        return f"After costs, {verdicts[0].book} {one[verdicts[0].verdict]}"
    counts: Counter[str] = Counter(each.verdict for each in verdicts)
    *others, last = (
        f"{plural(counts[answer], 'book')} {(one if counts[answer] == 1 else many)[answer]}"
        for answer in one
        if counts[answer]
    )
    return f"After costs, {', '.join(others)}{' and ' if others else ''}{last}"


def _gaps(journal: Reader) -> Plot | None:
    days = journal.view("market").fetchall()
    dates, missing = ([day[column] for day in days] for column in ("date", "missing_bars"))
    if not any(missing):
        return None
    plot = Plot(date_axis(dates), number_axis("bars missing", 0, missing))
    plot.whiskers(range(len(dates)), 0, missing, "wall")
    plot.describe(range(len(dates)), lambda at: f"{long_date(dates[at])}: {number(missing[at], 0)}")
    return plot


def _drawn_while_they_fit(studies: list[StudyResult]) -> list[Markup]:
    template, room, drawn = templates.get_template("study.html"), STUDIES_BYTES, []
    for study in studies:
        drawings = [(chart, draw(chart)) for chart in study.charts]
        html = template.render(study=study, drawings=drawings, most_rows=STUDY_ROWS_SHOWN)
        if (size := len(html.encode())) <= room:
            room -= size
            drawn.append(Markup(html))
    return drawn
