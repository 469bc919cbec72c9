"""One run of the search, which also selects the weight model if there are several candidates.

A pilot search then uses the most robust candidate, which for ``weight_model="auto"`` is that of the weights' ranks. If
it finds blocks, the model and prior that describe them best are selected, and the search continues under those. If it
finds none, the run ends: a model that does not fit the weights' distribution would gain from spurious blocks.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit.communities import Level, build_base_level
from fiedler_plugins.block_model.description_length.kernels import Supernodes
from fiedler_plugins.block_model.description_length.supernodes import aggregate_supernodes
from fiedler_plugins.block_model.description_length.terms import compute_description_length, count_total_edges
from fiedler_plugins.block_model.description_length.weight_kernels import fill_count_terms
from fiedler_plugins.block_model.description_length.weight_models import WeightModel, WeightModelCandidates
from fiedler_plugins.block_model.detector import BlockInference, steps
from fiedler_plugins.block_model.detector.cost_kernels import ASSORTATIVE, GENERAL
from fiedler_plugins.block_model.detector.model import BlockModel, Fit, build_levels
from fiedler_plugins.block_model.detector.search import MIN_RELIABLE_BLOCKS, BlockSearch, Effort

# Few block pairs have more edges, and their terms are computed on demand.
_MAX_CACHED_EDGE_COUNT = 1 << 16
# The fraction of the edges in each tail of the weights. It is about that inside groups when bisection starts to fail.
_TAIL_FRACTION = 0.125


class Outcome(NamedTuple):
    """A ``fit`` with its ``weight_model``. ``length`` is exact if that was selected, and otherwise ``fit.length``."""

    length: float
    weight_model: WeightModel
    fit: Fit


def get_shortest_outcome(*outcomes: Outcome) -> Outcome:
    """Return the outcome of minimum description length, and the first among ties."""
    return min(outcomes, key=lambda outcome: round(outcome.length, 6))


def compute_exact_length(nodes: Supernodes, levels: Sequence[Supernodes], *, nested: bool, assortative: bool) -> float:
    """Return the description length, less any covariates. A ``nested`` model encodes that its top level is the last."""
    length = compute_description_length(nodes, levels, assortative=assortative)
    return length + math.log(len(levels[-1].totals)) if nested else length


class SearchRunner:
    """Runs searches for the blocks of ``graph`` under ``params``, with the ``candidates`` for its weight model."""

    def __init__(
        self, graph: fd.Graph, params: BlockInference, candidates: WeightModelCandidates, effort: Effort
    ) -> None:
        self._graph = graph
        self._params = params
        self._candidates = candidates
        self._effort = effort
        self._is_assortative = params.structure == "assortative"
        modularity_graph = graph if params.weight_model == "count" else graph.unweighted()
        self.modularity_level = build_base_level(modularity_graph, "modularity", 1)

    def build_block_model(self, weight_model: WeightModel, rng: "np.random.Generator") -> BlockModel:
        """Return the block model with ``weight_model``, and with the prior's cache filled if it has a prior."""
        prior = weight_model.prior
        if prior is not None:
            cache_size = min(count_total_edges(weight_model.nodes), _MAX_CACHED_EDGE_COUNT) + 1
            prior = prior._replace(count_terms=np.empty(cache_size))
            fill_count_terms(prior)
        return BlockModel(weight_model.nodes, ASSORTATIVE if self._is_assortative else GENERAL, rng, prior)

    def run_search(self, seed: int, run_index: int) -> Outcome:
        """Return the outcome of the run with this ``seed`` and ``run_index``."""
        candidates = self._candidates
        rng = kit.block_rng(seed, 0, run_index)
        if not candidates.encodings:
            assert candidates.plain_model is not None
            fit = self._fit_plain_model(candidates.plain_model, self.modularity_level, rng)
            return Outcome(fit.length, candidates.plain_model, fit)

        pilot_model = self.build_block_model(candidates.build_covariate_model(candidates.encodings[0]), rng)
        # Most split-merge cycles are left to the refinement. An unreliable block count adds some to the pilot.
        search = BlockSearch(
            pilot_model, self._effort._replace(cycles=self._effort.cycles // 2), self.modularity_level, self._params.k
        )
        trivial_length = steps.fit_trivial_partition(pilot_model).length
        fit = search.fit_flat()
        if fit.n_blocks < MIN_RELIABLE_BLOCKS or fit.length >= trivial_length:
            for tail_level in self._iterate_tail_levels():
                restarted_fit = search.restart_from_communities(fit, tail_level)
                if restarted_fit.length < trivial_length:
                    fit = restarted_fit
        pilot = self._select_weight_model(fit)
        if fit.length >= trivial_length:
            return pilot
        if pilot.weight_model.prior is None:
            # The same seed as with weight_model="count", so that both give the same partition.
            count_level = build_base_level(self._graph, "modularity", 1)
            fit = self._fit_plain_model(pilot.weight_model, count_level, kit.block_rng(seed, 0, run_index))
            return get_shortest_outcome(self._select_weight_model(fit), pilot)
        outcome = pilot
        for weight_model in self._list_refinement_models(pilot.weight_model):
            search = replace(search, model=self.build_block_model(weight_model, rng), effort=self._effort)
            fit = search.refine_partition(outcome.fit.labels)
            if self._params.nested:
                fit = search.fit_nested(fit)
            outcome = get_shortest_outcome(self._select_weight_model(fit), outcome)
        return outcome

    def _list_refinement_models(self, selected_model: WeightModel) -> list[WeightModel]:
        """Return ``selected_model``, or if that is a model of the ranks, each such model with its prior.

        The pilot's blocks may be fitted to outliers, and then hide that the coarse model of the ranks is shorter.
        """
        if not selected_model.is_rank_transformed:
            return [selected_model]
        return [
            self._candidates.build_covariate_model(encoding)._replace(prior=selected_model.prior)
            for encoding in self._candidates.encodings
            if encoding.is_rank_transformed
        ]

    def _iterate_tail_levels(self) -> Iterator[Level]:
        """Yield the modularity level of the heaviest edges, and then that of the lightest.

        Their communities reveal many small groups in the weights, for which no single bisection shortens the length.
        """
        graph = self._graph
        sources, targets, weights = graph.edges()
        assert weights is not None
        for oriented_weights in (weights, -weights):
            threshold = np.quantile(oriented_weights, 1 - _TAIL_FRACTION, method="lower")
            is_in_tail = oriented_weights > threshold
            if not is_in_tail.any():
                is_in_tail = oriented_weights == threshold
            tail_graph = fd.Graph.from_edges(sources[is_in_tail], targets[is_in_tail], nodes=range(graph.n_nodes))
            yield build_base_level(tail_graph, "modularity", 1)

    def _fit_plain_model(self, weight_model: WeightModel, modularity_level: Level, rng: "np.random.Generator") -> Fit:
        """Return the best flat or nested fit found under ``weight_model``, which has no covariates."""
        search = BlockSearch(self.build_block_model(weight_model, rng), self._effort, modularity_level, self._params.k)
        fit = search.fit_flat()
        return search.fit_nested(fit) if self._params.nested else fit

    def _select_weight_model(self, fit: Fit) -> Outcome:
        """Return ``fit`` with the candidate that gives its partition and hierarchy the shortest description."""

        def compute_edge_length(nodes: Supernodes) -> float:
            """Return the length of the partition, of its hierarchy and of the edges of ``nodes``."""
            levels, _ = build_levels(aggregate_supernodes(nodes, fit.labels), fit.upper_labels)
            return compute_exact_length(nodes, levels, nested=self._params.nested, assortative=self._is_assortative)

        length, weight_model = self._candidates.select_model(
            fit.labels, compute_edge_length, assortative=self._is_assortative
        )
        return Outcome(length, weight_model, fit)
