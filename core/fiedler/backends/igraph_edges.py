"""Read an igraph graph's edge arrays directly from its C struct.

The Python interface creates a tuple per edge, which takes a hundred times as long.

The C library's public macros ``IGRAPH_FROM`` and ``IGRAPH_TO`` read the fields below, so they are part of the binary
interface of its version 1.
"""

import ctypes
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from fiedler.graph.csr import Edges
from fiedler.runtime.arrays import Array

_INTEGER_BYTES = 8


class _Vector(ctypes.Structure):
    """The layout of ``igraph_vector_int_t``."""

    _fields_ = (("begin", ctypes.c_size_t), ("capacity_end", ctypes.c_size_t), ("end", ctypes.c_size_t))

    def to_array(self) -> Array:
        """Return a uint32 copy of the elements."""
        memory = (ctypes.c_int64 * ((self.end - self.begin) // _INTEGER_BYTES)).from_address(self.begin)
        return np.frombuffer(memory, np.int64).astype(np.uint32)


class _Graph(ctypes.Structure):
    """The leading fields of ``igraph_t``."""

    _fields_ = (("n", ctypes.c_int64), ("directed", ctypes.c_bool), ("sources", _Vector), ("targets", _Vector))


def read_igraph_edges(graph: Any) -> Edges:
    """Return the edges of the igraph ``graph``, in igraph's order.

    The struct is read only if its layout is known and agrees with the graph's vertex and edge counts.
    """
    import igraph

    with suppress(AttributeError):  # These names are private to igraph.
        if igraph.__igraph_version__.startswith("1.") and igraph._igraph.INTEGER_SIZE == 64:
            struct = _Graph.from_address(graph._raw_pointer())
            byte_sizes = {vector.end - vector.begin for vector in (struct.sources, struct.targets)}
            if struct.n == graph.vcount() and byte_sizes == {_INTEGER_BYTES * graph.ecount()}:
                sources = struct.sources.to_array()
                targets = struct.targets.to_array()
                return Edges(sources, targets) if struct.directed else Edges(targets, sources)
    endpoints = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.uint32, 2 * graph.ecount())
    return Edges(endpoints[0::2], endpoints[1::2])
