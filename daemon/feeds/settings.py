"""The `[feed]`, `[broadcast]` and `[upstox]` sections."""

import re
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import SplitResult, urlsplit
lazy import ssl

from pydantic import (
    Field,
    SecretStr,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ...core.errors import InputError
from ...core.validation import Section

LONGEST_BAR_SECONDS = 300
TICK_BAR_SECONDS = (10, 15, 30, 60, 180, 300)
MAX_STREAMED_NAMES = 2999  # either broker's limit is 3,000, and one is kept for the Nifty
LOOPBACK = ("127.0.0.1", "::1", "localhost")
KEY = re.compile(r"[\w-]{1,200}", re.ASCII)
UPSTOX_TOKEN = re.compile(r"[\w.=-]{1,4000}", re.ASCII)

Symbol = Annotated[str, StringConstraints(min_length=1, max_length=100, to_upper=True)]


def _names_a_host(url: str, scheme: str) -> bool:
    """Say whether a URL has a host, a usable port, and this scheme with or without TLS."""
    try:
        parts = urlsplit(url)
        return parts.scheme in (scheme, f"{scheme}s") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


class Server(Section):
    ca_file: Path | None = None

    def tls_context(self, folder: Path) -> ssl.SSLContext:
        ca_file = self.ca_file and folder / self.ca_file.expanduser()
        try:
            return ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise InputError(f"Cannot load ca_file {ca_file}: {error}. Name a PEM file.") from None


class Broker(Server):
    """An MQTT broker."""

    url: SecretStr
    username: str | None = None
    password: SecretStr | None = None
    topic: str = Field("costwall", pattern=r"^[^+#$][^+#]*$", max_length=200)

    @field_validator("url")
    @classmethod
    def _url_names_a_broker(cls, url: SecretStr) -> SecretStr:
        if not _names_a_host(url.get_secret_value(), "mqtt"):
            raise ValueError('write it as "mqtt://HOST:PORT", or "mqtts://HOST:PORT" for TLS')
        return url

    @model_validator(mode="after")
    def _a_certificate_means_tls(self) -> Self:
        if self.ca_file and self.parts.scheme != "mqtts":
            raise ValueError("ca_file is for TLS, so start the url with mqtts://")
        return self

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.url.get_secret_value())

    @property
    def port(self) -> int:
        return self.parts.port or (8883 if self.parts.scheme == "mqtts" else 1883)

    @property
    def address(self) -> str:
        """The broker's name, safe to print."""
        return f"{self.parts.hostname}:{self.port}"


class FeedTiming(Section):
    """What every kind of feed has."""

    clock: Literal["wall", "data"] = "wall"
    lateness_seconds: float = Field(5, gt=0)
    forecast_seconds: float = Field(20, gt=0)
    stale_seconds: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _a_decision_fits_in_a_bar(self) -> Self:
        if self.lateness_seconds + self.forecast_seconds >= LONGEST_BAR_SECONDS:
            raise ValueError("make lateness_seconds plus forecast_seconds shorter than one bar")
        return self


class MqttFeedSettings(Broker, FeedTiming):
    kind: Literal["mqtt"]


class ApiSettings(Server):
    """A broker's server that answers requests."""

    api_url: str
    carry_the_token: ClassVar[tuple[str, ...]] = ()
    """The URLs that must use TLS, unless they are on this machine."""

    @field_validator("url", "api_url", "login_url", "instruments_url", check_fields=False)
    @classmethod
    def _a_url_names_a_server(cls, url: str, info: ValidationInfo) -> str:
        scheme = "ws" if info.field_name == "url" else "http"
        plain = re.fullmatch(r"[\w.:/\[\]~%-]+", url, re.ASCII)
        if not (plain and _names_a_host(url, scheme)):
            raise ValueError(f'write it as "{scheme}s://HOST" or "{scheme}://HOST:PORT"')
        in_the_clear = (parts := urlsplit(url)).scheme == scheme and parts.hostname not in LOOPBACK
        if in_the_clear and info.field_name in cls.carry_the_token:
            raise ValueError(f"start it with {scheme}s://, or the token is sent in the clear")
        return url.rstrip("/")


class TickFeedSettings(FeedTiming, ApiSettings):
    """What the feeds of a broker's ticks share. `url` streams, and `api_url` answers requests."""

    clock: Literal["wall"] = "wall"
    lateness_seconds: float = Field(5, ge=3)  # a bar is finished up to two seconds after it ends
    api_key: SecretStr
    url: str
    symbols: tuple[Symbol, ...] = Field((), max_length=MAX_STREAMED_NAMES)
    index: str | None = None
    bar_seconds: int = 60

    @field_validator("api_key", "api_secret", check_fields=False)
    @classmethod
    def _a_key_is_one_word(cls, key: SecretStr) -> SecretStr:
        if not KEY.fullmatch(text := key.get_secret_value().strip()):
            raise ValueError("copy it again: it has only letters, digits, - and _")
        return SecretStr(text)

    @field_validator("bar_seconds")
    @classmethod
    def _a_usual_length(cls, seconds: int) -> int:
        if seconds not in TICK_BAR_SECONDS:
            raise ValueError(f"choose from {', '.join(map(str, TICK_BAR_SECONDS))}")
        return seconds


class KiteSettings(TickFeedSettings):
    kind: Literal["kite"]
    api_secret: SecretStr | None = None
    url: str = "wss://ws.kite.trade"
    api_url: str = "https://api.kite.trade"
    login_url: str = "https://kite.zerodha.com/connect/login"
    carry_the_token = "url", "api_url", "login_url"


class OpenAlgoSettings(TickFeedSettings):
    kind: Literal["openalgo"]
    url: str = "ws://127.0.0.1:8765"
    api_url: str = "http://127.0.0.1:5000"


class UpstoxSettings(ApiSettings):
    """For `data fetch --source upstox`, which needs none of these unless it asks for a token."""

    token: SecretStr | None = None
    api_url: str = "https://api.upstox.com"
    instruments_url: str = "https://assets.upstox.com/market-quote/instruments/exchange/NSE.json.gz"
    carry_the_token = ("api_url",)

    @field_validator("token")
    @classmethod
    def _a_token_is_one_word(cls, token: SecretStr) -> SecretStr:
        text = token.get_secret_value().strip().removeprefix("Bearer ")
        if not UPSTOX_TOKEN.fullmatch(text):
            raise ValueError("copy it again: it is one word of letters, digits, dots, - and _")
        return SecretStr(text)


FeedSettings = Annotated[
    MqttFeedSettings | KiteSettings | OpenAlgoSettings, Field(discriminator="kind")
]
