"""Helpers that many tests share."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = sorted(path.parent.name for path in ROOT.glob("*/py.typed"))


def shared(relative):
    """Return a file of the real data and reference set, which is not ours to ship."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}, which is not part of the project")
    return path


def program(name, package=None):
    """Return a program's path. Without it a test skips, except in CI, which installs them all."""
    if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return path
    advice = f"needs {name}: sudo apt-get install {package or name}"
    return pytest.fail(advice) if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip(advice)
