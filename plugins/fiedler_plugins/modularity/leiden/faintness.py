"""The test that selects the longer search: does a graph have communities that are too faint for one cycle?

It has three conditions, cheapest first. The first cycle had not converged. Its partition cuts most of the weight. And
more wedges (paths of two edges) are closed than the degrees explain, which excludes random graphs, such as the null
models of a significance test. The last two are estimated from samples of bounded size. The search's random stream is
not used, so a graph that fails the test gets exactly the result of the ordinary search.
"""

import numpy as np

from fiedler import kit
from fiedler.kit import CSR, Array
from fiedler.kit.communities import CycleResult, Level

# A community in the weak sense of Radicchi and others (2004) has a cut fraction under 0.5. The margin above that keeps
# graphs on the boundary, such as social networks with large hubs, on the ordinary search.
_MIN_FAINT_CUT_FRACTION = 0.57
# The standard error of an unweighted graph's cut fraction is then under 0.01.
_MAX_SAMPLED_ENTRIES = 4096
# A first cycle has converged if uncoarsening contributes at most this fraction of its gain.
_MAX_CONVERGED_UNCOARSENING_GAIN = 0.002
_MAX_SAMPLED_WEDGES = 1 << 15
# The required excess of closed wedges, in Poisson standard deviations.
_MIN_CLOSURE_Z_SCORE = 3


def has_faint_communities(level: Level, first_result: CycleResult) -> bool:
    """Return whether ``level`` and ``first_result``, a cycle from singletons on it, meet all three conditions."""
    if first_result.uncoarsening_gain <= _MAX_CONVERGED_UNCOARSENING_GAIN * first_result.total_gain:
        return False
    if _estimate_cut_fraction(level.graph, first_result.community) <= _MIN_FAINT_CUT_FRACTION:
        return False
    return _has_excess_triangles(level.graph)


def _estimate_cut_fraction(graph: CSR, community: Array) -> float:
    """Return the fraction of the weight of ``graph`` that lies between communities, from evenly spaced CSR entries."""
    entry_count = len(graph.indices)
    stride = entry_count // _MAX_SAMPLED_ENTRIES + 1
    entries = np.arange(0, entry_count, stride, dtype=graph.indptr.dtype)
    sources = graph.indptr.searchsorted(entries, side="right") - 1
    is_cut = community[sources] != community[graph.indices[::stride]]
    weights = graph.weights[::stride] if len(graph.weights) else None
    return float(np.average(is_cut, weights=weights))


def _has_excess_triangles(graph: CSR) -> bool:
    """Return whether significantly more sampled wedges are closed than in a random graph with the same degrees.

    Weights are ignored. The sample has a fixed seed, so the answer depends on ``graph`` alone.
    """
    rng = np.random.default_rng(0)
    entry_count = len(graph.indices)
    degrees = graph.lengths().astype(np.int64)
    entries = rng.integers(entry_count, size=min(entry_count, _MAX_SAMPLED_WEDGES))
    centers = graph.indices[entries]
    first_endpoints, second_endpoints = (
        graph.indices[graph.indptr[centers] + rng.integers(degrees[centers])] for _ in range(2)
    )
    has_no_loop = (first_endpoints != centers) & (second_endpoints != centers)
    is_wedge = has_no_loop & (first_endpoints != second_endpoints)
    first_endpoints = first_endpoints[is_wedge]
    second_endpoints = second_endpoints[is_wedge]

    closed_count = np.count_nonzero(kit.graphs.has_entries(graph, first_endpoints, second_endpoints))
    # One edge of each endpoint is already in the wedge.
    degree_products = (degrees[first_endpoints] - 1) * (degrees[second_endpoints] - 1)
    expected_count = np.minimum(degree_products / entry_count, 1).sum()
    return bool(closed_count > expected_count + _MIN_CLOSURE_Z_SCORE * np.sqrt(expected_count + 1))
