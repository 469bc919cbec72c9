"""The null model inside kernels.

Each operation has a plain and a layered implementation. The type of the weights selects one at compile time, so graphs
without layers pay nothing for them.
"""

from collections.abc import Callable
from typing import Any

from numba import int64, uint64
from numba.extending import overload

from fiedler.kit.communities.node_weights import (
    AnyNodeWeights,
    GroupWeights,
    LayeredGroupWeights,
    LayeredNodeWeights,
    NodeWeights,
)
from fiedler.runtime.jit import jit
from fiedler.runtime.jit.simd import prefetch

_FIBONACCI_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


def _create_overload(plain: Any, layered: Any) -> Callable[..., Any]:
    """Return a kernel function that compiles to ``plain`` for a `NodeWeights` first argument, or else to ``layered``.

    Calling it from Python raises `NotImplementedError`.
    """

    def raise_outside_kernel(*arguments: Any) -> Any:
        raise NotImplementedError("this overload can only be called from a compiled kernel")

    def select_implementation(*arguments: Any) -> Any:
        return plain if arguments[0].instance_class is NodeWeights else layered

    jit_options = {"forceinline": True, "error_model": "numpy"}
    overload(raise_outside_kernel, jit_options=jit_options, strict=False)(select_implementation)
    return raise_outside_kernel


@jit
def _find_slot(group_weights: LayeredGroupWeights, group: int, layer: int) -> int:
    """Return the row of ``group_weights.cells`` for ``group`` in ``layer``; an empty row if a hash table lacks it."""
    cells = group_weights.cells
    key = uint64(group) * uint64(group_weights.n_layers) + uint64(layer)
    slot = key
    if cells.shape[1] > 2:
        slot = (key * uint64(_FIBONACCI_HASH_MULTIPLIER) >> uint64(32)) * uint64(len(cells)) >> uint64(32)
        while cells[slot, 2] != key + 1.0 and cells[slot, 2]:
            slot = slot + uint64(1) if slot + uint64(1) < uint64(len(cells)) else uint64(0)
    return slot  # type: ignore[no-any-return]


def _compute_expected_plain(node_weights: NodeWeights, node: int, group_weights: NodeWeights, group: int) -> float:
    if len(node_weights.incoming):
        to_group = node_weights.outgoing[node] * group_weights.incoming[group]
        from_group = node_weights.incoming[node] * group_weights.outgoing[group]
        return float(to_group + from_group)
    return float(node_weights.outgoing[node] * group_weights.outgoing[group])


def _compute_expected_layered(
    node_weights: LayeredNodeWeights, node: int, group_weights: LayeredGroupWeights, group: int
) -> float:
    expected = 0.0
    for entry in range(uint64(node_weights.offsets[node]), uint64(node_weights.offsets[node + 1])):
        slot = _find_slot(group_weights, group, node_weights.layers[entry])
        to_group = node_weights.outgoing[entry] * group_weights.cells[slot, 1]
        from_group = node_weights.incoming[entry] * group_weights.cells[slot, 0]
        expected += to_group + from_group
    return expected


def _compute_gain_plain(
    node_weights: NodeWeights, node: int, group_weights: NodeWeights, group: int, weight: float, best_gain: float
) -> float:
    return weight - compute_expected_weight(node_weights, node, group_weights, group)


def _compute_gain_layered(
    node_weights: LayeredNodeWeights,
    node: int,
    group_weights: LayeredGroupWeights,
    group: int,
    weight: float,
    best_gain: float,
) -> float:
    if weight <= best_gain and not node_weights.is_signed:
        return weight
    return weight - compute_expected_weight(node_weights, node, group_weights, group)


def _compute_self_weight_plain(node_weights: NodeWeights, node: int) -> float:
    if len(node_weights.incoming):
        return float(node_weights.outgoing[node] * (2 * node_weights.incoming[node]))
    return float(node_weights.outgoing[node] * node_weights.outgoing[node])


def _compute_self_weight_layered(node_weights: LayeredNodeWeights, node: int) -> float:
    expected = 0.0
    for entry in range(uint64(node_weights.offsets[node]), uint64(node_weights.offsets[node + 1])):
        expected += 2 * node_weights.outgoing[entry] * node_weights.incoming[entry]
    return expected


def _add_weights_plain(
    node_weights: NodeWeights, node: int, group_weights: NodeWeights, group: int, sign: float
) -> None:
    group_weights.outgoing[group] += sign * node_weights.outgoing[node]
    if len(node_weights.incoming):
        group_weights.incoming[group] += sign * node_weights.incoming[node]


def _add_weights_layered(
    node_weights: LayeredNodeWeights, node: int, group_weights: LayeredGroupWeights, group: int, sign: float
) -> None:
    for entry in range(uint64(node_weights.offsets[node]), uint64(node_weights.offsets[node + 1])):
        slot = _find_slot(group_weights, group, node_weights.layers[entry])
        if group_weights.cells.shape[1] > 2 and not group_weights.cells[slot, 2]:  # An empty row of a hash table.
            group_weights.cells[slot, 2] = int64(group) * group_weights.n_layers + node_weights.layers[entry] + 1
            group_weights.n_keys[0] += 1
        group_weights.cells[slot, 0] += sign * node_weights.outgoing[entry]
        group_weights.cells[slot, 1] += sign * node_weights.incoming[entry]


def _prefetch_plain(weights: NodeWeights, index: int) -> None:
    prefetch(weights.outgoing, index)


def _prefetch_layered(weights: LayeredNodeWeights | LayeredGroupWeights, index: int) -> None:
    """Do nothing, since the layers that will be read are not known yet."""


_compute_expected = _create_overload(_compute_expected_plain, _compute_expected_layered)
_compute_self_weight = _create_overload(_compute_self_weight_plain, _compute_self_weight_layered)
_compute_gain = _create_overload(_compute_gain_plain, _compute_gain_layered)
_add_weights = _create_overload(_add_weights_plain, _add_weights_layered)
_prefetch = _create_overload(_prefetch_plain, _prefetch_layered)


@jit
def compute_expected_weight(node_weights: AnyNodeWeights, node: int, group_weights: GroupWeights, group: int) -> float:
    """Return the edge weight that the null model expects between ``node`` and ``group``."""
    return float(_compute_expected(node_weights, node, group_weights, group))


@jit
def compute_gain(
    node_weights: AnyNodeWeights, node: int, group_weights: GroupWeights, group: int, weight: float, best_gain: float
) -> float:
    """Return ``weight``, the edge weight from ``node`` to ``group``, minus the weight that the null model expects.

    With unsigned layered weights, a ``weight`` of at most ``best_gain`` is returned unchanged, as an upper bound.
    """
    return float(_compute_gain(node_weights, node, group_weights, group, weight, best_gain))


@jit
def compute_expected_self_weight(node_weights: AnyNodeWeights, node: int) -> float:
    """Return the weight expected between ``node`` and a group that holds only ``node``."""
    return float(_compute_self_weight(node_weights, node))


@jit
def add_node_weights(
    node_weights: AnyNodeWeights, node: int, group_weights: GroupWeights, group: int, sign: float
) -> None:
    """Add ``sign`` times the weights of ``node`` to those of ``group``."""
    _add_weights(node_weights, node, group_weights, group, sign)


@jit
def prefetch_weights(weights: AnyNodeWeights | GroupWeights, index: int) -> None:
    """Prefetch the weights of the node or group ``index``."""
    _prefetch(weights, index)
