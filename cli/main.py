"""The entry point. Commands import other folders lazily, so that each loads only what it uses."""

import signal
import sqlite3
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import NoReturn

from typer import Typer

from ..core.errors import InputError, Unavailable
from . import commands
from .app import app
from .memory import collect_garbage_less_often, reuse_freed_arrays


def load_commands() -> Typer:
    for module in iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    return app


def main() -> None:
    reuse_freed_arrays()
    collect_garbage_less_often()
    # Unwind as for Ctrl-C, so that worker processes and temporary files go too.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        load_commands()(prog_name="costwall")
    except KeyboardInterrupt:  # before Typer is there to catch it
        sys.exit(128 + signal.SIGINT)
    except InputError as error:
        _fail(2, str(error))
    except Unavailable as error:
        _fail(1, str(error))
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            _fail(2, f"The journal is damaged: {error}. Restore it from a backup.")
        _fail(1, f"{error}. Check the disk's free space, and who may write to it.")


def _fail(code: int, message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(code)
