"""The default set of benchmarks, and the tables of docs/benchmarks.md that show their results."""

import re
from typing import NamedTuple

from tests.support import ROOT

PAGE_PATH = ROOT / "docs" / "benchmarks.md"


class Row(NamedTuple):
    job_label: str
    input_label: str
    benchmark_name: str
    case_name: str
    quality_format: str = ""
    """A format string for each quality value, a space, and the metric's name. Empty if both results are exact."""


# Case names.
MILLION_EDGE_LFR = "LFR, 1,000,000 edges"
ENRON = "email-Enron.txt.gz"
CAIDA = "tech-RL-caida.edges.gz"

# Quality formats.
MODULARITY = "{:.3f} Q"
CODELENGTH = "{:.3f} bits"
DESCRIPTION_LENGTH = "{:,.0f} nats"

TABLES = {
    "Communities": [
        Row("Leiden", "Enron", "detection.leiden", ENRON, MODULARITY),
        Row("", "CAIDA", "detection.leiden", CAIDA, MODULARITY),
        Row("", "1M edges", "detection.leiden", MILLION_EDGE_LFR, MODULARITY),
        Row("", "10M edges", "detection.leiden", "LFR, 10,000,000 edges", MODULARITY),
        Row("Louvain", "Enron", "detection.louvain", ENRON, MODULARITY),
        Row("", "1M edges", "detection.louvain", MILLION_EDGE_LFR, MODULARITY),
        Row("Label propagation", "1M edges", "survey.large", "detect, label_propagation, 1,000,000 edges", MODULARITY),
        Row("Infomap", "Enron", "detection.infomap", ENRON, CODELENGTH),
        Row("", "1M edges", "detection.infomap", MILLION_EDGE_LFR, CODELENGTH),
        Row("Block model", "LastFM", "inference.normal", "general, lastfm_asia_edges.csv", DESCRIPTION_LENGTH),
        Row(
            "Block model, assortative",
            "LastFM",
            "inference.normal",
            "assortative, lastfm_asia_edges.csv",
            DESCRIPTION_LENGTH,
        ),
        Row("Spectral, k = 16", "CAIDA", "spectral.k_given", "tech-RL-caida, k = 16", MODULARITY),
        Row("Spectral, ten seeds", "Cora", "labelled.spectral", "cora", "{:.3f} NMI"),
        Row("Girvan-Newman", "Jazz", "detection.girvan_newman", "jazz.net", MODULARITY),
        Row("Coupled layers", "4 of 40k edges", "layers.beside_leidenalg", "4 planted layers, coupled", MODULARITY),
        Row("Signed edges", "Bitcoin OTC", "layers.signs", "connected", MODULARITY),
        Row("Leaves of 10 or fewer", "Enron", "changing.subdividing", ENRON, "{:.0f} too large"),
        Row("Round 300 nodes", "200k edges", "local.beside_networkit", "LFR, mixing 0.5", "{:.3f} F1"),
        Row("`update`, 0.1% new", "10M edges", "changing.few_among_many", "LFR, 10,000,000 edges: score", MODULARITY),
    ],
    "Embeddings and measures": [
        Row("node2vec", "LastFM", "labelled.node2vec_once", "lastfm_asia", "{:.1%} right"),
        Row("Spectral embedding", "100k edges", "survey.middling", "embed, spectral, 100,000 edges"),
        Row("Training a GNN", "Cora", "embedding.speed", "cora, 50 epochs"),
        Row("", "500k edges", "embedding.speed", "50,000 nodes, 50 epochs"),
        Row("PageRank", "3M edges", "centralities.pagerank", "3,000,000 edges"),
        Row("", "3M arcs", "centralities.pagerank", "3,000,000 weighted arcs"),
        Row("Core numbers", "3M edges", "centralities.core", "3,000,000 edges"),
        Row("Betweenness", "50k edges", "centralities.betweenness", "50,000 edges"),
        Row("Clustering", "CAIDA", "statistics_and_fits.clustering", CAIDA),
        Row("Exact path lengths", "Power grid", "statistics_and_fits.path_lengths", "power.gml"),
    ],
    "Generating": [
        Row("G(n, p)", "10M edges", "generation.erdos_renyi", "G(n, p), 10 million edges"),
        Row("Small world", "10M edges", "generation.small_world", "10 million edges"),
        Row("Kronecker", "10M edges", "generation.kronecker", "exact, 10 million edges"),
        Row("LFR", "1M edges", "generation.other_models", "lfr, 1,000,000 edges"),
        Row("Block model", "1M edges", "generation.other_models", "block_model, 1,000,000 edges"),
    ],
    "From your data": [
        Row("Reading text", "3M edges", "reading.text", "3 million edges"),
        Row("", "The same, string ids", "reading.text", "3 million edges, string ids"),
        Row("Leiden from pandas", "300k arcs", "ways.ways_in", "pandas, 300,000 weighted arcs"),
        Row("Leiden from networkx", "300k arcs", "ways.ways_in", "networkx, 300,000 weighted arcs"),
        Row("As networkx's backend", "LastFM", "hosting.networkx_backend", "louvain_communities"),
        Row("`fiedler detect`", "A CSV of 1M edges", "hosting.start_up", "a million-edge CSV"),
        Row("`fiedler detect --knn`", "150k rows of 40", "segments.whole_process", "warm", "{:.3f} AMI"),
    ],
    "Where fiedler is slower": [
        Row("Leiden on a tiny graph", "Karate", "survey.tiny", "detect, leiden, karate", MODULARITY),
        Row("Nearest neighbours", "2,000 rows", "segments.neighbors", "2,000 rows"),
        Row("Reading GraphML", "300k edges", "formats.read", "graphml, 300,000 edges"),
        Row("Writing Parquet", "300k edges", "formats.write", "parquet, 300,000 edges"),
    ],
}
_TABLE_HEADER = "| Job | Input | Time | Fastest peer | Ratio | Quality | MB |\n|---|---|--:|---|--:|---|--:|\n"


def get_case_names(benchmark_name):
    """Return the names of the cases of ``benchmark_name`` that the tables show."""
    return {row.case_name for rows in TABLES.values() for row in rows if row.benchmark_name == benchmark_name}


def write_page(results):
    text = PAGE_PATH.read_text(encoding="utf-8")
    PAGE_PATH.write_text(replace_tables(text, results), encoding="utf-8")


def replace_tables(text, results):
    """Return ``text`` with the first table under each heading of `TABLES` regenerated from ``results``."""
    for heading, rows in TABLES.items():
        lines = [_format_row(row, results.get((row.benchmark_name, row.case_name))) for row in rows]
        text = replace_table(text, heading, _TABLE_HEADER + "".join(lines))
    return text


def replace_table(text, heading, table):
    """Return ``text`` with ``table`` in place of the first table under ``heading``."""
    match = re.search(rf"^## {heading}\n(?:[^|\n].*\n|\n)*((?:\|.*\n)+)", text, re.M)
    return text[: match.start(1)] + table + text[match.end(1) :]


def _format_row(row, measurement):
    """Return the Markdown line for ``row``, which compares fiedler with the fastest peer in ``measurement``."""
    if measurement is None:
        return f"| {row.job_label} | {row.input_label} | | Not run | | | |\n"
    timing = measurement.fiedler_timing
    peer_name, peer_timing = min(measurement.peer_timings.items(), key=lambda item: item[1].seconds)
    speedup = f"{_format_two_digits(peer_timing.seconds / timing.seconds)}x"
    if peer_timing.timed_out:
        speedup = f"Over {speedup}"
    value_format, _, metric_name = row.quality_format.partition(" ")
    quality = ""
    if value_format:
        quality = f"{_format_values(value_format, timing.quality, peer_timing.quality)} {metric_name}"
    memory = _format_values("{:,.0f}", timing.megabytes, peer_timing.megabytes)
    cells = [row.job_label, row.input_label, format_duration(timing.seconds), peer_name, speedup, quality, memory]
    return f"| {' | '.join(cells)} |\n"


def format_duration(seconds):
    if seconds >= 0.1:
        return f"{_format_two_digits(seconds)} s"
    return f"{_format_two_digits(1000 * seconds)} ms"


def _format_two_digits(number):
    """Format ``number`` rounded to two significant digits, as 120 and not 1.2e+02."""
    rounded = float(f"{number:.2g}")
    return f"{rounded:g}"


def _format_values(value_format, *values):
    return " / ".join("?" if value is None else value_format.format(value) for value in values)
