"""Block model inference, compared with graph-tool.

pip cannot install graph-tool, so the environment variable FIEDLER_GRAPH_TOOL names a Python interpreter that has it.
"""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache, generate_lfr, load_simple_graph

VARIANT_PARAMS = {"general": {}, "assortative": {"structure": "assortative"}, "nested": {"nested": True}}
# The shorter description length of two runs of graph-tool 2.98, for each variant in the order above.
REFERENCE_LENGTHS = {
    "football.gml": (1787.36, 1764.90, 1782.02),
    "email-Eu-core.txt": (46373, 49182, 46125),
    "polblogs.gml.gz": (51896, 53899, 51816),
    "ca-GrQc.txt": (79825, 79705, 76003),
    "lastfm_asia_edges.csv": (154086, 160111, 151295),
    "PGPgiantcompo.graph": (153268, 153699, 146966),
    "facebook_combined.txt.gz": (206515, 244378),
    "email-Enron.txt.gz": (993017, 1085312),
}
_SERVER_SCRIPT = """
import sys, numpy as np, graph_tool.all as gt
gt.openmp_set_num_threads(2)
def load_graph(path, n_nodes):
    global graph
    graph = gt.Graph(n_nodes, directed=False)
    graph.add_edge_list(np.load(path))
    return n_nodes
fit_general = lambda: gt.minimize_blockmodel_dl(graph).entropy()
fit_assortative = lambda: gt.minimize_blockmodel_dl(graph, state=gt.PPBlockState).entropy()
fit_nested = lambda: gt.minimize_nested_blockmodel_dl(graph).entropy()
for line in sys.stdin:
    print(eval(line), flush=True)
"""


def _fit_description_length(graph, seeds, **params):
    """Fit the block model to ``graph`` with the next of ``seeds``, and return the description length."""
    return fd.detect(copy_without_cache(graph), "block_model", seed=next(seeds), **params).details["description_length"]


@contextmanager
def start_graph_tool_server(script):
    """Yield a function that evaluates a numeric expression in ``script``, which runs with graph-tool."""
    interpreter = os.environ.get("FIEDLER_GRAPH_TOOL")
    if not interpreter:
        pytest.skip("FIEDLER_GRAPH_TOOL is not set to a Python interpreter that has graph-tool")
    command = [interpreter, "-W", "ignore", "-c", script]
    with subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def evaluate_expression(expression):
            print(expression, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield evaluate_expression


@register_benchmark("inference.normal")
def benchmark_normal_effort():
    """Time the default effort. Quality is the description length, which may be 0.1% above graph-tool's."""
    with start_graph_tool_server(_SERVER_SCRIPT) as evaluate_expression, tempfile.TemporaryDirectory() as directory:

        def send_graph(graph):
            path = Path(directory) / "edges.npy"
            np.save(path, np.column_stack(graph.edges()[:2]))
            evaluate_expression(f"load_graph({str(path)!r}, {graph.n_nodes})")

        graphs = [
            (name, load_simple_graph(name), len(lengths))
            for name, lengths in REFERENCE_LENGTHS.items()
            if name != "football.gml"
        ]
        graphs.append(("LFR, 100,000 edges", generate_lfr(10_000, 0.5), 2))
        for name, graph, n_variants in graphs:
            for variant in list(VARIANT_PARAMS)[:n_variants]:
                peer = Peer(partial(evaluate_expression, f"fit_{variant}()"), 10, float, runs_in_server=True)
                yield Case(
                    f"{variant}, {name}",
                    partial(_fit_description_length, graph, count(), **VARIANT_PARAMS[variant]),
                    {"graph-tool": peer},
                    float,
                    budget_seconds=0.5,
                    prepare=partial(send_graph, graph),
                )


@register_benchmark("inference.best")
def benchmark_best_effort():
    """Time effort="best". Quality is the description length."""
    for name, lengths in REFERENCE_LENGTHS.items():
        for (variant, params), reference in zip(VARIANT_PARAMS.items(), lengths, strict=False):
            run = partial(_fit_description_length, load_simple_graph(name), count(), effort="best", **params)
            yield Case(f"{variant}, {name}", run, compute_quality=float, goal=f"{reference} or less", single_run=True)


@register_benchmark("inference.million")
def benchmark_million_edges():
    """Time a million edges. Quality is the block count; the target is under 300 times Leiden's time."""
    graph = generate_lfr(100_000)

    def count_communities(*method, **params):
        return fd.detect(copy_without_cache(graph), *method, **params).n_communities

    for variant, params in VARIANT_PARAMS.items():
        peers = {"leiden": Peer(count_communities, 1 / 300, float)}
        yield Case(
            f"{variant}, LFR", partial(count_communities, "block_model", **params), peers, float, single_run=True
        )


def _measure_calibration(**params):
    """Return the accuracy on the nodes whose most likely block has a probability between 0.65 and 0.75."""
    outcomes = []
    for seed in range(8):
        graph = fd.generate("block_model", sizes=[1000, 1000], p_in=0.00575, p_out=0.00225, seed=seed)
        probabilities = fd.detect(graph, "block_model", k=2, probabilities=True, **params).probabilities
        is_correct = probabilities.argmax(axis=1) == graph.node_data["community"]
        if is_correct.mean() <= 0.5:  # The two block labels are swapped.
            is_correct = ~is_correct
        is_in_bin = np.abs(probabilities.max(axis=1) - 0.7) < 0.05
        outcomes += is_correct[is_in_bin].tolist()
    return np.mean(outcomes)


@register_benchmark("inference.calibration")
def benchmark_calibration():
    """Fit two blocks at 1.5 times the detectability limit. Quality is the accuracy at probabilities of 65% to 75%."""
    for degree_correction in (True, False):
        run = partial(_measure_calibration, degree_correction=degree_correction)
        name = f"degree_correction={degree_correction}"
        yield Case(name, run, compute_quality=float, goal="about 0.7", single_run=True)
