"""Small made-up price files, and what the reader makes of them."""

import re
import shlex
import zipfile
from datetime import datetime, timedelta
from xml.sax.saxutils import escape

import numpy as np
import pytest

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.core.times import IST, local
from costwall.replay.reading.history import read_batches
from costwall.replay.reading.options import ReadOptions
from costwall.replay.source import read_days

HEADER = ("symbol", "ts", "open", "high", "low", "close", "volume")
RULES = Rules()


def bars(symbols=("INFY",), day="2024-01-15", first="09:15", count=30, seconds=60):
    """Return rows in `HEADER`'s order, each with its own values."""
    opens = datetime.fromisoformat(f"{day} {first}").replace(tzinfo=IST)
    return [
        (symbol, opens + timedelta(seconds=seconds * n), p, p + 2, p - 1.5, p + 0.25, 123_456 + n)
        for n in range(count)
        for place, symbol in enumerate(symbols)
        for p in [1200.5 + 500 * place + n]
    ]


def daily_bars(symbols=("INFY",), count=8, first="00:00"):
    """Return one row a name on each weekday from Monday, 2024-07-01."""
    dates = np.busday_offset("2024-07-01", np.arange(count))
    return [
        (symbol, at, *(price + n for price in prices), volume + 900 * (n % 3))
        for n, day in enumerate(dates)
        for symbol, at, *prices, volume in bars(symbols, day, first, count=1)
    ]


DAILY = daily_bars()
MINUTES = [(*row[:6], 500 + 300 * (n % 4)) for n, row in enumerate(bars())]


def unnamed(rows):
    return [row[1:] for row in rows]


def write_csv(path, rows, header=HEADER, separator=","):
    lines = [separator.join(map(str, row)) for row in ([header] if header else []) + list(rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def days(*paths, first=None, last=None, **options):
    return list(read_days(paths, RULES, ReadOptions(**options), first=first, last=last))


def long_rows(*paths, **options):
    """Return what the files hold, sorted, in `HEADER`'s order, and the lengths of the bars."""
    batches = [batch.rows for batch in read_batches(paths, RULES, ReadOptions(**options))]
    rows = [
        (batch.symbols[name], local(start), *values)
        for batch in batches
        for name, start, *values in zip(
            batch.names.tolist(),
            batch.times.tolist(),
            *(batch.columns[column].tolist() for column in HEADER[2:]),
            strict=True,
        )
    ]
    return sorted(rows), {batch.seconds for batch in batches}


def refusal(path, match, **options):
    with pytest.raises(InputError, match=match) as caught:
        long_rows(path, **options)
    return str(caught.value)


def offered(message):
    """Return the choices that a refusal offers, as a shell would pass them on."""
    flags = re.findall(r"--column ('[^']+'|[\w=]+)", message)
    return tuple(tuple(shlex.split(flag)[0].split("=")) for flag in flags)


def assert_same_days(these, those):
    assert [(d.day, d.start, d.seconds, d.symbols, d.set_aside) for d in these] == [
        (d.day, d.start, d.seconds, d.symbols, d.set_aside) for d in those
    ]
    for one, other in zip(these, those, strict=True):
        np.testing.assert_equal(one.columns, other.columns)


def write_workbook(path, **sheets):
    """Write a bare .xlsx. Times become day numbers in a date style."""
    office = "http://schemas.openxmlformats.org"
    main, links = f"{office}/spreadsheetml/2006/main", f"{office}/officeDocument/2006/relationships"

    def cell(value):
        if isinstance(value, datetime):
            days = (value.replace(tzinfo=None) - datetime(1899, 12, 30)) / timedelta(days=1)
            return f'<c s="1"><v>{days:.7f}</v></c>'
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    def relations(*pairs):
        each = (
            f'<Relationship Id="r{n}" Type="{links}/{kind}" Target="{target}"/>'
            for n, (kind, target) in enumerate(pairs)
        )
        package = f"{office}/package/2006/relationships"
        return f'<Relationships xmlns="{package}">{"".join(each)}</Relationships>'

    names = (f'<sheet name="{s}" sheetId="{n + 1}" r:id="r{n}"/>' for n, s in enumerate(sheets))
    parts = {
        "_rels/.rels": relations(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook xmlns="{main}" xmlns:r="{links}"><sheets>{"".join(names)}'
        "</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relations(*(("worksheet", f"{s}.xml") for s in sheets)),
        "xl/styles.xml": f'<styleSheet xmlns="{main}"><cellXfs><xf numFmtId="0"/>'
        '<xf numFmtId="22"/></cellXfs></styleSheet>',
    }
    for name, rows in sheets.items():
        table = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        parts[f"xl/{name}.xml"] = (
            f'<worksheet xmlns="{main}"><sheetData>{table}</sheetData></worksheet>'
        )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path
