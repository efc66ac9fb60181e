"""Which daily models a forecast or upkeep is for."""

from ...core.errors import InputError
from ...daemon.settings import Settings
from ...models.daily.model import DailyModel
from ...models.registry import CHAMPION, Registry
from ...strategies.daily_models import STRATEGIES
from .upkeep import CHALLENGER


def choose_models(settings: Settings, named: str | None) -> list[DailyModel]:
    """Return the one named, else the champions and the books', else the newest of each kind."""
    registry, kinds = Registry(settings.home), [kind for _, kind in STRATEGIES.values()]
    names = [name for kind, name in registry.champions().items() if kind in kinds]
    if named and named != CHAMPION:
        names = [named]
    elif not named:
        books = (book for book in settings.books.values() if book.strategy in STRATEGIES)
        names += [book.model.partition("@")[0] for book in books if book.model]
    stored = [registry.load(name) for name in dict.fromkeys(names) if name != CHAMPION]
    if not (stored or named):
        # Upkeep's challengers rank lowest, so that none is taken up just for being the newest.
        least_first = sorted(
            map(registry.load, registry.names()),
            key=lambda each: (not CHALLENGER.search(each.card.name), each.card.made),
        )
        stored = list({each.card.kind: each for each in least_first}.values())
    if not (daily := [DailyModel(each) for each in stored if each.card.kind in kinds]):
        found = f"'{named}' is no" if named else "There is no"
        raise InputError(f"{found} daily model. Make one with `costwall train daily`.")
    return daily
