"""For each input type, the conversion that a user of each library would typically write."""

from functools import cached_property

import igraph
import networkit as nk
import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

import fiedler as fd
from tests.benchmarks.inputs import JobInputs


class ConvertedInputs:
    """A proxy for a `JobInputs` during one call. It converts ``source`` on demand, so that the conversion is timed."""

    def __init__(self, inputs, source):
        self.inputs = inputs
        self.source = source
        self.directed = inputs.graph.directed

    def __getattr__(self, name):
        return getattr(self.inputs, name)

    @cached_property
    def uncached_graph(self):
        return fd.as_graph(self.source, directed=self.directed)

    @property
    def networkx_class(self):
        return nx.DiGraph if self.directed else nx.Graph

    @cached_property
    def networkit(self):
        endpoints = tuple(indices.astype(np.uint64) for indices in self.get_endpoints())
        return nk.GraphFromCoo(endpoints, n=self.graph.n_nodes)


class NetworkxInputs(ConvertedInputs):
    @cached_property
    def networkx(self):
        return self.source

    @cached_property
    def igraph(self):
        return igraph.Graph.from_networkx(self.source, "name")

    @cached_property
    def networkit(self):
        return nk.nxadapter.nx2nk(self.source)

    @cached_property
    def scipy(self):
        return sparse.csr_matrix(nx.to_scipy_sparse_array(self.source, dtype=float))


class IgraphInputs(ConvertedInputs):
    @cached_property
    def networkx(self):
        return self.source.to_networkx(vertex_attr_hashable="name")

    @cached_property
    def igraph(self):
        return self.source

    @cached_property
    def scipy(self):
        return self.source.get_adjacency_sparse(self.weight_attribute).astype(float)

    def get_endpoints(self):
        return np.array(self.source.get_edgelist()).T


class ScipyInputs(ConvertedInputs):
    @cached_property
    def networkx(self):
        return nx.from_scipy_sparse_array(self.source, create_using=self.networkx_class)

    @cached_property
    def igraph(self):
        return igraph.Graph.Weighted_Adjacency(self.source, "directed" if self.directed else "max")

    @cached_property
    def scipy(self):
        return self.source

    def get_endpoints(self):
        return sparse.triu(self.source).coords


class PandasInputs(ConvertedInputs):
    @property
    def frame(self):
        return self.source

    @cached_property
    def networkx(self):
        return nx.from_pandas_edgelist(self.frame, edge_attr=self.weight_attribute, create_using=self.networkx_class)

    @cached_property
    def igraph(self):
        return igraph.Graph.DataFrame(self.frame, self.directed, use_vids=self.graph.nodes.is_range)

    @cached_property
    def scipy(self):
        weights = self.frame[self.weight_attribute] if self.weight_attribute else np.ones(len(self.frame))
        matrix = sparse.csr_matrix((weights, self.get_endpoints()), (self.graph.n_nodes,) * 2)
        return matrix if self.directed else matrix + matrix.T

    def get_endpoints(self):
        endpoints = pd.concat([self.frame.source, self.frame.target])
        indices = endpoints.to_numpy() if self.graph.nodes.is_range else endpoints.factorize(sort=True)[0]
        return np.split(indices, 2)


class FileInputs(PandasInputs):
    @cached_property
    def frame(self):
        return pd.read_csv(self.source)


def build_input_types(graph):
    """Map each input type's label to its proxy class, a `JobInputs` of ``graph``, and the attribute to convert."""
    inputs = JobInputs(graph)
    anonymous_inputs = JobInputs(graph.anonymous())  # A matrix has no node ids.
    return {
        "networkx": (NetworkxInputs, inputs, "networkx"),
        "igraph": (IgraphInputs, inputs, "igraph"),
        "scipy": (ScipyInputs, anonymous_inputs, "scipy"),
        "pandas": (PandasInputs, inputs, "pandas"),
        "a file": (FileInputs, inputs, "csv_path"),
    }
