"""Bipartite graphs from tables, and their projections."""

import pickle

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fiedler as fd
from tests.support import to_edge_dict

PURCHASES = "customer,product\n1,1\n1,2\n2,1\n2,2\n3,2\n4,9\n"


def test_read_keeps_equal_ids_of_bipartite_sets_distinct(saved):
    graph = fd.read(saved(PURCHASES), bipartite=True, nodes=saved("product,name\n1,tea\n5,jam\n", "products.csv"))
    assert (graph.n_nodes, graph.n_edges) == (8, 6)
    assert graph.node_data["name"][graph.nodes.index(("product", 1))] == "tea"
    assert graph.node_data["name"][graph.nodes.index(("customer", 1))] is None
    assert graph.project("product").nodes == [1, 2, 5, 9]


def test_read_notes_null_like_id_in_bipartite_set(saved):
    assert "'NULL' read as ids" in fd.read(saved("user,item\na,NULL\nb,NULL\n"), bipartite=True).notes[0]


def test_project_counts_shared_neighbours(saved):
    customers = fd.read(saved(PURCHASES), bipartite=True).project("customer")
    assert customers.nodes == [1, 2, 3, 4]
    assert to_edge_dict(customers) == {frozenset({1, 2}): 2, frozenset({1, 3}): 1, frozenset({2, 3}): 1}


def test_project_matches_networkx():
    bipartite_graph = nx.bipartite.random_graph(30, 20, 0.2, seed=0)
    expected = fd.as_graph(nx.bipartite.weighted_projected_graph(bipartite_graph, range(30, 50)))
    assert to_edge_dict(fd.as_graph(bipartite_graph).project(1)) == to_edge_dict(expected)


@pytest.mark.parametrize(("user_count", "item_count", "row_count"), [(40, 30, 400), (300_000, 9000, 60_000)])
def test_project_equals_biadjacency_product(user_count, item_count, row_count):
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(user_count * item_count, row_count, replace=False), item_count)
    weights = rng.choice([-2.0, -1, 1, 2], row_count)
    biadjacency = sparse.csr_array((weights, (users, items)), (user_count, item_count))
    node_data = {"side": np.arange(user_count + item_count) >= user_count}
    graph = fd.Graph.from_edges(
        users, items + user_count, weights, nodes=range(user_count + item_count), node_data=node_data
    )
    expected = sparse.triu(biadjacency @ biadjacency.T, 1)
    projection = graph.project(0)
    assert to_edge_dict(projection) == to_edge_dict(fd.as_graph(expected + expected.T))
    assert not fd.as_graph(projection.to("scipy")).directed
    assert np.all(np.diff(projection.edges().sources * np.int64(user_count) + projection.edges().targets) > 0)


def test_project_matches_igraph():
    bipartite_graph = igraph.Graph.Bipartite([0, 0, 0, 1, 1], [(0, 3), (1, 3), (0, 4), (1, 4), (2, 4)])
    assert to_edge_dict(fd.as_graph(bipartite_graph).project(0)) == to_edge_dict(
        fd.as_graph(bipartite_graph.bipartite_projection(which=0))
    )


def test_project_works_after_pickling_or_taking_a_component(saved):
    graph = fd.read(saved(PURCHASES), bipartite=True)
    for derived_graph in (pickle.loads(pickle.dumps(graph)), graph.largest_component()):
        assert (
            to_edge_dict(derived_graph.project("product")) == to_edge_dict(graph.project(1)) == {frozenset({1, 2}): 2}
        )


def test_project_rejects_edge_within_one_set():
    with pytest.raises(fd.InputError, match="within one side"):
        fd.as_graph([(0, 1), (1, 2)]).with_node_data({"side": [0, 1, 1]}).project(0)


def test_project_skips_hubs_above_max_degree():
    frame = pd.DataFrame({"user": [*range(200_000), 0, 1], "item": [0] * 200_000 + [1, 1]})
    graph = fd.as_graph(frame, bipartite=True)
    users = graph.project("user")
    assert users.n_edges == 1
    assert users.notes[0] == "1 hub with over 1000 neighbours left out of the projection"
    with pytest.raises(fd.LimitError, match="lower max_degree"):
        graph.project("user", max_degree=None)


def test_project_requires_bipartite_graph(saved):
    with pytest.raises(fd.InputError, match="bipartite=True"):
        fd.read(saved(PURCHASES)).project("customer")


def test_project_suggests_similar_set_name(saved):
    with pytest.raises(fd.InputError, match="did you mean 'customer'"):
        fd.read(saved(PURCHASES), bipartite=True).project("customers")
