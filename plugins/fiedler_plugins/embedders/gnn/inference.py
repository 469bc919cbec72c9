"""Apply a model with numpy and scipy, without PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.embedders.gnn.aggregation import build_smoothing_operator
from fiedler_plugins.embedders.gnn.model import GNNModel
from fiedler_plugins.embedders.gnn.network import Hop, Layer, run_forward_pass, smooth_values

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda values: values,
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": lambda values: np.tanh(values, out=values),
    "sigmoid": lambda values: np.tanh(values / 2) / 2 + 0.5,
}


def apply_model(
    model: GNNModel, message_graph: fd.Graph, aggregation: kit.linalg.Operator, features: Any
) -> fd.Embedded:
    """Run ``model`` on ``features``, and return the vectors, with class probabilities if it is a classifier.

    ``aggregation`` is the operator of ``message_graph``. Raise `InputError` if a vector is not finite.
    """
    trained = model.trained
    activate = _ACTIVATIONS[model.activation]
    inputs = normalize_features(features, trained.shift, trained.scale) if trained else features
    dtype = np.result_type(inputs.dtype, *model.neighbor_weights)
    hops = [Hop(aggregation.astype(dtype).__matmul__)] * model.layers
    biases = [None] * model.layers if trained is None else list(trained.biases)
    layers = [Layer(*arrays) for arrays in zip(model.neighbor_weights, model.self_weights, biases, strict=True)]
    aggregate_inputs_first = isinstance(inputs, np.ndarray) and model.n_features < len(model.self_weights[0])
    with np.errstate(over="ignore", invalid="ignore"):
        vectors = run_forward_pass(
            layers,
            hops,
            inputs.astype(dtype, copy=False),
            _project_values,
            activate,
            aggregate_inputs_first=aggregate_inputs_first,
        )
        if trained is None:
            vectors = activate(vectors)
        elif trained.smoothing:
            smoothing = build_smoothing_operator(message_graph, is_classifier=trained.head is not None).astype(dtype)
            vectors = smooth_values(smoothing.__matmul__, vectors, trained.smoothing)
    if not np.isfinite(vectors).all():
        raise fd.InputError("the network's values overflowed; scale the features or the weights down")
    vectors = np.ascontiguousarray(vectors)
    if trained is None or trained.head is None:
        return fd.Embedded(vectors, model)
    return fd.Embedded(vectors, model, _compute_probabilities(vectors, trained.head), trained.classes)


def _compute_probabilities(vectors: Array, head: Array) -> Array:
    """Return the node-by-class softmax of the linear layer ``head`` on ``vectors``. Its last column is the bias.

    The logits are computed transposed, as numpy reduces short rows slowly.
    """
    probabilities = np.empty((len(vectors), len(head)))

    def fill_rows(rows: slice) -> None:
        logits = (head[:, :-1] @ vectors[rows].T + head[:, -1:]).astype(np.float64)
        exponentials = np.exp(logits - logits.max(axis=0))
        probabilities[rows] = (exponentials / exponentials.sum(axis=0)).T

    kit.parallel_map(fill_rows, kit.linalg.split_row_blocks(vectors))
    return probabilities


def normalize_features(features: Any, shift: Array | None, scale: Array | None) -> Any:
    """Return ``(features - shift) / scale`` in float32, or sparse rows of unit norm if either is None."""
    from scipy.sparse import csr_array

    if shift is None or scale is None:
        csr = csr_array(features, copy=True)
        csr.sum_duplicates()
        norms = np.sqrt(csr.power(2).sum(axis=1))
        csr.data /= np.repeat(np.where(norms > 0, norms, 1), np.diff(csr.indptr))
        return csr.astype(np.float32, copy=False)
    dense_features = features if isinstance(features, np.ndarray) else features.toarray()
    normalized = np.empty(dense_features.shape, np.float32)
    offset = shift.astype(dense_features.dtype)
    divisor = scale.astype(dense_features.dtype)

    def fill_rows(rows: slice) -> None:
        np.divide(dense_features[rows] - offset, divisor, out=normalized[rows])

    kit.parallel_map(fill_rows, kit.linalg.split_row_blocks(normalized))
    return normalized


def _project_values(values: Any, weights: Array) -> Array:
    """Return ``values @ weights.T`` for dense or sparse ``values``."""
    return kit.linalg.combine_columns(values, weights.T) if isinstance(values, np.ndarray) else values @ weights.T
