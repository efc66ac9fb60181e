"""The day's access token: how it is got, and the file under `home` that holds it."""

import hashlib
from pathlib import Path
from urllib.parse import parse_qs, urlencode

from ....core.atomic import replacing
from ....core.errors import InputError, Unavailable
from ..intake import FeedDown
from ..link import Link, fields
from ..settings import KEY, FeedSettings, KiteSettings

TOKEN_NAME = "kite-token"
HEADERS = {"X-Kite-Version": "3"}


class TokenFile:
    def __init__(self, home: Path) -> None:
        self.path = home / TOKEN_NAME

    def read(self) -> str | None:
        try:
            token = self.path.read_text(encoding="utf-8-sig").strip()
        except OSError, ValueError:
            return None
        return token if KEY.fullmatch(token) else None

    def write(self, token: str) -> None:
        with replacing(self.path) as draft:
            draft.touch(0o600, exist_ok=False)
            draft.write_text(token)


def kite_settings(feed: FeedSettings | None) -> KiteSettings:
    """Return the feed's settings, if they have all that a login needs."""
    if not isinstance(feed, KiteSettings):
        raise InputError(
            'The settings name no Kite feed. Give [feed] kind = "kite", an api_key and an '
            "api_secret (docs/brokers.md)."
        )
    if feed.api_secret is None:
        raise InputError("feed.api_secret is missing. Copy it from your Kite Connect app's page.")
    return feed


def login_page(settings: KiteSettings) -> str:
    query = urlencode({"v": 3, "api_key": settings.api_key.get_secret_value()})
    return f"{settings.login_url}?{query}"


def request_token_in(pasted: str) -> str:
    """Take the address that the browser was sent to, or the token alone."""
    text = pasted.strip().strip("'\"<>")
    token = parse_qs(text.rpartition("?")[2].partition("#")[0]).get("request_token", [text])[0]
    if not KEY.fullmatch(token):
        raise InputError(
            "That holds no request_token. Finish logging in, then paste the whole address that "
            "the browser was sent to, even if its page does not load."
        )
    return token


async def exchange(settings: KiteSettings, link: Link, request_token: str) -> str:
    """Return the access token. The secret itself is never sent."""
    assert settings.api_secret
    key, secret = settings.api_key.get_secret_value(), settings.api_secret.get_secret_value()
    checksum = hashlib.sha256(f"{key}{request_token}{secret}".encode()).hexdigest()
    link.secrets |= {secret, request_token, checksum}
    form = {"api_key": key, "request_token": request_token, "checksum": checksum}
    try:
        async with link.opened():
            reply = await link.request("POST", "/session/token", data=form, headers=HEADERS)
    except FeedDown as failure:
        raise Unavailable(f"Cannot reach Kite: {failure}. Log in again in a moment.") from None
    if not reply.is_success:
        raise InputError(
            f"Kite refused the login ({link.describe(reply)}). The address works once, and for "
            "a few minutes: log in again. If that fails too, check feed.api_key and api_secret."
        )
    match fields(reply):
        case {"data": {"access_token": str(token)}} if KEY.fullmatch(token):
            return token
    raise Unavailable("Kite's reply holds no token. Check feed.api_url.")
