"""Whether joint paths beat independent draws, and whether the model is calibrated."""

from collections.abc import Mapping
from dataclasses import replace

from ...core.market.bars import Floats
from ...evaluation.means import mean_of
from ..results import Chart, Series, StudyResult
from ..training.seeds import Pool
from .judging import DRAWS, LAGS, PIT_BINS, Days, change, judge
from .origins import Sample
from .scores import PATH_SCORES
from .tables import LABELS, copula_table
from .training import Contest, PathsRecipe, gate, hold_contest

LEVEL = 1 - 0.05 / len(PATH_SCORES)  # a 5% chance of any false finding among the scores


def study_paths(sample: Sample, recipe: PathsRecipe, pool: Pool) -> StudyResult:
    contest = hold_contest(sample, recipe, pool)
    chosen, ours = contest.chosen, contest.held_out[contest.learner]
    others = {
        name: replace(chosen.model, copula=copula)
        for name, copula in chosen.copulas.items()
        if name != chosen.copula
    }
    judged = judge(others, sample, contest.origins)
    copulas = {name: judged.get(name, ours) for name in chosen.copulas}
    return StudyResult(
        study="paths",
        subject="The paths model",
        data=sample.description,
        conclusion=_conclusion(contest, copulas),
        trials=0,
        tables=[*contest.tables, copula_table(copulas, contest.learner)],
        charts=_charts(ours, copulas),
    )


def go_or_no_go(ours: Days, theirs: Days) -> tuple[bool, str]:
    """It is a go if some path score is clearly better, and none is clearly worse."""
    changes = {LABELS[score]: change(ours, theirs, score, LEVEL) for score in PATH_SCORES}
    better = [label for label, each in changes.items() if each.high < 0]
    worse = [label for label, each in changes.items() if each.low > 0]
    findings = {"better": better, "worse": worse}
    said = [f"clearly {how} on {', '.join(labels)}" for how, labels in findings.items() if labels]
    return bool(better) and not worse, " but ".join(said) or "not clearly different on any score"


def _conclusion(contest: Contest, copulas: Mapping[str, Days]) -> str:
    copula, learner, verdict = contest.chosen.copula, contest.learner, gate(contest)
    go, finding = go_or_no_go(copulas[copula], copulas["independent"])
    lines = [
        f"{'Go' if go else 'No-go'} for joint paths: the validation days chose the {copula} "
        f"copula, and against independent draws it is {finding}."
    ]
    for rival, days in contest.held_out.items():
        if rival != learner:
            _, finding = go_or_no_go(contest.held_out[learner], days)
            lines.append(f"Against {rival}, the {learner} is {finding}.")
    lines.append(
        f"{'Go' if verdict.passed else 'No-go'} for sizing and barriers: {verdict.reason}."
    )
    return " ".join(lines)


def _charts(ours: Days, copulas: Mapping[str, Days]) -> list[Chart]:
    base = copulas["independent"]
    gains = [
        Series.of_means(name, [change(days, base, score) for score in PATH_SCORES])
        for name, days in copulas.items()
        if days is not base
    ]
    return [
        Chart(
            "Each copula against independent draws",
            "bar",
            "score",
            "change, %",
            [LABELS[score] for score in PATH_SCORES],
            gains,
            f"Below zero, the copula is better. Each origin has {DRAWS} draws of each.",
        ),
        Chart(
            "Where returns fell in their forecasts",
            "bar",
            "forecast percentile",
            "% of returns",
            [100 * (number + 0.5) / PIT_BINS for number in range(PIT_BINS)],
            [_columns("one minute", ours["minute pits"]), _columns("the hour", ours["hour pits"])],
            "A right forecast is flat at 5%. High ends mean too narrow a fan, and a hump too wide. "
            "A spike in the middle is minutes in which the price stood still.",
        ),
        Chart(
            "What the marginals leave for a copula",
            "line",
            "minutes apart",
            "autocorrelation",
            list(range(1, LAGS + 1)),
            [
                _columns("surprises", ours["lagged"]),
                _columns("their squares", ours["lagged squares"]),
            ],
            "A dip at one minute is bid-ask bounce, which AR(1) expresses. Squares that stay above "
            "zero are a shock to the whole hour's volatility, which only a t copula expresses.",
        ),
    ]


def _columns(name: str, days: Floats) -> Series:
    return Series.of_means(name, list(map(mean_of, days.T)))
