"""A finding in sentences: what it is, what it assumes, and what to do next."""

import numpy as np

from ..core.market.bars import BPS, RUPEE
from .betting import DEVIATIONS, Bet
from .finding import Finding

LEAST_COST_SHARE = 0.1  # no way of trading cuts costs further
NO_LEAD_BPS = 0.05  # whole shares alone take a book about this far from its benchmark
BENCHMARK = (
    "Its benchmark is every name that it could rank, held equally at its exposure and over the "
    "same hours. It pays only if it makes money and beats that too."
)
IDEAL = "Ideal fills pay no spread or impact, and prove nothing about real trading."
FUTURES = (
    "Futures are priced from their underlying, so a long pays no carry and a short earns none. "
    "Unless NSE's corporate actions are imported, a short also gains the fall on each ex-date."
)
UNTRADABLE = (
    "Untradable: it holds shares short overnight, which the cash market does not allow. Set "
    'product = "futures" to short them.'
)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def headline(finding: Finding, low: float, high: float) -> str:
    series, answer = finding.series, finding.answer
    text = (
        f"Rs {series.net:+,.0f} over {plural(len(series), 'day')}, or "
        f"{_bps(series.bps('net'), '+')} a day net, "
        f"and the true mean is between {low:+,.1f} and {high:+,.1f}."
    )
    if (excess := series.excess_bps) is not None and series.net > 0:
        if excess <= 0:
            text = f"it made money, but no more than holding. It made {text}"
            text += f" It trailed its benchmark by {_bps(-excess)} a day."
        elif not finding.shows_skill:
            text = f"it made money, but has shown no skill beyond holding. It made {text}"
            cause = "is mostly beta" if finding.is_beta else "could be luck"
            text += f" Its lead over its benchmark, {_bps(excess)} a day, {cause}."
        else:
            text += f" It beat its benchmark by {_bps(excess)} a day, which is beyond luck."
    if more_days := finding.more_days():
        toward = "pays" if series.net > 0 else "loses"
        text += f" About {_roughly(more_days)} more like these would show it {toward}."
    elif answer == "unproven" and finding.is_early:
        text += " It is too early to say how long an answer would take."
    elif answer == "unproven":
        text += " At this rate no answer is in sight."
    return f"{answer.capitalize()}: {text}"


def next_step(finding: Finding, trials: int, is_live: bool) -> str | None:
    """Say what falls short: the forecast, the costs, or only the evidence."""
    if finding.answer == "pays":
        return None
    series = finding.series
    costs, made, beside = series.bps("costs"), series.bps("net"), ""
    if (excess := series.excess_bps) is not None and excess < made:
        made, beside = excess, " over its benchmark"
    before_costs = f"before costs of {_bps(costs)} it made {_bps(made + costs, '+')} a day{beside}"
    if beside and abs(made + costs) < NO_LEAD_BPS:
        text = (
            f"The forecast is short by its costs, {_bps(costs)} a day: before them it did just as "
            "well as its benchmark."
        )
    elif made + costs <= LEAST_COST_SHARE * costs:
        text = (
            f"The forecast is short by {_bps(-made)} a day: {before_costs}, so cheaper trading "
            "alone cannot save it."
        )
    elif made <= 0:
        text = (
            f"The costs are {_bps(-made)} a day too high: {before_costs}. Cut them by "
            f"{-made / costs:.0%}, with fewer trades or cheaper names, or forecast that much more."
        )
    elif finding.is_beta:
        text = (
            f"The forecast is short: {_bps(series.beta_bps)} a day of its lead is beta, or how far "
            f"its names move with the market. Without that it made "
            f"{_bps(series.bps('excess') - series.beta_bps, '+')} a day over its benchmark."
        )
    else:
        wait = "more days" if finding.is_early else "a steadier or larger edge"
        if more_days := finding.more_days():
            wait = f"about {_roughly(more_days)} more"
        text = f"If the edge is real, only the evidence is short: {before_costs}. It needs {wait}."
    if is_live:
        return text
    text += " A live run escapes the count of trials" + f", now {trials:,}" * (trials > 1)
    if series.net > 0 and trials > 1:
        alone = Finding.of(series)
        if alone.answer == "pays":
            return f"{text}: tried alone, days like these would have been enough."
        if more_days := alone.more_days():
            return f"{text}, and would take about {_roughly(len(series) + more_days)} like these."
    return f"{text}." if series.net > 0 else f"{text}, but that is not what holds this book back."


def worst_day_bps(bet: Bet) -> float:
    return float(BPS * bet.worst[-1] / bet.sizes.max())


def days_past_worst(bet: Bet) -> list[int]:
    return list(np.flatnonzero(-bet.values > bet.worst))


def assumption(finding: Finding) -> str:
    bet, series = finding.profit, finding.series
    text = (
        f"It assumes that no day loses more than {worst_day_bps(bet):,.0f} bps of its largest "
        f"size, or Rs {bet.worst[-1] / RUPEE:,.0f}"
    )
    if broken := days_past_worst(bet):
        day = broken[-1]
        return (
            f"The assumed worst day was broken on {plural(len(broken), 'day')} (the last: "
            f"{series['date'][day]} lost Rs {-bet.values[day] / RUPEE:,.0f} against a limit of Rs "
            f"{bet.worst[day] / RUPEE:,.0f}), so trust this verdict less. Each break widens the "
            f"limit for the days after it. {text}."
        )
    if series.worst_day_bps:
        return f"{text}, as worst_day_bps states."
    return f"{text}: {DEVIATIONS} recent deviations at that size (see worst_day_bps)."


def _bps(value: float, sign: str = "") -> str:
    return f"{value:{sign}z,.{1 if abs(value) >= 1 else 2}f} bps"


def _roughly(days: int) -> str:
    return plural(int(float(f"{days:.2g}")), "day")
