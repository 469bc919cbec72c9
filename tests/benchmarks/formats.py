"""Reading and writing each file format, compared with the libraries that support it."""

import json
from functools import partial
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
from networkit import graphio
from scipy import io, sparse

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import JobInputs, generate_large_graphs, generate_small_graphs

_MAX_DENSE_MATRIX_NODES = 3000


def _make_pandas_peer(read_frame):
    def read_graph(inputs, path):
        return igraph.Graph.DataFrame(read_frame(path), inputs.graph.directed, use_vids=not inputs.weight_attribute)

    return {"pandas, igraph": read_graph}


def _make_networkx_peer(read_graph):
    return {"networkx": lambda _, path: read_graph(path)}


def _write_ncol(inputs, path):
    name_attribute = "name" if inputs.weight_attribute else None
    inputs.igraph.write_ncol(path, name_attribute, inputs.weight_attribute)


def _write_dl(inputs, path):
    sources, targets, _ = inputs.graph.edges()
    header = f"DL n={inputs.graph.n_nodes}\nformat = edgelist1\ndata:\n"
    lines = (f"{source + 1} {target + 1}\n" for source, target in zip(sources, targets, strict=True))
    Path(path).write_text(header + "".join(lines))


def _write_sif(inputs, path):
    frame = inputs.pandas.assign(kind="pp")[["source", "kind", "target"]]
    frame.to_csv(path, sep="\t", header=False, index=False)


def _write_with_fiedler(inputs, path):
    fd.Registry().save(inputs.graph, path)


# The next three tables map each format to its peers, which take a JobInputs and a path.
READERS = {
    "csv": _make_pandas_peer(pd.read_csv),
    "tsv": _make_pandas_peer(pd.read_table),
    "parquet": _make_pandas_peer(pd.read_parquet),
    "excel": _make_pandas_peer(partial(pd.read_excel, engine="calamine")),
    "edgelist": {"igraph": lambda inputs, path: igraph.Graph.Read_Ncol(path, directed=inputs.graph.directed)},
    "adjlist": _make_networkx_peer(nx.read_adjlist),
    "sif": {},
    "matrix": {"numpy": lambda _, path: sparse.csr_array(np.loadtxt(path))},
    "gml": {"igraph": lambda _, path: igraph.Graph.Read_GML(path)},
    "graphml": {"igraph": lambda _, path: igraph.Graph.Read_GraphML(path)},
    "gexf": _make_networkx_peer(nx.read_gexf),
    "json": _make_networkx_peer(lambda path: nx.node_link_graph(json.loads(Path(path).read_bytes()))),
    "pajek": {"igraph": lambda _, path: igraph.Graph.Read_Pajek(path)},
    "dl": {"igraph": lambda _, path: igraph.Graph.Read_DL(path)},
    "mtx": {"scipy": lambda _, path: io.mmread(path).tocsr()},
    "metis": {"NetworKit": lambda _, path: graphio.METISGraphReader().read(path)},
}
WRITERS = {
    "csv": {"pandas": lambda inputs, path: inputs.pandas.to_csv(path, index=False)},
    "tsv": {"pandas": lambda inputs, path: inputs.pandas.to_csv(path, index=False, sep="\t")},
    "parquet": {"pandas": lambda inputs, path: inputs.pandas.to_parquet(path)},
    "edgelist": {"igraph": _write_ncol},
    "gml": {"igraph": lambda inputs, path: inputs.igraph.write_gml(path)},
    "graphml": {"igraph": lambda inputs, path: inputs.igraph.write_graphml(path)},
    "gexf": {"networkx": lambda inputs, path: nx.write_gexf(inputs.networkx, path)},
    "json": {"networkx": lambda inputs, path: Path(path).write_text(json.dumps(nx.node_link_data(inputs.networkx)))},
    "pajek": {"igraph": lambda inputs, path: inputs.igraph.write_pajek(path)},
    "mtx": {
        "scipy": lambda inputs, path: io.mmwrite(
            path, inputs.scipy, symmetry="general" if inputs.weight_attribute else "symmetric"
        )
    },
    "metis": {"NetworKit": lambda inputs, path: graphio.METISGraphWriter().write(inputs.networkit, path)},
}
# The formats that can store a table but not a graph.
TABLE_WRITERS = {
    "npz": {"numpy": lambda inputs, path: np.savez(path, **inputs.partitions[0].columns())},
    "excel": {"pandas": lambda inputs, path: inputs.partitions[0].to_frame("pandas").to_excel(path, index=False)},
}
# Writers of the input files that fiedler cannot write, or that the peer cannot read as fiedler writes them.
INPUT_FILE_WRITERS = {
    "excel": lambda inputs, path: inputs.pandas.to_excel(path, index=False),
    "edgelist": _write_ncol,
    "dl": _write_dl,
    "matrix": lambda inputs, path: np.savetxt(path, inputs.scipy.toarray(), "%g"),
    "adjlist": lambda inputs, path: nx.write_adjlist(inputs.networkx, path),
    "sif": _write_sif,
}


def _can_store(format_name, graph):
    if format_name == "metis":
        return not graph.directed
    if format_name == "matrix":
        return graph.n_nodes <= _MAX_DENSE_MATRIX_NODES
    return True


def _iterate_format_inputs(runners_by_format):
    """Yield (format name, graph label, inputs, path, peer runners) for each graph and each format that can store it."""
    extensions = {row["name"]: [*row["extensions"], ".txt"][0] for row in fd.Registry().plugins()["formats"]}
    for label, graph in [*generate_small_graphs(), *generate_large_graphs()]:
        inputs = JobInputs(graph)
        for format_name, runners in runners_by_format.items():
            if _can_store(format_name, graph):
                path = str(inputs.directory / f"graph{extensions[format_name]}")
                yield format_name, label, inputs, path, runners


def _make_peers(runners, inputs, path):
    peers = {}
    for name, run in runners.items():
        timeout_factor = 3 if name == "networkx" else None
        peers[name] = Peer(partial(run, inputs, path), 1, timeout_factor=timeout_factor)
    return peers


@register_benchmark("formats.read")
def benchmark_read():
    """Time reading each format. Quality is the edge count."""
    for format_name, label, inputs, path, runners in _iterate_format_inputs(READERS):
        write_input_file = INPUT_FILE_WRITERS.get(format_name, _write_with_fiedler)
        options = {"header": False} if format_name == "edgelist" else {}
        yield Case(
            f"{format_name}, {label}",
            partial(fd.read, path, format=format_name, directed=inputs.graph.directed, **options),
            _make_peers(runners, inputs, path),
            lambda graph: graph.n_edges,
            budget_seconds=0.5,
            prepare=partial(write_input_file, inputs, path),
        )


@register_benchmark("formats.write")
def benchmark_write():
    """Time writing each format. Only fiedler also syncs the file to disk."""
    save = fd.Registry(fd.Config.load(search=False)).save
    for format_name, label, inputs, path, runners in _iterate_format_inputs(WRITERS | TABLE_WRITERS):
        if format_name in WRITERS:
            content = inputs.graph
            libraries = list(runners)
        else:
            content = inputs.partitions[0]
            libraries = []
        yield Case(
            f"{format_name}, {label}",
            partial(save, content, path),
            _make_peers(runners, inputs, path),
            budget_seconds=0.5,
            prepare=partial(inputs.build_attributes, libraries),
        )
