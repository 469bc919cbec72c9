"""Computation of the statistics in a `Description`."""

import math
from typing import Any

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.measures.clustering import Clustering
from fiedler.measures.description import Description
from fiedler.measures.description.structure import Connectivity, compute_assortativity, compute_connectivity
from fiedler.measures.paths import PathLengths
from fiedler.measures.paths.distances import DistanceCounter
from fiedler.runtime.arrays import Array

# The number of search sources from which path lengths are estimated when the exact computation is too slow.
_SAMPLED_SOURCE_COUNT = 1024


def compute_unweighted_degrees(graph: Graph) -> Array:
    """Return each node's unweighted degree: in-degree plus out-degree if ``graph`` is directed."""
    out_degrees, in_degrees = graph.unweighted().strengths
    degrees = out_degrees + in_degrees if graph.directed else out_degrees
    return degrees.astype(np.int64)


def compute_giant_component_fraction(graph: Graph) -> float:
    """Return the fraction of the nodes that are in the largest component, or NaN if ``graph`` has no nodes."""
    return float((graph.components == 0).mean()) if graph.n_nodes else math.nan


def compute_basic_statistics(graph: Any, degrees: Array, components: Array) -> dict[str, Any]:
    """Return the `Description` fields that follow from ``degrees`` and ``components``. ``graph`` may be distributed."""
    n_nodes = graph.n_nodes
    n_pairs = n_nodes * (n_nodes - 1) / (1 if graph.directed else 2)
    return {
        "n_nodes": n_nodes,
        "n_edges": graph.n_edges,
        "directed": graph.directed,
        "density": (graph.n_edges - int(np.count_nonzero(graph.loops))) / n_pairs if n_pairs else 0.0,
        "mean_degree": float(degrees.mean()) if n_nodes else math.nan,
        "max_degree": int(degrees.max(initial=0)),
        "degree_distribution": np.bincount(degrees) / max(n_nodes, 1),
        "n_components": int(components.max()) + 1 if n_nodes else 0,
        "giant_share": float(np.bincount(components).max() / n_nodes) if n_nodes else math.nan,
    }


def compute_description(graph: Graph, seed: int) -> Description:
    """Compute all statistics of ``graph``. ``seed`` selects the sources if path lengths have to be estimated.

    Connectivity and expansion are NaN if ``graph`` is signed.
    """
    basic_statistics = compute_basic_statistics(graph, compute_unweighted_degrees(graph), graph.components)
    clustering = Clustering(graph)
    distances = DistanceCounter(graph)
    sample_count = None if distances.is_exact_count_fast() else _SAMPLED_SOURCE_COUNT
    paths = PathLengths(distances, sample_count, seed)
    if graph.signed:
        giant_connectivity = Connectivity(math.nan, math.nan, math.nan)
        connectivity = giant_connectivity
    else:
        giant_connectivity = compute_connectivity(graph.largest_component().symmetrized())
        is_connected = basic_statistics["n_components"] < 2
        connectivity = giant_connectivity if is_connected else Connectivity(0.0, 0.0, 0.0)
    return Description(
        **basic_statistics,
        mean_clustering=clustering.mean,
        transitivity=clustering.transitivity,
        mean_path_length=paths.mean,
        path_length_error=paths.error,
        paths_exact=paths.exact,
        reachable_share=paths.reachable_share,
        diameter=paths.diameter,
        effective_diameter=paths.effective_diameter,
        assortativity=compute_assortativity(graph),
        algebraic_connectivity=connectivity.algebraic_connectivity,
        expansion_lower=connectivity.expansion_lower,
        expansion_upper=connectivity.expansion_upper,
        giant_algebraic_connectivity=giant_connectivity.algebraic_connectivity,
        giant_expansion_lower=giant_connectivity.expansion_lower,
        giant_expansion_upper=giant_connectivity.expansion_upper,
    )
