import itertools
import xml.etree.ElementTree as ET
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import fiedler as fd
from fiedler.plot.figures import render_figure
from fiedler.plot.scene import build_scene, resolve_ranked_communities
from tests.support import BRIDGED_TRIANGLE_EDGES, make_edgeless_graph, make_planted_partition, make_random_graph

KARATE = fd.sample("karate")


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_network_draws_bridges_separately(ax):
    assert fd.plot.network(BRIDGED_TRIANGLE_EDGES, ax=ax) is ax
    bridges, internal_lines, circles = ax.collections
    assert (len(bridges.get_segments()), len(internal_lines.get_segments())) == (1, 6)
    assert np.array_equal(bridges.get_segments()[0], circles.get_offsets()[[2, 3]])
    assert len(np.unique(circles.get_facecolor(), axis=0)) == 2


def test_scene_layout_is_deterministic_and_groups_communities():
    graph, labels, _ = resolve_ranked_communities(*make_planted_partition(6, 30), 0)
    positions = build_scene(graph, labels, 1).positions
    assert np.array_equal(positions, build_scene(graph, labels, 1).positions)
    centers = [positions[labels == community].mean(axis=0) for community in range(6)]
    assert (cdist(positions, centers).argmin(axis=1) == labels).all()


def test_scene_of_large_graph_is_map_without_overlaps():
    scene = build_scene(
        *resolve_ranked_communities(*make_planted_partition(400, 10, internal_degree=6, noise_degree=1), 0)[:2], 0
    )
    assert (scene.is_map, len(scene.positions)) == (True, 300)
    assert "100 smallest, with 1,000 nodes" in scene.caption
    assert (cdist(scene.positions, scene.positions) + 1e9 * np.eye(300) >= scene.radii + scene.radii[:, None]).all()


def test_spectrum_marks_gap_after_selected_k(ax):
    partition = fd.detect(fd.sample("three_cliques"), "spectral")
    fd.plot.spectrum(partition, ax=ax)
    assert ax.lines[0].get_xdata()[0] == 3.5
    assert ax.patches[0].get_height() == pytest.approx(np.diff(partition.details["eigenvalues"])[2])


def test_spectrum_marks_gap_after_explicit_k(ax):
    fd.plot.spectrum(fd.detect(BRIDGED_TRIANGLE_EDGES, "spectral", k=2, laplacian="unnormalized"), ax=ax)
    assert ax.patches[0].get_height() == pytest.approx(3 - (5 - 17**0.5) / 2)


def test_dendrogram_truncates_to_largest_branches(ax):
    partition = fd.detect(make_planted_partition(80, 40)[0])
    fd.plot.dendrogram(partition, ax=ax)
    sizes = sorted(int(text.get_text().strip("()")) for text in ax.get_xticklabels())
    assert sizes[::-1] == partition.hierarchy[1].sizes[:50].tolist()


def test_dendrogram_plots_modularity_by_level(ax):
    partition = fd.detect(BRIDGED_TRIANGLE_EDGES, "girvan_newman")
    fd.plot.dendrogram(partition, ax=ax)
    assert sorted(text.get_text() for text in ax.get_xticklabels()) == list("012345")
    assert ax.child_axes[0].lines[0].get_xdata()[:2] == pytest.approx([0, 5 / 14])


def test_adjacency_orders_nodes_by_community(ax):
    fd.plot.adjacency([(0, 2), (2, 4), (0, 4), (1, 3)], ax=ax)
    expected = np.zeros((5, 5))
    expected[:3, :3] = expected[3:, 3:] = 1
    assert np.array_equal(ax.images[0].get_array().filled(0), expected - np.eye(5))


def test_degrees_overlays_fitted_model(ax):
    fd.plot.degrees(BRIDGED_TRIANGLE_EDGES, ["erdos_renyi"], ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[2, 1], [3, 1 / 3]]
    assert (ax.lines[1].get_label(), ax.get_xscale(), ax.get_yscale()) == ("erdos_renyi", "log", "log")


def test_embedding_projects_onto_principal_components(ax):
    planar_points = np.random.default_rng(0).normal(size=(34, 2))
    fd.plot.embedding(fd.Embedding(KARATE, planar_points @ [[0.6, 0.8, 0], [0, 0, 1]]), "club", ax=ax)
    points = ax.collections[0].get_offsets()
    assert np.sort(cdist(points, points), None) == pytest.approx(np.sort(cdist(planar_points, planar_points), None))
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {"Mr. Hi", "Officer"}


def test_training_plots_loss_by_epoch(ax):
    fd.plot.training(fd.Embedding(KARATE, np.zeros((34, 2)), details={"loss": [3, 2]}), ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 3], [2, 2]]


def test_training_rejects_untrained_embedding(ax):
    with pytest.raises(fd.InputError, match="not trained"):
        fd.plot.training(fd.embed(KARATE), ax=ax)


def test_network_renders_ids_as_literal_text():
    ids = ["$x$", "$\\oops{", "</svg>", "Жук", "東京", "a\x00b"]
    edges = list(zip(ids[::2], ids[1::2], strict=True))
    svg = ET.fromstring(render_figure([partial(fd.plot.network, edges)], "svg"))
    assert {*ids[:-1], "a\\x00b"} <= set(svg.itertext())


@pytest.mark.parametrize(
    "graph",
    [
        make_edgeless_graph(0),
        make_edgeless_graph(1),
        make_edgeless_graph(3),
        make_random_graph(0, directed=True, loops=True),
    ],
)
def test_plots_draw_data_or_placeholder_for_degenerate_graphs(graph):
    partition = fd.detect(graph, "girvan_newman")
    for plot in (fd.plot.network, fd.plot.adjacency, fd.plot.dendrogram):
        ax = plot(partition, ax=Figure().add_subplot())
        assert ax.has_data() or "The graph has no" in ax.texts[0].get_text()


@pytest.mark.parametrize(
    ("command_line", "signature"),
    [
        ("detect karate -m spectral --plot x.png", b"\x89PNG"),
        ("describe karate --plot x.pdf", b"%PDF"),
        ("embed karate --plot x.svg", b"<?xml"),
    ],
)
def test_cli_plot_option_selects_format_by_extension(command, tmp_path, command_line, signature):
    assert command(*command_line.split())[0] == 0
    assert (tmp_path / command_line.split()[-1]).read_bytes().startswith(signature)
    assert ".png, .svg or .pdf" in command(*command_line.split()[:-1], "x.gif")[2]


def test_repr_html_is_truncated_and_escaped():
    graph = fd.as_graph([("<b>", f"n{node}") for node in range(500)])
    for result in (graph, fd.detect(graph), fd.embed(graph), fd.clustering(graph)):
        assert "<td>&lt;b&gt;</td>" in result._repr_html_()
        assert len(result._repr_html_()) < 2500


@pytest.fixture
def partition_series():
    graph = fd.Graph.from_blocks(10, [])
    return [fd.Partition(graph, labels, keep_ids=True) for labels in (["$a$"] * 10, ["$a$"] * 7 + ["b"] * 2 + ["c"])]


def measure_left_edge_heights(collection):
    """Return the height of each polygon of ``collection`` at the x coordinate of its first vertex."""
    return [np.ptp(path.vertices[path.vertices[:, 0] == path.vertices[0, 0], 1]) for path in collection.get_paths()]


def test_timeline_heights_equal_node_counts(ax, partition_series):
    bands, bars = fd.plot.timeline(partition_series, most=2, ax=ax).collections
    assert measure_left_edge_heights(bands) == pytest.approx([7, 2, 1])
    assert measure_left_edge_heights(bars) == pytest.approx([10, 7, 2, 1])


def test_timeline_labels_only_largest_communities(ax, partition_series):
    fd.plot.timeline(partition_series, most=2, ax=ax)
    assert [text.get_text() for text in ax.texts] == ["$a$", "b"]
    assert "rest in grey" in ax.get_xlabel()


def test_timeline_rejects_single_partition(partition_series):
    with pytest.raises(fd.InputError, match="a partition for each layer"):
        fd.plot.timeline(partition_series[0])


def test_repr_html_keeps_ids_if_attribute_is_named_node():
    graph = fd.as_graph([("a", "b")]).with_node_data({"node": ["X", "Y"]})
    assert "<td>a</td><td>X</td>" in graph._repr_html_()


def test_scene_ranks_map_links_by_weight():
    """Communities 0 and 1 share 1,500 on 5 edges, and every other pair shares 10 on 10."""
    edges = [(node, node + 1, 1) for node in range(3000)]
    for first, second in itertools.combinations(range(10), 2):
        is_heavy_pair = (first, second) == (0, 1)
        edge_count = 5 if is_heavy_pair else 10
        weight = 300 if is_heavy_pair else 1
        edges += [(300 * first + offset, 300 * second + offset, weight) for offset in range(edge_count)]
    scene = build_scene(*resolve_ranked_communities(edges[:2999] + edges[3000:], np.arange(3000) // 300, 0)[:2], 0)
    heaviest = scene.lines.weights.argmax()
    assert (scene.is_map, scene.lines.sources[heaviest], scene.lines.targets[heaviest]) == (True, 0, 1)
