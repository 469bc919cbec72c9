"""Skip-gram with negative sampling, in which all pairs of a window share their negative samples."""

import math

from numba import float32

from fiedler.kit import Array, jit
from fiedler.kit.kernels import random_below

_NEGATIVES_PER_PAIR = 5
# One negative is drawn for this many nominal ones, but at least the minimum per window.
_MAX_NEGATIVE_WEIGHT = 6
_MIN_NEGATIVES_PER_WINDOW = 10


@jit(fastmath=True)
def _train_pair(vector: Array, context_vector: Array, label: float, learning_rate: float, update: Array) -> None:
    """Apply one SGD step of the logistic loss to ``context_vector``, and add the step for ``vector`` to ``update``.

    ``label`` is 1 for a positive pair and 0 for a negative sample. ``vector`` is not modified.
    """
    logit = float32(0)
    for axis in range(len(vector)):
        logit += vector[axis] * context_vector[axis]
    step = float32(learning_rate) * (float32(label) - float32(1) / (float32(1) + math.exp(-logit)))
    for axis in range(len(vector)):
        update[axis] += step * context_vector[axis]
        context_vector[axis] += step * vector[axis]


@jit(borrows=True, fastmath=True)
def train_skipgram(
    walks: Array,
    vectors: Array,
    context_vectors: Array,
    negative_nodes: Array,
    window: int,
    learning_rate: float,
    update: Array,
    rng_state: Array,
) -> None:
    """Train ``vectors`` and ``context_vectors`` on ``walks``. ``update`` is a zeroed scratch vector.

    Each pair nominally has five negatives. Fewer are drawn from ``negative_nodes``, with a proportionally higher
    learning rate, which gives the same expected gradient.
    """
    for row in range(len(walks)):
        walk_length = 0
        while walk_length < walks.shape[1] and walks[row, walk_length] >= 0:
            walk_length += 1
        for center_index in range(walk_length):
            radius = 1 + random_below(rng_state, window)
            vector = vectors[walks[row, center_index]]
            first_index = max(center_index - radius, 0)
            last_index = min(center_index + radius, walk_length - 1)
            for context_index in range(first_index, last_index + 1):
                if context_index != center_index:
                    _train_pair(vector, context_vectors[walks[row, context_index]], 1.0, learning_rate, update)
            nominal_count = _NEGATIVES_PER_PAIR * (last_index - first_index)
            sample_count = min(nominal_count, max(_MIN_NEGATIVES_PER_WINDOW, nominal_count // _MAX_NEGATIVE_WEIGHT))
            for _ in range(sample_count):
                negative_node = negative_nodes[random_below(rng_state, len(negative_nodes))]
                negative_rate = learning_rate * nominal_count / sample_count
                _train_pair(vector, context_vectors[negative_node], 0.0, negative_rate, update)
            for axis in range(len(vector)):
                vector[axis] += update[axis]
                update[axis] = 0
