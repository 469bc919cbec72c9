"""The expected description lengths were computed with graph-tool 2.98."""

import numpy as np
import pytest

import fiedler as fd
from fiedler_plugins.block_model.description_length.integer_partitions import (
    build_log_partition_table,
    compute_log_partition_counts,
)
from tests.support import CLIQUE_COMMUNITIES, TRIANGLE_COMMUNITIES, make_bridged_triangles, read_real_graph

DIRECTED_EDGES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (2, 3)]
MODEL_VARIANTS = [{}, {"degree_correction": False}, {"structure": "assortative"}]


def compute_lengths(graph, partition):
    return [
        fd.score(graph, partition, "description_length", weight_model="count", **variant) for variant in MODEL_VARIANTS
    ]


@pytest.mark.parametrize(
    ("graph", "partition", "expected"),
    [
        (make_bridged_triangles(), [0] * 6, [14.4575, 13.4992, 14.4575]),
        (make_bridged_triangles(), TRIANGLE_COMMUNITIES, [19.2884, 17.6186, 19.7302]),
        (fd.as_graph(DIRECTED_EDGES, directed=True), TRIANGLE_COMMUNITIES, [25.5185, 22.9815]),
        (fd.sample("three_cliques"), CLIQUE_COMMUNITIES, [58.5055, 54.0493, 57.2535]),
    ],
)
def test_description_length_matches_graph_tool_on_small_graphs(graph, partition, expected):
    assert compute_lengths(graph, partition)[: len(expected)] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("directed", "expected"), [(False, [334.5989, 392.819, 331.4745]), (True, [383.3812, 496.8851])]
)
def test_description_length_matches_graph_tool_with_multiedges_loops_and_isolated_nodes(directed, expected):
    edges = [(step * 7 % 20, step * step % 19, 1 + step % 3) for step in range(90)]
    graph = fd.Graph.from_edges(*zip(*edges, strict=True), nodes=range(23), directed=directed)
    assert compute_lengths(graph, np.arange(23) % 3)[: len(expected)] == pytest.approx(expected, abs=1e-3)


def test_description_length_matches_graph_tool_on_football():
    football = read_real_graph("football.gml")
    assert compute_lengths(football, dict.fromkeys(football.nodes, 0))[0] == pytest.approx(2035.50, abs=0.005)


def test_exact_table_matches_known_partition_counts():
    assert np.exp(build_log_partition_table(101)[[2, 3, 100], [9, 12, 100]]) == pytest.approx([5, 19, 190_569_292])


def test_compute_log_partition_counts_approximation_continues_exact_values():
    max_parts = np.array([1, 3, 30, 300, 3000])
    second_last_exact, last_exact, first_approximate = (
        compute_log_partition_counts(np.full(5, total), max_parts) for total in (9998, 9999, 10_000)
    )
    assert first_approximate == pytest.approx(2 * last_exact - second_last_exact, abs=0.02)


def test_description_length_count_rejects_fractional_weights():
    with pytest.raises(fd.UnsupportedError, match=r"2\.5 is not an integer; use weight=None"):
        compute_lengths(make_bridged_triangles(2.5), TRIANGLE_COMMUNITIES)


def test_description_length_count_rejects_weight_sum_over_limit():
    with pytest.raises(fd.UnsupportedError, match="up to 1,073,741,823"):
        compute_lengths(make_bridged_triangles(1e12), TRIANGLE_COMMUNITIES)
