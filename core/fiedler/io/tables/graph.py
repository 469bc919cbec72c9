"""Build a graph from a table, after deciding whether it is an edge list or a matrix."""

from collections.abc import Callable
from dataclasses import replace

from fiedler.contract.format import ReadOptions
from fiedler.graph.graph import Graph
from fiedler.io.inference.column_names import is_known_header
from fiedler.io.inference.endpoints import ENDPOINT_OPTIONS_HINT
from fiedler.io.tables.edges import edge_table_to_graph
from fiedler.io.tables.matrix import (
    could_be_incidence_matrix,
    could_be_unlabelled_matrix,
    is_labelled_matrix,
    matrix_table_to_graph,
)
from fiedler.io.tables.table import Table

TABLE_OPTIONS = ("source", "target", "bipartite")


def table_to_graph(table: Table, options: ReadOptions, declared_directed: bool | None = None) -> Graph:
    """Build a graph from ``table``, or raise if it could be either a matrix or an edge list.

    ``declared_directed`` is the direction that the file's metadata declares, or None if it declares none.
    """
    may_be_matrix = options.source is None and options.target is None and declared_directed is None
    if may_be_matrix:
        if is_labelled_matrix(table):
            return matrix_table_to_graph(table, options)
        if options.bipartite and could_be_incidence_matrix(table, is_bipartite=True):
            return matrix_table_to_graph(table, options)
        _reject_possible_matrix(table)
    if table.has_row_names:
        table = replace(table, names=table.names[1:], columns=table.columns[1:])
    return edge_table_to_graph(table, options, declared_directed)


def _reject_possible_matrix(table: Table) -> None:
    """Raise if ``table`` could be an adjacency matrix without labels, or an incidence matrix."""
    if not is_known_header(table.names) and could_be_unlabelled_matrix(table):
        raise table.make_error(
            'this square of numbers could be an adjacency matrix or a list of edges; pass format="matrix" '
            "(for a dataframe, its numpy array), or source=1 and target=2"
        )
    if could_be_incidence_matrix(table, is_bipartite=False):
        raise table.make_error(
            "this looks like a crosstab or a table of features, not a list of edges; if its rows and its columns "
            f"are two kinds of node, pass bipartite=True (--bipartite); or else {ENDPOINT_OPTIONS_HINT}"
        )


def frame_to_graph(
    make_table: Callable[..., Table], options: ReadOptions, declared_directed: bool | None = None
) -> Graph:
    """Build a graph from the dataframe that ``make_table(keyed=...)`` wraps.

    An unnamed pandas index is used only if the dataframe is a crosstab.
    """
    is_crosstab = False
    if options.bipartite and options.source is None:
        is_crosstab = could_be_incidence_matrix(make_table(keyed=True), is_bipartite=True)
    return table_to_graph(make_table(keyed=is_crosstab), options, declared_directed)
