"""The survey's plotting jobs. Each library draws on the same kind of figure, which is then rendered as a PNG."""

from functools import partial

import igraph
import networkx as nx
import numpy as np
from sklearn.decomposition import PCA

import fiedler as fd
from fiedler.plot.figures import render_figure
from fiedler.plot.scene import MAX_DRAWN_COMMUNITIES, MAX_DRAWN_EDGES, MAX_DRAWN_NODES
from tests.benchmarks.jobs import Job
from tests.benchmarks.measure_jobs import compute_smallest_eigenvalues

_MAX_LABELED_NODES = 80
_MAX_SCATTER_POINTS = 20_000


def _make_plot_job(draw, peers=(), **job_options):
    """Return a `Job` that renders a plot. ``draw`` and each function in ``peers`` take a `JobInputs` and the axes."""

    def make_renderer(draw_plot):
        return lambda inputs: render_figure([partial(draw_plot, inputs)], "png")

    peer_renderers = {name: make_renderer(draw_peer) for name, draw_peer in dict(peers).items()}
    return Job(make_renderer(draw), peer_renderers, **job_options)


def _can_draw_all_nodes(inputs):
    is_small_graph = inputs.graph.n_nodes <= MAX_DRAWN_NODES and inputs.graph.n_edges <= MAX_DRAWN_EDGES
    return is_small_graph and inputs.partitions[0].n_communities <= MAX_DRAWN_COMMUNITIES


def _build_community_graph(inputs):
    """Return the graph of the largest communities, which the peers draw, as fiedler does, if the graph is too large."""
    community_graph = igraph.VertexClustering(inputs.igraph, inputs.memberships[0]).cluster_graph()
    return community_graph.induced_subgraph(range(min(community_graph.vcount(), MAX_DRAWN_COMMUNITIES))).as_undirected()


def _draw_igraph_network(inputs, ax):
    if _can_draw_all_nodes(inputs):
        igraph.plot(igraph.VertexClustering(inputs.igraph, inputs.memberships[0]), ax)
    else:
        igraph.plot(_build_community_graph(inputs), ax)


def _draw_networkx_network(inputs, ax):
    if _can_draw_all_nodes(inputs):
        graph = inputs.networkx
        colors = inputs.memberships[0]
    else:
        graph = _build_community_graph(inputs).to_networkx()
        colors = "blue"
    nx.draw(graph, ax=ax, node_color=colors, node_size=20, arrows=False, with_labels=len(graph) <= _MAX_LABELED_NODES)


def _draw_sparsity_pattern(inputs, ax):
    order = np.argsort(inputs.partitions[0].labels)
    ax.spy(inputs.scipy[order][:, order], marker=",")


def _draw_igraph_degrees(inputs, ax):
    degrees, counts = np.unique(inputs.igraph.degree(), return_counts=True)
    ax.loglog(degrees, counts[::-1].cumsum()[::-1] / counts.sum(), "o")


def _draw_principal_components(inputs, ax):
    sample = np.random.default_rng(0).permutation(inputs.graph.n_nodes)[:_MAX_SCATTER_POINTS]
    x, y = PCA(2).fit_transform(inputs.embedding.vectors[sample]).T
    ax.scatter(x, y, 6, inputs.partitions[0].labels[sample], linewidths=0)


def _draw_training_loss(inputs, ax):
    embedding = fd.Embedding(inputs.graph, inputs.embedding.vectors, details={"loss": np.linspace(1, 0, 300)})
    fd.plot.training(embedding, ax=ax)


PLOT_JOBS = {
    "plot.network": _make_plot_job(
        lambda inputs, ax: fd.plot.network(inputs.uncached_graph, inputs.partitions[0], ax=ax),
        {"igraph": _draw_igraph_network, "networkx": _draw_networkx_network},
    ),
    "plot.adjacency": _make_plot_job(
        lambda inputs, ax: fd.plot.adjacency(inputs.uncached_graph, inputs.partitions[0], ax=ax),
        {"scipy": _draw_sparsity_pattern},
    ),
    "plot.degrees": _make_plot_job(
        lambda inputs, ax: fd.plot.degrees(inputs.uncached_graph, ax=ax), {"igraph": _draw_igraph_degrees}
    ),
    "plot.spectrum": _make_plot_job(
        lambda inputs, ax: fd.plot.spectrum(fd.spectrum(inputs.uncached_graph, 6), ax=ax),
        {"scipy": lambda inputs, ax: ax.scatter(range(6), compute_smallest_eigenvalues(inputs, 6))},
    ),
    "plot.dendrogram": _make_plot_job(
        lambda inputs, ax: fd.plot.dendrogram(inputs.partitions[0], ax=ax),
        takes_graph=False,
        precondition=lambda inputs: inputs.partitions[0].hierarchy,
    ),
    "plot.embedding": _make_plot_job(
        lambda inputs, ax: fd.plot.embedding(inputs.embedding, inputs.partitions[0], ax=ax),
        {"scikit-learn": _draw_principal_components},
        takes_graph=False,
        required_inputs=("embedding",),
    ),
    "plot.benchmark": _make_plot_job(
        lambda _, ax: fd.plot.benchmark(fd.benchmark_detectors("leiden", "lfr", 2), ax=ax), takes_graph=False
    ),
    "plot.sweep": _make_plot_job(
        lambda inputs, ax: fd.plot.sweep(fd.sweep(inputs.uncached_graph, grid={"resolution": [1, 2]}), ax=ax)
    ),
    "plot.timeline": _make_plot_job(lambda inputs, ax: fd.plot.timeline(inputs.partitions, ax=ax), takes_graph=False),
    "plot.training": _make_plot_job(_draw_training_loss, takes_graph=False, required_inputs=("embedding",)),
}
