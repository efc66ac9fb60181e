"""Does a daily model have an edge? Every rule, fold and variant is shown, and is a trial."""

from dataclasses import replace
from itertools import product

import msgspec
import numpy as np
import torch

from ...core.market.bars import BPS, RUPEE, Floats
from ...core.rules.charges import Tariff
from ...core.rules.market import Rules
from ...core.trading.grading import rank_correlation
from ...core.trading.settings import BookSettings
from ...evaluation.bandit import chance_of_best_arm
from ...evaluation.finding import Finding
from ...evaluation.ledger import read_trials, record_trials
from ...evaluation.means import mean_of
from ...evaluation.trials import Trials
from ...models.daily.features import HORIZONS, WINDOW_DAYS
from ...models.daily.model import DailyModel, windows
from ...models.daily.spec import DailyRecipe
from ...strategies.profiles import PROFILES
from ...strategies.timing import RULES
from ..results import Cell, Chart, Series, Sheet, StudyResult, number
from ..training.seeds import Pool
from .ensembles import DailyEnsemble, fit_ensembles, fold_plans, main_plan
from .history import DailyHistory
from .outlook import basket
from .replays import (
    INDEX_NOTIONAL,
    Money,
    buy_and_hold,
    primary_book,
    profile_book,
    replay_books,
    timing_book,
)
from .tables import money_table, skill_sentence, skill_table, yearly_sharpe
from .training import CONFIDENCE

HORIZON_DAYS: list[str | float] = list(range(1, HORIZONS + 1))
BINS = 10
USUAL_EXCHANGE_RATES = (17_300, 17_300)  # parts per billion, without the investor protection levy
ATTENTION_WINDOWS = 256


def study_timing(history: DailyHistory, recipe: DailyRecipe, pool: Pool) -> StudyResult:
    plans = [main_plan(history, recipe), *fold_plans(history, recipe)]
    main, *folds = fit_ensembles(history, plans, pool)
    books = {rule: timing_book(main.stored, rule) for rule in RULES}
    books["buy and hold"] = buy_and_hold(main.spec.inputs.symbols["index"])
    *rules, held = replay_books(history, books, main.split.test)
    walked = [
        replay_books(history, {history.span(test): primary_book(stored)}, test)[0]
        for stored, test in ((fold.stored, fold.split.test) for fold in folds)
    ]
    together = Money.joined("all folds", walked)
    numbers = record_trials(pool.home, [book.trial("study") for book in (*rules, *walked)])
    trials = read_trials(pool.home)
    paying = _paying([*rules, together], trials, [*numbers[: len(rules)], 0])
    sharpes, excesses = (
        Series(name, *map(list, zip(*map(yearly_sharpe, days), strict=True)))
        for name, days in (
            ("net", [fold.net_bps for fold in walked]),
            ("excess", [fold.excess_bps for fold in walked]),
        )
    )
    fold_chart = Chart(
        "Sharpe in each fold",
        "bar",
        "first held-out day",
        "yearly Sharpe",
        [fold.name.split()[0] for fold in walked],
        [sharpes, excesses],
        "Each fold is trained from scratch. A real edge keeps the excess above zero in most.",
    )
    span = history.span(main.split.test)
    return StudyResult(
        study="daily",
        subject="Timing the index",
        data=history.description(history.usable(False)),
        conclusion=f"{skill_sentence(main.spec.skill)} {paying}",
        trials=len(set(numbers) - {0}),
        tables=[
            skill_table(main.spec.skill, f"Held out: {span}"),
            money_table(f"The eight rules: {span}", [*rules, held]),
            bandit_table(rules),
            money_table("The rolling rule, walked forward", [*walked, together]),
            _round_trips(history.rules, books["buy and hold"].settings),
        ],
        charts=[
            _auc_chart({"AUC": main}),
            _calibration_chart(main),
            _decile_chart(main),
            fold_chart,
            _attention_chart(history, main),
        ],
    )


def study_cross_section(history: DailyHistory, recipe: DailyRecipe, pool: Pool) -> StudyResult:
    """The first variant is the primary one. It is fixed beforehand, not chosen by its result."""
    recipes = [
        msgspec.structs.replace(recipe, target=target, head=head)
        for target, head in product(("relative", "absolute"), ("classification", "regression"))
    ]
    fitted = fit_ensembles(history, [main_plan(history, each) for each in recipes], pool)
    variants = {f"{each.spec.recipe.target} {each.spec.recipe.head}": each for each in fitted}
    main, stocks = fitted[0], history.market.inputs.stocks
    books = {"conservative": profile_book(main.stored, "conservative")}
    for (label, variant), profile in product(variants.items(), ("balanced", "aggressive")):
        books[f"{profile}, {label}"] = profile_book(variant.stored, profile)
    money = replay_books(history, books, main.split.test)
    numbers = record_trials(pool.home, [book.trial("study") for book in money])
    trials = read_trials(pool.home)

    today, span = history.market.days[-1], history.span(main.split.test)
    signals, leans = main.spec.signal(main.outputs[-1]), 100 * _chances(main)[-1] - 50
    heat = Chart(
        f"Each stock on {today}",
        "heat",
        "horizon in days",
        "stock, from the highest signal",
        HORIZON_DAYS,
        [Series(stocks[name], _cells(leans[name].round(1))) for name in np.argsort(-signals)],
        "A row is one stock's curve: its chance of beating the median stock, in points over 50%.",
    )
    columns = ["variant", "best epoch", "20-day IC", "low", "high", "horizons with skill"]
    ranking = Sheet(
        f"Every variant, held out: {span}",
        columns,
        [[label, *_ranking_row(variant)] for label, variant in variants.items()],
        "IC is the daily rank correlation of signal and move. Its 95% interval allows for overlap.",
    )
    baskets: list[list[Cell]] = [[each, basket(each, stocks, signals)] for each in PROFILES]
    skillful = sum(any(each.is_skill for each in variant.spec.skill) for variant in fitted)
    return StudyResult(
        study="daily",
        subject="Ranking stocks",
        data=history.description(history.usable(True)),
        conclusion=(
            f"Skill shows in {skillful or 'none'} of the {len(fitted)} variants. "
            f"{_paying(money, trials, numbers)} If the stocks were chosen for being large today, "
            "their past returns flatter every long book. A stock's future with no lot in the "
            "rules trades here in single shares, which nobody can do."
        ),
        trials=len(set(numbers) - {0}),
        tables=[
            ranking,
            money_table("The profiles, on the same stocks and costs", money),
            Sheet(f"Baskets on {today}", ["profile", "holds"], baskets),
        ],
        charts=[_auc_chart(variants), _calibration_chart(main), _decile_chart(main), heat],
    )


def _paying(books: list[Money], trials: Trials, numbers: list[int]) -> str:
    paying = [
        book.name
        for book, trial in zip(books, numbers, strict=True)
        if book.series and Finding.among(trials, trial, book.series).answer == "pays"
    ]
    found = f"these pay: {'; '.join(paying)}" if paying else "no book pays"
    return f"By the verdict, which allows for {trials.count:,} trials, {found}."


def bandit_table(rules: list[Money]) -> Sheet:
    """Every arm is scored on the same calendar periods, and sitting one out is no loss."""
    starts = np.arange(1, len(rules[0].net_bps), HORIZONS)
    periods = np.array([np.add.reduceat(rule.net_bps, starts) for rule in rules])
    # Closing the last period's position at this one's first open does not count as trading in it.
    periods *= np.array([np.add.reduceat(rule.net_bps != 0, starts) > 1 for rule in rules])
    wins, losses = (periods > 0).sum(axis=1), (periods < 0).sum(axis=1)
    chances = chance_of_best_arm(wins, losses)
    leader = rules[int(chances.argmax())].name
    note = (
        f"{leader} wins most often."
        if chances.max() > CONFIDENCE
        else f"No rule stands out: the leader, {leader}, would need a chance above {CONFIDENCE}."
    )
    columns = [rule.name for rule in rules], wins.tolist(), losses.tolist(), chances.tolist()
    return Sheet(
        f"The bandit, over {len(starts)} periods of {HORIZONS} days",
        ["rule", "won", "lost", "chance of being best"],
        list(map(list, zip(*columns, strict=True))),
        note,
    )


def _round_trips(rules: Rules, book: BookSettings) -> Sheet:
    """Price a round trip before and after the latest change in the tax on futures."""

    def cost_bps(tariff: Tariff, rupees: int) -> float:
        paise = rupees * RUPEE
        return BPS * int(sum(tariff.bill(paise, paise))) / paise + 2 * book.slippage_bps

    levies = [row for row in rules.tables.levies if (row.line, row.product) == ("stt", "futures")]
    rows: list[list[Cell]] = []
    for since in [row.since for row in levies[-2:]]:
        tariff = rules.tariff(book.broker, "futures", since)
        usual = replace(tariff, levy_rates=tariff.levy_rates | {"exchange": USUAL_EXCHANGE_RATES})
        rows.append([f"from {since}", cost_bps(usual, 500_000), cost_bps(tariff, INDEX_NOTIONAL)])
    note = (
        f"Both include {2 * book.slippage_bps:g} bps of slippage. The usual quote has brokerage of "
        "0.4 bps a side and an exchange charge of Rs 173 a crore. These books pay Rs 20 an order."
    )
    return Sheet(
        "A round trip in the future, in bps", ["rules", "usual", "these books"], rows, note
    )


def _ranking_row(variant: DailyEnsemble) -> list[Cell]:
    days = zip(variant.spec.signal(variant.outputs), variant.moves[..., -1], strict=True)
    daily = np.array([rank_correlation(*day) for day in days], float)
    ic = mean_of(daily, overlap=HORIZONS)
    skillful = sum(each.is_skill for each in variant.spec.skill)
    return [max(variant.best_epochs), ic.value, ic.low, ic.high, skillful]


def _chances(ensemble: DailyEnsemble) -> Floats:
    return ensemble.spec.platt.chances(ensemble.spec.outputs.scores(ensemble.outputs))


def _cells(values: Floats) -> list[float | None]:
    return list(map(number, values))


def _binned(by: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return the means of both within each tenth of `by`."""
    known = np.isfinite(by + values)
    by, values = by[known], values[known]
    bins = np.array_split(np.argsort(by, kind="stable"), BINS)
    return np.array([by[each].mean() for each in bins]), np.array([values[b].mean() for b in bins])


def _auc_chart(ensembles: dict[str, DailyEnsemble]) -> Chart:
    series = [
        Series(
            name, *([getattr(s, end) for s in each.spec.skill] for end in ("auc", "low", "high"))
        )
        for name, each in ensembles.items()
    ]
    series.append(Series("a coin", [0.5] * HORIZONS))
    advice = "A band is a 95% interval that allows for overlap. One that covers 0.5 shows no skill."
    return Chart("AUC by horizon", "line", "horizon in days", "AUC", HORIZON_DAYS, series, advice)


def _calibration_chart(ensemble: DailyEnsemble) -> Chart:
    said, seen = _binned(_chances(ensemble), np.heaviside(ensemble.moves, 0))
    series = [Series("happened", _cells(seen)), Series("perfect", _cells(said))]
    advice = "Held-out forecasts of all horizons, in tenths. Honest chances lie on the diagonal."
    return Chart("Calibration", "line", "chance given", "share", said.tolist(), series, advice)


def _decile_chart(ensemble: DailyEnsemble) -> Chart:
    _, moves = _binned(ensemble.spec.signal(ensemble.outputs), ensemble.moves[..., -1])
    return Chart(
        "The next 20 days by tenth of the signal",
        "bar",
        "tenth, from the lowest signal",
        "mean log return, bps",
        list(range(1, BINS + 1)),
        [Series("move", _cells(BPS * moves))],
        "With skill the bars climb to the right. The days overlap, so each bar is a few outcomes.",
    )


def _attention_chart(history: DailyHistory, ensemble: DailyEnsemble) -> Chart:
    model, test = DailyModel(ensemble.stored), ensemble.split.test
    days = np.linspace(test[0], test[-1], ATTENTION_WINDOWS).astype(int)
    inputs = torch.from_numpy(windows(model.inputs(history.market), days, 0 * days))
    shares = np.mean([member.attention(inputs).numpy() for member in model.members], axis=0)
    last_block, pooling = 100 * shares[:, ::-1]
    return Chart(
        "Attention by lag",
        "line",
        "days before the forecast",
        "share of attention, %",
        list(range(WINDOW_DAYS)),
        [Series("last block", _cells(last_block)), Series("pooling", _cells(pooling))],
        "An even 1.67% means that no day matters more than another.",
    )
