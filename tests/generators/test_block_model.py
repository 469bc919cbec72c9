import numpy as np
import pytest

import fiedler as fd

SIZES = [3, 2, 1]
GROUPS = np.array([0, 0, 0, 1, 1, 2])
PROBABILITIES = np.array([[0.6, 0.1, 0], [0.1, 1, 0.3], [0, 0.3, 0.5]])
DEGREES = np.array([1, 4, 1, 3, 0, 2])


def compute_propensities(degrees):
    return degrees / (np.bincount(GROUPS, degrees) / SIZES)[GROUPS]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("is_degree_corrected", [False, True])
@pytest.mark.parametrize("is_planted_partition", [False, True])
def test_block_model_pair_frequencies_match_probabilities(is_planted_partition, is_degree_corrected, directed):
    sample_count = 700
    if is_planted_partition:
        matrix = 0.15 + 0.45 * np.eye(3)
        params = {"p_in": 0.6, "p_out": 0.15}
    else:
        matrix = PROBABILITIES + np.triu(PROBABILITIES, 1) if directed else PROBABILITIES
        params = {"probabilities": matrix}
    expected = matrix[np.ix_(GROUPS, GROUPS)] * (1 - np.eye(6))
    if is_degree_corrected:
        in_degrees = DEGREES[::-1] if directed else DEGREES
        params |= {"degrees": DEGREES, "in_degrees": in_degrees if directed else None}
        expected = np.minimum(expected * np.outer(compute_propensities(DEGREES), compute_propensities(in_degrees)), 1)
    graphs = [
        fd.generate("block_model", sizes=SIZES, directed=directed, seed=seed, **params) for seed in range(sample_count)
    ]
    frequencies = np.mean([graph.adjacency.toarray() for graph in graphs], axis=0)
    standard_errors = np.sqrt(expected * (1 - expected) / sample_count)
    assert (np.abs(frequencies - expected) <= 4 * standard_errors + 1e-9).all()
    assert graphs[0].node_data["community"].tolist() == GROUPS.tolist()


def test_block_model_with_many_groups_has_expected_edge_counts():
    graph = fd.generate("block_model", sizes=[50] * 2000, p_in=0.2, p_out=2e-5, seed=0)
    expected_internal = 2000 * 1225 * 0.2
    expected_external = 100_000 * 99_950 / 2 * 2e-5
    expected_total = expected_internal + expected_external
    groups = graph.node_data["community"]
    sources, targets, _ = graph.edges()
    assert graph.n_edges == pytest.approx(expected_total, rel=0.005)
    assert (groups[sources] != groups[targets]).mean() == pytest.approx(expected_external / expected_total, rel=0.015)
