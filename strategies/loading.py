"""Find a book's strategy, built in or in a user's file, and give the book its version."""

import hashlib
import inspect
import json
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..core.errors import InputError
from ..core.events import BookSpec
from ..core.strategy import Strategy
from ..core.trading.fills import fill_rules
from ..core.trading.settings import BookSettings
from ..core.validation import nearest
from .declarations import book_spec
from .fade import Fade
from .hold import Hold
from .momentum import Momentum
from .random_picks import RandomPicks
lazy from ..models.registry import Registry
lazy from ..models.state.model import StateModel
lazy from ..models.state.spec import KIND
lazy from .blend import Blend
lazy from .daily_models import with_daily_model
lazy from .state import State
lazy from .with_path_forecast import WithPathForecast

BUILT_IN: dict[str, type] = {
    "fade": Fade,
    "hold": Hold,
    "momentum": Momentum,
    "random": RandomPicks,
}
MODEL_STRATEGIES = ("state", "blend")
DAILY_MODEL_STRATEGIES = ("timing", "profile")


class LoadedBook(NamedTuple):
    spec: BookSpec
    strategy: Strategy


def load_book(name: str, settings: BookSettings, folder: Path, home: Path) -> LoadedBook:
    """Build the book's strategy, with its model warm. A path to its file starts from `folder`.

    The spec names the model as "NAME@HASH", so the journal says which one made each forecast.
    """
    try:
        if settings.strategy in MODEL_STRATEGIES:
            strategy, source, model = _with_model(settings, folder, home)
            settings = settings.model_copy(update={"model": model})
        elif settings.strategy in DAILY_MODEL_STRATEGIES:
            strategy, settings = with_daily_model(settings, home)
            source = _source(type(strategy))
        elif settings.model:
            raise InputError(
                f"'{settings.strategy}' uses no model. Remove model, or set strategy to "
                f"{' or '.join(MODEL_STRATEGIES)}."
            )
        else:
            strategy, source = _build(settings.strategy, settings.params, settings.seed, folder)
    except InputError as error:
        raise InputError(f"books.{name}.strategy: {error}") from None
    except Exception as error:
        raise InputError(
            f"books.{name}: '{settings.strategy}' failed to load with {describe_failure(error)}. "
            "Fix the book's params, or the file, which can import only installed packages."
        ) from None
    spec = book_spec(name, settings, _version(settings, type(strategy), source), strategy)
    if not settings.paths:
        return LoadedBook(spec, strategy)
    try:
        wrapped = WithPathForecast(strategy, settings, home)
    except InputError as error:
        raise InputError(f"books.{name}.paths: {error}") from None
    version = _version(wrapped.settings, type(strategy), source + _source(WithPathForecast))
    minutes = max(spec.lookback_minutes, wrapped.lookback_minutes)
    spec = replace(spec, settings=wrapped.settings, version=version, lookback_minutes=minutes)
    return LoadedBook(spec, wrapped)


def describe_failure(error: BaseException) -> str:
    """Name an exception and the line of the strategy that led to it, without a traceback."""
    if isinstance(error, InputError):
        return str(error)
    frames = traceback.walk_tb(error.__traceback__)
    own = [(frame, line) for frame, line in frames if frame.f_globals.get("__strategy__")]
    where = f" at {Path(own[-1][0].f_code.co_filename).name} line {own[-1][1]}" if own else ""
    return f"{type(error).__name__}{where}: {error}"


def _build(
    reference: str, params: dict[str, Any], seed: int, folder: Path
) -> tuple[Strategy, bytes]:
    kind, source = _find_class(reference, folder)
    seeded = {"seed": seed} if "seed" in inspect.signature(kind).parameters else {}
    return kind(**(seeded | params)), source


def _with_model(settings: BookSettings, folder: Path, home: Path) -> tuple[Strategy, bytes, str]:
    if not settings.model:
        raise InputError(
            f'\'{settings.strategy}\' needs a model. Add model = "NAME" or model = "champion"; '
            "`costwall train state` makes one."
        )
    model = StateModel(Registry(home).resolve(settings.model, KIND))
    if settings.decide_at != model.spec.decide_at:
        raise InputError(
            f"model '{model.card.name}' decides at {model.spec.decide_at:%H:%M}. Set decide_at to "
            "that, or train a model for this book with --book."
        )
    model.warm()
    pinned, params = f"{model.card.name}@{model.card.hash}", dict(settings.params)
    if settings.strategy == "state":
        return State(model, **params), _source(State), pinned
    reference = str(params.pop("baseline", "fade"))
    if reference in MODEL_STRATEGIES:
        raise InputError("a blend's baseline has no model. Name one such as 'fade'.")
    baseline, source = _build(reference, {}, settings.seed, folder)
    return Blend(model, baseline, **params), _source(Blend) + _source(State) + source, pinned


def _source(kind: type) -> bytes:
    # Stored versions were hashed before this import moved. Undo the move, which changed no trade.
    moved = rb"(from ..core.errors .*\n)?from ..core.market.bars (.*\n)"
    return re.sub(moved, rb"from ..core.bars \2\1", Path(inspect.getfile(kind)).read_bytes())


def _find_class(reference: str, folder: Path) -> tuple[type, bytes]:
    if reference in BUILT_IN:
        return BUILT_IN[reference], _source(BUILT_IN[reference])
    file, _, class_name = reference.rpartition(":")
    if not file.endswith(".py"):
        known = [*BUILT_IN, *MODEL_STRATEGIES, *DAILY_MODEL_STRATEGIES]
        raise InputError(
            f"unknown strategy '{reference}'. {nearest(reference, known)} "
            'Your own is written "path/to/file.py:ClassName".'
        )
    path = folder / Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"{path} does not exist. A relative path starts at the config file.")
    # Run the very bytes that are hashed: cached bytecode can outlive a quick edit.
    source = path.read_bytes()
    module = ModuleType(f"costwall_strategy_{hashlib.sha256(source).hexdigest()[:12]}")
    vars(module).update(__file__=str(path), __strategy__=True)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), vars(module))
    classes = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and hasattr(value, "forecast")
    }
    if class_name not in classes:
        advice = nearest(class_name, list(classes)) if classes else "Add one."
        raise InputError(f"{path} has no class {class_name} with a forecast(past) method. {advice}")
    return classes[class_name], source


def _version(settings: BookSettings, kind: type, source: bytes) -> str:
    """Hash what decides the book's trades. Defaults are left out, so new settings keep it."""
    chosen = settings.model_dump(mode="json", exclude_defaults=True, exclude={"strategy"})
    for key in chosen.keys() & {"model", "paths"}:
        chosen[key] = chosen[key].partition("@")[2]  # the weights matter, not their name
    identity = json.dumps([chosen, kind.__name__, fill_rules(settings)], sort_keys=True).encode()
    return hashlib.sha256(identity + source).hexdigest()[:12]
