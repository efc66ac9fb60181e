"""Time whole processes, and print results as Markdown."""

import compileall
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
COSTWALL = [sys.executable, "-m", "costwall.cli"]
sys.path.append(str(ROOT / "tests"))  # for its `support` package

# pip compiles what it installs, the rivals included, but not a checkout.
for folder in ROOT.glob("*/__init__.py"):
    compileall.compile_dir(folder.parent, quiet=1)


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def measure(command, **options):
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{errors.decode()}")
    return Usage(time.perf_counter() - started, usage.ru_maxrss / 1024)


def rival_python(name, python, requirements):
    """Install a rival once, into an environment of its own: it is never a dependency."""
    environment = ROOT / ".venv/rivals" / name
    if not (environment / "installed").exists():
        subprocess.run([python, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", *requirements], check=True)
        (environment / "installed").touch()
    return environment / "bin/python"


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|")
