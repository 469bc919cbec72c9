"""The functions that take no graph: they load stored data, or generate a graph directly to disk."""

import shutil
from functools import partial

import igraph
import networkx as nx
import pandas as pd

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import JobInputs


def _generate_with_fiedler(directory, n_nodes):
    shutil.rmtree(directory / "shards", ignore_errors=True)
    fd.generate_to(directory / "shards", "erdos_renyi", n=n_nodes, p=20 / n_nodes)


def _generate_with_igraph(directory, n_nodes):
    edges = igraph.Graph.Erdos_Renyi(n_nodes, 20 / n_nodes).get_edgelist()
    pd.DataFrame(edges, columns=["source", "target"]).to_parquet(directory / "edges.parquet")


@register_benchmark("storage.without_a_graph")
def benchmark_storage():
    inputs = JobInputs(fd.sample("karate"))
    peers = {"networkx": Peer(nx.karate_club_graph, 1)}
    yield Case("sample", partial(fd.sample, "karate"), peers, budget_seconds=0.3)

    model_path = inputs.directory / "model"
    inputs.embedding.model.save(model_path)
    yield Case("load_model", partial(fd.load_model, model_path), budget_seconds=0.3)

    generate_shards = partial(_generate_with_fiedler, inputs.directory)
    for n_nodes in (30, 1000, 100_000, 1_000_000):
        yield Case(
            f"generate_to, {10 * n_nodes:,} edges",
            partial(generate_shards, n_nodes),
            {"igraph": Peer(partial(_generate_with_igraph, inputs.directory, n_nodes), 1, timeout_factor=3)},
            budget_seconds=0.3,
            run_on_tenth=partial(generate_shards, n_nodes // 10) if n_nodes > 1000 else None,
        )
