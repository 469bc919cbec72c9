"""Split the labels into training and validation sets, and test whether they favour smoothing over the graph."""

from typing import Any, NamedTuple

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.embedders.gnn.aggregation import build_smoothing_operator
from fiedler_plugins.embedders.gnn.network import smooth_values

DEFAULT_SMOOTHING_STEPS = 4

_DEFAULT_VALIDATION_FRACTION = 0.2
_MIN_LABELS_FOR_VALIDATION = 50
# The size limits of the ridge regression that tests smoothing. Wider features are projected at random.
_MAX_PROBE_NODES = 1500
_MAX_PROBE_FEATURES = 256
# Smoothing is chosen unless it lowers the probe's accuracy by more than this.
_MAX_ACCURACY_LOSS = 0.02


class LabeledNodes(NamedTuple):
    nodes: Array
    class_indices: Array
    """Indices into the list of classes."""


def split_labels(
    labels: fd.Labels, validation: fd.Labels | float | None, rng: "np.random.Generator"
) -> tuple[list[Any], LabeledNodes, LabeledNodes]:
    """Return the sorted classes, the training set and the validation set.

    ``validation`` is separate labels, or the fraction of each class to hold out. None means 0.2, or 0 for fewer than 50
    ``labels``. Raise `InputError` for fewer than two classes, or for validation labels that share a node with
    ``labels`` or have an unknown class. Raise `ParameterError` for a fraction outside [0, 1).
    """
    classes = sorted(set(labels.values.tolist()), key=_get_class_sort_key)
    if len(classes) < 2:
        raise fd.InputError(f"gnn: the labels need two classes or more, but have {len(classes)}")
    index_by_class = {name: index for index, name in enumerate(classes)}
    labeled = _encode_labels(labels, index_by_class)
    if isinstance(validation, fd.Labels):
        overlap_count = len(np.intersect1d(labels.nodes, validation.nodes))
        if overlap_count:
            raise fd.InputError(f"gnn: labels and validation should be different nodes, but share {overlap_count:,}")
        return classes, labeled, _encode_labels(validation, index_by_class)
    if validation is None:
        validation = _DEFAULT_VALIDATION_FRACTION if len(labeled.nodes) >= _MIN_LABELS_FOR_VALIDATION else 0.0
    if not 0 <= validation < 1:
        raise fd.ParameterError(f"gnn: validation={validation} should be labels, or a fraction from 0 to below 1")
    is_validation = np.zeros(len(labeled.nodes), bool)
    for members in kit.graphs.members_of(labeled.class_indices):
        is_validation[rng.permutation(members)[: int(validation * len(members))]] = True
    training_set = LabeledNodes(labeled.nodes[~is_validation], labeled.class_indices[~is_validation])
    validation_set = LabeledNodes(labeled.nodes[is_validation], labeled.class_indices[is_validation])
    return classes, training_set, validation_set


def _get_class_sort_key(name: Any) -> tuple[bool, Any]:
    """Return a key that sorts numbers by value, before strings."""
    return isinstance(name, str), name if isinstance(name, int | float) else str(name)


def _encode_labels(labels: fd.Labels, index_by_class: dict[Any, int]) -> LabeledNodes:
    """Return ``labels`` with class indices, or raise `InputError` if a class is not in ``index_by_class``."""
    names = labels.values.tolist()
    unknown_classes = set(names) - index_by_class.keys()
    if unknown_classes:
        raise fd.InputError(f"gnn: the validation class {unknown_classes.pop()!r} is not among the labels")
    return LabeledNodes(labels.nodes, np.array([index_by_class[name] for name in names], np.int64))


def is_smoothing_beneficial(
    graph: fd.Graph, features: Any, training_set: LabeledNodes, validation_set: LabeledNodes
) -> bool:
    """Return whether smoothing ``features`` over ``graph`` lowers a ridge classifier's accuracy by at most 0.02.

    The baseline uses ``features`` concatenated with their one-hop aggregation. Accuracy is leave-one-out, on up to
    1,500 nodes of ``training_set`` and ``validation_set``.
    """
    labeled_nodes = np.append(training_set.nodes, validation_set.nodes)
    class_indices = np.append(training_set.class_indices, validation_set.class_indices)
    sample = np.random.default_rng(0).permutation(len(labeled_nodes))[:_MAX_PROBE_NODES]
    nodes = labeled_nodes[sample]
    one_hot_targets = np.eye(class_indices.max() + 1)[class_indices[sample]]
    if features.shape[1] > _MAX_PROBE_FEATURES:
        projection_shape = (features.shape[1], _MAX_PROBE_FEATURES)
        features = features @ np.random.default_rng(0).standard_normal(projection_shape, np.float32)
    dense_features = features if isinstance(features, np.ndarray) else features.toarray()
    operator = build_smoothing_operator(graph, is_classifier=False).astype(np.float32)
    with kit.linalg.serial_blas():
        untied_inputs = np.hstack([dense_features, operator @ dense_features])[nodes]  # What an untied W and B can use.
        smoothed_inputs = smooth_values(operator.__matmul__, dense_features, DEFAULT_SMOOTHING_STEPS)[nodes]
        smoothed_accuracy = _compute_leave_one_out_accuracy(smoothed_inputs, one_hot_targets)
        untied_accuracy = _compute_leave_one_out_accuracy(untied_inputs, one_hot_targets)
    return smoothed_accuracy >= untied_accuracy - _MAX_ACCURACY_LOSS


def _compute_leave_one_out_accuracy(inputs: Array, targets: Array) -> float:
    """Return the leave-one-out accuracy of ridge regression from ``inputs`` to one-hot ``targets``, in closed form."""
    centered = inputs - inputs.mean(axis=0)
    basis, singular_values, _ = np.linalg.svd(centered.astype(np.float64), full_matrices=False)
    eigenvalues = singular_values**2
    shrunk_basis = basis * eigenvalues / (eigenvalues + eigenvalues.mean() + 1e-30)
    leverages = (shrunk_basis * basis).sum(axis=1, keepdims=True) + 1 / len(inputs)
    residuals = targets - targets.mean(axis=0) - shrunk_basis @ (basis.T @ targets)
    predictions = targets - residuals / np.maximum(1 - leverages, 1e-9)
    return float((predictions.argmax(axis=1) == targets.argmax(axis=1)).mean())
