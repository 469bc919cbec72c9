"""The map equation as a score: `flow` computes the random walk's flows, and `kernels` sums them by module."""

import fiedler as fd
from fiedler.kit import Array


class Codelength(fd.Score):
    """The bits per step of a random walk, in a code with one codebook per community; lower is better.

    It is the two-level map equation, which ``infomap`` minimises, with the same random walk.

    >>> round(fd.score(fd.sample("karate"), "club", "codelength"), 3)
    4.462

    Rosvall and Bergstrom (2008), Maps of random walks on complex networks reveal community structure.
    """

    name = "codelength"
    report_description = "The codelength, which falls as a random walk stays longer inside communities,"
    higher_is_better = False


def run_native(graph: fd.Graph, labels: Array, params: Codelength, context: fd.Context) -> float:
    """Return the codelength of ``labels`` in bits, or 0 if ``graph`` has no edges other than self-loops."""
    from fiedler_plugins.map_equation.codelength.flow import build_flow_level, compute_node_entropy, evaluate_modules

    if not graph.without_loops().n_edges:
        return 0.0
    level = build_flow_level(graph)
    partition_term, _ = evaluate_modules(level, labels.astype("uint32"))
    return partition_term + compute_node_entropy(level)


@fd.hookimpl
def fiedler_scores() -> list[fd.Implementation]:
    return [fd.Implementation(Codelength, run_native, supports=["weighted", "directed"])]
