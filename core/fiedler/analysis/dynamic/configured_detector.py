"""The detector that produced a result, configured to run again on another graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from fiedler.contract.algorithms import Algorithm
from fiedler.contract.records import Labels
from fiedler.graph.graph import Graph
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, ParameterError, UnsupportedError
from fiedler.runtime.provenance import AlignedInput, Provenance
from fiedler.session import Registry

_WARM_START_INPUTS = ("initial", "changed")
"""Data inputs that belong to one run, and so are neither replayed nor recorded."""
_UNRECORDED_INPUTS_KEY = "inputs"
"""The key in a record for the names of the data inputs whose values it lacks. No parameter may have this name."""


@dataclass(frozen=True)
class ConfiguredDetector:
    """A detector with its parameters, data inputs, seed and backend."""

    registry: Registry
    params: Algorithm
    data: Mapping[str, Any]
    """The data inputs, keyed by node id or named by a node attribute, so that they can be matched to any graph."""
    seed: int | None
    backend: str | None = None

    @classmethod
    def from_provenance(
        cls, provenance: Provenance | None, graph: Graph, method: Any, overrides: dict[str, Any], registry: Registry
    ) -> Self:
        """Configure the detector of ``provenance`` with ``overrides``.

        With another ``method``, or without ``provenance``, the configured defaults replace the recorded parameters.
        """
        keywords = dict(overrides)
        seed = keywords.pop("seed", None)
        backend = keywords.pop("backend", None)
        for name in _WARM_START_INPUTS:
            if name in keywords:
                raise ParameterError(f"{name}= can't be passed, because the result is the initial partition")
        if provenance and method in (None, provenance.algorithm):
            method = provenance.algorithm
            if method not in registry.algorithms("detector"):
                raise UnsupportedError(f"the result is from {method!r}; pass the registry= that has it")
            keywords = provenance.params | keywords | _get_recorded_inputs(provenance, graph, keywords)
            if seed is None:
                seed = provenance.seed
        params, data = registry.parameters("detector", method, keywords)
        return cls(registry, params, data, seed, backend)

    @classmethod
    def from_record(cls, record: Mapping[str, Any], top_level_detector: Self) -> Self:
        """Configure the detector of a `to_record` result, with the registry and seed of ``top_level_detector``.

        A data input that the record does not name is taken from ``top_level_detector``. Raise `InputError` if that
        lacks it too.
        """
        keywords = dict(record)
        method = keywords.pop("method")
        registry = top_level_detector.registry
        for name in keywords.pop(_UNRECORDED_INPUTS_KEY, ()):
            if name not in top_level_detector.data:
                raise InputError(
                    f"this result was subdivided by {method} with {name}=, which is not a node attribute and so was "
                    "not recorded; update its top level, result[0], and call subdivide again"
                )
            keywords[name] = top_level_detector.data[name]
        params, data = registry.parameters("detector", method, keywords)
        return cls(registry, params, data, top_level_detector.seed)

    def to_record(self, graph: Graph) -> dict[str, Any]:
        """Return the method, the parameters and the data inputs that name attributes of ``graph``, as JSON values."""
        record: dict[str, Any] = {"method": self.params.name} | self.params.model_dump(mode="json")
        for name, value in self.data.items():
            if isinstance(value, str) and value in graph.node_data:
                record[name] = value
            else:
                record.setdefault(_UNRECORDED_INPUTS_KEY, []).append(name)
        return record

    def accepts_keyword(self, name: str) -> bool:
        """Return whether the detector has a parameter or a data input called ``name``."""
        return name in self.params.inputs or name in type(self.params).model_fields

    def with_params(self, **values: Any) -> Self:
        """Return a copy with those of the parameter ``values`` that the detector accepts."""
        accepted = {name: value for name, value in values.items() if self.accepts_keyword(name)}
        return replace(self, params=self.params.model_copy(update=accepted))

    def run(self, graph: Graph, initial: Array | None = None, changed: Labels | None = None) -> Partition:
        """Detect communities in ``graph``, passing ``initial`` and ``changed`` if the detector accepts them.

        The provenance omits those two inputs. Raise `UnsupportedError` unless the result is a `Partition` with a
        provenance.
        """
        data = dict(self.data)
        for name, value in zip(_WARM_START_INPUTS, (initial, changed), strict=True):
            if value is not None and self.accepts_keyword(name):
                data[name] = AlignedInput("<the earlier result>", value)
        partition = self.registry.run("detector", self.params, graph, seed=self.seed, backend=self.backend, **data)
        if not isinstance(partition, Partition) or partition.provenance is None:
            raise UnsupportedError(
                f"update and subdivide need communities that don't overlap, and those of {self.params.name} may"
            )
        partition.provenance = partition.provenance.drop_inputs(_WARM_START_INPUTS)
        return partition


def _get_recorded_inputs(provenance: Provenance, graph: Graph, overrides: dict[str, Any]) -> dict[str, str]:
    """Return the recorded data inputs that ``overrides`` lacks. Raise for one that is no attribute of ``graph``."""
    inputs = {}
    for name, source in provenance.inputs.items():
        if name in overrides or name in _WARM_START_INPUTS:
            continue
        if source in graph.node_data:
            inputs[name] = source
        elif name == "layers":
            raise InputError("the result was found on layers; pass the new graph as Layers (--layers) too")
        else:
            raise InputError(f"{provenance.algorithm} had {name}= from {source}; pass it again for this graph")
    return inputs
