import os
import subprocess
import sys
from functools import partial

import pytest
from hypothesis import settings

from costwall.core.trading import fills
from support.journals import replay_days

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Keep every test away from the developer's own settings and journal."""
    for name in [name for name in os.environ if name.startswith("COSTWALL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("COSTWALL_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stops_at_their_level(monkeypatch):
    """For tests of which barrier is reached and when, as against what a stop then pays."""
    monkeypatch.setattr(fills, "JUMP_SIGMAS", 0)
    monkeypatch.setattr(fills, "OPENING_JUMP_SIGMAS", 0)


@pytest.fixture
def replayed(tmp_path):
    return partial(replay_days, tmp_path)


@pytest.fixture
def costwall():
    """Run the command as a user would, and check its exit code."""

    def run(*arguments, code=0, under=(), **environment):
        command = [*under, sys.executable, "-m", "costwall.cli", *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | environment, timeout=120
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
