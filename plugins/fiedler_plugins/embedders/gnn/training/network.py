"""The trainable network: PyTorch parameters, dropout, and conversion to a `GNNModel`."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch

from fiedler.kit import Array
from fiedler_plugins.embedders.gnn.model import Activation, GNNModel, TrainedParameters
from fiedler_plugins.embedders.gnn.network import NEIGHBOR_FRACTION, Layer, run_forward_pass, smooth_values
from fiedler_plugins.embedders.gnn.training.batches import Batch
from fiedler_plugins.embedders.gnn.training.sparse import SparseMatrix


class TrainableNetwork:
    """A network whose B is a fixed multiple of its W if ``smoothing`` is nonzero. All randomness comes from ``rng``."""

    def __init__(
        self,
        widths: list[int],
        activation: Activation,
        smoothing: int,
        aggregation_gain: float,
        classes: list[Any] | None,
        rng: "np.random.Generator",
        device: Any,
    ) -> None:
        """Initialise one layer per consecutive pair of ``widths``, and a classification head if there are ``classes``.

        ``smoothing`` is the number of smoothing steps after the last layer. The initial neighbour weights are divided
        by ``aggregation_gain``, the factor by which aggregation scales the values.
        """
        self.activation = activation
        self.smoothing = smoothing
        self.classes = classes
        self.device = device
        self.parameters: list[Any] = []
        self._rng = rng
        self._torch_generator = torch.Generator(device).manual_seed(int(rng.integers(2**62)))
        tied_ratio = (1 - NEIGHBOR_FRACTION) / NEIGHBOR_FRACTION * aggregation_gain
        self._layers = []
        for input_width, output_width in pairwise(widths):
            neighbor_weights = self._add_parameter(output_width, input_width, scale=1 / aggregation_gain)
            self_weights = tied_ratio if smoothing else self._add_parameter(output_width, input_width, scale=1)
            bias = self._add_parameter(1, output_width, scale=0)
            self._layers.append(Layer(neighbor_weights, self_weights, bias))
        if classes:
            self._head_weights = self._add_parameter(len(classes), widths[-1], scale=1)
            self._head_bias = self._add_parameter(1, len(classes), scale=0)

    def _add_parameter(self, row_count: int, column_count: int, scale: float) -> Any:
        """Register and return a matrix with Glorot uniform initialisation, multiplied by ``scale``."""
        glorot_bound = (6 / (row_count + column_count)) ** 0.5
        values = self._rng.uniform(-1, 1, (row_count, column_count)) * scale * glorot_bound
        parameter = torch.tensor(values, dtype=torch.float32, device=self.device, requires_grad=True)
        self.parameters.append(parameter)
        return parameter

    def __call__(self, batch: Batch, dropout: float = 0.0) -> Any:
        """Return the node vectors of ``batch``, or the class logits for a classifier.

        ``dropout`` is the dropout rate. ``batch.output_indices`` is not applied: the caller selects those rows. Only a
        full batch is smoothed.
        """
        layers = list(self._layers)
        if self.classes:
            layers[-1] = self._fold_head(layers[-1])
        inputs = batch.inputs
        is_sparse = isinstance(inputs, SparseMatrix)
        if is_sparse and dropout:
            inputs = inputs.with_values(self._apply_dropout(inputs.values, dropout))

        def activate_with_dropout(values: Any) -> Any:
            if self.activation != "identity":
                values = getattr(torch, self.activation)(values)
            return self._apply_dropout(values, dropout)

        outputs = run_forward_pass(
            layers,
            batch.hops,
            inputs,
            lambda values, weights: values @ weights.T,
            activate_with_dropout,
            aggregate_inputs_first=not is_sparse,
        )
        if batch.smoothing_operator and self.smoothing:
            if dropout and self.classes:  # Drop entire nodes too, so that each logit depends on many nodes.
                outputs = outputs * self._apply_dropout(torch.ones(len(outputs), 1, device=self.device), dropout)
            outputs = smooth_values(batch.smoothing_operator, outputs, self.smoothing)
        return outputs + self._head_bias if self.classes else outputs

    def _fold_head(self, layer: Layer) -> Layer:
        """Return ``layer`` composed with the head's weights, which narrows its output to one column per class."""
        neighbor_weights = self._head_weights @ layer.neighbor_weights
        self_weights = layer.self_weights
        if not isinstance(self_weights, float):
            self_weights = self._head_weights @ self_weights
        return Layer(neighbor_weights, self_weights, layer.bias @ self._head_weights.T)

    def standardize_outputs(self, vectors: Any) -> None:
        """Shift and scale the last layer in place, so that its outputs ``vectors`` get mean 0 and a norm of about 1."""
        neighbor_weights, self_weights, bias = self._layers[-1]
        bias -= vectors.mean(0)
        scale = (vectors.var(0).sum() + 1e-20).rsqrt()
        neighbor_weights *= scale
        bias *= scale
        if not isinstance(self_weights, float):
            self_weights *= scale

    def _apply_dropout(self, values: Any, rate: float) -> Any:
        """Return ``values`` after inverted dropout at ``rate``, which is rounded to a multiple of 1/256 below 1.

        It draws one random byte per value, which on a CPU is several times faster than PyTorch's dropout.
        """
        if not rate:
            return values
        threshold = min(round(rate * 256), 255)
        count = values.numel()
        if self.device.type == "cpu":
            draws = torch.from_numpy(self._rng.bit_generator.random_raw(count // 8 + 1).view(np.uint8)[:count])
        else:
            draws = torch.randint(256, (count,), generator=self._torch_generator, dtype=torch.uint8, device=self.device)
        return values * (draws.view(values.shape) >= threshold).view(torch.uint8).float().mul_(256 / (256 - threshold))

    def to_model(self, shift: Array | None, scale: Array | None, model_options: dict[str, Any]) -> GNNModel:
        """Return the parameters as numpy arrays in a model that normalises features by ``shift`` and ``scale``."""
        neighbor_weights = []
        self_weights = []
        for layer in self._layers:
            matrix = _to_numpy(layer.neighbor_weights)
            neighbor_weights.append(matrix)
            self_weights.append(matrix * layer.self_weights if self.smoothing else _to_numpy(layer.self_weights))
        head = None
        if self.classes:
            head = np.column_stack([_to_numpy(self._head_weights), _to_numpy(self._head_bias)[0]])
        biases = np.vstack([_to_numpy(layer.bias) for layer in self._layers])
        trained = TrainedParameters(shift, scale, biases, self.smoothing, head, self.classes)
        return GNNModel(neighbor_weights, self_weights, self.activation, trained=trained, **model_options)


def _to_numpy(tensor: Any) -> Array:
    return np.array(tensor.detach().cpu().numpy())
