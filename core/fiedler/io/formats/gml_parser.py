"""Parse GML text into columns of node and edge records.

A tokenizer reads one key and value at a time, with a stack of the open lists. After each node or edge, a single regular
expression consumes any run of records that have the same keys, which is much faster.
"""

import html
import re
import sys
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

from fiedler.contract.format import Source, get_line_number
from fiedler.graph.node_attributes import records_to_columns
from fiedler.io.formats.document import (
    make_misplaced_edges_error,
    make_nesting_error,
)
from fiedler.io.tables.id_text import parse_ids
from fiedler.runtime.settings import checkpoint, get_call_settings

_TOKEN_TEMPLATE = r'\s*+(?:([^\s\[\]"#]++)\s*+(?:(\[)|("[^"]*+")|({bare}))|(\])|#[^\r\n]*+|(\S))'
_STANDARD_TOKEN = re.compile(_TOKEN_TEMPLATE.format(bare=r'[^\s\[\]"]++'))
_GEPHI_TOKEN = re.compile(_TOKEN_TEMPLATE.format(bare=r"[^\r\n]*[^\s]"))
"""Gephi writes each pair on a separate line, and leaves ids unquoted even if they contain spaces."""
_GEPHI_CREATOR = re.compile(r'Creator "Gephi"[ \t]*[\r\n]')
_CREATOR_SEARCH_LENGTH = 200
_ENTITY = re.compile(r"&(#[0-9]{1,7}|#x[0-9a-fA-F]{1,6}|\w+);")
_SPACELESS_VALUE = r'(?:[^\s\[\]"#]++|"[^\s"]*+")'
_NETWORKX_LIST_START = '"_networkx_list_start"'

Record = dict[str, Any]
RawValue = str | list[str] | None
"""A value as it appears in the file. A repeated key has a list of them."""


class RecordBlock(NamedTuple):
    """Consecutive records, stored as columns of raw values."""

    columns: dict[str, list[Any]]
    row_count: int
    has_quotes: bool = True

    def decode_texts(self, key: str) -> list[Any]:
        """Return the column ``key`` as text, with None where a record lacks it."""
        values = self.columns.get(key) or [None] * self.row_count
        return list(map(_decode_text, values)) if self.has_quotes else values

    def decode_attributes(self, skipped_keys: Collection[str], text_keys: Collection[str]) -> dict[str, list[Any]]:
        """Return all columns except ``skipped_keys``. Unquoted numbers are parsed, except in ``text_keys``."""
        return {
            key: self.decode_texts(key) if key in text_keys else list(map(_decode_value, values))
            for key, values in self.columns.items()
            if key not in skipped_keys
        }


class RecordList:
    """The nodes or the edges of a graph. They are added singly, or in runs that have the keys of the first record."""

    def __init__(self, kind: str) -> None:
        self.pending_records: list[Record] = []
        self._kind = kind
        self._blocks: list[RecordBlock] = []
        self._run_keys: tuple[str, ...] = ()

    def read_run(self, text: str, offset: int) -> int:
        """Parse consecutive records at ``offset`` of ``text`` into a new block, and return the offset after them.

        They must have the keys of the first record, and values without whitespace. If fewer than 8 match, return
        ``offset`` and add nothing.
        """
        checkpoint()
        if not self._run_keys:
            self._run_keys = tuple(self.pending_records[-1])
        run = _compile_run_pattern(self._kind, self._run_keys).match(text, offset)
        if not run:
            return offset
        # The words of a record are its kind, "[", a key and a value for each pair, and "]".
        words = run[0].split()
        stride = 3 + 2 * len(self._run_keys)
        columns = {key: words[3 + 2 * index :: stride] for index, key in enumerate(self._run_keys)}
        self.collect_blocks().append(RecordBlock(columns, len(words) // stride, '"' in run[0]))
        return run.end()

    def collect_keys(self) -> set[str]:
        """Return the keys that occur in any record."""
        return {key for block in self.collect_blocks() for key in block.columns}

    def collect_blocks(self) -> list[RecordBlock]:
        """Move the pending records into a block, and return all blocks."""
        if self.pending_records:
            self._blocks.append(RecordBlock(records_to_columns(self.pending_records), len(self.pending_records)))
            self.pending_records = []
        return self._blocks


class ParsedGraph(NamedTuple):
    """The graph-level attributes of a ``graph`` list, and its records by kind: ``node`` and ``edge``."""

    attributes: Record
    records: dict[str, RecordList]


def parse_gml(source: Source) -> list[ParsedGraph]:
    """Return the graphs in ``source``. A nested list is flattened to dotted keys, such as ``graphics.x``.

    Raise `FileError` for a syntax error or for edges outside an ``edge`` list, and `LimitError` if the depth exceeds
    ``limits.nesting``.
    """
    text = source.text().rstrip()
    token_pattern = _GEPHI_TOKEN if _GEPHI_CREATOR.search(text[:_CREATOR_SEARCH_LENGTH]) else _STANDARD_TOKEN
    max_depth = get_call_settings().limits.nesting
    graphs: list[ParsedGraph] = []
    stack: list[tuple[Record, str]] = []
    top_level: Record = {}
    record = top_level
    open_record_list: RecordList | None = None
    prefix = ""
    offset = 0
    while True:
        token = token_pattern.match(text, offset)
        if not token:
            break
        key, opening, quoted, bare, closing, invalid_character = token.groups()
        offset = token.end()
        value = quoted or bare
        if value:
            key = prefix + key
            if key in record:
                previous_values = record[key] if isinstance(record[key], list) else [record[key]]
                record[key] = [*previous_values, value]
            else:
                record[key] = value
        elif opening:
            stack.append((record, prefix))
            is_in_graph = bool(graphs) and record is graphs[-1].attributes
            is_graph_child = is_in_graph and len(stack) == 2
            if len(stack) == 1 and key == "graph":
                record = {}
                graphs.append(ParsedGraph(record, {kind: RecordList(kind) for kind in ("node", "edge")}))
            elif is_graph_child and key in ("node", "edge"):
                record = {}
                open_record_list = graphs[-1].records[key]
                open_record_list.pending_records.append(record)
            elif len(stack) > max_depth:
                raise make_nesting_error(source)
            else:
                prefix += key + "."
        elif closing and stack:
            if len(stack) == 2 and open_record_list:
                offset = open_record_list.read_run(text, offset)
                open_record_list = None
            record, prefix = stack.pop()
        elif closing or invalid_character:
            excerpt = text[offset - 1 : offset + 39].splitlines()[0]
            raise source.error(f"expected a key and its value, not {excerpt!r}", get_line_number(text, offset - 1))
    if stack:
        raise source.error("the file ends inside a [ ... ] list; it may be truncated")
    for graph in graphs:
        _reject_misplaced_edges(source, graph, top_level)
    return graphs


def _reject_misplaced_edges(source: Source, graph: ParsedGraph, top_level: Record) -> None:
    """Raise for a list other than ``edge`` that has a target, or that is repeated in a ``graph`` without edges."""
    keys = (*top_level, *graph.attributes, *graph.records["node"].collect_keys())
    suspect_keys = [key for key in keys if key.lower().endswith(".target")]
    has_edges = any(block.row_count for block in graph.records["edge"].collect_blocks())
    if not suspect_keys and not has_edges:
        suspect_keys = [key for key, value in graph.attributes.items() if "." in key and isinstance(value, list)]
    if suspect_keys:
        list_name = suspect_keys[0].rpartition(".")[0]
        raise make_misplaced_edges_error(source, f"'{list_name} [ ... ]'", "'graph [ edge [ ... ] ]'")


@lru_cache(maxsize=16)
def _compile_run_pattern(kind: str, keys: tuple[str, ...]) -> re.Pattern[str]:
    """Return the pattern of 8 to 65,536 consecutive records of ``kind`` that have exactly ``keys``."""
    pairs = "".join(rf"{re.escape(key)}\s++{_SPACELESS_VALUE}\s++" for key in keys)
    return re.compile(rf"(?:\s++{kind}\s++\[\s++{pairs}\]){{8,65536}}+")


def _decode_text(raw: RawValue) -> Any:
    """Return a quoted ``raw`` without its quotes and with entities decoded, and an unquoted one or None unchanged.

    A list is decoded by element, without networkx's list marker.
    """
    if isinstance(raw, list):
        return [_decode_text(item) for item in raw if item != _NETWORKX_LIST_START]
    if raw is None or raw[0] != '"':
        return raw
    return _ENTITY.sub(_decode_entity, raw[1:-1]) if "&" in raw else raw[1:-1]


def _decode_entity(entity: re.Match[str]) -> str:
    """Return the character for ``entity``. Unlike HTML, GML neither drops nor remaps numeric references."""
    name = entity[1]
    if not name.startswith("#"):
        return html.unescape(entity[0])
    code_point = int(name[2:], 16) if name[1] == "x" else int(name[1:])
    return chr(code_point) if code_point <= sys.maxunicode else entity[0]


def _decode_value(raw: RawValue) -> Any:
    """Return ``raw`` as a number if it is an unquoted one, and otherwise as text. A list is decoded by element."""
    if isinstance(raw, list):
        return [_decode_value(item) for item in raw if item != _NETWORKX_LIST_START]
    if raw is None or raw[0] == '"':
        return _decode_text(raw)
    try:
        return parse_ids([raw])[0] if raw.lstrip("-").isdecimal() else float(raw)
    except ValueError:
        return raw
