"""Train one daily model, put it through the gate, and register it."""

from typing import NamedTuple

import msgspec

from ...core.errors import InputError
from ...evaluation.ledger import read_trials
from ...evaluation.sharpe import deflated_sharpe
from ...models.card import Card, Gate, StoredModel, sealed
from ...models.daily.spec import DailySpec, Recipe, Skill
from ...models.registry import Registry
from ..results import Table
from ..training.recording import register
from ..training.seeds import Pool
from .ensembles import fit_ensembles, main_plan
from .history import DailyHistory
from .replays import Money, primary_book, replay_books
from .tables import money_table, skill_sentence, skill_table

CONFIDENCE = 0.95


class Trained(NamedTuple):
    card: Card
    headline: str
    tables: list[Table]


class Incumbent(NamedTuple):
    card: Card
    money: Money | str
    """Its replay on the held-out days, or why there is none."""


def train_daily(name: str, history: DailyHistory, recipe: Recipe, pool: Pool) -> Trained:
    champion = Registry(pool.home).champion(recipe.kind)
    (ensemble,) = fit_ensembles(history, [main_plan(history, recipe)], pool)
    stored, split, skill = ensemble.stored, ensemble.split, ensemble.spec.skill
    (money,) = replay_books(history, {name: primary_book(stored)}, split.test)
    incumbent = _as_incumbent(champion, history, split.test) if champion else None

    # The gate has seen every day, so books start after the last.
    card = msgspec.structs.replace(stored.card, name=name, cutoff=history.market.days[-1])
    trial = money._replace(version=sealed(card, stored.files).hash).trial("train")
    (trials := read_trials(pool.home)).add(trial)
    rivals = [incumbent.money] if incumbent and isinstance(incumbent.money, Money) else []
    tables = [
        skill_table(skill, f"Held out: {history.span(split.test)}"),
        money_table("Replayed on those days", [money, *rivals]),
    ]
    notes = {
        "data": history.description(history.usable(recipe.cross_section)),
        "days": {part: history.span(rows) for part, rows in split._asdict().items()},
        "best_epochs": ensemble.best_epochs,
        "results": tables,
    }
    card = msgspec.structs.replace(
        card,
        gate=gate(skill, money, trials.count, incumbent),
        parent=champion.card.name if champion else None,
        training=msgspec.to_builtins(notes),
    )
    card = register(pool.home, card, stored.files, trial)
    return Trained(card, skill_sentence(skill), tables)


def gate(skill: list[Skill], money: Money, trials: int, incumbent: Incumbent | None = None) -> Gate:
    """Pass skill that the primary book turns into money, beyond the luck of so many trials."""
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
        champion = f"the champion, '{incumbent.card.name}'"
        if isinstance(incumbent.money, str):
            fault = fault or f"{champion}, cannot be compared: {incumbent.money}"
        else:
            gain = money.excess_bps - incumbent.money.excess_bps
            sureness = deflated_sharpe(gain, trials)
            figures |= {"gain_bps": float(gain.mean()), "gain_deflated_sharpe": sureness}
            if (sureness or 0) < CONFIDENCE:
                fault = fault or (
                    f"it did not beat {champion}, beyond luck: it gained {gain.mean():+.1f} bps a "
                    "day"
                )
            reason += f", and {gain.mean():.1f} more than {champion}"
    return Gate(not fault, fault or reason, figures, incumbent.card.hash if incumbent else None)


def _as_incumbent(champion: StoredModel, history: DailyHistory, test: range) -> Incumbent:
    """The champion may meet days that judged it, which only flatters it, but none that fit it."""
    fitted_until = champion.spec(DailySpec).fitted_until
    if fitted_until > history.market.days[test.start]:
        return Incumbent(champion.card, f"it was fitted on days up to {fitted_until}")
    card = sealed(msgspec.structs.replace(champion.card, cutoff=fitted_until), champion.files)
    books = {f"{card.name} (champion)": primary_book(StoredModel(card, champion.files))}
    try:
        return Incumbent(champion.card, replay_books(history, books, test)[0])
    except InputError as error:
        return Incumbent(champion.card, str(error).partition(". ")[0])
