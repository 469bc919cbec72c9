"""Detection from every input type, which has a higher target speedup than the survey's jobs."""

from functools import partial

import igraph
import polars as pl

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import JobInputs, generate_lfr_variants


def _build_sources(inputs):
    """Map each input type to the graph of ``inputs`` in that type, and a function that converts it to igraph."""
    directed = inputs.graph.directed
    convert_frame = partial(igraph.Graph.DataFrame, directed=directed, use_vids=not directed)
    return {
        "networkx": (inputs.networkx, igraph.Graph.from_networkx),
        "igraph": (inputs.igraph, lambda graph: graph),
        "scipy": (inputs.scipy, partial(igraph.Graph.Weighted_Adjacency, mode="directed" if directed else "max")),
        "pandas": (inputs.pandas, convert_frame),
        "polars": (pl.from_pandas(inputs.pandas), lambda frame: convert_frame(frame.to_pandas())),
        "tuples": (inputs.edge_tuples, partial(igraph.Graph.TupleList, directed=directed, weights=directed)),
    }


def _run_fiedler(source, directed):
    return fd.detect(fd.as_graph(source, directed=directed))


def _run_igraph(convert_to_igraph, source, weight_attribute):
    return convert_to_igraph(source).community_leiden("modularity", weight_attribute)


@register_benchmark("ways.ways_in")
def benchmark_input_types():
    """Time conversion and detection. The peer converts to igraph and runs its Leiden."""
    for label, graph in generate_lfr_variants(1000, 30_000):
        inputs = JobInputs(graph)
        for input_type, (source, convert_to_igraph) in _build_sources(inputs).items():
            peer = Peer(partial(_run_igraph, convert_to_igraph, source, inputs.weight_attribute), 2)
            run = partial(_run_fiedler, source, graph.directed)
            yield Case(f"{input_type}, {label}", run, {"igraph": peer}, budget_seconds=1)
