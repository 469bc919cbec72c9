"""Random graph generators, compared with NetworKit and igraph."""

from functools import partial

import numpy as np

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import generate_lfr

NODE_COUNTS = {"100,000 edges": 10_000, "10 million edges": 1_000_000}


def _make_case(name, model, peers, **params):
    return Case(name, partial(fd.generate, model, **params), peers, lambda graph: graph.n_edges, budget_seconds=1)


def _make_networkit_peer(make_generator, *arguments, target_speedup):
    return Peer(lambda: make_generator(*arguments).generate(), target_speedup, lambda graph: graph.numberOfEdges())


def _make_igraph_peer(generate_graph, *arguments, **options):
    return Peer(partial(generate_graph, *arguments, **options), 1, lambda graph: graph.ecount(), timeout_factor=3)


@register_benchmark("generation.erdos_renyi")
def benchmark_erdos_renyi():
    """Time G(n, p) and G(n, m). Quality is the edge count."""
    import igraph
    from networkit import generators

    for label, n in NODE_COUNTS.items():
        peer = _make_networkit_peer(generators.ErdosRenyiGenerator, n, 20 / n, target_speedup=2)
        yield _make_case(f"G(n, p), {label}", "erdos_renyi", {"NetworKit": peer}, n=n, p=20 / n)
        peer = Peer(partial(igraph.Graph.Erdos_Renyi, n, m=10 * n), 5, lambda graph: graph.ecount())
        yield _make_case(f"G(n, m), {label}", "erdos_renyi", {"igraph": peer}, n=n, m=10 * n)


@register_benchmark("generation.small_world")
def benchmark_small_world():
    """Time the Watts-Strogatz model. Quality is the edge count."""
    from networkit import generators

    for label, n in NODE_COUNTS.items():
        peer = _make_networkit_peer(generators.WattsStrogatzGenerator, n, 10, 0.1, target_speedup=2)
        yield _make_case(label, "small_world", {"NetworKit": peer}, n=n, k=20, p=0.1)


@register_benchmark("generation.kronecker")
def benchmark_kronecker():
    """Time the Kronecker model. Quality is the edge count; the initiator is scaled to match the peer's."""
    from networkit import generators

    probabilities = [[0.38, 0.26], [0.26, 0.1]]
    for label, power, edge_factor in (("100,000 edges", 13, 12), ("10 million edges", 20, 10)):
        scale = (2 * edge_factor * 2**power) ** (1 / power)
        initiator = [[probability * scale for probability in row] for row in probabilities]
        peer = _make_networkit_peer(
            generators.RmatGenerator, power, edge_factor, *probabilities[0], *probabilities[1], target_speedup=5
        )
        peers = {"NetworKit R-MAT": peer}
        for sampling in ("exact", "ball_dropping"):
            yield _make_case(
                f"{sampling}, {label}", "kronecker", peers, initiator=initiator, power=power, sampling=sampling
            )


@register_benchmark("generation.hundred_million_edges")
def benchmark_hundred_million_edges():
    """Time three models at 100 million edges. Quality is the edge count."""
    for model, params in (
        ("erdos_renyi", {"n": 10**7, "m": 10**8}),
        ("small_world", {"n": 10**7, "k": 20, "p": 0.1}),
        ("kronecker", {"initiator": [[0.9, 0.6], [0.6, 0.2]], "power": 23}),
    ):
        run = partial(fd.generate, model, **params)
        yield Case(model, run, compute_quality=lambda graph: graph.n_edges, goal="under 4 GB", single_run=True)


@register_benchmark("generation.other_models")
def benchmark_other_models():
    """Time the remaining models. Quality is the edge count."""
    import igraph
    from networkit import generators

    def make_lfr_generator(n):
        generator = generators.LFRGenerator(n).generatePowerlawDegreeSequence(20, 50, -2)
        return generator.generatePowerlawCommunitySizeSequence(20, 100, -1).setMu(0.3)

    make_networkit_peer = partial(_make_networkit_peer, target_speedup=1)
    for n in (1000, 10_000, 100_000):
        label = f"{10 * n:,} edges"
        peers = {
            "igraph": _make_igraph_peer(igraph.Graph.Barabasi, n, 10),
            "NetworKit": make_networkit_peer(generators.BarabasiAlbertGenerator, 10, n),
        }
        yield _make_case(f"barabasi_albert, {label}", "barabasi_albert", peers, n=n, m=10)

        p_in = 160 / n
        p_out = 4 / n
        sizes = [n // 10] * 10
        probabilities = np.where(np.eye(10), p_in, p_out).tolist()
        peers = {
            "igraph": _make_igraph_peer(igraph.Graph.SBM, probabilities, sizes),
            "NetworKit": make_networkit_peer(generators.ClusteredRandomGraphGenerator, n, 10, p_in, p_out),
        }
        yield _make_case(f"block_model, {label}", "block_model", peers, sizes=sizes, p_in=p_in, p_out=p_out)

        peers = {"NetworKit": make_networkit_peer(make_lfr_generator, n)}
        yield _make_case(f"lfr, {label}", "lfr", peers, n=n, mu=0.3)

        degrees = generate_lfr(n).strengths[0].astype(int).tolist()
        peers = {
            "igraph": _make_igraph_peer(igraph.Graph.Degree_Sequence, degrees, method="edge_switching_simple"),
            "NetworKit": make_networkit_peer(generators.EdgeSwitchingMarkovChainGenerator, degrees),
        }
        yield _make_case(f"configuration, {label}", "configuration", peers, degrees=degrees)

        yield _make_case(f"gaussian_cloud, {label}", "gaussian_cloud", {}, n=n)
        yield _make_case(f"gaussian_copula, {label}", "gaussian_copula", {}, n=n)
