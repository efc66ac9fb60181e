"""Held-out figures as tables, each with a 95% interval by day."""

from collections.abc import Mapping, Sequence

from ...evaluation.means import Mean, mean_of
from ..results import Cell, Sheet
from .judging import COVERAGES, Days, change
from .scores import PATH_SCORES

LABELS = {
    "nll": "NLL a minute, nats",
    "copula nll": "copula NLL a path, nats",
    "minute": "CRPS of a minute",
    "energy": "energy score",
    "variogram": "variogram score",
    "drawdown": "CRPS of drawdown",
    "variance": "CRPS of realised variance",
    "return": "CRPS of the hour's return",
}


def coverage_table(judged: Mapping[str, Days], copulas: Mapping[str, str], scope: str) -> Sheet:
    rows: list[list[Cell]] = [
        [name, copulas[name], *(_text(mean_of(days[span]), ".1f") for span in COVERAGES)]
        for name, days in judged.items()
    ]
    title = "Percent of returns inside the 90% interval"
    return Sheet(title, ["learner", "copula", *COVERAGES], rows, f"{scope}.")


def learner_table(judged: Mapping[str, Days], learner: str) -> Sheet:
    ours = judged[learner]
    pairs = {f"against {name}": (ours, days) for name, days in judged.items() if name != learner}
    scores = "nll", "minute", *PATH_SCORES
    return _changes(f"The {learner} against its rivals", learner, ours, pairs, scores)


def copula_table(judged: Mapping[str, Days], learner: str) -> Sheet:
    base = judged["independent"]
    pairs = {name: (days, base) for name, days in judged.items() if days is not base}
    title = f"Each copula against independence, on the {learner}'s marginals"
    return _changes(title, "independent", base, pairs, ("copula nll", *PATH_SCORES))


def _text(mean: Mean, form: str) -> str:
    return f"{mean.value:{form}} ({mean.low:{form}} to {mean.high:{form}})"


def _changes(
    title: str, name: str, base: Days, pairs: Mapping[str, tuple[Days, Days]], scores: Sequence[str]
) -> Sheet:
    def row(score: str) -> list[Cell]:
        form = "+.4f" if score == "nll" else "+.2f"
        changes = (_text(change(*pair, score), form) for pair in pairs.values())
        return [LABELS[score], f"{round(base[score].mean(), 4) + 0:.4f}", *changes]

    note = "Changes are in percent, or for NLL in nats, with 95% intervals by day. Lower is better."
    return Sheet(title, ["score", name, *pairs], list(map(row, scores)), note)
