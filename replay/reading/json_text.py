"""A broker's JSON reply, rewritten as CSV so that one reader serves both."""

import csv
import io
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import msgspec

from .files import File, Unreadable
from .headings import is_clearly
from .layout import DATE, is_header
from .symbols import could_be_symbol, share, ticker_in_name

MAX_JSON_BYTES = 64 << 20


def json_as_csv(file: File, has_given_symbol: bool) -> IO[bytes]:
    with file.open() as stream:
        raw = stream.read(MAX_JSON_BYTES + 1)
    if len(raw) > MAX_JSON_BYTES:
        raise Unreadable(
            f"it is over {MAX_JSON_BYTES >> 20} MB, the limit for JSON. Split it, or use CSV."
        )
    try:
        # Python writes a missing number as NaN, which JSON does not have.
        text = raw.decode("utf-8-sig", "replace").replace("NaN", "null")
        documents = msgspec.json.Decoder().decode_lines(text)
        found = [row for document in documents for row in _records(document)]
        keys = {key for key, _ in found} - {""}
        is_named = len(keys) > 1 or any(_is_symbol(key, file, has_given_symbol) for key in keys)
        records = [_with("symbol", key, row) if is_named else row for key, row in found]
        named = [dict(_flatten(record)) for record in records if isinstance(record, dict)]
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"it is cut short or is not JSON ({error}). Download it again.") from None
    if not any(records):
        raise Unreadable("it holds no candles or ticks. Check the request that it answers.")
    table = io.StringIO()
    if named:
        writer = csv.DictWriter(table, list(dict.fromkeys(key for row in named for key in row)))
        writer.writeheader()
        writer.writerows(named)
    else:
        csv.writer(table).writerows(records)
    return io.BytesIO(table.getvalue().encode())


def _is_symbol(key: str, file: File, has_given_symbol: bool) -> bool:
    """A lone key may be a label or a broker's code. Kite's quote has "NSE:INFY" beside a token."""
    symbol = share(key)  # INFY.BSE is not the INFY of the file's name: its volume is another's
    is_news = not has_given_symbol and symbol != ticker_in_name(file.plain_path)
    return ":" in key or (is_news and could_be_symbol(symbol.partition(".")[0]))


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
            yield from ((symbol, _with("date", day, row)) for symbol, row in rows)
    elif isinstance(node, dict):
        yield from _in_object(node, key)


def _in_object(node: dict[str, Any], key: str) -> Iterator[tuple[str, Any]]:
    nested: dict[str, Any] = {n: v for n, v in node.items() if isinstance(v, list | dict)}
    lists = {name: value for name, value in nested.items() if _is_flat(value, list)}
    # pandas keys each column's cells by their rows' numbers or times.
    keyed = {n: v for n, v in nested.items() if _is_flat(v, dict) and ("0" in v or _is_dated(v))}
    has_rows = any(v and isinstance(v, list) for n, v in nested.items() if n not in lists)
    if keyed:
        for at in dict.fromkeys(at for cells in keyed.values() for at in cells):
            row = {name: cells.get(at) for name, cells in keyed.items()}
            yield key, _with("date", at, row) if DATE.match(at) else node | row
    elif len(lists) > 1 and (_is_priced(lists) or not has_rows):
        yield from _beside(lists, [(key, node)] * len(next(iter(lists.values()))))
    elif nested and not _is_priced(node):
        # Beside a table, a list may hold its headings or its times, as in pandas' "split".
        header = next((v for v in lists.values() if is_header(list(map(str, v[:100])))), None)
        times = {n: v for n, v in lists.items() if n == "index" or is_clearly(n, "moment")}
        rest = {n: v for n, v in nested.items() if n not in lists} or nested
        # And an object with no price only describes it.
        tables = {n: v for n, v in rest.items() if not _is_flat(v, dict) or _is_priced(v)}
        about = [v for n, v in rest.items() if isinstance(v, dict) and (times or n not in tables)]
        own = (v for each in (node, *about) for n, v in each.items() if is_clearly(n, "symbol"))
        key = next((str(v) for v in own if isinstance(v, str | int)), key)
        found = [
            list(_records(value, name if ":" in name or could_be_symbol(name) else key))
            for name, value in (tables or rest).items()
        ]
        priced = [rows for rows in found if any(_is_priced(row) for _, row in rows)]
        rows = [
            (symbol, dict(zip(header, row, strict=False)) if header and type(row) is list else row)
            for symbol, row in chain.from_iterable(priced or found)
        ]
        yield from _beside(times, rows)
    else:
        yield key, node


def _beside(columns: dict[str, Any], rows: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    if any(len(cells) != len(rows) for cells in columns.values()):
        raise Unreadable("its columns differ in length. Download it again, or use CSV.")
    for (symbol, row), *cells in zip(rows, *columns.values(), strict=True):
        own = dict(zip(columns, cells, strict=True))
        yield symbol, own | row | own if isinstance(row, dict) else [*cells, *row]


def _with(heading: str, cell: str, row: Any) -> Any:
    """Put a cell before a row's own, or its heading before a list of headings."""
    if isinstance(row, dict):
        return {heading: cell} | row
    return [heading if isinstance(row[-1], str) and is_header([*map(str, row)]) else cell, *row]


def _is_flat(node: Any, kind: type) -> bool:
    """Say whether this is a list or an object of plain values."""
    values = node.values() if isinstance(node, dict) else node[:1] if isinstance(node, list) else []
    is_plain = not any(isinstance(value, list | dict) for value in values)
    return isinstance(node, kind) and bool(values) and is_plain


def _is_dated(node: Any) -> bool:
    return isinstance(node, dict) and bool(node) and all(map(DATE.match, node))


def _is_priced(node: Any) -> bool:
    """Say whether this is an object with a price of its own."""
    return isinstance(node, dict) and any(is_clearly(name, "close", "price") for name in node)


def _flatten(node: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Name nested values by their path, so the best bid is "depth.buy.1.price"."""
    if isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node, 1):
            yield from _flatten(value, f"{path}.{key}" if path else str(key))
    else:
        yield path, node
