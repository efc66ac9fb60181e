"""Briefly trained daily models, on synthetic markets."""

from functools import cache
from pathlib import Path

from costwall.core.rules.market import Rules
from costwall.models.daily.spec import DailyRecipe
from costwall.research.daily.ensembles import fit_ensembles, main_plan
from costwall.research.daily.history import DailyHistory, find_inputs

from .state_models import OneProcess
from .synthetic_daily import synthetic_daily

BRIEF = DailyRecipe(seeds=1, epochs=1, stride=8)


@cache
def bars(days=1250, **settings):
    return synthetic_daily(days, Rules(), **settings)


def history(days, sentiment=False):
    return DailyHistory.of(days, Rules(), find_inputs(days, None, sentiment))


def fitted(days, recipe=BRIEF):
    taught = history(days)
    return fit_ensembles(taught, [main_plan(taught, recipe)], OneProcess(Path()))[0]


def changed(days, rows, symbols, change):
    """Copy the days, with `change(column, values)` applied to these rows of these symbols."""
    days = list(days)
    for row in rows:
        day = days[row]
        places = [day.symbols.index(symbol) for symbol in symbols]
        columns = {name: values.copy() for name, values in day.columns.items()}
        for name, values in columns.items():
            values[:, places] = change(name, values[:, places])
        days[row] = type(day)(day.day, day.start, day.seconds, day.symbols, columns)
    return days
