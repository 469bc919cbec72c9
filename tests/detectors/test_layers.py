"""Multilayer detection, against the formulas evaluated on dense matrices."""

import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from fiedler.kit.communities import LayeredNodeWeights, build_base_level, compute_quality, rounds
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    TRIANGLE_COMMUNITIES,
    enumerate_partitions,
    make_planted_partition,
    make_random_graph,
    to_dense_adjacency,
)

TWO_LAYERS = {"first": BRIDGED_TRIANGLE_EDGES, "second": [(0, 1), (2, 3), (2, 4), (3, 4), (3, 5), (4, 5)]}


def compute_modularity_terms(graph, labels):
    """Return the numerator and the denominator of signed modularity, with a null model for each edge sign."""
    is_same_community = np.equal.outer(labels, labels)
    numerator = 0
    for sign in (1, -1):
        weights = np.maximum(sign * to_dense_adjacency(graph), 0)
        if weights.any():
            expected_weights = np.outer(weights.sum(1), weights.sum(0)) / weights.sum()
            numerator += sign * ((weights - expected_weights) * is_same_community).sum()
    return numerator, np.abs(to_dense_adjacency(graph)).sum()


def compute_multilayer_modularity(layers, labels, coupling=0):
    """Return the multilayer modularity by its formula. ``labels`` has a dict for each layer."""
    graphs = list(layers.values())
    layer_terms = [
        compute_modularity_terms(graph, [layer_labels[node] for node in graph.nodes])
        for graph, layer_labels in zip(graphs, labels, strict=True)
    ]
    numerator, denominator = np.sum(layer_terms, 0)
    for index in range(1, len(graphs)):
        for node in set(graphs[index].nodes) & set(graphs[index - 1].nodes):
            denominator += 2 * coupling
            if labels[index][node] == labels[index - 1][node]:
                numerator += 2 * coupling
    return numerator / denominator


def generate_layers(seed, n_nodes=7, n_layers=3):
    """Return random layers, from each of which some nodes are absent."""
    rng = np.random.default_rng(seed)
    graphs = {}
    for index in range(n_layers):
        graph = make_random_graph(
            100 * seed + index, n_nodes, 2 * n_nodes, directed=seed % 2 == 1, weighted=True, loops=True
        )
        sources, targets, weights = graph.edges()
        signs = rng.choice([1, 1, -1], len(weights)) if seed % 3 == 0 else 1
        graph = fd.Graph.from_edges(sources, targets, weights * signs, directed=graph.directed, nodes=range(n_nodes))
        graphs[index] = graph.take(rng.random(n_nodes) < 0.8)
    return fd.Layers(graphs)


def test_detect_shared_partition_matches_reference_values():
    layers = fd.Layers(TWO_LAYERS)
    partition = fd.detect(layers)
    assert partition.communities == TRIANGLE_COMMUNITIES
    assert partition.modularity == pytest.approx(19 / 78)
    assert fd.modularity(layers, TRIANGLE_COMMUNITIES) == fd.score(partition.graph, partition) == pytest.approx(19 / 78)


def test_detect_with_weak_coupling_matches_reference_values():
    layers = fd.Layers(TWO_LAYERS)
    partitions = fd.detect(layers, coupling=0.1)
    communities = [sorted(map(sorted, partition.communities)) for partition in partitions.values()]
    assert communities == [[[0, 1, 2], [3, 4, 5]], [[0, 1], [2, 3, 4, 5]]]
    assert partitions.modularity == pytest.approx(0.343137, abs=1e-6)
    assert fd.modularity(layers, partitions) == pytest.approx(0.343137, abs=1e-6)


def test_detect_with_strong_coupling_matches_shared_partition():
    layers = fd.Layers(TWO_LAYERS)
    partitions = fd.detect(layers, coupling=1)
    assert partitions["first"].to_dict() == partitions["second"].to_dict() == fd.detect(layers).to_dict()
    assert partitions.modularity == pytest.approx(0.482456, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_detect_shared_partition_is_near_brute_force_optimum(seed):
    layers = generate_layers(seed, 6)
    result = fd.detect(layers, effort="best" if seed < 2 else "normal")
    assert result.modularity == pytest.approx(compute_multilayer_modularity(layers, [result.to_dict()] * 3))
    positive_graph = nx.Graph(result.graph.symmetrized().positive().to("networkx"))
    feasible_modularities = []
    for labels in enumerate_partitions(len(layers.nodes)):
        membership = dict(zip(layers.nodes, labels, strict=True))
        if all(nx.is_connected(positive_graph.subgraph(group)) for group in nx.utils.groups(membership).values()):
            feasible_modularities.append(compute_multilayer_modularity(layers, [membership] * 3))
    assert result.modularity > max(feasible_modularities) - 0.02


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("uses_hash_table", [False, True])
def test_compute_quality_is_affine_in_multilayer_modularity(seed, uses_hash_table, monkeypatch):
    monkeypatch.setattr(LayeredNodeWeights, "needs_hash_table", lambda *_: uses_hash_table)
    layers = generate_layers(seed)
    graph, layering = layers.flattened(0.7)
    level = build_base_level(graph, "modularity", 1, layers=layering)
    labelings = np.random.default_rng(seed).integers(3, size=(4, graph.n_nodes)).astype(np.uint32)
    modularities = []
    for labels in labelings:
        memberships = [
            dict(zip(layer.nodes, labels[node_indices], strict=True))
            for layer, node_indices in zip(layers.values(), layering.positions, strict=True)
        ]
        modularities.append(compute_multilayer_modularity(layers, memberships, 0.7))
    slopes = np.diff([compute_quality(level, labels) for labels in labelings]) / np.diff(modularities)
    assert slopes == pytest.approx([abs(slopes[0])] * 3)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("uses_hash_table", [False, True])
def test_detect_with_coupling_reports_multilayer_modularity(seed, uses_hash_table, monkeypatch):
    monkeypatch.setattr(LayeredNodeWeights, "needs_hash_table", lambda *_: uses_hash_table)
    layers = generate_layers(seed)
    result = fd.detect(layers, coupling=0.7)
    assert result.modularity == pytest.approx(
        compute_multilayer_modularity(layers, list(result.to_dict().values()), 0.7)
    )


def test_detect_combines_layers_that_are_too_sparse_alone():
    graphs = {
        index: make_planted_partition(20, 50, internal_degree=2, noise_degree=3, seed=index)[0] for index in range(6)
    }
    planted_labels = np.arange(1000) // 50
    layers = fd.Layers(graphs)
    assert fd.compare(fd.detect(graphs[0]), planted_labels).ami < 0.3
    assert fd.compare(fd.detect(layers), planted_labels).ami > 0.9
    assert fd.compare(fd.detect(layers, "louvain"), planted_labels).ami > 0.9


@pytest.mark.parametrize("method", ["leiden", "louvain"])
@pytest.mark.parametrize("coupling", [0.5, 1, 2])
def test_detect_with_strong_coupling_finds_merges_and_splits(method, coupling):
    sizes = [[40, 30, 60], [40, 30, 60], [70, 60], [70, 35, 25], [70, 35, 25]]
    weeks = [
        fd.generate("block_model", sizes=week_sizes, p_in=0.4, p_out=0.01, seed=index)
        for index, week_sizes in enumerate(sizes)
    ]
    result = fd.detect(fd.Layers(dict(enumerate(weeks))), method, coupling=coupling)
    assert [sorted(result[week].sizes) for week in (0, 2, 4)] == [sorted(sizes[week]) for week in (0, 2, 4)]


def test_detect_with_coupling_tracks_split_community():
    stable_clique = nx.complete_graph(range(20, 30))
    before_split = nx.compose(nx.complete_graph(12), stable_clique)
    after_split = nx.compose(nx.disjoint_union(nx.complete_graph(8), nx.complete_graph(4)), stable_clique)
    layers = fd.Layers(dict(enumerate([before_split, before_split, after_split, after_split])))
    partitions = fd.detect(layers, coupling=0.2)
    labels = [[partition.community_of(node) for node in (0, 11, 20)] for partition in partitions.values()]
    assert labels == [[0, 0, 1], [0, 0, 1], [0, 2, 1], [0, 2, 1]]


def generate_daily_edges(n_days, n_nodes, n_rows):
    rng = np.random.default_rng(0)
    sources = rng.integers(n_nodes, size=n_rows)
    targets = sources // 20 * 20 + rng.integers(20, size=n_rows)
    return fd.Graph.from_edges(sources, targets, edge_data={"day": rng.integers(n_days, size=n_rows)})


@pytest.mark.parametrize("coupling", [None, 1])
def test_detect_memory_scales_with_present_nodes(coupling):
    fd.detect(generate_daily_edges(365, 2000, 2000).layers("day"), coupling=coupling)
    graph = generate_daily_edges(365, 20_000, 20_000)
    tracemalloc.start()
    fd.detect(graph.layers("day"), coupling=coupling)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 4 * 365 * graph.n_nodes


@pytest.mark.parametrize("coupling", [None, 1])
@pytest.mark.parametrize("n_days", [3, 60])
def test_detect_in_layers_is_independent_of_thread_count(coupling, n_days, monkeypatch):
    monkeypatch.setattr(rounds, "_MIN_PARALLEL_WORK", 21_000)
    layers = generate_daily_edges(n_days, 4000, 40_000).layers("day")
    serial, parallel = (
        fd.Registry(fd.Config(threads=n_threads)).detect(layers, coupling=coupling) for n_threads in (1, 3)
    )
    assert serial.to_dict() == parallel.to_dict()


def test_leiden_cpm_counts_pair_in_each_layer_with_both_nodes():
    layers = fd.Layers({"x": [("a", "b", 3)], "y": nx.empty_graph("ab"), "z": nx.empty_graph("ac")})
    partitions = [fd.detect(layers, objective="cpm", resolution=resolution) for resolution in (1.4, 1.6)]
    assert [partition.n_communities for partition in partitions] == [2, 3]
    assert fd.score(layers, partitions[0]) == pytest.approx(0.2)


@pytest.mark.parametrize("file_name", ["result.csv", "result.parquet", "result.json"])
def test_write_round_trips_partition_per_layer(file_name, tmp_path):
    result = fd.detect(fd.Layers({"z": [("007", "b")], "a": [("b", "c"), ("x", "y")]}), coupling=1)
    assert result.to_frame().rows()[:3] == [("007", "z", 0), ("b", "z", 0), ("b", "a", 0)]
    fd.write(result, tmp_path / file_name)
    for restored in (fd.read_partition(tmp_path / file_name), pickle.loads(pickle.dumps(result))):
        assert list(restored.to_dict().items()) == list(result.to_dict().items())


def test_layers_union_matches_ids_by_text_and_joins_attributes():
    first = fd.Graph.from_edges([1], [2], nodes=[1, 2], node_data={"age": [30, 40]})
    union = fd.Layers({"x": first, "y": [("2", "b"), ("1", "2")]}).union
    assert (list(union.nodes), union.node_data["age"].tolist()) == (["1", "2", "b"], [30, 40, None])
    assert union.edges().weights.tolist() == [2, 1]


def test_update_and_subdivide_accept_shared_partition():
    partition = fd.detect(fd.Layers(TWO_LAYERS))
    new_layers = fd.Layers(TWO_LAYERS | {"third": [(5, 6)]})
    hierarchy = fd.subdivide(partition, 2)
    updated_hierarchy = fd.update(hierarchy, new_layers)
    assert updated_hierarchy[0].to_dict() == hierarchy[0].to_dict() | {6: 1}
    assert updated_hierarchy[-1].sizes.max() == 2
    expected = compute_multilayer_modularity(new_layers, [updated_hierarchy[0].to_dict()] * 3)
    assert fd.update(partition, new_layers).modularity == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda layers: fd.detect(layers, "infomap"), "takes no layers; use leiden or louvain"),
        (lambda layers: fd.detect(layers, backend="igraph"), "can't use layers="),
        (lambda layers: fd.detect(layers, coupling=-1), "0 or more"),
        (lambda layers: fd.detect(BRIDGED_TRIANGLE_EDGES, coupling=1), "it requires Layers"),
        (lambda layers: fd.detect(BRIDGED_TRIANGLE_EDGES, layers="kind"), "in place of the graph"),
        (lambda layers: fd.describe(layers), "needs a single graph"),
        (lambda layers: fd.significance(layers.union, fd.detect(layers)), "no null model for layers"),
        (lambda layers: fd.compare(fd.detect(layers, coupling=1), TRIANGLE_COMMUNITIES), "choose one by its name"),
        (lambda layers: fd.update(fd.detect(layers), BRIDGED_TRIANGLE_EDGES), "pass the new graph as Layers"),
        (
            lambda layers: fd.Layers({"x": nx.DiGraph(BRIDGED_TRIANGLE_EDGES), "y": BRIDGED_TRIANGLE_EDGES}),
            "only some layers are directed",
        ),
        (lambda layers: layers["frist"], "did you mean 'first'"),
    ],
)
def test_layers_reject_unsupported_calls(call, message):
    with pytest.raises(fd.FiedlerError, match=message):
        call(fd.Layers(TWO_LAYERS))
