"""Convert to and from PyTorch Geometric's ``Data``, which lists an undirected edge from both endpoints."""

from typing import Any

import numpy as np

from fiedler.backends.matrix import from_matrix
from fiedler.contract.backend import Backend
from fiedler.graph.csr import Edges
from fiedler.graph.csr_ops import compute_entry_rows
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.validation import validate_edge_block
from fiedler.graph.weights import AUTO, Weight, choose_weight, make_unread_notes
from fiedler.runtime.arrays import Array, make_read_only, tensor_to_array, to_object_array
from fiedler.runtime.errors import InputError

_ID_KEY = "node_id"
_DEFAULT_WEIGHT_KEYS = ("edge_weight", "weight")
_STRUCTURE_KEYS = ("edge_index", "adj_t", "adj")
# Beyond this magnitude, float32 no longer distinguishes consecutive integers.
_MAX_EXACT_FLOAT32 = 2.0**24


def from_pyg(source: Any, weight: Weight) -> Graph:
    """Convert a ``Data``. ``x``, ``y`` and other node-level values become node attributes."""
    from scipy.sparse import coo_array

    if hasattr(source, "node_types"):
        raise InputError("a HeteroData has several node or edge types; make one graph with data.to_homogeneous()")
    if source.edge_index is None:
        source = _convert_adjacency_to_edge_index(source)
    sources, targets = source.edge_index.cpu().numpy()
    node_keys, edge_keys = _classify_attributes(source, weight)
    nodes = Nodes.from_ids(_to_array(source[_ID_KEY])) if _ID_KEY in node_keys else Nodes.range(source.num_nodes)
    validate_edge_block(len(nodes), Edges(sources, targets))

    weight_key = choose_weight(weight, edge_keys, _DEFAULT_WEIGHT_KEYS) if len(sources) else None
    weights = np.ones(len(sources)) if weight_key is None else _to_array(source[weight_key])
    if weights.ndim != 1:
        raise InputError(f"{weight_key} has several columns, so it can't be the weight; put one in data.edge_weight")
    matrix = coo_array((weights, (sources, targets)), shape=(len(nodes), len(nodes)))
    graph = from_matrix(matrix, weight and "weight", nodes)
    inferred_weight_key = weight_key if weight == AUTO else None
    if inferred_weight_key is not None and source.is_node_attr(inferred_weight_key):
        _reject_ambiguous_weight(source, graph, inferred_weight_key)

    node_data = {}
    for key in node_keys:
        if key != _ID_KEY:
            column = _to_array(source[key])
            node_data[key] = column if column.ndim == 1 else to_object_array(list(column))
    return graph.with_node_data(node_data).with_notes(make_unread_notes(edge_keys, weight_key))


def _convert_adjacency_to_edge_index(source: Any) -> Any:
    """Return a shallow copy of ``source`` with the entries of its ``adj_t`` or ``adj`` as edges."""
    from copy import copy

    import torch
    from torch_geometric.utils import to_edge_index

    key = next((key for key in ("adj_t", "adj") if key in source), None)
    if key is None:
        raise InputError("this Data has no edge_index; to link its nearest rows, use fd.knn_graph(data.x)")
    adjacency = source[key]
    if isinstance(adjacency, torch.Tensor):
        adjacency = adjacency.to_sparse_coo()
    edge_index, values = to_edge_index(adjacency)
    converted = copy(source)
    converted.num_nodes = source.num_nodes
    converted.edge_index = edge_index.flip(0) if key == "adj_t" else edge_index
    converted.edge_weight = values
    return converted


def _classify_attributes(source: Any, weight: Weight) -> tuple[list[str], list[str]]:
    """Return the keys of the node-level attributes, and of the edge-level ones.

    PyG tells them apart by length. If the node count equals the entry count, it takes every key without "edge" in it
    for node-level, so the weight is moved back.
    """
    node_keys = [key for key in source.node_attrs() if key not in _STRUCTURE_KEYS]
    edge_keys = [key for key in source.edge_attrs() if key not in _STRUCTURE_KEYS]
    has_default_weight = weight == AUTO and "edge_weight" in edge_keys
    is_weight_needed = weight is not None and not has_default_weight
    if is_weight_needed and source.num_nodes == source.num_edges:
        weight_key = "weight" if weight == AUTO else weight
        if weight_key in node_keys:
            node_keys.remove(weight_key)
            edge_keys.append(weight_key)
    return node_keys, list(dict.fromkeys(edge_keys))


def _reject_ambiguous_weight(source: Any, graph: Graph, key: str) -> None:
    """Raise if the values under ``key`` differ between the two entries of an otherwise undirected edge."""
    structure = graph.unweighted().adjacency
    if graph.directed and not (structure != structure.T).nnz:
        raise InputError(
            f"data.{key} could belong to the nodes or to the edges, since there are {source.num_nodes:,} of each; "
            f'pass weight="{key}" for the edges, or weight=None for the nodes'
        )


def _to_array(values: Any) -> Array:
    """Return a read-only copy of ``values``. A single column is flattened."""
    if isinstance(values, list | tuple):
        return to_object_array(values)
    array = np.array(tensor_to_array(values))
    return make_read_only(array[:, 0] if array.shape[1:] == (1,) else array)


def to_pyg(graph: Graph) -> Any:
    """Return a ``Data``. Ids other than ``0..n-1`` go in ``node_id``, and the weights in ``edge_weight``."""
    import torch
    from torch_geometric.data import Data

    edge_index = np.array([compute_entry_rows(graph.csr), graph.csr.indices], np.int64)
    data = Data(edge_index=torch.from_numpy(edge_index))
    data.num_nodes = graph.n_nodes
    for name, column in graph.node_data.items():
        data[name] = _to_tensor_or_list(column)
    if not graph.nodes.is_range:
        data[_ID_KEY] = _to_tensor_or_list(graph.nodes.array) if graph.nodes.are_integers else graph.nodes[:]
    if isinstance(data.x, torch.Tensor) and data.x.ndim == 1:
        data.x = data.x[:, None]
    could_be_read_as_weight = "weight" in graph.node_data and graph.n_nodes == edge_index.shape[1]
    if graph.weighted:
        data.edge_weight = _to_tensor_or_list(graph.csr.weights)
    elif could_be_read_as_weight:
        data.edge_weight = torch.ones(graph.n_nodes)
    return data


def _to_tensor_or_list(column: Array) -> Any:
    """Return ``column`` as a tensor, or as a list if it can't be converted.

    Floats become float32, unless that would round a nonzero value to 0 or change one of magnitude above 2**24.
    """
    import torch

    try:
        tensor = torch.from_numpy(np.array(column.tolist() if column.dtype == object else column))
    except (TypeError, ValueError):
        return column.tolist()
    if not tensor.is_floating_point():
        return tensor
    narrowed = tensor.float()
    is_out_of_range = (tensor.abs() > _MAX_EXACT_FLOAT32) | (narrowed == 0)
    return tensor if (is_out_of_range & (narrowed != tensor)).any() else narrowed


BACKEND = Backend(
    "pyg",
    types=["torch_geometric.data.Data", "torch_geometric.data.HeteroData"],
    to_fiedler=from_pyg,
    from_fiedler=to_pyg,
    requires=["torch_geometric"],
)
