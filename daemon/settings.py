"""The configuration file, with `COSTWALL_` environment variables laid over it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SecretStr, StringConstraints, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from ..core.errors import InputError
from ..core.rules.market import Rules
from ..core.rules.tables import parse_tables, shipped_tables
from ..core.trading.settings import BookSettings
from ..core.validation import Section, explain
from .feeds.settings import Broker, FeedSettings, UpstoxSettings
from .home import default_home, find_config, read_text, read_toml
lazy from ..replay.store.lookback import StoredBars
lazy from ..replay.universe.store import Universe
lazy from ..runner.loading import LoadedBooks, load_books

SECRETS_NAME = "secrets.toml"
MAX_BOOKS = 1000

BookName = Annotated[str, StringConstraints(min_length=1, max_length=100)]


class AlertSettings(Section):
    """Its URLs hold secrets."""

    urls: tuple[SecretStr, ...] = ()
    heartbeat_url: SecretStr | None = None
    daily_summary: bool = True

    @field_validator("heartbeat_url")
    @classmethod
    def _heartbeat_is_http(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("start it with https://")
        return url


class LiveSettings(Section):
    warm_up: tuple[Path, ...] = ()
    retention_days: int = Field(30, ge=1)
    min_free_megabytes: int = Field(1000, ge=0)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="COSTWALL_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
    )

    home: Path = Field(default_factory=default_home)
    rules: Path | None = None
    books: dict[BookName, BookSettings] = Field(min_length=1, max_length=MAX_BOOKS)
    feed: FeedSettings | None = None
    broadcast: Broker | None = None
    upstox: UpstoxSettings = UpstoxSettings()
    alerts: AlertSettings = AlertSettings()
    live: LiveSettings = LiveSettings()
    _folder: Path = Path()

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        return sources["env_settings"], sources["init_settings"]

    @property
    def folder(self) -> Path:
        """Where the file's relative paths start."""
        return self._folder

    @property
    def broadcast_broker(self) -> Broker | None:
        """Results go out on the broker that bars come in on, unless another is named."""
        return self.broadcast or (self.feed if isinstance(self.feed, Broker) else None)

    def choose_book(self, name: str | None) -> str:
        """Return the book that --book names, or the only one."""
        if name is None and len(self.books) == 1:
            return next(iter(self.books))
        if name not in self.books:
            problem = "There are several books" if name is None else f"There is no book '{name}'"
            raise InputError(f"{problem}. Name one with --book: {', '.join(self.books)}.")
        return name

    def resolve(self, path: Path) -> Path:
        return self.folder / path.expanduser()

    def load_rules(self) -> Rules:
        tables = shipped_tables()
        if self.rules:
            tables = tables.overlaid_with(parse_tables(read_text(self.rules), str(self.rules)))
        return Rules(tables)

    def load_books(self) -> LoadedBooks:
        """Load the books, with the lists and the stored bars under `home`."""
        loaded = load_books(self.books, self.load_rules(), self.folder, self.home)
        universe = Universe.for_books(self.home, loaded.configure)
        return replace(loaded, universe=universe, stored_bars=StoredBars(self.home).lacking)


def load_settings(path: Path | None = None) -> Settings:
    """Read the file named, or the first that exists. If no book is named, there is one: `fade`."""
    path = find_config(path)
    source = str(path or "settings")
    values: dict[str, Any] = {"books": {"fade": {"strategy": "fade"}}}
    values |= read_toml(path) if path else {}
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and (secrets := Path(credentials, SECRETS_NAME)).exists():
        values, source = _merged(values, read_toml(secrets)), f"{source} or {SECRETS_NAME}"
    if private := [key for key in values if key.startswith("_")]:
        raise InputError(f"{source}: unknown key '{private[0]}'. Remove it.")
    folder = path.parent if path else Path()
    for key in ("home", "rules"):
        if isinstance(values.get(key), str):
            values[key] = folder / Path(values[key]).expanduser()
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise explain(error, Settings, source + _overrides_note()) from None
    except SettingsError as error:
        raise InputError(f"{error}. Write a list in a COSTWALL_ variable as JSON.") from None
    settings._folder = folder
    return settings


def _merged(base: Any, extra: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(extra, dict)):
        return extra
    return base | {key: _merged(base.get(key), value) for key, value in extra.items()}


def _overrides_note() -> str:
    names = sorted(name for name in os.environ if name.startswith("COSTWALL_") and "__" in name)
    return f" (with {', '.join(names)})" if names else ""
