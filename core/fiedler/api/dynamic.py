"""Dynamic communities: updating them on a changed graph, subdividing them, and tracking them over time."""

from dataclasses import replace
from typing import Any, overload

from fiedler.analysis.dynamic.configured_detector import ConfiguredDetector
from fiedler.analysis.dynamic.subdivide import build_subdivision_tree
from fiedler.analysis.dynamic.update import update_result
from fiedler.analysis.dynamic.warm_start import WarmStart, get_verified_graph
from fiedler.api.partitions import load_community_pair
from fiedler.api.recipes import Recipe, apply_recorded_weight, build_graph
from fiedler.api.registry_resolution import resolve_registry
from fiedler.contract.algorithms import Detector
from fiedler.contract.format import ReadOptions
from fiedler.contract.layer_inputs import flatten_layers
from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layers
from fiedler.graph.node_matching import find_positions_in, reorder_nodes
from fiedler.graph.weights import AUTO, Weight
from fiedler.registry.parameters import partition_keywords
from fiedler.results.changes import Changes, allocate_community_ids, concatenate_ids
from fiedler.results.layered import LayeredPartition
from fiedler.results.partition import Partition
from fiedler.results.subdivision import Subdivision
from fiedler.results.tracking import Tracking
from fiedler.runtime.errors import InputError, ParameterError
from fiedler.runtime.validation import validate_integer
from fiedler.session import Registry


@overload
def update(found: Subdivision, new_graph: Any, method: str | Detector | None = None, **params: Any) -> Subdivision: ...
@overload
def update(found: Any, new_graph: Any, method: str | Detector | None = None, **params: Any) -> Tracking | Any: ...
def update(
    found: Any,
    new_graph: Any,
    method: str | Detector | None = None,
    *,
    weight: Weight = AUTO,
    nodes: Any = None,
    replay: bool = True,
    old_graph: Any = None,
    next_id: int | None = None,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    **params: Any,
) -> Tracking | Subdivision:
    """Update communities on a changed graph, applying only moves with a clear gain, and keep their ids.

    Nodes and edges may be added, removed or reweighted. A disconnected community is split, and two merge if the gain is
    clear. If the result still has its graph, only the neighbourhood of the changes is searched.

    Parameters
    ----------
    found : Partition, Subdivision or path
        A result, or a file that holds one. Parquet and JSON record the detector, and the ids that have been used.
    new_graph
        Anything that `as_graph` takes, which is read and derived as the result's own graph was: with the same columns
        and options, filters, projection, layers or `knn_graph`. A `Graph` or `Layers` is taken as derived already.
    method : str or Detector, optional
        By default the result's own detector, which must take ``initial=``. For a result that records none, such as one
        from CSV, it is ``leiden``, unless that would merge or split the communities throughout.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
        Here the default is the weight that the result was found with.
    nodes : path or dataframe, optional
        The current node table. It is required if the result's own graph had one.
    replay : bool, default True
        False reads ``new_graph`` with only the options that are given here.
    old_graph : optional
        The input that the result was found on. Without it, a result from CSV has no community that is ``untouched``.
    next_id : int, optional
        The lowest id for a new community: the ``next_id`` of the last update, which CSV doesn't record.
    seed : int, optional
        The random seed. The default is the result's own, or the configured seed if ``method`` names another detector.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        Parameters to use in place of the result's own, any data inputs that were not node attributes, and
        options of `read` to use in place of the recorded ones.

    Returns
    -------
    Tracking or Subdivision
        Of the kind that was given. Its ``changes()`` lists what happened to each community, and which are untouched.

    Raises
    ------
    UnsupportedError
        If the detector takes no ``initial=``.
    InputError
        If the graph has none of the result's nodes, or lacks the direction or the weights that its own graph had.

    Examples
    --------
    >>> import fiedler as fd
    >>> partition = fd.detect([("a", "b"), ("b", "c"), ("x", "y")])
    >>> fd.update(partition, [("a", "b"), ("x", "y"), ("y", "z"), ("p", "q")]).to_dict()
    {'a': 0, 'b': 0, 'p': 2, 'q': 2, 'x': 1, 'y': 1, 'z': 1}
    """
    registry = resolve_registry(registry, found)
    if next_id is not None:
        next_id = validate_integer("next_id", next_id, 0)
    with registry.activate():  # A separate call, so that the updated result may overwrite the previous one's file.
        previous = _require_disjoint(registry.match_node_values(None, found, "result", "the result"), "an update")
    if _is_subdivision_level(previous):
        raise InputError(
            "this is one level of a subdivision; update the Subdivision, and take the level from its result"
        )
    provenance = previous.provenance
    recorded_detector = provenance.algorithm if provenance else None
    detector_name = getattr(method, "name", method) or recorded_detector
    detector_class = registry.algorithms("detector").get(str(detector_name))
    options, params = partition_keywords(params, [*ReadOptions.model_fields, "format"], detector_class)
    if weight is not AUTO:
        options["weight"] = weight
    recorded = previous.get_recipe() if replay else Recipe()

    with registry.activate():
        old_graph_options = options if provenance is None else {}
        previous_graph = _load_previous_graph(previous, old_graph, old_graph_options, registry)
        graph = _load_new_graph(new_graph, options, recorded, nodes, registry)
        if isinstance(graph, Layers):
            was_layered = provenance is not None and "layers" in provenance.inputs
            if was_layered or isinstance(new_graph, Layers):
                graph, layer_inputs = flatten_layers(graph, None)
                params |= layer_inputs
            else:
                graph = graph.union
        keywords = params | {"seed": seed, "backend": backend}
        should_check_graph_type = weight is not None and "directed" not in options
        result = update_result(
            previous,
            previous_graph,
            graph,
            method,
            keywords,
            registry,
            should_check_graph_type=should_check_graph_type,
            next_id=next_id,
        )
    if result.provenance is not None:
        result.provenance = result.provenance.model_copy(update=graph.origin.recipe.to_provenance_fields())
    return result


def _is_subdivision_level(result: Partition | Subdivision) -> bool:
    if not isinstance(result, Partition):
        return False
    return result.is_hierarchy_level and isinstance(result.hierarchy, Subdivision)


def _load_new_graph(
    source: Any, options: dict[str, Any], recorded: Recipe, nodes: Any, registry: Registry
) -> Graph | Layers:
    """Read ``source`` with ``options`` and the ``recorded`` recipe. On a `Graph`, only the weight is replayed."""
    if isinstance(source, Layers):
        return source.with_weight(options.get("weight", AUTO))
    if not isinstance(source, Graph):
        return build_graph(source, Recipe(options), recorded, registry, nodes=nodes, requires_node_table=True)
    graph = registry.as_graph(source, nodes=nodes, **options)
    if "weight" in options:
        return graph
    return apply_recorded_weight(graph, recorded, registry)


def _load_previous_graph(
    result: Partition | Subdivision, old_graph: Any, options: dict[str, Any], registry: Registry
) -> Graph:
    """Return ``old_graph`` loaded in the node order of ``result``, or if it is None, the graph of ``result``.

    The latter has no edges if the previous graph is unknown. ``options`` are read options for ``old_graph``.
    """
    recorded = result.get_recipe()
    if old_graph is None:
        is_stored = result.fingerprints is not None
        return apply_recorded_weight(result.graph, recorded, registry) if is_stored else result.graph
    if isinstance(old_graph, Graph | Layers):
        graph = _load_new_graph(old_graph, {}, recorded, None, registry)
    else:
        graph = build_graph(old_graph, Recipe(options), recorded, registry)
    return reorder_nodes(graph.union if isinstance(graph, Layers) else graph, result.nodes, "old_graph")


def subdivide(
    found: Partition,
    max_size: int,
    method: str | Detector | None = None,
    *,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    **params: Any,
) -> Subdivision:
    """Divide each community that is too large, recursively, until no leaf has more than ``max_size`` nodes.

    The result's own detector runs on each induced subgraph, without its size bounds. A community that it
    doesn't split is divided by ``leiden``, with ``max_size`` if needed, and is counted in ``details["forced"]``. If
    ``leiden`` is disabled, another detector that declares ``enforces_max_size`` replaces it.

    Parameters
    ----------
    found : Partition
        A partition that has its graph. It becomes the top level, and keeps its ids.
    max_size : int
        The maximum number of nodes in a leaf.
    method : str or Detector, optional
        The detector that divides. By default, the result's own. The ``provenance`` stays that of the top level.
    seed : int, optional
        The random seed. The default is the result's own, or the configured seed if ``method`` names another detector.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        Parameters to use in place of the result's own, and any data inputs that were not node attributes.

    Returns
    -------
    Subdivision
        A `Hierarchy` with an id for each community. `update` and `track` accept it.

    Raises
    ------
    InputError
        If the communities overlap, or were read from a file without their graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> tree = fd.subdivide(fd.detect(fd.sample("karate")), 10)
    >>> tree.n_communities.tolist(), int(tree[-1].sizes.max())
    ([4, 7], 8)
    """
    registry = resolve_registry(registry, found)
    max_size = validate_integer("max_size", max_size, 1)
    if not isinstance(found, Partition):
        raise InputError(
            f"subdivide needs a Partition, such as a result of detect or a hierarchy's level, not {found!r:.60}"
        )
    if not found.graph.n_edges and found.sizes.max(initial=0) > max_size:
        raise InputError(
            "these communities have no graph with edges to subdivide; use fd.read_partition(path, graph=...)"
        )
    with registry.activate():
        keywords = params | {"seed": seed, "backend": backend}
        provenance = found.provenance and found.provenance.drop_inputs(["layers"])
        detector = ConfiguredDetector.from_provenance(provenance, found.graph, method, keywords, registry)
        tree, counts = build_subdivision_tree(found, max_size, detector)
        new_ids = allocate_community_ids(found.ids, found.next_id, len(tree.ids) - found.n_communities)
        metadata: dict[str, Any] = {"details": found.details | counts, "provenance": found.provenance}
        tree = replace(tree, ids=concatenate_ids(found.ids, new_ids))
        result = Subdivision(found.graph, tree, max_size, next_id=new_ids.stop, **metadata)
    overrides_detector = method is not None or params.keys() - detector.data.keys()
    if overrides_detector:
        result.divider = detector.to_record(found.graph)
    return result


@overload
def track(
    before: Any, after: Subdivision, *, min_overlap: float = 0.3, registry: Registry | None = None
) -> Subdivision: ...
@overload
def track(before: Any, after: Any, *, min_overlap: float = 0.3, registry: Registry | None = None) -> Tracking | Any: ...
def track(
    before: Any, after: Any, *, min_overlap: float = 0.3, registry: Registry | None = None
) -> Tracking | Subdivision:
    """Give the later snapshot's communities the ids of those that they continue. No node moves; `update` is for that.

    Parameters
    ----------
    before, after
        Results, their files, sets of ids, or labels by node. Pass the result as ``before`` to follow a series.
    min_overlap : float
        The minimum Jaccard overlap of a match. Matches are one to one, and in a `Subdivision` may cross levels.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    Tracking or Subdivision
        Of the kind of ``after``. Its ``changes()`` lists the nodes that joined or left each community.

    Raises
    ------
    InputError
        If the communities overlap.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.track({"a": 7, "b": 7, "c": 8}, [{"a", "b", "x"}, {"y"}]).to_dict()
    {'a': 7, 'b': 7, 'x': 7, 'y': 9}
    """
    registry = resolve_registry(registry, after, before)
    old, new = load_community_pair(before, after, registry, "result")
    old = _require_disjoint(old, "tracking")
    new = _require_disjoint(new, "tracking")
    if not 0 <= min_overlap <= 1:
        raise ParameterError(f"min_overlap={min_overlap!r} should be from 0 to 1")
    with registry.activate():
        if isinstance(new, Subdivision):
            return _track_subdivision(old, new, min_overlap)
        changes = Changes(old.tree, new.tree, find_positions_in(new.nodes, old.nodes), old.next_id, min_overlap)
        tracking = Tracking(new, changes)
        tracking.fingerprints = new.fingerprints
        return tracking


def _track_subdivision(old: Partition | Subdivision, new: Subdivision, min_overlap: float) -> Subdivision:
    """Return ``new`` with the ids of the communities of ``old`` that it continues."""
    possibly_changed = None
    if len(new.graph.csr.indices) > 0:
        possibly_changed = WarmStart.from_result(old, get_verified_graph(old, old.graph), new.graph).possibly_changed
    node_indices = find_positions_in(new.nodes, old.nodes)
    changes = Changes(old.tree, new.tree, node_indices, old.next_id, min_overlap, possibly_changed)
    metadata: dict[str, Any] = {"details": new.details, "provenance": new.provenance}
    subdivision = Subdivision(new.graph, new.tree, new.max_size, changes=changes, **metadata)
    subdivision.fingerprints = new.fingerprints
    subdivision.divider = new.divider
    return subdivision


def _require_disjoint(result: Any, operation: str) -> Partition | Subdivision:
    """Return ``result``, or raise an `InputError` that names ``operation`` if it is layered or overlapping."""
    if isinstance(result, LayeredPartition):
        raise InputError(
            f"{operation} takes no partition for each layer; detect again on all the layers, or choose one"
        )
    if not isinstance(result, Partition | Subdivision):
        raise InputError(f"{operation} needs communities that don't overlap")
    return result
