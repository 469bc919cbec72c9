"""Execute a read plan on a cluster.

Each task reads its file splits once, and numbers the edges of each split by that split's own ids. The id sets are
merged by a tree reduction and sorted. Each task then renumbers its edges by the global ids.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fiedler.distributed.cluster import Cluster
from fiedler.distributed.graph import DistributedGraph, build_distributed_graph
from fiedler.distributed.node_ids import IdSet, merge_id_sets
from fiedler.distributed.read_plan import FileSplit, ReadPlan, SplitReadSpec
from fiedler.graph.csr import MAX_INDEX, Edges
from fiedler.graph.edge_table.number_parsing import DECIMAL_OPTION_HINT
from fiedler.graph.nodes import Nodes
from fiedler.graph.validation import validate_edge_block
from fiedler.io.tables.edge_lists import append_reverse_edges, concatenate_edges
from fiedler.io.tables.edges import note_null_like_ids, require_no_ignored_amounts
from fiedler.io.tables.table import Table
from fiedler.runtime.errors import FileError, InputError, LimitError, format_os_error
from fiedler.runtime.limits import require_memory
from fiedler.runtime.notes import Note

# The estimated memory that one process needs for each node of a distributed graph.
_BYTES_PER_NODE = 100


@dataclass(frozen=True)
class _Chunk:
    """The file splits that one task reads."""

    splits: list[FileSplit]

    def read_tables(self, spec: SplitReadSpec) -> Iterator[Table]:
        """Yield the table of each split that has rows, read by ``spec``. Raise `FileError` for an unreadable file."""
        for split in self.splits:
            try:
                table = spec.reader.read_split(split.fragment, split.start, split.stop)
            except OSError as error:
                raise FileError(
                    f"{split.fragment.path}: {format_os_error(error)}; every worker needs it at this path"
                ) from None
            if table is not None:
                yield replace(table, decimal=spec.decimal)


@dataclass(frozen=True)
class _ParsedChunk:
    """The contents of a chunk. The endpoints in ``edges[i]`` are indices into ``id_sets[i]``."""

    id_sets: list[IdSet]
    edges: list[Edges]
    notes: list[Note]
    split_by_id_format: dict[tuple[bool, ...], str]
    """Maps whether the source and the target are written as ``7.0`` to the name of a split with that format."""
    split_by_currency: dict[str, str]
    """Maps each currency of the weights to the name of a split that has it."""

    def __sizeof__(self) -> int:
        edge_arrays = [array for edges in self.edges for array in edges if array is not None]
        return sum(id_set.values.nbytes for id_set in self.id_sets) + sum(array.nbytes for array in edge_arrays)


def load_distributed_graph(plan: ReadPlan, cluster: Cluster) -> DistributedGraph:
    """Read the files of ``plan`` on the workers of ``cluster``, and return their graph."""
    chunks = list(map(_Chunk, plan.chunks))
    spec = plan.spec
    if plan.node_count is not None:
        _check_node_count(plan.node_count)
        read_edges = partial(_read_shard_edges, spec)
        graph = build_distributed_graph(
            cluster, Nodes.range(plan.node_count), read_edges, chunks, plan.node_count, plan.edge_list_options
        )
        return replace(graph, origin=plan.origin)

    chunk_futures = [
        cluster.submit(partial(_parse_chunk, spec), chunk, worker_index=index) for index, chunk in enumerate(chunks)
    ]
    metadata_futures = [cluster.submit(_extract_metadata, future) for future in chunk_futures]
    ids_future = _submit_id_reduction(cluster, chunk_futures, plan)
    _check_node_count(cluster.gather_results([cluster.submit(_count_ids, ids_future)])[0])
    nodes = cluster.gather_results([ids_future])[0].to_nodes()
    notes = _merge_metadata(cluster.gather_results(metadata_futures), nodes)
    if plan.origin.mapping:
        notes += plan.origin.mapping.list_notes()
    notes += note_null_like_ids(nodes)
    graph = build_distributed_graph(
        cluster, nodes, partial(_renumber_edges, spec), chunk_futures, ids_future, plan.edge_list_options
    )
    if not plan.edge_list_options.weighted:
        require_no_ignored_amounts(plan.head, plan.used_columns, plan.options, graph.history)
    return replace(graph, history=(*graph.history, *notes), origin=plan.origin)


def _submit_id_reduction(cluster: Cluster, chunk_futures: list[Any], plan: ReadPlan) -> Any:
    """Return the future of the sorted union of the ids in ``chunk_futures`` and the isolated nodes of ``plan``."""
    futures = [cluster.submit(_merge_chunk_ids, future) for future in chunk_futures]
    futures.append(cluster.submit(IdSet.from_array, plan.isolated_ids))
    while len(futures) > 1:
        futures = [cluster.submit(merge_id_sets, futures[index : index + 2]) for index in range(0, len(futures), 2)]
    return cluster.submit(IdSet.to_sorted, futures[0])


def _check_node_count(node_count: int) -> None:
    """Raise `LimitError` if ``node_count`` exceeds `MAX_INDEX`, or if its per-node arrays exceed the memory limit."""
    if node_count > MAX_INDEX:
        raise LimitError(f"a graph of {node_count:,} nodes is too large: the limit is {MAX_INDEX:,}")
    description = f"even when distributed, a graph of {node_count:,} nodes"
    require_memory(_BYTES_PER_NODE * node_count, description, "use a larger machine")


def _parse_chunk(spec: SplitReadSpec, chunk: _Chunk) -> _ParsedChunk:
    """Read each split of ``chunk`` by ``spec``, and return its ids, edges, notes, id format and currency.

    Raise for an invalid id, weight or direction.
    """
    parsed = _ParsedChunk(id_sets=[], edges=[], notes=[], split_by_id_format={}, split_by_currency={})
    endpoints = spec.columns[:2]
    for table in chunk.read_tables(spec):
        nodes, (sources, targets) = table.factorize_ids(endpoints)
        weights = None
        if spec.is_weighted:
            weights = table.read_finite_numbers(spec.columns[2], "weight")
            _check_weight_format(table, spec, parsed.split_by_currency)
        if spec.direction:
            _check_direction(table, spec)
        try:
            parsed.id_sets.append(IdSet.from_array(nodes.array))
        except InputError as error:
            raise table.make_error(str(error)) from None
        parsed.edges.append(Edges(sources, targets, weights))
        parsed.notes.extend(table.notes)
        id_format = tuple(nodes.are_integers and _has_point_zero_ids(table, column) for column in endpoints)
        parsed.split_by_id_format.setdefault(id_format, table.name)
    return parsed


def _has_point_zero_ids(table: Table, column: int) -> bool:
    """Return whether ``column`` is text whose first cell has the form ``7.0``."""
    cells = table.columns[column]
    return cells.is_text and str(cells.get_value(0)).endswith(".0")


def _check_direction(table: Table, spec: SplitReadSpec) -> None:
    """Raise if a value in the direction column of ``table`` differs from ``spec.direction``."""
    conflicting_rows = table.columns[spec.columns[-1]].find_rows(lambda value: str(value).lower() != spec.direction)
    if len(conflicting_rows):
        raise table.make_error(
            f"a distributed graph has one direction, and its first row is {spec.direction}", conflicting_rows[0]
        )


def _check_weight_format(table: Table, spec: SplitReadSpec, split_by_currency: dict[str, str]) -> None:
    """Record the currency of the weights of ``table`` in ``split_by_currency``, unless it is there already.

    Raise if the weights have decimal commas and ``spec.decimal`` is not set.
    """
    parsed_weights = table.parse_numbers(spec.columns[2])
    if not spec.decimal and parsed_weights.decimal == ",":
        raise table.make_error(f"its weights have decimal commas, and the first rows have none; {DECIMAL_OPTION_HINT}")
    if parsed_weights.currency:
        split_by_currency.setdefault(parsed_weights.currency, table.name)


def _extract_metadata(chunk: _ParsedChunk) -> _ParsedChunk:
    """Return ``chunk`` without its arrays, so that it is cheap to send to the client."""
    return replace(chunk, id_sets=[], edges=[])


def _merge_metadata(chunks: list[_ParsedChunk], nodes: Nodes) -> list[Note]:
    """Return the distinct notes of ``chunks``, or raise if their currencies or id formats differ.

    An id such as ``7.0`` is an integer only if its entire column has that form, which no single split can check.
    """
    split_by_currency = {currency: name for chunk in chunks for currency, name in chunk.split_by_currency.items()}
    if len(split_by_currency) > 1:
        examples = " and ".join(f"{name} is in {currency}" for currency, name in split_by_currency.items())
        raise FileError(f"{examples}; convert the amounts to one currency")
    notes = list(dict.fromkeys(note for chunk in chunks for note in chunk.notes))
    float_id_notes = [note for note in notes if note.kind == "floats"]
    split_by_id_format = {id_format: name for chunk in chunks for id_format, name in chunk.split_by_id_format.items()}
    if float_id_notes and (len(split_by_id_format) > 1 or not nodes.are_integers):
        split_name = split_by_id_format[max(split_by_id_format)]
        raise FileError(
            f"{split_name}: {float_id_notes[0]}, but other rows have ids in another form; write them all as integers"
        )
    return [note for note in notes if note not in float_id_notes[1:]]


def _merge_chunk_ids(chunk: _ParsedChunk) -> IdSet:
    """Return the union of the id sets of the splits in ``chunk``."""
    return chunk.id_sets[0] if len(chunk.id_sets) == 1 else merge_id_sets(chunk.id_sets)


def _count_ids(id_set: IdSet) -> int:
    return len(id_set.values)


def _renumber_edges(spec: SplitReadSpec, chunk: _ParsedChunk, global_ids: IdSet) -> Edges:
    """Return the edges of ``chunk`` as indices into ``global_ids``, and their reverses if ``spec`` requests them."""
    index_maps = global_ids.find_indices(chunk.id_sets) if chunk.id_sets else []
    splits = zip(index_maps, chunk.edges, strict=True)
    edges = concatenate_edges([split_edges.renumbered(index_map) for index_map, split_edges in splits])
    return append_reverse_edges(edges, edges) if spec.adds_reverse_arcs else edges


def _read_shard_edges(spec: SplitReadSpec, chunk: _Chunk, node_count: int) -> Edges:
    """Read the edges of ``chunk`` from shards, and raise unless their ids are node indices below ``node_count``.

    The reverse arcs are appended if ``spec.adds_reverse_arcs``.
    """
    endpoint_arrays = ([np.asarray(cells.integers) for cells in table.columns] for table in chunk.read_tables(spec))
    edges = concatenate_edges([validate_edge_block(node_count, Edges(*endpoints)) for endpoints in endpoint_arrays])
    return append_reverse_edges(edges, edges) if spec.adds_reverse_arcs else edges
