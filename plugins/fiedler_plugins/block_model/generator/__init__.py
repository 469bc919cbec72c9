"""Stochastic block models: the parameter model, the entry points for sampling, and fitting to a partition."""

from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.block_model import detector as inference
from fiedler_plugins.block_model import score as description_length

Probability = Annotated[float, Field(ge=0, le=1)]
Propensities = tuple[Annotated[float, Field(ge=0)], ...]

_BYTES_PER_GROUP_PAIR = 100


class BlockModel(fd.Generator):
    """Planted groups: an edge's probability depends on the groups of its endpoints.

    Give ``p_in`` and ``p_out``, or a matrix of ``probabilities``. With ``degrees`` it is degree-corrected: a pair's
    probability is multiplied by its nodes' degrees, each divided by its group's mean, and capped at 1. Nodes are
    ordered by group, and their groups are in ``node_data["community"]``.

    >>> g = fd.generate("block_model", sizes=[50, 50], p_in=0.3, p_out=0.01, seed=0)
    >>> fd.detect(g).sizes.tolist()
    [50, 50]

    Holland, Laskey and Leinhardt (1983), Stochastic blockmodels; Karrer and Newman (2011) for the correction.
    """

    name = "block_model"
    is_reference_model = True
    uses_sides = True
    example: ClassVar = {"sizes": [20, 20], "p_in": 0.4, "p_out": 0.05}

    sizes: tuple[Annotated[int, Field(ge=1, le=kit.graphs.MAX_INDEX)], ...] = Field(
        description="The number of nodes in each group."
    )
    p_in: float | None = Field(default=None, ge=0, le=1, description="The probability of an edge within a group.")
    p_out: float | None = Field(default=None, ge=0, le=1, description="The probability of an edge between two groups.")
    probabilities: tuple[tuple[Probability, ...], ...] | None = Field(
        default=None,
        description="A matrix with the edge probability for each pair of groups, instead of p_in and p_out.",
    )
    degrees: Propensities | None = Field(
        default=None, description="Each node's relative degree; out-degree if directed."
    )
    in_degrees: Propensities | None = Field(
        default=None, description="Each node's relative in-degree, if directed. By default, the same as degrees."
    )
    directed: bool = Field(default=False, description="Make a directed graph.")

    @model_validator(mode="after")
    def _validate_options(self) -> Self:
        group_count = len(self.sizes)
        matrix = self.probabilities
        missing_count = [self.p_in, self.p_out].count(None)
        expected_missing_count = 0 if matrix is None else 2
        if missing_count != expected_missing_count:
            raise ValueError("pass both p_in and p_out, or else the matrix of probabilities")
        if matrix is not None and [len(row) for row in matrix] != [group_count] * group_count:
            raise ValueError(
                f"probabilities should be {group_count} x {group_count}, with a row and a column for each size"
            )
        if not self.directed:
            is_asymmetric = matrix and matrix != tuple(zip(*matrix, strict=True))
            if self.in_degrees or is_asymmetric:
                raise ValueError("in_degrees and asymmetric probabilities need directed=True")
        for name in ("degrees", "in_degrees"):
            values = getattr(self, name)
            if values is not None and len(values) != sum(self.sizes):
                raise ValueError(f"{name} should have a value for each of the {sum(self.sizes):,} nodes")
        return self


def run_native(params: BlockModel, context: fd.Context) -> fd.Graph:
    from fiedler_plugins.block_model.generator.sampling import sample_block_model

    return sample_block_model(params, context.seed)


def plan_blocks(params: BlockModel) -> fd.Blocks:
    """Return the independently drawn blocks of edges of the model ``params``. These are not its groups of nodes."""
    from fiedler_plugins.block_model.generator.sampling import plan_edge_blocks

    return plan_edge_blocks(params)


class _Candidate(NamedTuple):
    """One variant of the model in `fit_model`, with its description ``length`` and each node's label in ``groups``."""

    length: float
    is_degree_corrected: bool
    groups: Array


def fit_model(
    graph: fd.Graph, context: fd.Context, degree_correction: bool | None = None, partition: Array | None = None
) -> BlockModel:
    """Return a `BlockModel` of ``graph`` for the groups of ``partition``, or for inferred groups if it is None.

    If ``degree_correction`` is None, the variant with the shorter description length is used. The model's nodes are
    ordered by group. A graph without nodes gives a model without groups.
    """
    if not graph.n_nodes:
        return BlockModel(sizes=(), probabilities=(), directed=graph.directed)

    def evaluate_variant(is_degree_corrected: bool) -> _Candidate:
        """Return the variant's description length and groups, which are inferred if ``partition`` is None."""
        groups = partition
        if groups is None:
            detector = inference.BlockInference(degree_correction=is_degree_corrected)
            groups = inference.run_native(graph, detector, context).labels
        score = description_length.DescriptionLength(degree_correction=is_degree_corrected)
        return _Candidate(description_length.run_native(graph, groups, score, context), is_degree_corrected, groups)

    variants = [False, True] if degree_correction is None else [degree_correction]
    best = min(map(evaluate_variant, variants), key=lambda candidate: candidate.length)
    labels = fd.Partition(graph, best.groups).labels
    required_bytes = _BYTES_PER_GROUP_PAIR * (int(labels.max()) + 1) ** 2
    kit.require_memory(required_bytes, "a probability for each pair of groups", "use fewer groups")
    sizes = np.bincount(labels)
    order = np.argsort(labels, kind="stable")
    out_degrees, in_degrees = (degrees[order].tolist() for degrees in graph.strengths)
    return BlockModel(
        sizes=sizes.tolist(),
        probabilities=_estimate_probabilities(graph, labels, sizes).tolist(),
        degrees=out_degrees if best.is_degree_corrected else None,
        in_degrees=in_degrees if best.is_degree_corrected and graph.directed else None,
        directed=graph.directed,
    ).with_details(description_length=best.length)


def _estimate_probabilities(graph: fd.Graph, labels: Array, sizes: Array) -> Array:
    """Return the edge density between each pair of the groups in ``labels``, which have these ``sizes``."""
    group_count = len(sizes)
    sources, targets, _ = graph.edges()
    edge_counts = np.bincount(labels[sources] * group_count + labels[targets], minlength=group_count**2)
    edge_counts = edge_counts.reshape(group_count, group_count)
    if not graph.directed:
        edge_counts = edge_counts + edge_counts.T
    pair_counts = np.outer(sizes, sizes) - np.diag(sizes)
    probabilities: Array = edge_counts / np.maximum(pair_counts, 1)
    return probabilities


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [fd.Implementation(BlockModel, run_native, fit=fit_model, blocks=plan_blocks)]
