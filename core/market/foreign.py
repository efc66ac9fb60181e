"""Foreign series whose bar of a date is not finished when NSE closes on that date."""

import re
from functools import lru_cache

# Yahoo's endings for currencies, futures and coins, and the markets that close after India's.
LATE_ENDINGS = ("=X", "=F", "-USD", "-INR", ".NYB")
LATE_NAMES = frozenset(
    {
        *("GSPC", "SPX", "SP500", "SANDP500", "US500", "SPY", "DJI", "DJIA", "DOW", "DOWJONES"),
        *("DOWJONESINDUSTRIALAVERAGE", "US30", "IXIC", "NDX", "NASDAQ", "NASDAQ100", "QQQ"),
        *("NASDAQCOMPOSITE", "RUT", "NYA", "SOX", "CBOEVIX", "VXN", "TNX", "TYX", "FVX", "IRX"),
        *("US10Y", "EEM", "INDA", "GSPTSE", "BVSP", "MXX", "GIFTNIFTY", "SGXNIFTY"),
        *("FTSE", "FTSE100", "GDAXI", "DAX", "FCHI", "CAC40", "STOXX", "STOXX50E", "N100"),
        *("USDINR", "EURINR", "GBPINR", "JPYINR", "EURUSD", "GBPUSD", "USDJPY", "DXY"),
        *("CRUDE", "CRUDEOIL", "WTI", "BRENT", "BRENTOIL", "GOLD", "SPX500", "DOW30", "XAUUSD"),
        *("XAGUSD", "BTCUSD"),
        "VIX",  # it could be India's, but hiding that for a day is the safer mistake
    }
)


@lru_cache(maxsize=1 << 15)
def closes_after_nse(symbol: str) -> bool:
    bare = re.sub("[^A-Z0-9]|HISTORICAL DATA$", "", symbol.rpartition(":")[2])
    return symbol.endswith(LATE_ENDINGS) or bare in LATE_NAMES
