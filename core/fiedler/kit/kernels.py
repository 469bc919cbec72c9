"""Helpers to call inside kernels: CSR lookups, union-find and random numbers. Importing this imports numba."""

from fiedler.graph.kernels import find_entry, find_root, number_sets, weight_at
from fiedler.runtime.random_kernels import mix_bits, random_below, random_bits, random_uniform

__all__ = [
    "find_entry",
    "find_root",
    "mix_bits",
    "number_sets",
    "random_below",
    "random_bits",
    "random_uniform",
    "weight_at",
]
