"""Label propagation that visits only the active nodes, which are those whose label could change.

A label is dominant at a node if no other label has more weight among the node's neighbours.
"""

from typing import Any

from numba import uint32, uint64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.communities import Rounds, Tally, add_to_tally, current_task, next_task, prefetch_next_nodes
from fiedler.kit.kernels import mix_bits, weight_at

_RELATIVE_TOLERANCE = 1e-12


@jit
def _find_dominant_labels(graph: CSR, labels: Array, node: int, tally: Tally) -> tuple[int, bool]:
    """Write the labels of maximum weight among the neighbours of ``node`` to the start of ``tally.touched``.

    Return their count, and whether the current label of ``node`` has that weight, within a tolerance.
    """
    n_touched = 0
    for entry in range(graph.indptr[node], graph.indptr[node + 1]):
        neighbor = graph.indices[entry]
        multiplicity = 1 + (neighbor == node)  # Branch-free: a self-loop counts twice.
        n_touched = add_to_tally(tally, n_touched, labels[neighbor], weight_at(graph, entry) * multiplicity)
    current_weight = tally.weight_to[labels[node]]
    max_weight = 0.0
    n_dominant = 0
    for label in tally.touched[:n_touched]:
        weight = tally.weight_to[label]
        tally.weight_to[label] = 0
        # Branch-free: the label is always appended, and counted only if it has the maximum weight.
        n_dominant = 0 if weight > max_weight else n_dominant
        max_weight = max(max_weight, weight)
        tally.touched[uint32(n_dominant)] = label
        n_dominant += weight == max_weight
    return n_dominant, bool(current_weight >= max_weight * (1 - _RELATIVE_TOLERANCE))


@jit
def _propose_label(
    graph: CSR, labels: Array, is_active: Array, tally: Tally, redraw_ties: bool, salt: Any, node: int
) -> Any:
    """Return the label of ``node`` if it is dominant, or else a dominant label drawn at random from ``salt``.

    With ``redraw_ties``, a node with several dominant labels always draws. A draw sets ``is_active`` for the node, and
    a change of label sets it for the neighbours with another label. ``labels`` is not modified.
    """
    n_dominant, is_dominant = _find_dominant_labels(graph, labels, node, tally)
    label = labels[node]
    is_tie_redrawn = n_dominant > 1 and redraw_ties
    if is_tie_redrawn or not is_dominant:
        is_active[node] = True
        random_index = (mix_bits(salt + node) >> uint64(32)) * uint64(n_dominant) >> uint64(32)
        label = tally.touched[random_index]
    if label != labels[node]:
        for neighbor in graph.indices[graph.indptr[node] : graph.indptr[node + 1]]:
            if not is_active[neighbor] and labels[neighbor] != label:
                is_active[neighbor] = True
    return label


@jit(borrows=True)
def propagate_labels(
    graph: CSR,
    labels: Array,
    is_active: Array,
    tally: Tally,
    redraw_ties: bool,
    salt: Any,
    rounds: Rounds,
    worker_state: Array,
) -> None:
    """Update ``labels`` and ``is_active`` for this worker's tasks in ``rounds``, as the kernel of an `Objective`.

    With ``redraw_ties``, a node with several dominant labels draws one again. A draw depends on ``salt`` and the node,
    not on the thread.
    """
    while next_task(rounds, worker_state):
        nodes, proposals, should_propose, should_commit = current_task(rounds, worker_state)
        for index in range(len(proposals)):
            if should_propose:
                prefetch_next_nodes(graph, nodes, index, labels)
                proposals[index] = _propose_label(graph, labels, is_active, tally, redraw_ties, salt, nodes[index])
            if should_commit:
                labels[nodes[index]] = proposals[index]


@jit(borrows=True)
def has_converged(graph: CSR, labels: Array, is_active: Array, tally: Tally) -> bool:
    """Return whether every active node has a dominant label."""
    for node in range(len(is_active)):
        if is_active[node]:
            _, is_dominant = _find_dominant_labels(graph, labels, node, tally)
            if not is_dominant:
                return False
    return True
