"""The daily models' part in training: their fit, and the measure of their gate."""

from functools import partial

from ...core.errors import InputError
from ...evaluation.sharpe import deflated_sharpe
from ...models.card import Gate, StoredModel
from ...models.daily.spec import DailyRecipe, DailySpec, Skill
from ..training.pipeline import Challenger, Incumbent, Measured, Trained, train
from ..training.seeds import Pool
from .ensembles import fit_ensembles, main_plan
from .history import DailyHistory
from .replays import Money, primary_book, replay_books
from .tables import money_table, skill_sentence, skill_table

CONFIDENCE = 0.95


def train_daily(name: str, history: DailyHistory, recipe: DailyRecipe, pool: Pool) -> Trained:
    return train(name, recipe.kind, partial(_fit, name, history, recipe, pool), pool.home)


def _fit(name: str, history: DailyHistory, recipe: DailyRecipe, pool: Pool) -> Challenger:
    (ensemble,) = fit_ensembles(history, [main_plan(history, recipe)], pool)
    test, skill = ensemble.split.test, ensemble.spec.skill
    (money,) = replay_books(history, {name: primary_book(ensemble.stored)}, test)

    def replay_champion(champion: StoredModel) -> Money:
        """It may be replayed on days that judged it, which favours it, but not that fitted it."""
        fitted_until = champion.spec(DailySpec).fitted_until
        if fitted_until > history.market.days[test.start]:
            raise InputError(f"it was fitted on days up to {fitted_until}")
        book = primary_book(champion.with_cutoff(fitted_until))
        return replay_books(history, {f"{champion.card.name} (champion)": book}, test)[0]

    def measure(champion: StoredModel | None, trials: int) -> Measured:
        incumbent = Incumbent.of(champion, replay_champion) if champion else None
        rivals = [incumbent.result] if incumbent and isinstance(incumbent.result, Money) else []
        return gate(skill, money, trials, incumbent), [
            skill_table(skill, f"Held out: {history.span(test)}"),
            money_table("Replayed on those days", [money, *rivals]),
        ]

    model = ensemble.stored.with_cutoff(history.market.days[-1])
    notes = {
        "data": history.description(history.usable(recipe.cross_section)),
        "days": ensemble.split.described(history.span),
        "best_epochs": ensemble.best_epochs,
    }
    trial = money._replace(version=model.card.hash).trial("train")
    return Challenger(model, skill_sentence(skill), notes, measure, [trial])


def gate(
    skill: list[Skill], money: Money, trials: int, incumbent: Incumbent[Money] | None = None
) -> Gate:
    """Pass a model that shows skill, and whose book earns more than luck would in these trials."""
    confidence = deflated_sharpe(money.excess_bps, trials)
    figures = {
        "horizons_with_skill": float(sum(each.is_skill for each in skill)),
        "net_bps": float(money.net_bps.mean()),
        "excess_bps": float(money.excess_bps.mean()),
        "deflated_sharpe": confidence,
        "trials": float(trials),
    }
    earned = f"its book netted {figures['excess_bps']:+.1f} bps a day over buy-and-hold"
    allowing = f"allowing for {trials:,} trial{'s' * (trials > 1)}"
    fault = None
    if not figures["horizons_with_skill"]:
        fault = "no horizon shows skill"
    elif confidence is None:
        fault = "its book never traded on the held-out days"
    elif money.net_bps.sum() <= 0:
        fault = f"its book lost {-money.net_bps.mean():.1f} bps a day"
    elif confidence < CONFIDENCE:
        fault = (
            f"{earned}, which could be luck: the deflated Sharpe is {confidence:.2f}, {allowing}"
        )
    reason = f"{earned}, beyond luck {allowing}"
    if incumbent:
        champion = f"the champion, '{incumbent.name}'"
        if isinstance(incumbent.result, str):
            fault = fault or f"{champion}, cannot be compared: {incumbent.result}"
        else:
            gain = money.excess_bps - incumbent.result.excess_bps
            sureness = deflated_sharpe(gain, trials)
            figures |= {"gain_bps": float(gain.mean()), "gain_deflated_sharpe": sureness}
            if (sureness or 0) < CONFIDENCE:
                fault = fault or (
                    f"it did not beat {champion}, beyond luck: it gained {gain.mean():+.1f} bps a "
                    "day"
                )
            reason += f", and {gain.mean():.1f} more than {champion}"
    return Gate(not fault, fault or reason, figures)
