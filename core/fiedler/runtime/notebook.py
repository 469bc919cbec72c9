"""HTML previews of tables, for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

from fiedler.runtime.arrays import Array

_MAX_PREVIEW_ROWS = 8
_MAX_PREVIEW_COLUMNS = 8
_MAX_CELL_LENGTH = 60
_ELLIPSIS = "..."


def format_preview_cell(value: object) -> str:
    """Format ``value`` for a table cell: a float with four significant digits, None as empty, long text truncated."""
    if value is None:
        return ""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    if len(text) <= _MAX_CELL_LENGTH:
        return text
    return text[: _MAX_CELL_LENGTH - len(_ELLIPSIS)] + _ELLIPSIS


def make_preview_rows(columns: Iterable[tuple[str, Array]]) -> list[tuple[str, ...]]:
    """Return a header row and the first rows of the first ``columns``, as text."""
    formatted_columns = [
        [name, *map(format_preview_cell, column[:_MAX_PREVIEW_ROWS].tolist())]
        for name, column in list(columns)[:_MAX_PREVIEW_COLUMNS]
    ]
    return list(zip(*formatted_columns, strict=True))


def render_html_table(heading: str, rows: Sequence[Sequence[str]], footnotes: Sequence[str] = ()) -> str:
    """Render ``rows``, of which the first is the header, as an HTML table between ``heading`` and ``footnotes``."""
    body = "".join(_render_row(row, "th" if index == 0 else "td") for index, row in enumerate(rows))
    footer = "".join(f"<div><small>{escape(line)}</small></div>" for line in footnotes)
    # The classes stop MathJax from typesetting an id such as $x$.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(heading)}</b><table>{body}</table>{footer}</div>'


def _render_row(row: Sequence[str], tag: str) -> str:
    cells = "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row)
    return f"<tr>{cells}</tr>"
