"""Stochastic Kronecker graphs: the parameter model, and the entry points for sampling and for KronFit."""

from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

import fiedler as fd
from fiedler import kit
from fiedler_plugins.edge_sampling.blocks import sample_graph

# Even a 2 x 2 initiator exceeds the node limit above this, so the node count need not be computed.
_MAX_POWER = 31


class Kronecker(fd.Generator):
    """A self-similar graph on N^power nodes, with heavy-tailed degrees and short paths.

    A pair's probability is its entry in the Kronecker power of the N x N initiator, so one of zeros and ones gives
    the deterministic graph. ``exact`` samples each pair independently, in time linear in the edges. ``ball_dropping``
    (R-MAT) draws pairs in proportion to their probabilities until it has ``edges`` distinct ones.

    >>> fd.generate("kronecker", initiator=[[1, 1], [1, 0]], power=3, self_loops=True)
    <Graph: 8 nodes, 14 edges, undirected, unweighted>

    Leskovec, Chakrabarti, Kleinberg, Faloutsos and Ghahramani (2010), Kronecker graphs: an approach to
    modeling networks.
    """

    name = "kronecker"
    is_reference_model = True
    example: ClassVar = {"initiator": [[0.9, 0.6], [0.6, 0.2]], "power": 6}

    initiator: tuple[tuple[float, ...], ...] = Field(description="A square matrix of probabilities.")
    power: int = Field(ge=1, description="The Kronecker power. An initiator with s rows gives s^power nodes.")
    sampling: Literal["exact", "ball_dropping"] = Field(
        default="exact",
        description="exact draws each pair with its own probability. ball_dropping approximates that, with a fixed "
        "number of edges.",
    )
    edges: int | None = Field(
        default=None,
        ge=0,
        description="The number of edges, with ball_dropping. By default, the model's expected number.",
    )
    self_loops: bool = Field(default=False, description="Allow self-loops.")
    directed: bool | None = Field(
        default=None,
        description="Make a directed graph. By default it is directed only if the initiator is asymmetric.",
    )

    @field_validator("initiator")
    @classmethod
    def _validate_initiator(cls, rows: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
        if len(rows) < 2 or any(len(row) != len(rows) for row in rows):
            raise ValueError("should be a square matrix of 2 x 2 or more, such as [[0.9, 0.5], [0.5, 0.1]]")
        if not all(0 <= entry <= 1 for row in rows for entry in row):
            raise ValueError("should contain probabilities from 0 to 1")
        return rows

    @model_validator(mode="after")
    def _validate_options(self) -> Self:
        if self.power > _MAX_POWER or len(self.initiator) ** self.power > kit.graphs.MAX_INDEX:
            raise ValueError(f"power={self.power} exceeds the {kit.graphs.MAX_INDEX:,} nodes that a graph can have")
        if self.directed is False and not self.is_symmetric:
            raise ValueError("an undirected graph needs a symmetric initiator; symmetrise it, or use directed=True")
        if self.edges is not None and self.sampling == "exact":
            raise ValueError('edges= needs sampling="ball_dropping"; with exact sampling the edge count is random')
        if self.edges is not None:
            max_edges = round(self._sum_over_pairs(exponent=0))
            if self.edges > max_edges:
                raise ValueError(
                    f"edges={self.edges} should be from 0 to {max_edges:,}, the number of pairs with nonzero "
                    "probability"
                )
        return self

    @property
    def is_symmetric(self) -> bool:
        return self.initiator == tuple(zip(*self.initiator, strict=True))

    @property
    def is_directed(self) -> bool:
        return not self.is_symmetric if self.directed is None else self.directed

    @property
    def n_nodes(self) -> int:
        return int(len(self.initiator) ** self.power)

    @property
    def log_likelihood(self) -> float | None:
        """The log-likelihood of the graph to which this model was fitted, or None if it was not fitted."""
        return self.details.get("log_likelihood")

    @property
    def expected_edges(self) -> float:
        return self._sum_over_pairs(exponent=1)

    def _sum_over_pairs(self, exponent: int) -> float:
        """Sum ``probability**exponent`` over the allowed pairs with nonzero probability. Exponent 0 counts them."""
        cells = [[entry**exponent if entry else 0 for entry in row] for row in self.initiator]
        matrix_sum = sum(map(sum, cells)) ** self.power
        diagonal_sum = sum(row[index] for index, row in enumerate(cells)) ** self.power
        total = float(max(matrix_sum - diagonal_sum, 0))
        if not self.is_directed:
            total /= 2
        if self.self_loops:
            total += diagonal_sum
        return total


def run_native(params: Kronecker, context: fd.Context) -> fd.Graph:
    """Sample one in-memory graph by the method ``params.sampling``."""
    from fiedler_plugins.generators.kronecker.sampling import sample_by_ball_dropping

    n_edges = round(params.expected_edges) if params.edges is None else params.edges
    kit.graphs.require_graph_capacity(
        params.n_nodes, n_edges, directed=params.is_directed, alternative="lower the power"
    )
    if params.sampling == "exact":
        return sample_graph(plan_blocks(params), context.seed)
    return sample_by_ball_dropping(params, n_edges, context.seed)


def plan_blocks(params: Kronecker) -> fd.Blocks:
    """Return the independent edge blocks of exact sampling, or raise `UnsupportedError` for ball dropping."""
    from fiedler_plugins.generators.kronecker.sampling import plan_exact_blocks

    if params.sampling != "exact":
        raise fd.UnsupportedError('ball dropping needs the complete graph in memory; shards require sampling="exact"')
    return plan_exact_blocks(params)


def fit_model(graph: fd.Graph, context: fd.Context, size: int = 2, rounds: int = 100) -> Kronecker:
    """Fit a ``size`` x ``size`` initiator by ``rounds`` of KronFit, padding ``graph`` to a power of ``size`` nodes.

    The model's details hold ``log_likelihood`` and ``moment_estimate``. A graph without edges gives a zero initiator
    and no ``moment_estimate``. Raise `ParameterError` unless ``size`` is from 2 to 8 and ``rounds`` is a positive
    integer.
    """
    from fiedler_plugins.generators.kronecker.kronfit import run_kronfit

    has_valid_rounds = isinstance(rounds, int) and rounds >= 1
    if size not in range(2, 9) or not has_valid_rounds:
        raise fd.ParameterError(
            f"fitting kronecker: size={size!r} should be from 2 to 8, and rounds={rounds!r} at least 1"
        )
    power = 1
    while size**power < graph.n_nodes:
        power += 1
    if not graph.n_edges:
        return Kronecker(initiator=((0.0,) * size,) * size, power=power).with_details(log_likelihood=0.0)
    with kit.linalg.serial_blas():
        initiator, moment_estimate, log_likelihood = run_kronfit(graph, size, power, rounds, context.rng)
    model = Kronecker(initiator=initiator.round(6).tolist(), power=power, directed=graph.directed)
    return model.with_details(log_likelihood=log_likelihood, moment_estimate=moment_estimate.round(6).tolist())


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [fd.Implementation(Kronecker, run_native, fit=fit_model, blocks=plan_blocks)]
