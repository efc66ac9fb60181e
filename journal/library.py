"""sqlite-utils, imported without pandas.

It loads pandas wherever that is installed, for one column type that the journal never uses. That
would add a quarter of a second to every replay, and 40 MB to the daemon.
"""

import sys

_hidden = sys.modules.setdefault("pandas", None) is None  # type: ignore[arg-type]
try:
    from sqlite_utils import Database, Migrations
finally:
    if _hidden:
        del sys.modules["pandas"]

__all__ = ["Database", "Migrations"]
