"""A plugin framework that detects communities, generates random graphs and embeds nodes."""

from importlib import import_module
from typing import TYPE_CHECKING

from fiedler.analysis.batch.benchmark import Benchmark
from fiedler.analysis.batch.consensus import Consensus
from fiedler.analysis.batch.shards import Shards
from fiedler.analysis.batch.sweep import Sweep
from fiedler.analysis.link_prediction import LinkPrediction
from fiedler.analysis.model_comparison import ModelComparison
from fiedler.analysis.runs import RunFailure
from fiedler.analysis.significance.monte_carlo import Significance
from fiedler.api.algorithms import centrality, detect, embed, generate, load_model, score
from fiedler.api.analyses import compare_models, consensus, fit, significance
from fiedler.api.batches import detect_many, generate_to, sweep
from fiedler.api.benchmarks import benchmark_detectors
from fiedler.api.dynamic import subdivide, track, update
from fiedler.api.graphs import as_graph, kronecker_product, read, write
from fiedler.api.measures import clustering, describe, edge_betweenness, modularity, path_lengths
from fiedler.api.neighbors import knn_graph, link_prediction
from fiedler.api.partitions import anomalies, compare, read_partition
from fiedler.api.samples import sample
from fiedler.api.spectra import fiedler_vector, laplacian, spectrum
from fiedler.contract.algorithms import Centrality, Detector, Embedder, Generator, Score
from fiedler.contract.backend import Backend
from fiedler.contract.context import Context
from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.contract.hooks import CONTRACT_VERSION, hookimpl
from fiedler.contract.implementation import Implementation
from fiedler.contract.records import Blocks, Detected, Embedded, Labels
from fiedler.distributed.graph import DistributedGraph
from fiedler.distributed.shards import Part
from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layering, Layers
from fiedler.graph.weights import AUTO
from fiedler.measures.agreement import Agreement
from fiedler.measures.anomalies import Anomalies
from fiedler.measures.betweenness import EdgeScores
from fiedler.measures.clustering import Clustering
from fiedler.measures.description import Description
from fiedler.measures.paths import PathLengths
from fiedler.measures.spectrum import Spectrum
from fiedler.registry.config import Config
from fiedler.reporting.report import report
from fiedler.results.cover import Cover
from fiedler.results.embedding import Embedding
from fiedler.results.hierarchy import Hierarchy
from fiedler.results.layered import LayeredPartition
from fiedler.results.model import Model
from fiedler.results.node_scores import NodeScores
from fiedler.results.partition import Partition
from fiedler.results.subdivision import Subdivision
from fiedler.results.tracking import Tracking
from fiedler.runtime.errors import (
    CancelledError,
    ConfigError,
    FiedlerError,
    FileError,
    InputError,
    LimitError,
    LossWarning,
    ParameterError,
    PluginError,
    UnsupportedError,
)
from fiedler.runtime.provenance import Provenance
from fiedler.runtime.settings import Limits, Progress, control
from fiedler.session import Registry

__version__ = "0.1.0"

__all__ = [
    "AUTO",
    "CONTRACT_VERSION",
    "Agreement",
    "Anomalies",
    "Backend",
    "Benchmark",
    "Blocks",
    "CancelledError",
    "Centrality",
    "Clustering",
    "Config",
    "ConfigError",
    "Consensus",
    "Context",
    "Cover",
    "Description",
    "Detected",
    "Detector",
    "DistributedGraph",
    "EdgeScores",
    "Embedded",
    "Embedder",
    "Embedding",
    "FiedlerError",
    "FileError",
    "Format",
    "Generator",
    "Graph",
    "Hierarchy",
    "Implementation",
    "InputError",
    "Labels",
    "LayeredPartition",
    "Layering",
    "Layers",
    "LimitError",
    "Limits",
    "LinkPrediction",
    "LossWarning",
    "Model",
    "ModelComparison",
    "NodeScores",
    "ParameterError",
    "Part",
    "Partition",
    "PathLengths",
    "PluginError",
    "Progress",
    "Provenance",
    "ReadOptions",
    "Registry",
    "RunFailure",
    "Score",
    "Shards",
    "Significance",
    "Source",
    "Spectrum",
    "Subdivision",
    "Sweep",
    "Tracking",
    "UnsupportedError",
    "anomalies",
    "as_graph",
    "benchmark_detectors",
    "centrality",
    "clustering",
    "compare",
    "compare_models",
    "consensus",
    "control",
    "describe",
    "detect",
    "detect_many",
    "edge_betweenness",
    "embed",
    "fiedler_vector",
    "fit",
    "generate",
    "generate_to",
    "hookimpl",
    "knn_graph",
    "kronecker_product",
    "laplacian",
    "link_prediction",
    "load_model",
    "modularity",
    "path_lengths",
    "read",
    "read_partition",
    "report",
    "sample",
    "score",
    "significance",
    "spectrum",
    "subdivide",
    "sweep",
    "track",
    "update",
    "write",
]


if TYPE_CHECKING:
    from fiedler import kit as kit
    from fiedler import plot as plot
    from fiedler import testing as testing
else:

    def __getattr__(name: str) -> object:
        """Import the slow-loading submodules on first access."""
        if name in ("kit", "plot", "testing"):
            return import_module(f"fiedler.{name}")
        raise AttributeError(f"module 'fiedler' has no attribute {name!r}")
