"""The parameter models of the built-in centralities."""

from fiedler_plugins.centralities.betweenness import Betweenness
from fiedler_plugins.centralities.closeness import Closeness
from fiedler_plugins.centralities.core import Core
from fiedler_plugins.centralities.degree import Degree
from fiedler_plugins.centralities.eigenvector import Eigenvector
from fiedler_plugins.centralities.pagerank import PageRank

__all__ = ["Betweenness", "Closeness", "Core", "Degree", "Eigenvector", "PageRank"]
