"""Every CLI command, timed as a complete process."""

import shutil
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, make_python_runner, register_benchmark
from tests.benchmarks.inputs import JobInputs, generate_lfr_variants, generate_topologies

_READ_GRAPH_SCRIPT = """
import igraph, numpy, pandas
edges = pandas.read_csv("edges.csv")
has_integer_ids = edges.source.dtype == int
weight = "weight" if "weight" in edges else None
graph = igraph.Graph.DataFrame(edges, directed={directed}, use_vids=has_integer_ids)
ids = range(graph.vcount()) if has_integer_ids else graph.vs["name"]
def write_columns(**columns):
    pandas.DataFrame(dict(node=ids, **columns)).to_csv("out.csv", index=False)
"""
_JOIN_PARTITIONS_SCRIPT = """
import igraph, pandas
joined = pandas.read_csv("0.csv").merge(pandas.read_csv("1.csv"), on="node")
"""
_LAPLACIAN_SCRIPT = """
from scipy.sparse import csgraph
signal = pandas.read_csv("signal.csv", index_col=0).x.reindex(ids)
write_columns(score=csgraph.laplacian(graph.get_adjacency_sparse(weight), symmetrized={directed}) @ signal.to_numpy())
"""
# The arguments of each command, and a typical script for the same job, if there is one.
COMMANDS = {
    "detect": (
        "edges.csv -o out.csv",
        _READ_GRAPH_SCRIPT + "write_columns(community=graph.community_leiden('modularity', weight).membership)",
    ),
    "sweep": (
        "edges.csv --grid resolution=1,2,3,4",
        _READ_GRAPH_SCRIPT
        + "print([graph.community_leiden('modularity', weight, r).modularity for r in (1, 2, 3, 4)])",
    ),
    "benchmark": ("-m leiden,infomap --graph edges.csv 0.csv", None),
    "describe": (
        "edges.csv",
        _READ_GRAPH_SCRIPT + "paths = [numpy.mean(graph.distances(v)) for v in range(min(len(ids), 256))]\n"
        "print(graph.transitivity_undirected(), numpy.mean(paths))",
    ),
    "embed": (
        "edges.csv -o out.csv",
        _READ_GRAPH_SCRIPT + "from sknetwork.embedding import Spectral\n"
        "vectors = Spectral(16).fit_transform(graph.get_adjacency_sparse(weight))\n"
        "write_columns(**dict(zip('abcdefghijklmnop', vectors.T)))",
    ),
    "anomalies": ("edges.csv --nodes signal.csv --signal x -o out.csv", _READ_GRAPH_SCRIPT + _LAPLACIAN_SCRIPT),
    "centrality": (
        "edges.csv -o out.csv",
        _READ_GRAPH_SCRIPT + "write_columns(pagerank=graph.pagerank(weights=weight))",
    ),
    "score": (
        "edges.csv 0.csv",
        _READ_GRAPH_SCRIPT
        + "print(graph.modularity(pandas.read_csv('0.csv', index_col=0).community[ids].tolist(), weight))",
    ),
    "flows": (
        "edges.csv 0.csv -o out.csv",
        "import pandas\n"
        "edges = pandas.read_csv('edges.csv')\n"
        "labels = pandas.read_csv('0.csv', index_col=0).community\n"
        "weights = edges.get('weight', pandas.Series(1, edges.index))\n"
        "weights.groupby([edges.source.map(labels), edges.target.map(labels)]).sum().to_csv('out.csv')",
    ),
    "nearest": ("edges.csv --unlinked -o out.csv", None),
    "link-prediction": ("edges.csv", None),
    "roles": ("edges.csv 0.csv -o out.csv", None),
    "profile": ("edges.csv 0.csv --nodes signal.csv -o out.csv", None),
    "convert": ("edges.csv out.graphml", _READ_GRAPH_SCRIPT + "graph.write_graphml('out.graphml')"),
    "compare": (
        "0.csv 1.csv",
        _JOIN_PARTITIONS_SCRIPT + "from sklearn import metrics\n"
        "for name in 'normalized_mutual_info', 'adjusted_mutual_info', 'adjusted_rand':\n"
        "    print(getattr(metrics, name + '_score')(joined.community_x, joined.community_y))",
    ),
    "track": (
        "0.csv 1.csv -o out.csv",
        _JOIN_PARTITIONS_SCRIPT + "match = joined.groupby('community_y').community_x.agg(lambda old: old.mode()[0])\n"
        "joined.assign(community=joined.community_y.map(match))[['node', 'community']].to_csv('out.csv', index=False)",
    ),
    "update": (
        "earlier.parquet edges.csv -o out.csv",
        _READ_GRAPH_SCRIPT + "write_columns(community=graph.community_leiden('modularity', weight).membership)",
    ),
    "generate": (
        "erdos_renyi --n {n} --m {m} -o out.csv",
        "import igraph; igraph.Graph.Erdos_Renyi({n}, m={m}).write_edgelist('out.csv')",
    ),
    "fit": ("edges.csv block_model", None),
    "report": ("edges.csv", None),
}
_PLUGIN_NAME = "made_up"
COMMANDS_WITHOUT_INPUT = {"plugins": [], "config": [], "new-plugin": [_PLUGIN_NAME]}


def _write_input_files(directory, graph):
    """Write the files that `COMMANDS` read to ``directory``, for ``graph`` without its isolated nodes."""
    inputs = JobInputs(graph.subgraph(graph.nodes[np.unique(graph.edges()[:2])]))
    inputs.pandas.to_csv(directory / "edges.csv", index=False)
    pd.Series(inputs.signal, name="x").rename_axis("id").to_csv(directory / "signal.csv")
    fd.write(inputs.previous_partition, directory / "earlier.parquet")
    for index, partition in enumerate(inputs.partitions):
        fd.write(partition, directory / f"{index}.csv")


def _run_cli(directory, *arguments):
    shutil.rmtree(directory / _PLUGIN_NAME, ignore_errors=True)
    return make_python_runner("-m", "fiedler", *arguments, cwd=directory)()


def _generate_cases(label, graph, single_run=False):
    template_values = {"directed": graph.directed, "n": graph.n_nodes, "m": graph.n_edges}
    timeout_factor = 4 if single_run else None
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        prepare = cache(partial(_write_input_files, directory, graph))
        for command, (argument_template, script) in COMMANDS.items():
            arguments = argument_template.format(**template_values).split()
            if graph.directed and "edges.csv" in argument_template:
                arguments.append("--directed")
            peers = {}
            if script:
                run_script = make_python_runner("-c", script.format(**template_values), cwd=directory)
                peers["the usual script"] = Peer(run_script, 1, timeout_factor=timeout_factor)
            run = partial(_run_cli, directory, command, *arguments)
            yield Case(f"{command}, {label}", run, peers, single_run=single_run, budget_seconds=0.5, prepare=prepare)


@register_benchmark("commands.small")
def benchmark_small_files():
    """Time each command as a complete process, on small CSV files."""
    with tempfile.TemporaryDirectory() as directory:
        for command, arguments in COMMANDS_WITHOUT_INPUT.items():
            yield Case(command, partial(_run_cli, Path(directory), command, *arguments), budget_seconds=0.5)
    for label, graph in [("karate", fd.sample("karate")), *generate_lfr_variants(1000)]:
        yield from _generate_cases(label, graph)


@register_benchmark("commands.large")
def benchmark_large_files():
    """Time each command once as a complete process, on large CSV files."""
    for label, graph in [*generate_lfr_variants(100_000), *generate_topologies(100_000)]:
        yield from _generate_cases(label, graph, single_run=True)
