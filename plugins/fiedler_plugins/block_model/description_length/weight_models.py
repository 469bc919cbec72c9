"""The weight models that apply to a graph, and the choice among them by description length.

The model ``count`` encodes the weights as parallel edges. The others encode the unweighted graph, and then its weights
as covariates. All encode the same data, so the shortest description is the most probable model.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.block_model.description_length import weight_encodings
from fiedler_plugins.block_model.description_length.kernels import INTERNAL_EDGE_COUNT, Moments, Supernodes
from fiedler_plugins.block_model.description_length.supernodes import (
    aggregate_supernodes,
    build_node_supernodes,
    find_multiplicity_error,
)
from fiedler_plugins.block_model.description_length.terms import count_pairs_with_loops
from fiedler_plugins.block_model.description_length.weight_encodings import WeightEncoding, WeightHistogram
from fiedler_plugins.block_model.description_length.weight_kernels import WeightPrior, sum_pair_lengths

# The strengths of the prior, in observations. At the highest, the weights hardly depend on the blocks.
PRIOR_STRENGTHS = tuple(4.0**exponent for exponent in range(-2, 7))


class WeightModel(NamedTuple):
    """The weight model ``name``, with the graph's ``nodes`` under it. It has a ``prior`` if they have moments."""

    name: str
    nodes: Supernodes
    prior: WeightPrior | None = None
    is_rank_transformed: bool = False


class WeightModelCandidates:
    """The models of the weights of ``graph`` that the parameter ``weight_model`` allows.

    ``plain_model`` is the candidate without covariates, if any: ``count``, or the only model if all weights are equal.
    ``encodings`` are the others, starting with the most robust. Raise `UnsupportedError` if ``weight_model`` names a
    model that cannot describe the weights.
    """

    def __init__(
        self, graph: fd.Graph, weight_model: str, *, is_degree_corrected: bool, bipartite_sets: Array | None = None
    ) -> None:
        def build_nodes(source_graph: fd.Graph) -> Supernodes:
            return build_node_supernodes(
                source_graph, is_degree_corrected=is_degree_corrected, bipartite_sets=bipartite_sets
            )

        self.plain_model: WeightModel | None = None
        self.encodings: list[WeightEncoding] = []
        if weight_model == "count" or (graph.csr.weights == 1).all():
            name = "count" if weight_model == "auto" else weight_model
            self.plain_model = WeightModel(name, build_nodes(graph))
            return
        weights = graph.edges().weights
        assert weights is not None
        _validate_weights(weights, weight_model)
        histogram = weight_encodings.build_weight_histogram(weights)
        self._unweighted_nodes = build_nodes(graph.unweighted())
        if len(histogram.values) == 1:
            name = "normal" if weight_model == "auto" else weight_model
            self.plain_model = WeightModel(name, self._unweighted_nodes)
            return
        if weight_model == "auto" and find_multiplicity_error(graph) is None:
            self.plain_model = WeightModel("count", build_nodes(graph))
        self.encodings = _list_encodings(histogram, weight_model)
        self._entry_rows = _find_moment_rows(histogram, _get_entry_weights(graph, self._unweighted_nodes))
        self._collision_length = compute_collision_length(graph)
        self._loop_rows = _find_moment_rows(histogram, graph.loops)

    def build_covariate_model(self, encoding: WeightEncoding) -> WeightModel:
        """Return the model of ``encoding``, with a prior of strength 1."""
        moment_table = np.vstack([np.zeros(2), encoding.moments])
        moments = Moments(moment_table.take(self._entry_rows, axis=0), moment_table.take(self._loop_rows, axis=0))
        nodes = self._unweighted_nodes._replace(moments=moments)
        prior = WeightPrior(encoding.family, 1.0, encoding.mean, np.zeros(0))
        return WeightModel(encoding.name, nodes, prior, encoding.is_rank_transformed)

    def select_model(
        self, labels: Array, compute_edge_length: Callable[[Supernodes], float], *, assortative: bool
    ) -> tuple[float, WeightModel]:
        """Return the shortest description length of the partition ``labels``, and the model and prior that have it.

        ``compute_edge_length`` returns the length of the partition and the edges, given nodes without moments.
        """
        best_length = math.inf
        best_model = self.plain_model
        if self.plain_model is not None:
            best_length = compute_edge_length(self.plain_model.nodes)
        shared_length = 0.0
        if self.encodings:
            shared_length = compute_edge_length(self._unweighted_nodes) + math.log(len(PRIOR_STRENGTHS))
            shared_length -= self._collision_length
        for encoding in self.encodings:
            model = self.build_covariate_model(encoding)
            assert model.prior is not None
            blocks = aggregate_supernodes(model.nodes, labels)
            for strength in PRIOR_STRENGTHS:
                prior = model.prior._replace(strength=strength)
                weight_length = compute_weight_length(blocks, prior, assortative=assortative)
                length = shared_length + encoding.constant_length + weight_length
                if length < best_length:
                    best_length = length
                    best_model = model._replace(prior=prior)
        assert best_model is not None
        return best_length, best_model


def compute_weight_length(blocks: Supernodes, prior: WeightPrior, *, assortative: bool) -> float:
    """Return the terms of the weights' description length that depend on the partition into ``blocks``.

    Each pair of blocks has its own distribution. If ``assortative``, all edges between blocks share one.
    """
    assert blocks.moments is not None
    internal_counts = blocks.totals[:, INTERNAL_EDGE_COUNT].astype(np.int32)
    length = sum_pair_lengths(prior, internal_counts, blocks.moments.internal)
    counts = np.where(blocks.csr.indices < blocks.n_degree_classes, 0, blocks.csr.weights)
    # Each edge between blocks is in two rows.
    if assortative:
        external_count = counts.sum(keepdims=True, dtype=np.int32) // 2
        return length + sum_pair_lengths(prior, external_count, blocks.moments.entries.sum(axis=0, keepdims=True) / 2)
    return length + sum_pair_lengths(prior, counts, blocks.moments.entries) / 2


def compute_collision_length(graph: fd.Graph) -> float:
    """Return minus the log probability that the edges of ``graph``, drawn uniformly, fall on distinct node pairs.

    The block model draws multigraphs, but with covariates the graph is known to be simple, which saves about this many
    nats or more. It is up to one nat per edge, and would otherwise favour ``count`` on any dense graph.
    """
    pair_count = count_pairs_with_loops(graph.n_nodes, graph.directed)
    bipartite_sets = kit.graphs.two_sides(graph.unweighted().anonymous())
    if bipartite_sets is not None:
        second_set_size = int(bipartite_sets.sum())
        pair_count = second_set_size * (graph.n_nodes - second_set_size) * (2 if graph.directed else 1)
    return -float(np.log1p(-np.arange(graph.n_edges) / pair_count).sum())


def _validate_weights(weights: Array, weight_model: str) -> None:
    """Raise `UnsupportedError` if one of ``weights`` is outside the support of ``weight_model``."""
    if weight_model in ("geometric", "lognormal") and weights.min() < 0:
        raise fd.UnsupportedError(
            f'weight_model="{weight_model}" needs positive weights, and {weights.min():g} is negative; '
            'use weight_model="auto" or "normal", or g.positive()'
        )
    if weight_model == "geometric" and not weight_encodings.are_integers(weights):
        invalid_weight = weights[np.lexsort([weights, weights % 1 != 0])[-1]]
        raise fd.UnsupportedError(
            f'weight_model="geometric" needs integer weights up to 2^53, and {invalid_weight:g} is not one; '
            'use weight_model="auto" or "lognormal"'
        )


def _list_encodings(histogram: WeightHistogram, weight_model: str) -> list[WeightEncoding]:
    """Return the encodings of ``histogram`` that ``weight_model`` allows and whose support has all the weights."""
    encodings = []
    is_positive = histogram.values[0] > 0
    if weight_model in ("auto", "normal"):
        encodings.extend(weight_encodings.encode_normal_scores(histogram))
        encodings.append(weight_encodings.encode_normal(histogram))
    if weight_model in ("auto", "lognormal") and is_positive:
        encodings.append(weight_encodings.encode_lognormal(histogram))
    if weight_model in ("auto", "geometric") and is_positive and weight_encodings.are_integers(histogram.values):
        encodings.append(weight_encodings.encode_geometric(histogram))
    return encodings


def _get_entry_weights(graph: fd.Graph, nodes: Supernodes) -> Array:
    """Return the weight in ``graph`` of each CSR entry of its unweighted ``nodes``, or 0 for a degree class."""
    offsets = nodes.csr.indices.astype(np.int64) - nodes.n_degree_classes
    is_edge = offsets >= 0
    is_incoming = offsets & nodes.directed == 1
    loopless_graph = graph.without_loops()
    weights = np.zeros(len(offsets))
    weights[is_edge & ~is_incoming] = loopless_graph.csr.weights
    if graph.directed:
        weights[is_edge & is_incoming] = loopless_graph.reversed().csr.weights
    return weights


def _find_moment_rows(histogram: WeightHistogram, weights: Array) -> Array:
    """Return 1 plus the index in ``histogram`` of each of ``weights``, or 0 for a weight of 0, which is no edge."""
    return np.where(weights == 0, 0, histogram.values.searchsorted(weights, side="right"))
