"""Train node2vec in blocks of walks. SGD is serial, and another thread generates the next block of walks meanwhile."""

import operator
from functools import partial
from typing import Any

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.embedders.node2vec import Node2Vec, skipgram_kernels, walk_kernels

# The initial learning rate is proportional to the mean degree. In a sparse graph the walks repeat the same few pairs,
# which word2vec's rate would overfit.
_LEARNING_RATE_PER_DEGREE = 0.002
_MIN_INITIAL_LEARNING_RATE = 0.009
_MAX_INITIAL_LEARNING_RATE = 0.025
_FINAL_LEARNING_RATE = 0.0001
# A node's context vector is a second estimate of its embedding with different noise, so it is added to the result.
_CONTEXT_WEIGHT = 0.3
_MAX_STEPS_PER_BLOCK = 1 << 16
# The learning rate changes only between blocks.
_MIN_BLOCK_COUNT = 20


class WalkSampler:
    """A sampler of biased second-order random walks on one graph."""

    def __init__(self, graph: fd.Graph, params: Node2Vec) -> None:
        self._csr = graph.csr
        self._params = params
        self._cumulative_weights = np.empty(len(graph.csr.weights))
        if graph.weighted:
            walk_kernels.accumulate_row_weights(graph.csr, self._cumulative_weights)

    def sample_walks(self, start_nodes: Array, rng: "np.random.Generator") -> Array:
        """Return one walk per row from each of ``start_nodes``, padded with -1 after a node without outgoing edges."""
        walks = np.empty((len(start_nodes), self._params.walk_length), np.int32)
        p = float(self._params.p)
        q = float(self._params.q)
        walk_kernels.fill_walks(self._csr, self._cumulative_weights, start_nodes, p, q, kit.random.stream(rng), walks)
        return walks


def train_node2vec(graph: fd.Graph, params: Node2Vec, seed: int) -> Array:
    """Return the float32 node2vec vectors of ``graph``, one row per node. An isolated node's row is zero.

    Each is the skip-gram input vector plus 0.3 times the context vector. Raise if they would exceed the memory limit.
    """
    kit.require_memory(graph.n_nodes * 8 * (params.dim + params.walks + 8), f"{params.dim:,} dimensions", "lower dim")
    rng = kit.block_rng(seed)
    sampler = WalkSampler(graph, params)
    vectors = (rng.random((graph.n_nodes, params.dim), np.float32) - 0.5) / params.dim
    is_isolated = np.add(*graph.unweighted().strengths) == 0
    vectors[is_isolated] = 0
    if not graph.n_edges:
        return vectors
    source_nodes = np.flatnonzero(graph.csr.lengths()).astype(np.uint32)
    start_nodes = np.concatenate([rng.permutation(source_nodes) for _ in range(params.walks)])
    walks_per_block = min(_MAX_STEPS_PER_BLOCK // params.walk_length, len(start_nodes) // _MIN_BLOCK_COUNT)
    spans = kit.threads.spans(len(start_nodes), max(walks_per_block, 1))
    negative_nodes = np.flatnonzero(~is_isolated).astype(np.int32)
    context_vectors = np.zeros_like(vectors)
    rng_state = kit.random.stream(rng)
    initial_rate = _LEARNING_RATE_PER_DEGREE * 2 * graph.n_edges / len(negative_nodes)
    initial_rate = float(np.clip(initial_rate, _MIN_INITIAL_LEARNING_RATE, _MAX_INITIAL_LEARNING_RATE))

    def sample_block(block: int) -> Array | None:
        """Return the walks of ``block``, or None if it is one past the last block."""
        if block == len(spans):
            return None
        start, stop = spans[block]
        return sampler.sample_walks(start_nodes[start:stop], kit.block_rng(seed, block))

    def train_block(block: int, walks: Array) -> None:
        """Update the vectors in place from ``walks``, at a learning rate that decays linearly with ``block``."""
        learning_rate = initial_rate + (_FINAL_LEARNING_RATE - initial_rate) * block / len(spans)
        update = np.zeros(params.dim, np.float32)
        skipgram_kernels.train_skipgram(
            walks, vectors, context_vectors, negative_nodes, params.window, learning_rate, update, rng_state
        )

    walks: Any = sample_block(0)
    with kit.threads.progress("node2vec", len(spans)) as advance:
        for block in range(len(spans)):
            tasks: list[Any] = [partial(train_block, block, walks), partial(sample_block, block + 1)]
            _, walks = kit.parallel_map(operator.call, tasks)
            advance(1)
    vectors += _CONTEXT_WEIGHT * context_vectors
    return vectors
