"""Updating a partition incrementally after its graph changes."""

import pickle
import shlex
from typing import ClassVar

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fiedler as fd
from tests.analysis.graph_mutations import are_connected, get_internal_edges, make_planted_graph, mutate_graph
from tests.support import make_planted_partition, make_plugin, read_real_graph, require_data_file, to_edge_dict

METHODS = ["leiden", "louvain", "infomap"]


def make_cliques(*node_sets):
    """Return the union of one complete graph for each of ``node_sets``."""
    return nx.compose_all([nx.complete_graph(list(nodes)) for nodes in node_sets])


def get_changes(partition, *columns):
    """Return the values of ``columns`` in ``partition.changes()``, keyed by community id."""
    return {row[0]: row[1:] for row in partition.changes().select("community", *columns).rows()}


def get_members_by_id(partition):
    return dict(zip(partition.ids.tolist(), partition.communities, strict=True))


def sample_edges(graph, fraction, seed=0):
    """Return a graph that contains each edge of ``graph`` with probability ``fraction``."""
    edges = graph.edges().where(np.random.default_rng(seed).random(graph.n_edges) < fraction)
    return fd.Graph.from_edges(graph.nodes.array[edges.sources], graph.nodes.array[edges.targets])


def compute_moved_fraction(before, after):
    """Return the fraction of the nodes of ``before`` that have a different community id in ``after``."""
    new_labels = after.to_dict()
    return np.mean([new_labels[node] != label for node, label in before.to_dict().items()])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("filename", [None, "partition.parquet", "partition.json", "partition.csv"])
def test_update_on_unchanged_graph_moves_no_node(method, filename, tmp_path):
    graph = fd.generate("barabasi_albert", n=12_000, m=3, seed=1)
    partition = fd.detect(graph, method)
    previous = partition
    if filename:
        previous = tmp_path / filename
        fd.write(partition, previous)
    has_metadata = filename != "partition.csv"
    updated = fd.update(previous, graph, None if has_metadata else method)
    assert np.array_equal(updated.labels, partition.labels)
    assert set(updated.changes()["untouched"]) == {has_metadata}
    assert updated.provenance.algorithm == method


@pytest.mark.parametrize("method", METHODS)
def test_changes_reports_status_of_each_community(method):
    before = make_cliques("abcd", "efgh", "ijklmnopq", "rstu", "vwx", "yz", "12345")
    after = make_cliques("abcd", "efgh0", "ijklm", "nopq", "rstuvwx", "ABC", "12345")
    after.remove_edge("1", "2")
    partition = fd.detect(before, method)
    updated = fd.update(partition, after)
    old_ids = partition.to_dict()
    split_id = updated.community_of("n")
    new_id = updated.community_of("A")
    assert {split_id, new_id} == {7, 8}
    assert get_changes(updated, "status", "size_after", "related", "untouched") == {
        old_ids["a"]: ("continued", 4, [], True),
        old_ids["1"]: ("continued", 5, [], False),
        old_ids["e"]: ("grown", 5, [], False),
        old_ids["i"]: ("split", 5, [split_id], False),
        split_id: ("split", 4, [old_ids["i"]], False),
        old_ids["r"]: ("merged", 7, [old_ids["v"]], False),
        old_ids["v"]: ("merged", 0, [old_ids["r"]], False),
        old_ids["y"]: ("ended", 0, [], False),
        new_id: ("new", 3, [], False),
    }
    assert get_changes(updated, "joiners", "leavers")[old_ids["i"]] == ([], list("nopq"))


@pytest.mark.parametrize("method", METHODS)
def test_update_moves_node_only_above_gain_threshold(method):
    graph = make_cliques("abcdef", "uvwxyz")
    graph.add_weighted_edges_from([("m", "a", 1), ("m", "u", 0.5)])
    partition = fd.detect(graph, method)
    graph.add_edge("m", "u", weight=1.03)
    moved = [set("abcdef"), set("muvwxyz")]
    if method == "infomap":
        assert fd.score(graph, moved, "codelength") < fd.score(graph, partition, "codelength")
    else:
        assert fd.score(graph, moved, "modularity") > fd.score(graph, partition, "modularity")
    assert fd.update(partition, graph).community_of("m") == partition.community_of("a")
    graph.add_edge("m", "u", weight=2)
    assert fd.update(partition, graph).community_of("m") == partition.community_of("u")


@pytest.mark.parametrize("seed", range(12))
def test_update_maintains_ids_connectivity_and_changes_along_series(seed):
    rng = np.random.default_rng(seed)
    graph = make_planted_graph(seed, directed=seed % 4 == 3)
    partition = fd.detect(graph, METHODS[seed % 3])
    retired_ids = set()
    for step in range(8):
        new_graph = mutate_graph(graph, rng, step)
        updated = fd.update(partition, new_graph)
        before = get_members_by_id(partition)
        after = get_members_by_id(updated)
        assert set().union(*after.values()) == set(new_graph)
        assert are_connected(new_graph, after.values())
        assert not retired_ids & after.keys()
        retired_ids |= before.keys() - after.keys()

        changes = get_changes(updated, "joiners", "leavers", "untouched")
        assert changes.keys() == before.keys() | after.keys()
        for community_id, (joiners, leavers, untouched) in changes.items():
            old_members = before.get(community_id, set())
            new_members = after.get(community_id, set())
            assert set(joiners) == new_members - old_members
            assert set(leavers) == old_members - new_members
            has_same_edges = get_internal_edges(graph, old_members) == get_internal_edges(new_graph, new_members)
            assert untouched == (old_members == new_members and has_same_edges)
            for other_id, members in after.items():
                # A Jaccard index above 1/2 implies the same id.
                if 2 * len(old_members & members) > len(old_members | members):
                    assert other_id == community_id
        partition = updated
        graph = new_graph


@pytest.mark.parametrize(
    "bounds", [{"max_size": 9}, {"min_size": 15}, {"min_size": 4, "max_size": 11}, {"n_communities": 14}]
)
def test_update_maintains_size_and_count_bounds_along_series(bounds):
    rng = np.random.default_rng(0)
    graph = make_planted_graph(0)
    partition = fd.detect(graph, **bounds)
    for step in range(6):
        graph = mutate_graph(graph, rng, step)
        partition = fd.update(partition, graph)
        components = list(nx.connected_components(graph))
        assert are_connected(graph, partition.communities)
        assert partition.n_communities == bounds.get("n_communities", partition.n_communities)
        assert partition.sizes.max() <= bounds.get("max_size", len(graph))
        for members in partition.communities:
            assert len(members) >= bounds.get("min_size", 1) or members in components


@pytest.mark.parametrize(
    "make_graph",
    [
        lambda: make_planted_partition(30, 200, internal_degree=6, noise_degree=3)[0],
        lambda: read_real_graph("ca-HepTh.txt.gz"),
    ],
)
@pytest.mark.parametrize("has_graph", [True, False])
def test_update_after_small_change_moves_few_nodes_and_maintains_modularity(make_graph, has_graph, tmp_path):
    graph = make_graph()
    partition = fd.detect(sample_edges(graph, 0.99))
    fd.write(partition, tmp_path / "partition.csv")
    updated = fd.update(partition if has_graph else tmp_path / "partition.csv", graph)
    assert compute_moved_fraction(partition, updated) <= 0.01
    assert updated.modularity > fd.detect(graph).modularity - 0.005


def test_update_maintains_modularity_while_edge_count_doubles():
    graph = make_planted_partition(20, 150, internal_degree=7, noise_degree=3)[0]
    partition = fd.detect(sample_edges(graph, 0.5))
    for fraction in np.linspace(0.51, 1, 50):
        partition = fd.update(partition, sample_edges(graph, fraction))
    assert partition.modularity > fd.detect(graph).modularity - 0.01


def test_update_is_independent_of_thread_count():
    graph = make_planted_partition(40, 600, internal_degree=10, noise_degree=4)[0]
    partition = fd.detect(sample_edges(graph, 0.9))
    serial = fd.update(partition, graph, registry=fd.Registry(fd.Config(threads=1)))
    parallel = fd.update(partition, graph, registry=fd.Registry(fd.Config(threads=3)))
    assert np.array_equal(serial.labels, parallel.labels)


@pytest.mark.parametrize("options", [{"method": "infomap"}, {"objective": "cpm", "resolution": 0.1}])
def test_update_preserves_ids_of_persistent_payment_rings(options):
    def read_payments(month):
        return fd.read(require_data_file(f"payments/payments_month{month}.csv.gz"), weight=None, repeats="count")

    def match_rings(partition, month):
        """Map each ring to the id of the community, if any, whose Jaccard index with it exceeds 1/2."""
        accounts = pl.read_csv(require_data_file(f"payments/accounts_month{month}.csv.gz"), infer_schema=False)
        community_ids = {}
        for (ring,), ring_accounts in accounts.filter(pl.col("ring") != "-1").group_by("ring"):
            ring_members = set(ring_accounts[:, 0])
            for community_id in map(partition.community_of, ring_members):
                members = partition.communities[community_id]
                if len(ring_members & members) / len(ring_members | members) > 0.5:
                    community_ids[ring] = community_id
        return community_ids

    partition = fd.detect(read_payments(1), **options)
    old_ids = match_rings(partition, 1)
    new_ids = match_rings(fd.update(partition, read_payments(2)), 2)
    persistent_rings = old_ids.keys() & new_ids.keys()
    assert len(persistent_rings) >= 11
    assert all(new_ids[ring] == old_ids[ring] for ring in persistent_rings)


@pytest.mark.parametrize("filename", ["partition.parquet", "partition.json"])
def test_update_restores_parameters_and_next_id_from_file(filename, tmp_path):
    ring = nx.ring_of_cliques(30, 5)
    partition = fd.detect(nx.compose(ring, make_cliques("ab")), objective="cpm", resolution=0.5)
    fd.write(fd.update(partition, ring), tmp_path / filename)
    copy_path = tmp_path / f"copied_{filename}"
    fd.write(fd.read_partition(tmp_path / filename), copy_path)
    updated = fd.update(copy_path, nx.compose(ring, make_cliques("xy")))
    assert updated.n_communities == 31
    assert updated.community_of("x") == 31
    assert updated.provenance.params["resolution"] == 0.5


def test_update_requires_method_for_csv_from_non_default_detector(tmp_path):
    ring = nx.ring_of_cliques(200, 3)
    partition = fd.detect(ring, objective="cpm", resolution=0.5)
    path = tmp_path / "partition.csv"
    fd.write(partition, path)
    with pytest.raises(fd.InputError, match=r"larger throughout; name the detector with method="):
        fd.update(path, ring)
    assert fd.update(path, ring, "leiden", objective="cpm", resolution=0.5).to_dict() == partition.to_dict()


def test_update_detects_changes_when_partition_is_loaded_onto_new_graph(tmp_path):
    fd.write(fd.detect(make_cliques("abcdefg")), tmp_path / "partition.json")
    disconnected_graph = make_cliques("abcd", "efg")
    assert (
        fd.update(
            fd.read_partition(tmp_path / "partition.json", graph=disconnected_graph), disconnected_graph
        ).n_communities
        == 2
    )


@pytest.fixture
def weighted_cycle():
    graph = nx.cycle_graph(6)
    nx.set_edge_attributes(graph, 1, "amount")
    nx.set_edge_attributes(graph, {(1, 2): 9, (3, 4): 9, (0, 5): 9}, "amount")
    return graph


def test_update_reuses_weight_attribute_unless_overridden(weighted_cycle):
    partition = fd.detect(weighted_cycle, weight="amount")
    assert fd.update(partition, weighted_cycle).graph.weighted
    assert not fd.update(partition, weighted_cycle, weight=None).graph.weighted


def test_update_of_unweighted_partition_ignores_weights():
    partition = fd.detect(fd.sample("les_miserables"), weight=None)
    assert not fd.update(partition, fd.sample("les_miserables")).graph.weighted


def test_update_of_weighted_partition_rejects_unweighted_graph(weighted_cycle):
    partition = fd.detect(weighted_cycle, weight="amount")
    with pytest.raises(
        fd.InputError, match=r"weighted, and the new one is undirected, unweighted; read it with weight="
    ):
        fd.update(partition, fd.as_graph(weighted_cycle, edge_data=False))


def test_update_of_undirected_partition_rejects_directed_graph(weighted_cycle):
    partition = fd.detect(weighted_cycle, weight="amount")
    with pytest.raises(fd.InputError, match=r"g\.undirected\(\)"):
        fd.update(partition, weighted_cycle.to_directed())


def test_update_applies_new_parameters_to_unchanged_graph():
    karate = fd.sample("karate")
    assert fd.update(fd.detect(karate), karate, max_size=7).sizes.max() <= 7


class EchoDetector(fd.Detector):
    name = "echo"
    inputs: ClassVar = {"initial": "partition", "kind": "partition"}
    variant: int = 0


def make_echo_registry():
    """Return a registry with a detector that returns ``initial``, or else the connected components."""

    def echo_initial(graph, params, context):
        labels = context.data.get("initial", graph.components)
        return fd.Detected(labels, details={"variant": params.variant, "input_names": sorted(context.data)})

    registry = fd.Registry()
    registry.register(make_plugin(detectors=[fd.Implementation(EchoDetector, echo_initial)]))
    return registry


def test_update_supports_plugin_with_initial_input():
    partition = make_echo_registry().detect(make_cliques("abcde", "xy"), "echo", variant=3)
    updated = fd.update(partition, make_cliques("abc", "de", "xyz"))
    assert updated.to_dict() == {"a": 0, "b": 0, "c": 0, "d": 2, "e": 2, "x": 1, "y": 1, "z": 3}
    assert (updated.details, updated.provenance.inputs) == ({"variant": 3, "input_names": ["initial"]}, {})


def test_update_reuses_named_inputs_and_requires_unnamed_inputs():
    before = make_cliques("abc")
    after = make_cliques("abcd")
    for graph in (before, after):
        nx.set_node_attributes(graph, 1, "sort")
    assert fd.update(make_echo_registry().detect(before, "echo", kind="sort"), after).details["input_names"] == [
        "initial",
        "kind",
    ]
    partition = make_echo_registry().detect(before, "echo", kind=dict.fromkeys("abc", 1))
    with pytest.raises(fd.InputError, match="echo had kind= from <dict>; pass it again"):
        fd.update(partition, after)
    assert fd.update(partition, after, kind=dict.fromkeys("abcd", 1)).details["input_names"] == ["initial", "kind"]


@pytest.mark.parametrize("method", METHODS)
def test_update_supports_edgeless_graphs(method):
    partition = fd.update(fd.detect(make_cliques("abc"), method), nx.empty_graph("abcd"))
    assert partition.n_communities == 4
    assert fd.update(partition, make_cliques("abcd")).n_communities == 1


def test_update_does_not_retain_previous_graphs():
    graph, _ = make_planted_partition(4, 50)
    partition = fd.detect(graph)
    pickle_sizes = []
    for seed in range(6):
        partition = fd.update(partition, sample_edges(graph, 0.9, seed))
        pickle_sizes.append(len(pickle.dumps(partition)))
    assert pickle_sizes[-1] < 1.3 * pickle_sizes[0]


@pytest.mark.parametrize(
    ("make_result", "graph", "error", "message"),
    [
        (
            lambda: fd.detect(make_cliques("abc"), "spectral", k=2),
            make_cliques("abcd"),
            fd.UnsupportedError,
            "takes no initial=",
        ),
        (lambda: fd.detect(make_cliques("abc")), make_cliques("xyz"), fd.InputError, "none of the result's nodes"),
        (lambda: [set("ab"), set("bc")], make_cliques("abc"), fd.InputError, "don't overlap"),
    ],
)
def test_update_rejects_incompatible_result(make_result, graph, error, message):
    with pytest.raises(error, match=message):
        fd.update(make_result(), graph)


@pytest.mark.parametrize("method", METHODS)
def test_detect_accepts_initial_with_missing_and_unknown_nodes(method):
    graph = make_cliques("abcd", "wxyz")
    for initial in ({"a": 1, "b": 1, "w": 2, "x": None, "unknown": 2}, [{"a", "b"}, {"w", "unknown"}]):
        assert fd.detect(graph, method, initial=initial).communities == [set("abcd"), set("wxyz")]


@pytest.mark.parametrize("method", METHODS)
def test_detect_rejects_initial_with_only_unknown_nodes(method):
    with pytest.raises(fd.InputError, match="none of the graph's nodes"):
        fd.detect(make_cliques("abcd", "wxyz"), method, initial={"unknown": 1})


def test_detect_selects_backend_that_supports_initial():
    registry = fd.Registry(fd.Config(backends=["igraph"]))
    karate = fd.sample("karate")
    assert registry.detect(karate, "louvain").provenance.backend == "igraph"
    assert registry.detect(karate, "louvain", initial="club").provenance.backend == "native"
    with pytest.raises(fd.UnsupportedError, match="can't use initial="):
        registry.detect(karate, "louvain", initial="club", backend="igraph")


def reverse_node_order(graph):
    reordered = type(graph)()
    reordered.add_nodes_from(reversed(list(graph)))
    reordered.add_edges_from(graph.edges(data=True))
    return reordered


@pytest.mark.parametrize("directed", [False, True])
def test_update_from_file_detects_changed_edges_in_any_node_order(directed, tmp_path):
    graph = make_planted_graph(0, directed=directed)
    partition = fd.detect(graph)
    path = tmp_path / "partition.parquet"
    fd.write(partition, path)
    new_graph = reverse_node_order(graph)
    changed_edge = next(iter(graph.subgraph(partition.communities[3]).edges))
    new_graph.edges[changed_edge]["weight"] = 1.5

    loaded_on_old_graph = fd.read_partition(path, graph=reverse_node_order(graph))
    loaded_on_new_graph = fd.read_partition(path, graph=new_graph)
    for previous in (path, loaded_on_old_graph, loaded_on_new_graph):
        changes = get_changes(fd.update(previous, new_graph), "untouched")
        assert [community_id for community_id, (untouched,) in changes.items() if not untouched] == [3]
    assert "not the one that it was found on" in fd.update(loaded_on_new_graph, new_graph).notes[-1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("filename", ["partition.json", "partition.csv"])
def test_update_splits_community_after_hub_removal(method, filename, tmp_path):
    fd.write(fd.detect([(0, 1), (1, 2), (10, 11)], method), tmp_path / filename)
    assert fd.update(tmp_path / filename, nx.Graph({0: [], 2: [], 10: [11]}), method).n_communities == 3


@pytest.mark.parametrize("options", [{"weight": "amount"}, {"weight": None}, {"weight": None, "repeats": "count"}])
def test_update_reuses_weight_options(options, saved):
    path = saved("source,target,weight,amount\na,b,1,9\nb,c,9,1\nc,d,1,9\nd,a,9,1\nd,a,9,1\n")
    partition = fd.detect(fd.read(path, **options))
    for new_graph in (path, fd.read(path), fd.read(path, **options)):
        assert to_edge_dict(fd.update(partition, new_graph).graph) == to_edge_dict(partition.graph)


def test_changes_has_same_schema_with_and_without_changes():
    unchanged = fd.update(fd.detect(make_cliques("abcde")), make_cliques("abcde"))
    assert unchanged.changes().schema == fd.update(unchanged, make_cliques("abc", "dx")).changes().schema


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("is_subdivided", [False, True])
@pytest.mark.parametrize(
    "new_triples", [[("y", "hates", "z")], [("z", "likes", "y")], [("y", "likes", "z"), ("y", "pays", "z")]]
)
def test_update_marks_changed_relation_as_touched_without_moves(tmp_path, is_stored, is_subdivided, new_triples):
    def build_graph(triples):
        return fd.as_graph(pl.DataFrame(triples, ["from", "relation", "to"], orient="row"), source=1, target=3)

    triples = [(source, "likes", target) for source, target in ("ab", "bc", "ac", "cx", "xy", "xz", "yz")]
    previous = fd.detect(build_graph(triples))
    if is_subdivided:
        previous = fd.subdivide(previous, 3)
    if is_stored:
        fd.write(previous, tmp_path / "partition.parquet")
        previous = tmp_path / "partition.parquet"
    assert fd.update(previous, build_graph(triples[::-1])).changes()["untouched"].to_list() == [True, True]
    changes = fd.update(previous, build_graph(triples[:-1] + new_triples)).changes()
    assert changes.select("overlap", "untouched").rows() == [(1, True), (1, False)]


def test_summary_without_graph_omits_edge_statistics(tmp_path):
    fd.write(fd.detect(fd.sample("three_cliques")), tmp_path / "partition.csv")
    assert fd.read_partition(tmp_path / "partition.csv").summary().rows() == [(0, 4), (1, 4), (2, 4)]


@pytest.mark.parametrize("filename", ["changes.csv", "changes.xlsx"])
def test_write_changes_quotes_joiners_with_spaces(tmp_path, filename):
    updated = fd.update(fd.detect([("a", "b")]), [("a", "b"), ("New York", "Ohio"), ("Ohio", 'the "Bay"')])
    path = tmp_path / filename
    fd.write(updated.changes(), path)
    table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_excel(path, engine="openpyxl")
    assert sorted(shlex.split(table.joiners[1])) == ["New York", "Ohio", 'the "Bay"']
    assert repr(updated) == "<Tracking: 1 continued, 1 new>"
