"""The backend of distributed graphs. An in-memory graph is sharded without a cluster, so both run the same code."""

import numpy as np

from fiedler.contract.backend import Backend
from fiedler.contract.hooks import hookimpl
from fiedler.distributed.cluster import Cluster
from fiedler.distributed.graph import DistributedGraph, EdgeListOptions, build_distributed_graph, get_max_task_entries
from fiedler.graph.graph import Graph
from fiedler.graph.weights import Weight
from fiedler.runtime.errors import UnsupportedError
from fiedler.runtime.threads import spans


def to_distributed(graph: Graph) -> DistributedGraph:
    """Shard the in-memory ``graph`` on a synchronous, in-process cluster."""
    edges = graph.edges()
    edge_spans = spans(graph.n_edges, get_max_task_entries() // 2) or [(0, 0)]
    edge_format = EdgeListOptions(graph.directed, graph.weighted)
    return build_distributed_graph(
        Cluster(), graph.nodes, lambda span, _: edges.where(np.arange(*span)), edge_spans, None, edge_format
    )


def _reject_gathering(graph: DistributedGraph, weight: Weight) -> Graph:
    """Raise `UnsupportedError` unconditionally: a `DistributedGraph` can't be converted to a `Graph`."""
    raise UnsupportedError("a DistributedGraph is never gathered into one process; read its files instead")


BACKEND = Backend("dask", types=["fiedler.DistributedGraph"], to_fiedler=_reject_gathering, from_fiedler=to_distributed)


@hookimpl
def fiedler_backends() -> list[Backend]:
    return [BACKEND]
