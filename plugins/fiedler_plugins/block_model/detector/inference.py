"""Block model inference: run independent searches on a graph, and report the fit of minimum description length."""

from typing import Any

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.block_model.description_length.kernels import Supernodes
from fiedler_plugins.block_model.description_length.weight_models import WeightModelCandidates
from fiedler_plugins.block_model.detector import BlockInference
from fiedler_plugins.block_model.detector.cost_kernels import GENERAL
from fiedler_plugins.block_model.detector.model import BlockModel
from fiedler_plugins.block_model.detector.runs import Outcome, SearchRunner, compute_exact_length, get_shortest_outcome
from fiedler_plugins.block_model.detector.search import BlockSearch, Effort

_BEST_EFFORT = Effort(cycles=9, upper_cycles=2, hierarchy_passes=3, sweeps=10, temperature=1)
# With effort="best", the number of runs times the graph's size is about this much.
_WORK_BUDGET = 2e6
_MAX_RUNS = 8


def infer_blocks(graph: fd.Graph, params: BlockInference, context: fd.Context) -> fd.Detected:
    """Return the best partition found for a nonempty ``graph``, with its exact description length in ``details``.

    ``params.probabilities`` adds the marginal probabilities, and ``params.nested`` adds the upper levels' labels.
    """
    candidates = WeightModelCandidates(
        graph,
        params.weight_model,
        is_degree_corrected=params.degree_correction,
        bipartite_sets=_get_bipartite_sets(graph, params),
    )
    if params.effort == "best":
        runner = SearchRunner(graph, params, candidates, _BEST_EFFORT)
        n_runs = min(max(int(_WORK_BUDGET // runner.modularity_level.size), 1), _MAX_RUNS)
    else:
        effort = Effort(cycles=0 if params.structure == "assortative" or params.nested else 1)
        runner = SearchRunner(graph, params, candidates, effort)
        n_runs = 1

    with context.progress("inferring blocks", n_runs) as advance:

        def run_search(run_index: int) -> Outcome:
            """Return the outcome of one flat or nested search, seeded by ``run_index``, and advance the progress."""
            outcome = runner.run_search(context.seed, run_index)
            advance(1)
            return outcome

        outcome = get_shortest_outcome(*kit.parallel_map(run_search, range(n_runs)))
    length, weight_model, fit = outcome
    if not candidates.encodings:
        length = compute_exact_length(
            weight_model.nodes, fit.levels, nested=params.nested, assortative=params.structure == "assortative"
        )
    details: dict[str, Any] = {"description_length": float(length), "weight_model": weight_model.name}
    if weight_model.name == "normal":
        details["rank_transformed"] = weight_model.is_rank_transformed
    probabilities = None
    if params.probabilities:
        from fiedler_plugins.block_model.detector.sampling import estimate_marginals

        model = runner.build_block_model(weight_model, context.rng)
        probabilities = estimate_marginals(model, model.evaluate_partition(fit.labels, fit.upper_labels), context.seed)
    upper_labels = fit.upper_labels if params.nested else None
    return fd.Detected(fit.labels, details=details, probabilities=probabilities, above=upper_labels)


def compute_nested_length(nodes: Supernodes, labels: Array, context: fd.Context) -> float:
    """Return the description length of the partition ``labels`` under the best hierarchy found above it."""
    model = BlockModel(nodes, GENERAL, context.rng)
    first_members = np.unique(labels, return_index=True)[1]
    canonical_labels = np.unique(first_members[labels], return_inverse=True)[1]
    search = BlockSearch(model, _BEST_EFFORT)
    fit = model.evaluate_partition(canonical_labels.astype(np.uint32))
    for _ in range(_BEST_EFFORT.hierarchy_passes):
        fit = search.optimize_upper_levels(fit)
    return compute_exact_length(nodes, fit.levels, nested=True, assortative=False)


def _get_bipartite_sets(graph: fd.Graph, params: BlockInference) -> Array | None:
    """Return a node mask of the bipartite sets of ``graph``, or None if it has none or ``params`` can't separate them.

    Separating them requires ``structure="general"`` and a ``k`` other than 1. Otherwise, raise `UnsupportedError` if
    the sets are declared in ``node_data["side"]``.
    """
    if params.structure == "general" and params.k != 1:
        return kit.graphs.two_sides(graph.unweighted())  # Opposite arcs of a signed graph could cancel.
    if "side" in graph.node_data:
        raise fd.UnsupportedError(
            'a block holds nodes of one bipartite set, so this graph needs structure="general" and a k of 2 or more; '
            "or group one side, with g.project(side) (--project)"
        )
    return None
