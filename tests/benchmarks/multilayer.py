"""Multilayer and signed graphs, compared with leidenalg; and graphs that keep their edge table."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import fiedler as fd
from fiedler.kit.graphs import connected_pieces, modularity_of
from fiedler.measures.modularity import split_edges_by_sign
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache
from tests.support import make_planted_partition, read_real_graph, require_data_file

COUPLINGS = {"one partition": None, "coupled": 1}


def _get_modularity(partition):
    return partition.modularity


def _generate_planted_layers():
    return {
        index: make_planted_partition(100, 100, internal_degree=3, noise_degree=5, seed=index)[0] for index in range(4)
    }


def _load_weekly_payments():
    """Return one layer of payments for each week. Every layer has all nodes, as leidenalg requires."""
    graph = fd.read(require_data_file("payments/payments_month1.csv.gz"), weight=None, repeats="count")
    weeks = (graph.edge_data["date"] - graph.edge_data["date"].min()).astype(int) // 7
    return {week: graph.filter_edges(weeks == week).anonymous() for week in np.unique(weeks).tolist()}


def _to_weighted_igraph(graph):
    igraph_graph = graph.to("igraph")
    igraph_graph.vs["id"] = range(graph.n_nodes)
    igraph_graph.es["weight"] = graph.edges().weights_or_ones().tolist()
    return igraph_graph


@register_benchmark("layers.beside_leidenalg")
def benchmark_multilayer():
    """Time detection on layers. Quality is the multilayer modularity, including any coupling."""
    import leidenalg as la

    def convert_layers(load_layers):
        return [_to_weighted_igraph(layer) for layer in load_layers().values()]

    def run_leidenalg(load_igraph_layers, coupling):
        partition_type = la.RBConfigurationVertexPartition
        if coupling is None:
            return la.find_partition_multiplex(load_igraph_layers(), partition_type, weights="weight", seed=0)[0]
        return np.concatenate(la.find_partition_temporal(load_igraph_layers(), partition_type, coupling, seed=0)[0])

    def compute_modularity(load_layers, coupling, labels):
        graph, layering = fd.Layers(load_layers()).flattened(coupling)
        return modularity_of(graph, np.asarray(labels), layers=layering)

    def run_fiedler(load_layers, coupling):
        layers = fd.Layers({name: copy_without_cache(layer) for name, layer in load_layers().items()})
        return fd.detect(layers, coupling=coupling)

    loaders = {"4 planted layers": cache(_generate_planted_layers), "payments by week": cache(_load_weekly_payments)}
    for label, load_layers in loaders.items():
        load_igraph_layers = cache(partial(convert_layers, load_layers))
        for coupling_label, coupling in COUPLINGS.items():
            run_peer = partial(run_leidenalg, load_igraph_layers, coupling)
            yield Case(
                f"{label}, {coupling_label}",
                partial(run_fiedler, load_layers, coupling),
                {"leidenalg": Peer(run_peer, 20, partial(compute_modularity, load_layers, coupling))},
                _get_modularity,
                budget_seconds=1,
                prepare=load_igraph_layers,
            )


@register_benchmark("layers.signs")
def benchmark_signed_graph():
    """Time detection on Bitcoin OTC as an undirected graph. Quality is the signed modularity."""
    import leidenalg as la

    graph = read_real_graph("soc-sign-bitcoinotc.csv.gz").undirected().anonymous()
    sign_layers = [_to_weighted_igraph(layer) for _, layer in split_edges_by_sign(graph)]

    def run_leidenalg():
        partitions = [la.RBConfigurationVertexPartition(layer, weights="weight") for layer in sign_layers]
        optimiser = la.Optimiser()
        optimiser.set_rng_seed(0)
        optimiser.optimise_partition_multiplex(partitions, layer_weights=[1, -1])
        return np.array(partitions[0].membership)

    def run_fiedler(**params):
        return fd.detect(copy_without_cache(graph), **params)

    def compute_connected_modularity(labels):
        """Return the modularity after splitting each community into its components under the positive edges."""
        return fd.modularity(graph, connected_pieces(graph.positive().csr, labels))

    peers = {"leidenalg, made connected": Peer(run_leidenalg, 10, compute_connected_modularity)}
    yield Case("connected", run_fiedler, peers, _get_modularity)
    peers = {"leidenalg": Peer(run_leidenalg, 10, partial(fd.modularity, graph))}
    yield Case("connected=False", partial(run_fiedler, connected=False), peers, _get_modularity, "0.433")


@cache
def _generate_dated_edge_table(n_rows):
    """Generate about ``n_rows`` edges, ten per node, in planted groups and on random days of one year."""
    sources, targets, _ = make_planted_partition(n_rows // 1000, 100, internal_degree=16, noise_degree=4)[0].edges()
    rng = np.random.default_rng(0)
    dates = np.datetime64("2026-01-01") + rng.integers(365, size=len(sources))
    amounts = rng.integers(1, 10**6, len(dates)) / 100
    return pd.DataFrame({"source": sources, "target": targets, "date": dates, "amount": amounts})


@register_benchmark("layers.daily")
def benchmark_daily_layers():
    """Time detection on 365 layers, from an edge table with a date column."""

    def run_fiedler(n_rows, coupling):
        return fd.detect(fd.as_graph(_generate_dated_edge_table(n_rows)).layers("date"), coupling=coupling)

    for coupling_label, coupling in COUPLINGS.items():
        yield Case(
            f"{coupling_label}, a million rows",
            partial(run_fiedler, 1_000_000, coupling),
            compute_quality=_get_modularity,
            single_run=True,
            budget_seconds=1,
            run_on_tenth=partial(run_fiedler, 100_000, coupling),
        )


@register_benchmark("layers.rows")
def benchmark_edge_table():
    """Time reading a CSV file of a million rows into a graph."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "rows.csv"

        @cache
        def write_csv():
            _generate_dated_edge_table(1_000_000).to_csv(path, index=False)

        def filter_with_fiedler():
            return fd.read(path).filter_edges("date>=2026-07-01").weighted_by("amount")

        def filter_with_pandas():
            frame = pd.read_csv(path, parse_dates=["date"], engine="pyarrow")
            return fd.as_graph(frame[frame.date >= "2026-07-01"], weight="amount", edge_data=False)

        peers = {"keeping no rows": Peer(partial(fd.read, path, edge_data=False))}
        yield Case("as it is", partial(fd.read, path), peers, prepare=write_csv)
        peers = {"pandas first": Peer(filter_with_pandas)}
        yield Case("half a year, by amount", filter_with_fiedler, peers, prepare=write_csv)
