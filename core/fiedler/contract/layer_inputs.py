"""Convert `Layers` to what an algorithm receives: one graph, and the data input ``layers``."""

from typing import Any

from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layers
from fiedler.results.layered import LayeredPartition
from fiedler.runtime.errors import InputError, format_count
from fiedler.runtime.provenance import AlignedInput


def flatten_layers(layers: Layers, coupling: float | None) -> tuple[Graph, dict[str, Any]]:
    """Return ``layers.flattened(coupling)`` as the graph and ``{"layers": its layering as an AlignedInput}``."""
    graph, layering = layers.flattened(coupling)
    source = format_count(len(layers), "layer")
    if coupling is not None:
        source += f", with coupling={coupling}"
    return graph, {"layers": AlignedInput(f"<{source}>", layering)}


def flatten_partition(layers: Layers, partition: Any, coupling: float | None) -> tuple[Any, float | None]:
    """Return ``partition`` as a partition of the flattened ``layers``, and the coupling with which to score it.

    For a `LayeredPartition`, ``coupling`` defaults to its own; raise `InputError` if both are None or if its layers
    have other nodes. Any other ``partition`` is returned unchanged with None, and raises `InputError` if ``coupling``
    is given.
    """
    if not isinstance(partition, LayeredPartition):
        if coupling is not None:
            raise InputError("coupling= goes with a LayeredPartition; a single partition is scored without it")
        return partition, None
    if [layer.nodes for layer in partition.layers.values()] != [layer.nodes for layer in layers.values()]:
        raise InputError("the partition is of other layers: their number or their nodes differ")
    if coupling is None:
        coupling = partition.coupling
    if coupling is None:
        raise InputError("a partition that was read from a file has no recorded coupling; pass coupling= to fd.score")
    return partition.stacked, coupling
