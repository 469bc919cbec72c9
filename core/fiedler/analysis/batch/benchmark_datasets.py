"""The datasets of a benchmark: graphs with known communities, which are either given or generated for each seed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fiedler.contract.algorithms import Algorithm, Generator
from fiedler.graph.graph import Graph
from fiedler.results.cover import Cover
from fiedler.results.partition import Partition
from fiedler.runtime.errors import InputError, ParameterError, format_items, format_unknown_name
from fiedler.session import Registry

STANDARD_DATASETS: dict[str, dict[str, Any]] = {
    "lfr": {"model": "lfr", "n": 1000, "mu": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)},
    "overlap": {"model": "lfr", "n": 1000, "overlapping_nodes": 300, "mu": (0.1, 0.2, 0.3, 0.4, 0.5)},
}
"""The default datasets, by name."""
_TRUTH_ATTRIBUTES = ("community", "communities")


class LabeledGraph(NamedTuple):
    graph: Graph
    truth: Partition | Cover
    inputs: Mapping[str, Any]
    """Data inputs, for the detectors that declare them."""


@dataclass(frozen=True)
class Dataset:
    """A labeled graph, or a generator of them. In a series, ``parameter`` varies, and here has ``value``."""

    name: str
    source: LabeledGraph | Algorithm
    parameter: str | None = None
    value: float | None = None

    def load(self, seed: int, registry: Registry) -> LabeledGraph:
        """Return the given graph, or generate one from ``seed``. Raise `InputError` if that has no communities."""
        if isinstance(self.source, LabeledGraph):
            return self.source
        graph = registry.run("generator", self.source, seed=seed)
        return _label_graph(self.name, registry, graph, _find_truth_attribute(self.name, graph))


def resolve_datasets(datasets: Any, registry: Registry) -> list[Dataset]:
    """Validate the argument ``datasets`` of `benchmark_detectors`, and return it with each series expanded."""
    if datasets is None:
        datasets = list(STANDARD_DATASETS)
    if isinstance(datasets, str):
        datasets = [datasets]
    if not isinstance(datasets, Mapping):
        if not isinstance(datasets, list | tuple) or not all(isinstance(name, str) for name in datasets):
            raise ParameterError('datasets should be a dict such as {"calls": (graph, truth)}, or standard names')
        datasets = {name: name for name in datasets}
    resolved = [dataset for name, entry in datasets.items() for dataset in _resolve_entry(str(name), entry, registry)]
    if not resolved:
        raise ParameterError("a benchmark needs at least one dataset")
    return resolved


def _resolve_entry(name: str, entry: Any, registry: Registry) -> list[Dataset]:
    """Return the datasets that ``entry``, the value under ``name`` in the argument ``datasets``, describes."""
    if isinstance(entry, str):
        if entry not in STANDARD_DATASETS:
            problem = format_unknown_name("dataset", entry, STANDARD_DATASETS)
            raise ParameterError(f'{problem}; pass a graph of your own as {{"name": (graph, truth)}}')
        entry = STANDARD_DATASETS[entry]
    if isinstance(entry, Generator):
        return [Dataset(name, registry.parameters("generator", entry, {})[0])]
    if isinstance(entry, Mapping):
        return _expand_series(name, entry, registry)
    if isinstance(entry, Graph):
        entry = (entry, _find_truth_attribute(name, entry))
    if not isinstance(entry, tuple | list) or len(entry) not in (2, 3):
        raise ParameterError(
            f"datasets[{name!r}] should be (graph, truth), a generator, or a dict of its model and parameters, "
            f"not {entry!r:.60}"
        )
    return [Dataset(name, _label_graph(name, registry, *entry))]


def _expand_series(name: str, entry: Mapping[str, Any], registry: Registry) -> list[Dataset]:
    """Return a generated dataset for each value of the numeric parameter that has a sequence in ``entry``.

    ``entry`` has the generator's name under ``model``. A sequence that the generator accepts as it is, such as a list
    of sizes, is one value.
    """
    params = dict(entry)
    if "model" not in params:
        raise ParameterError(f'datasets[{name!r}] needs the name of a generator, as in {{"model": "lfr", "n": 1000}}')
    algorithm = registry.catalog.get_algorithm("generator", params.pop("model"))
    varied_names = [key for key, value in params.items() if _is_series(algorithm, key, value)]
    if len(varied_names) > 1:
        raise ParameterError(
            f"datasets[{name!r}] can vary one parameter, not {format_items(varied_names)}; "
            "pass a single value for the others"
        )
    if not varied_names:
        return [Dataset(name, registry.parameters("generator", algorithm, params)[0])]
    (parameter,) = varied_names
    datasets = []
    for value in np.asarray(list(params[parameter])).tolist():
        generator, _ = registry.parameters("generator", algorithm, params | {parameter: value})
        datasets.append(Dataset(name, generator, parameter, float(value)))
    return datasets


def _is_series(algorithm: type[Algorithm], parameter: str, value: Any) -> bool:
    """Return whether ``value`` is a collection, and ``parameter`` of ``algorithm`` takes a single number."""
    if isinstance(value, str | Real) or not isinstance(value, Iterable):
        return False
    schema = algorithm.model_json_schema()["properties"].get(parameter, {})
    json_types = {option.get("type") for option in schema.get("anyOf", [schema])}
    return json_types - {"null"} in ({"number"}, {"integer"})


def _find_truth_attribute(name: str, graph: Graph) -> str:
    """Return the node attribute that has the known communities of ``graph``, or raise about the dataset ``name``."""
    for attribute in _TRUTH_ATTRIBUTES:
        if attribute in graph.node_data:
            return attribute
    raise InputError(
        f"the graph of datasets[{name!r}] has no node attribute 'community' or 'communities'; pass (graph, truth)"
    )


def _label_graph(name: str, registry: Registry, graph: Any, truth: Any, inputs: Any = None) -> LabeledGraph:
    """Load ``graph`` and ``truth``. Raise `InputError` about the dataset ``name`` if they have no node in common."""
    if not isinstance(inputs, Mapping | None):
        raise ParameterError(f'the third item of datasets[{name!r}] should be data inputs, as in {{"features": X}}')
    graph = registry.as_graph(graph)
    communities = registry.match_node_values(graph, truth, "communities", f"the truth of {name}")
    if not (graph.nodes.find(communities.nodes) >= 0).any():
        raise InputError(
            f"the truth of {name} has none of the graph's nodes: it has {format_items(communities.nodes[:4], 3)}, "
            f"and the graph has {format_items(graph.nodes[:4], 3)}"
        )
    return LabeledGraph(graph, communities, inputs or {})
