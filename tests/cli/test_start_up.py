"""Commands import lazily, so a stale import would otherwise show only when its line runs."""

import subprocess
import sys

from support import FOLDERS, ROOT

LOAD = "from costwall.cli.main import load_commands; load_commands(); "
RESOLVE = """
import importlib, sys
for module in map(importlib.import_module, sys.argv[1:]):
    for name in list(vars(module)):
        getattr(module, name)
"""


def python(script, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_commands_load_no_large_library_until_one_runs():
    loaded = set(python(f"{LOAD}import sys; print(*sys.modules)").split())
    assert "typer" in loaded and not loaded & {"asyncio", "msgspec", "numpy", "pydantic", "rich"}


def test_every_lazy_import_resolves():
    paths = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
    lazy = [path.relative_to(ROOT) for path in paths if "\nlazy " in path.read_text()]
    assert lazy
    python(RESOLVE, *(".".join(["costwall", *path.with_suffix("").parts]) for path in lazy))
