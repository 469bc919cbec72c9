"""Recursive subdivision: split each community that exceeds a size limit, level by level.

A level's oversized communities form one graph of disconnected blocks. The result's detector runs on it first. Blocks
that it leaves undivided go to fallback detectors, the last of which has a size bound, so that every block is split.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fiedler.analysis.dynamic.configured_detector import ConfiguredDetector
from fiedler.analysis.dynamic.warm_start import WarmStart, compute_changed_fractions
from fiedler.analysis.runs import MIN_PARALLEL_RUN_SECONDS
from fiedler.contract.algorithms import Detector
from fiedler.graph.components import renumber_by_size
from fiedler.graph.csr import make_read_only_csr
from fiedler.graph.csr_ops import build_induced_csr
from fiedler.graph.graph import Graph, make_unchecked_graph
from fiedler.graph.nodes import Nodes
from fiedler.registry.parameters import make_default_params
from fiedler.results.partition import Partition, encode_labels
from fiedler.results.tree import Tree
from fiedler.runtime.arrays import Array, compute_offsets
from fiedler.runtime.errors import ParameterError, UnsupportedError
from fiedler.runtime.provenance import AlignedInput
from fiedler.runtime.settings import control
from fiedler.runtime.threads import parallel_map

_NO_BOUNDS = dict.fromkeys(("n_communities", "min_size", "max_size"))


class _Blocks(NamedTuple):
    """The communities that are to be split."""

    nodes: Array
    """The members' indices in the full graph."""
    labels: Array
    """The block of each member."""
    graph: Graph
    """The edges inside the blocks."""
    initial_labels: Array | None = None
    """In an update, the previous split."""
    changed_weights: Array | None = None
    """In an update, the weight that changed at each member."""

    def select_nodes(self, indices: Array, labels: Array | None = None) -> "_Blocks":
        """Return the members at ``indices``, regrouped into the smaller blocks of ``labels`` if given."""
        has_all_nodes = len(indices) == len(self.nodes)
        if labels is None and has_all_nodes and (indices[1:] > indices[:-1]).all():
            return self
        csr = build_induced_csr(self.graph.csr, indices, labels)
        graph = make_unchecked_graph(csr, Nodes.range(len(indices)), self.graph.directed)
        if labels is None:
            labels = self.labels
        blocks = _Blocks(self.nodes[indices], labels[indices], graph)
        if self.initial_labels is None or self.changed_weights is None:
            return blocks
        return blocks.with_warm_start(self.initial_labels[indices], self.changed_weights[indices])

    def with_warm_start(self, initial_labels: Array | None, changed_weights: Array | None) -> "_Blocks":
        return self._replace(initial_labels=initial_labels, changed_weights=changed_weights)

    def find_undivided(self, child_labels: Array) -> Array:
        """Return, for each member, whether all of its block has the same entry in ``child_labels``."""
        any_child = np.empty(self.labels.max() + 1, child_labels.dtype)
        any_child[self.labels] = child_labels
        is_divided = np.zeros(len(any_child), bool)
        is_divided[self.labels[child_labels != any_child[self.labels]]] = True
        return ~is_divided[self.labels]


def build_subdivision_tree(
    top_level: Partition, max_size: int, detector: ConfiguredDetector, warm_start: WarmStart | None = None
) -> tuple[Tree, dict[str, int]]:
    """Return the tree under ``top_level``, and details with the number of communities that needed a fallback."""
    graph = top_level.graph
    paths = [top_level.codes]
    community_count = top_level.n_communities
    forced_count = 0
    blocks = _Blocks(np.arange(graph.n_nodes), top_level.codes, graph)
    labels = top_level.codes
    with control(progress=False):
        while True:
            oversized_members = np.flatnonzero(np.bincount(labels)[labels] > max_size)
            if not len(oversized_members):
                break
            blocks = blocks.select_nodes(oversized_members, labels)
            if warm_start:
                blocks = blocks.with_warm_start(*warm_start.compute_child_start(graph, paths[-1], blocks.nodes))
            labels, level_forced_count = _split_blocks(blocks, graph, detector, max_size)
            level = paths[-1].copy()
            level[blocks.nodes] = community_count + labels
            paths.append(level)
            community_count += int(labels.max()) + 1
            forced_count += level_forced_count
    return Tree(graph.nodes, np.stack(paths), np.arange(community_count)), {"forced": forced_count}


def _iter_attempts(
    detector: ConfiguredDetector, max_size: int, *, has_warm_start: bool
) -> Iterator[tuple[ConfiguredDetector, bool]]:
    """Yield the detectors to try in turn on undivided blocks, each with whether it uses the warm start.

    The order is ``detector`` without size bounds, a fallback detector, and that fallback with ``max_size``. Raise
    `UnsupportedError` on reaching the fallback if none is enabled.
    """
    warm_start_choices = (True, False) if has_warm_start else (False,)
    data = {name: value for name, value in detector.data.items() if name != "layers"}  # The layers' union is split.
    detector = replace(detector, data=data).with_params(per_component=True, **_NO_BOUNDS)
    for uses_warm_start in warm_start_choices:
        yield detector, uses_warm_start

    catalog = detector.registry.catalog
    fallback_class = catalog.find_capable_algorithm(Detector, lambda candidate: candidate.enforces_max_size)
    if fallback_class is None:
        raise UnsupportedError(
            f"{detector.params.name} leaves a community of over max_size={max_size} nodes undivided, and every "
            "detector that declares enforces_max_size is disabled; enable one, or raise max_size"
        )
    fallback = ConfiguredDetector(detector.registry, make_default_params(fallback_class), {}, detector.seed)
    fallback = fallback.with_params(per_component=True)
    if detector.params.model_dump() != fallback.params.model_dump():
        for uses_warm_start in warm_start_choices:
            yield fallback, uses_warm_start
    yield fallback.with_params(max_size=max_size), has_warm_start


def _split_blocks(blocks: _Blocks, full_graph: Graph, detector: ConfiguredDetector, max_size: int) -> tuple[Array, int]:
    """Return each member's child community, and the number of blocks that the first attempt left undivided.

    Every block gets at least two children.
    """
    if blocks.initial_labels is None or blocks.changed_weights is None:
        child_labels = blocks.labels.copy()
        pending = np.arange(len(blocks.nodes))
    else:
        child_labels = blocks.initial_labels.copy()
        is_in_changed_block = np.isin(blocks.labels, blocks.labels[blocks.changed_weights > 0])
        pending = np.flatnonzero(is_in_changed_block | blocks.find_undivided(blocks.initial_labels))

    forced_count = 0
    if not len(pending):
        return renumber_by_size(encode_labels(child_labels)), forced_count
    attempts = _iter_attempts(detector, max_size, has_warm_start=blocks.initial_labels is not None)
    for attempt_index, (attempt_detector, uses_warm_start) in enumerate(attempts):
        pending_blocks = blocks.select_nodes(pending)
        if not uses_warm_start:
            pending_blocks = pending_blocks.with_warm_start(None, None)
        if attempt_index == 1:
            forced_count = int(np.count_nonzero(np.bincount(pending_blocks.labels)))
        labels = _detect_in_blocks(pending_blocks, full_graph, attempt_detector, is_fallback=attempt_index > 0)
        child_labels[pending] = child_labels.max() + 1 + labels
        pending = pending[pending_blocks.find_undivided(labels)]
        if not len(pending):
            break
    return renumber_by_size(encode_labels(child_labels)), forced_count


def _detect_in_blocks(blocks: _Blocks, full_graph: Graph, detector: ConfiguredDetector, *, is_fallback: bool) -> Array:
    """Return labels within the blocks: from one run if ``detector`` takes ``per_component``, or else one per block."""
    if detector.accepts_keyword("per_component") and not detector.data:
        graph = blocks.graph.positive() if is_fallback else blocks.graph
        return _run_detector(detector, graph, blocks, slice(None))

    order = blocks.labels.argsort(kind="stable")
    sorted_blocks = blocks.select_nodes(order)
    offsets = np.unique(compute_offsets(np.bincount(blocks.labels))).tolist()
    indptr, indices, weights = sorted_blocks.graph.csr
    labels = np.empty(len(order), np.int64)
    # A matrix has no node ids by which to match it to a block, so features are aligned once and then sliced.
    feature_matrices = {
        name: detector.registry.match_node_values(full_graph, value, "features", name)
        for name, value in detector.data.items()
        if detector.params.inputs[name] == "features"
    }

    def detect_in_block(span: slice) -> None:
        entries = slice(indptr[span.start], indptr[span.stop])
        block_indptr = indptr[span.start : span.stop + 1] - entries.start
        csr = make_read_only_csr(block_indptr, indices[entries] - span.start, weights[entries])
        members = sorted_blocks.nodes[span]
        node_data = {name: column[members] for name, column in full_graph.node_data.items()} if detector.data else {}
        features = {
            name: AlignedInput("<a block's rows>", matrix[members]) for name, matrix in feature_matrices.items()
        }
        block_detector = replace(detector, data={**detector.data, **features})
        labels[order[span]] = span.start
        with suppress(ParameterError):  # For example, k exceeds the block's size. The block then stays undivided.
            graph = make_unchecked_graph(csr, full_graph.nodes.take(members), full_graph.directed, node_data)
            labels[order[span]] += _run_detector(block_detector, graph, sorted_blocks, span)

    block_spans = [slice(start, stop) for start, stop in pairwise(offsets)]
    parallel_map(detect_in_block, block_spans, brief=MIN_PARALLEL_RUN_SECONDS)
    return labels


def _run_detector(detector: ConfiguredDetector, graph: Graph, blocks: _Blocks, span: slice) -> Array:
    """Return the labels of ``graph``, which holds the members of ``blocks`` in ``span``."""
    if blocks.initial_labels is None or blocks.changed_weights is None:
        return detector.run(graph).codes
    initial_labels = encode_labels(blocks.initial_labels[span])
    changed_fractions = compute_changed_fractions(graph, blocks.changed_weights[span])
    return detector.run(graph, initial_labels, changed_fractions).codes
