"""Process startup time, and fiedler as a networkx backend."""

import compileall
import os
import tempfile
from functools import partial
from pathlib import Path

import networkx as nx

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, make_python_runner, register_benchmark
from tests.benchmarks.inputs import load_simple_graph
from tests.support import ROOT, make_planted_partition

_IGRAPH_SCRIPT = """
import sys, igraph, pandas
graph = igraph.Graph.DataFrame(pandas.read_csv(sys.argv[1]), directed=False, use_vids=False)
labels = graph.community_leiden("modularity").membership
pandas.DataFrame({"node": graph.vs["name"], "community": labels}).to_csv(sys.argv[2], index=False)
"""


def _parse_import_milliseconds(process_result):
    """Return the cumulative time in the last line that ``-X importtime`` printed."""
    microseconds = int(process_result.stderr.split(b"|")[-2])
    return microseconds / 1000


@register_benchmark("hosting.start_up")
def benchmark_startup():
    """Time complete processes, except in the case of warm detections."""
    for source_directory in ("core", "plugins"):  # Compile to bytecode, as an installer does.
        compileall.compile_dir(ROOT / source_directory, quiet=1)
    import_dependencies = make_python_runner("-c", "import numpy, scipy.sparse, numba")
    yield Case(
        "import and list plugins",
        make_python_runner("-c", "import fiedler; fiedler.Registry().plugins()"),
        {"reference import": Peer(import_dependencies, 1)},
    )
    yield Case(
        "fiedler detect karate",
        make_python_runner("-m", "fiedler", "detect", "karate"),
        {"reference import": Peer(import_dependencies, 1 / 3)},
    )
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": directory}
        run_cold = make_python_runner("-m", "fiedler", "detect", "karate", env=environment)
        yield Case("the same, with an empty compile cache", run_cold, goal="10 s", single_run=True)

        input_path = Path(directory) / "edges.csv"
        output_path = Path(directory) / "out.csv"
        sources, targets, _ = make_planted_partition(140, 1000, internal_degree=12, noise_degree=2)[0].edges()
        input_path.write_text("source,target\n" + "".join(map("u{},u{}\n".format, sources.tolist(), targets.tolist())))
        yield Case(
            "a million-edge CSV",
            make_python_runner("-m", "fiedler", "detect", input_path, "-o", output_path),
            {"pandas and igraph": Peer(make_python_runner("-c", _IGRAPH_SCRIPT, input_path, output_path), 3)},
        )
    karate = fd.sample("karate")
    yield Case("1,000 warm detections on karate", lambda: [fd.detect(karate) for _ in range(1000)], goal="under 1 s")
    yield Case(
        "what import networkx loads of ours",
        make_python_runner("-X", "importtime", "-c", "import fiedler_plugins.networkx_backend"),
        compute_quality=_parse_import_milliseconds,
        goal="quality is ms; under 5",
    )


def _call_networkx(function, graph, **options):
    """Call ``function`` on ``graph``, and exhaust the iterator that `girvan_newman` returns."""
    result = function(graph, **options)
    return list(result) if function is nx.community.girvan_newman else result


@register_benchmark("hosting.networkx_backend")
def benchmark_networkx_backend():
    """Time networkx functions with backend="fiedler", including the conversion of the graph."""
    nx.config.cache_converted_graphs = False
    lastfm = load_simple_graph("lastfm_asia_edges.csv").to("networkx")
    jazz = load_simple_graph("jazz.net").to("networkx")
    for function, peer_function, graph in (
        (nx.community.louvain_communities, nx.community.louvain_communities, lastfm),
        (nx.community.leiden_communities, nx.community.louvain_communities, lastfm),
        (nx.community.girvan_newman, nx.community.girvan_newman, jazz),
        (nx.edge_betweenness_centrality, nx.edge_betweenness_centrality, lastfm),
        (nx.average_shortest_path_length, nx.average_shortest_path_length, lastfm),
    ):
        peer = Peer(partial(_call_networkx, peer_function, graph), 10, timeout_factor=1.5)
        yield Case(function.__name__, partial(_call_networkx, function, graph, backend="fiedler"), {"networkx": peer})
