"""`costwall study state`: whether the market-state model pays under any objective, and why."""

from ..app import study
from ..training import EpochsOption, ModelCommand, SeedsOption, fits_models
from .train_state import ObjectiveOption, SizeOption, TermsOption, read_examples
lazy from ...research.state.learners import Recipe
lazy from ...research.state.study import study_state
lazy from ...research.state.training import choose_book
lazy from ..studies import print_and_save


@study.command()
@fits_models
def state(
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
