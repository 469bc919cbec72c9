"""Parallel sampling for the native generators: edges are drawn in fixed blocks, each with its own seed."""

import math
from collections.abc import Callable
from typing import Annotated, TypeVar

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array

Result = TypeVar("Result")

NodeCount = Annotated[int, Field(ge=0, le=kit.graphs.MAX_INDEX, description="The number of nodes.")]

_TARGET_BLOCK_COUNT = 6
_MIN_EDGES_PER_BLOCK = 1 << 14
_MAX_EDGES_PER_BLOCK = 1 << 17


def compute_block_size(n_edges: float) -> int:
    """Return the number of edges per block. It depends only on ``n_edges``, never on the threads or the machine."""
    return int(min(max(n_edges / _TARGET_BLOCK_COUNT, _MIN_EDGES_PER_BLOCK), _MAX_EDGES_PER_BLOCK))


def map_blocks(
    draw_block: Callable[[int, "np.random.Generator"], Result], block_count: int, seed: int, stage: int = 0
) -> list[Result]:
    """Return ``draw_block(block, rng)`` for each block, in parallel. Each ``stage`` has independent generators."""
    with kit.threads.progress("generating", block_count) as advance:

        def run_block(block: int) -> Result:
            result = draw_block(block, kit.block_rng(seed, stage, block))
            advance(1)
            return result

        return kit.parallel_map(run_block, range(block_count))


def sample_graph(blocks: fd.Blocks, seed: int) -> fd.Graph:
    """Draw all ``blocks`` into an in-memory graph. Shards with the same ``seed`` contain the same edges."""
    return fd.Graph.from_blocks(blocks.n_nodes, map_blocks(blocks.draw, blocks.count, seed), directed=blocks.directed)


def sample_success_indices(trial_count: int, p: float, rng: "np.random.Generator") -> Array:
    """Return the increasing indices of the successes in ``trial_count`` Bernoulli trials with probability ``p``.

    The gaps between successes are geometric, so the time is linear in the number of successes.
    """
    from fiedler_plugins.edge_sampling.kernels import fill_success_indices

    if p <= 0:
        return np.arange(0)
    if p >= 1:
        return np.arange(trial_count)
    chunks = []
    last_index = -1
    while True:
        expected_count = (trial_count - last_index) * p
        draw_count = int(expected_count + 4 * math.sqrt(expected_count)) + 8  # Four standard deviations of margin.
        exponentials = rng.standard_exponential(draw_count)
        indices = np.empty(draw_count, np.int64)
        success_count = fill_success_indices(exponentials, -math.log1p(-p), last_index, trial_count, indices)
        chunks.append(indices[:success_count])
        if success_count < draw_count:
            return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
        last_index = indices.item(-1)
