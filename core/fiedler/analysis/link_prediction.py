"""Evaluate an embedder by link prediction: its vectors should rank held-out edges above unlinked pairs."""

import math
from typing import Any

import numpy as np

from fiedler.graph.bipartite_detection import two_sides
from fiedler.graph.csr import Edges
from fiedler.graph.csr_ops import has_entries
from fiedler.graph.graph import Graph, replace_edges
from fiedler.graph.result import Result
from fiedler.measures.neighbors.similar import compute_cosine_similarities
from fiedler.results.embedding import Embedding
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, UnsupportedError, format_count
from fiedler.runtime.notes import make_count_notes
from fiedler.runtime.seeds import block_rng
from fiedler.runtime.tabular import Tabular
from fiedler.runtime.threads import parallel_map, spans
from fiedler.session import Registry

_PAIRS_PER_TASK = 2048
_MAX_PAIRS_PER_DRAW = 1 << 22


class LinkPrediction(Tabular):
    """A row for each pair that was tested: the held-out edges, and as many pairs without an edge.

    Attributes
    ----------
    auc, average_precision : float
        Of the cosine similarity of the pairs' vectors. Both are 0.5 by chance, and 1 at best.
    baseline_auc : float
        Of the Adamic-Adar index, which counts the neighbours that a pair shares, on the same pairs and edges. NaN
        for a bipartite graph, whose two sides share none.
    n_held_out : int
        How many linked pairs were hidden.
    embedding : Embedding
        The vectors that were tested. Its ``graph`` lacks the held-out edges.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.link_prediction(fd.sample("karate")).to_frame().columns
    ['source', 'target', 'linked', 'similarity', 'baseline']
    """

    def __init__(self, embedding: Embedding, pairs: Edges, n_held_out: int, *, is_bipartite: bool) -> None:
        from sklearn.metrics import average_precision_score, roc_auc_score

        self.embedding = embedding
        self.n_held_out = n_held_out
        self._pairs = pairs
        self._is_linked = np.arange(len(pairs.sources)) < n_held_out
        self._similarities = compute_cosine_similarities(embedding.vectors, pairs.sources, pairs.targets)
        self._baseline_scores = _compute_adamic_adar(embedding.graph.simple(), pairs)
        self.auc = float(roc_auc_score(self._is_linked, self._similarities))
        self.average_precision = float(average_precision_score(self._is_linked, self._similarities))
        self.baseline_auc = math.nan
        if not is_bipartite:
            self.baseline_auc = float(roc_auc_score(self._is_linked, self._baseline_scores))

    @property
    def verdict(self) -> str:
        """The conclusion, as a sentence."""
        scores = f"AUC {self.auc:.3f} and average precision {self.average_precision:.3f}"
        sample = format_count(self.n_held_out, "held-out edge")
        baseline = "" if math.isnan(self.baseline_auc) else f"Adamic-Adar has AUC {self.baseline_auc:.3f}, and "
        return f"{scores} on {sample}; {baseline}chance has 0.5"

    def to_dict(self) -> dict[str, Any]:
        """Return the metrics by name."""
        return {name: getattr(self, name) for name in ("auc", "average_precision", "baseline_auc", "n_held_out")}

    def columns(self) -> dict[str, Array]:
        node_ids = self.embedding.nodes.array
        return {
            "source": node_ids[self._pairs.sources],
            "target": node_ids[self._pairs.targets],
            "linked": self._is_linked,
            "similarity": self._similarities,
            "baseline": self._baseline_scores,
        }

    def __repr__(self) -> str:
        return f"<LinkPrediction: {self.verdict}>"


def evaluate_link_prediction(
    graph: Graph, holdout: float, embed_arguments: dict[str, Any], seed: int, registry: Registry
) -> LinkPrediction:
    """Hold out the fraction ``holdout`` of the linked pairs, embed the remaining graph, and score the held-out pairs.

    Pairs are held out uniformly. Sparing those that keep the graph connected would reveal which ones were held out.
    """
    _reject_leaking_inputs(graph, embed_arguments)
    simple_graph = graph.simple()
    if simple_graph.n_edges < 2:
        raise UnsupportedError("link prediction needs two edges or more: one to learn from, and one to hold out")

    rng = block_rng(seed, 0, 1)
    held_out_count = max(round(holdout * simple_graph.n_edges), 1)
    held_out_count = min(held_out_count, simple_graph.n_edges - 1)
    held_out_indices = np.sort(rng.choice(simple_graph.n_edges, held_out_count, replace=False))
    positive_pairs = simple_graph.edges().where(held_out_indices)
    sides = two_sides(simple_graph)
    negative_keys = _sample_unlinked_pairs(simple_graph, sides, held_out_count, rng)

    # Both directions of a pair are removed, because the reverse arc would reveal it.
    edges = graph.edges()
    is_held_out = np.isin(edges.pair_keys(directed=False), positive_pairs.pair_keys(directed=False))
    training_edges = edges.where(~is_held_out)
    notes = make_count_notes("dropped", graph.n_edges - len(training_edges.sources), "edge", "held out")
    training_graph = replace_edges(graph, training_edges).with_notes(notes)
    embedding = registry.embed(training_graph, seed=seed, **embed_arguments)

    sources = np.append(positive_pairs.sources, negative_keys >> 32)
    targets = np.append(positive_pairs.targets, negative_keys & 0xFFFFFFFF)
    return LinkPrediction(embedding, Edges(sources, targets), held_out_count, is_bipartite=sides is not None)


def _reject_leaking_inputs(graph: Graph, embed_arguments: dict[str, Any]) -> None:
    """Raise if one of ``embed_arguments`` is ``graph``, or a result that was computed from all of its edges."""
    for name, argument in embed_arguments.items():
        source_graph = argument.graph if isinstance(argument, Result) else argument
        if not isinstance(source_graph, Graph):
            continue
        if source_graph.nodes == graph.nodes and np.array_equal(source_graph.csr.indices, graph.csr.indices):
            raise InputError(f"{name}= was computed from the full graph, so it would leak the held-out edges")


def _sample_unlinked_pairs(graph: Graph, sides: Array | None, count: int, rng: "np.random.Generator") -> Array:
    """Return the sorted keys of ``count`` distinct unlinked pairs, sampled uniformly. Raise if there are too few.

    A key packs two node indices into 32 bits each. With the bipartite mask ``sides``, a pair has one node on each side.
    """
    source_nodes = np.arange(graph.n_nodes)
    target_nodes = source_nodes
    pair_count = graph.n_nodes * (graph.n_nodes - 1) // 2
    if sides is not None:
        source_nodes = source_nodes[~sides]
        target_nodes = target_nodes[sides]
        pair_count = len(source_nodes) * len(target_nodes)
    unlinked_count = pair_count - graph.n_edges
    if unlinked_count < count:
        raise UnsupportedError(
            f"{count:,} held-out edges need as many unlinked pairs, and there are only {unlinked_count:,}"
        )

    linked_keys = graph.edges().pair_keys(directed=False)
    unlinked_keys = np.zeros(0, np.int64)
    draw_size = min(2 * count * pair_count // unlinked_count, _MAX_PAIRS_PER_DRAW)
    while len(unlinked_keys) < count:
        pairs = Edges(rng.choice(source_nodes, draw_size), rng.choice(target_nodes, draw_size))
        keys = pairs.pair_keys(directed=False)[pairs.sources != pairs.targets]
        unlinked_keys = np.union1d(unlinked_keys, np.setdiff1d(keys, linked_keys))
    return np.sort(rng.choice(unlinked_keys, count, replace=False))


def _compute_adamic_adar(graph: Graph, pairs: Edges) -> Array:
    """Return the Adamic-Adar index of ``pairs`` in the simple ``graph``.

    The neighbours of the endpoint with the lower degree are looked up in the other's row, since that may be a hub.
    """
    adjacency = graph.adjacency
    degrees, _ = graph.strengths
    inverse_log_degrees = 1 / np.log(np.maximum(degrees, 2))
    is_source_smaller = degrees[pairs.sources] <= degrees[pairs.targets]
    low_degree_nodes = np.where(is_source_smaller, pairs.sources, pairs.targets)
    high_degree_nodes = np.where(is_source_smaller, pairs.targets, pairs.sources)

    def score_chunk(chunk: slice) -> Array:
        neighbors = adjacency[low_degree_nodes[chunk]].tocoo()
        is_shared = has_entries(graph.csr, high_degree_nodes[chunk][neighbors.row], neighbors.col)
        contributions = np.where(is_shared, inverse_log_degrees[neighbors.col], 0.0)
        return np.bincount(neighbors.row, contributions, neighbors.shape[0])

    chunks = [slice(*span) for span in spans(len(low_degree_nodes), _PAIRS_PER_TASK)]
    return np.concatenate(parallel_map(score_chunk, chunks))
