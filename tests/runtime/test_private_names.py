"""Each use of another library's private name has a fallback in case that name is removed."""

import sys

import igraph
import networkx as nx
import numba
import numpy as np
import pytest
from numba.core import caching, cpu, dispatcher, registry, runtime, types

import fiedler as fd
from fiedler.kit import jit
from tests.support import get_graph_signature, make_random_graph, run_python

INTERNALS = "fiedler.runtime.jit.internals"
PRIVATE_NAMES = [
    (caching, "FunctionCache"),
    (registry, "CPUDispatcher"),
    (runtime, "rtsys"),
    (types, "unliteral"),
    (caching.Cache, "_index_key"),
    (caching.Cache, "_load_overload"),
    (dispatcher._DispatcherBase, "get_call_template"),
    (dispatcher._FunctionCompiler, "compile"),
    (cpu.CPUTargetOptions.__mro__[1], "_nrt"),
]


def sum_values(values):
    return values.sum()


@pytest.mark.parametrize(("owner", "name"), PRIVATE_NAMES, ids=[name for _, name in PRIVATE_NAMES])
def test_jit_falls_back_to_plain_numba(owner, name, monkeypatch):
    assert type(jit(sum_values)).__name__ == "Kernel"
    with monkeypatch.context() as patch:  # Only while decorating, since numba itself still needs the name
        patch.delitem(sys.modules, INTERNALS)
        patch.delattr(owner, name)
        kernel = jit(borrows=True)(sum_values)
    assert type(kernel) is type(numba.njit(sum_values))
    assert (kernel(np.arange(5)), kernel.targetoptions["nogil"]) == (10, True)


def test_algorithms_run_on_plain_numba():
    code = f"""
        import sys, fiedler as fd
        sys.modules["{INTERNALS}"] = None
        graph = fd.sample("three_cliques")
        print(fd.detect(graph).n_communities, fd.centrality(graph, "core").values.max())
    """
    assert run_python(code) == "3 3"


@pytest.mark.parametrize("name", ["INTEGER_SIZE", "_raw_pointer"])
def test_from_igraph_falls_back_to_public_interface(name, monkeypatch):
    class RestrictedGraph(igraph.Graph):
        def __getattribute__(self, attribute):
            return super().__getattribute__("missing" if attribute == name else attribute)

    monkeypatch.delattr(igraph._igraph, name, raising=False)
    edges = [(0, 1), (2, 1), (2, 0), (3, 3)]
    assert get_graph_signature(fd.as_graph(RestrictedGraph(edges, directed=True))) == get_graph_signature(
        fd.as_graph(edges, directed=True)
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("wrap_neighbors", [dict, nx.classes.coreviews.AtlasView], ids=["copied", "read-only"])
def test_to_networkx_falls_back_if_adjacency_is_not_writable(directed, wrap_neighbors, monkeypatch):
    graph = make_random_graph(0, directed=directed, weighted=True, loops=True)
    expected = graph.to("networkx")

    def iterate_adjacency(self):
        return ((node, wrap_neighbors(neighbors)) for node, neighbors in self.adj.items())

    monkeypatch.setattr(nx.Graph, "adjacency", iterate_adjacency)
    assert nx.utils.graphs_equal(graph.to("networkx"), expected)
    assert expected.number_of_edges() == graph.n_edges
