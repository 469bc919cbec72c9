"""Validate the output of a plugin's function, and convert it to the result that the user gets.

Each kind of algorithm has a ``validate_*`` function, which normalizes the output or raises `PluginError`, and a
``build_*`` function, which attaches the node ids and the provenance. `fiedler.contract.kinds` pairs them.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from fiedler.contract.records import Detected, Embedded
from fiedler.graph.csr_assembly import assemble_csr
from fiedler.graph.graph import Graph, make_unchecked_graph, replace_graph_fields
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.graph.origin import UNKNOWN_ORIGIN
from fiedler.results.cover import Cover
from fiedler.results.embedding import Embedding
from fiedler.results.hierarchy import Hierarchy, build_hierarchy_from_levels
from fiedler.results.node_scores import NodeScores
from fiedler.results.partition import Partition
from fiedler.results.probabilities import find_most_probable_columns, validate_probabilities
from fiedler.runtime.active_registry import get_active_registry
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, PluginError
from fiedler.runtime.provenance import Provenance


def validate_detector_output(raw_output: Any, graph: Graph) -> Detected:
    """Return ``raw_output``, which is labels or a `Detected`, as a `Detected` that is normalized for ``graph``.

    Raise `PluginError` if it is invalid, or `MalformedError` if its probabilities are. Missing labels default to the
    most probable column with ``probabilities``, and to one community per node with ``merges``, which become node pairs.
    ``groups``, and labels that accompany ``probabilities``, are not validated here.
    """
    output = raw_output if isinstance(raw_output, Detected) else Detected(labels=raw_output)
    n_nodes = graph.n_nodes
    if output.probabilities is not None:
        if output.groups is not None or output.merges is not None:
            raise PluginError("Detected.probabilities can be combined with labels, but not with groups or merges")
        probabilities = validate_probabilities(output.probabilities, n_nodes)
        labels = find_most_probable_columns(probabilities) if output.labels is None else np.asarray(output.labels)
        levels = _validate_levels(output.levels, n_nodes)
        return replace(output, labels=labels, probabilities=probabilities, levels=levels)
    if output.groups is not None:
        if output.merges is not None:
            raise PluginError("Detected.groups can't be combined with merges")
        return output
    if output.merges is None:
        labels = _validate_labels(output.labels, graph)
        return replace(output, labels=labels, levels=_validate_levels(output.levels, n_nodes))
    finest_labels = np.arange(n_nodes) if output.labels is None else _validate_labels(output.labels, graph)
    return replace(output, labels=finest_labels, merges=_resolve_merges(output.merges, n_nodes))


def build_communities(output: Detected, graph: Graph, provenance: Provenance) -> Partition | Cover:
    """Return the `Cover` of ``graph`` if the validated ``output`` has ``groups``, and otherwise its `Partition`.

    With ``merges``, that is the hierarchy's level with ``output.k`` communities, or its best level if ``k`` is None.
    Raise `PluginError` if ``output.above`` is invalid.
    """
    metadata: dict[str, Any] = {"details": output.details, "provenance": provenance}
    if output.groups is not None:
        return Cover(graph, iter(output.groups), around=output.around, strengths=output.strengths, **metadata)
    if output.merges is not None:
        hierarchy = Hierarchy(graph, output.labels, ([pair] for pair in output.merges), **metadata)
        return hierarchy.best() if output.k is None else hierarchy.cut(output.k)
    if output.above is not None:
        coarser_levels = _validate_levels([output.labels, *output.above], graph.n_nodes)
        metadata["hierarchy"] = build_hierarchy_from_levels(graph, coarser_levels, **metadata)
    metadata |= {"levels": output.levels, "connected": output.connected, "probabilities": output.probabilities}
    return Partition(graph, output.labels, **metadata)


def _is_label_array(array: Array, length: int) -> bool:
    """Return whether ``array`` is a one-dimensional integer array of ``length`` elements."""
    return array.shape == (length,) and array.dtype.kind in "iu"


def _validate_labels(output: Any, graph: Graph) -> Array:
    """Return ``output`` as an integer array with one label for each node of ``graph``, or raise `PluginError`."""
    if isinstance(output, np.ndarray) and _is_label_array(output, graph.n_nodes):
        return output
    if output is None or isinstance(output, str | os.PathLike):
        raise PluginError(f"it returned {output!r:.60}, where a label for each node was expected")
    try:
        labels: Array = get_active_registry().match_node_values(graph.anonymous(), output, "partition", "its output")
    except InputError as error:
        raise PluginError(str(error)) from None
    return labels


def _validate_levels(raw_levels: Sequence[Any], n_nodes: int) -> list[Array]:
    """Return ``raw_levels`` as arrays of non-negative integers, or raise `PluginError`.

    The first needs a label for each of ``n_nodes`` nodes, and each later one a label for each group of the previous
    level.
    """
    levels = [np.asarray(level) for level in raw_levels]
    member_count = n_nodes
    for level in levels:
        if not _is_label_array(level, member_count) or level.min(initial=0) < 0:
            raise PluginError(f"one of its levels is not a non-negative integer for each of {member_count:,} members")
        if member_count:
            member_count = int(level.max()) + 1
    return levels


def _resolve_merges(merges: Iterable[Sequence[int]], n_nodes: int) -> list[tuple[int, int]]:
    """Return ``merges`` as node pairs: ``n_nodes + i``, which refers to merge ``i``, becomes its first node.

    Only the first two items of a merge are read. Raise `PluginError` unless each is a node or an earlier merge.
    """
    node_pairs: list[tuple[int, int]] = []

    def resolve_node(index: int) -> int:
        if index < n_nodes:
            return int(index)
        return node_pairs[int(index) - n_nodes][0]

    for merge in merges:
        index_limit = n_nodes + len(node_pairs)
        if len(merge) < 2 or not all(0 <= index < index_limit for index in merge[:2]):
            raise PluginError(f"its merge {len(node_pairs)}, {merge!r}, refers to neither nodes nor earlier merges")
        first_node, second_node = map(resolve_node, merge[:2])
        node_pairs.append((first_node, second_node))
    return node_pairs


def _validate_node_array(output: Any, graph: Graph, ndim: int) -> Array:
    """Return ``output`` as a finite numeric array of ``ndim`` dimensions, with one row for each node of ``graph``.

    ``output`` may be a mapping by node index. Raise `PluginError` for another shape or dtype, NaN or infinity.
    """
    if isinstance(output, Mapping):
        output = [output[node] for node in range(graph.n_nodes)]
    values = np.asarray(output)
    if not graph.n_nodes and values.ndim == 1:
        values = values.reshape((0,) * ndim)
    has_expected_shape = values.ndim == ndim and len(values) == graph.n_nodes
    if not has_expected_shape or values.dtype.kind not in "biuf":
        element = "a row of numbers" if ndim == 2 else "a number"
        expected = f"{element} for each of {graph.n_nodes:,} nodes"
        raise PluginError(f"it returned {values.dtype} of shape {values.shape}, where {expected} was expected")
    if not np.isfinite(values).all():
        raise PluginError("it returned values that include NaN or infinity")
    return values


def validate_embedder_output(raw_output: Any, graph: Graph) -> Embedded:
    """Return ``raw_output`` as an `Embedded` with a floating-point vector for each node of ``graph``.

    Raise `PluginError` if the vectors are invalid, or if any probabilities don't have one column per class.
    """
    output = raw_output if isinstance(raw_output, Embedded) else Embedded(raw_output)
    vectors = _validate_node_array(output.vectors, graph, 2)
    probabilities = None
    if output.probabilities is not None:
        probabilities = validate_probabilities(output.probabilities, graph.n_nodes)
        if output.classes is None or probabilities.shape[1] != len(output.classes):
            raise PluginError("its probabilities need a row for each node, and a column for each of its classes")
    if vectors.dtype.kind != "f":
        vectors = vectors.astype(float)
    return replace(output, vectors=vectors, probabilities=probabilities)


def build_embedding(output: Embedded, graph: Graph, provenance: Provenance) -> Embedding:
    """Return the `Embedding` of ``graph`` that a validated ``output`` describes."""
    classes = None if output.classes is None else to_id_array(output.classes)
    fields: dict[str, Any] = vars(output) | {"classes": classes}
    return Embedding(graph, **fields, provenance=provenance)


def validate_generator_output(output: Graph, _: Graph) -> Graph:
    """Return ``output`` with its nodes in the order ``0..n-1``. Raise `PluginError` if it has other ids."""
    if output.nodes.is_range:
        return output
    ids = output.nodes.array
    if ids.dtype == object or (ids.min(), ids.max()) != (0, output.n_nodes - 1):
        raise PluginError(f"it returned a graph on {output.nodes!r}, where the nodes 0..n-1 were expected")
    csr = assemble_csr(output.n_nodes, [output.edges().renumbered(ids)], directed=output.directed)
    node_data = {name: column[np.argsort(ids)] for name, column in output.node_data.items()}
    return make_unchecked_graph(
        csr, Nodes.range(output.n_nodes), output.directed, node_data, output.history, state=output.state
    )


def build_generated_graph(output: Graph, _: Graph, provenance: Provenance) -> Graph:
    """Return ``output`` with ``provenance``, and without an edge table or an origin."""
    return replace_graph_fields(output, provenance=provenance, edge_table=None, origin=UNKNOWN_ORIGIN)


def validate_score_output(output: Any, _: Graph) -> float:
    """Return ``output`` as a float, or raise `PluginError` if it is not a real number."""
    if not isinstance(output, Real):
        raise PluginError(f"it returned {output!r:.60}, where a number was expected")
    return float(output)


def build_score(output: float, *_: object) -> float:
    """Return ``output`` unchanged: a score has no node ids or provenance."""
    return output


def validate_centrality_output(output: Any, graph: Graph) -> Array:
    """Return ``output`` as an array with one finite number for each node of ``graph``, or raise `PluginError`."""
    return _validate_node_array(output, graph, 1)


def build_node_scores(values: Array, graph: Graph, provenance: Provenance) -> NodeScores:
    """Return ``values`` as the `NodeScores` of ``graph``, named after the algorithm."""
    return NodeScores(graph, values, provenance.algorithm, provenance=provenance)
