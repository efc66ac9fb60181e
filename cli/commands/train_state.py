"""`costwall train state`: fit the market-state model, gate it and register it."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ...core.errors import InputError
from ..app import train
from ..options import ConfigOption, parse_date
from ..output import console, progress_bar
from ..pool import SchedulerOption, WorkersOption
from ..reading import History, reads_history

if TYPE_CHECKING:
    from ...daemon.settings import Settings
    from ...research.state.examples import Examples
    from ...research.state.learners import Recipe
    from ...research.training.seeds import Pool

UntilOption = Annotated[
    date | None, Option(parser=parse_date, metavar="DATE", help="Last day to read, inclusive.")
]
SeedsOption = Annotated[int, Option(min=1, max=100, help="Fits to average.")]
TermsOption = Annotated[
    str | None,
    Option(
        "--book",
        help="The book whose times, side, size and costs to train for.",
        show_default="the one that names the model, else a state or blend book, else the first",
    ),
]
ObjectiveOption = Annotated[
    Literal["top_k", "decile_spread", "ic", "regression"], Option(help="The transformer's loss.")
]
SizeOption = Annotated[Literal["full", "small"], Option(help="The transformer's size.")]
EpochsOption = Annotated[int, Option(min=1, max=1000, help="The most passes over the days.")]


@train.command("state")
@reads_history
def train_state(
    history: History,
    name: Annotated[str, Option(help="A new name for the model.", show_default=False)],
    config: ConfigOption = None,
    until: UntilOption = None,
    seeds: SeedsOption = 4,
    book: TermsOption = None,
    learner: Annotated[
        Literal["transformer", "ridge", "lightgbm"], Option(help="What to register.")
    ] = "transformer",
    objective: ObjectiveOption = "top_k",
    size: SizeOption = "full",
    epochs: EpochsOption = 30,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Train a model that ranks stocks from the morning's bars, for what its picks net."""
    from ...daemon.settings import load_settings
    from ...models.registry import Registry
    from ...models.state.spec import SIZES
    from ...research.state.learners import Recipe
    from ...research.training.seeds import Pool

    settings = load_settings(config)
    Registry(settings.home).check_free(name)
    if learner != "transformer" and objective not in ("top_k", "regression"):
        raise InputError(f"{learner} is fitted by regression. Leave out --objective.")
    examples = read_examples(history, settings, choose_book(settings, book, name), until)
    is_network = learner == "transformer"
    recipe = Recipe(learner, objective, SIZES[size], epochs) if is_network else Recipe(learner)
    train_and_print(name, examples, recipe, seeds, Pool(settings.home, workers, scheduler))


def train_and_print(name: str, examples: Examples, recipe: Recipe, seeds: int, pool: Pool) -> None:
    from ...research.state.training import train_state
    from ..studies import print_tables

    with progress_bar("Training") as progress:
        pool = replace(pool, progress=progress)
        card, headline, tables = train_state(name, examples, recipe, seeds, pool)

    out = console()
    out.print(f"{name}: {headline}", style="bold")
    out.print(f"It {'passed' if card.gate.passed else 'failed'} the gate: {card.gate.reason}.")
    print_tables(tables)
    out.print(f"\nMade from {examples.description}. Hash {card.hash}, trial {card.trial}.")
    out.print(f'A book with strategy = "state" and model = "{name}" trades it after {card.cutoff}.')
    if card.gate.passed:
        out.print(f"`costwall models promote {name}` makes it the champion.")


def choose_book(settings: Settings, named: str | None, model: str | None = None) -> str:
    from ...core.validation import nearest
    from ...strategies.loading import MODEL_STRATEGIES

    books = settings.books
    if named and named not in books:
        raise InputError(f"There is no book named '{named}'. {nearest(named, list(books))}")
    modelled = [name for name in books if books[name].strategy in MODEL_STRATEGIES]
    naming = [name for name in modelled if books[name].model == model]
    return named or (*naming, *modelled, *books)[0]


def read_examples(history: History, settings: Settings, book: str, until: date | None) -> Examples:
    from ...replay.source import read_days
    from ...research.state.examples import collect
    from ..logs import start_logging

    start_logging()
    rules, terms = settings.load_rules(), settings.books[book]
    with progress_bar("Reading") as progress:
        paths = history.paths(settings.home)
        days = read_days(paths, rules, history.options, last=until, progress=progress)
        examples = collect(days, terms, rules, settings.home)
    console(stderr=True).print(
        f"Fitting to {examples.description}, for book {book}: {terms.side}, top {terms.top}, "
        f"deciding at {terms.decide_at:%H:%M}. If stopped, the same command carries on."
    )
    return examples
