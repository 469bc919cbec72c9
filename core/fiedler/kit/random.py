"""Reproducible random numbers. A kernel draws from a `stream`, with the functions in `fiedler.kit.kernels`."""

from fiedler.backends.igraph import igraph_seeded
from fiedler.runtime.seeds import stream

__all__ = ["igraph_seeded", "stream"]
