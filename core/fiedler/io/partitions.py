"""Read communities from a file.

The file is a table of ids and labels, a graph with node attributes, or text with one node or one community per line.
"""

import os
from itertools import chain
from typing import Any

from fiedler.contract.format import ReadOptions
from fiedler.graph.factorize import factorize
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes, is_missing, to_id_array
from fiedler.io.files import get_extension
from fiedler.io.inference.list_cells import explode_member_lists
from fiedler.io.membership_rows import LineLayout, Memberships, read_line_memberships, read_table_memberships
from fiedler.io.node_tables import NodeFile, open_node_source, parse_node_table
from fiedler.io.read_request import ReadRequest
from fiedler.io.reading import Converters, find_format_by_extension, read_graph
from fiedler.io.result_record import restore_record
from fiedler.io.stored import (
    has_membership_strengths,
    is_local_community_table,
    is_subdivision_table,
    read_layered_partition,
    read_level_attributes,
    read_subdivision,
    restore_probabilities,
    restore_seed_nodes,
    restore_strengths,
)
from fiedler.io.tables.id_text import parse_ids
from fiedler.io.tables.table import Table
from fiedler.io.tables.text import TokenizedText
from fiedler.results.cover import Cover
from fiedler.results.layered import LayeredPartition
from fiedler.results.memberships import build_communities_from_rows
from fiedler.results.partition import Partition
from fiedler.results.subdivision import Subdivision
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, format_unknown_name


def read_result(
    converters: Converters,
    result_input: Any,
    column: str | None = None,
    graph: Graph | None = None,
    lines: LineLayout | None = None,
    encoding: str | None = None,
    *,
    known_nodes: Nodes | None = None,
    keeps_unknown_ids: bool = False,
) -> Partition | Cover | Subdivision | LayeredPartition:
    """Read the communities in ``result_input``, on the nodes of ``graph`` or else on the nodes that it lists.

    ``column`` names the column or node attribute of the labels, and ``lines`` is the layout of a text file; each is
    inferred if it is None. Without ``graph``, ``known_nodes`` help to detect the id column. A table's ids that are not
    among those nodes keep their labels only if ``keeps_unknown_ids``.
    """
    if isinstance(result_input, NodeFile):
        encoding = result_input.options.encoding
        result_input = result_input.path
    if _is_graph_file(converters, result_input):
        return _read_graph_attributes(converters, result_input, column, graph, encoding)

    if graph:
        known_nodes = graph.nodes
    header_nodes = Nodes.range(0) if known_nodes is None else known_nodes
    contents = open_node_source(result_input, header_nodes, "the labels", ReadOptions(encoding=encoding))
    if isinstance(contents, TokenizedText):
        memberships = read_line_memberships(contents, known_nodes, lines) if column is None else None
        if memberships:
            return _build_communities(memberships, graph)
        contents = parse_node_table(contents, header_nodes, ReadOptions())
    contents = explode_member_lists(contents, column)
    return _convert_table(contents, column, graph, known_nodes, keeps_unknown_ids)


def _is_graph_file(converters: Converters, result_input: Any) -> bool:
    """Return whether ``result_input`` is a path whose format, by extension, stores labels as node attributes."""
    extension = get_extension(os.fspath(result_input)) if isinstance(result_input, str | os.PathLike) else ".csv"
    file_format = find_format_by_extension(converters, extension)
    if file_format is None:
        return False
    stores_results_as_attributes = file_format.holds_attributes and not file_format.write_table
    return file_format.name == "npz" or stores_results_as_attributes


def _build_communities(memberships: Memberships, graph: Graph | None) -> Partition | Cover:
    nodes, positions, labels, notes, are_complete = memberships
    return build_communities_from_rows(nodes, positions, labels, graph, is_complete=are_complete, notes=notes)


def _convert_table(
    table: Table, column: str | None, graph: Graph | None, known_nodes: Nodes | None, keeps_unknown_ids: bool
) -> Partition | Cover | Subdivision | LayeredPartition:
    """Return the result that ``table`` stores, with any stored record, seed nodes and probabilities restored.

    Layers and levels are read only if ``column`` is None. A ``column`` other than "community" gives only its labels.
    The other parameters are as in `read_result`.
    """
    has_layers = table.row_count > 0 and {"node", "layer", "community"} <= set(table.names)
    if column is None and has_layers:
        layered_partition = read_layered_partition(table, graph)
        restore_record(layered_partition, table)
        return layered_partition
    if column is None and is_subdivision_table(table):
        subdivision = read_subdivision(table, graph)
        restore_record(subdivision, table)
        return subdivision

    memberships = read_table_memberships(table, known_nodes, column, keeps_unknown_ids)
    if column is None and is_local_community_table(table):
        communities = _build_communities(memberships._replace(are_complete=True), graph)
        communities = restore_seed_nodes(communities, table)
    else:
        communities = _build_communities(memberships, graph)
    if column not in (None, "community"):
        return communities
    if isinstance(communities, Cover) and has_membership_strengths(table):
        communities = restore_strengths(communities, table, memberships)
    if "community" in table.names:
        restore_record(communities, table)
    has_probabilities = {"community", "probability"} <= set(map(str.lower, table.names))
    if isinstance(communities, Partition) and has_probabilities:
        candidate_columns = {
            name: table.read_typed_values(index)
            for index, name in enumerate(table.names)
            if name.startswith(("p", "P"))
        }
        restore_probabilities(communities, memberships.nodes.array[memberships.positions], candidate_columns)
    return communities


def parse_community_lists(nodes: Nodes, positions: Array, cells: Array, graph: Graph) -> Partition | Cover:
    """Return the communities of ``graph`` in ``cells``, where ``cells[i]`` lists those of ``nodes[positions[i]]``.

    A cell has ids joined by spaces, as in `Cover.node_attributes`, or is missing for a node in no community.
    """
    label_lists = [[] if is_missing(cell) else str(cell).split() for cell in cells.tolist()]
    labels = to_id_array(parse_ids(list(chain.from_iterable(label_lists))))
    member_positions = positions.repeat(list(map(len, label_lists)))
    return build_communities_from_rows(nodes, member_positions, labels, graph, is_complete=True)


def _read_graph_attributes(
    converters: Converters, path: Any, column: str | None, graph: Graph | None, encoding: str | None
) -> Partition | Cover | Subdivision:
    """Read the communities that the graph file at ``path`` stores as node attributes, on ``graph`` if given.

    If ``column`` is None, uses the attributes ``level_0``, ``level_1``, ..., or else ``community``, or else the
    space-separated labels in ``communities``. Raises if the attribute is missing.
    """
    stored_graph = read_graph(converters, path, ReadRequest({"encoding": encoding}))
    graph = graph or stored_graph
    level_table = read_level_attributes(stored_graph) if column is None else None
    if level_table is not None:
        return read_subdivision(level_table, graph)

    attributes = stored_graph.node_data
    nodes, (positions,) = factorize([stored_graph.nodes.array])
    stores_cover = "community" not in attributes and "communities" in attributes
    if column is None and stores_cover:
        return parse_community_lists(nodes, positions, attributes["communities"], graph)

    column = column or "community"
    if column not in attributes:
        problem = format_unknown_name("node attribute", column, attributes)
        raise InputError(f"{path}: {problem}; name it with column= (--column)")
    communities = build_communities_from_rows(nodes, positions, attributes[column], graph)
    has_probabilities = column == "community" and "probability" in attributes
    if isinstance(communities, Partition) and has_probabilities:
        restore_probabilities(communities, stored_graph.nodes, attributes)
    return communities
