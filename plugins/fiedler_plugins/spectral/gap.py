"""The spectral gap of the quotient graph, which has one node per community."""

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array


class SpectralGap(fd.Score):
    """A spectral measure of the sparsest cut between the communities; lower is better.

    Merge each community into one node: this is the second smallest eigenvalue of that graph's normalized Laplacian. It
    is 0 if some communities have no edge to the rest, about 1 for random ones, and 1 for a single community. Unlike
    modularity, it rewards one sparse cut however finely each part is divided.

    >>> round(fd.score(fd.sample("karate"), "club", "spectral_gap"), 4)
    0.2825

    Chung (1997), Spectral graph theory, for its bounds on the sparsest cut.
    """

    name = "spectral_gap"
    report_description = "The spectral gap, which falls as fewer links cross the clearest split between communities,"
    higher_is_better = False
    uses_direction = False


def run_native(graph: fd.Graph, labels: Array, params: SpectralGap, context: fd.Context) -> float:
    """Return the second smallest eigenvalue of the normalized Laplacian of the quotient of ``graph`` by ``labels``.

    Communities without edges are excluded. Return 1 if fewer than two remain.
    """
    edges = graph.rescaled().edges()
    quotient_edges = kit.Edges(labels[edges.sources], labels[edges.targets], edges.weights_or_ones())
    quotient = fd.Graph.from_blocks(int(labels.max(initial=-1)) + 1, [quotient_edges])
    quotient = quotient.take(quotient.strengths[0] > 0)
    if quotient.n_nodes < 2:
        return 1.0
    eigenvalues = kit.smallest_eigenpairs(quotient, 2, "normalized", context.rng)[0]
    return float(eigenvalues[1])


@fd.hookimpl
def fiedler_scores() -> list[fd.Implementation]:
    return [fd.Implementation(SpectralGap, run_native, supports=["weighted"])]
