"""Arrow columns as NumPy arrays, and numbers as people write them.

Arrow's own `to_numpy`, `array` and `scalar` import pandas where it is installed, which takes
longer than reading a month of bars. Nothing in this package calls them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...core.market.bars import Floats
from .files import Unreadable
from .rows import Names

Cells = dict[int, pa.Array]
# A column's first cells that are not empty, as text, whether or not the column is loaded.
FirstCells = Callable[[int], list[str]]
SAMPLE_ROWS = 30

_DECORATION = r"(?i)^'|^(rs\.?|inr)|[\s\x{a0}\x{202f}₹$']"
_NOTHING = r"(?i)^(|-+|–|—|na|n/a|nil|null|none|<na>|#.*)$"  # noqa: RUF001
_NUMBER = r"(?i)^[-+]?(nan|inf|infinity|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)$"
_GROUPED = r"^[-+]?\d{1,3}(G\d{2,3})*G\d{3}($|[^\dG][^G]*$)"
_MULTIPLES = {"K": "e3", "M": "e6", "B": "e9"}


def view(array: pa.Array, dtype: type[np.generic], missing: float = 0) -> NDArray[Any]:
    """Return a primitive array's values, with no copy unless some are null."""
    offset = array.offset * np.dtype(dtype).itemsize
    values = np.frombuffer(array.buffers()[1] or b"", dtype, len(array), offset)
    if array.null_count:
        values = values.copy()
        values[view(array.is_null().cast(pa.uint8()), np.bool_)] = missing
    return values


def as_arrow(values: NDArray[Any]) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def as_words(words: Sequence[str], positions: Names) -> pa.Array:
    """The reverse of `distinct`."""
    encoded = [word.encode() for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    text = pa.StringArray.from_buffers(len(words), *map(pa.py_buffer, (offsets, b"".join(encoded))))
    return pa.DictionaryArray.from_arrays(as_arrow(positions), text)


def is_text(array: pa.Array) -> bool:
    return array.type in (pa.string(), pa.large_string(), pa.string_view())


def distinct(array: pa.Array) -> tuple[list[str], Names]:
    """Return a column's different values as trimmed text, and each row's position among them."""
    if not pa.types.is_dictionary(array.type):
        array = array.cast(pa.string()).dictionary_encode()
    words = [(word or "").strip() for word in array.dictionary.cast(pa.string()).to_pylist()]
    positions = view(array.indices.cast(pa.int32()), np.int32, missing=len(words))
    return [*words, ""] if array.null_count else words, positions


def numbers(array: pa.Array, column: str, decimal_comma: bool = False) -> Floats:
    """Read a column of numbers. Empty cells and the usual words for "none" become NaN."""
    if array.type == pa.float64():
        return view(array, np.float64, np.nan)
    if not pa.types.is_integer(array.type):
        # Through text, a float32 or a decimal becomes the price that was meant.
        array = _plain_numbers(array.cast(pa.string()), column, decimal_comma)
    return view(array.cast(pa.float64(), safe=False), np.float64, np.nan)


def _plain_numbers(written: pa.Array, column: str, decimal_comma: bool) -> pa.Array:
    group = "." if decimal_comma else ","
    text = pc.replace_substring_regex(written, _DECORATION, "")
    misgrouped = pc.and_not(
        pc.match_substring(text, group),
        pc.match_substring_regex(text, _GROUPED.replace("G", f"\\{group}")),
    )
    text = pc.replace_substring(text, group, "")
    for old, new in {",": ".", "\N{MINUS SIGN}": "-", **_MULTIPLES}.items():
        text = pc.replace_substring(text, old, new)
    text = pc.replace_substring_regex(text, _NOTHING, "nan")
    wrong = written.filter(pc.or_(misgrouped, pc.invert(pc.match_substring_regex(text, _NUMBER))))
    if len(wrong):
        raise Unreadable(
            f"{wrong[0].as_py()[:40]!r} in column {column.strip()!r} is not a number. "
            "Correct that cell, or empty it to have the row set aside. If the column is the wrong "
            "one, name another with --column."
        )
    return text
