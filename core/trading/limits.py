"""A book's risk limits. They stop entries and never an exit."""

from typing import NamedTuple

from ..market.bars import RUPEE
from .account import Exposure
from .settings import BookSettings
from .targets import Targets


class Breach(NamedTuple):
    limit: str
    message: str


def loss_breach(
    settings: BookSettings, daily_loss_paise: int, drawdown_paise: int
) -> Breach | None:
    drawdown, daily_loss = drawdown_paise / RUPEE, daily_loss_paise / RUPEE
    if settings.max_drawdown and drawdown >= settings.max_drawdown:
        return Breach(
            "max_drawdown",
            f"is Rs {drawdown:,.0f} below its peak, against a max_drawdown of "
            f"Rs {settings.max_drawdown:,.0f}. It makes no entry until it is resumed",
        )
    if settings.max_daily_loss and daily_loss >= settings.max_daily_loss:
        return Breach(
            "max_daily_loss",
            f"has lost Rs {daily_loss:,.0f} today, against a max_daily_loss of "
            f"Rs {settings.max_daily_loss:,.0f}. It makes no more entries today",
        )
    return None


def size_breach(settings: BookSettings, after: Exposure, profit_paise: int) -> Breach | None:
    """Test the exposure and the margin that the book would have with one more entry."""
    exposure, margin = after.paise / RUPEE, after.margin_rupees
    if settings.max_exposure and exposure > settings.max_exposure:
        return Breach(
            "max_exposure",
            f"skipped a pick that would take its exposure to Rs {exposure:,.0f}, past a "
            f"max_exposure of Rs {settings.max_exposure:,.0f}",
        )
    if settings.capital and margin > (funds := settings.capital + profit_paise / RUPEE):
        return Breach(
            "margin",
            f"skipped a pick that would take its margin to Rs {margin:,.0f}, with only "
            f"Rs {funds:,.0f} of capital left",
        )
    return None


def margin_call(settings: BookSettings, exposure: Exposure, profit_paise: int) -> Breach | None:
    margin = exposure.margin_rupees
    if not settings.capital or margin <= (funds := settings.capital + profit_paise / RUPEE):
        return None
    return Breach(
        "margin",
        f"needs Rs {margin:,.0f} of margin for what it holds, with only Rs {funds:,.0f} of capital "
        "left. A broker would close positions, and this book does not",
    )


def below_one_lot(targets: Targets, row: int) -> Breach:
    lot, price = targets.lot[row], targets.last_price[row]
    return Breach(
        "below_one_lot",
        f"cannot trade {targets.symbol[row]} futures with Rs {targets.notional[row]:,.0f}: one lot "
        f"of {lot:,} is worth Rs {lot * price:,.0f}. Raise its notional",
    )
