"""KronFit: the maximum-likelihood initiator, by stochastic EM over the unknown node permutation.

Each round samples the permutation by Metropolis steps, and then applies a multiplicative update to the initiator.
The log-likelihood is that of the empty graph plus one term per edge, so a round is linear in the edge count.
"""

from functools import reduce

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.generators.kronecker import fit_kernels as kernels
from fiedler_plugins.generators.kronecker.moments import MAX_PROBABILITY, MIN_PROBABILITY, estimate_by_moments
from fiedler_plugins.generators.kronecker.tiles import compute_kronecker_power

_TABLE_WIDTH = 2**kernels.CHUNK_BITS
# In this fraction of the rounds only the permutation is updated, since it starts far from its distribution.
_BURN_IN_FRACTION = 0.4
# Bounds the time between two checks for cancellation.
_PROPOSALS_PER_CALL = 1 << 18


class _KronFitState:
    """The graph and the current node permutation."""

    def __init__(self, graph: fd.Graph, initiator_size: int, power: int, initiator: Array) -> None:
        self.graph = graph
        self.initiator_size = initiator_size
        self.power = power
        self.csrs = (graph.csr, graph.reversed().csr)
        levels_per_chunk = max(
            levels for levels in range(1, kernels.CHUNK_BITS + 1) if initiator_size**levels <= _TABLE_WIDTH
        )
        self.chunk_spans = kit.threads.spans(power, levels_per_chunk)
        self.digit_weights = (initiator_size ** np.arange(power)).astype(np.uint32)
        self.permutation = self._create_permutation(initiator)

    def _create_permutation(self, initiator: Array) -> kernels.Permutation:
        """Return the permutation that matches nodes by degree to positions by expected degree under ``initiator``."""
        graph = self.graph
        base = self.initiator_size
        all_positions = np.arange(base**self.power)
        packing_table = np.zeros_like(all_positions)
        for chunk, (start, stop) in enumerate(self.chunk_spans):
            packing_table += (all_positions // base**start % base ** (stop - start)) << (kernels.CHUNK_BITS * chunk)
        expected_degrees = reduce(np.kron, [initiator.sum(axis=0) + initiator.sum(axis=1)] * self.power)
        top_positions = np.argsort(-expected_degrees, kind="stable")[: graph.n_nodes]
        positions = np.empty(graph.n_nodes, np.int64)
        positions[np.argsort(-np.add(*graph.strengths), kind="stable")] = top_positions
        inverse = np.full(len(all_positions), -1)
        inverse[positions] = np.arange(graph.n_nodes)
        return kernels.Permutation(positions, packing_table[positions], inverse, packing_table)

    def _build_tables(self, initiator: Array) -> Array:
        """Return the log-probability and the probability for each chunk and each pair of its values."""
        probabilities = np.ones((len(self.chunk_spans), _TABLE_WIDTH, _TABLE_WIDTH))
        for table, (start, stop) in zip(probabilities, self.chunk_spans, strict=True):
            size = self.initiator_size ** (stop - start)
            table[:size, :size] = compute_kronecker_power(initiator, stop - start)
        return np.stack([np.log(probabilities), probabilities], axis=-1).reshape(len(probabilities), -1, 2)

    def sample_permutation(self, initiator: Array, proposal_count: int, rng_state: Array) -> None:
        """Update the permutation with ``proposal_count`` Metropolis steps under ``initiator``."""
        out_tables = self._build_tables(initiator)
        in_tables = self._build_tables(initiator.T) if self.graph.directed else out_tables[:0]
        tables = (out_tables, in_tables)
        for start, stop in kit.threads.spans(proposal_count, _PROPOSALS_PER_CALL):
            kit.threads.checkpoint()
            kernels.run_metropolis(
                self.csrs, tables, self.permutation, self.digit_weights, self.initiator_size, stop - start, rng_state
            )

    def update_initiator(self, initiator: Array) -> tuple[Array, float]:
        """Return an improved initiator for the current permutation, and the log-likelihood of ``initiator``."""
        edge_term, edge_gradient = self._compute_edge_terms(initiator)
        empty_term, empty_gradient = self._compute_empty_graph_terms(initiator)
        # The ratios between the entries take a full step, but their sum acts through its power.
        sum_correction = (edge_gradient.sum() / empty_gradient.sum()) ** (1 / self.power - 1)
        updated_initiator = initiator * edge_gradient / np.maximum(empty_gradient, 1e-300) * sum_correction
        log_likelihood = edge_term - empty_term
        if not self.graph.directed:
            log_likelihood /= 2
        return np.clip(updated_initiator, MIN_PROBABILITY, MAX_PROBABILITY), log_likelihood

    def _compute_edge_terms(self, initiator: Array) -> tuple[float, Array]:
        """Return the sum of the edge terms, and its gradient by the logarithm of ``initiator``."""
        size = self.initiator_size
        chunk_count = len(self.chunk_spans)
        cell_gradients = np.zeros((chunk_count, _TABLE_WIDTH, _TABLE_WIDTH))
        total = kernels.accumulate_edge_terms(
            self.graph.csr,
            self._build_tables(initiator),
            self.permutation.packed_positions,
            cell_gradients.reshape(chunk_count, -1),
        )
        gradient = np.zeros((size, size))
        for table, (start, stop) in zip(cell_gradients, self.chunk_spans, strict=True):
            for level in range(stop - start):
                one_hot_digits = np.eye(size)[np.arange(_TABLE_WIDTH) // size**level % size]
                gradient += one_hot_digits.T @ table @ one_hot_digits
        return total, gradient

    def _compute_empty_graph_terms(self, initiator: Array) -> tuple[float, Array]:
        """Return the empty graph's negative log-likelihood, and its gradient by the logarithm of ``initiator``.

        It is the sum of -log(1 - p), expanded to second order, over all ordered pairs except self-loops.
        """
        power = self.power
        total = 0.0
        gradient = np.zeros(initiator.shape)
        for order in (1, 2):
            for matrix, sign in ((initiator**order, 1), (np.diag(initiator.diagonal() ** order), -1)):
                total += sign * matrix.sum() ** power / order
                gradient += sign * power * matrix * matrix.sum() ** (power - 1)
        return total, gradient


def run_kronfit(
    graph: fd.Graph, initiator_size: int, power: int, rounds: int, rng: "np.random.Generator"
) -> tuple[Array, Array, float]:
    """Return the fitted initiator, the moment estimate from which it started, and the log-likelihood.

    The initiator and the log-likelihood are means over the last tenth of the ``rounds``.
    """
    moment_estimate = np.clip(estimate_by_moments(graph, initiator_size, power), MIN_PROBABILITY, MAX_PROBABILITY)
    initiator = moment_estimate
    state = _KronFitState(graph, initiator_size, power, initiator)
    rng_state = kit.random.stream(rng)
    proposal_count = min(20 * graph.n_nodes, 200_000 + graph.n_nodes // 2)
    estimates = []
    log_likelihoods = []
    with kit.threads.progress("fitting a Kronecker graph", rounds) as advance:
        for round_index in range(rounds):
            state.sample_permutation(initiator, proposal_count, rng_state)
            updated_initiator, log_likelihood = state.update_initiator(initiator)
            if round_index >= _BURN_IN_FRACTION * rounds - 1:
                initiator = updated_initiator
            estimates.append(initiator)
            log_likelihoods.append(log_likelihood)
            advance(1)
    tail_length = max(rounds // 10, 1)
    mean_initiator = np.mean(estimates[-tail_length:], axis=0)
    if not graph.directed:
        mean_initiator = (mean_initiator + mean_initiator.T) / 2
    return mean_initiator, moment_estimate, float(np.mean(log_likelihoods[-tail_length:]))
