"""The mixed-membership model, and the estimation of its parameters from given memberships.

A node with ``s`` memberships divides its edges equally among them. An edge of its membership in community ``c`` is
internal with probability ``cohesions[c]``, and then ends at a member in proportion to that member's strength divided by
its membership count. Any other edge ends at any node of the same connected component in proportion to its strength, as
in the configuration model. A node without memberships has only such edges.

The prior draws ``s`` from a distribution that is estimated from the graph. A node's initial community is then free, and
any other is drawn in proportion to its size. Log-likelihoods are in nats, relative to the configuration model.

In real graphs a node's edges are not independent, and treating them so would invent overlap. Its log-likelihood is
therefore divided by Kish's design effect, ``1 + (edge count - 1) * correlation``, as in quasi-likelihood.
"""

import math
from typing import NamedTuple

import numpy as np

from fiedler.kit import Array

NO_COMMUNITY = -1
# A community's cohesion is shrunk towards the graph's, as if it had this many more edge endpoints at that value.
_PRIOR_ENDPOINT_COUNT = 20
# It is fixed, since an estimate would reinforce itself: each node that leaves a community makes the next one leave.
_NO_MEMBERSHIP_PRIOR = 0.01
_INITIAL_CORRELATION_FRACTION = 0.5


class NodeStatistics(NamedTuple):
    """What the model needs of the graph. The arrays are by node."""

    strengths: Array
    component_volumes: Array
    """The total strength of the node's connected component."""
    effective_degrees: Array
    """The number of equal edges that carry as much information as the node's weighted ones: (sum w)^2 / sum w^2."""
    initial_labels: Array
    mean_weight: float

    def compute_volume_fractions(self, pairs: "MembershipList", member_volumes: Array) -> Array:
        """Return each community's sum of ``member_volumes``, as a fraction of the total strength of its component."""
        return np.bincount(pairs.communities, member_volumes / self.component_volumes[pairs.nodes])

    def compute_evidence_per_weight(self, correlation: float) -> Array:
        """Return the factor that turns each node's edge weights into counts of independent observations."""
        design_effects = 1 + correlation * np.maximum(self.effective_degrees - 1, 0)
        evidence: Array = self.effective_degrees / design_effects / np.where(self.strengths > 0, self.strengths, 1)
        return evidence


class Memberships(NamedTuple):
    """Each node's set of communities."""

    communities: Array
    """A row for each node. Its first ``counts[node]`` entries are community indices, and the rest `NO_COMMUNITY`."""
    counts: Array


class MembershipList(NamedTuple):
    """Parallel arrays with an element for each membership, in node order."""

    nodes: Array
    communities: Array
    internal_weights: Array
    """The node's edge weight to the community. An edge is divided among the communities of both its endpoints."""


class Model(NamedTuple):
    """The parameters of the model. The first three arrays are by community, and the last four by node."""

    volumes: Array
    """The sum over the members of their strength divided by their membership count."""
    cohesions: Array
    log_size_fractions: Array
    """The log of the community's fraction of all memberships, or minus infinity if it is dissolved."""
    log_count_priors: Array
    """For each membership count ``s``, the log of its probability times the ``s!`` orders of drawing a set."""
    component_volumes: Array
    strengths: Array
    initial_labels: Array
    evidence_per_weight: Array


def estimate_model(
    statistics: NodeStatistics, memberships: Memberships, pairs: MembershipList, min_size: int, *, is_initial: bool
) -> Model:
    """Return the parameters that fit ``memberships``, which ``pairs`` lists. Communities below ``min_size`` dissolve.

    If ``is_initial``, the memberships are disjoint, so the membership counts get a uniform prior. Undetected overlap
    then looks like correlation, so only `_INITIAL_CORRELATION_FRACTION` of that is applied.
    """
    strengths = statistics.strengths
    sizes = np.bincount(pairs.communities)
    member_volumes = strengths[pairs.nodes] / memberships.counts[pairs.nodes]
    volumes = np.bincount(pairs.communities, member_volumes)
    volume_fractions = statistics.compute_volume_fractions(pairs, member_volumes)
    internal_volumes = np.bincount(pairs.communities, pairs.internal_weights)
    log_size_fractions = np.full(len(sizes), -np.inf)
    is_retained = sizes >= min_size
    log_size_fractions[is_retained] = np.log(sizes[is_retained] / len(pairs.nodes))

    count_frequencies = np.bincount(memberships.counts, minlength=memberships.communities.shape[1] + 1)
    internal_fractions = internal_volumes[pairs.communities] / volumes[pairs.communities]
    correlation = _estimate_correlation(statistics, memberships.counts, pairs, internal_fractions)
    if is_initial:
        count_frequencies[:] = 0
        correlation *= _INITIAL_CORRELATION_FRACTION
    return Model(
        volumes=volumes,
        cohesions=_estimate_cohesions(volumes, internal_volumes, volume_fractions, statistics.mean_weight),
        log_size_fractions=log_size_fractions,
        log_count_priors=_compute_log_count_priors(count_frequencies),
        component_volumes=statistics.component_volumes,
        strengths=strengths,
        initial_labels=statistics.initial_labels,
        evidence_per_weight=statistics.compute_evidence_per_weight(correlation),
    )


def _estimate_cohesions(volumes: Array, internal_volumes: Array, volume_fractions: Array, mean_weight: float) -> Array:
    """Return each community's internal volume in excess of chance, as a fraction of the maximum, strictly in (0, 1)."""
    expected_internal_volumes = volumes * volume_fractions
    excess_volumes = np.maximum(internal_volumes - expected_internal_volumes, 0)
    max_excess_volumes = np.maximum(volumes - expected_internal_volumes, excess_volumes)
    mean_cohesion = (excess_volumes.sum() + mean_weight) / (max_excess_volumes.sum() + 2 * mean_weight)
    prior_volume = _PRIOR_ENDPOINT_COUNT * mean_weight
    cohesions: Array = (excess_volumes + prior_volume * mean_cohesion) / (max_excess_volumes + prior_volume)
    return cohesions


def _estimate_correlation(
    statistics: NodeStatistics, counts: Array, pairs: MembershipList, internal_fractions: Array
) -> float:
    """Return the correlation, from 0 to 1, between two edges of a node in being internal, by the method of moments.

    ``internal_fractions`` has, for each of ``pairs``, the fraction of its community's volume that is internal.
    """
    is_member = counts > 0
    expected = np.bincount(pairs.nodes, internal_fractions, len(counts))[is_member] / counts[is_member]
    internal_strengths = np.bincount(pairs.nodes, pairs.internal_weights, len(counts))
    observed = internal_strengths[is_member] / statistics.strengths[is_member]
    degrees = statistics.effective_degrees[is_member]
    edge_variances = np.maximum(expected * (1 - expected), 0)
    excess_variance = ((degrees * (observed - expected)) ** 2 - degrees * edge_variances).sum()
    max_excess_variance = (degrees * (degrees - 1) * edge_variances).sum()
    if max_excess_variance <= 0:
        return 0.0
    return float(np.clip(excess_variance / max_excess_variance, 0, 1))


def _compute_log_count_priors(count_frequencies: Array) -> Array:
    """Return `Model.log_count_priors` from the number of nodes with each membership count, by Laplace's rule."""
    smoothed_frequencies = count_frequencies[1:] + 1
    log_factorials = np.log(np.arange(1, len(count_frequencies))).cumsum()
    log_priors = np.log(smoothed_frequencies / smoothed_frequencies.sum()) + log_factorials
    return np.append(math.log(_NO_MEMBERSHIP_PRIOR), log_priors)
