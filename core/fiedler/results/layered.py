"""A partition for each layer, with ids that the layers share."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layers
from fiedler.graph.node_attributes import scatter_values
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.graph.result import Result
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array, split_by_lengths
from fiedler.runtime.errors import format_count


class LayeredPartition(Result, Mapping[Any, Partition]):
    """A mapping from each layer's name to its `Partition`. A community has the same id in every layer.

    As a table it has the columns ``node``, ``layer`` and ``community``. `fiedler.plot.timeline` draws it.

    Attributes
    ----------
    layers : Layers
    coupling : float or None
        The coupling that was used to detect it; None if it was read from a file.
    stacked : Partition
        The partition of a graph with a node for each row of the table.

    Examples
    --------
    >>> import fiedler as fd
    >>> layers = fd.Layers({"may": [("a", "b"), ("x", "y")], "june": [("a", "b"), ("b", "c")]})
    >>> fd.detect(layers, coupling=1)["june"].to_dict()
    {'a': 0, 'b': 0, 'c': 0}
    """

    def __init__(self, layers: Layers, stacked: Partition, coupling: float | None) -> None:
        self.layers = layers
        self.stacked = stacked
        self.coupling = coupling
        self.details = stacked.details
        self.provenance = stacked.provenance
        self._layer_sizes = np.array([len(indices) for indices in layers.positions])
        self._labels_by_layer = dict(zip(layers, split_by_lengths(stacked.labels, self._layer_sizes), strict=True))

    @property
    def graph(self) -> Graph:  # type: ignore[override]
        """The union of the layers."""
        return self.layers.union

    @property
    def nodes(self) -> Nodes:
        return self.layers.nodes

    @property
    def ids(self) -> Array:
        """The community ids of all layers."""
        return self.stacked.ids

    @property
    def n_communities(self) -> int:
        return self.stacked.n_communities

    @property
    def modularity(self) -> float:
        """The multilayer modularity at resolution 1, including the coupling."""
        return self.stacked.modularity

    def __getitem__(self, layer: Any) -> Partition:
        provenance = self.provenance and self.provenance.drop_inputs(["layers"])
        with self.activate_registry():
            return Partition(self.layers[layer], self._labels_by_layer[layer], keep_ids=True, provenance=provenance)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)

    def __eq__(self, other: object) -> bool:
        return self is other

    def to_dict(self) -> dict[Any, dict[Any, Any]]:
        """Return a dict from each layer's name to a dict from node id to community id."""
        return {name: partition.to_dict() for name, partition in self.items()}

    def columns(self) -> dict[str, Array]:
        nodes = self.nodes.array[np.concatenate(self.layers.positions)]
        names = to_id_array(list(self))
        return {"node": nodes, "layer": names.repeat(self._layer_sizes), "community": self.stacked.labels}

    def node_attributes(self) -> dict[str, Array]:
        attributes = {}
        for (name, labels), indices in zip(self._labels_by_layer.items(), self.layers.positions, strict=True):
            attributes[f"community_{name}"] = scatter_values(labels, indices, len(self.nodes))
        return attributes

    def __repr__(self) -> str:
        count = format_count(self.n_communities, "community", "communities")
        size = f"{format_count(len(self.nodes), 'node')} in {format_count(len(self), 'layer')}"
        return self._format_repr(f"{count} of {size}, Q = {self.modularity:.4f}")
