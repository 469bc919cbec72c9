"""Estimate the initiator from the counts of edges, two-stars, three-stars and triangles (Gleich and Owen)."""

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array

# The bounds on the entries of a fitted initiator.
MIN_PROBABILITY = 1e-4
MAX_PROBABILITY = 0.9999
# Real graphs have more triangles than any Kronecker graph, so that count must not dominate the others.
_TRIANGLE_WEIGHT = 0.3
# For edges, two-stars, three-stars and triangles.
_RESIDUAL_WEIGHTS = (3, 1, 0.5, _TRIANGLE_WEIGHT)


def compute_expected_counts(initiator: Array, power: int) -> Array:
    """Return the expected numbers of ordered edges, two-stars, three-stars and closed walks of length 3.

    ``initiator`` must be symmetric. Self-loops are excluded.
    """
    diagonal = initiator.diagonal()
    row_sums = initiator.sum(axis=1)
    square_sums = (initiator**2).sum(axis=1)

    def sum_over_nodes(digit_values: Array) -> float:
        """Return the sum, over all nodes, of the product of ``digit_values`` at each of the node's digits."""
        return float(digit_values.sum() ** power)

    two_stars = (
        sum_over_nodes(row_sums**2)
        - sum_over_nodes(square_sums)
        - 2 * sum_over_nodes(row_sums * diagonal)
        + 2 * sum_over_nodes(diagonal**2)
    )
    three_stars = (
        sum_over_nodes(row_sums**3)
        - 3 * sum_over_nodes(row_sums * square_sums)
        + 2 * sum_over_nodes((initiator**3).sum(axis=1))
        - 3 * sum_over_nodes(row_sums**2 * diagonal)
        + 3 * sum_over_nodes(square_sums * diagonal)
        + 6 * sum_over_nodes(row_sums * diagonal**2)
        - 6 * sum_over_nodes(diagonal**3)
    )
    closed_walks = (
        sum_over_nodes(np.linalg.matrix_power(initiator, 3).diagonal())
        - 3 * sum_over_nodes(square_sums * diagonal)
        + 2 * sum_over_nodes(diagonal**3)
    )
    return np.array([sum_over_nodes(row_sums) - sum_over_nodes(diagonal), two_stars, three_stars, closed_walks])


def estimate_by_moments(graph: fd.Graph, initiator_size: int, power: int) -> Array:
    """Return a symmetric initiator, with decreasing row sums, whose expected counts best match those of ``graph``.

    A directed graph is fitted as undirected, and the result is scaled to the directed graph's density.
    """
    from scipy.optimize import least_squares

    simple_graph = graph.simple()
    degrees = simple_graph.strengths[0]
    star_counts = np.cumprod([degrees, degrees - 1, degrees - 2], axis=0).sum(axis=1)
    observed_counts = np.append(star_counts, 2 * kit.graphs.triangles_at(simple_graph).sum())
    upper_indices = np.triu_indices(initiator_size)

    def build_initiator(entries: Array) -> Array:
        """Return the symmetric matrix whose upper triangle, including the diagonal, is ``entries``."""
        initiator = np.zeros((initiator_size, initiator_size))
        initiator[upper_indices] = entries
        initiator.T[upper_indices] = entries
        return initiator

    def compute_residuals(entries: Array) -> Array:
        """Return the weighted log-ratios of expected to observed counts, for the upper triangle ``entries``."""
        predicted_counts = np.maximum(compute_expected_counts(build_initiator(entries), power), 0)
        residuals: Array = np.log((predicted_counts + 1) / (observed_counts + 1)) * _RESIDUAL_WEIGHTS
        return residuals

    row_factors = np.linspace(1, 0.3, initiator_size)
    initial_guess = np.outer(row_factors, row_factors)
    initial_guess = np.clip(initial_guess * observed_counts[0] ** (1 / power) / initial_guess.sum(), 0.02, 0.98)
    solution = least_squares(compute_residuals, initial_guess[upper_indices], bounds=(0.01, MAX_PROBABILITY))
    initiator = build_initiator(solution.x)
    order = np.argsort(-initiator.sum(axis=1))
    density_factor = (len(graph.csr.indices) / observed_counts[0]) ** (1 / power)
    estimate: Array = initiator[np.ix_(order, order)] * density_factor
    return estimate
