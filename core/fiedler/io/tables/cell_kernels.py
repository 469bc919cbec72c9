"""Tokenize delimited text into cells, each a span (start, length) of its UTF-8 bytes.

``byte_classes`` is a lookup table of 256 bit masks. The text always ends with a line feed, which is the sentinel that
stops every scan. The span of a quoted cell excludes its enclosing quotes.
"""

from typing import NamedTuple

from numba import int64, uint64

from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit

# The bits of a byte class. If runs of whitespace separate the cells, a whitespace byte has the SEPARATOR bit too.
WHITESPACE = 1
SEPARATOR = 2
LINE_END = 4
COMMENT_MARKER = 8

_QUOTE = ord('"')
_OPENING_BRACE = ord("{")
_MINUS = ord("-")
_ZERO = ord("0")
_SPACE = ord(" ")
_CR = ord("\r")
_LF = ord("\n")

# Every integer with this many digits fits in an int64.
_MAX_INTEGER_DIGITS = 18
# networkx writes an edge's attributes as a dict, which may contain spaces, in the third column.
_ATTRIBUTE_DICT_COLUMN = 2
# Fibonacci hashing: 2^32 divided by the square of the golden ratio.
_HASH_MULTIPLIER = 0x61C88647


class Dialect(NamedTuple):
    """The tokenizer's settings."""

    byte_classes: Array
    allows_bare_comments: bool
    """Whether ``#word`` starts a comment, and not only ``# word``."""
    keep_blank_rows: bool


@jit
def _skip_class(data: Array, offset: int, byte_classes: Array, mask: int) -> int:
    """Return the first offset from ``offset`` on whose byte has no class in ``mask``."""
    while byte_classes[data[uint64(offset)]] & mask:
        offset += 1
    return offset


@jit
def _find_class(data: Array, offset: int, byte_classes: Array, mask: int) -> int:
    """Return the first offset from ``offset`` on whose byte has a class in ``mask``."""
    while not byte_classes[data[uint64(offset)]] & mask:
        offset += 1
    return offset


@jit
def _skip_line_end(data: Array, offset: int) -> int:
    """Return the offset after the line end at ``offset``. CR LF is one line end, and so is CR CR LF."""
    last_offset = offset
    while data[last_offset] == _CR and last_offset < offset + 2:
        last_offset += 1
    if data[last_offset] == _LF:
        return last_offset + 1
    return offset + 1


@jit
def _is_comment_start(data: Array, offset: int, byte_classes: Array, allows_bare_comments: bool) -> bool:
    """Return whether the byte at ``offset`` is a comment marker that starts a comment.

    Unless ``allows_bare_comments``, whitespace, a line end or another marker must follow it.
    """
    if not byte_classes[data[offset]] & COMMENT_MARKER:
        return False
    return bool(allows_bare_comments or byte_classes[data[offset + 1]] & (WHITESPACE | LINE_END | COMMENT_MARKER))


@jit
def _find_closing_quote(data: Array, offset: int) -> int:
    """Return the offset of the quote that closes the one at ``offset``, or of the last byte if there is none."""
    offset += 1
    while offset < len(data) - 1 and (data[offset] != _QUOTE or data[offset + 1] == _QUOTE):
        offset += 1 + (data[offset] == _QUOTE)  # Branch-free: a doubled quote is an escape of two bytes.
    return offset


@jit
def _scan_cell(data: Array, offset: int, byte_classes: Array, may_be_dict: bool) -> tuple[int, int, int]:
    """Return the start and stop of the cell at ``offset``, and the offset of its separator or line end.

    The last of the three is -1 if a quote is never closed. If ``may_be_dict`` and whitespace is the separator, an
    unquoted cell that starts with ``{`` extends to the line end.
    """
    is_whitespace_separated = byte_classes[_SPACE] & SEPARATOR
    if data[offset] == _QUOTE:
        closing_quote = _find_closing_quote(data, offset)
        if closing_quote == len(data) - 1:
            return offset, offset, -1
        terminator = closing_quote + 1
        if not is_whitespace_separated:
            terminator = _skip_class(data, terminator, byte_classes, WHITESPACE)
        if byte_classes[data[terminator]] & (SEPARATOR | LINE_END):
            return offset + 1, closing_quote, terminator
        if closing_quote > _find_class(data, offset, byte_classes, LINE_END):
            return offset, offset, -1
    extends_to_line_end = is_whitespace_separated and may_be_dict and data[offset] == _OPENING_BRACE
    terminator_mask = LINE_END if extends_to_line_end else SEPARATOR | LINE_END
    terminator = _find_class(data, offset, byte_classes, terminator_mask)
    stop = terminator
    while stop > offset and byte_classes[data[stop - 1]] & WHITESPACE:
        stop -= 1
    return offset, stop, terminator


@jit(borrows=True)
def find_rows(
    data: Array, offset: int, limit: int, dialect: Dialect, row_starts: Array, widths: Array
) -> tuple[int, int, int]:
    """Fill ``row_starts`` and ``widths`` (cell counts) for the rows that start from ``offset`` and before ``limit``.

    Return the offset of the next row, the row count and the comment count. If the quote at offset ``q`` is never
    closed, the first of the three is ``-1 - q``.
    """
    byte_classes = dialect.byte_classes
    row_count = 0
    comment_count = 0
    while offset < limit:
        offset = _skip_class(data, offset, byte_classes, WHITESPACE)
        row_starts[row_count] = offset
        is_comment = _is_comment_start(data, offset, byte_classes, dialect.allows_bare_comments)
        width = 0
        has_content = False
        is_row_end = is_comment or byte_classes[data[offset]] & LINE_END != 0
        while not is_row_end:
            start, stop, offset = _scan_cell(data, offset, byte_classes, width == _ATTRIBUTE_DICT_COLUMN)
            if offset < 0:
                return -1 - start, row_count, comment_count
            width += 1
            has_content |= stop > start
            is_row_end = byte_classes[data[offset]] & LINE_END != 0
            if not is_row_end:
                offset = _skip_class(data, offset + 1, byte_classes, WHITESPACE)
                if byte_classes[_SPACE] & SEPARATOR:
                    is_line_end = byte_classes[data[offset]] & LINE_END != 0
                    is_row_end = is_line_end or _is_comment_start(data, offset, byte_classes, False)
        offset = _skip_line_end(data, _find_class(data, offset, byte_classes, LINE_END))
        widths[row_count] = width
        if has_content or (dialect.keep_blank_rows and not is_comment):
            row_count += 1
        if is_comment:
            comment_count += 1
    return offset, row_count, comment_count


@jit(borrows=True)
def find_cells(
    data: Array, byte_classes: Array, row_starts: Array, widths: Array, first_column: int, starts: Array, lengths: Array
) -> None:
    """Fill ``starts`` and ``lengths`` with the spans of columns ``first_column:widths[row]`` of each row."""
    cell = 0
    for row in range(len(row_starts)):
        offset = row_starts[row] - 1
        for column in range(widths[row]):
            offset = _skip_class(data, offset + 1, byte_classes, WHITESPACE)
            start, stop, offset = _scan_cell(data, offset, byte_classes, column == _ATTRIBUTE_DICT_COLUMN)
            if column >= first_column:
                starts[uint64(cell)] = start
                lengths[uint64(cell)] = stop - start
                cell += 1


@jit(borrows=True)
def parse_integers(data: Array, starts: Array, lengths: Array, out: Array) -> bool:
    """Parse the cells into ``out``. Return False unless each is a canonical integer of up to 18 digits that fits."""
    for cell in range(len(starts)):
        is_negative = data[starts[cell]] == _MINUS
        first_digit = starts[cell] + is_negative  # Branch-free: skips the sign.
        stop = starts[cell] + lengths[cell]
        if not 0 < stop - first_digit <= _MAX_INTEGER_DIGITS:
            return False
        if data[first_digit] == _ZERO and lengths[cell] > 1:  # 007 and -0 would not print back unchanged.
            return False
        value = 0
        for offset in range(first_digit, stop):
            digit = int64(data[uint64(offset)]) - _ZERO
            if not 0 <= digit <= 9:
                return False
            value = 10 * value + digit
        out[cell] = -value if is_negative else value
        if abs(out[cell]) != value:
            return False
    return True


@jit(borrows=True)
def gather_text(data: Array, starts: Array, lengths: Array, text: Array, offsets: Array) -> None:
    """Concatenate the cells into ``text``, unescaping doubled quotes, and write each cell's end to ``offsets[1:]``."""
    size = 0
    for cell in range(len(starts)):
        offset = starts[cell]
        stop = offset + lengths[cell]
        is_quoted = offset > 0 and data[offset - 1] == _QUOTE
        while offset < stop:
            byte = data[uint64(offset)]
            text[uint64(size)] = byte
            size += 1
            offset += 1 + (is_quoted and byte == _QUOTE)  # Branch-free: skips the second quote of a pair.
        offsets[cell + 1] = size


@jit(borrows=True)
def hash_cells(data: Array, starts: Array, lengths: Array, out: Array) -> None:
    """Write a one-byte hash of each cell to ``out``. Quotes are ignored, since equal texts may escape them or not."""
    for cell in range(len(starts)):
        hash_value = 0
        for offset in range(starts[cell], starts[cell] + lengths[cell]):
            byte = data[uint64(offset)]
            if byte != _QUOTE:
                hash_value = (31 * hash_value + byte) & 0xFFFFFFFF
        out[cell] = hash_value * _HASH_MULTIPLIER >> 24
