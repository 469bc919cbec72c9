"""The parameter models of the built-in embedders."""

from fiedler_plugins.embedders.gnn import GNN, GNNModel
from fiedler_plugins.embedders.node2vec import Node2Vec
from fiedler_plugins.spectral.embedder import SpectralEmbedding

__all__ = ["GNN", "GNNModel", "Node2Vec", "SpectralEmbedding"]
