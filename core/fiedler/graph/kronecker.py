"""The Kronecker product of two graphs."""

import itertools

import numpy as np

from fiedler.graph.csr import NO_WEIGHTS, make_read_only_csr
from fiedler.graph.csr_assembly import require_graph_capacity
from fiedler.graph.edge_merging import drop_zero_weight_sums
from fiedler.graph.graph import Graph, make_unchecked_graph
from fiedler.graph.nodes import Nodes
from fiedler.runtime.arrays import to_object_array
from fiedler.runtime.limits import require_memory
from fiedler.runtime.notes import Note

_BYTES_PER_NODE = 100
_BYTES_PER_ARC = 32


def compute_kronecker_product(left: Graph, right: Graph) -> Graph:
    """Return the Kronecker product of ``left`` and ``right``. Its node ids are pairs of their ids.

    It is directed if either factor is, and likewise weighted. Raise `InputError` if it exceeds the size limits or a
    weight overflows.
    """
    from scipy.sparse import kron

    node_count = left.n_nodes * right.n_nodes
    arc_count = len(left.csr.indices) * len(right.csr.indices)
    required_bytes = _BYTES_PER_NODE * node_count + _BYTES_PER_ARC * arc_count
    require_memory(required_bytes, f"a product of {node_count:,} nodes", "multiply smaller graphs")
    require_graph_capacity(node_count, arc_count, directed=True)
    with np.errstate(over="ignore"):
        matrix = kron(left.adjacency, right.adjacency, format="csr")
    matrix.sort_indices()
    nodes = Nodes(to_object_array(list(itertools.product(left.nodes, right.nodes))))
    weights = matrix.data if left.weighted or right.weighted else NO_WEIGHTS
    directed = left.directed or right.directed
    notes: list[Note] = []
    csr = drop_zero_weight_sums(nodes, make_read_only_csr(matrix.indptr, matrix.indices, weights), directed, notes)
    return make_unchecked_graph(csr, nodes, directed, notes=notes)
