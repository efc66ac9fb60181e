"""An index's open is stale if it was struck from the last close's prices. Nobody could trade it."""

import re
from bisect import bisect_left
from datetime import date
from functools import lru_cache
from itertools import pairwise
from statistics import median

from .history import DaySummary

# NSE's opening auction began late in 2010. Until then the Nifty opened where it had closed.
AUCTIONED_SINCE = date(2011, 1, 1)
FEWEST_NIGHTS = 10
# The Nifty's median night has since been about half of its median day, and before it was 3%.
STALE_SHARE = 0.1
# Funds such as NIFTYBEES and HDFCNIFTY are shares.
_INDEX_NAME = re.compile(
    r"(\^|CNX|NIFTY[ _-]).*|(BANK|FIN|MIDCP)?NIFTY|NIFTY(50|BANK|IT|NXT50)|(BSE )?SENSEX|BANKEX"
    r"|NSEI|NSEBANK|BSESN"
)


@lru_cache(maxsize=1 << 15)
def is_named_like_an_index(symbol: str) -> bool:
    """Some files give an index a volume, and it then trades as a share would."""
    return bool(_INDEX_NAME.fullmatch(symbol))


def opens_stale(symbol: str, day: date, earlier: list[DaySummary]) -> bool:
    """Judge by the date, and by earlier days for a vendor that still repeats the last close."""
    if day < AUCTIONED_SINCE:
        return True
    bars = []
    for summary in earlier:
        name = bisect_left(summary.symbols, symbol)
        if summary.symbols[name : name + 1] == (symbol,):
            bars.append((summary.prices["open"].item(name), summary.prices["close"].item(name)))
    if len(bars) <= FEWEST_NIGHTS:
        return False
    nights = [abs(open_ - last) for (_, last), (open_, _) in pairwise(bars)]
    days = [abs(close - last) for (_, last), (_, close) in pairwise(bars)]
    return median(nights) < STALE_SHARE * median(days)
