"""`costwall study paths`: whether joint paths beat independent draws and simple baselines."""

from ..app import study
from ..training import ModelCommand, SeedsOption, fits_models
from .train_paths import EpochsOption, LearnerOption, OriginsOption, read_sample
lazy from ...research.paths.study import study_paths
lazy from ...research.paths.training import PathsRecipe
lazy from ..studies import print_and_save


@study.command()
@fits_models
def paths(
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
