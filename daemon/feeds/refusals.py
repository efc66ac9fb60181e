"""Put the names that a broker refused into words, with the broker's own reasons."""

import re
from collections.abc import Mapping, Sequence

NAMES_SHOWN = 10
REASONS_SHOWN = 3
REMEDIES = {
    "(symbol|token).*not found|no such symbol|invalid (symbol|instrument)": (
        "Check the broker's spelling, or import a newer list of the index's members."
    ),
    "http 404, not found": "Check api_url.",
    "capacity|limit reached": "Ask for fewer names, or raise the server's limit.",
}


def printable(text: str) -> str:
    """Keep a terminal's escapes out of words that somebody else wrote."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def name_some(symbols: Sequence[str]) -> str:
    rest = len(symbols) - NAMES_SHOWN
    return printable(", ".join(symbols[:NAMES_SHOWN])) + (f" and {rest:,} more" if rest > 0 else "")


def explain_refusals(refused: Mapping[str, str]) -> str:
    """List the names under their reasons, and end with the remedy for each that has one."""
    alike: dict[str, list[str]] = {}
    for symbol, reason in refused.items():  # reasons that differ only in a name or number are one
        pattern = rf"(?<!\w){re.escape(symbol.rpartition(':')[2])}(?!\w)|\d+"
        alike.setdefault(re.sub(pattern, "", reason), []).append(symbol)
    groups = list(alike.values())
    parts = [f"{name_some(names)} ({refused[names[0]]})" for names in groups[:REASONS_SHOWN]]
    if rest := [symbol for names in groups[REASONS_SHOWN:] for symbol in names]:
        parts.append(f"{name_some(rest)} (for other reasons)")
    reasons = "\n".join(refused[names[0]] for names in groups).lower()
    remedies = [remedy for pattern, remedy in REMEDIES.items() if re.search(pattern, reasons)]
    return " ".join(["; ".join(parts) + ".", *remedies])
