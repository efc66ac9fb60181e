"""Build the strategy of a book that trades a daily model."""

from pathlib import Path
from weakref import WeakValueDictionary

from ..core.errors import InputError
from ..core.trading.settings import BookSettings
from ..models.daily.model import DailyModel
from ..models.daily.spec import CROSS_SECTION, TIMING
from ..models.registry import Registry
from .profiles import Profile
from .timing import IndexTiming

STRATEGIES: dict[str, tuple[type[IndexTiming | Profile], str]] = {
    "timing": (IndexTiming, TIMING),
    "profile": (Profile, CROSS_SECTION),
}
# Books on one model share it, and so work each window out once between them.
_IN_USE: WeakValueDictionary[tuple[str, str], DailyModel] = WeakValueDictionary()


def with_daily_model(
    settings: BookSettings, home: Path
) -> tuple[IndexTiming | Profile, BookSettings]:
    """Return the strategy, and the settings with what the model decides filled in."""
    form, kind = STRATEGIES[settings.strategy]
    if not (settings.model and settings.decides_after_close):
        raise InputError(
            f"'{settings.strategy}' needs a model and a hold. Add hold_days = 20, and "
            f'model = "NAME" or "champion"; `costwall train {kind}` makes one.'
        )
    stored = Registry(home).resolve(settings.model, kind)
    key = stored.card.name, stored.card.hash
    model = _IN_USE[key] = _IN_USE.get(key) or DailyModel(stored)
    strategy = form(model, **settings.params)
    for name in ("product", "symbols"):
        if name in settings.model_fields_set and getattr(settings, name) != strategy.terms[name]:
            raise InputError(f"'{settings.strategy}' sets its own {name}. Remove that line.")
    settings = settings.model_copy(update=strategy.terms | {"model": "@".join(key)})
    return strategy, settings
