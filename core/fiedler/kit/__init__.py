"""Building blocks of the built-in algorithms, for use by any plugin.

The most common names are exported here, and the rest by subject in `threads`, `random`, `graphs` and `linalg`, which
are all cheap to import. `fiedler.kit.kernels`, `fiedler.kit.paths` and `fiedler.kit.communities` import numba, so
import those in a kernel module, or inside the function that runs the algorithm.
"""

from fiedler.graph.csr import CSR, Edges
from fiedler.kit import graphs, linalg, random, threads
from fiedler.measures.spectrum.eigenpairs import smallest_eigenpairs
from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit
from fiedler.runtime.limits import require_memory
from fiedler.runtime.seeds import block_rng
from fiedler.runtime.threads import parallel_map

__all__ = [
    "CSR",
    "Array",
    "Edges",
    "block_rng",
    "graphs",
    "jit",
    "linalg",
    "parallel_map",
    "random",
    "require_memory",
    "smallest_eigenpairs",
    "threads",
]
