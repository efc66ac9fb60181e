"""What a user may set for a book."""

from datetime import time
from typing import Any, Literal, Self

from apscheduler.triggers.cron import CronTrigger
from msgspec import Struct
from pydantic import Field, PositiveFloat, field_validator, model_validator

from ..hypothesis import Hypothesis
from ..rules.tables import Product, Symbol
from ..times import IST
from ..validation import ClockTime, Section

BARRIERS = ("stop", "target", "trail", "breakeven")
BARRIER_UNITS = ("bps", "sigmas", "walls")
FROM_PATHS = ("risk_per_pick", "stop_chance", "target_chance")
DAILY_ONLY = ("product", "slippage_bps")
INTRADAY_ONLY = (
    *("decide_at", "exit_at", "exit_before_close_minutes"),
    *("entry", "exit", "rest_seconds", "margin_percent"),
    "paths",
)


class BookSettings(Section):
    strategy: str
    params: dict[str, Any] = Field(default_factory=dict)
    seed: int = Field(0, ge=0)
    model: str | None = None

    index: str | None = Field(None, min_length=1, max_length=100)
    min_price: PositiveFloat | None = None
    min_turnover: PositiveFloat | None = None

    side: Literal["long", "short", "both"] = "long"
    top: int = Field(8, ge=1)
    notional: float = Field(250_000, gt=0, le=1e9)
    rank_by: Literal["score", "net"] = "score"
    sit_out: bool = False
    bps_per_score: PositiveFloat = 1

    symbols: tuple[Symbol, ...] | None = Field(None, min_length=1)
    """The only names that the book ranks."""
    hold_days: int | None = Field(None, ge=1, le=1000)
    """Makes it a daily book: it decides after every Nth close, and trades at the next open."""
    product: Literal["delivery", "futures"] = "delivery"
    """What a daily book holds."""
    slippage_bps: float = Field(3, ge=0, le=1000)
    """What each fill of a future priced from its index pays, in place of spread and impact."""

    decide_at: ClockTime = time(9, 45)
    exit_at: ClockTime = time(10, 15)
    exit_before_close_minutes: int | None = Field(None, ge=1, le=360)
    weekdays: str = "mon-sun"

    fills: Literal["market", "ideal"] = "market"
    broker: str = "zerodha"
    participation: float = Field(0.1, gt=0, le=1)
    impact_coefficient: float = Field(0.8, ge=0, le=100)
    entry: Literal["cross", "rest_then_cross", "rest_then_cancel"] = "cross"
    exit: Literal["cross", "rest_then_cross"] = "cross"
    rest_seconds: int = Field(300, ge=1, le=3600)

    stop_bps: PositiveFloat | None = None
    stop_sigmas: PositiveFloat | None = None
    stop_walls: PositiveFloat | None = None
    target_bps: PositiveFloat | None = None
    target_sigmas: PositiveFloat | None = None
    target_walls: PositiveFloat | None = None
    trail_bps: PositiveFloat | None = None
    trail_sigmas: PositiveFloat | None = None
    trail_walls: PositiveFloat | None = None
    breakeven_bps: PositiveFloat | None = None
    breakeven_sigmas: PositiveFloat | None = None
    breakeven_walls: PositiveFloat | None = None

    paths: str | None = Field(None, min_length=1)
    """The model that gives each pick a fan of paths. The next three are read off that fan."""
    risk_per_pick: PositiveFloat | None = None
    """The rupees that a pick may lose one time in twenty. It never grows past its notional."""
    stop_chance: float | None = Field(None, ge=0.01, le=0.6)
    """Puts the stop where this share of paths touch it."""
    target_chance: float | None = Field(None, ge=0.01, le=0.6)

    capital: PositiveFloat | None = None
    margin_percent: float = Field(20, gt=0, le=100)
    max_exposure: PositiveFloat | None = None
    max_daily_loss: PositiveFloat | None = None
    max_drawdown: PositiveFloat | None = None

    hypothesis: Hypothesis | None = None
    worst_day_bps: PositiveFloat | None = None

    @property
    def decides_after_close(self) -> bool:
        """Its today is then a finished day, and its orders wait for the next open."""
        return self.hold_days is not None

    @property
    def days_between_decisions(self) -> int:
        return self.hold_days or 1

    @property
    def holds_overnight(self) -> bool:
        return self.traded_product != "intraday"

    @property
    def traded_product(self) -> Product:
        return self.product if self.hold_days else "intraday"

    @property
    def barrier_multiples(self) -> list[list[float]]:
        """Each of `BARRIERS` in each of `BARRIER_UNITS`, or 0."""
        return [[getattr(self, f"{b}_{unit}") or 0 for unit in BARRIER_UNITS] for b in BARRIERS]

    @field_validator("weekdays")
    @classmethod
    def _weekdays_are_named(cls, weekdays: str) -> str:
        remedy = 'name the days, as in "mon-fri" or "tue,thu"'
        # Cron counts from Sunday and APScheduler from Monday, so a number would mislead.
        if any(character.isdigit() for character in weekdays):
            raise ValueError(remedy)
        try:
            CronTrigger(day_of_week=weekdays, timezone=IST)
        except ValueError:
            raise ValueError(remedy) from None
        return weekdays

    @model_validator(mode="after")
    def _no_key_is_for_the_other_kind_of_book(self) -> Self:
        for key in INTRADAY_ONLY if self.hold_days else DAILY_ONLY:
            if getattr(self, key) != BookSettings.model_fields[key].default:
                raise ValueError(
                    f"{key} is for intraday books, and hold_days makes this a daily one; remove one"
                    if self.hold_days
                    else f"{key} is for daily books; add hold_days, or remove it"
                )
        return self

    @model_validator(mode="after")
    def _one_exit_time_after_the_decision(self) -> Self:
        if self.exit_before_close_minutes is None:
            if self.exit_at <= self.decide_at:
                raise ValueError(
                    f"exit_at ({self.exit_at:%H:%M}) must be later than decide_at "
                    f"({self.decide_at:%H:%M}); times are on the 24-hour clock"
                )
        elif self.exit_at != BookSettings.model_fields["exit_at"].default:
            raise ValueError("set exit_at or exit_before_close_minutes, not both")
        return self

    @model_validator(mode="after")
    def _one_unit_for_each_barrier(self) -> Self:
        for barrier in BARRIERS:
            keys = [f"{barrier}_{unit}" for unit in (*BARRIER_UNITS, "chance")]
            if len(given := [key for key in keys if getattr(self, key, None)]) > 1:
                raise ValueError(f"set only one of {' and '.join(given)}")
        return self

    @model_validator(mode="after")
    def _what_is_read_off_a_fan_has_one(self) -> Self:
        if not self.paths and (given := [key for key in FROM_PATHS if getattr(self, key)]):
            raise ValueError(f'{given[0]} needs a paths model; add paths = "NAME"')
        return self


class Variant(Struct, frozen=True):
    """Other terms on which a study trades a book's picks, beside the book. It has no limits."""

    name: str
    settings: BookSettings
    exit_at: time | None = None
    """It leaves then, if that is before the book does."""
    delay_bars: int = 0
    takes_own_barriers: bool = True
    """Those that a forecast gives a pick take the place of those in `settings`."""
    target_first: bool = False
    """Where one bar reaches both barriers, it takes the target."""
