"""The prior of each node's community given its features: linear discriminant analysis with a fitted temperature.

Communities are Gaussians with one shared covariance, so the features' units do not matter. A node is left out of the
mean that it is compared with. The log-likelihoods are multiplied by the factor in [0, 1] that best predicts the
memberships, which is near 0 for irrelevant features.
"""

import numpy as np

from fiedler import kit
from fiedler.kit import Array

# Added to the within-community variances, of which the total is 1, since a categorical feature may have none.
_VARIANCE_FLOOR = 0.01
_CALIBRATION_SAMPLE_SIZE = 2000
_BISECTION_STEPS = 8
# Keeps float32 probabilities, and their products, clear of subnormal numbers, which are slow.
_MIN_LOGIT = -30


def compute_log_priors(whitened: Array, memberships: Array) -> Array:
    """Return the log-probability of each community for each node, given its row of ``whitened``.

    ``whitened`` has centred, uncorrelated columns of variance 1; without any, the prior is the community sizes.
    ``memberships`` has a distribution over the communities for each node.
    """
    sizes = memberships.sum(axis=0, dtype=np.float64) + 1  # One pseudo-member at the origin keeps each size positive.
    log_fractions = np.log(sizes / sizes.sum()).astype(np.float32)
    if not whitened.shape[1]:
        return np.tile(log_fractions, (len(memberships), 1))
    logits = _compute_log_likelihoods(whitened, memberships, sizes)
    stride = max(1, len(logits) // _CALIBRATION_SAMPLE_SIZE)
    logits *= _fit_inverse_temperature(logits[::stride], log_fractions, memberships[::stride])
    logits += log_fractions
    return normalize_logits(logits)


def _compute_log_likelihoods(whitened: Array, memberships: Array, sizes: Array) -> Array:
    """Return minus half the squared Mahalanobis distance of each node to each community's leave-one-out mean."""
    node_count, dimension = whitened.shape
    means = kit.linalg.compute_inner_products(memberships, whitened) / sizes[:, None]
    between_covariance = (means.T * sizes) @ means / node_count
    variances, axes = np.linalg.eigh((1 + _VARIANCE_FLOOR) * np.eye(dimension) - between_covariance)
    transform = axes / np.sqrt(variances)
    points = kit.linalg.combine_columns(whitened, transform)
    means = means @ transform
    log_likelihoods = kit.linalg.combine_columns(points, means.T)
    log_likelihoods -= np.einsum("ij,ij->i", points, points)[:, None] / 2
    log_likelihoods -= ((means**2).sum(axis=1) / 2).astype(np.float32)
    remaining_fractions = 1 - memberships / sizes.astype(np.float32)
    log_likelihoods /= remaining_fractions**2
    return log_likelihoods


def _fit_inverse_temperature(log_likelihoods: Array, log_fractions: Array, memberships: Array) -> float:
    """Return the factor of ``log_likelihoods``, in [0, 1], that minimises the cross-entropy with ``memberships``."""
    log_likelihoods = log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)
    lower = 0.0
    upper = 1.0
    for _ in range(_BISECTION_STEPS):
        middle = (lower + upper) / 2
        probabilities = np.exp(normalize_logits(middle * log_likelihoods + log_fractions))
        slope = np.vdot(probabilities - memberships, log_likelihoods)
        if slope > 0:
            upper = middle
        else:
            lower = middle
    return (lower + upper) / 2


def normalize_logits(logits: Array) -> Array:
    """Shift each row of ``logits`` in place so that its exponentials sum to 1, and return ``logits``."""
    logits -= logits.max(axis=1, keepdims=True)
    np.maximum(logits, _MIN_LOGIT, out=logits)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits
