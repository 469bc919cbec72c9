"""The stability of communities under resampling of the edges, and the choice among runs by it.

Stability alone cannot choose a resolution: a union of stable communities is at least as stable as they are, so the
most stable run is often far too coarse. Modularity alone cannot either, since it divides any large homogeneous region,
such as one cloud of points. So the run with the highest modularity is the reference, and the finest of the most stable
runs replaces it only on evidence: that its own finer communities are reproduced, or that the reference's are not.
"""

from collections.abc import Callable

import numpy as np

from fiedler.graph.graph import Graph, replace_edges
from fiedler.measures.agreement.contingency import count_label_overlaps
from fiedler.runtime.arrays import Array

_DROPPED_EDGE_FRACTION = 0.2
# A community with more of the nodes is the whole graph but for some small components, and is trivially stable.
_MAX_COMMUNITY_FRACTION = 0.98
# A run ties with the most stable one if it is within this margin divided by its community count.
_TIE_MARGIN = 0.1
# Instability is 1 minus stability. A run with at most this much is reproduced but for a few boundary nodes.
_MAX_NEGLIGIBLE_INSTABILITY = 0.02
# Real subcommunities have up to about this instability, and arbitrary parts of a cloud of points have 0.15 to 0.7.
_MAX_SUBCOMMUNITY_INSTABILITY = 0.1
# In real networks, a coarse run often has a fifth of the instability of a more accurate finer run.
_MIN_INSTABILITY_RATIO = 10
# A community is divided by a finer run if that leaves a node in a community of under this fraction of its size.
_MAX_SUBCOMMUNITY_FRACTION = 0.9


def resample_edges(graph: Graph, rng: "np.random.Generator") -> Graph:
    """Return ``graph`` with each edge dropped with probability 0.2, except that every node keeps at least one."""
    edges = graph.edges()
    draws = rng.random(graph.n_edges)
    max_draws = np.zeros(graph.n_nodes)
    np.maximum.at(max_draws, edges.sources, draws)
    np.maximum.at(max_draws, edges.targets, draws)
    endpoint_thresholds = np.minimum(max_draws[edges.sources], max_draws[edges.targets])
    is_retained = draws >= np.minimum(_DROPPED_EDGE_FRACTION, endpoint_thresholds)
    return replace_edges(graph, edges.where(is_retained))


def compute_node_stability(labels: Array, resampled_runs: list[Array]) -> Array:
    """Return each node's stability: 1 if every run reproduces its community, and 0 for the overlap of random groups."""
    adjusted_overlaps = [_compute_adjusted_jaccard(labels, run_labels) for run_labels in resampled_runs]
    stability: Array = np.mean(adjusted_overlaps, axis=0).clip(0, 1)
    return stability


def compute_nontrivial_stability(labels: Array, resampled_runs: list[Array]) -> Array:
    """Return `compute_node_stability`, with 0 for a singleton and in a community of over 98% of the nodes."""
    sizes = np.bincount(labels)[labels]
    is_trivial = (sizes == 1) | (sizes > _MAX_COMMUNITY_FRACTION * len(labels))
    return np.where(is_trivial, 0, compute_node_stability(labels, resampled_runs))


def find_finest_stable_run(stabilities: Array, community_counts: Array) -> int:
    """Return the index of the run with the most communities among those that tie with the highest of ``stabilities``.

    A run without a stability has NaN, and at least one run must have a number.
    """
    is_tied = stabilities >= np.nanmax(stabilities) - _TIE_MARGIN / community_counts.clip(1)
    return int(np.argmax(np.where(is_tied, community_counts + stabilities, -np.inf)))


def select_run_by_stability(
    stabilities: Array,
    modularities: Array,
    community_counts: Array,
    measure_split_stability: Callable[[int, int], float],
) -> int:
    """Return the index of the finest stable run if the evidence favours it, and otherwise of the highest modularity.

    The arrays have an element for each run, as for `find_finest_stable_run`. ``measure_split_stability`` takes the
    indices of a coarse and a fine run, and returns their `compute_split_stability`. It is called at most once.
    """
    candidate = find_finest_stable_run(stabilities, community_counts)
    valid_indices = np.flatnonzero(~np.isnan(stabilities)).tolist()
    reference: int = max(valid_indices, key=lambda index: (modularities[index], stabilities[index]))
    candidate_instability = 1 - stabilities[candidate]
    required_instability = _MIN_INSTABILITY_RATIO * candidate_instability

    if community_counts[candidate] >= community_counts[reference]:
        is_reproduced = candidate_instability <= _MAX_NEGLIGIBLE_INSTABILITY
        is_far_more_stable = 1 - stabilities[reference] > required_instability
        return candidate if is_reproduced or is_far_more_stable else reference

    required_instability += _MAX_SUBCOMMUNITY_INSTABILITY
    if required_instability >= 1:  # No split is that unstable, so the measurement is skipped.
        return reference
    split_instability = 1 - measure_split_stability(candidate, reference)
    return candidate if split_instability > required_instability else reference


def compute_split_stability(coarse_labels: Array, fine_labels: Array, fine_stability: Array) -> float:
    """Return the mean ``fine_stability`` of the nodes whose community in ``coarse_labels`` is split by ``fine_labels``.

    The communities that both share are left out, since they are evidence for neither. Return 1 if none is split.
    """
    coarse_sizes = np.bincount(coarse_labels)[coarse_labels]
    fine_sizes = np.bincount(fine_labels)[fine_labels]
    is_split = fine_sizes < _MAX_SUBCOMMUNITY_FRACTION * coarse_sizes
    if not is_split.any():
        return 1.0
    return float(fine_stability[is_split].mean())


def _compute_adjusted_jaccard(labels: Array, other_labels: Array) -> Array:
    """Return the chance-adjusted Jaccard index of each node's two communities, without counting the node itself.

    A community of all the nodes has index 0.
    """
    _, _, shared_counts, overlap_indices = index_overlaps(labels, other_labels)
    sizes = np.bincount(labels)[labels] - 1
    other_sizes = np.bincount(other_labels)[other_labels] - 1
    intersections = shared_counts[overlap_indices] - 1
    expected_intersections = sizes * other_sizes / max(len(labels) - 1, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        jaccard = intersections / (sizes + other_sizes - intersections)
        expected_jaccard = expected_intersections / (sizes + other_sizes - expected_intersections)
        adjusted_jaccard = (jaccard - expected_jaccard) / (1 - expected_jaccard)
    is_identical = 2 * intersections == sizes + other_sizes
    is_proper_subset = sizes < len(labels) - 1
    return np.where(is_identical, is_proper_subset, adjusted_jaccard)


def index_overlaps(labels: Array, other_labels: Array) -> tuple[Array, Array, Array, Array]:
    """Return the rows, columns and counts of the contingency table's entries, and the entry of each node."""
    rows, columns, shared_counts = count_label_overlaps(labels, other_labels)
    column_count = int(columns.max(initial=0)) + 1
    entry_keys = rows * column_count + columns
    node_keys = labels.astype(np.int64) * column_count + other_labels
    return rows, columns, shared_counts, entry_keys.searchsorted(node_keys)
