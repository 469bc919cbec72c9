"""The survey's jobs that convert a result or a graph to another type, or write it to a file."""

import copy
from functools import partial

import igraph
import networkx as nx
import pandas as pd

import fiedler as fd
from tests.benchmarks.jobs import Job

_make_result_job = partial(
    Job, takes_graph=False, required_inputs=("template_partition", "igraph_clustering", "edge_tuples")
)


def _copy_partition(inputs):
    """Return a partition that holds nothing cached by an earlier call."""
    return copy.copy(inputs.template_partition)


def _build_pandas_table(inputs):
    return pd.DataFrame({"node": inputs.node_ids, "community": inputs.igraph_clustering.membership})


def _summarize_with_igraph(inputs):
    clustering = inputs.igraph_clustering
    return clustering.sizes(), clustering.cluster_graph(combine_edges="sum").strength(weights=inputs.weight_attribute)


def _build_networkx_graph(inputs):
    graph = nx.DiGraph() if inputs.graph.directed else nx.Graph()
    if inputs.weight_attribute:
        graph.add_weighted_edges_from(inputs.edge_tuples)
    else:
        graph.add_edges_from(inputs.edge_tuples)
    return graph


def _write_with_igraph(inputs):
    has_names = "name" in inputs.igraph.vs.attributes() and not inputs.graph.nodes.are_integers
    name_attribute = "name" if has_names else None
    inputs.igraph.write_ncol(str(inputs.directory / "out.ncol"), name_attribute, inputs.weight_attribute)


def _read_igraph_clustering(inputs):
    labels = pd.read_csv(inputs.partition_path, index_col="node").community.reindex(inputs.node_ids)
    return igraph.VertexClustering(inputs.igraph, labels.tolist())


OUTPUT_JOBS = {
    "communities": _make_result_job(
        lambda inputs: _copy_partition(inputs).communities,
        {
            "igraph": lambda inputs: [
                set(map(inputs.node_ids.__getitem__, members)) for members in inputs.igraph_clustering
            ]
        },
    ),
    "to_dict": _make_result_job(
        lambda inputs: _copy_partition(inputs).to_dict(),
        {"igraph": lambda inputs: dict(zip(inputs.node_ids, inputs.igraph_clustering.membership, strict=True))},
    ),
    "to_frame": _make_result_job(lambda inputs: _copy_partition(inputs).to_frame(), {"pandas": _build_pandas_table}),
    "to_frame, pandas": _make_result_job(
        lambda inputs: _copy_partition(inputs).to_frame("pandas"), {"pandas": _build_pandas_table}
    ),
    "summary": _make_result_job(lambda inputs: _copy_partition(inputs).summary(), {"igraph": _summarize_with_igraph}),
    "flows": _make_result_job(
        lambda inputs: _copy_partition(inputs).flows(),
        {"igraph": lambda inputs: inputs.igraph_clustering.cluster_graph(combine_edges="sum")},
    ),
    "nearest": Job(
        lambda inputs: inputs.embedding.nearest(unlinked=True), takes_graph=False, required_inputs=("embedding",)
    ),
    "roles": _make_result_job(lambda inputs: _copy_partition(inputs).roles()),
    "to_linkage": _make_result_job(
        lambda inputs: _copy_partition(inputs).hierarchy.to_linkage(),
        precondition=lambda inputs: _copy_partition(inputs).hierarchy,
    ),
    "to networkx": _make_result_job(
        lambda inputs: inputs.uncached_graph.to("networkx"), {"networkx": _build_networkx_graph}
    ),
    "to igraph": _make_result_job(
        lambda inputs: inputs.uncached_graph.to("igraph"),
        {
            "igraph": lambda inputs: igraph.Graph.TupleList(
                inputs.edge_tuples, inputs.graph.directed, weights=bool(inputs.weight_attribute)
            )
        },
    ),
    "to scipy": _make_result_job(
        lambda inputs: inputs.uncached_graph.to("scipy"),
        {"igraph": lambda inputs: inputs.igraph.get_adjacency_sparse(inputs.weight_attribute)},
    ),
    "write, a result": _make_result_job(
        lambda inputs: fd.write(_copy_partition(inputs), inputs.directory / "out.csv"),
        {"pandas": lambda inputs: _build_pandas_table(inputs).to_csv(inputs.directory / "out.csv", index=False)},
    ),
    "write, a graph": Job(
        lambda inputs: fd.write(inputs.uncached_graph, inputs.directory / "out.csv"),
        {
            "igraph": _write_with_igraph,
            "networkx": lambda inputs: nx.write_edgelist(
                inputs.networkx, inputs.directory / "out.csv", delimiter=",", data=["weight"]
            ),
        },
    ),
    "read_partition": Job(
        lambda inputs: fd.read_partition(inputs.partition_path, graph=inputs.uncached_graph),
        {"igraph": _read_igraph_clustering},
        required_inputs=("partition_path",),
    ),
    "report": Job(lambda inputs: fd.report(inputs.uncached_graph, inputs.directory / "report.html", runs=2)),
}
