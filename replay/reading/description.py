"""How a file was read, in words for the person who named it."""

from functools import lru_cache
from pathlib import PurePath

from ...core.times import SECONDS_PER_DAY
from .block import Block
from .convention import Convention
from .layout import Layout, listed, quoted
from .options import Reading, field_of
from .rows import TICKS
from .symbols import ticker_in_name


def describe(block: Block, convention: Convention) -> Reading:
    bars = f"{_kind(convention)}, {_zone(block)}. {_symbols(block)}."
    has_column = block.symbol_column is not None
    example = "" if block.layout.is_wide or has_column else block.file_symbol
    return Reading(str(block.file.path), example, bars, _columns(block.layout, convention))


def _kind(convention: Convention) -> str:
    if convention.seconds == TICKS:
        whose = "a running total of" if convention.tick_volume == "total" else "their own"
        return f"ticks with {whose} volume" if convention.volume else "ticks"
    if convention.seconds == SECONDS_PER_DAY:
        return "daily bars"
    end = "end" if convention.lag else "start"
    return f"{convention.seconds}-second bars stamped at their {end}"


def _zone(block: Block) -> str:
    if block.is_zoned:
        return "in the zone that the file gives"
    return f"in {block.options.timezone} time" if block.options.timezone else "in India's time"


def _symbols(block: Block) -> str:
    layout = block.layout
    if layout.is_wide:
        return "Symbols from the header"
    if block.symbol_column is not None:
        return f"Symbols from {layout.name(block.symbol_column)}"
    if block.options.symbol:
        return "Symbol from --symbol"
    name, symbol = block.file.plain_path.name, block.file_symbol
    is_own = symbol in name or ticker_in_name(PurePath(name)) == symbol
    return f"Symbol from the {'file' if is_own else 'folder'}'s name"


@lru_cache(maxsize=64)
def _columns(layout: Layout, convention: Convention) -> str:
    groups = [convention.sources(group) for group in layout.values.values()]
    read = {*layout.keys.values(), *(at for group in groups for at in group.values())}
    fields = {field_of(meaning): at for meaning, at in (layout.keys | groups[0]).items()}
    fields.pop("symbol", None)
    if "time" not in fields:
        fields["time"] = fields.pop("date")

    def name(at: int) -> str:
        if not layout.two_rows:
            return layout.name(at)
        return quoted(layout.header[at]) if at else "column 1"

    def spell(field: str, at: int) -> str:
        if layout.is_wide and not layout.two_rows and field == "close":
            return "close=each symbol's column"
        is_plain = layout.header[at].strip().lower() == field and name(at).startswith("'")
        return field if is_plain else f"{field}={name(at)}"

    named = [spell(*pair) for pair in sorted(fields.items(), key=lambda pair: pair[1])]
    if not convention.volume:
        named.append("no volume")
    unread = [
        at for at, h in enumerate(layout.header) if at not in read and (h or layout.headerless)
    ]
    ignored = f" Ignored: {listed(dict.fromkeys(map(name, unread)))}." if unread else ""
    return f"Columns: {', '.join(named)}.{ignored}"
