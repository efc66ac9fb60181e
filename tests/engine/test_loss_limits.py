import numpy as np
import pytest

from costwall.core.engine import Engine
from costwall.core.events import ForecastMade, OpenDay
from costwall.core.market.bars import Bars
from costwall.core.records import Alarm
from support.days import Day
from support.journals import load_test_books


@pytest.mark.parametrize(("hedge_price", "alarms"), [(97, 0), (100, 1)])
def test_losses_are_tested_on_a_whole_interval_that_comes_a_name_at_a_time(
    tmp_path, hedge_price, alarms
):
    day = Day({"A": 100, "B": 100, "C": 100}).drop("C", "09:55")
    day.price("A", "10:00", 97).price("B", "10:00", hedge_price)
    engine, records = Engine(), []
    engine.step(load_test_books(tmp_path, side="both", top=1, max_drawdown=5000).configure)
    engine.step(OpenDay(day.day))
    for bars in day.bars().intervals():
        while engine.next_job.due <= bars.start:
            records += engine.step(engine.next_job)
            if engine.awaiting:
                records += engine.step(ForecastMade("fade", np.array([1.0, -1.0, 0.0])))
        for name, symbol in enumerate(bars.symbols):
            columns = {key: values[[name]] for key, values in bars.columns.items()}
            records += engine.step(Bars(bars.start, bars.seconds, (symbol,), columns))
    assert [each.time for each in records if type(each) is Alarm] == [day.at("10:00")] * alarms
