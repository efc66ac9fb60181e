"""`costwall train paths` and `study paths`: the model of the next hour's distribution."""

from typing import Annotated, Literal

from typer import Option

from ..app import study, train
from ..output import console
from ..training import ModelCommand, NameOption, SeedsOption, fits_models, print_trained
lazy from ...replay.source import read_days
lazy from ...research.paths.origins import Sample, collect
lazy from ...research.paths.study import study_paths
lazy from ...research.paths.training import PathsRecipe, train_paths
lazy from ..studies import print_and_save

EpochsOption = Annotated[
    int, Option(min=1, max=1000, help="The transformer's most rounds of 100 steps.")
]
OriginsOption = Annotated[
    int, Option(min=100, max=10_000_000, help="The most held-out forecasts to score.")
]
LearnerOption = Annotated[
    Literal["transformer", "garch", "ewma"] | None,
    Option(help="What forecasts each minute.", show_default="garch, unless clearly beaten"),
]


@train.command()
@fits_models
def paths(
    run: ModelCommand,
    name: NameOption,
    seeds: SeedsOption = 2,
    learner: LearnerOption = None,
    epochs: EpochsOption = 20,
    origins: OriginsOption = 10_000,
) -> None:
    """Train a model of the next hour's path, for fans, sizes and barriers."""
    run.check_free(name)
    sample = read_sample(run)
    with run.pool() as pool:
        trained = train_paths(name, sample, PathsRecipe(seeds, epochs, origins, learner), pool)
    use = "can size them and set their barriers" if trained.card.gate.passed else "nothing more"
    book = f'a book with paths = "{name}"'
    print_trained(trained, f"After {trained.card.cutoff}, {book} gives its picks a fan, and {use}.")


@study.command("paths")
@fits_models
def study_paths_model(
    run: ModelCommand,
    seeds: SeedsOption = 2,
    learner: LearnerOption = None,
    epochs: EpochsOption = 20,
    origins: OriginsOption = 10_000,
) -> None:
    """Test each copula against independence, and the paths model against its baselines."""
    sample = read_sample(run)
    with run.pool() as pool:
        result = study_paths(sample, PathsRecipe(seeds, epochs, origins, learner), pool)
    print_and_save(result, run.home)


def read_sample(run: ModelCommand) -> Sample:
    with run.reading(read_days) as days:
        sample = collect(days)
    console(stderr=True).print(
        f"Fitting to {sample.description}. If stopped, the same command carries on."
    )
    return sample
