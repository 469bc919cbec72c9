"""Anchor edges, which let Leiden group non-adjacent nodes of a signed graph.

Signed modularity rises when nodes with many negative edges share a community, even if no edge joins them.
"""

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit.communities import Level

_ANCHOR_COUNT = 8
# As a fraction of the mean absolute edge weight.
_ANCHOR_EDGE_WEIGHT = 1e-9


def add_anchor_edges(level: Level) -> Level:
    """Return a copy of ``level`` with edges of negligible weight from each node with a negative edge to the anchors.

    The anchors are the 8 nodes with the largest total magnitude of negative edge weight.
    """
    from scipy.sparse import csr_array

    indptr, indices, weights = level.graph
    adjacency = csr_array((weights, indices.view(np.int32), indptr.view(np.int32)), shape=(level.n_nodes,) * 2)
    negative_strengths = -adjacency.minimum(0).sum(1)
    nodes = np.flatnonzero(negative_strengths)
    anchors = nodes[np.argsort(-negative_strengths[nodes], kind="stable")[:_ANCHOR_COUNT]]
    anchor_weights = np.full(len(nodes) * len(anchors), _ANCHOR_EDGE_WEIGHT * np.abs(weights).mean())
    anchor_graph = fd.Graph.from_blocks(
        level.n_nodes, [kit.Edges(nodes.repeat(len(anchors)), np.tile(anchors, len(nodes)), anchor_weights)]
    )
    augmented = adjacency + anchor_graph.adjacency
    return level._replace(graph=kit.graphs.make_read_only_csr(augmented.indptr, augmented.indices, augmented.data))
