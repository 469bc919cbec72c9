"""Geometric skipping over nodes in decreasing order of propensity (Miller and Hagberg), linear in the edge count.

The probability at the current index bounds all later ones in a segment. The kernel skips ahead at that bound, and
accepts the candidate with the ratio of its probability to the bound.
"""

import math
from typing import NamedTuple

from fiedler.kit import Array, jit
from fiedler.kit.kernels import random_uniform

# Longer than any segment, and within int64.
_MAX_SKIP = 2.0**40


class TargetSegments(NamedTuple):
    """Candidate targets: the segments ``nodes[starts[s]:stops[s]]``, each in decreasing order of propensity."""

    nodes: Array
    in_propensities: Array
    """Aligned with ``nodes``."""
    group_offsets: Array
    """Group ``g`` draws from the segments ``group_offsets[g]:group_offsets[g + 1]``."""
    starts: Array
    stops: Array
    probabilities: Array
    is_external: Array
    """Whether a segment represents the nodes outside the group, so that those inside are skipped."""
    node_indices: Array
    """Each node's index in ``nodes``: row 0 in its group's segment, row 1 in the external segment."""


@jit(borrows=True)
def sample_rows(
    segments: TargetSegments,
    groups: Array,
    out_propensities: Array,
    directed: bool,
    node: int,
    stop: int,
    rng_state: Array,
    out: Array,
) -> tuple[int, int]:
    """Write the edges of the source nodes ``node:stop`` to ``out``, while it has capacity for a complete node.

    ``out[0]`` receives the sources and ``out[1]`` the targets. Return the next node to process and the edge count.
    Unless ``directed``, a node draws only targets that precede it in ``segments.nodes``.
    """
    edge_count = 0
    while node < stop and edge_count + len(groups) <= out.shape[1]:
        group = groups[node]
        for segment in range(segments.group_offsets[group], segments.group_offsets[group + 1]):
            index = segments.starts[segment]
            factor = segments.probabilities[segment] * out_propensities[node]
            is_external = segments.is_external[segment]
            stop_index = segments.stops[segment]
            if not directed:
                stop_index = min(stop_index, segments.node_indices[int(is_external), node])
            bound = 0.0
            skip_scale = 0.0
            while index < stop_index:
                probability = min(factor * segments.in_propensities[index], 1.0)
                draw = random_uniform(rng_state)
                if draw >= probability * (stop_index - index):  # No further edge in the segment; saves the logarithms.
                    break
                if probability != bound:
                    bound = probability
                    skip_scale = 1 / math.log1p(-probability)
                index += int(min(math.log(1 - draw) * skip_scale, _MAX_SKIP))
                if index < stop_index:
                    target = segments.nodes[index]
                    is_excluded = is_external and groups[target] == group
                    is_allowed = target != node and not is_excluded
                    if is_allowed and random_uniform(rng_state) * bound < factor * segments.in_propensities[index]:
                        out[0, edge_count] = node
                        out[1, edge_count] = target
                        edge_count += 1
                index += 1
        node += 1
    return node, edge_count
