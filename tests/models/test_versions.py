"""An upgrade must not give a book a new version, since that would start its record again."""

import pytest

from costwall.core.trading.settings import BookSettings
from costwall.strategies.loading import BUILT_IN, _source, _version
from costwall.strategies.profiles import Profile
from costwall.strategies.state import State

# Change one only with a change to how it trades, and say so in the changelog.
RELEASED = {
    BUILT_IN["fade"]: "960889f3941f",
    BUILT_IN["hold"]: "6d9895886164",
    BUILT_IN["momentum"]: "dad90f1c2fd7",
    BUILT_IN["random"]: "681581010942",
    State: "9a2e1e154523",
    Profile: "dae8b70eca2e",
}


@pytest.mark.parametrize(("kind", "version"), RELEASED.items())
def test_a_built_in_strategy_keeps_its_released_version(kind, version):
    assert _version(BookSettings(strategy="fade"), kind, _source(kind)) == version
