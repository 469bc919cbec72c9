"""The forward pass, shared by inference on numpy arrays and training on PyTorch tensors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

# The defaults for closed-form and supervised models.
DEFAULT_DIM = 64
DEFAULT_LAYER_COUNT = 2
# In a layer with tied weights, W is this fraction of the shared matrix and B is the rest.
NEIGHBOR_FRACTION = 0.7
# The fraction of the initial values that each smoothing step restores.
_RESTART_PROBABILITY = 0.1

NodeMatrix: TypeAlias = Any
"""A numpy, scipy or PyTorch matrix with one row per node."""


class Hop(NamedTuple):
    """The maps from a layer's input nodes to its output nodes, which are a prefix of the input nodes."""

    aggregate: Callable[[NodeMatrix], NodeMatrix]
    select_outputs: Callable[[NodeMatrix], NodeMatrix] = lambda values: values


class Layer(NamedTuple):
    neighbor_weights: Any
    self_weights: Any
    """A matrix, or for tied weights the float by which ``neighbor_weights`` is multiplied to give it."""
    bias: Any = None


def _apply_layer(
    layer: Layer,
    hop: Hop,
    values: NodeMatrix,
    project: Callable[[NodeMatrix, Any], NodeMatrix],
    *,
    aggregate_first: bool,
) -> NodeMatrix:
    """Return aggregate(H) W^T + H B^T + bias for H = ``values``, with one row per output node of ``hop``.

    ``project(H, W)`` computes H W^T. Aggregation is linear, so ``aggregate_first`` changes only the cost.
    """
    if aggregate_first:
        outputs = project(hop.aggregate(values), layer.neighbor_weights)
    else:
        projected = project(values, layer.neighbor_weights)
        outputs = hop.aggregate(projected)
    if isinstance(layer.self_weights, float):
        if aggregate_first:
            projected = project(values, layer.neighbor_weights)
        outputs += hop.select_outputs(projected) * layer.self_weights
    else:
        outputs += hop.select_outputs(project(values, layer.self_weights))
    if layer.bias is not None:
        outputs += layer.bias
    return outputs


def run_forward_pass(
    layers: Sequence[Layer],
    hops: Sequence[Hop],
    values: NodeMatrix,
    project: Callable[[NodeMatrix, Any], NodeMatrix],
    activate: Callable[[NodeMatrix], NodeMatrix],
    *,
    aggregate_inputs_first: bool,
) -> NodeMatrix:
    """Apply ``layers`` to ``values``, with ``activate`` between them and ``project(H, W)`` computing H W^T.

    The first layer aggregates before it projects if ``aggregate_inputs_first``. Later layers aggregate whichever of
    their input and output is narrower.
    """
    for index, (layer, hop) in enumerate(zip(layers, hops, strict=True)):
        if index == 0:
            values = _apply_layer(layer, hop, values, project, aggregate_first=aggregate_inputs_first)
        else:
            output_width, input_width = layer.neighbor_weights.shape
            values = _apply_layer(layer, hop, activate(values), project, aggregate_first=input_width < output_width)
    return values


def smooth_values(aggregate: Callable[[NodeMatrix], NodeMatrix], values: NodeMatrix, step_count: int) -> NodeMatrix:
    """Return ``values`` after ``step_count`` steps of H = 0.9 * ``aggregate(H)`` + 0.1 * ``values``."""
    restart_term = values * _RESTART_PROBABILITY
    for _ in range(step_count):
        values = aggregate(values)
        values *= 1 - _RESTART_PROBABILITY
        values += restart_term
    return values
