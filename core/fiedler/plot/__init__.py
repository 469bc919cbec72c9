"""Plots, drawn with matplotlib. Each function draws on ``ax``, or on new axes, and returns the axes.

Each also takes ``registry``, which defaults to the registry of the result being plotted.
"""

from fiedler.plot.alluvial import timeline
from fiedler.plot.benchmarks import benchmark
from fiedler.plot.communities import adjacency, network
from fiedler.plot.curves import degrees, spectrum, training
from fiedler.plot.scatter import embedding
from fiedler.plot.sweeps import sweep
from fiedler.plot.tree import dendrogram

__all__ = [
    "adjacency",
    "benchmark",
    "degrees",
    "dendrogram",
    "embedding",
    "network",
    "spectrum",
    "sweep",
    "timeline",
    "training",
]
