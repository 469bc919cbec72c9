"""The block model's kernels, against recomputed description lengths and against enumeration."""

from collections import Counter
from itertools import islice, product

import numpy as np
import pytest

import fiedler as fd
from fiedler_plugins.block_model.description_length.supernodes import build_node_supernodes
from fiedler_plugins.block_model.detector import moves
from fiedler_plugins.block_model.detector.cost_kernels import ASSORTATIVE, GENERAL, UPPER_LEVEL
from fiedler_plugins.block_model.detector.model import BlockModel
from fiedler_plugins.block_model.detector.moves import BlockMover
from fiedler_plugins.block_model.detector.sampling import iterate_samples
from tests.support import BRIDGED_TRIANGLE_EDGES

SAMPLE_COUNT = 6000


def generate_multigraph(seed, n_nodes, n_edges, directed):
    """Return a random graph with integer weights, whose last two nodes are isolated."""
    rng = np.random.default_rng(seed)
    endpoints = rng.integers(n_nodes - 2, size=(2, n_edges))
    multiplicities = rng.integers(1, 4, n_edges)
    return fd.Graph.from_edges(*endpoints, multiplicities, nodes=range(n_nodes), directed=directed)


def canonicalize_labels(labels):
    """Return ``labels`` with each block labelled by its first node."""
    return tuple(np.unique(labels, return_index=True)[1][list(labels)].tolist())


@pytest.mark.parametrize(("n_nodes", "n_blocks"), [(60, 5), (3000, 700)], ids=["dense rows", "hashed rows"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("variant", "corrected"),
    [(GENERAL, True), (GENERAL, False), (ASSORTATIVE, True), (ASSORTATIVE, False), (UPPER_LEVEL, False)],
)
def test_run_greedy_sweep_returns_decrease_in_length(variant, corrected, directed, n_nodes, n_blocks):
    nodes = build_node_supernodes(generate_multigraph(0, n_nodes, 4 * n_nodes, directed), is_degree_corrected=corrected)
    model = BlockModel(nodes, variant, np.random.default_rng(0))
    initial_fit = model.evaluate_partition(np.arange(n_nodes, dtype=np.uint32) % n_blocks)
    mover = BlockMover(model, nodes, initial_fit.labels, initial_fit)
    gain = mover.run_greedy_sweep(temperature=1) + mover.run_greedy_sweep() + mover.run_greedy_sweep()
    assert gain > 10
    assert initial_fit.length - model.evaluate_partition(mover.labels).length == pytest.approx(gain, abs=1e-5)


@pytest.mark.parametrize("directed", [False, True])
def test_run_greedy_sweep_returns_lower_bound_in_nested_model(directed):
    nodes = build_node_supernodes(generate_multigraph(1, 400, 1500, directed), is_degree_corrected=True)
    model = BlockModel(nodes, GENERAL, np.random.default_rng(0))
    labels = np.arange(400, dtype=np.uint32) % 24
    initial_fit = model.evaluate_partition(labels, [np.arange(24) % 6, np.arange(6) % 2])
    mover = BlockMover(model, nodes, labels, initial_fit)
    gain = mover.run_greedy_sweep() + mover.run_greedy_sweep()
    final_fit = model.evaluate_partition(mover.labels, initial_fit.upper_labels)
    assert 10 < gain <= initial_fit.length - final_fit.length < 1.3 * gain


@pytest.mark.parametrize(("k", "max_candidates"), [(2, 16), (3, 2)], ids=["all blocks", "some blocks"])
@pytest.mark.parametrize(("structure", "directed"), [("general", False), ("general", True), ("assortative", False)])
def test_iterate_samples_draws_from_exact_posterior(structure, directed, k, max_candidates, monkeypatch):
    monkeypatch.setattr(moves, "_MAX_SAMPLING_CANDIDATES", max_candidates)
    graph = fd.as_graph([*BRIDGED_TRIANGLE_EDGES, (0, 0)], directed=directed)
    partitions = {
        canonicalize_labels(labels): labels for labels in product(range(k), repeat=6) if len(set(labels)) == k
    }
    lengths = [
        fd.score(graph, list(labels), "description_length", structure=structure) for labels in partitions.values()
    ]
    posterior = np.exp(np.negative(lengths))
    expected_counts = SAMPLE_COUNT * posterior / posterior.sum()

    variant = GENERAL if structure == "general" else ASSORTATIVE
    model = BlockModel(build_node_supernodes(graph, is_degree_corrected=True), variant, np.random.default_rng(0))
    samples = iterate_samples(model, model.evaluate_partition(np.arange(6, dtype=np.uint32) % k))
    counts = Counter(map(canonicalize_labels, islice(samples, SAMPLE_COUNT)))
    errors = np.abs([counts[partition] for partition in partitions] - expected_counts)
    assert (errors < 6 * np.sqrt(expected_counts + 1)).all()
    total_variation = errors.sum() / (2 * SAMPLE_COUNT)
    assert total_variation < 0.025 * k
