"""Convert to and from AnnData, in which scanpy keeps a neighbour graph of cells."""

from contextlib import suppress
from typing import Any

import numpy as np

from fiedler.backends.matrix import from_matrix
from fiedler.contract.backend import Backend
from fiedler.graph.graph import Graph, record_construction
from fiedler.graph.nodes import Nodes
from fiedler.graph.weights import AUTO, Weight
from fiedler.runtime.arrays import Array, to_object_array
from fiedler.runtime.errors import InputError, format_items
from fiedler.runtime.notes import Note

_CONNECTIVITIES_KEY = "connectivities"
_STORABLE_TYPES = {"integer": "Int64", "boolean": "boolean", "floating": "float64", "mixed-integer-float": "float64"}


def from_anndata(source: Any, weight: Weight) -> Graph:
    """Convert an AnnData. ``weight`` may name a matrix of ``obsp``. The columns of ``obs`` become node attributes."""
    key = _CONNECTIVITIES_KEY if weight in (None, AUTO, "weight") else str(weight)
    if key not in source.obsp:
        advice = 'run scanpy.pp.neighbors first, or use fd.knn_graph(adata.obsm["X_pca"], nodes=adata.obs_names)'
        raise InputError(f"this AnnData has no obsp[{key!r}] (it has: {format_items(source.obsp) or 'none'}); {advice}")
    if key.endswith("distances"):
        raise InputError(f"obsp[{key!r}] holds distances, and a weight is a strength; use the {_CONNECTIVITIES_KEY}")
    graph = from_matrix(source.obsp[key], weight and AUTO, Nodes.from_ids(source.obs_names))
    if key.endswith(_CONNECTIVITIES_KEY):
        graph = record_construction(graph, "neighbors")
        graph = graph.with_notes([Note(f"the neighbour graph in obsp[{key!r}]", "neighbors")])
    return graph.with_node_data({str(name): _series_to_array(column) for name, column in source.obs.items()})


def _series_to_array(column: Any) -> Any:
    """Return the pandas ``column`` as a numeric array, or as an object array with None for missing values."""
    if column.dtype.kind in "biuf" and not column.hasnans:
        return column.to_numpy()
    values = to_object_array(column.tolist())
    values[column.isna()] = None
    return values


def to_anndata(graph: Graph) -> Any:
    """Return an AnnData that scanpy accepts as a neighbour graph. Ids are converted to strings."""
    import anndata
    import pandas as pd
    from scipy.sparse import csr_matrix

    obs = pd.DataFrame(index=pd.Index(list(map(str, graph.nodes)), dtype=object))
    obsm = {}
    for name, column in graph.node_data.items():
        if _is_vector_column(column):
            obsm[name] = np.stack(column.tolist())
        else:
            obs[name] = _to_storable_column(column)
    mean_degree = max(round(len(graph.csr.indices) / max(graph.n_nodes, 1)), 1)
    neighbors = {
        "connectivities_key": _CONNECTIVITIES_KEY,
        "distances_key": "distances",
        "params": {"method": "fiedler", "n_neighbors": mean_degree},
    }
    obsp = {_CONNECTIVITIES_KEY: csr_matrix(graph.adjacency, copy=True)}
    return anndata.AnnData(obs=obs, obsm=obsm, obsp=obsp, uns={"neighbors": neighbors})


def _is_vector_column(column: Array) -> bool:
    """Return whether ``column`` is a non-empty object array of arrays that all have one shape."""
    if column.dtype != object or not all(isinstance(value, np.ndarray) for value in column):
        return False
    return len({value.shape for value in column}) == 1


def _to_storable_column(column: Array) -> Any:
    """Return a copy of ``column`` in a type that h5ad can store: numbers, nullable numbers, or categories of text."""
    import pandas as pd

    if column.dtype.kind in "biuf":
        return column.copy()
    series = pd.Series(column)
    inferred_type = pd.api.types.infer_dtype(series, skipna=True)
    if inferred_type in _STORABLE_TYPES:
        with suppress(OverflowError, TypeError):  # Integers beyond 64 bits are stored as text.
            return series.astype(_STORABLE_TYPES[inferred_type]).array
    texts = [None if is_missing else str(value) for value, is_missing in zip(column, series.isna(), strict=True)]
    return pd.Categorical(texts, categories=pd.Index(sorted(set(texts) - {None}, key=str), dtype=object))


BACKEND = Backend(
    "anndata", types=["anndata.AnnData"], to_fiedler=from_anndata, from_fiedler=to_anndata, requires=["anndata"]
)
