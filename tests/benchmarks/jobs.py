"""The unit of the survey: a fiedler function, with what a user of each other library would write instead."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Job:
    """A fiedler call and its peers. ``run`` and each function in ``peers`` take a `JobInputs`."""

    run: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    compute_quality: Callable | None = None
    """Takes a `JobInputs` and the result of any library."""
    max_edges: float = math.inf
    """The limit on the edge count of the largest component, for a job whose complexity is superlinear."""
    peers_support_directed: bool = True
    """Whether igraph and networkx do the same job on a weighted, directed graph."""
    takes_graph: bool = True
    required_inputs: tuple[str, ...] = ()
    """The attributes of `JobInputs` that the job uses, other than the graph and its partitions."""
    precondition: Callable = lambda inputs: True

    def is_applicable(self, inputs):
        return inputs.graph.largest_component().n_edges <= self.max_edges and self.precondition(inputs)

    def select_peers(self, graph):
        """Return the peers that do the same job as fiedler on ``graph``."""
        if not graph.directed:
            return dict(self.peers)
        if not self.peers_support_directed:
            return {}
        return {name: run for name, run in self.peers.items() if name != "NetworKit"}
