"""The weights of a network, with their validation and serialisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array

Activation: TypeAlias = Literal["identity", "relu", "tanh", "sigmoid"]
Aggregator: TypeAlias = Literal["mean", "sum", "gcn"]
Neighbors: TypeAlias = Literal["both", "in", "out"]

# These are also the tensor names in a saved model.
_TRAINED_ARRAY_NAMES = ("shift", "scale", "biases", "head")


@dataclass(frozen=True, eq=False)
class TrainedParameters:
    """The additional parameters of a trained model, whose last layer has no activation."""

    shift: Array | None
    """Subtracted from the features before they are divided by ``scale``. If None, rows are scaled to unit norm."""
    scale: Array | None
    biases: Array
    """A row for each layer."""
    smoothing: int
    """The number of smoothing steps after the last layer."""
    head: Array | None = None
    """A row for each of ``classes``: its weights, and then its bias."""
    classes: list[Any] | None = None


class GNNModel(fd.Model):
    """H_(l+1) = activation(D^-1 A H_l W_l^T + H_l B_l^T), with W in ``neighbor_weights`` and B in ``self_weights``.

    Each matrix has a row for each output and a column for each input. ``neighbors`` and ``aggregator`` are those
    that it was fitted with, if any, and ``structural`` says that its inputs are the degree features.
    """

    algorithm = "gnn"

    def __init__(
        self,
        neighbor_weights: Sequence[Any],
        self_weights: Sequence[Any],
        activation: Activation = "relu",
        *,
        neighbors: Neighbors | None = None,
        aggregator: Aggregator | None = None,
        structural: bool = False,
        trained: TrainedParameters | None = None,
    ) -> None:
        self.neighbor_weights = _validate_matrices(neighbor_weights, "neighbor_weights")
        self.self_weights = _validate_matrices(self_weights, "self_weights")
        self.activation = activation
        self.neighbors = neighbors
        self.aggregator = aggregator
        self.structural = structural
        self.trained = trained
        _validate_shapes(self.neighbor_weights, self.self_weights)
        _validate_choice("activation", activation, Activation)
        _validate_choice("neighbors", neighbors or "both", Neighbors)
        _validate_choice("aggregator", aggregator or "mean", Aggregator)

    @property
    def n_features(self) -> int:
        return int(self.self_weights[0].shape[1])

    @property
    def dim(self) -> int:
        return len(self.self_weights[-1])

    @property
    def layers(self) -> int:
        return len(self.self_weights)

    def embed(self, graph: Any, features: Any = None, **options: Any) -> fd.Embedding:
        """Return ``fd.embed(graph, features=features, model=self)``."""
        return fd.embed(graph, features=features, model=self, **options)

    def get_contents(self) -> tuple[dict[str, Array], dict[str, Any]]:
        arrays = {f"neighbor_weights.{layer}": matrix for layer, matrix in enumerate(self.neighbor_weights)}
        arrays |= {f"self_weights.{layer}": matrix for layer, matrix in enumerate(self.self_weights)}
        metadata = {name: getattr(self, name) for name in ("activation", "neighbors", "aggregator", "structural")}
        if self.trained:
            for name in _TRAINED_ARRAY_NAMES:
                array = getattr(self.trained, name)
                if array is not None:
                    arrays[name] = array
            metadata["trained"] = {"smoothing": self.trained.smoothing, "classes": self.trained.classes}
        return arrays, metadata

    @classmethod
    def from_contents(cls, arrays: dict[str, Array], settings: dict[str, Any]) -> "GNNModel":
        """Return the model that was saved as the tensors ``arrays`` and the metadata ``settings``."""
        layer_count = len([name for name in arrays if name.startswith("self_weights.")])
        neighbor_weights = [arrays[f"neighbor_weights.{layer}"] for layer in range(layer_count)]
        self_weights = [arrays[f"self_weights.{layer}"] for layer in range(layer_count)]
        if "trained" in settings:
            trained_arrays: dict[str, Any] = {name: arrays.get(name) for name in _TRAINED_ARRAY_NAMES}
            settings = settings | {"trained": TrainedParameters(**trained_arrays, **settings["trained"])}
        return cls(neighbor_weights, self_weights, **settings)

    def __repr__(self) -> str:
        widths = " > ".join(map(str, [self.n_features, *map(len, self.self_weights)]))
        return f"<GNNModel: {widths}, {self.activation}>"


def _validate_matrices(values: Sequence[Any], parameter_name: str) -> tuple[Array, ...]:
    """Return ``values`` as read-only float32 or float64 matrices, or raise an error that names ``parameter_name``."""
    try:
        arrays = [np.asarray(value) for value in values]
        matrices = [array.astype(np.float32 if array.dtype == np.float32 else np.float64) for array in arrays]
    except (TypeError, ValueError):
        matrices = []
    if not matrices or not all(map(_is_finite_matrix, matrices)):
        raise fd.ParameterError(f"{parameter_name} should be a list with a matrix of finite numbers for each layer")
    return tuple(map(kit.graphs.make_read_only, matrices))


def _is_finite_matrix(array: Array) -> bool:
    is_nonempty_matrix = array.ndim == 2 and array.size > 0
    return is_nonempty_matrix and bool(np.isfinite(array).all())


def _validate_shapes(neighbor_weights: Sequence[Array], self_weights: Sequence[Array]) -> None:
    """Raise `ParameterError` unless each layer's two matrices have one shape, and consecutive widths match."""
    neighbor_shapes = [matrix.shape for matrix in neighbor_weights]
    self_shapes = [matrix.shape for matrix in self_weights]
    if neighbor_shapes != self_shapes:
        raise fd.ParameterError(
            f"neighbor_weights and self_weights need the same shapes, not {neighbor_shapes} and {self_shapes}"
        )
    for layer, ((output_width, _), (_, next_input_width)) in enumerate(pairwise(neighbor_shapes)):
        if output_width != next_input_width:
            raise fd.ParameterError(
                f"layer {layer} has {output_width} outputs, but layer {layer + 1} has {next_input_width} inputs; "
                "each matrix has the shape (outputs, inputs)"
            )


def _validate_choice(parameter_name: str, value: str, literal_type: Any) -> None:
    """Raise a `ParameterError` that names ``parameter_name`` unless ``value`` is a member of ``literal_type``."""
    choices = get_args(literal_type)
    if value not in choices:
        raise fd.ParameterError(f"{parameter_name}={value!r} should be one of {', '.join(choices)}")
