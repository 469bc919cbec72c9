"""Plan a distributed read from the file listing and the first rows of an edge table, before any worker reads it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fiedler.contract.format import COMMON_OPTIONS, ReadOptions
from fiedler.distributed.graph import EdgeListOptions, get_max_task_entries
from fiedler.graph.origin import Origin
from fiedler.graph.repeats import check_repeats_option
from fiedler.io.datasets.discovery import Dataset, Fragment, discover_dataset
from fiedler.io.datasets.parquet import ParquetSplitReader
from fiedler.io.datasets.text import TextSplitReader, read_head, resolve_header
from fiedler.io.formats.edge_list import TEXT_OPTIONS
from fiedler.io.formats.parquet import read_graph_metadata
from fiedler.io.formats.shards import format_shard_file_name, is_shard_set, load_manifest
from fiedler.io.inference.endpoints import infer_endpoints
from fiedler.io.inference.weight import infer_weight_column
from fiedler.io.read_request import list_set_options, make_origin
from fiedler.io.reading import TEXT_TABLE_FORMATS, Converters, detect_format
from fiedler.io.tables.edges import IS_DIRECTED_BY_TYPE, find_direction_column, is_plain_edge_table
from fiedler.io.tables.graph import table_to_graph
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError
from fiedler.runtime.settings import Limits, override_settings

SplitReader: TypeAlias = ParquetSplitReader | TextSplitReader


class FileSplit(NamedTuple):
    """A range of the rows of a Parquet file, or of the bytes of a text file."""

    fragment: Fragment
    start: int
    stop: int


@dataclass(frozen=True)
class SplitReadSpec:
    """Everything that a worker needs to read a `FileSplit`."""

    reader: SplitReader
    columns: list[int]
    """The indices of the source and target columns, then of any weight column, then of any direction column."""
    is_weighted: bool
    direction: str | None
    """The value that every row must have in the direction column, if there is one."""
    adds_reverse_arcs: bool
    """Whether each row stands for two arcs."""
    decimal: str | None
    """The weights' decimal mark, from the options or inferred from the first rows."""


@dataclass(frozen=True)
class ReadPlan:
    """The tasks of a distributed read, and the metadata of its graph."""

    spec: SplitReadSpec
    chunks: list[list[FileSplit]]
    """The splits of each task."""
    row_count: float
    """Exact for Parquet, and an estimate for text."""
    edge_list_options: EdgeListOptions
    options: ReadOptions
    head: Table
    """The first rows."""
    used_columns: list[int]
    """The indices in ``head`` of ``spec.columns``."""
    isolated_ids: Array
    node_count: int | None
    """Known only for a set of shards, whose ids are node indices already."""
    origin: Origin


def plan_read(catalog: Converters, path: Path, options: ReadOptions) -> ReadPlan:
    """Return the plan for reading the file or directory ``path``, inferred from its first rows and ``options``.

    ``catalog`` identifies the file format. Raise `UnsupportedError` if the input can't be read in splits, and
    `ParameterError` for an option that doesn't apply.
    """
    manifest = None
    if path.is_dir() and is_shard_set(path):
        options.require_only(["weight", "directed"], "a set of shards")
        manifest = load_manifest(path)
        fragments = [Fragment(path / format_shard_file_name(shard)) for shard in range(manifest.n_shards)]
        is_text = False
    else:
        fragments, is_text = _discover_input(catalog, path, options)
    text_options = TEXT_OPTIONS if is_text else ()
    options.require_only([*COMMON_OPTIONS, "source", "target", *text_options], "a graph in parts")

    reader: SplitReader
    isolated_ids = np.zeros(0, np.int64)
    if is_text:
        reader, head, declared_directed = TextSplitReader.from_fragments(fragments, resolve_header(fragments, options))
    else:
        frame, head = ParquetSplitReader().read_head(fragments, are_shards=manifest is not None)
        if manifest:
            declared_directed = manifest.directed
        else:
            declared_directed, isolated_ids = read_graph_metadata(head.name, frame.schema)
    with override_settings(limits=Limits()):  # This raises the same errors as a read in memory would.
        head_graph = table_to_graph(replace(head, notes=[]), options, declared_directed)
    if not is_plain_edge_table(head):
        raise UnsupportedError(
            f"{head.name} has arrows, dicts, row names or typed ids, so it can't be read as a distributed graph"
        )

    endpoints = infer_endpoints(head, options, is_declared=declared_directed is not None)
    weight_column = infer_weight_column(head, options, endpoints)
    is_weighted = weight_column is not None
    _check_repeats_support(options, is_weighted=is_weighted)
    direction_column = find_direction_column(head) if declared_directed is None else None
    direction = None
    if direction_column is not None:
        direction = head.columns[direction_column].get_value(0).lower()
        declared_directed = IS_DIRECTED_BY_TYPE[direction]
    used_columns = [column for column in (*endpoints, weight_column, direction_column) if column is not None]
    split_columns = used_columns
    if not is_text:
        reader = ParquetSplitReader(_list_field_names(frame, head, used_columns))
        split_columns = list(range(len(used_columns)))

    directed = bool(declared_directed if options.directed is None else options.directed)
    adds_reverse_arcs = directed and declared_directed is False
    decimal: str | None = options.decimal
    if decimal is None and weight_column is not None:
        decimal = head.parse_numbers(weight_column).decimal
    spec = SplitReadSpec(reader, split_columns, is_weighted, direction, adds_reverse_arcs, decimal)
    chunks, row_count = _plan_chunks(reader, fragments)

    repeats = options.repeats or "merge"
    could_mirror = not directed and not declared_directed and repeats == "merge"
    checks_partial_mirror = could_mirror and options.repeats is None and is_weighted
    build_rules = EdgeListOptions(
        directed, is_weighted, repeats, could_mirror, row_count if checks_partial_mirror else None
    )
    node_count = manifest.n_nodes if manifest else None
    origin = make_origin(list_set_options(options), None if manifest else head_graph.origin.mapping)
    return ReadPlan(spec, chunks, row_count, build_rules, options, head, used_columns, isolated_ids, node_count, origin)


def _discover_input(catalog: Converters, path: Path, options: ReadOptions) -> Dataset:
    """Return the dataset in the directory ``path``, or the file ``path`` as a dataset of one fragment.

    Raise `UnsupportedError` for a file that is neither Parquet nor a text table.
    """
    if path.is_dir():
        return discover_dataset(path, allows_gaps=bool(options.gaps))
    format_name = detect_format(catalog, read_head(path, options.encoding)).name
    is_text = format_name in TEXT_TABLE_FORMATS
    if not is_text and format_name != "parquet":
        raise UnsupportedError(
            f"{path} is {format_name}, and only Parquet or a text table can be read as a distributed graph"
        )
    return Dataset([Fragment(path)], is_text)


def _check_repeats_support(options: ReadOptions, *, is_weighted: bool) -> None:
    """Raise if ``options.repeats`` is invalid for ``is_weighted``, or is ``"mean"``, which needs all rows at once."""
    check_repeats_option(options.repeats, weighted=is_weighted)
    if options.repeats == "mean":
        raise UnsupportedError('repeats="mean" needs the complete graph in one process; use "sum", "max" or "min"')


def _list_field_names(frame: Any, head: Table, columns: list[int]) -> list[str]:
    """Return the field name in the Arrow table ``frame`` for each index in ``columns``.

    The indices refer to ``head``, whose names have surrounding whitespace stripped. A name without a match falls back
    to the field at the same index.
    """
    field_by_name = {name.strip(): name for name in frame.column_names} if head.has_header else {}
    return [field_by_name.get(head.names[column], frame.column_names[column]) for column in columns]


def _plan_chunks(reader: SplitReader, fragments: list[Fragment]) -> tuple[list[list[FileSplit]], float]:
    """Split large ``fragments`` and group small ones into chunks of similar size. Also return the total row count."""
    max_row_count = get_max_task_entries() // 2
    chunks: list[list[FileSplit]] = [[]]
    chunk_row_count = 0.0
    total_row_count = 0.0
    for fragment in fragments:
        for start, stop, row_count in reader.plan_splits(fragment.path, max_row_count):
            if chunk_row_count and chunk_row_count + row_count > max_row_count:
                chunks.append([])
                chunk_row_count = 0.0
            chunks[-1].append(FileSplit(fragment, start, stop))
            chunk_row_count += row_count
            total_row_count += row_count
    return chunks, total_row_count
