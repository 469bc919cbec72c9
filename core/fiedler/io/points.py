"""Read feature vectors and their ids from an array, a table or an embedding."""

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fiedler.contract.format import ReadOptions
from fiedler.graph.nodes import Nodes
from fiedler.io.files import get_extension, get_location_name, load_source
from fiedler.io.node_tables import make_row_nodes, open_node_source
from fiedler.io.tables.features import validate_feature_matrix
from fiedler.io.tables.frames import is_frame
from fiedler.io.tables.node_join import is_node_table_header
from fiedler.io.tables.points import IdColumn, table_to_points
from fiedler.io.tables.table import Table
from fiedler.io.tables.text import TokenizedText, parse_text_table
from fiedler.measures.neighbors.graph import Points
from fiedler.results.embedding import Embedding
from fiedler.runtime.errors import InputError, ParameterError

FILE_OPTIONS = ["encoding", "decimal", "separator", "escape", "header", "comments", "sheet"]
_ACCEPTED_INPUTS = (
    "an array or a sparse matrix with a row for each node, a dataframe, a file, a dict by id, or an Embedding"
)


def is_file_input(rows: Any) -> bool:
    """Return whether ``rows`` is a path or an open file."""
    return isinstance(rows, str | os.PathLike) or hasattr(rows, "read")


def read_points(rows: Any, ids: Any, id: IdColumn, columns: Sequence[str | int] | None, options: ReadOptions) -> Points:
    """Convert ``rows``, which is a matrix, a dataframe, a file, a dict by id or an `Embedding`, to `Points`.

    ``ids`` name the rows of a matrix. ``id`` and ``columns`` select the id column and the feature columns of a table.
    ``options`` apply to a file. Raises if an argument doesn't apply to the type of ``rows``.
    """
    options.require_only(FILE_OPTIONS if is_file_input(rows) else [], "rows of numbers")
    if is_file_input(rows) and get_extension(get_location_name(rows)) == ".npy":
        rows = _load_npy(rows)
    if is_file_input(rows) or _is_dataframe(rows):
        if ids is not None:
            raise ParameterError("nodes= names the rows of an array; a table's ids are in a column, which id= names")
        table = open_node_source(rows, Nodes.range(0), "the dataframe", options)
        if isinstance(table, TokenizedText):
            table = parse_text_table(table, options, _is_points_header)
        return table_to_points(table, id, columns)

    if id is not None or columns is not None:
        raise ParameterError("id= and columns= choose among the columns of a table; an array takes its ids as nodes=")
    if isinstance(rows, Embedding | Mapping) and ids is not None:
        raise ParameterError("nodes= names the rows of an array, and these have their ids")
    if isinstance(rows, Embedding):
        return Points(rows.nodes, validate_feature_matrix(rows.nodes, rows.vectors), node_data=rows.graph.attributes)
    if isinstance(rows, Mapping):
        ids = list(rows)
        rows = list(rows.values())
    if hasattr(rows, "obsm"):
        raise InputError('choose the rows of an AnnData, as in knn_graph(adata.obsm["X_pca"], nodes=adata.obs_names)')
    if not isinstance(rows, Sequence) and not getattr(rows, "shape", ()):
        raise InputError(f"the rows should be {_ACCEPTED_INPUTS}, not {rows!r:.60}")
    row_count = len(rows) if isinstance(rows, Sequence) else rows.shape[0]
    nodes = make_row_nodes(ids, row_count)
    return Points(nodes, validate_feature_matrix(nodes, rows))


def _is_dataframe(rows: Any) -> bool:
    return not isinstance(rows, Embedding) and is_frame(rows)


def _is_points_header(first_row: list[str], body: Table) -> bool:
    """Return whether ``first_row`` is a header, which includes pandas' default column names 0, 1, 2 and so on.

    Raises if it has those default names and ``body`` has only integers, since that is ambiguous.
    """
    if len(first_row) < 2 or first_row != list(map(str, range(len(first_row)))):
        return is_node_table_header(Nodes.range(0), first_row, body)
    if all(cells.integers is not None for cells in body.columns):
        raise body.make_error(
            "the first row could be a header or data; pass header=True or False (--header, --no-header)"
        )
    return True


def _load_npy(path: Any) -> Any:
    source = load_source(path)
    try:
        return np.load(io.BytesIO(source.data), allow_pickle=False)
    except (ValueError, EOFError):
        raise source.error("this is not a complete numeric array in the format of numpy.save") from None
