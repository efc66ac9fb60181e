"""`costwall train state` and `study state`: the market-state model."""

from typing import Annotated, Literal

from typer import Option

from ..app import study, train
from ..output import console
from ..training import (
    EpochsOption,
    ModelCommand,
    NameOption,
    SeedsOption,
    fits_models,
    print_trained,
)
lazy from ...replay.source import read_days
lazy from ...research.state.examples import Examples, collect
lazy from ...research.state.learners import Recipe
lazy from ...research.state.study import study_state
lazy from ...research.state.training import choose_book, train_state
lazy from ..studies import print_and_save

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


@train.command()
@fits_models
def state(
    run: ModelCommand,
    name: NameOption,
    seeds: SeedsOption = 4,
    book: TermsOption = None,
    learner: Annotated[
        Literal["transformer", "ridge", "lightgbm"], Option(help="What to register.")
    ] = "transformer",
    objective: ObjectiveOption = "top_k",
    size: SizeOption = "full",
    epochs: EpochsOption = 30,
) -> None:
    """Train a model that ranks stocks from the morning's bars, for what its picks net."""
    run.check_free(name)
    recipe = Recipe.of(learner, objective, size, epochs)
    examples = read_examples(run, choose_book(run.settings.books, book, name))
    with run.pool() as pool:
        trained = train_state(name, examples, recipe, seeds, pool)
    keys = f'strategy = "state" and model = "{name}"'
    print_trained(trained, f"A book with {keys} trades it after {trained.card.cutoff}.")


@study.command("state")
@fits_models
def study_state_model(
    run: ModelCommand,
    seeds: SeedsOption = 3,
    book: TermsOption = None,
    objective: ObjectiveOption = "top_k",
    size: SizeOption = "full",
    epochs: EpochsOption = 30,
) -> None:
    """Walk every objective forward by month, then take one model apart."""
    book = choose_book(run.settings.books, book, model=None)
    examples, recipe = read_examples(run, book), Recipe.of("transformer", objective, size, epochs)
    with run.pool() as pool:
        result = study_state(examples, f"The state model for book {book}", recipe, seeds, pool)
    print_and_save(result, run.home)


def read_examples(run: ModelCommand, book: str) -> Examples:
    terms = run.settings.books[book]
    with run.reading(read_days) as days:
        examples = collect(days, terms, run.rules, run.home)
    console(stderr=True).print(
        f"Fitting to {examples.description}, for book {book}: {terms.side}, top {terms.top}, "
        f"deciding at {terms.decide_at:%H:%M}. If stopped, the same command carries on."
    )
    return examples
