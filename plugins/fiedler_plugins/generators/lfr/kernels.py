"""Kernels that assign nodes to communities, and rewire a random stub matching into a simple graph."""

from fiedler.kit import Array, jit
from fiedler.kit.kernels import random_below
from fiedler_plugins.generators.swap_kernels import EdgeSet, can_insert_edge, insert_edge, remove_edge

_MAX_ATTEMPTS_PER_EDGE = 400


@jit(borrows=True)
def shuffle_memberships(memberships: Array, eligible_counts: Array, rng_state: Array) -> None:
    """Apply a constrained Fisher-Yates shuffle to ``memberships``.

    Entry ``i`` is drawn from the unused ones among the first ``eligible_counts[i]``. If none is left, it is unchanged.
    """
    for index in range(len(memberships)):
        swap_index = index + random_below(rng_state, max(eligible_counts[index] - index, 1))
        memberships[index], memberships[swap_index] = memberships[swap_index], memberships[index]


@jit
def _share_community(communities: Array, u: int, v: int) -> bool:
    """Return whether rows ``u`` and ``v`` of ``communities`` have a value in common."""
    for u_slot in range(communities.shape[1]):
        for v_slot in range(communities.shape[1]):
            if communities[u, u_slot] == communities[v, v_slot]:
                return True
    return False


@jit
def _is_valid_edge(edge_set: EdgeSet, communities: Array, is_internal: bool, u: int, v: int) -> bool:
    """Return whether (u, v) keeps the graph simple, and lies within a community exactly if ``is_internal``."""
    return bool(_share_community(communities, u, v) == is_internal and can_insert_edge(edge_set, u, v))


@jit(borrows=True)
def insert_with_rewiring(
    edge_set: EdgeSet, pool_offsets: Array, communities: Array, is_internal: bool, is_inserted: Array, rng_state: Array
) -> None:
    """Insert the edges of each pool into ``edge_set``, and record the successes in ``is_inserted``.

    Pool ``i`` is the edges ``pool_offsets[i]:pool_offsets[i + 1]``. An edge that fails `_is_valid_edge` exchanges an
    endpoint with a random inserted edge of its pool, and the two remaining stubs are tried again. They are dropped
    after ``_MAX_ATTEMPTS_PER_EDGE`` attempts. ``communities`` has a row of community ids for each node.
    """
    for pool in range(len(pool_offsets) - 1):
        for edge in range(pool_offsets[pool], pool_offsets[pool + 1]):
            u = edge_set.sources[edge]
            v = edge_set.targets[edge]
            for _ in range(_MAX_ATTEMPTS_PER_EDGE):
                if _is_valid_edge(edge_set, communities, is_internal, u, v):
                    insert_edge(edge_set, edge, u, v)
                    is_inserted[edge] = True
                    break
                stub_index = random_below(rng_state, 2 * (edge - pool_offsets[pool]))
                partner_edge = pool_offsets[pool] + stub_index // 2
                new_neighbor = edge_set.sources[partner_edge]
                released_node = edge_set.targets[partner_edge]
                if stub_index % 2 == 0:
                    new_neighbor, released_node = released_node, new_neighbor
                if is_inserted[partner_edge] and _is_valid_edge(edge_set, communities, is_internal, u, new_neighbor):
                    remove_edge(edge_set, partner_edge)
                    insert_edge(edge_set, partner_edge, u, new_neighbor)
                    u = released_node
                u, v = v, u
