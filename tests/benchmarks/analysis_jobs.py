"""The survey's jobs for analyses of partitions, model fits and graph operations."""

import igraph
import networkit as nk
import networkx as nx
import pandas as pd
from sklearn import metrics

import fiedler as fd
from tests.benchmarks.detection_jobs import run_igraph_leiden
from tests.benchmarks.jobs import Job

RUN_COUNT = 4  # Detections per call, in the jobs that run several.
TRIANGLE = fd.as_graph([(0, 1), (1, 2), (0, 2)])


def _compute_igraph_null_scores(inputs):
    """Return Leiden's modularity on each of `RUN_COUNT` rewired copies of the graph."""
    scores = []
    for _ in range(RUN_COUNT):
        graph = inputs.igraph.copy()
        graph.rewire(10 * graph.ecount())
        scores.append(run_igraph_leiden(graph, None).modularity)
    return scores


def _compare_with_scikit_learn(inputs):
    """Return the NMI, AMI and ARI of the two partitions."""
    scorers = [metrics.normalized_mutual_info_score, metrics.adjusted_mutual_info_score, metrics.adjusted_rand_score]
    first, second = inputs.partitions
    return [scorer(first.labels, second.labels) for scorer in scorers]


def _track_with_pandas(inputs):
    """Relabel the second partition with the first one's ids, matched greedily by overlap."""
    before, after = inputs.memberships
    overlaps = pd.DataFrame({"before": before, "after": after}).value_counts().reset_index()
    matching = overlaps.drop_duplicates("after").drop_duplicates("before").set_index("after").before
    return pd.Series(after).map(matching)


def _compute_nmi_and_ari(inputs):
    comparison = fd.compare(*inputs.partitions)
    return comparison.nmi, comparison.ari


ANALYSIS_JOBS = {
    "compare": Job(
        _compute_nmi_and_ari,
        {
            "igraph": lambda inputs: [
                igraph.compare_communities(*inputs.memberships, method) for method in ("nmi", "adjusted_rand")
            ]
        },
        lambda _, scores: scores[0],
        takes_graph=False,
    ),
    "compare, with AMI": Job(
        lambda inputs: list(fd.compare(*inputs.partitions).to_dict().values()),
        {"scikit-learn": _compare_with_scikit_learn},
        lambda _, scores: scores[1],
        takes_graph=False,
    ),
    "track": Job(lambda inputs: fd.track(*inputs.partitions), {"pandas": _track_with_pandas}, takes_graph=False),
    "update": Job(
        lambda inputs: fd.update(inputs.previous_partition, inputs.uncached_graph),
        {"igraph": lambda inputs: run_igraph_leiden(inputs.igraph, inputs.weight_attribute)},
    ),
    "subdivide": Job(lambda inputs: fd.subdivide(inputs.partitions[0], 10), takes_graph=False),
    "consensus": Job(
        lambda inputs: fd.consensus(inputs.uncached_graph, runs=RUN_COUNT),
        {
            "igraph": lambda inputs: [
                run_igraph_leiden(inputs.igraph, inputs.weight_attribute) for _ in range(RUN_COUNT)
            ]
        },
    ),
    "significance": Job(
        lambda inputs: fd.significance(inputs.uncached_graph, inputs.partitions[0], runs=RUN_COUNT),
        {"igraph": _compute_igraph_null_scores},
    ),
    "benchmark_detectors": Job(
        lambda inputs: fd.benchmark_detectors("leiden", {"graph": (inputs.uncached_graph, inputs.partitions[0])})
    ),
    "sweep": Job(
        lambda inputs: fd.sweep(inputs.uncached_graph, grid={"resolution": range(1, RUN_COUNT + 1)}),
        {
            "igraph": lambda inputs: [
                run_igraph_leiden(inputs.igraph, inputs.weight_attribute, resolution=index + 1).modularity
                for index in range(RUN_COUNT)
            ]
        },
    ),
    "detect_many": Job(
        lambda inputs: fd.detect_many([inputs.uncached_graph for _ in range(RUN_COUNT)]),
        {
            "igraph": lambda inputs: [
                run_igraph_leiden(inputs.igraph, inputs.weight_attribute) for _ in range(RUN_COUNT)
            ]
        },
    ),
    "link_prediction": Job(lambda inputs: fd.link_prediction(inputs.uncached_graph)),
    "compare_models": Job(lambda inputs: fd.compare_models(inputs.uncached_graph, samples=2)),
    **{
        f"fit, {model}": Job(lambda inputs, model=model: fd.fit(inputs.uncached_graph, model))
        for model in ("erdos_renyi", "small_world", "block_model", "configuration")
    },
    "fit, kronecker": Job(lambda inputs: fd.fit(inputs.uncached_graph, "kronecker", rounds=10)),
}

GRAPH_JOBS = {
    "knn_graph": Job(lambda inputs: fd.knn_graph(inputs.embedding), takes_graph=False, required_inputs=("embedding",)),
    "as_graph": Job(lambda inputs: fd.as_graph(inputs.pandas), takes_graph=False, required_inputs=("pandas",)),
    "read": Job(lambda inputs: fd.read(inputs.csv_path), takes_graph=False, required_inputs=("csv_path",)),
    "kronecker_product": Job(
        lambda inputs: fd.kronecker_product(inputs.uncached_graph, TRIANGLE),
        {"networkx": lambda inputs: nx.tensor_product(inputs.networkx, nx.complete_graph(3))},
        peers_support_directed=False,
    ),
    "largest_component": Job(
        lambda inputs: inputs.uncached_graph.largest_component(),
        {
            "igraph": lambda inputs: inputs.igraph.connected_components("weak").giant(),
            "NetworKit": lambda inputs: nk.components.ConnectedComponents.extractLargestConnectedComponent(
                inputs.networkit
            ),
        },
    ),
    "subgraph": Job(
        lambda inputs: inputs.uncached_graph.subgraph(inputs.node_ids[::2]),
        {
            "igraph": lambda inputs: inputs.igraph.induced_subgraph(inputs.node_ids[::2]),
            "NetworKit": lambda inputs: nk.graphtools.subgraphFromNodes(inputs.networkit, inputs.node_ids[::2]),
            "networkx": lambda inputs: inputs.networkx.subgraph(inputs.node_ids[::2]).copy(),
        },
    ),
    "undirected": Job(
        lambda inputs: inputs.uncached_graph.undirected(),
        {"igraph": lambda inputs: inputs.igraph.as_undirected("collapse", "sum")},
    ),
}
