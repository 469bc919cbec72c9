"""Rebuild a result from a table that has levels, layers, probabilities, seed nodes or membership strengths."""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np

from fiedler.graph.components import find_first_members, members_of
from fiedler.graph.factorize import factorize
from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layers
from fiedler.graph.node_matching import match_rows_to_nodes
from fiedler.graph.nodes import Nodes, are_missing
from fiedler.graph.weights import to_float_array
from fiedler.io.membership_rows import Memberships
from fiedler.io.tables.columns import ObjectColumn
from fiedler.io.tables.table import Table
from fiedler.results.cover import Cover
from fiedler.results.layered import LayeredPartition
from fiedler.results.memberships import build_communities_from_rows
from fiedler.results.partition import Partition, require_complete_labels
from fiedler.results.probabilities import match_probability_columns, parse_probability_columns
from fiedler.results.subdivision import Subdivision
from fiedler.results.tree import Tree
from fiedler.runtime.arrays import Array, to_object_array
from fiedler.runtime.errors import InputError, format_items
from fiedler.runtime.notes import Note

_SUBDIVISION_COLUMNS = ("node", "level", "community")


def restore_probabilities(partition: Partition, ids: Nodes | Array, columns: Mapping[str, Array]) -> None:
    """Set ``partition.probabilities`` from ``columns``, which have one row for each of ``ids``.

    Does nothing if no column holds probabilities. Invalid probabilities only add a note to ``partition.graph``, so that
    the labels of an edited file can still be read.
    """
    if "probabilities" not in map(str.lower, columns) and not match_probability_columns(columns, partition.ids):
        return
    try:
        rows = match_rows_to_nodes(partition.nodes, ids, "the table")
        aligned_columns = {name: column[rows] for name, column in columns.items()}
        partition.probabilities = parse_probability_columns(aligned_columns, partition.ids, partition.codes)
    except InputError as error:
        partition.graph = partition.graph.with_notes([Note(f"probabilities left out: {error}", "unread")])


def is_subdivision_table(table: Table) -> bool:
    """Return whether ``table`` has rows, the columns node, level and community, and the column parent or final."""
    has_memberships = table.row_count > 0 and set(_SUBDIVISION_COLUMNS) <= set(table.names)
    return has_memberships and not {"parent", "final"}.isdisjoint(table.names)


def read_level_attributes(graph: Graph) -> Table | None:
    """Return a table of node, level and community from the attributes ``level_0``, ``level_1``, ... of ``graph``.

    A `Subdivision` is written onto its graph in that form. A node has a row only at the levels where its community
    changes. Returns None unless there are at least two levels and the last equals the attribute ``community``.
    """
    level_names = list(takewhile(graph.node_data.__contains__, map("level_{}".format, count())))
    if len(level_names) < 2 or "community" not in graph.node_data:
        return None
    paths = np.stack([graph.node_data[name] for name in level_names])
    if not np.array_equal(paths[-1], graph.node_data["community"]):
        return None
    starts_community = np.ones(paths.shape, bool)
    starts_community[1:] = paths[1:] != paths[:-1]
    levels, positions = starts_community.nonzero()
    values = [graph.nodes.array[positions], levels, paths[levels, positions]]
    columns = [ObjectColumn(to_object_array(column.tolist())) for column in values]
    return Table(
        "the level attributes", _SUBDIVISION_COLUMNS, columns, len(levels), lambda row: f"of node {values[0][row]!r}"
    )


def read_subdivision(table: Table, graph: Graph | None) -> Subdivision:
    """Build a `Subdivision` from the membership rows of ``table``, in any order, on the nodes of ``graph`` if given.

    Its ``max_size`` is set to the size of its largest leaf. Raises unless the rows describe nested communities.
    """
    nodes, community_ids, paths = _read_paths(table)
    _require_nested(table, paths, community_ids.array)
    # The label of each node in this partition is its column in ``paths``.
    alignment = build_communities_from_rows(
        nodes, np.arange(len(nodes)), np.arange(len(nodes)), graph, notes=table.notes
    )
    assert isinstance(alignment, Partition)
    used_codes, paths = np.unique(paths[:, alignment.labels], return_inverse=True)
    paths = paths.reshape(-1, len(alignment.nodes))
    differs_from_parent_level = np.append(True, (paths[1:] != paths[:-1]).any(1))
    paths = paths[differs_from_parent_level]
    tree = Tree(alignment.nodes, paths, community_ids.array[used_codes])
    return Subdivision(alignment.graph, tree, int(np.bincount(paths[-1]).max()))


def _read_paths(table: Table) -> tuple[Nodes, Nodes, Array]:
    """Return the nodes of ``table``, its community ids, and a (level, node) array of indices into those ids.

    The index of a node's leaf is repeated at all deeper levels. Raises unless each node has exactly one community at
    each level from 0 to its leaf.
    """
    node_column, level_column, community_column = map(list(table.names).index, _SUBDIVISION_COLUMNS)
    nodes, (positions,) = table.factorize_ids([node_column])
    levels = table.read_typed_values(level_column)
    labels = table.read_typed_values(community_column)
    has_natural_levels = levels.dtype == np.int64 and levels.min() >= 0
    if not has_natural_levels or levels.max() >= table.row_count:
        raise table.make_error("its levels should be integers, from 0 at the top")
    is_missing = are_missing(labels)
    if is_missing.any():
        raise table.make_error("the community is missing", int(is_missing.argmax()))

    community_ids, (codes,) = factorize([require_complete_labels(labels)])
    paths = np.full((levels.max() + 1, len(nodes)), -1)
    paths[levels, positions] = codes
    is_listed = paths >= 0
    has_duplicate_rows = is_listed.sum() < table.row_count
    skips_level = not is_listed[0].all() or (is_listed[1:] > is_listed[:-1]).any()
    if has_duplicate_rows or skips_level:
        invalid_nodes = nodes[np.bincount(positions) != is_listed.cumprod(0).sum(0)]
        raise table.make_error(
            f"a node needs one row for each level from 0 down to its leaf, unlike {format_items(invalid_nodes)}"
        )
    for level in range(1, len(paths)):
        paths[level] = np.where(is_listed[level], paths[level], paths[level - 1])
    return nodes, community_ids, paths


def _require_nested(table: Table, paths: Array, community_ids: Any) -> None:
    """Raise unless each community in ``paths`` starts at one level, has one parent, and is split fully if at all."""
    is_seen = np.zeros(len(community_ids), bool)
    for parent_codes, codes in zip([np.full(paths.shape[1], -1), *paths], paths, strict=False):
        parent_by_code = np.full(len(community_ids), -1)
        parent_by_code[codes] = parent_codes
        is_split = codes != parent_codes
        is_invalid = parent_by_code[codes] != parent_codes  # The community has several parents.
        is_invalid |= is_split & is_seen[codes]  # It also starts at an earlier level.
        is_invalid |= is_split & np.isin(parent_codes, codes)  # Its parent is only partly split.
        if is_invalid.any():
            community = community_ids.item(codes[is_invalid.argmax()])
            raise table.make_error(
                f"the community {community!r} is not one set within one parent; to read one "
                "level, keep only its rows and its columns node and community"
            )
        is_seen[codes] = True


def read_layered_partition(table: Table, graph: Graph | None) -> LayeredPartition:
    """Build a `LayeredPartition` from the columns node, layer and community of ``table``.

    The layers are in order of first appearance and have no edges. ``graph``, if given, is used as their union. Raises
    if a node is not in ``graph``, or has several rows in one layer.
    """
    node_column, layer_column, community_column = map(list(table.names).index, ("node", "layer", "community"))
    nodes, (positions,) = table.factorize_ids([node_column])
    layer_names, (layer_codes,) = table.factorize_ids([layer_column])
    if graph is not None:
        positions = graph.nodes.get_positions(nodes, "the layers' partition")[positions]
        nodes = graph.nodes
    order = np.lexsort((positions, find_first_members(layer_codes, len(layer_names))[layer_codes]))
    layer_starts = np.flatnonzero(np.diff(layer_codes[order].astype(np.int64), prepend=-1))
    layer_members = np.split(positions[order].astype(np.int64), layer_starts[1:])

    layer_graphs = {}
    for name, members in zip(layer_names[layer_codes[order][layer_starts]], layer_members, strict=True):
        repeated_nodes = nodes[members[1:][members[1:] == members[:-1]]]
        if repeated_nodes:
            raise table.make_error(f"the layer {name!r} has more than one row for {format_items(repeated_nodes)}")
        layer_graphs[name] = Graph.from_edges([], [], nodes=nodes.array[members])
    stacked = Partition(
        Graph.from_blocks(table.row_count, []), table.read_typed_values(community_column)[order], keep_ids=True
    )
    layers = Layers.from_parent(graph or Graph.from_edges([], [], nodes=nodes), layer_graphs, layer_members)
    if graph is not None:
        layers.union = graph
    return LayeredPartition(layers, stacked, None)


def is_local_community_table(table: Table) -> bool:
    """Return whether the first three columns of ``table`` are ``node``, ``community`` and ``around``."""
    return list(table.names[:3]) == ["node", "community", "around"]


def restore_seed_nodes(communities: Partition | Cover, table: Table) -> Cover:
    """Return ``communities`` as a new cover whose seed nodes are those in the column ``around`` of ``table``.

    Raises if two communities have the same seed node.
    """
    members = communities.members if isinstance(communities, Cover) else members_of(communities.codes)
    cover = Cover(communities.graph, dict(zip(communities.ids.tolist(), members, strict=False)))
    seed_nodes, (seed_codes,) = table.factorize_ids([table.names.index("around")])
    # A seed node gets the id that the graph has for it, whose type may differ from that in the table.
    seed_ids = [
        communities.nodes[int(position)] if position >= 0 else node
        for position, node in zip(communities.nodes.find(seed_nodes), seed_nodes, strict=True)
    ]
    labels = table.read_typed_values(table.names.index("community"))
    seed_code_by_label = dict(zip(labels.tolist(), seed_codes.tolist(), strict=True))
    cover.around = {seed_ids[seed_code_by_label[label]]: label for label in cover.ids.tolist()}
    if len(cover.around) < cover.n_communities:
        raise table.make_error("two communities are around the same node; rename the column 'around' to read them")
    return cover


def has_membership_strengths(table: Table) -> bool:
    """Return whether the first three columns of ``table`` are ``node``, ``community`` and ``strength``."""
    return list(table.names[:3]) == ["node", "community", "strength"]


def restore_strengths(communities: Cover, table: Table, memberships: Memberships) -> Cover:
    """Return a copy of ``communities`` with the column ``strength`` of ``table``, whose rows are ``memberships``.

    If a strength is not a number from 0 to 1, return ``communities`` with a note.
    """
    node_indices = communities.nodes.find(memberships.nodes)[memberships.positions]
    rows = np.flatnonzero((node_indices >= 0) & ~are_missing(memberships.labels))
    ids, (codes,) = factorize([require_complete_labels(memberships.labels[rows])])
    rows_by_id = {label: rows[indices] for label, indices in zip(ids, members_of(codes), strict=False)}
    strengths = to_float_array(table.read_typed_values(table.names.index("strength")))
    try:
        return Cover(
            communities.graph,
            {label: node_indices[indices] for label, indices in rows_by_id.items()},
            strengths=[strengths[indices] for indices in rows_by_id.values()],
        )
    except InputError as error:
        communities.graph = communities.graph.with_notes([Note(f"the column 'strength' left out: {error}", "unread")])
        return communities
