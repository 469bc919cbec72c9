"""Kernels that choose each node's communities under the model in `model`, given those of its neighbours.

A call updates one span of nodes in order. It reads the nodes of that span from ``current`` and all others from
``previous``, so that spans are independent and the result does not depend on the thread count.
"""

import math
from typing import NamedTuple

from fiedler.kit import CSR, Array, jit
from fiedler.kit.kernels import weight_at
from fiedler_plugins.detectors.overlapping.model import NO_COMMUNITY, Memberships, Model

# Bounds a community's volume without the node itself from below, relative to that node's strength.
_MIN_RELATIVE_VOLUME = 1e-9


class Workspace(NamedTuple):
    """One thread's scratch arrays. Those by community are all zero between two nodes."""

    link_weights: Array
    """By community: the weight of the node's unexplained edges to its members."""
    own_volumes: Array
    """By community: the node's own contribution to `Model.volumes`."""
    affinities: Array
    """By community, if it is selected: its cohesion divided by its fraction of its component's volume."""
    linked_communities: Array
    """The communities with a nonzero link weight."""
    link_communities: Array
    """A link is a pair of an edge of the node and a community of the other endpoint. This has its community."""
    link_offsets: Array
    """The range of each edge's links."""


@jit
def compute_signed_deviance(observed: float, expected: float) -> float:
    """Return the Poisson log-likelihood ratio of ``observed`` to ``expected``, negated if ``observed`` is lower."""
    deviance = observed * math.log(observed / expected) - observed + expected
    return math.copysign(deviance, observed - expected)


@jit
def _gather_links(
    csr: CSR, previous: Memberships, current: Memberships, workspace: Workspace, node: int, start: int
) -> None:
    """Copy the communities of the neighbours of ``node`` to ``workspace``. Nodes from ``start`` to it are updated."""
    link_count = 0
    first_entry = csr.indptr[node]
    for entry in range(first_entry, csr.indptr[node + 1]):
        neighbor = csr.indices[entry]
        if start <= neighbor < node:
            for slot in range(current.counts[neighbor]):
                workspace.link_communities[link_count] = current.communities[neighbor, slot]
                link_count += 1
        else:
            for slot in range(previous.counts[neighbor]):
                workspace.link_communities[link_count] = previous.communities[neighbor, slot]
                link_count += 1
        workspace.link_offsets[entry - first_entry + 1] = link_count


@jit
def _get_log_prior(model: Model, node: int, community: int) -> float:
    """Return the log prior of ``community`` for ``node``: 0 for its initial one, unless that is dissolved."""
    log_size_fraction: float = model.log_size_fractions[community]
    if community == model.initial_labels[node] and log_size_fraction > -math.inf:
        return 0.0
    return log_size_fraction


@jit
def _sum_edge_affinities(workspace: Workspace, edge: int) -> float:
    """Return the total affinity of the selected communities that contain the other endpoint of ``edge``."""
    affinity = 0.0
    for link in range(workspace.link_offsets[edge], workspace.link_offsets[edge + 1]):
        affinity += workspace.affinities[workspace.link_communities[link]]
    return affinity


@jit
def _compute_volume_fraction(model: Model, workspace: Workspace, community: int, node: int) -> float:
    """Return the fraction of the volume of the component of ``node`` that is in ``community``, without ``node``."""
    strength = model.strengths[node]
    volume = max(model.volumes[community] - workspace.own_volumes[community], workspace.link_weights[community])
    other_volume = max(model.component_volumes[node] - strength, strength)
    fraction: float = max(volume, _MIN_RELATIVE_VOLUME * strength) / other_volume
    return fraction


@jit
def _find_best_candidate(csr: CSR, model: Model, workspace: Workspace, node: int) -> tuple[int, float]:
    """Return the community that best explains the edges of ``node`` outside the selected ones, and its affinity.

    Candidates are ranked by the signed deviance of their link weight, plus their log prior. The
    community is `NO_COMMUNITY` if there is no candidate.
    """
    linked_count = 0
    first_entry = csr.indptr[node]
    for edge in range(csr.indptr[node + 1] - first_entry):
        first_link = workspace.link_offsets[edge]
        stop_link = workspace.link_offsets[edge + 1]
        if first_link == stop_link or _sum_edge_affinities(workspace, edge) > 0:
            continue
        link_weight = weight_at(csr, first_entry + edge) / (stop_link - first_link)
        for link in range(first_link, stop_link):
            community = workspace.link_communities[link]
            if workspace.link_weights[community] == 0 and link_weight > 0:
                workspace.linked_communities[linked_count] = community
                linked_count += 1
            workspace.link_weights[community] += link_weight

    best_community = NO_COMMUNITY
    best_score = -math.inf
    best_affinity = 0.0
    for community in workspace.linked_communities[:linked_count]:
        volume_fraction = _compute_volume_fraction(model, workspace, community, node)
        expected_weight = model.strengths[node] * volume_fraction
        deviance = compute_signed_deviance(workspace.link_weights[community], expected_weight)
        score = model.evidence_per_weight[node] * deviance
        score += _get_log_prior(model, node, community)
        if score > best_score:
            best_community = community
            best_score = score
            best_affinity = model.cohesions[community] / volume_fraction
        workspace.link_weights[community] = 0
    return best_community, best_affinity


@jit
def _compute_log_likelihood(
    csr: CSR, workspace: Workspace, node: int, selected_count: int, mean_cohesion: float
) -> float:
    """Return the weighted sum of the log-likelihood ratios of the edges of ``node`` under the selected communities."""
    external_ratio = 1 - mean_cohesion
    external_weight = 0.0
    log_likelihood = 0.0
    first_entry = csr.indptr[node]
    for edge in range(csr.indptr[node + 1] - first_entry):
        weight = weight_at(csr, first_entry + edge)
        affinity = _sum_edge_affinities(workspace, edge)
        if affinity > 0:
            neighbor_count = workspace.link_offsets[edge + 1] - workspace.link_offsets[edge]
            log_likelihood += weight * math.log(external_ratio + affinity / (selected_count * neighbor_count))
        else:
            external_weight += weight
    return log_likelihood + external_weight * math.log(external_ratio)


@jit
def _select_communities(csr: CSR, model: Model, workspace: Workspace, node: int, selected: Array) -> int:
    """Fill ``selected`` with communities for ``node``, and return their count.

    Communities are added greedily while that raises the posterior without the prior of the count, and then the best
    prefix under the full posterior is kept.
    """
    best_count = 0
    best_posterior = model.log_count_priors[0]
    selected_count = 0
    cohesion_sum = 0.0
    log_size_prior = 0.0
    previous_score = -math.inf
    while selected_count < len(selected):
        community, affinity = _find_best_candidate(csr, model, workspace, node)
        if community == NO_COMMUNITY:
            break
        selected[selected_count] = community
        selected_count += 1
        workspace.affinities[community] = affinity
        cohesion_sum += model.cohesions[community]
        log_size_prior += _get_log_prior(model, node, community)
        log_likelihood = _compute_log_likelihood(csr, workspace, node, selected_count, cohesion_sum / selected_count)
        score = model.evidence_per_weight[node] * log_likelihood + log_size_prior
        if score + model.log_count_priors[selected_count] > best_posterior:
            best_count = selected_count
            best_posterior = score + model.log_count_priors[selected_count]
        if score <= previous_score:
            break
        previous_score = score
    for community in selected[:selected_count]:
        workspace.affinities[community] = 0
    selected[best_count:] = NO_COMMUNITY
    return best_count


@jit(borrows=True)
def update_memberships(
    csr: CSR, model: Model, previous: Memberships, current: Memberships, workspace: Workspace, start: int, stop: int
) -> int:
    """Write the most probable communities of the nodes from ``start`` to ``stop`` to ``current``.

    Return the number of those nodes whose set differs from that in ``previous``.
    """
    changed_count = 0
    strengths = model.strengths
    for node in range(start, stop):
        if strengths[node] == 0:
            continue
        previous_communities = previous.communities[node, : previous.counts[node]]
        for community in previous_communities:
            workspace.own_volumes[community] = strengths[node] / len(previous_communities)
        _gather_links(csr, previous, current, workspace, node, start)
        selected = current.communities[node]
        count = _select_communities(csr, model, workspace, node, selected)
        current.counts[node] = count

        retained_count = 0
        for community in selected[:count]:
            if workspace.own_volumes[community] > 0:
                retained_count += 1
        if retained_count != count or retained_count != len(previous_communities):
            changed_count += 1
        for community in previous_communities:
            workspace.own_volumes[community] = 0
    return changed_count
