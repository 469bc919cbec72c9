"""Update a result for a changed graph, by a warm start of the detector that produced it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fiedler.analysis.dynamic.configured_detector import ConfiguredDetector
from fiedler.analysis.dynamic.subdivide import build_subdivision_tree
from fiedler.analysis.dynamic.warm_start import WarmStart, compute_changed_fractions, get_verified_graph
from fiedler.graph.components import connected_pieces, renumber_by_size
from fiedler.graph.graph import Graph
from fiedler.results.changes import Changes
from fiedler.results.partition import Partition, encode_labels
from fiedler.results.subdivision import Subdivision
from fiedler.results.tracking import Tracking
from fiedler.results.tree import Tree
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, UnsupportedError, format_items
from fiedler.runtime.notes import Note
from fiedler.runtime.provenance import Provenance
from fiedler.session import Registry

_UNKNOWN_DETECTOR = "the result doesn't say which detector found it"
_MAX_LISTED_NODES = 9

# An assumed detector is rejected if it changes the effective number of communities by more than both of these.
_MAX_COMMUNITY_COUNT_RATIO = 1.25
_MAX_COMMUNITY_COUNT_DIFFERENCE = 3


class _Solution(NamedTuple):
    top_level: Partition
    tree: Tree
    details: dict[str, int]


_Subdivider: TypeAlias = Callable[[Partition, WarmStart | None], _Solution]


def update_result(
    result: Partition | Subdivision,
    old_graph: Graph,
    graph: Graph,
    method: Any,
    overrides: dict[str, Any],
    registry: Registry,
    *,
    should_check_graph_type: bool,
    next_id: int | None,
) -> Tracking | Subdivision:
    """Return ``result`` updated for ``graph``. ``old_graph`` has no edges if the previous graph is unknown.

    ``method`` and ``overrides`` replace the recorded detector and its arguments. With ``should_check_graph_type`` and
    no ``method``, raise if ``graph`` differs in direction or lacks the recorded weights. ``next_id`` is a lower bound
    on new community ids.
    """
    provenance = result.provenance
    detector = ConfiguredDetector.from_provenance(provenance, graph, method, overrides, registry)
    if provenance and method is None and should_check_graph_type:
        _require_same_kind(provenance, graph)
    _require_initial_input(detector)

    verified_graph = get_verified_graph(result, old_graph)
    warm_start = WarmStart.from_result(result, verified_graph, graph)
    _require_shared_nodes(result, warm_start, graph)

    notes = []
    if verified_graph is None and len(old_graph.csr.indices):
        notes.append(Note("the graph that came with the result is not the one that it was found on, and was not used"))
    has_parameters = bool(overrides.keys() - {"seed", "backend"})
    is_detector_assumed = provenance is None and method is None and not has_parameters
    if is_detector_assumed:
        notes.append(Note(f"{_UNKNOWN_DETECTOR}, so {detector.params.name} updated it, with its settings"))
    notes += _describe_missing_state(result, warm_start, next_id)
    if notes:
        graph = graph.with_notes(notes)

    search_start = warm_start
    if provenance and _has_changed_configuration(detector, provenance):  # Every node may move under a new objective.
        search_start = replace(warm_start, changed_edges=None, assumed_change=1, is_exact=False)
    subdivide = _make_subdivider(result, detector)
    solution = _reproduce_result(search_start, graph, detector, subdivide)
    if solution is None:
        solution = _revise_result(search_start, result, graph, detector, subdivide)
    top_level, tree, details = solution
    if is_detector_assumed:
        _require_same_scale(warm_start, top_level, detector.params.name)

    first_new_id = max(result.next_id, next_id or 0)
    changes = Changes(
        warm_start.tree, tree, warm_start.new_indices, first_new_id, may_have_changed=warm_start.possibly_changed
    )
    if isinstance(result, Partition):
        return Tracking(top_level, changes)
    subdivision = Subdivision(
        graph,
        tree,
        result.max_size,
        changes=changes,
        details=top_level.details | details,
        provenance=top_level.provenance,
    )
    subdivision.divider = result.divider
    return subdivision


def _require_initial_input(detector: ConfiguredDetector) -> None:
    """Raise unless ``detector`` can start from an initial partition."""
    if detector.accepts_keyword("initial"):
        return
    detectors = detector.registry.algorithms("detector")
    candidates = [name for name, candidate in detectors.items() if "initial" in candidate.inputs]
    raise UnsupportedError(
        f"{detector.params.name} takes no initial=, so it can't update; detect again and keep the ids with "
        f"fd.track (fiedler track), or pass as method= one of {', '.join(candidates)}"
    )


def _require_shared_nodes(result: Partition | Subdivision, warm_start: WarmStart, graph: Graph) -> None:
    """Raise if ``graph`` has none of the nodes of ``result``."""
    if not len(result.nodes) or warm_start.new_indices.max() >= 0:
        return
    old_ids = format_items(result.nodes[:_MAX_LISTED_NODES])
    new_ids = format_items(graph.nodes[:_MAX_LISTED_NODES]) or "none"
    raise InputError(
        f"the new graph has none of the result's nodes: those are {old_ids}, and the graph's are {new_ids}"
    )


def _describe_missing_state(result: Partition | Subdivision, warm_start: WarmStart, next_id: int | None) -> list[Note]:
    """Return a note for each thing that a bare table of labels doesn't record, with the option that supplies it."""
    notes = []
    if not warm_start.is_exact:
        notes.append(Note("no community counts as untouched without the earlier edges; pass old_graph= (--old-graph)"))
    knows_next_id = result.provenance is not None or result.next_id or next_id is not None
    if not knows_next_id:
        notes.append(
            Note("the ids of ended communities are not recorded, so one may be used again; pass next_id= (--next-id)")
        )
    return notes


def _make_subdivider(result: Partition | Subdivision, detector: ConfiguredDetector) -> _Subdivider:
    """Return a function that builds, from a new top level, a tree of the same kind as that of ``result``."""
    if isinstance(result, Partition):
        return lambda top_level, _: _Solution(top_level, top_level.tree, {})
    if result.divider:
        detector = ConfiguredDetector.from_record(result.divider, detector)

    def subdivide(top_level: Partition, warm_start: WarmStart | None) -> _Solution:
        tree, details = build_subdivision_tree(top_level, result.max_size, detector, warm_start)
        return _Solution(top_level, tree, details)

    return subdivide


def _reproduce_result(
    warm_start: WarmStart, graph: Graph, detector: ConfiguredDetector, subdivide: _Subdivider
) -> _Solution | None:
    """Return a fresh detection if it equals the previous result at every level, and None otherwise.

    Return None without detecting unless ``warm_start.may_be_current``. A table of labels can't show that its graph is
    unchanged, but reproducing it serves the same purpose.
    """
    if not warm_start.may_be_current:
        return None
    top_level = detector.run(graph)
    if not np.array_equal(top_level.codes, renumber_by_size(warm_start.get_labels(0))):
        return None
    solution = subdivide(top_level, None)
    if len(solution.tree.paths) != len(warm_start.tree.paths):
        return None
    for level, labels in enumerate(solution.tree.paths):
        if not np.array_equal(renumber_by_size(labels), renumber_by_size(warm_start.get_labels(level))):
            return None
    return solution


def _revise_result(
    warm_start: WarmStart,
    result: Partition | Subdivision,
    graph: Graph,
    detector: ConfiguredDetector,
    subdivide: _Subdivider,
) -> _Solution:
    """Run ``detector`` from the previous communities, unless the graph is known to be unchanged."""
    initial_labels = warm_start.get_initial_labels()
    if warm_start.is_current and not detector.data:
        top_level = Partition(graph, initial_labels, details=result.details, provenance=result.provenance)
        return subdivide(top_level, warm_start)
    if not detector.accepts_keyword("changed"):
        initial_labels = _split_disconnected_communities(warm_start, graph, initial_labels)
    changed_fractions = compute_changed_fractions(graph, warm_start.compute_changed_weights(graph))
    top_level = detector.run(graph, initial_labels, changed_fractions)
    return subdivide(top_level, warm_start)


def _has_changed_configuration(detector: ConfiguredDetector, provenance: Provenance) -> bool:
    """Return whether the algorithm or the parameters of ``detector`` differ from those in ``provenance``."""
    detector_class = type(detector.params)
    if detector_class.name != provenance.algorithm:
        return True
    return detector.params.model_dump() != detector_class(**provenance.params).model_dump()


def _split_disconnected_communities(warm_start: WarmStart, graph: Graph, labels: Array) -> Array:
    """Return ``labels`` with each previously connected community split into its components in ``graph``."""
    if warm_start.graph is None:
        return labels
    old_labels = warm_start.tree.paths[0]
    old_components = connected_pieces(warm_start.graph.csr, old_labels)
    _, representatives = np.unique(old_components, return_index=True)
    old_component_counts = np.bincount(old_labels[representatives])
    was_connected = np.append(old_component_counts[old_labels] == 1, False)[warm_start.old_indices]
    new_components = connected_pieces(graph.csr, labels).astype(np.int64)
    return encode_labels(np.where(was_connected, len(labels) + new_components, labels))


def _require_same_scale(warm_start: WarmStart, top_level: Partition, detector_name: str) -> None:
    """Raise if the assumed detector merged or split communities throughout, so that it can't be the original one."""
    is_retained = warm_start.old_indices >= 0
    old_count = _compute_effective_count(warm_start.get_labels(0)[is_retained])
    new_count = _compute_effective_count(top_level.codes[is_retained])
    smaller_count, larger_count = sorted([old_count, new_count])
    max_count = max(_MAX_COMMUNITY_COUNT_RATIO * smaller_count, smaller_count + _MAX_COMMUNITY_COUNT_DIFFERENCE)
    if larger_count > max_count:
        direction = "larger" if new_count < old_count else "smaller"
        raise InputError(
            f"{_UNKNOWN_DETECTOR}, and {detector_name} with its configured parameters would make the "
            f"communities {direction} throughout; "
            "name the detector with method= (--method) and pass its parameters. A result that is written as Parquet "
            "or JSON keeps both"
        )


def _compute_effective_count(labels: Array) -> float:
    """Return the number of equally sized communities that would have the entropy of ``labels``."""
    sizes = np.trim_zeros(np.sort(np.bincount(labels)))
    fractions = sizes / max(len(labels), 1)
    entropy = -(fractions * np.log(fractions)).sum()
    return float(np.exp(entropy))


def _require_same_kind(provenance: Provenance, graph: Graph) -> None:
    """Raise if ``graph`` differs in direction or lacks the recorded weights, which suggests wrong read options."""
    recorded_kind, _, ignored_properties = (provenance.view or graph.kind).partition(" (")
    if ignored_properties:
        return
    was_directed = recorded_kind.startswith("directed")
    was_weighted = not recorded_kind.endswith("unweighted")
    has_unweighted_edges = not graph.weighted and len(graph.csr.indices) > 0
    if was_directed != graph.directed:
        options = "directed=True (--directed)" if was_directed else "g.undirected() (--undirected)"
    elif was_weighted and has_unweighted_edges:
        options = 'weight= (--weight) or repeats="count" (--repeats count)'
    else:
        return
    raise InputError(
        f"the result was found on a graph that is {recorded_kind}, and the new one is {graph.kind}; "
        f"read it with {options}, or pass method= (--method) to use it unchanged"
    )
