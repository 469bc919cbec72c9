"""Block model inference with weights as edge covariates, compared with graph-tool.

graph-tool is given the family and the prior under which fiedler's partition is shortest, so both minimize the same
function, and it spends no time on choosing them. Both partitions are scored by ``description_length``.
"""

import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

import fiedler as fd
from fiedler_plugins.block_model.description_length.weight_models import WeightModelCandidates
from tests.benchmarks.block_model import start_graph_tool_server
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache, generate_lfr
from tests.support import read_real_graph
from tests.weighted_blocks import (
    NOISE_SAMPLERS,
    PLANTED_SAMPLERS,
    draw_noise_graph,
    draw_planted_graph,
    replace_weights,
)

SERVER_SCRIPT = """
import os, sys, numpy as np, graph_tool.all as gt
gt.openmp_set_num_threads(int(os.environ.get("FIEDLER_THREADS", 2)))
def load_graph(path, n_nodes, directed, family, prior):
    global graph, state_args
    arrays = np.load(path)
    graph = gt.Graph(n_nodes, directed=directed)
    covariate = graph.new_edge_property("double")
    graph.add_edge_list(arrays["edges"])
    covariate.a = arrays["covariates"]
    state_args = {"recs": [covariate], "rec_types": [family], "rec_params": [prior]}
    return n_nodes
def fit_blocks(path):
    state = gt.minimize_blockmodel_dl(graph, state_args=state_args)
    np.save(path, state.get_blocks().a)
    return state.entropy()
def compute_length(path):
    return gt.BlockState(graph, b=graph.new_vertex_property("int", np.load(path)), **state_args).entropy()
for line in sys.stdin:
    print(eval(line), flush=True)
"""


def send_graph(evaluate_expression, directory, graph, labels, weight_model):
    """Load ``graph`` in graph-tool, with the covariates and the prior that are shortest for ``labels``."""
    candidates = WeightModelCandidates(graph, weight_model, is_degree_corrected=True)
    _, model = candidates.select_model(labels, lambda nodes: 0.0, assortative=False)
    strength = model.prior.strength
    sources, targets, weights = graph.edges()
    if weight_model == "geometric":
        covariates = weights - 1
        family = "discrete-geometric"
        prior = {"alpha": strength, "beta": strength * model.prior.mean}
    else:
        values = np.log(weights) if weight_model == "lognormal" else weights
        covariates = (values - values.mean()) / values.std()
        family = "real-normal"
        prior = {"m0": 0, "k0": strength, "v0": 1, "nu0": strength}
    path = str(Path(directory) / "graph.npz")
    np.savez(path, edges=np.column_stack([sources, targets]), covariates=covariates)
    evaluate_expression(f"load_graph({path!r}, {graph.n_nodes}, {graph.directed}, {family!r}, {prior!r})")


def draw_weighted_lfr(node_count):
    """Return an LFR graph whose lognormal weights are heavier inside its communities."""
    graph = generate_lfr(node_count, 0.5)
    sources, targets, _ = graph.edges()
    groups = graph.node_data["community"]
    inside = groups[sources] == groups[targets]
    return replace_weights(graph, PLANTED_SAMPLERS["lognormal"](np.random.default_rng(0), inside))


def generate_inputs():
    """Yield each case's name, its graph, the ``weight_model`` to pass, and the family that graph-tool is given."""
    for family in ("geometric", "lognormal", "normal"):
        graph, _ = draw_planted_graph(family, node_count=1000, degree=40, group_count=4)
        yield f"auto, {family} groups, 20,000 edges", graph, "auto", family
    yield "auto, lognormal LFR, 30,000 edges", draw_weighted_lfr(3000), "auto", "lognormal"
    yield "geometric, celegansneural.gml", read_real_graph("celegansneural.gml"), "geometric", "geometric"
    school = read_real_graph("sp_data_school_day_1_g.gexf.gz", weight="count")
    yield "geometric, primary school", school, "geometric", "geometric"
    yield "lognormal, netscience.gml", read_real_graph("netscience.gml"), "lognormal", "lognormal"


def _infer_labels(graph, seeds, weight_model):
    return fd.detect(copy_without_cache(graph), "block_model", seed=next(seeds), weight_model=weight_model).codes


def compute_saving(graph, weight_model, labels):
    """Return the description length of one block, less that of ``labels``."""
    lengths = [
        fd.score(graph, dict(zip(graph.nodes, partition, strict=True)), "description_length", weight_model=weight_model)
        for partition in (np.zeros(graph.n_nodes, int), labels)
    ]
    return lengths[0] - lengths[1]


@register_benchmark("inference.weighted")
def benchmark_weighted_graphs():
    """Time the default effort. Quality is the nats saved relative to one block, so higher is better."""
    with start_graph_tool_server(SERVER_SCRIPT) as evaluate_expression, tempfile.TemporaryDirectory() as directory:
        labels_path = str(Path(directory) / "labels.npy")

        def prepare_peer(graph, family):
            send_graph(evaluate_expression, directory, graph, _infer_labels(graph, count(), family), family)

        def run_peer():
            evaluate_expression(f"fit_blocks({labels_path!r})")
            return np.load(labels_path)

        for name, graph, weight_model, family in generate_inputs():
            compute_quality = partial(compute_saving, graph, family)
            yield Case(
                name,
                partial(_infer_labels, graph, count(), weight_model),
                {"graph-tool": Peer(run_peer, 10, compute_quality, runs_in_server=True)},
                compute_quality,
                budget_seconds=0.5,
                prepare=partial(prepare_peer, graph, family),
            )


def _count_noise_blocks(distribution):
    """Return the largest block count over three sizes of noise."""
    graphs = [draw_noise_graph(distribution, node_count, seed=node_count) for node_count in (120, 1000, 5000)]
    return max(fd.detect(graph, "block_model").n_communities for graph in graphs)


def _measure_recovery(distribution):
    """Return the mean AMI with four planted groups, over five graphs."""
    samples = [draw_planted_graph(distribution, 600, 40, 4, seed) for seed in range(100, 105)]
    return np.mean([fd.compare(fd.detect(graph, "block_model"), groups).ami for graph, groups in samples])


@register_benchmark("inference.weight_noise")
def benchmark_weighted_noise():
    """Fit random graphs with independent weights. Quality is the largest block count."""
    for distribution in NOISE_SAMPLERS:
        run = partial(_count_noise_blocks, distribution)
        yield Case(distribution, run, compute_quality=float, goal="1", single_run=True)


@register_benchmark("inference.weight_groups")
def benchmark_weight_groups():
    """Fit random graphs whose groups show only in the weights. Quality is the AMI."""
    for distribution in PLANTED_SAMPLERS:
        run = partial(_measure_recovery, distribution)
        yield Case(distribution, run, compute_quality=float, goal="near 1", single_run=True)
