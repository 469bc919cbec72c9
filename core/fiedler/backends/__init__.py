"""Adapters for other libraries' graphs. They register through the same hook as third-party backends."""

from fiedler.backends import anndata, igraph, matrix, networkx, pyg
from fiedler.contract.backend import Backend
from fiedler.contract.hooks import hookimpl
from fiedler.graph.graph import Graph
from fiedler.graph.weights import AUTO, Weight


def _select_weight(graph: Graph, weight: Weight) -> Graph:
    """Return ``graph`` weighted by ``weight``. "weight" means its current weights, unless a column has that name."""
    if weight is None:
        return graph.unweighted()
    if weight is AUTO:
        return graph
    if graph.weighted and weight == "weight":
        has_weight_column = graph.stored_edge_table and "weight" in graph.edge_data
        if not has_weight_column:
            return graph
    return graph.weighted_by(weight)


@hookimpl
def fiedler_backends() -> list[Backend]:
    native = Backend("native", types=["fiedler.Graph"], to_fiedler=_select_weight, from_fiedler=lambda graph: graph)
    return [native, igraph.BACKEND, networkx.BACKEND, matrix.BACKEND, anndata.BACKEND, pyg.BACKEND]
