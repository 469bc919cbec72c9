"""Encode the data for the page's script: gzipped JSON and arrays in base64, from which no id can inject markup."""

import base64
import gzip
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from fiedler.analysis.model_comparison import ModelComparison
from fiedler.graph.node_attributes import to_python_values
from fiedler.io.formats.workbook import to_sheet_cell
from fiedler.measures.anomalies import Anomalies
from fiedler.plot.scene import Scene, build_scene, resolve_ranked_communities
from fiedler.plot.style import choose_text_color, get_community_colors
from fiedler.reporting.findings import Findings
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.threads import parallel_map

_MAX_ANOMALY_COUNT = 100
_MAX_TRAIT_P_VALUE = 0.05
_GZIP_LEVEL = 4


def encode_payload(findings: Findings) -> dict[str, str]:
    """Return the page's data blocks by name, each gzipped and then base64-encoded.

    ``document`` is JSON. ``sources``, ``targets`` and ``members`` are little-endian uint32 node indices, the last
    grouped by community. ``weights`` is little-endian float64, and empty for an unweighted graph.
    """
    graph = findings.subject.communities.graph
    edges = graph.edges()
    blocks = {
        "document": json.dumps(_build_document(findings), separators=(",", ":"), allow_nan=False).encode(),
        "sources": edges.sources.astype("<u4").tobytes(),
        "targets": edges.targets.astype("<u4").tobytes(),
        "weights": edges.weights_or_ones().astype("<f8").tobytes() if graph.weighted else b"",
        "members": findings.subject.membership_matrix.indices.astype("<u4").tobytes(),
    }
    encoded_blocks = parallel_map(_encode_block, list(blocks.values()))
    return dict(zip(blocks, encoded_blocks, strict=True))


def _encode_block(block: bytes) -> str:
    """Return ``block`` gzipped, with a zero timestamp, and then base64-encoded."""
    compressed = gzip.compress(block, _GZIP_LEVEL, mtime=0)
    return base64.b64encode(compressed).decode()


def _build_document(findings: Findings) -> dict[str, Any]:
    """Return everything but the edges and the memberships, as values for JSON."""
    subject = findings.subject
    communities = subject.communities
    drawn_graph, size_ranks, ids_by_size = resolve_ranked_communities(communities, None, findings.seed)
    index_by_id = {community_id: index for index, community_id in enumerate(communities.ids.tolist())}
    index_by_rank = np.array([*(index_by_id[community_id] for community_id in ids_by_size), -1])  # -1 is no community.
    palette = get_community_colors(np.array([-1, *np.argsort(index_by_rank[:-1])]))
    attributes = {name: communities.graph.node_data[name] for name in findings.carried_attributes}

    document: dict[str, Any] = {
        "ids": list(map(str, communities.nodes)),
        "names": list(map(str, index_by_id)),
        "directed": communities.graph.directed,
        "kind": subject.kind,
        "layers": subject.membership_layers,
        "colours": _format_colors(palette),
        "summary": _convert_columns(subject.compute_summary(findings.signal)),
        "attributes": list(_convert_columns(attributes).items()),
    }
    if isinstance(communities, Partition) and attributes:
        document["traits"] = _list_traits(communities, findings.carried_attributes)
    if len(size_ranks):
        document["scene"] = _convert_scene(build_scene(drawn_graph, size_ranks, findings.seed), index_by_rank)
    if isinstance(findings.anomalies, Anomalies):
        document["anomalies"] = _list_anomalies(findings.anomalies)
    if findings.description:
        document["statistics"] = findings.description.format_rows()
    if isinstance(findings.models, ModelComparison):
        document["models"] = findings.models.rows()
    return document


def _format_colors(palette: Array) -> list[str]:
    """Return the CSS hex colour of each row of RGB fractions in ``palette``."""
    channels = (palette * 255).round().astype(int)
    return [f"#{red:02x}{green:02x}{blue:02x}" for red, green, blue in channels.tolist()]


def _convert_columns(columns: Mapping[str, Array]) -> dict[str, list[Any]]:
    """Return ``columns`` as lists of values that JSON and a spreadsheet can hold."""
    return {
        name: [to_sheet_cell(value, is_id=False) for value in to_python_values(column)]
        for name, column in columns.items()
    }


def _list_traits(partition: Partition, attribute_names: list[str]) -> dict[str, list[Any]]:
    """Return the columns of `Partition.profile` for ``attribute_names``, in rows with p <= `_MAX_TRAIT_P_VALUE`."""
    columns = partition.compute_profile_columns(attribute_names)
    columns["community"] = np.array(list(map(str, columns["community"])), object)
    is_significant = columns["p"] <= _MAX_TRAIT_P_VALUE
    return _convert_columns({name: column[is_significant] for name, column in columns.items()})


def _convert_scene(scene: Scene, index_by_rank: Array) -> dict[str, Any]:
    """Return ``scene`` in SVG coordinates, with its size ranks mapped to community indices by ``index_by_rank``."""
    sources, targets, strengths = scene.lines
    assert strengths is not None
    return {
        "isMap": scene.is_map,
        "circles": np.column_stack([scene.positions * (1, -1), scene.radii]).round(3).tolist(),
        "communities": index_by_rank[scene.communities].tolist(),
        "inks": [choose_text_color(color) for color in get_community_colors(scene.communities)],
        "lines": list(zip(sources.tolist(), targets.tolist(), strengths.round(1).tolist(), strict=True)),
        "tags": [(int(index_by_rank[rank]), x, -y) for rank, (x, y) in scene.label_positions.items()],
        "innerOpacity": scene.internal_opacity,
        "bridgeOpacity": scene.bridge_opacity,
        "caption": scene.caption,
    }


def _list_anomalies(anomalies: Anomalies) -> dict[str, list[Any]]:
    """Return columns for up to `_MAX_ANOMALY_COUNT` nodes with nonzero scores, by descending absolute score.

    They hold each node's index, its signal value, its neighbours' weighted mean, and its score.
    """
    nodes = np.argsort(-np.abs(anomalies.scores), kind="stable")[:_MAX_ANOMALY_COUNT]
    nodes = nodes[anomalies.scores[nodes] != 0]
    scores = anomalies.scores[nodes]
    values = anomalies.signal[nodes]
    strengths, _ = anomalies.graph.symmetrized().without_loops().strengths
    neighbor_means = values - scores / strengths[nodes]
    return _convert_columns({"node": nodes, "value": values, "neighborMean": neighbor_means, "score": scores})
