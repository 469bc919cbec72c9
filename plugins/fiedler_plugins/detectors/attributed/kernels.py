"""Belief propagation in a degree-corrected assortative block model, with a prior for each node.

Row ``entry`` of ``messages`` is the distribution of the community of the node ``csr.indices[entry]``, if its edge to
the node that owns the entry were removed. An edge of weight w multiplies the likelihood by ``exp(w * couplings[c])`` if
both its endpoints are in community c. The absent edges act through each community's fraction of the total volume.
"""

from typing import Any, NamedTuple

import numpy as np

from fiedler.kit import Array, jit

# The largest logarithm of one edge's factor. The product of `_FACTORS_PER_LOGARITHM` factors then fits a float64.
_MAX_LOG_FACTOR = 20.0
_FACTORS_PER_LOGARITHM = 32
# The product of two stored probabilities is then no subnormal float32, with which arithmetic is slow.
_MIN_PROBABILITY = np.float32(1e-12)
# A plain 1 would widen the arithmetic to float64.
_ONE = np.float32(1)


class MessageGraph(NamedTuple):
    """The CSR arrays of an undirected graph without loops, whose weights have a mean of 1."""

    indptr: Array
    indices: Array
    weights: Array
    """Empty if the graph is unweighted."""
    reverse_entries: Array
    """For each entry, the entry of the same edge in the other endpoint's row."""
    strengths: Array


class Beliefs(NamedTuple):
    """The state that a sweep updates in place."""

    messages: Array
    normalisers: Array
    """For each entry, the mean of its edge's factor under the two messages that cross it."""
    marginals: Array
    """The distribution of each node's community."""
    volume_fractions: Array
    """The mean of ``marginals``, weighted by strength."""


@jit(borrows=True, fastmath=True)
def _set_gains(gains: Array, couplings: Array, weight: float) -> None:
    """Set ``gains`` to the factor, minus 1, of an edge of ``weight`` inside each community."""
    for community in range(len(gains)):
        gains[community] = np.exp(min(weight * couplings[community], _MAX_LOG_FACTOR)) - 1


@jit(borrows=True, fastmath=True)
def _add_log_factors(
    graph: MessageGraph, messages: Array, couplings: Array, node: int, gains: Array, products: Array, logits: Array
) -> None:
    """Add the log-likelihood of the edges of ``node`` to ``logits``. ``gains`` and ``products`` are scratch."""
    stop: Any = np.int64(graph.indptr[node + 1])
    for start in range(np.int64(graph.indptr[node]), stop, _FACTORS_PER_LOGARITHM):
        products[:] = 1
        for entry in range(start, min(start + _FACTORS_PER_LOGARITHM, stop)):
            if len(graph.weights):
                _set_gains(gains, couplings, graph.weights[entry])
            message = messages[entry]
            for community in range(len(gains)):
                products[community] *= _ONE + gains[community] * message[community]
        for community in range(len(gains)):
            logits[community] += np.log(products[community])


@jit(borrows=True, fastmath=True)
def _compute_softmax(logits: Array, probabilities: Array) -> float:
    """Set ``probabilities`` to the softmax of ``logits``, and return the logarithm of the sum of their exponentials."""
    max_logit = logits[0]
    for logit in logits:
        max_logit = max(max_logit, logit)
    total = 0.0
    for community in range(len(logits)):
        probabilities[community] = np.exp(max(logits[community] - max_logit, -2 * _MAX_LOG_FACTOR))
        total += probabilities[community]
    for community in range(len(logits)):
        probabilities[community] /= total
    log_total: float = max_logit + np.log(total)
    return log_total


@jit(borrows=True, fastmath=True)
def _compute_reply(marginal: Array, gains: Array, message: Array, reply: Array) -> np.float32:
    """Set ``reply`` to ``marginal`` without the factor of the edge that carries ``message``, and normalise it.

    Return the mean of that factor under ``message`` and ``reply``.
    """
    total = np.float32(0)
    for community in range(len(gains)):
        reply[community] = marginal[community] / (_ONE + gains[community] * message[community])
        total += reply[community]
    normaliser = _ONE / total  # ``marginal`` sums to 1.
    for community in range(len(gains)):
        reply[community] = max(reply[community] * normaliser, _MIN_PROBABILITY)
    return normaliser


@jit(fastmath=True)
def update_nodes(
    graph: MessageGraph,
    beliefs: Beliefs,
    log_priors: Array,
    couplings: Array,
    penalties: Array,
    internal_weights: Array,
    start_node: int,
    stop_node: int,
) -> float:
    """Update the marginals and outgoing messages of a range of nodes, and return the sum of their log-normalisers.

    A node's log-likelihood in community c falls by its strength times ``penalties[c]`` times c's volume fraction. The
    expected weight of the nodes' entries inside each community is added to ``internal_weights``.
    """
    k = len(couplings)
    total_strength = len(graph.indices)
    logits = np.empty(k)
    products = np.empty(k)
    gains = np.empty(k, np.float32)
    marginal = np.empty(k, np.float32)
    reply = np.empty(k, np.float32)
    _set_gains(gains, couplings, 1.0)
    log_evidence = 0.0
    for node in range(start_node, stop_node):
        strength = graph.strengths[node]
        for community in range(k):
            penalty = strength * penalties[community] * beliefs.volume_fractions[community]
            logits[community] = log_priors[node, community] - penalty
        _add_log_factors(graph, beliefs.messages, couplings, node, gains, products, logits)
        log_evidence += _compute_softmax(logits, marginal)
        for community in range(k):
            probability = max(marginal[community], _MIN_PROBABILITY)
            change = probability - beliefs.marginals[node, community]
            beliefs.volume_fractions[community] += change * strength / total_strength
            beliefs.marginals[node, community] = probability

        for entry in range(np.int64(graph.indptr[node]), np.int64(graph.indptr[node + 1])):
            weight = _ONE
            if len(graph.weights):
                weight = graph.weights[entry]
                _set_gains(gains, couplings, weight)
            message = beliefs.messages[entry]
            normaliser = _compute_reply(marginal, gains, message, reply)
            beliefs.normalisers[entry] = normaliser
            scale = weight / normaliser
            for community in range(k):
                internal_weights[community] += scale * reply[community] * message[community] * (_ONE + gains[community])
            outgoing = beliefs.messages[graph.reverse_entries[entry]]
            for community in range(k):
                outgoing[community] = reply[community]
    return log_evidence
