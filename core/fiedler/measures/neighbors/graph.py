"""Construction of the k-nearest-neighbor graph of the rows of a matrix."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.csr import Edges
from fiedler.graph.csr_assembly import assemble_csr
from fiedler.graph.graph import Graph, make_unchecked_graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.state import GraphState, NeighborSource
from fiedler.measures.neighbors import Metric, find_nearest_rows, normalize_rows
from fiedler.measures.neighbors.exact import compute_squared_distances
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_count, format_items
from fiedler.runtime.limits import require_memory
from fiedler.runtime.notes import Note, make_count_notes

_MAX_COLUMNS_TO_DENSIFY = 256
_BYTES_PER_DENSE_VALUE = 24
_SAMPLED_ROW_COUNT = 2000
# A column that has more than this fraction of the total variance gets a note.
_DOMINANT_VARIANCE_FRACTION = 0.9
# A rescaled column with a smaller standard deviation is constant, and is standardized to zero.
_MIN_STANDARD_DEVIATION = 1e-15
# The cap on (distance / median distance)^2, which keeps every weight positive.
_MAX_RELATIVE_SQUARED_DISTANCE = 1e30
_MAX_LISTED_COLUMNS = 12
_MAX_CENTER_RATIO = 2.0**20
"""Subtracting a center that is this many times a value leaves that value about ten significant digits."""


class Points(NamedTuple):
    """A row of ``matrix`` for each node. ``names`` are the column names, if it came from a table."""

    nodes: Nodes
    matrix: Any
    names: Sequence[str] = ()
    node_data: Mapping[str, Array] = {}
    notes: Sequence[Note] = ()
    compared_columns: list[str | int] | None = None
    id_column: str | int | bool | None = None
    """With ``compared_columns``, the arguments that select the same columns of another table."""


def build_neighbor_graph(points: Points, k: int, metric: Metric, standardize: bool, seed: int) -> Graph:
    """Build the undirected graph that links each of ``points`` to its ``k`` nearest, weighted by similarity.

    ``standardize`` first gives each column zero mean and unit variance. ``k`` is capped at the number of other points.
    With the cosine ``metric``, a row of zeros becomes an isolated node. ``seed`` randomizes an approximate search.
    """
    rows = _scale_to_unit_range(points.matrix, force_dense=standardize)
    node_indices = np.arange(len(points.nodes))
    notes = list(points.notes)
    if standardize:
        rows = _scale_to_unit_range(rows, by_column=True)
        deviations = rows.std(axis=0)
        rows = (rows - rows.mean(axis=0)) / np.where(deviations > _MIN_STANDARD_DEVIATION, deviations, np.inf)
    elif len(points.names) > 1 and len(node_indices) > 1:
        notes += _report_dominant_column(rows, points.names)
    if metric == "cosine":
        unnormalized_rows = rows
        rows, node_indices = normalize_rows(rows)
        n_zero_rows = len(points.nodes) - len(node_indices)
        notes += make_count_notes("remark", n_zero_rows, "row", "of zeros, without a direction, left unlinked")
    elif isinstance(rows, np.ndarray) and len(rows):  # Far from the origin, dot products would lose the differences.
        rows -= _find_lossless_center(rows)
        rows = _scale_to_unit_range(rows)

    n_rows = len(node_indices)
    k = max(min(k, n_rows - 1), 1)
    queries, neighbors, recall = find_nearest_rows(rows, np.arange(n_rows), k, seed)
    row_graph = make_unchecked_graph(
        assemble_csr(n_rows, [Edges(queries, neighbors)], directed=False), Nodes.range(n_rows), False
    )
    sources, targets, _ = row_graph.edges()
    weights = _compute_similarities(compute_squared_distances(rows, sources, targets))
    csr = assemble_csr(
        len(points.nodes), [Edges(node_indices[sources], node_indices[targets], weights)], directed=False
    )
    notes.append(Note(_describe_search(k, metric, rows.shape[1], points.names, recall), "neighbors"))
    source_rows = unnormalized_rows[node_indices] if metric == "cosine" else rows
    source = NeighborSource(source_rows, points.nodes.take(node_indices), k, metric)
    state = GraphState(constructions=("neighbors",), neighbor_source=source)
    return make_unchecked_graph(csr, points.nodes, False, points.node_data, notes, state=state)


def _describe_search(k: int, metric: Metric, n_columns: int, names: Sequence[str], recall: float | None) -> str:
    """Return a sentence that states ``k``, ``metric`` and the column count, and any column ``names`` and ``recall``."""
    metric_name = "cosine" if metric == "cosine" else "Euclidean distance"
    text = f"each row linked to its {k:,} nearest by {metric_name} in {format_count(n_columns, 'column')}"
    if names:
        text += f" ({format_items(names, max_count=_MAX_LISTED_COLUMNS)})"
    if recall is not None:
        text += f", with a recall of {recall:.2f} on a sample"
    return text


def _scale_to_unit_range(matrix: Any, *, force_dense: bool = False, by_column: bool = False) -> Any:
    """Return a float64 copy of ``matrix`` scaled into [-1, 1], so that its squares neither overflow nor underflow.

    A sparse ``matrix`` stays sparse if it has more than ``_MAX_COLUMNS_TO_DENSIFY`` columns and ``force_dense`` is
    False. A dense result is scaled by a power of two, which is chosen separately for each column if ``by_column``.
    """
    if not isinstance(matrix, np.ndarray):
        if not force_dense and matrix.shape[1] > _MAX_COLUMNS_TO_DENSIFY:
            return matrix.astype(np.float64) / (abs(matrix).max() or 1)
        required_bytes = _BYTES_PER_DENSE_VALUE * matrix.shape[0] * matrix.shape[1]
        require_memory(required_bytes, "making these rows dense", "use fewer columns")
        matrix = matrix.toarray()
    axis = 0 if by_column else None
    max_magnitude = np.maximum(matrix.max(axis=axis, initial=0), -matrix.min(axis=axis, initial=0))
    return np.ldexp(matrix, -np.frexp(max_magnitude)[1], dtype=np.float64, order="C")


def _find_lossless_center(rows: Array) -> Array:
    """Return each column's median over a sample of ``rows``, or 0 where subtracting it would lose precision.

    That is where the median's magnitude exceeds ``_MAX_CENTER_RATIO`` times the column's smallest nonzero magnitude.
    """
    sample = rows[:: len(rows) // _SAMPLED_ROW_COUNT + 1]
    medians = np.median(sample, axis=0)
    smallest_magnitudes = np.where(sample == 0, np.inf, np.abs(sample)).min(axis=0)
    return np.where(np.abs(medians) <= _MAX_CENTER_RATIO * smallest_magnitudes, medians, 0)


def _report_dominant_column(rows: Array, names: Sequence[str]) -> list[Note]:
    """Return a note if one column of ``rows`` has nearly all of the variance, or else an empty list."""
    variances = rows[:: len(rows) // _SAMPLED_ROW_COUNT + 1].var(axis=0)
    if variances.max() <= _DOMINANT_VARIANCE_FRACTION * variances.sum():
        return []
    finding = f"{names[int(variances.argmax())]!r} has {variances.max() / variances.sum():.0%} of the variance"
    return [Note(f"{finding}; standardize=True (--standardize) makes the columns count alike")]


def _compute_similarities(squared_distances: Array) -> Array:
    """Return ``1 / (1 + squared_distances / s)``, where ``s`` is their nonzero median, or 1 if all are zero.

    It decays slowly and stays positive, so an outlier keeps its edges.
    """
    nonzero_distances = squared_distances[squared_distances > 0]
    squared_scale = np.median(nonzero_distances) if len(nonzero_distances) else 1
    weights: Array = 1 / (1 + np.minimum(squared_distances / squared_scale, _MAX_RELATIVE_SQUARED_DISTANCE))
    return weights
