"""What a column's heading means."""

import re
from functools import lru_cache

from ...core.market.bars import PRICES
from ...core.market.ticks import BOOK_COLUMNS

# Headings are compared in lower case, letters and digits only. Those after a "|" are vaguer, and
# give way to any before it. Between two bars none does, so their columns must agree.
KEYS = {
    "moment": "ts timestamp datetime exchangetimestamp exchangetime start starttime barstart "
    "opentime timestamputc datetimeutc timestampist datetimeist | epoch | t",
    "date": "date tradedate traddt date1 indexdate historicaldate dtyyyymmdd yyyymmdd mtimestamp "
    "| day | dt",
    "clock": "time tradetime hhmmss | lasttradetime ltt",
    "symbol": "symbol tradingsymbol ticker tckrsymb sym | scrip | stock | indexname | code "
    "| instrument | scripname stockname symbolname | name | instrumenttoken | token",
    "series": "series sctysrs",
    "expiry": "expiry expirydt xprydt expirydate",
    "basis": "pricebasis",
}
VALUES = {
    "open": "open openprice openingprice opnpric openindexvalue openindexval into | o",
    "high": "high highprice tradehighprice hghpric highindexvalue highindexval inth | h",
    "low": "low lowprice tradelowprice lwpric lowindexvalue lowindexval intl | l",
    "close": "close closeprice closingprice clspric closingindexvalue closeindexval closelast intc "
    "| c",
    "price": "ltp lastprice lasttradedprice last | price",
    "volume": "volume vol tottrdqty tottradedqty ttltrdqnty ttltradgvol totaltradedquantity "
    "totaltradequantity sharestraded noofshares intv | v",
    "total_volume": "cumvolume cumulativevolume volumetraded totalvolume volumetradefortheday vtt",
    "quantity": "quantity qty | size",
    "last_quantity": "ltq lastquantity lasttradedquantity lastqty",
    "n_ticks": "nticks ticks tickcount",
}
# NSE's API marks a heading with its table, Alpha Vantage numbers it, and pandas numbers a repeat.
_AFFIXES = re.compile(r"^(?:(?i:ch|eod)_|ch(?=[A-Z])|\d+\.\s+)|\.\d+$")
# Most notes give a unit. These make another figure of the column, as in "High (52 week)".
_DERIVED = re.compile(
    r"%|[(\[].*((\d\d|[2-9])\W*[dwy]|week|year|avg|average|deliv|prev|ch(an)?g)", re.IGNORECASE
)


@lru_cache(maxsize=4096)
def word(heading: str) -> str:
    """Reduce a heading to its letters and digits, without a unit such as "(Rs.)"."""
    letters = _letters(heading)
    return letters if letters in _MEANINGS else _letters(_AFFIXES.sub("", heading.strip()))


@lru_cache(maxsize=4096)
def meaning_of(heading: str) -> tuple[str, int] | None:
    """Return a heading's meaning and how vague it is, from 1 up."""
    known = _MEANINGS.get(word(heading))
    return None if known and known[0] in VALUES and _DERIVED.search(heading) else known


@lru_cache(maxsize=4096)
def is_clearly(heading: str, *meanings: str) -> bool:
    return meaning_of(heading) in [(meaning, 1) for meaning in meanings]


def bar_fields_in(text: str) -> set[str]:
    """Find the fields that a longer name begins or ends with, as Close_INFY.NS does."""
    words = re.findall("[a-z]+", text.lower())
    return {*words[:1], *words[-1:]} & {*PRICES, "volume"}


def _letters(heading: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[^a-z0-9]", "", heading.lower())


def _book_spellings(column: str) -> str:
    side, level = column[:3], column[-1] if column[-1].isdigit() else "1"
    sides = (side, f"best{side}", *(("buy",) if side == "bid" else ("sell", "offer")))
    kinds = ("qty", "quantity", "size") if "qty" in column else ("", "price")
    spellings = [f"{s}{k}{level} {s}{level}{k} depth{s}{level}{k}" for s in sides for k in kinds]
    if level == "1":
        # A bare "buy_quantity" is the whole book's, so only the price goes by that name.
        spellings += [f"{s}{k}" for s in sides for k in kinds if k == "price" or s in sides[:2]]
    return " ".join(spellings)


_MEANINGS = {
    spelling: (meaning, vagueness)
    for meaning, words in (KEYS | VALUES | {c: _book_spellings(c) for c in BOOK_COLUMNS}).items()
    for vagueness, equals in enumerate(words.split("|"), start=1)
    for spelling in equals.split()
}
