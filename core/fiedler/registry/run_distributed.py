"""Select and run a detector's implementation for a distributed graph."""

from collections.abc import Mapping
from typing import Any

from fiedler.contract.algorithms import Algorithm
from fiedler.contract.context import Context
from fiedler.contract.outputs import validate_detector_output
from fiedler.distributed.graph import DistributedGraph
from fiedler.distributed.partition import DetachedPartition
from fiedler.graph.graph import make_edgeless_graph
from fiedler.registry.catalog import Catalog
from fiedler.registry.config import Config
from fiedler.registry.run import make_provenance
from fiedler.registry.selection import Candidate, get_selected_candidate, rank_candidates
from fiedler.runtime.errors import PluginError, UnsupportedError
from fiedler.runtime.plugin_errors import wrap_plugin_errors

_BACKEND = "dask"


def require_distributed_backend(backend: str | None) -> None:
    """Raise `UnsupportedError` unless ``backend`` is None or "dask", the backend for distributed graphs."""
    if backend not in (None, _BACKEND):
        raise UnsupportedError(f"a distributed graph runs on the backend {_BACKEND}, and not on {backend}")


def select_distributed_candidate(
    catalog: Catalog, config: Config, params: Algorithm, data: Mapping[str, Any], graph: Any = None
) -> Candidate:
    """Return the candidate on the dask backend for the detector of ``params``.

    Raise `UnsupportedError` if there is none, if it is unavailable or doesn't support ``params`` or ``graph``, or if
    ``data`` has any data input. ``graph`` is not checked if it is None.
    """
    detector_names = catalog.find_algorithm_names(
        "detector", lambda registration: registration.implementation.backend == _BACKEND
    )
    if params.name not in detector_names:
        raise UnsupportedError(
            f"{params.name} needs the complete graph in one process: it has no implementation on the backend "
            f"{_BACKEND}, as {' and '.join(detector_names) or 'some detectors'} have"
        )
    ranked = rank_candidates(catalog, config, params, graph, _BACKEND, data)
    selected = get_selected_candidate(
        [candidate for candidate in ranked if candidate.backend == _BACKEND], params.name, _BACKEND
    )
    if data:
        raise UnsupportedError(f"{next(iter(data))}= can't be matched to a distributed graph")
    return selected


def run_distributed_detector(
    catalog: Catalog, config: Config, params: Algorithm, graph: DistributedGraph, seed: int
) -> DetachedPartition:
    """Run the detector of ``params`` on ``graph``, and return a partition that holds no edges.

    Raise `UnsupportedError` as `select_distributed_candidate` does, and `PluginError` if the detector raises an
    unexpected exception or returns anything but a label for each node.
    """
    candidate = select_distributed_candidate(catalog, config, params, {}, graph)
    with wrap_plugin_errors(candidate.registration.plugin, f"failed in {params.name} on {_BACKEND}"):
        raw_output = candidate.registration.implementation.function(graph, params, Context(seed))
        output = validate_detector_output(raw_output, make_edgeless_graph(graph.nodes, graph.directed))
        if output.groups is not None or output.merges is not None:
            raise PluginError("on a distributed graph, its output must be a label for each node")
    provenance = make_provenance(candidate, params, seed, graph.kind, {}, graph.origin.recipe)
    return DetachedPartition(graph, output.labels, details=output.details, provenance=provenance)
