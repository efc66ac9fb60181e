"""`costwall models`: look at trained models, choose the champion, and move them between homes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy import msgspec

from ...core.errors import InputError
from ..app import RESEARCH, group
from ..options import ConfigOption, Format, FormatOption
from ..output import console, print_rows
lazy from ...daemon.settings import load_settings
lazy from ...models.registry import Move, Registry

models = group("models", "List, promote and share trained models.", RESEARCH)

NameArgument = Annotated[str, Argument(help="The model's name.", show_default=False)]
COLUMNS = ("name", "kind", "learner", "status", "cutoff", "trial", "parent", "hash", "gate")


@models.command("list")
def list_models(config: ConfigOption = None, form: FormatOption = Format.TABLE) -> None:
    """List every model, the rejected ones too."""
    registry = _registry(config)
    champions = registry.champions().values()
    rows: list[tuple[object, ...]] = []
    for name in registry.names():
        try:
            card = registry.load(name).card
        except InputError as error:
            rows.append((name, None, None, "unreadable", None, None, None, None, str(error)))
            continue
        status = "champion" if name in champions else "passed" if card.gate.passed else "rejected"
        history = card.cutoff.isoformat(), card.trial or None, card.parent
        rows.append((name, card.kind, card.learner, status, *history, card.hash, card.gate.reason))
    print_rows(COLUMNS, rows, form)
    if not rows:
        console(stderr=True).print(f"{registry.folder} has no models. `costwall train` makes one.")


@models.command()
def show(name: NameArgument, config: ConfigOption = None) -> None:
    """Print a model's card and its promotions, as JSON."""
    registry = _registry(config)
    card = msgspec.structs.asdict(registry.load(name).card)
    card["promotions"] = [move for move in registry.moves() if move.name == name]
    print(msgspec.json.format(msgspec.json.encode(card)).decode())


@models.command()
def promote(
    name: NameArgument,
    force: Annotated[bool, Option("--force", help="Overrule the gate, on the record.")] = False,
    config: ConfigOption = None,
) -> None:
    """Make a model that passed its gate the champion of its kind."""
    _announce(_registry(config).promote(name, force))


@models.command()
def rollback(
    kind: Annotated[str | None, Argument(help="The kind, if several have a champion.")] = None,
    config: ConfigOption = None,
) -> None:
    """Go back to the champion before this one."""
    registry = _registry(config)
    kinds = list(registry.champions())
    if not kinds:
        raise InputError("No model has been promoted, so there is nothing to roll back.")
    if kind not in kinds and (kind or len(kinds) > 1):
        raise InputError(f"Name the kind of model to roll back: {' or '.join(kinds)}.")
    _announce(registry.roll_back(kind or kinds[0]))


@models.command()
def export(
    name: NameArgument,
    file: Annotated[Path | None, Argument(help="Where to write.", show_default="NAME.zip")] = None,
    config: ConfigOption = None,
) -> None:
    """Write a model to one new file."""
    file = file or Path(f"{name}.zip")
    if file.exists():
        raise InputError(f"{file} exists. Name a new file.")
    _registry(config).export(name, file)
    print(f"Wrote {file}")


@models.command("import")
def import_model(
    file: Annotated[Path, Argument(help="An exported model.", show_default=False)],
    name: Annotated[str | None, Option(help="A new name for it.")] = None,
    config: ConfigOption = None,
) -> None:
    """Check an exported model and add it. It is not promoted."""
    card = _registry(config).import_(file, name)
    print(f"Imported '{card.name}' ({card.hash}). It forecasts days after {card.cutoff}.")


def _registry(config: Path | None) -> Registry:
    return Registry(load_settings(config).home)


def _announce(move: Move) -> None:
    print(
        f"'{move.name}' is the {move.kind} champion. A running daemon takes it up when it "
        "next prepares a trading day."
    )
