"""Make a graph from an input by a recipe: the one that a result recorded, with the caller's changes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fiedler.api.neighbors import build_knn_graph
from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layers
from fiedler.graph.nodes import Nodes
from fiedler.graph.origin import Recipe as Recipe
from fiedler.graph.weights import AUTO
from fiedler.io.files import get_extension, is_existing_path
from fiedler.io.node_tables import open_node_table
from fiedler.io.points import FILE_OPTIONS
from fiedler.io.reading import add_node_table
from fiedler.io.result_record import read_recipe
from fiedler.runtime.errors import InputError
from fiedler.runtime.provenance import Derivation
from fiedler.session import Registry

NO_REPLAY_HINT = "replay=False (--no-replay)"
_DERIVATION_ORDER = ("knn_graph", "nodes", "filter_edges", "project", "positive", "largest_component", "layers")
"""The order of the CLI flags, which is where a new derivation goes among the recorded ones."""
_REPEATABLE_METHODS = {
    *("filter_edges", "weighted_by", "unweighted", "project", "positive", "largest_component", "layers"),
    *("undirected", "symmetrized", "reversed", "without_loops", "without_edge_data"),
}
"""The methods of `Graph` that a stored result may name."""
_WEIGHT_OPTIONS = {"weight", "repeats"}
_WEIGHT_DERIVATIONS = {"weighted_by", "unweighted"}


def build_graph(
    source: Any,
    requested: Recipe,
    recorded: Recipe,
    registry: Registry,
    *,
    nodes: Any = None,
    requires_node_table: bool = False,
) -> Graph | Layers:
    """Read ``source`` and derive a graph from it.

    What is ``requested`` must apply, and replaces what is ``recorded`` under the same name. A recorded option is used
    if the input's format has it. ``nodes`` is the node table, which no recipe holds.
    """
    recorded = _drop_overridden(recorded, requested)
    node_derivations = [] if nodes is None else [Derivation(name="nodes")]
    derivations = _merge_derivations(recorded.derivations, [*node_derivations, *requested.derivations])
    options = dict(requested.options)
    if any(derivation.name in ("filter_edges", "layers") for derivation in requested.derivations):
        options.setdefault("edge_data", True)

    graph: Graph | Layers
    if derivations and derivations[0].name == "knn_graph":
        graph = _replay_knn_graph(source, derivations.pop(0), options, recorded, registry)
    else:
        graph = registry.load_graph(source, options, recorded)
    for derivation in derivations:
        if derivation.name == "layer" and isinstance(graph, Layers):
            graph = graph[derivation.arguments.get("name")]
            continue
        graph = graph.union if isinstance(graph, Layers) else graph
        if derivation.name == "nodes":
            graph = _add_node_table(graph, nodes, registry, options, is_required=requires_node_table)
        else:
            graph = _apply_derivation(graph, derivation)
    return graph


def read_recorded_recipe(source: Any) -> Recipe:
    """Return the recipe that a result's JSON or Parquet file records; an empty one for any other ``source``."""
    is_file = isinstance(source, str | os.PathLike) and is_existing_path(os.fspath(source))
    if not is_file or get_extension(os.fspath(source)) not in (".json", ".parquet", ".pq"):
        return Recipe()
    table = open_node_table(source, Nodes.range(0), "the result")
    return read_recipe(table)


def apply_recorded_weight(graph: Graph, recorded: Recipe, registry: Registry) -> Graph:
    """Weight ``graph`` as the ``recorded`` recipe does, unless its weights were selected explicitly."""
    explicit_options = _resolve_weight_options(graph.origin.recipe)
    if explicit_options.get("weight") is not None or "repeats" in explicit_options:
        return graph
    options = _resolve_weight_options(recorded)
    if options.get("repeats") == "count":
        can_count = graph.stored_edge_table is not None and "count" not in graph.edge_data
        return graph.weighted_by("count") if can_count else graph
    weight = options.get("weight", AUTO)
    if weight is AUTO:
        return graph
    if weight is not None and weight not in graph.edge_data:
        return graph
    return registry.as_graph(graph, weight=weight)


def _resolve_weight_options(recipe: Recipe) -> dict[str, Any]:
    """Return the ``weight`` and ``repeats`` options that give the same weights as ``recipe`` and its derivations."""
    options = {name: value for name, value in recipe.options.items() if name in _WEIGHT_OPTIONS}
    for derivation in recipe.derivations:
        if derivation.name in _WEIGHT_DERIVATIONS:
            options = {"weight": derivation.arguments.get("column")}
        if derivation.name == "weighted_by" and options["weight"] is None:
            options["repeats"] = "count"
    return options


def _drop_overridden(recorded: Recipe, requested: Recipe) -> Recipe:
    """Return ``recorded`` without the options and derivations that the options of ``requested`` override.

    ``weight`` and ``repeats="count"`` override each other. ``weight`` also drops the weight derivations, and
    ``directed`` drops the ``undirected`` derivation.
    """
    option_names = set(requested.options)
    derivations = recorded.derivations
    if "weight" in option_names:
        derivations = tuple(derivation for derivation in derivations if derivation.name not in _WEIGHT_DERIVATIONS)
        if requested.options["weight"] is None or recorded.options.get("repeats") == "count":
            option_names.add("repeats")
    elif requested.options.get("repeats") == "count" and recorded.options.get("weight") is not None:
        option_names.add("weight")
    if "directed" in option_names:
        derivations = tuple(derivation for derivation in derivations if derivation.name != "undirected")
    options = {name: value for name, value in recorded.options.items() if name not in option_names}
    return replace(recorded, options=options, derivations=derivations)


def _merge_derivations(recorded: Sequence[Derivation], requested: Sequence[Derivation]) -> list[Derivation]:
    """Put the ``requested`` derivations in place of the recorded ones of their name, or at their usual position."""
    merged = list(recorded)
    for name in dict.fromkeys(derivation.name for derivation in requested):
        later_names = _DERIVATION_ORDER[_DERIVATION_ORDER.index(name) :]
        recorded_names = [derivation.name for derivation in merged]
        if name in recorded_names:
            position = recorded_names.index(name)
        elif name == "knn_graph":
            position = 0
        else:
            later_positions = (index for index, other in enumerate(recorded_names) if other in later_names)
            position = next(later_positions, len(merged))
        replacements = [derivation for derivation in requested if derivation.name == name]
        remainder = [derivation for derivation in merged[position:] if derivation.name != name]
        merged = [*merged[:position], *replacements, *remainder]
    return merged


def _replay_knn_graph(
    rows: Any, derivation: Derivation, options: Mapping[str, Any], recorded: Recipe, registry: Registry
) -> Graph:
    """Build the neighbour graph of ``rows`` with the arguments of ``derivation``.

    ``options`` override the file options in ``recorded``, and their ``weight`` is applied to the built graph.
    """
    recorded_options = {name: value for name, value in recorded.options.items() if name in FILE_OPTIONS}
    file_options = {name: value for name, value in options.items() if name != "weight"}
    graph = build_knn_graph(rows, dict(derivation.arguments), file_options, registry, recorded_options)
    return registry.as_graph(graph, weight=options.get("weight", AUTO))


def _add_node_table(
    graph: Graph, nodes: Any, registry: Registry, options: Mapping[str, Any], *, is_required: bool
) -> Graph:
    """Return ``graph`` with the node table ``nodes``, if any. Raise if ``nodes`` is None and ``is_required``."""
    if nodes is not None:
        all_options = {**graph.origin.recipe.options, **options}
        with registry.activate():
            return add_node_table(graph, nodes, all_options)
    if is_required:
        raise InputError(
            "the result's graph was read with a node table; pass the current one as nodes= (--nodes), "
            f"or skip the recorded steps with {NO_REPLAY_HINT}"
        )
    return graph


def _apply_derivation(graph: Graph, derivation: Derivation) -> Graph | Layers:
    """Return the result of the method of ``graph`` that ``derivation`` names.

    Raise `InputError` if the method is not repeatable, raises `TypeError`, or filters out every edge.
    """
    if derivation.name not in _REPEATABLE_METHODS:
        raise InputError(
            f"the result's graph was made with {derivation.name}, which can't be repeated on another input; "
            f"pass a Graph that you derived in the same way, or read the input as it is with {NO_REPLAY_HINT}"
        )
    arguments = dict(derivation.arguments)
    if derivation.name == "weighted_by" and arguments.get("column") is None:
        arguments["column"] = "count"
    try:
        derived: Graph | Layers = getattr(graph, derivation.name)(**arguments)
    except TypeError as error:
        raise InputError(f"the result's record of {derivation.name} is damaged: {error}") from None
    if derivation.name == "filter_edges" and _has_no_edge_rows(derived):
        raise InputError(f"no row is left after the condition {arguments['mask']!r}; pass another with --where")
    return derived


def _has_no_edge_rows(graph: Graph | Layers) -> bool:
    return isinstance(graph, Graph) and not len(graph.edge_data["source"])
