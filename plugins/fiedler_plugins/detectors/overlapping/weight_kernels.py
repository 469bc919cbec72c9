"""Kernels that sum each node's edge weights by community. A call handles the nodes from ``start`` to ``stop``."""

from typing import NamedTuple

from fiedler.kit import CSR, Array, jit
from fiedler.kit.kernels import weight_at
from fiedler_plugins.detectors.overlapping.model import Memberships
from fiedler_plugins.detectors.overlapping.selection_kernels import compute_signed_deviance


class HubTest(NamedTuple):
    """The conditions under which a node joins a further community. The first two arrays are by community."""

    min_weights: Array
    volume_fractions: Array
    strengths: Array
    evidence_per_weight: Array
    min_deviance: float


@jit(borrows=True)
def compute_effective_degrees(csr: CSR, strengths: Array, effective_degrees: Array, start: int, stop: int) -> None:
    """Write (sum w)^2 / sum w^2 over the edges of each node that has any to ``effective_degrees``."""
    for node in range(start, stop):
        squared_fraction_sum = 0.0
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            squared_fraction_sum += (weight_at(csr, entry) / strengths[node]) ** 2
        if squared_fraction_sum > 0:
            effective_degrees[node] = 1 / squared_fraction_sum


@jit(borrows=True)
def sum_internal_weights(
    csr: CSR, memberships: Memberships, slots: Array, internal_weights: Array, start: int, stop: int
) -> None:
    """Add the edge weight of each membership of the nodes from ``start`` to ``stop`` to ``internal_weights``.

    An edge is divided equally among the communities that contain both endpoints. ``slots`` is scratch space by
    community, and is -1 before and after the call.
    """
    for node in range(start, stop):
        for slot in range(memberships.counts[node]):
            slots[memberships.communities[node, slot]] = slot
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            neighbor = csr.indices[entry]
            shared_count = 0
            for neighbor_slot in range(memberships.counts[neighbor]):
                if slots[memberships.communities[neighbor, neighbor_slot]] >= 0:
                    shared_count += 1
            for neighbor_slot in range(memberships.counts[neighbor]):
                slot = slots[memberships.communities[neighbor, neighbor_slot]]
                if slot >= 0:
                    internal_weights[node, slot] += weight_at(csr, entry) / shared_count
        for slot in range(memberships.counts[node]):
            slots[memberships.communities[node, slot]] = -1


@jit(borrows=True)
def add_hub_memberships(
    csr: CSR, test: HubTest, previous: Memberships, current: Memberships, link_weights: Array, start: int, stop: int
) -> None:
    """Add each node to every further community of ``previous`` that passes ``test``, while it has a free slot.

    ``current`` starts as a copy of ``previous``. ``link_weights`` is scratch space by community, and is 0 before and
    after the call.
    """
    for node in range(start, stop):
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            neighbor = csr.indices[entry]
            for slot in range(previous.counts[neighbor]):
                link_weights[previous.communities[neighbor, slot]] += weight_at(csr, entry)
        for slot in range(previous.counts[node]):
            link_weights[previous.communities[node, slot]] = 0
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            neighbor = csr.indices[entry]
            for slot in range(previous.counts[neighbor]):
                community = previous.communities[neighbor, slot]
                observed = link_weights[community]
                link_weights[community] = 0
                has_free_slot = current.counts[node] < current.communities.shape[1]
                if observed > 0 and has_free_slot and _passes_hub_test(test, node, community, observed):
                    current.communities[node, current.counts[node]] = community
                    current.counts[node] += 1


@jit
def _passes_hub_test(test: HubTest, node: int, community: int, observed: float) -> bool:
    """Return whether the weight ``observed`` from ``node`` to ``community`` is both large and significant."""
    if observed < test.min_weights[community]:
        return False
    expected = test.strengths[node] * test.volume_fractions[community]
    return bool(test.evidence_per_weight[node] * compute_signed_deviance(observed, expected) > test.min_deviance)
