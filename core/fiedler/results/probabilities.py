"""Soft membership: a dense or sparse matrix with a row for each node and a column for each community."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from fiedler.graph.components import find_first_members
from fiedler.graph.validation import validate_positions, validate_sparse_matrix
from fiedler.graph.weights import to_float_array
from fiedler.runtime.arrays import Array, compute_offsets, make_read_only, split_by_lengths, to_object_array
from fiedler.runtime.errors import MalformedError

# A sparse matrix with more columns is written as one text column.
_MAX_DENSE_COLUMNS = 100
_MAX_PROBABILITY = 1 + 1e-6  # Allows for rounding error.
# The allowed difference between the column "probability" and the column of the node's community.
_CONSISTENCY_TOLERANCE = 0.01
_ID_PROBABILITY_PAIR = re.compile(r"(.+?):([^\s:]+)(?: |$)")
_UNUSED_COMMUNITY_ID = re.compile(r"(unused_)?\d+", re.IGNORECASE)
_PROBABILITY_COLUMN_PREFIX = re.compile("[pP][_ ]")


def validate_probabilities(probabilities: Any, n_nodes: int) -> Any:
    """Return ``probabilities`` as a dense or CSR float matrix. Raise unless it has ``n_nodes`` rows within [0, 1]."""
    if hasattr(probabilities, "tocsr"):
        from scipy.sparse import csr_array

        validate_sparse_matrix(probabilities)
        matrix = csr_array(probabilities.tocsr(copy=True))
        matrix.sum_duplicates()
    else:
        matrix = np.asarray(probabilities) if n_nodes else np.zeros((0, np.shape(probabilities)[-1]))
    has_valid_shape = matrix.ndim == 2 and matrix.shape[0] == n_nodes
    if not has_valid_shape or matrix.dtype.kind not in "biuf":
        raise MalformedError(
            f"the probabilities need a row of numbers for each of {n_nodes:,} nodes, not {matrix.shape}"
        )
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if not ((values >= 0) & (values <= _MAX_PROBABILITY)).all():
        raise MalformedError("the probabilities should be finite, from 0 to 1")
    return matrix if matrix.dtype.kind == "f" else matrix.astype(float)


def find_most_probable_columns(probabilities: Any) -> Array:
    """Return the column of the maximum in each row of ``probabilities``."""
    return np.ravel(probabilities.argmax(axis=1)) if probabilities.shape[0] else np.zeros(0, int)


def reorder_probability_columns(probabilities: Any, node_columns: Array, codes: Array) -> Any:
    """Return a copy of ``probabilities`` in which column ``node_columns[i]`` becomes column ``codes[i]``.

    Both arrays have an element for each node. Columns that no node is assigned to come last, in their original order.
    """
    n_columns = probabilities.shape[1]
    node_columns = validate_positions(node_columns, n_columns, "with probabilities, the labels")
    n_communities = int(codes.max(initial=-1)) + 1
    used_columns = node_columns[find_first_members(codes, n_communities)].astype(np.int64)
    unused_columns = np.setdiff1d(np.arange(n_columns), used_columns)
    reordered = probabilities[:, np.append(used_columns, unused_columns)]
    return make_read_only(reordered) if isinstance(reordered, np.ndarray) else reordered


def format_probability_columns(probabilities: Any, ids: Array, codes: Array) -> dict[str, Array]:
    """Return the column ``probability``, for each node's assigned community, and ``p_<id>`` for each community.

    A wide sparse matrix has one column ``probabilities`` in place of ``p_<id>``, with text such as ``3:0.7 5:0.3``.
    """
    n_unused = probabilities.shape[1] - len(ids)
    names = [*ids.tolist(), *(f"unused_{index}" for index in range(n_unused))]
    columns = {"probability": np.ravel(probabilities[np.arange(len(codes)), codes]) if len(codes) else np.zeros(0)}
    if isinstance(probabilities, np.ndarray) or len(names) <= _MAX_DENSE_COLUMNS:
        dense = probabilities if isinstance(probabilities, np.ndarray) else probabilities.toarray()
        return columns | {f"p_{name}": column for name, column in zip(names, dense.T, strict=True)}
    csr = probabilities.sorted_indices()
    pairs = [f"{names[index]}:{value}" for index, value in zip(csr.indices.tolist(), csr.data.tolist(), strict=True)]
    texts = [" ".join(row_pairs) for row_pairs in split_by_lengths(pairs, np.diff(csr.indptr))]
    return columns | {"probabilities": to_object_array(texts)}


def match_probability_columns(names: Iterable[str], ids: Array) -> dict[str, str]:
    """Map each of the column ``names`` of the form ``p_<id>`` to the text of that id in ``ids``.

    Case and punctuation may differ, since a database or a file format may change them. A suffix that matches no id is
    kept as is if it is ``<digits>`` or ``unused_<digits>``. Other names are omitted.
    """
    id_texts = dict.fromkeys(map(str, ids.tolist()))
    id_by_spelling = {_normalize_name(text): text for text in id_texts} | {text: text for text in id_texts}
    id_by_column = {}
    for name in names:
        if not _PROBABILITY_COLUMN_PREFIX.match(name):
            continue
        suffix = name[len("p_") :]
        id_text = id_by_spelling.get(suffix) or id_by_spelling.get(_normalize_name(suffix))
        if id_text:
            id_by_column[name] = id_text
        elif _UNUSED_COMMUNITY_ID.fullmatch(suffix):
            id_by_column[name] = suffix
    return id_by_column


def _normalize_name(name: str) -> str:
    return re.sub("[^a-z0-9]", "_", name.lower())


def parse_probability_columns(columns: Mapping[str, Array], ids: Array, codes: Array) -> Any:
    """Parse the matrix that `format_probability_columns` wrote to ``columns``, or return None if there is none.

    It is dense if read from ``p_<id>`` columns, and CSR if read from ``probabilities``. Its columns are those of
    ``ids``, followed by any others. Raise `MalformedError` if it is invalid, or if the entry for a node's community in
    ``codes`` disagrees with the column ``probability``, which must exist.
    """
    from scipy.sparse import csr_array

    n_nodes = len(codes)
    index_by_id = {str(community_id): index for index, community_id in enumerate(ids.tolist())}
    lowercase_columns = {name.lower(): column for name, column in columns.items()}
    column_by_id = {id_text: columns[name] for name, id_text in match_probability_columns(columns, ids).items()}
    if column_by_id:
        all_ids = {**index_by_id, **column_by_id}
        ordered_columns = [to_float_array(column_by_id.get(id_text, np.zeros(n_nodes))) for id_text in all_ids]
        matrix = make_read_only(validate_probabilities(np.column_stack(ordered_columns), n_nodes))
    else:
        pairs_by_node = [_ID_PROBABILITY_PAIR.findall(str(text)) for text in lowercase_columns.get("probabilities", ())]
        if not any(pairs_by_node):
            return None
        id_texts, values = zip(*chain.from_iterable(pairs_by_node), strict=True)
        indices = [index_by_id.setdefault(id_text, len(index_by_id)) for id_text in id_texts]
        indptr = compute_offsets(np.array([*map(len, pairs_by_node)]))
        shape = (n_nodes, len(index_by_id))
        matrix = validate_probabilities(csr_array((to_float_array(values), indices, indptr), shape), n_nodes)
    if n_nodes:
        assigned = matrix[np.arange(n_nodes), codes]
        if not np.allclose(assigned, to_float_array(lowercase_columns["probability"]), atol=_CONSISTENCY_TOLERANCE):
            raise MalformedError(
                "the column 'probability' disagrees with the probabilities, as after a change of labels"
            )
    return matrix
