"""Local moving in parallel rounds, on small graphs with a lowered threshold for parallel work."""

from collections import Counter
from functools import partial
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import fiedler as fd
from fiedler import kit
from fiedler.kit.communities import current_task, multilevel, next_task, rounds, sweep
from fiedler.runtime import threads
from tests.support import make_planted_partition, make_random_graph

GRAPHS = {
    "planted": lambda: make_planted_partition(20, 400, internal_degree=8, noise_degree=4)[0],
    "arcs": lambda: make_random_graph(0, 8000, 30_000, directed=True, weighted=True, loops=True),
    "grid": lambda: fd.as_graph(nx.convert_node_labels_to_integers(nx.grid_2d_graph(120, 120))),
    "path": lambda: fd.as_graph(nx.path_graph(20_000)),
}


def force_parallel_rounds(monkeypatch):
    monkeypatch.setattr(rounds, "_MIN_PARALLEL_WORK", 21_000)
    monkeypatch.setattr(rounds, "_MIN_BLOCK_WORK", 64)
    monkeypatch.setattr(threads, "_MIN_SPAN_LENGTH", 500)


@pytest.mark.parametrize("method", ["leiden", "louvain", "ego_splitting", "infomap", "label_propagation"])
@pytest.mark.parametrize("graph_name", ["planted", "arcs"])
def test_detect_in_rounds_is_independent_of_thread_count(method, graph_name, monkeypatch):
    force_parallel_rounds(monkeypatch)
    graph = GRAPHS[graph_name]()
    serial, *parallel = (
        fd.Registry(fd.Config(threads=n_threads)).detect(graph, method).to_dict() for n_threads in (1, 2, 3, 16)
    )
    assert parallel == [serial] * 3


@pytest.mark.parametrize("graph_name", GRAPHS)
def test_leiden_in_rounds_matches_serial_modularity(graph_name, monkeypatch):
    graph = GRAPHS[graph_name]()
    serial = [fd.detect(graph, seed=seed) for seed in range(3)]
    force_parallel_rounds(monkeypatch)
    parallel = [fd.detect(graph, seed=seed) for seed in range(3)]
    assert (
        np.mean([partition.modularity for partition in parallel])
        > np.mean([partition.modularity for partition in serial]) - 0.003
    )
    nx_graph = graph.undirected().to("networkx")
    assert all(nx.is_connected(nx_graph.subgraph(group)) for group in parallel[0].communities)


@pytest.mark.parametrize("method", ["infomap", "label_propagation"])
def test_detect_in_rounds_recovers_planted_groups(method, monkeypatch):
    graph, planted_labels = make_planted_partition(40, 100, internal_degree=12, noise_degree=2)
    force_parallel_rounds(monkeypatch)
    assert fd.compare(fd.detect(graph, method), planted_labels).ami > 0.98


@pytest.mark.parametrize("graph_name", ["grid", "path", "planted"])
def test_label_propagation_in_rounds_ends_with_dominant_labels(graph_name, monkeypatch):
    force_parallel_rounds(monkeypatch)
    graph = GRAPHS[graph_name]()
    labels = fd.detect(graph, "label_propagation").labels
    votes = graph.adjacency @ sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    assert np.array_equal(votes[np.arange(len(labels)), labels], votes.max(axis=1).toarray().ravel())


@kit.jit(borrows=True)
def record_commits(commit_log, rounds, worker_state):
    """Log each committed node with the commit count that its proposal saw in ``rounds.gain``."""
    while next_task(rounds, worker_state):
        nodes, proposals, should_propose, should_commit = current_task(rounds, worker_state)
        for index in range(len(proposals)):
            if should_propose:
                proposals[index] = rounds.gain[0]
            if should_commit:
                commit_count = int(rounds.gain[0])
                commit_log[commit_count, 0] = nodes[index]
                commit_log[commit_count, 1] = proposals[index]
                rounds.gain[0] += 1


@pytest.mark.parametrize(("n_threads", "work", "round_size"), [(1, 30_000, 100), (5, 30_000, 100), (5, 1000, 1)])
def test_sweep_proposes_against_frozen_state_and_commits_in_order(n_threads, work, round_size, monkeypatch):
    commit_log = np.zeros((1599, 2), np.int64)
    objective = SimpleNamespace(proposal=np.dtype(np.int64), work=partial(record_commits, commit_log))
    force_parallel_rounds(monkeypatch)
    with fd.Registry(fd.Config(threads=n_threads)).activate():
        assert sweep(objective, np.arange(1599), work) == 1599
    assert commit_log.tolist() == [[node, node // round_size * round_size] for node in range(1599)]


def test_connected_components_in_parallel_match_scipy():
    graph = fd.generate("erdos_renyi", n=1_000_000, m=600_000, seed=0)
    with fd.Registry(fd.Config(threads=8)).activate():
        components = kit.graphs.connected_pieces(graph.csr, undirected=True)
    assert np.array_equal(components, csgraph.connected_components(graph.adjacency)[1])


@pytest.mark.parametrize("n_groups", [1, 40, 3000])
def test_partition_in_parallel_numbers_groups_by_size_then_first_node(n_groups, monkeypatch):
    force_parallel_rounds(monkeypatch)
    labels = np.random.default_rng(0).integers(n_groups, size=9000).tolist()
    rank = {label: rank for rank, (label, _) in enumerate(Counter(labels).most_common())}
    with fd.Registry(fd.Config(threads=5)).activate():
        partition = fd.Partition(fd.Graph.from_blocks(9000, []), labels)
    assert partition.labels.tolist() == [rank[label] for label in labels]


@pytest.mark.parametrize("objective", [{}, {"objective": "cpm", "resolution": 0.2}])
def test_leiden_recovers_from_high_initial_resolution(objective, monkeypatch):
    monkeypatch.setattr(multilevel, "_MIN_SIZE_TO_SKIP_REFINEMENT", 0)
    graph = fd.generate("block_model", sizes=[150, 150], p_in=0.9, p_out=0.05, seed=0)
    assert fd.detect(graph, **objective).communities == [set(range(150)), set(range(150, 300))]


@pytest.mark.parametrize("n_groups", [1, 3, 500])
def test_connected_components_within_groups_match_scipy(n_groups):
    graph = fd.generate("erdos_renyi", n=200_000, m=500_000, seed=0)
    groups = np.random.default_rng(0).integers(n_groups, size=200_000)
    sources, targets, _ = graph.edges()
    internal_graph = fd.Graph.from_blocks(200_000, [graph.edges().where(groups[sources] == groups[targets])])
    with fd.Registry(fd.Config(threads=8)).activate():
        components = kit.graphs.connected_pieces(graph.csr, groups, undirected=True)
    assert np.array_equal(components, csgraph.connected_components(internal_graph.adjacency)[1])
