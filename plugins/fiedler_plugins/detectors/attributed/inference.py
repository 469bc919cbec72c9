"""Fit a contextual block model by expectation-maximisation.

Each node draws its community from a prior that depends on its features (`feature_model`). Edges then follow a
degree-corrected block model, with a density inside each community and a lower one between communities. The E-step is
one sweep of belief propagation (`kernels`), whose messages omit the edge that they cross, so that an edge is never
evidence for itself. A density is relative to the configuration model, in which all are 1.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.attributed.feature_model import compute_log_priors, normalize_logits
from fiedler_plugins.detectors.attributed.kernels import Beliefs, MessageGraph, update_nodes

# The fit has converged once a sweep moves less than this fraction of the probability mass.
_TOLERANCE = 2e-3
_MESSAGE_CELLS_PER_CALL = 1 << 23
# The float32 arrays with a row for each node and a column for each community that exist at a time.
_NODE_ARRAY_COUNT = 8
_BYTES_PER_CELL = 4
_MIN_PROBABILITY = 1e-30


class Fit(NamedTuple):
    """A fitted model. Each array has a row for each node and a column for each community."""

    marginals: Array
    """Each node's probabilities given the edges and the features."""
    log_priors: Array
    """Each node's log-probabilities given only the features."""
    log_evidence: float
    """The Bethe approximation of log P(edges | features), relative to the configuration model."""


class EdgeCounts(NamedTuple):
    """Symmetric matrices of the expected weight between each two communities. The diagonal counts each edge twice."""

    cavity: Array
    """With each edge left out of the inference of its endpoints' communities."""
    posterior: Array
    """Given all the edges."""


def build_message_graph(graph: fd.Graph) -> MessageGraph:
    """Return the arrays that `BlockModel` needs of an undirected ``graph`` without loops, whose mean weight is 1."""
    indptr, indices, weights = graph.csr
    reverse_entries = np.argsort(indices, kind="stable")
    return MessageGraph(indptr, indices, weights.astype(np.float32), reverse_entries, graph.strengths[0])


def require_model_memory(graph: MessageGraph, k: int, parameter_name: str) -> None:
    """Raise `LimitError`, with advice to lower ``parameter_name``, if ``k`` communities exceed the memory limit."""
    row_count = len(graph.indices) + _NODE_ARRAY_COUNT * len(graph.strengths) + _NODE_ARRAY_COUNT * k
    kit.require_memory(_BYTES_PER_CELL * row_count * k, f"fitting {k:,} communities", f"lower {parameter_name}")


def encode_one_hot(labels: Array, k: int) -> Array:
    """Return float32 memberships of ``k`` columns. A node whose label is ``k`` or more gets the mean of the others."""
    memberships = np.zeros((len(labels), k), np.float32)
    is_assigned = labels < k
    memberships[is_assigned, labels[is_assigned]] = 1
    memberships[~is_assigned] = memberships.sum(axis=0) / is_assigned.sum()
    return memberships


class BlockModel:
    """The state of EM, which starts from ``memberships``, a distribution over the communities for each node.

    ``whitened`` holds the features, as `compute_log_priors` takes them.
    """

    def __init__(self, graph: MessageGraph, whitened: Array, memberships: Array) -> None:
        self._graph = graph
        self._whitened = whitened
        entry_count = len(graph.indices)
        messages = memberships.take(graph.indices, axis=0)
        volume_fractions = graph.strengths @ memberships / entry_count
        self._beliefs = Beliefs(messages, np.ones(entry_count), memberships.copy(), volume_fractions)
        self._weights = graph.weights if len(graph.weights) else np.ones(entry_count, np.float32)
        adjacency = sparse.csr_array((self._weights, graph.indices, graph.indptr), (len(memberships),) * 2)
        self._internal_weights = (memberships * (adjacency @ memberships)).sum(axis=0, dtype=np.float64)

    def fit(self, max_sweeps: int) -> Fit:
        """Run EM until it converges, or for ``max_sweeps`` sweeps, and return the result."""
        marginals = self._beliefs.marginals
        with kit.threads.progress("belief propagation") as advance:
            for _ in range(max_sweeps):
                previous_marginals = marginals.copy()
                log_priors = compute_log_priors(self._whitened, marginals)
                log_evidence = self._sweep_nodes(log_priors)
                advance(1)
                if np.abs(marginals - previous_marginals).sum() / 2 < _TOLERANCE * len(marginals):
                    break
        return Fit(marginals.copy(), log_priors, log_evidence)

    def _sweep_nodes(self, log_priors: Array) -> float:
        """Re-estimate the densities, update each node once, and return the Bethe approximation of the log-evidence."""
        graph = self._graph
        beliefs = self._beliefs
        entry_count, k = beliefs.messages.shape
        densities, external_density = _estimate_densities(self._internal_weights, beliefs, entry_count)
        couplings = np.log(densities / external_density)
        penalties = densities - external_density
        self._internal_weights = np.zeros(k)
        node_term = 0.0
        for span in kit.threads.balanced_spans(graph.indptr, max(_MESSAGE_CELLS_PER_CALL // k, 1)):
            kit.threads.checkpoint()
            node_term += update_nodes(graph, beliefs, log_priors, couplings, penalties, self._internal_weights, *span)
        # The nodes' terms count each edge and each absent edge twice, and omit the density between communities.
        edge_term = -np.log(beliefs.normalisers).sum() / 2
        absent_edge_term = penalties @ beliefs.volume_fractions**2 * entry_count / 2
        external_term = (np.log(external_density) - external_density + 1) * entry_count / 2
        return float(node_term + edge_term + absent_edge_term + external_term)

    def count_edges(self) -> EdgeCounts:
        """Return the expected weight between the communities, from the two messages that cross each edge."""
        messages = self._beliefs.messages
        reverse_entries = self._graph.reverse_entries

        def count_block(block: slice) -> Array:
            """Return the cavity and posterior counts of the edges whose first entry is in ``block``."""
            entries = np.arange(block.start, block.stop)
            entries = entries[entries < reverse_entries[block]]
            incoming = messages.take(entries, axis=0)
            outgoing = messages.take(reverse_entries[entries], axis=0)
            outgoing *= self._weights[entries, None]
            cavity = outgoing.T @ incoming
            outgoing /= self._beliefs.normalisers[entries, None].astype(np.float32)
            return np.array([cavity, outgoing.T @ incoming], np.float64)

        block_counts = kit.threads.parallel_imap(count_block, kit.linalg.split_row_blocks(messages))
        cavity, posterior = reduce(np.add, block_counts)
        posterior = posterior + posterior.T
        np.fill_diagonal(posterior, self._internal_weights)
        return EdgeCounts(cavity + cavity.T, posterior)


def _estimate_densities(internal_weights: Array, beliefs: Beliefs, total_strength: float) -> tuple[Array, float]:
    """Return the density inside each community, and the density between communities, which none is below.

    Each is an observed weight over the expected one. One is added to both, so that the ratio is positive and finite.
    """
    expected_weights = total_strength * beliefs.volume_fractions**2
    external_weight = max(total_strength - internal_weights.sum(), 0)
    expected_external_weight = max(total_strength - expected_weights.sum(), 0)
    external_density = (external_weight + 1) / (expected_external_weight + 1)
    densities = (internal_weights + 1) / (expected_weights + 1)
    return np.maximum(densities, external_density), external_density


def compute_feature_weight(fit: Fit) -> float:
    """Return the features' fraction of the information that each source alone gives about the nodes' communities.

    A source's information is the mean Kullback-Leibler divergence of its prediction from the community sizes.
    """
    log_fractions = np.log(fit.marginals.mean(axis=0, dtype=np.float64) + _MIN_PROBABILITY)
    edge_logits = np.log(fit.marginals + _MIN_PROBABILITY) - fit.log_priors + log_fractions
    informations = []
    for logits in (fit.log_priors.astype(np.float64), edge_logits):
        log_probabilities = normalize_logits(logits)
        divergence = np.vdot(np.exp(log_probabilities), log_probabilities - log_fractions)
        informations.append(max(float(divergence), _MIN_PROBABILITY))
    feature_information, edge_information = informations
    return feature_information / (feature_information + edge_information)
