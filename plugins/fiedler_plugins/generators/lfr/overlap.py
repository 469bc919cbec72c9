"""The memberships of an LFR graph's overlapping nodes. Without such nodes, nothing here draws a random number."""

import numpy as np

import fiedler as fd
from fiedler.kit import Array
from fiedler_plugins.generators.lfr import LFR

_MAX_SWAP_ROUNDS = 200


def sample_membership_rows(params: LFR, rng: "np.random.Generator") -> Array:
    """Choose the overlapping nodes at random, and return a row of membership indices for each node.

    Row ``i`` starts with ``i``. The row of a node with one membership repeats that index.
    """
    nodes = np.arange(params.n)
    if not params.overlapping_nodes:
        return nodes[:, None]
    rows = np.repeat(nodes[:, None], params.memberships_per_node, axis=1)
    overlapping_nodes = rng.choice(params.n, params.overlapping_nodes, replace=False)
    further_memberships = np.arange(params.n, params.membership_count)
    rows[overlapping_nodes, 1:] = further_memberships.reshape(params.overlapping_nodes, -1)
    return rows


def list_membership_nodes(membership_rows: Array) -> Array:
    """Return the node of each membership in ``membership_rows``."""
    nodes = np.empty(membership_rows.max() + 1, np.int64)
    nodes[membership_rows] = np.arange(len(membership_rows))[:, None]
    return nodes


def split_degrees(degrees: Array, node_of_membership: Array) -> Array:
    """Divide each node's entry in ``degrees`` evenly among its memberships. The first ones get the remainder."""
    if len(node_of_membership) == len(degrees):
        return degrees
    membership_counts = np.bincount(node_of_membership)
    order = np.argsort(node_of_membership, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(node_of_membership[order], node_of_membership[order])
    quotients, remainders = np.divmod(degrees, membership_counts)
    shares: Array = quotients[node_of_membership] + (ranks < remainders[node_of_membership])
    return shares


def separate_memberships(
    community: Array, membership_rows: Array, node_of_membership: Array, rng: "np.random.Generator"
) -> None:
    """Swap entries of ``community``, which is by membership, in place until no node is in one community twice.

    Each duplicate is swapped with a random membership if that creates no other. Raise `ParameterError` if duplicates
    remain after ``_MAX_SWAP_ROUNDS`` rounds.
    """
    if membership_rows.shape[1] == 1:
        return
    for _ in range(_MAX_SWAP_ROUNDS):
        keys = node_of_membership * (community.max() + 1) + community
        _, first_occurrences = np.unique(keys, return_index=True)
        duplicates = np.delete(np.arange(len(keys)), first_occurrences)
        if not len(duplicates):
            return
        for duplicate, partner in zip(duplicates, rng.integers(len(keys), size=len(duplicates)), strict=True):
            duplicate_communities = community[membership_rows[node_of_membership[duplicate]]]
            partner_communities = community[membership_rows[node_of_membership[partner]]]
            if community[partner] not in duplicate_communities and community[duplicate] not in partner_communities:
                community[[duplicate, partner]] = community[[partner, duplicate]]
    raise fd.ParameterError(
        f"lfr: {community.max() + 1} communities are too few for memberships_per_node={membership_rows.shape[1]}; "
        "lower that or max_community, or raise n"
    )
