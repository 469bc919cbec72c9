"""Seed expansion for many seeds on all threads. Each thread's hash table grows only as large as its seeds need."""

from weakref import WeakKeyDictionary

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.local import kernels

_SEEDS_PER_TASK = 16
_INITIAL_SLOT_COUNT = 1 << 13
_GROWTH_FACTOR = 4
# Strengths take a pass over the graph, so only the first call on a graph computes them.
_graph_cache: WeakKeyDictionary[fd.Graph, kernels.WeightedGraph] = WeakKeyDictionary()


def expand_seeds(graph: fd.Graph, seeds: Array, max_size: int) -> list[Array]:
    """Return the community of each of ``seeds``, with at most ``max_size`` nodes."""
    weighted_graph = _get_weighted_graph(graph)
    # A list of one element, so that a thread can replace its state with a larger one.
    get_state_holder = kit.threads.PerThread(lambda: [_create_state(_INITIAL_SLOT_COUNT)])

    def expand_block(span: tuple[int, int]) -> list[Array]:
        """Return the communities of the seeds in ``span``, enlarging this thread's hash table whenever it is full."""
        state_holder = get_state_holder()
        communities = []
        for seed in seeds[slice(*span)].tolist():
            while True:
                size = kernels.expand_seed(weighted_graph, seed, max_size, state_holder[0])
                if size != kernels.TABLE_FULL:
                    break
                kit.threads.checkpoint()
                state_holder[0] = _create_state(_GROWTH_FACTOR * len(state_holder[0].slots))
            communities.append(state_holder[0].members[:size].copy())
        return communities

    with kit.threads.progress("growing communities"):
        blocks = kit.parallel_map(expand_block, kit.threads.spans(len(seeds), _SEEDS_PER_TASK))
    return [members for block in blocks for members in block]


def _get_weighted_graph(graph: fd.Graph) -> kernels.WeightedGraph:
    """Return the rescaled CSR, strengths and total volume of ``graph``, which are cached for its lifetime."""
    weighted_graph = _graph_cache.get(graph)
    if weighted_graph is None:
        scaled_graph = graph.rescaled()
        strengths = scaled_graph.strengths[0]
        weighted_graph = kernels.WeightedGraph(scaled_graph.csr, strengths, float(strengths.sum()))
        _graph_cache[graph] = weighted_graph
    return weighted_graph


def _create_state(n_slots: int) -> kernels.ExpansionState:
    """Return an empty state with a hash table of ``n_slots``, a power of two, and capacity for half as many records."""
    capacity = n_slots // 2
    return kernels.ExpansionState(
        slots=np.zeros(n_slots, np.int32),
        records=np.empty(capacity, kernels.RECORD_DTYPE),
        heap=np.empty(capacity, np.int64),
        members=np.empty(capacity, np.int64),
        counters=kit.threads.make_cursor("record_count", "heap_size"),
    )
