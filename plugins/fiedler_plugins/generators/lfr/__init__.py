"""The LFR benchmark: the parameter model and its feasibility checks. The method is in `sampling`."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

import fiedler as fd
from fiedler_plugins.edge_sampling.blocks import NodeCount


class LFR(fd.Generator):
    """Planted communities with power laws for both their sizes and the degrees; the standard benchmark.

    A fraction ``mu`` of each node's edges leaves its community, which is in ``node_data["community"]``. With
    ``overlapping_nodes``, it leaves all of the node's communities, and ``node_data["communities"]`` has their ids,
    joined by spaces.

    >>> g = fd.generate("lfr", n=1000, mu=0.2, seed=0)
    >>> groups, (sources, targets, _) = g.node_data["community"], g.edges()
    >>> round(float((groups[sources] != groups[targets]).mean()), 2)
    0.2

    Lancichinetti, Fortunato and Radicchi (2008), Benchmark graphs for testing community detection algorithms;
    Lancichinetti and Fortunato (2009), Benchmarks for testing community detection algorithms on directed and weighted
    graphs with overlapping communities.
    """

    name = "lfr"
    example: ClassVar = {"n": 500, "mu": 0.2}

    n: NodeCount
    mu: float = Field(ge=0, le=1, description="The mixing parameter: the fraction of edges between communities.")
    average_degree: float = Field(default=20, ge=1, description="The mean degree.")
    max_degree: int = Field(default=50, ge=1, description="The largest degree.")
    tau1: float = Field(default=2, ge=0, le=10, description="The exponent of the degrees' power law.")
    tau2: float = Field(default=1, ge=0, le=10, description="The exponent of the sizes' power law.")
    min_community: int = Field(default=20, ge=2, description="The size of the smallest community.")
    max_community: int = Field(default=100, ge=2, description="The size of the largest community.")
    overlapping_nodes: int = Field(default=0, ge=0, description="The number of nodes that are in several communities.")
    memberships_per_node: int = Field(
        default=2, ge=2, description="The number of communities of each overlapping node."
    )

    @property
    def membership_count(self) -> int:
        """The number of (node, community) pairs, which is the sum of the community sizes."""
        return self.n + self.overlapping_nodes * (self.memberships_per_node - 1)

    @model_validator(mode="after")
    def _validate_feasibility(self) -> Self:
        if not self.average_degree <= self.max_degree < self.n:
            raise ValueError(f"max_degree={self.max_degree} should be from average_degree to n - 1 = {self.n - 1}")
        if self.overlapping_nodes > self.n:
            raise ValueError(f"overlapping_nodes={self.overlapping_nodes} should be at most n = {self.n}")
        max_total_size = self.membership_count // self.min_community * min(self.max_community, self.n)
        if max_total_size < self.membership_count or self.min_community > self.max_community:
            raise ValueError(f"sizes from min_community={self.min_community} to max_community can't add up to n")
        if (1 - self.mu) * self.max_degree >= self.max_community:
            min_size = int((1 - self.mu) * self.max_degree) + 1
            raise ValueError(
                f"max_community should be {min_size} or more, to contain the neighbours of a node of max_degree"
            )
        return self


def run_native(params: LFR, context: fd.Context) -> fd.Graph:
    from fiedler_plugins.generators.lfr.sampling import sample_lfr

    return sample_lfr(params, context.seed)


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [fd.Implementation(LFR, run_native)]
