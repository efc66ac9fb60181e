"""A broker's JSON reply, rewritten as CSV so that one reader serves both."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

import msgspec

from .files import File, Unreadable
from .headings import meaning_of
from .layout import DATE, PLAIN
from .symbols import could_be_symbol, is_marked, looks_like_ticker, ticker, ticker_in_name

MAX_JSON_BYTES = 64 << 20


def json_as_csv(file: File, has_given_symbol: bool) -> IO[bytes]:
    with file.open() as stream:
        raw = stream.read(MAX_JSON_BYTES + 1)
    if len(raw) > MAX_JSON_BYTES:
        raise Unreadable(
            f"it is over {MAX_JSON_BYTES >> 20} MB, the limit for JSON. Split it, or use CSV."
        )
    try:
        documents = msgspec.json.Decoder().decode_lines(raw.decode("utf-8-sig", "replace"))
        found = [each for document in documents for each in _records(document)]
        keys = {key for key, _ in found} - {""}
        is_other = not has_given_symbol and any(_is_another_symbol(key, file) for key in keys)
        records = _with_symbols(found, is_needed=is_other or len(keys) > 1)
        named = [dict(_flatten(record)) for record in records if isinstance(record, dict)]
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"it is cut short or is not JSON ({error}). Download it again.") from None
    if not any(records):
        raise Unreadable("it holds no candles or ticks. Check the request that it answers.")
    text = io.StringIO()
    if named:
        writer = csv.DictWriter(text, list(dict.fromkeys(key for row in named for key in row)))
        writer.writeheader()
        writer.writerows(named)
    else:
        csv.writer(text).writerows(records)
    return io.BytesIO(text.getvalue().encode())


def _is_another_symbol(key: str, file: File) -> bool:
    """As opposed to a label, a broker's code, or the symbol in the file's name."""
    symbol = ticker(key).partition(".")[0]
    with suppress(Unreadable):
        if symbol == ticker_in_name(file.plain_path):
            return False
    return could_be_symbol(symbol)


def _with_symbols(found: list[tuple[str, Any]], is_needed: bool) -> list[Any]:
    """Give each row the symbol that it lies under. Kite's quote, keyed by "NSE:INFY", needs it."""
    if not is_needed:
        return [{"symbol": k} | r if ":" in k and isinstance(r, dict) else r for k, r in found]
    return [
        {"symbol": key} | row
        if isinstance(row, dict)
        else [key if _is_bar(row) else "symbol", *row]
        for key, row in found
    ]


def _records(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Find the rows inside any envelope, each with the symbol that it lies under, if any.

    They are lists of values, objects, or an object of columns, and may be keyed by their dates.
    """
    if _is_flat(node, list):
        yield key, node
    elif isinstance(node, list):
        for item in node:
            yield from _records(item, key)
    elif _is_dated(node):
        for day, value in node.items():
            rows = _records(value, key) if isinstance(value, list | dict) else [(key, [value])]
            for symbol, row in rows:
                yield symbol, {"date": day} | row if isinstance(row, dict) else [day, *row]
    elif isinstance(node, dict):
        nested: dict[str, Any] = {
            name: value for name, value in node.items() if isinstance(value, list | dict)
        }
        columns = {name: value for name, value in nested.items() if _is_flat(value, list)}
        # pandas keys each column's cells by their rows' numbers.
        columns |= {n: [*v.values()] for n, v in nested.items() if _is_flat(v, dict) and "0" in v}
        dated = {name: v for name, v in nested.items() if _is_dated(v) and _is_flat(v, dict)}
        if len(columns) > 1:
            if len(set(map(len, columns.values()))) > 1:
                raise Unreadable("its columns differ in length. Download it again, or use CSV.")
            for values in zip(*columns.values(), strict=True):
                yield key, node | dict(zip(columns, values, strict=True))
        elif dated:
            for day in dict.fromkeys(day for cells in dated.values() for day in cells):
                yield key, {"date": day} | {name: cells.get(day) for name, cells in dated.items()}
        elif len(nested) > 1 and columns and _is_time_heading(*columns) and not _is_priced(node):
            yield from _beside_times(node, key, *columns)
        elif nested and not _is_priced(node):
            # Beside a table, an object with no price only describes it.
            tables = {n: v for n, v in nested.items() if not _is_flat(v, dict) or _is_priced(v)}
            about = [node, *(v for n, v in nested.items() if tables and n not in tables)]
            key = _symbol_in(about) or key
            found = [
                list(_records(value, name if _is_symbol(name) else key))
                for name, value in (tables or nested).items()
            ]
            priced = [rows for rows in found if any(_is_priced(row) for _, row in rows)]
            yield from chain.from_iterable(priced or found)
        else:
            yield key, node


def _beside_times(node: dict[str, Any], key: str, heading: str) -> Iterator[tuple[str, Any]]:
    """Join a list of times to the prices that lie deeper, as in Yahoo's chart."""
    rest = {name: value for name, value in node.items() if name != heading}
    key = _symbol_in([v for v in rest.values() if isinstance(v, dict)]) or key
    rows = list(_records(rest, key))
    if len(rows) != len(node[heading]):
        raise Unreadable("its times and prices differ in number. Download it again, or use CSV.")
    for time, (symbol, row) in zip(node[heading], rows, strict=True):
        yield symbol, {heading: time} | row if isinstance(row, dict) else [time, *row]


def _symbol_in(about: list[dict[str, Any]]) -> str:
    own = (v for each in about for name, v in each.items() if _is_symbol_heading(name))
    return next((str(v) for v in own if isinstance(v, str | int)), "")


def _is_time_heading(name: str) -> bool:
    return meaning_of(name) == ("moment", PLAIN)


def _is_symbol(name: str) -> bool:
    return ":" in name or is_marked(name) or looks_like_ticker(name)


def _is_symbol_heading(name: str) -> bool:
    return meaning_of(name) == ("symbol", PLAIN)


def _is_bar(row: list[Any]) -> bool:
    """As opposed to a list of headings."""
    return any(DATE.match(str(cell)) for cell in row)


def _is_flat(node: Any, kind: type) -> bool:
    """Say whether this is a list or an object of plain values."""
    values = node.values() if isinstance(node, dict) else node[:1] if isinstance(node, list) else []
    is_plain = not any(isinstance(value, list | dict) for value in values)
    return isinstance(node, kind) and bool(values) and is_plain


def _is_dated(node: Any) -> bool:
    return isinstance(node, dict) and bool(node) and all(map(DATE.match, node))


def _is_priced(node: Any) -> bool:
    """Say whether this is an object with a price of its own."""
    return isinstance(node, dict) and any(
        meaning_of(name) in (("close", PLAIN), ("price", PLAIN)) for name in node
    )


def _flatten(node: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Name nested values by their path, so the best bid is "depth.buy.1.price"."""
    if isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node, 1):
            yield from _flatten(value, f"{path}.{key}" if path else str(key))
    else:
        yield path, node
