"""Load the data inputs of a call, and align each with the graph's nodes according to its declared kind."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fiedler.contract.algorithms import Algorithm
from fiedler.graph.graph import Graph
from fiedler.graph.node_matching import align_to_reference
from fiedler.graph.weights import AUTO, Weight
from fiedler.io.node_values import NodeValueMatcher
from fiedler.results.model import Model
from fiedler.results.partition import Partition
from fiedler.runtime.errors import InputError
from fiedler.runtime.paths import strip_directory
from fiedler.runtime.provenance import AlignedInput

_LOAD_ORDER = {"model": 0, "graph": 1}
"""The kinds to load first: a model sets the feature encoding, and a generator's other inputs align with its graph."""
_MAX_RECORDED_ITEMS = 20
"""The length of the longest collection that the provenance records by its ``repr``."""
_MAX_RECORDED_CHARACTERS = 500
_PATH_LIST_LENGTH_LIMIT = 1000
"""A list of this length or more is not searched for paths."""


def match_data_inputs(
    matcher: NodeValueMatcher,
    as_graph: Callable[..., Graph],
    params: Algorithm,
    data: Mapping[str, Any],
    weight: Weight,
) -> dict[str, AlignedInput]:
    """Return each value in ``data`` aligned with the graph of ``matcher``, with a description of its source.

    An input of the kind ``"graph"`` is read by ``as_graph`` with the call's ``weight``. A model sets
    ``matcher.encoding``, and a generator's graph sets ``matcher.graph``.
    """
    _reject_label_leakage(params, data)
    inputs = {}
    for name in sorted(data, key=lambda name: _LOAD_ORDER.get(params.inputs[name], len(_LOAD_ORDER))):
        kind = params.inputs[name]
        value = data[name]
        if isinstance(value, AlignedInput):
            inputs[name] = value
            continue
        if kind == "layers":
            raise InputError(f"{name}= can't be passed directly; pass the Layers in place of the graph")
        is_label_fraction = kind == "labels" and isinstance(value, float)
        if kind == "model":
            matcher.encoding = _require_model(name, value).encoding
        elif kind == "graph":
            other_graph = as_graph(value, weight=_resolve_input_weight(params, value, weight))
            matcher.graph = matcher.graph or other_graph
            value = align_to_reference(matcher.graph, other_graph, f"the graph {name}=", sides=params.uses_sides)
        elif matcher.graph is not None and not is_label_fraction:
            is_warm_start = name == "initial" and kind == "partition"
            value = matcher.match_input(value, "start" if is_warm_start else kind, name)
        inputs[name] = AlignedInput(_describe_source(data[name]), value)
    return inputs


def get_inherited_inputs(partition: Any, graph: Graph | None, params: Algorithm) -> dict[str, AlignedInput]:
    """Return the aligned data inputs in the provenance of ``partition`` whose names are in ``params.inputs``.

    The result is empty unless ``partition`` is a `Partition` with a provenance and the same nodes as ``graph``.
    """
    if not isinstance(partition, Partition) or not partition.provenance:
        return {}
    if not (graph and partition.nodes == graph.nodes):
        return {}
    keywords = partition.provenance.get_call_arguments()
    return {name: keywords[name] for name in params.inputs if isinstance(keywords.get(name), AlignedInput)}


def _require_model(name: str, value: Any) -> Model:
    """Return ``value`` if it is a `Model`, or raise `InputError` for the parameter ``name``."""
    if not isinstance(value, Model):
        raise InputError(
            f"{name}= should be a fitted model, an embedding's .model or fd.load_model(path), not {value!r:.60}"
        )
    return value


def _resolve_input_weight(params: Algorithm, value: Any, weight: Weight) -> Weight:
    """Return the weight option with which to read the graph input ``value``.

    That is None if ``params`` uses no weights or ``weight`` is None, `AUTO` if ``value`` is a `Graph`, and otherwise
    ``weight``.
    """
    if not params.uses_weights:
        return None
    if isinstance(value, Graph) and weight is not None:
        return AUTO
    return weight


def _describe_source(value: Any) -> str:
    """Describe ``value`` for the provenance: a path by its file name, a small value by ``repr``, others by type."""
    if isinstance(value, str | os.PathLike):
        return str(strip_directory(value))
    is_short_collection = isinstance(value, list | tuple | set) and len(value) <= _MAX_RECORDED_ITEMS
    is_small = isinstance(value, int | float) or is_short_collection
    if is_small and len(repr(value)) <= _MAX_RECORDED_CHARACTERS:
        return repr(value)
    return f"<{type(value).__name__}>"


def _reject_label_leakage(params: Algorithm, data: Mapping[str, Any]) -> None:
    """Raise `InputError` if ``data`` names the same file or node attribute for both features and labels."""
    paths_by_kind: dict[str, set[Path]] = {"features": set(), "labels": set()}
    for name, value in data.items():
        kind = params.inputs[name]
        is_short_list = isinstance(value, list) and len(value) < _PATH_LIST_LENGTH_LIMIT
        items = value if is_short_list else [value]
        for item in items:
            if isinstance(item, str | os.PathLike) and kind in paths_by_kind:
                paths_by_kind[kind].add(Path(item).resolve())
    if paths_by_kind["features"] & paths_by_kind["labels"]:
        raise InputError("the features and the labels are in one file or attribute, so the labels would be features")
