"""Read JSON graphs: networkx's node-link and adjacency forms, and those of d3, graphology, Cytoscape and VOSviewer."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from fiedler.contract.format import ReadOptions, Source
from fiedler.graph.graph import Graph
from fiedler.graph.node_attributes import records_to_columns
from fiedler.graph.weights import make_unread_notes
from fiedler.io.formats.document import Document, make_edge_id_column, make_misplaced_edges_error
from fiedler.io.formats.json_values import Record, convert_json_ids, parse_json
from fiedler.runtime.notes import Note

NON_ATTRIBUTE_KEYS = ("key", "id", "undirected", "directed")
"""The keys of an edge that are not read as attributes."""
_NODE_LIST_KEYS = ("nodes", "vertices", "items")
_EDGE_LIST_KEYS = ("edges", "links", "adjacency")
_ENDPOINT_KEYS = (("source", "target"), ("from", "to"), ("source_id", "target_id"))
_ID_KEYS = ("id", "key", "name", "label", "index")
_EXPECTED_EDGE_LOCATION = '"edges" or "links"'


def read_json(source: Source, options: ReadOptions) -> Graph:
    """Read a JSON graph in any of the supported forms. Ids keep their JSON types."""
    root, is_from_vosviewer = _parse_root(source)
    document = Document(source, _read_graph_direction(source, root))
    is_from_cytoscape = "elements" in root
    node_records, edge_records, degrees = _pop_records(document, root)
    nodes = records_to_columns(node_records)
    edges = records_to_columns(edge_records)
    endpoints = _pop_endpoints(source, edges, len(edge_records)) if degrees is None else []

    id_key = _choose_id_key(nodes, endpoints, is_from_graphology="options" in root)
    if id_key:
        ids = convert_json_ids(source, nodes.pop(id_key, [None] * len(node_records)))
    else:
        ids = list(range(len(node_records)))
    if degrees is None:
        sources, targets = _resolve_endpoints(document, endpoints, ids, nodes, has_ids=id_key is not None)
    else:
        sources = list(chain.from_iterable(map(repeat, ids, degrees)))
        targets = convert_json_ids(source, edges.pop("id", [None] * len(sources)))

    document.add_nodes(ids, nodes)
    attributes = {name: values for name, values in edges.items() if name not in NON_ATTRIBUTE_KEYS}
    attributes |= make_edge_id_column(edges.get("id", []))
    document.add_edges(sources, targets, attributes, _read_edge_directions(edges, len(edge_records)))
    label_names = ("label", "name") if id_key is None or is_from_cytoscape else ("label",)
    weight_names = ("weight", "strength") if is_from_vosviewer else ("weight",)
    return document.build_graph(options, label_names=label_names, weight_names=weight_names, has_text_ids=False)


def _parse_root(source: Source) -> tuple[Record, bool]:
    """Return the object that has the node and edge lists, and whether ``source`` has VOSviewer's form.

    A top-level list is wrapped as ``elements`` or ``edges``. Raise `FileError` if there is no known list key.
    """
    root = parse_json(source)
    if isinstance(root, list):
        starts_with_object = bool(root) and isinstance(root[0], dict)
        key = "elements" if starts_with_object and "data" in root[0] else "edges"
        root = {key: root}
    if not isinstance(root, dict):
        root = {}
    is_from_vosviewer = "nodes" not in root and isinstance(root.get("network"), dict)
    if is_from_vosviewer:
        root |= root.pop("network")
    if not root.keys() & {*_NODE_LIST_KEYS, *_EDGE_LIST_KEYS, "elements"}:
        raise source.error('expected an object with "nodes" and "edges" (or "links"), or with "elements"')
    return root, is_from_vosviewer


def _choose_id_key(nodes: dict[str, list[Any]], endpoints: list[list[Any]], *, is_from_graphology: bool) -> str | None:
    """Return the name of the column of ``nodes`` that holds the ids, or None if the ``endpoints`` are positions.

    ``id`` is preferred to ``key``, or the reverse if ``is_from_graphology``. Without either, integer ``endpoints`` are
    positions; for others, return ``label`` if only that exists, and otherwise ``name``, even if it is absent.
    """
    for key in ("key", "id") if is_from_graphology else ("id", "key"):
        if key in nodes:
            return key
    if all(set(map(type, column)) <= {int} for column in endpoints):
        return None
    return "label" if "label" in nodes and "name" not in nodes else "name"


def _read_graph_direction(source: Source, root: Record) -> bool | None:
    """Return ``root["directed"]``, or else whether graphology's ``options.type`` is not ``undirected``, or else None.

    Raise `FileError` if ``directed`` is neither a boolean nor null.
    """
    graphology_type = root["options"].get("type") if isinstance(root.get("options"), dict) else None
    default = None if graphology_type is None else graphology_type != "undirected"
    directed = root.get("directed", default)
    if not isinstance(directed, bool | None):
        raise source.error(f'"directed" should be true or false, not {directed!r:.40}')
    return directed


def _read_edge_directions(edges: dict[str, list[Any]], edge_count: int) -> list[bool | None]:
    """Return whether each edge is directed, or None for one that doesn't declare it."""
    if "directed" in edges:
        return [flag if isinstance(flag, bool) else None for flag in edges["directed"]]
    return [False if flag is True else None for flag in edges.get("undirected", [None] * edge_count)]


def _pop_records(document: Document, root: Record) -> tuple[list[Record], list[Record], list[int] | None]:
    """Remove the nodes and edges from ``root``, and return the node records, the edge records and the degrees.

    The degrees are each node's edge count in networkx's adjacency form, and otherwise None. Unread lists are added to
    the notes of ``document``. Raise `FileError` for malformed lists or for edges under an unknown key.
    """
    source = document.source
    elements = root.pop("elements", None)
    if isinstance(elements, list):
        root |= _group_elements(source, elements)
    elif isinstance(elements, dict):
        root |= elements
    elif elements is not None:
        raise source.error('"elements" should be an object or a list')

    node_key = _find_list_key(root, _NODE_LIST_KEYS)
    edge_key = _find_list_key(root, _EDGE_LIST_KEYS)
    nodes = _flatten_records(source, root.pop(node_key or "", []), "nodes")
    edge_items = root.pop(edge_key or "", [])
    degrees = None
    if edge_key == "adjacency":
        has_item_per_node = isinstance(edge_items, list) and len(edge_items) == len(nodes)
        if not has_item_per_node or not set(map(type, edge_items)) <= {list}:
            raise source.error('"adjacency" should have a list of neighbours for each node')
        degrees = list(map(len, edge_items))
        edge_items = list(chain.from_iterable(edge_items))
    edges = _flatten_records(source, edge_items, "edges")

    _check_unread_lists(document, root, edge_key, has_edges=bool(edges))
    if not edge_key:
        for key, value in chain.from_iterable(map(dict.items, nodes)):
            if isinstance(value, list | dict) and value:
                raise make_misplaced_edges_error(source, f'the nodes\' "{key}"', _EXPECTED_EDGE_LOCATION)
    return nodes, edges, degrees


def _find_list_key(root: Record, keys: tuple[str, ...]) -> str | None:
    """Return the first of ``keys`` that has a nonempty value in ``root``, or else the first that is present."""
    present_keys = [key for key in keys if key in root]
    nonempty_keys = [key for key in present_keys if root[key]]
    return next(iter(nonempty_keys or present_keys), None)


def _check_unread_lists(document: Document, root: Record, edge_key: str | None, *, has_edges: bool) -> None:
    """Append a note to ``document`` for each list that remains in ``root``, or raise `FileError` if it may hold edges.

    It may if its first item has endpoint keys, or if ``has_edges`` is false. ``edge_key`` is the key that the edges
    were read from.
    """
    for key, value in root.items():
        for path, items in _find_nested_lists(key, value):
            if path == "graph" and edge_key == "adjacency":  # networkx stores graph attributes as a list of pairs.
                continue
            has_endpoints = isinstance(items[0], dict) and any(set(keys) <= items[0].keys() for keys in _ENDPOINT_KEYS)
            if not has_edges or has_endpoints:
                raise make_misplaced_edges_error(document.source, f'"{path}"', _EXPECTED_EDGE_LOCATION)
            document.notes += make_unread_notes([path], description="lists")


def _find_nested_lists(path: str, value: Any) -> Iterator[tuple[str, list[Any]]]:
    """Yield the dotted path and the items of each nonempty list in ``value``. An object of objects counts as a list."""
    if not isinstance(value, list | dict) or not value:
        return
    if isinstance(value, list):
        yield path, value
    elif all(isinstance(member, dict) and member for member in value.values()):
        yield path, list(value.values())
    else:
        for key, member in value.items():
            yield from _find_nested_lists(f"{path}.{key}", member)


def _group_elements(source: Source, elements: list[Any]) -> Record:
    """Split Cytoscape's ``elements`` into nodes and edges, by their group or else by whether they have endpoints."""
    groups: Record = {"nodes": [], "edges": []}
    for element in elements:
        data = element.get("data") if isinstance(element, dict) else None
        if not isinstance(data, dict):
            raise source.error('each of the elements should be an object with "data"')
        has_endpoints = "source" in data and "target" in data
        is_edge = element["group"] == "edges" if "group" in element else has_endpoints
        groups["edges" if is_edge else "nodes"].append(data)
    return groups


def _flatten_records(source: Source, items: Any, description: str) -> list[Record]:
    """Return ``items`` as flat records: Cytoscape's ``data`` is unwrapped, and graphology's ``attributes`` merged in.

    ``attributes`` is removed from ``items`` in place. Raise `FileError`, naming ``description``, unless ``items`` is a
    list of objects.
    """
    if not isinstance(items, list) or not set(map(type, items)) <= {dict}:
        raise source.error(f"the {description} should be a list of objects")
    has_data_object = bool(items) and isinstance(items[0].get("data"), dict)
    if has_data_object and not items[0].keys() & {*_ID_KEYS, "source", "from"}:
        return _flatten_records(source, [item.get("data") for item in items], f"data of the {description}")
    return [item.pop("attributes") | item if isinstance(item.get("attributes"), dict) else item for item in items]


def _pop_endpoints(source: Source, edges: dict[str, list[Any]], edge_count: int) -> list[list[Any]]:
    """Remove and return the first pair of endpoint columns that every edge has.

    If there is none, use ``source`` and ``target``, so that a later error names the incomplete edge.
    """
    complete_pairs = (keys for keys in _ENDPOINT_KEYS if all(key in edges and None not in edges[key] for key in keys))
    endpoint_keys = next(complete_pairs, _ENDPOINT_KEYS[0])
    return [convert_json_ids(source, edges.pop(key, [None] * edge_count)) for key in endpoint_keys]


def _resolve_endpoints(
    document: Document, endpoints: list[list[Any]], ids: list[Any], nodes: dict[str, list[Any]], *, has_ids: bool
) -> list[list[Any]]:
    """Return the source and target columns ``endpoints`` translated to ``ids``, or unchanged if no mapping covers them.

    The mappings are tried in order: ``ids`` if ``has_ids``, the id-like columns of ``nodes``, then positions. A
    translation appends a note to ``document``.
    """
    distinct_endpoints = {*endpoints[0], *endpoints[1]}
    if has_ids and distinct_endpoints.issubset(ids):
        return endpoints
    candidates = {"id": ids} if has_ids else {}
    for key in _ID_KEYS if has_ids else ["index"]:
        if key in nodes:
            candidates.setdefault(key, nodes[key])
    if set(map(type, distinct_endpoints)) <= {int}:
        candidates["position"] = list(range(len(ids)))
    for key, values in candidates.items():
        id_by_text = dict(zip(map(str, values), ids, strict=True))
        if len(id_by_text) == len(ids) and id_by_text.keys() >= set(map(str, distinct_endpoints)):
            if values == ids:
                return endpoints
            document.notes.append(Note(f"the edges name the nodes by {key}"))
            return [[id_by_text[str(endpoint)] for endpoint in column] for column in endpoints]
    return endpoints
