"""Bit-parallel, direction-optimizing breadth-first search from 64 sources at a time.

Each node has 64-bit masks in a `SearchState`, with one bit for each source of the current batch. A step expands the
frontier top-down if it is small and bottom-up if it is large. All masks are zero between batches.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from fiedler.graph.csr import CSR
from fiedler.runtime.arrays import Array
from fiedler.runtime.bit_kernels import count_bits
from fiedler.runtime.jit import jit

_BITS_PER_MASK = 64
# A step is bottom-up if the frontier times this factor exceeds the node count.
_BOTTOM_UP_FACTOR = 5
# The kernel returns after about this many operations, so that the caller can report progress or cancel.
_MAX_WORK_PER_CALL = 1 << 26


class SearchState(NamedTuple):
    """Three masks of sources for each node, and for each mask the list of the nodes at which it is nonzero."""

    visited: Array
    """The sources that have reached the node."""
    frontier: Array
    """The sources that first reached the node in the previous step."""
    incoming: Array
    """The sources that reach the node in the current step."""
    visited_nodes: Array
    frontier_nodes: Array
    incoming_nodes: Array


def create_search_state(n_nodes: int) -> SearchState:
    """Allocate zeroed masks and empty node lists. Each list has a spare slot for branch-free appends."""
    masks = np.zeros((3, n_nodes), np.uint64)
    node_lists = np.empty((3, n_nodes + 1), np.uint32)
    return SearchState(masks[0], masks[1], masks[2], node_lists[0], node_lists[1], node_lists[2])


@jit
def _expand_top_down(graph: CSR, state: SearchState, n_frontier: int) -> tuple[int, int]:
    """Push each frontier mask to the node's out-neighbors. Return the length of ``incoming_nodes`` and the work."""
    n_incoming = 0
    work = 0
    for node in state.frontier_nodes[:n_frontier]:
        mask = state.frontier[node]
        work += 2 + int64(graph.indptr[node + 1] - graph.indptr[node])
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            neighbor = graph.indices[entry]
            state.incoming_nodes[uint32(n_incoming)] = neighbor
            n_incoming += state.incoming[neighbor] == 0  # Branch-free append.
            state.incoming[neighbor] |= mask
    return n_incoming, 2 * work


@jit
def _expand_bottom_up(reverse_graph: CSR, state: SearchState) -> tuple[int, int]:
    """Pull the frontier masks of each node's in-neighbors. Return the length of ``incoming_nodes`` and the work."""
    n_incoming = 0
    for node in range(len(state.visited)):
        mask = uint64(0)
        stop = reverse_graph.indptr[node + 1] if ~state.visited[node] else 0  # Skip a node that all sources reached.
        for entry in range(reverse_graph.indptr[node], stop):
            mask |= state.frontier[reverse_graph.indices[entry]]
        state.incoming[node] = mask
        state.incoming_nodes[uint32(n_incoming)] = node
        n_incoming += mask != 0  # Branch-free append.
    return n_incoming, len(reverse_graph.indices) + 2 * len(state.visited)


@jit
def _advance_frontier(state: SearchState, n_incoming: int, n_visited: int) -> tuple[int, int, int]:
    """Make the unvisited incoming bits the new frontier.

    Return the number of new (source, node) pairs, and the lengths of ``visited_nodes`` and ``frontier_nodes``.
    """
    n_frontier = 0
    n_pairs = 0
    for node in state.incoming_nodes[:n_incoming]:
        new_sources = state.incoming[node] & ~state.visited[node]
        # Branch-free appends.
        state.visited_nodes[uint32(n_visited)] = node
        state.frontier_nodes[uint32(n_frontier)] = node
        n_visited += state.visited[node] == 0
        n_frontier += new_sources != 0
        state.visited[node] |= new_sources
        state.frontier[node] = new_sources
        state.incoming[node] = 0
        n_pairs += count_bits(new_sources)
    return n_pairs, n_visited, n_frontier


@jit(borrows=True)
def accumulate_distances(
    graph: CSR, reverse_graph: CSR, sources: Array, state: SearchState, counters: Array, histogram: Array
) -> bool:
    """Add to ``histogram[d]`` the number of (source, node) pairs at distance ``d``, for each of ``sources``.

    One call does a bounded amount of work, saves its position in the record ``counters[0]``, and returns whether all
    ``sources`` are finished.
    """
    saved = counters[0]
    n_started = saved["n_started"]
    distance = saved["distance"]
    n_visited = saved["n_visited"]
    n_frontier = saved["n_frontier"]
    work = 0
    while (n_frontier or n_started < len(sources)) and work < _MAX_WORK_PER_CALL:
        if n_frontier:
            if _BOTTOM_UP_FACTOR * n_frontier > len(state.visited):
                n_incoming, step_work = _expand_bottom_up(reverse_graph, state)
            else:
                n_incoming, step_work = _expand_top_down(graph, state, n_frontier)
            distance += 1
            work += step_work
        else:  # Start the next batch.
            n_incoming = min(len(sources) - n_started, _BITS_PER_MASK)
            for bit, source in enumerate(sources[n_started : n_started + n_incoming]):
                state.incoming[source] = uint64(1) << uint64(bit)
                state.incoming_nodes[bit] = source
            distance = 0
            n_started += n_incoming
        for node in state.frontier_nodes[:n_frontier]:
            state.frontier[node] = 0
        n_pairs, n_visited, n_frontier = _advance_frontier(state, n_incoming, n_visited)
        histogram[distance] += n_pairs
        if n_pairs:
            saved["max_distance"] = max(saved["max_distance"], distance)
        else:  # The batch is complete.
            for node in state.visited_nodes[:n_visited]:
                state.visited[node] = 0
            n_visited = 0
    saved["n_started"] = n_started
    saved["work"] += work
    saved["distance"] = distance
    saved["n_visited"] = n_visited
    saved["n_frontier"] = n_frontier
    return bool(n_frontier == 0 and n_started == len(sources))


@jit(borrows=True)
def order_by_proximity(graph: CSR, is_listed: Array, order: Array) -> None:
    """Fill ``order`` so that each batch of 64 nodes is close together in ``graph``. ``is_listed`` starts all False.

    The searches of such a batch reach a node at nearly the same step.
    """
    n_listed = 0
    next_root = 0
    queue_head = 0
    while n_listed < len(order):
        if queue_head == n_listed:  # Start a breadth-first search from a new root.
            while is_listed[next_root]:
                next_root += 1
            order[n_listed] = next_root
            is_listed[next_root] = True
            n_listed += 1
        node = order[queue_head]
        queue_head += 1
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            neighbor = graph.indices[entry]
            if not is_listed[neighbor]:
                order[n_listed] = neighbor
                is_listed[neighbor] = True
                n_listed += 1
                if n_listed % _BITS_PER_MASK == 0:
                    queue_head = n_listed
                    break
