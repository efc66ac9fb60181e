"""Tickers as NSE writes them, from a column or from the file's name."""

import re
from functools import lru_cache
from itertools import takewhile
from pathlib import PurePath
from unicodedata import normalize
from urllib.parse import unquote

from ...core.market.bars import VENDOR_MARKS
from .files import WORKBOOK, Unreadable

MAX_SYMBOL_LENGTH = 100
# A share moves between these series and stays the same share.
SHARE_SERIES = {"", "-", "EQ", "BE", "BZ", "SM", "ST", "SZ"}

_BROKERS_MARKS = re.compile(rf"^NSE[-_](?=.)|-({'|'.join(SHARE_SERIES - {'', '-'})})$")
_INDEX = re.compile(r"NIFTY|VIX|SENSEX|^\^|^CNX")
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|(nov|dec)(ember)?)"
)
# A month alone after a hyphen may be part of a name, as in BHARATBOND-APR33.
_DATES = re.compile(
    r"(?<![a-z\d])(\d\d?-\d\d-(\d{4}|\d\d(?!-\d))|(19|20)\d\d(-?\d\d){0,2}"
    r"|\d{0,2}[a-z]{3}20\d\d|20\d\d[a-z]{3}"
    rf"|([0-3]?\d-?|(?<!-)){_MONTH}(-?(20)?\d\d)?)(?![a-z\d])",
    re.IGNORECASE,
)
# Words that describe a file. Those on the first two lines may be numbered, as in Book1.
_LABEL = re.compile(
    r"(book|sheet|untitled|out(put)?|results?|train|test|te?mp|download|file|table|query|df|chunk|"
    r"part-?|(hist(ory|orical)?|stock|price)?data(set)?|prices?|ohlcv?|bars?|export|sample)\d*|"
    r"nse?|eq|equity|index|quotes?|hist(ory|orical)?|candles?|ticks?|ticker|intraday|daily|day|eod|"
    r"minutes?|min|to|from|full|copy|pr|ist|utc|stocks?|shares?|spot|raw|adj(usted)?|clean(ed)?|"
    r"final|q[1-4]|fy\d+|kite|zerodha|angel(one)?|yfinance|yahoo|tradingview|investing|amibroker|"
    r"gfdl|fyers|upstox|dhan|shoonya|dly|last|years?|months?|"
    rf"one|three|five|ten|fifteen|thirty|{_MONTH}|"
    r"\d+(s|sec|m|min|mins|minutes?|h|hour|d|day|w|wk|mo|y)|[-\d]*",
    re.IGNORECASE,
)
_JOINED_LABEL = re.compile(r"\.(csv|last)\b|\d+min(ute)?s?(?![a-z])", re.IGNORECASE)
# Capitals single out the ticker, but not beside these: LT_Foods is not LT, nor tcs_BSE the BSE.
_AS_TELLING = re.compile(
    r"[A-Z][a-z]+|(?i:bse|bo|bank|life|amc|cards?|motors?|steel|power|finance|auto|tech)"
)
_JOINED_INDEX = re.compile(r"(?<![a-z])(nifty|india(?=[_-]vix))([_-][a-z\d&]+)+", re.IGNORECASE)
_TICKER = re.compile(r"(?=.*[A-Z])[A-Z\d][A-Z\d&-]{1,19}|(?i:nifty|india vix).*")
_NOT_A_SYMBOL = re.compile(
    r"NSE.*|BSE|NFO|INR|USD|OK|NAN?|NULL|TRUE|FALSE|IN[EF]\w{9}|\d+[A-Z]"
    r"|BUY|SELL|HOLD|LONG|SHORT|UP|DOWN|RED|GREEN|YES|NO"
)
_MARKED = re.compile(r"\^\w+|.+(\.BO|=[FX])", re.IGNORECASE)


@lru_cache(maxsize=100_000)
def ticker(written: str, series: str = "") -> str:
    """Drop a vendor's marks. Another kind of security of one issuer gets its series added."""
    symbol = VENDOR_MARKS.sub("", " ".join(normalize("NFKC", written).upper().split()))
    if len(symbol) > MAX_SYMBOL_LENGTH or not symbol.isprintable() or "\ufffd" in symbol:
        raise Unreadable(f"{written[:40]!r} is not a symbol. Correct that cell.")
    series = normalize("NFKC", series).upper()
    return f"{symbol}-{series}" if symbol and series not in SHARE_SERIES else symbol


@lru_cache(maxsize=100_000)
def share(written: str, series: str = "") -> str:
    """Name a price file's rows. X-BE is X in another series, and Groww's NSE-X is X."""
    return ticker(_BROKERS_MARKS.sub("", ticker(written)), series)


def is_index(symbol: str) -> bool:
    return bool(_INDEX.search(symbol))


def is_same_name(one: str, other: str) -> bool:
    """An index has several spellings: NIFTY is NIFTY 50, and BANKNIFTY is NIFTY BANK."""
    return len({re.sub(r"NIFTY( ?50$)?| ", "", name) for name in (one, other)}) == 1


def looks_like_ticker(text: str) -> bool:
    return bool(_TICKER.fullmatch(text))


def could_be_symbol(text: str) -> bool:
    """For text that nothing calls a symbol, so the usual labels in capitals do not count."""
    is_spelled_so = is_marked(text) or looks_like_ticker(text)
    return is_spelled_so and not any(p.fullmatch(share(text)) for p in (_NOT_A_SYMBOL, _LABEL))


def is_marked(text: str) -> bool:
    """Say whether a vendor's mark, as in INFY.NS or ^NSEI, shows that this is a symbol."""
    return bool(VENDOR_MARKS.search(text.strip().upper()) or _MARKED.fullmatch(text.strip()))


def ticker_in_name(path: PurePath) -> str:
    """Find the one ticker in a file's name, or its folder's if that is only labels. Else ""."""
    if partitions := re.findall(r"(?i)(?<![^/])(?:symbol|ticker)=([^/]+)", str(path)):
        return share(unquote(partitions[-1]))
    words = _candidates(unquote(path.stem))
    if not words and (folder := path.parent.name.removesuffix(WORKBOOK)).isupper():
        words = _candidates(folder)
    return share(words[0]) if len(words) == 1 else ""


def _candidates(name: str) -> list[str]:
    if nse_download := re.search(r"Quote-Equity-(.+?)-(EQ|BE|\d\d-\d\d-\d{4})", name):
        return [nse_download[1]]
    name = _JOINED_INDEX.sub(_spaced, _JOINED_LABEL.sub("_", _DATES.sub("_", name)))
    if index := re.search(r"(?i)(?<![a-z])(nifty(?: (?!hist|data|min)[a-z\d&]+)+|india vix)", name):
        # A ticker beside an index's name could be one of its members.
        return [index[1], *filter(str.isupper, _words(name.replace(index[1], "_")))]
    words = _words(name)
    capitals = [word for word in words if word.isupper()]
    return capitals if capitals and not any(map(_AS_TELLING.fullmatch, words)) else words


def _words(name: str) -> list[str]:
    """Split a name and drop its labels."""
    words = [_without_labels(word) for word in re.split(r"[_ ,()]+", name)]
    own = [word for word in words if not _LABEL.fullmatch(word) or word == "3M"]
    if "BSE" in map(str.upper, own):  # with a number, the exchange's index or its code for a share
        own += [word for word in words if word.isdigit() and len(word) > 2]
    return own or [word for word in words if word.upper() == "ANGELONE"]  # a share, and a broker


def _spaced(name: re.Match[str]) -> str:
    """Put spaces in an index's name, up to a word in another style or one such as "daily"."""
    first, *rest = re.split("[_-]", name[0])

    def belongs(word: str) -> bool:
        if word.isdigit():
            return int(word) % 50 == 0 and word[0] != "0"  # other numbers are minutes or parts
        is_alike = len(word) > 1 and word.isupper() >= first.isupper()
        return is_alike and not _LABEL.fullmatch(word)

    own = " ".join([first, *takewhile(belongs, rest)])
    if re.search(r" \d+ \D", own):
        return name[0]  # what follows the number could be a member, as in nifty_50_INFY
    return own + name[0][len(own) :]


def _without_labels(word: str) -> str:
    """Take NSE- or -daily off a ticker, which may have hyphens of its own, as BAJAJ-AUTO does."""
    if "-" not in word:
        return word
    parts = word.strip("-").split("-")
    own = [at for at, part in enumerate(parts) if part.isdigit() or not _LABEL.fullmatch(part)]
    return "-".join(parts[own[0] : own[-1] + 1] if own else parts[:1])
