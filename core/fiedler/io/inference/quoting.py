"""Infer how a quote is escaped inside a quoted cell: doubled as in RFC 4180, or with a backslash as Spark writes it."""

import re
from typing import Literal, TypeAlias

Escape: TypeAlias = Literal["quote", "backslash"]


def normalize_escapes(data: bytes, separator: str, escape: Escape | None) -> bytes:
    """Return ``data`` with the backslash escapes in its quoted cells converted to doubled quotes.

    ``data`` is unchanged if ``escape`` is "quote". If ``escape`` is None, it is converted only if backslash escapes
    close every quoted cell at a ``separator`` or a line end, and doubled quotes don't.
    """
    if escape == "quote" or b"\\" not in data:
        return data
    boundary = rb"[%s\r\n]" % re.escape(separator.encode())
    cell_start = rb"(?<![^%s\r\n])" % re.escape(separator.encode())
    cell_end = rb"(?= *+(?:%s|\Z))" % boundary
    doubled_cell = rb'"(?:[^"]++|"")*+"' + cell_end
    backslashed_cell = rb'"(?:[^"\\]++|\\.)*+"' + cell_end
    if escape is None:
        # The evidence for backslashes is that only they close every quoted cell at a separator.
        uses_backslashes = (
            b'\\"' in data
            and not _closes_every_cell(data, cell_start, doubled_cell)
            and _closes_every_cell(data, cell_start, backslashed_cell)
        )
        if not uses_backslashes:
            return data
    return re.sub(cell_start + backslashed_cell, _convert_backslash_escapes, data, flags=re.DOTALL)


def _closes_every_cell(data: bytes, cell_start: bytes, quoted_cell: bytes) -> bool:
    """Return whether every quote in ``data`` is within a match of the regex ``cell_start + quoted_cell``."""
    pattern = re.compile(rb'%s%s|(?P<stray>")' % (cell_start, quoted_cell), re.DOTALL)
    return not any(match["stray"] for match in pattern.finditer(data))


def _convert_backslash_escapes(cell: re.Match[bytes]) -> bytes:
    """Return the matched quoted ``cell`` with each escaped quote doubled, and each escaped backslash unescaped."""
    replacements = {b'\\"': b'""', b"\\\\": b"\\"}
    content = re.sub(rb'\\["\\]', lambda match: replacements[match[0]], cell[0][1:-1])
    return b'"' + content + b'"'
